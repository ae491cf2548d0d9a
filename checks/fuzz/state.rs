//! Whatever a file in the state folder's `places` says, even under a right seal, jobs still run and
//! still come to the truth about the tree.
#![no_main]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use hmac::Mac;
use sha2::{Digest, Sha256};
use unimac_files::{
    AcceptOptions, CopyOptions, ErrorKind, ScrubOptions, TagOptions, TreeOptions, Verdict,
    VerifyOptions, accept, copy, scrub, status, verify,
};
use unimac_fuzz::{Edit, FILES, ONE_THREAD, Scene, Watch, edited, message, seal};

const FIRST_LINE: &[u8] = b"unimac-state 1\n";

struct Tagged {
    scene: Scene,
    manifest: Vec<u8>,
    id: String,
}

/// The file `new` is not in the manifest.
static TAGGED: LazyLock<Tagged> = LazyLock::new(|| {
    let scene = Scene::default();
    let manifest = scene.tag(&TagOptions::default());
    fs::write(scene.path("tree/new"), "new").unwrap();
    let header = status(&scene.tree, &scene.key, &TreeOptions::default(), &()).unwrap().header;
    Tagged { scene, manifest, id: header.tree.unwrap().to_string() }
});

fn options(scene: &Scene) -> TreeOptions {
    let mut options = TreeOptions::default();
    (options.state, options.threads) = (Some(scene.path("state")), ONE_THREAD);
    options
}

/// The file of this `kind` that is about `subject`.
fn file(kind: &str, subject: &[&[u8]]) -> PathBuf {
    let framed = |part: &&[u8]| [&(part.len() as u64).to_le_bytes(), *part].concat();
    let digest = Sha256::digest(Vec::from_iter(subject.iter().flat_map(framed)));
    TAGGED.scene.path(format!("state/places/{}.{kind}", hex::encode(&digest[..16])))
}

/// The whole file for `body`: lines, or for a `.work` file the records of one frame.
fn sealed(file: &Path, body: &[u8]) -> Vec<u8> {
    let name = file.file_name().unwrap().as_encoded_bytes();
    let is_work = name.ends_with(b".work");
    let body = if is_work { body.as_chunks::<32>().0.as_flattened() } else { body };
    let seal = seal("2 state").chain_update([name, b"\n", FIRST_LINE, body].concat());
    let (seal, count) = (seal.finalize().into_bytes(), (body.len() as u32 / 32).to_le_bytes());
    match is_work {
        true => [FIRST_LINE, &count, &count, body, &seal].concat(),
        false => [FIRST_LINE, body, format!("seal {}\n", hex::encode(seal)).as_bytes()].concat(),
    }
}

fn scrubs(scene @ Scene { tree, key, .. }: &Scene, watch: &Watch) {
    let mut round = ScrubOptions::default();
    round.tree = options(scene);
    let done = scrub(tree, key, &round, watch).unwrap();
    assert!(done.round_complete && done.round_bytes == done.total);
    assert_eq!(done.report.verdict, Verdict::Intact);
    assert!(!done.last_round.unwrap().contains(char::is_control));
}

fn accepts(scene @ Scene { tree, key, .. }: &Scene, watch: &Watch) {
    let mut additions = AcceptOptions::default();
    additions.tree = options(scene);
    assert_eq!(accept(tree, key, &additions, watch).unwrap().settled, 1);
    let mut check = VerifyOptions::default();
    check.threads = ONE_THREAD;
    assert_eq!(verify(tree, key, &check, watch).unwrap().verdict, Verdict::Intact);
}

fn copies(scene @ Scene { tree, key, .. }: &Scene, watch: &Watch) {
    _ = fs::remove_dir_all(scene.path("copy"));
    let mut whole = CopyOptions::default();
    whole.tree = options(scene);
    match copy(tree, &[scene.path("copy").into()], key, &whole, watch) {
        Ok(_) => assert_eq!(fs::read(scene.path("copy/a")).unwrap(), FILES[0].1.as_bytes()),
        Err(error) => assert!(message(&error).contains("mounted"), "{error}"),
    }
}

/// A missing manifest makes a job look for a spare.
fn misses_the_manifest(scene @ Scene { tree, key, .. }: &Scene, watch: &Watch) {
    fs::remove_file(scene.manifest()).unwrap();
    let error = status(tree, key, &options(scene), watch).unwrap_err();
    let kinds = [ErrorKind::NoManifest, ErrorKind::LostManifest];
    assert!(kinds.contains(&error.kind()), "{}", message(&error));
}

libfuzzer_sys::fuzz_target!(|input: (u8, bool, Vec<Edit>, Option<Vec<Edit>>)| {
    let (kind, reseal, edits, spare_name) = input;
    let Tagged { scene, manifest, id } = &*TAGGED;
    let spares = scene.path("state/trees").join(id);
    _ = fs::remove_dir_all(scene.path("state"));
    fs::create_dir_all(&spares).and(fs::create_dir(scene.path("state/places"))).unwrap();
    scene.forget();
    fs::write(scene.manifest(), manifest).unwrap();
    let name = edited(b"1-generation-2-00000000.unimac", &spare_name.unwrap_or_default());
    _ = fs::write(spares.join(String::from_utf8_lossy(&name).replace('/', "")), manifest);

    let (tree, id_bytes) = (scene.path("tree"), hex::decode(id).unwrap());
    let key_id = hex::decode(scene.key.id().to_string()).unwrap();
    let (place, manifest_place) = (tree.as_os_str().as_encoded_bytes(), scene.manifest());
    let (file, body, job): (_, String, fn(&Scene, &Watch)) = match kind % 6 {
        0 => (
            file("round", &[place, &id_bytes]),
            "ended 2026-12-25T09:00:00Z\nnext 0 /d/é%20f\nbad 0 /a\nbad 8388608 /d\n".into(),
            scrubs,
        ),
        1 => (file("doubts", &[&id_bytes]), "doubt 3 -2.000000005\ndoubt 0 1.0\n".into(), accepts),
        2 => (file("work", &[place]), "r".repeat(64), accepts),
        3 => (
            file("lineage", &[&id_bytes, &key_id]),
            "step 2 0123456789abcdef fedcba9876543210\n".into(),
            accepts,
        ),
        4 => (
            file("mount", &[scene.path("copy").as_os_str().as_encoded_bytes(), &key_id]),
            "mount /no%20disk\n".into(),
            copies,
        ),
        _ => (
            file("tree", &[manifest_place.as_os_str().as_encoded_bytes()]),
            format!("tree {id}\n"),
            misses_the_manifest,
        ),
    };
    let clean = sealed(&file, body.as_bytes());
    let text = if reseal {
        sealed(&file, &edited(body.as_bytes(), &edits))
    } else {
        edited(&clean, &edits)
    };
    fs::write(&file, &text).unwrap();

    job(scene, &Watch::default());
});
