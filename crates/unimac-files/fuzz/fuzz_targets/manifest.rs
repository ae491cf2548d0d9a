//! A manifest is accepted only if its lines are the sealed ones, and is otherwise refused as
//! inauthentic. Half of the inputs get a right seal, and so reach the code behind its check.
#![no_main]

mod edits;

use std::fs;
use std::num::NonZero;
use std::sync::LazyLock;

use edits::{Edit, edited};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tempfile::TempDir;
use unimac_files::{
    Finding, MasterKey, Name, Observer, Place, TagOptions, Verdict, VerifyOptions, tag, verify,
};

const SECRET: [u8; 32] = [7; 32];

struct Scene {
    folder: TempDir,
    key: MasterKey,
    seal: Hmac<Sha256>,
    manifest: Vec<u8>,
}

static SCENE: LazyLock<Scene> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("d")).unwrap();
    fs::write(folder.path().join("d/é f"), "content").unwrap();
    fs::write(folder.path().join("pieces"), [1; 70_000]).unwrap();
    std::os::unix::fs::symlink("d", folder.path().join("l")).unwrap();
    let key = MasterKey::parse(format!("unimac-key-1:{}", hex::encode(SECRET)).as_bytes()).unwrap();
    let mut options = TagOptions::default();
    options.label = Some("a b".into());
    options.modes = Some(true);
    options.piece_size = Some(64 << 10);
    options.excludes = Some(vec!["*.o".into()]);
    assert!(tag(&folder.path().into(), &key, &options, &()).unwrap().written);
    let manifest = fs::read(folder.path().join("MANIFEST.unimac")).unwrap();
    let mut seal = [0; 32];
    hkdf::Hkdf::<Sha256>::new(None, &SECRET).expand(b"unimac 2 seal", &mut seal).unwrap();
    Scene { folder, key, seal: Hmac::new_from_slice(&seal).unwrap(), manifest }
});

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

fn sealed(body: &[u8]) -> Vec<u8> {
    let lines = canonical(body).into_iter();
    let seal =
        lines.fold(SCENE.seal.clone(), |seal, line| seal.chain_update(line).chain_update("\n"));
    [body, format!("\nseal {}\n", hex::encode(seal.finalize().into_bytes())).as_bytes()].concat()
}

fn assert_printable(text: &str) {
    assert!(!text.contains(char::is_control), "{text:?}");
}

struct Findings;

impl Observer for Findings {
    fn found(&self, Finding { name, detail, .. }: Finding) {
        assert_printable(&format!("{name} {}", detail.unwrap_or_default()));
        assert!(
            name == Name::default()
                || name
                    .as_bytes()
                    .split(|&byte| byte == b'/')
                    .all(|part| !matches!(part, b"" | b"." | b".."))
        );
    }
}

libfuzzer_sys::fuzz_target!(|input: (bool, u8, Vec<Edit>)| {
    let (reseal, encoding, edits) = input;
    let Scene { folder, key, manifest, .. } = &*SCENE;
    let body = &manifest[..manifest.len() - "seal \n".len() - 64];
    let text = if reseal { sealed(&edited(body, &edits)) } else { edited(manifest, &edits) };
    let saved = match (str::from_utf8(&text), encoding % 8) {
        (Ok(text), 0) => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        (Ok(text), 1) => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.clone(),
    };
    fs::write(folder.path().join("MANIFEST.unimac"), saved).unwrap();

    let mut options = VerifyOptions::default();
    options.threads = NonZero::new(1);
    let untouched = canonical(&text) == canonical(manifest);
    match verify(&Place::from(folder.path()), key, &options, &Findings) {
        Ok(report) => {
            assert!(reseal || untouched, "an altered manifest was accepted");
            assert_ne!(report.verdict, Verdict::Incomplete, "every file can be read");
            assert!(!untouched || report.verdict == Verdict::Intact);
        }
        Err(error) => {
            assert!(!untouched && error.kind().is_inauthentic(), "{error}");
            assert_printable(&error.to_string());
            options.salvage = true;
            match verify(&Place::from(folder.path()), key, &options, &Findings) {
                Ok(report) => assert_eq!(report.verdict, Verdict::Differs),
                Err(error) => assert!(error.kind().is_inauthentic(), "{error}"),
            }
        }
    }
});
