//! A manifest is accepted only if its lines are the sealed ones, and is otherwise refused as
//! inauthentic. Half of the inputs get a right seal, and so reach the code behind its check.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use hmac::Mac as _;
use unimac::Mac as _;
use unimac_files::{Accept, TagOptions, Verdict, VerifyOptions, tag, verify};
use unimac_fuzz::{Edit, ONE_THREAD, Scene, Watch, derived, edited, message, seal};

/// With a manifest of each format. The one file that has two pieces is gone, to save the time.
static SCENE: LazyLock<(Scene, [Vec<u8>; 2])> = LazyLock::new(|| {
    let scene = Scene::default();
    fs::write(scene.path("tree/pieces"), [1; 70_000]).unwrap();
    std::os::unix::fs::symlink("d", scene.path("tree/l")).unwrap();
    let mut options = TagOptions::default();
    options.label = Some("a b".into());
    options.modes = Some(true);
    options.piece_size = Some(64 << 10);
    options.excludes = Some(vec!["*.o".into()]);
    let new = scene.tag(&options);
    let manifests = [in_format_1(&scene, str::from_utf8(&new).unwrap()), new];
    fs::remove_file(scene.path("tree/pieces")).unwrap();
    (scene, manifests)
});

/// What the first release would have written.
fn in_format_1(scene: &Scene, new: &str) -> Vec<u8> {
    let algorithm = "lemac-tree".parse().unwrap();
    let key = unimac::Key::new(algorithm, &derived("1 content lemac-tree")[..16]).unwrap();
    let convert = |line: &str| match Vec::from_iter(line.split(' '))[..] {
        ["unimac-manifest", _] => "unimac-manifest 1\n".into(),
        ["tree" | "generation" | "piece-size" | "piece" | "seal", _] => String::new(),
        ["file", mode, size, _, _, name] => {
            let content = fs::read(scene.path("tree").join(name.replace("%20", " "))).unwrap();
            let tag = hex::encode(&key.tag(&[0; 16], &content).unwrap()[..]);
            format!("file {mode} {size} {:032} {tag} {name}\n", 0)
        }
        _ => format!("{line}\n"),
    };
    sealed(String::from_iter(new.lines().map(convert)).trim_end().as_bytes(), 1)
}

/// The canonical lines of `docs/formats.md`.
fn canonical(text: &[u8]) -> Vec<&[u8]> {
    fn trim(line: &[u8]) -> &[u8] {
        let is_text = |byte: &u8| !b" \t".contains(byte);
        let start = line.iter().position(is_text).unwrap_or(0);
        &line[start..line.iter().rposition(is_text).map_or(0, |last| last + 1)]
    }
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    text.split(|byte| b"\r\n".contains(byte)).map(trim).filter(|line| !line.is_empty()).collect()
}

fn sealed(body: &[u8], format: usize) -> Vec<u8> {
    let (lines, seal) = (canonical(body).into_iter(), seal(&format!("{format} seal")));
    let seal = lines.fold(seal, |seal, line| seal.chain_update(line).chain_update("\n"));
    [body, format!("\nseal {}\n", hex::encode(seal.finalize().into_bytes())).as_bytes()].concat()
}

libfuzzer_sys::fuzz_target!(|input: (bool, bool, u8, Vec<Edit>)| {
    let (is_format_2, reseal, encoding, edits) = input;
    let (scene @ Scene { tree, key, .. }, manifests) = &*SCENE;
    let index = usize::from(is_format_2);
    let manifest = &manifests[index];
    let text = match reseal {
        true => {
            sealed(&edited(&manifest[..manifest.len() - "seal \n".len() - 64], &edits), index + 1)
        }
        false => edited(manifest, &edits),
    };
    let saved = match (str::from_utf8(&text), encoding % 8) {
        (Ok(text), 0) => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        (Ok(text), 1) => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.clone(),
    };
    scene.forget();
    fs::write(scene.manifest(), saved).unwrap();

    let (mut options, watch) = (VerifyOptions::default(), Watch::default());
    options.threads = ONE_THREAD;
    let untouched = canonical(&text) == canonical(manifest);
    match verify(tree, key, &options, &watch) {
        Ok(report) => {
            assert!(reseal || untouched, "an altered manifest was accepted");
            assert_eq!(report.unreadable, 0);
            assert!(!untouched || (report.unchanged, report.missing) == (4, 1));

            // Whatever was read can be written again, and then reads the same.
            let mut update = TagOptions::default();
            (update.accept, update.force, update.threads) = (Accept::Everything, true, ONE_THREAD);
            let written = match tag(tree, key, &update, &watch) {
                Ok(written) => written,
                Err(error) => return assert!(!untouched, "{}", message(&error)),
            };
            let again = verify(tree, key, &options, &watch).unwrap();
            assert!(again.verdict == written.verdict || again.header.lacks() > 0);
            assert_eq!(again.header, written.header);
        }
        Err(error) => {
            let message = message(&error);
            assert!(!untouched && error.kind().is_inauthentic(), "{message}");
            options.salvage = true;
            match verify(tree, key, &options, &watch) {
                Ok(report) => assert_eq!(report.verdict, Verdict::Differs),
                Err(error) => assert!(error.kind().is_inauthentic(), "{error}"),
            }
        }
    }
});
