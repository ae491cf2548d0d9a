//! A record that has been altered is reported. Whatever one says, even under a right seal, no job
//! panics, and none writes a wrong byte.
#![no_main]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use hmac::Mac;
use unimac_files::{
    AcceptOptions, Place, PruneOptions, RestoreOptions, TagOptions, TreeOptions, Verdict,
    VerifyOptions, When, accept, copy, log, prune, restore, scrub, verify,
};
use unimac_fuzz::{Edit, FILES, ONE_THREAD, Scene, Watch, edited, message, seal};

/// Where it lies, and its text.
type Record = (PathBuf, Vec<u8>);

/// The copy has two generations, keeps a deleted file, and has set aside the first `a`.
static SCENE: LazyLock<(Scene, Place, Vec<Record>)> = LazyLock::new(|| {
    let scene = Scene::default();
    let (Scene { tree, key, .. }, place) = (&scene, Place::from(scene.path("copy")));
    let refresh = || copy(tree, std::slice::from_ref(&place), key, &Default::default(), &());
    scene.tag(&TagOptions::default());
    _ = refresh().unwrap();
    fs::write(scene.path("tree/a"), "a longer one").unwrap();
    fs::remove_dir_all(scene.path("tree/d")).unwrap();
    let mut all = AcceptOptions::default();
    (all.edited, all.missing) = (true, true);
    _ = accept(tree, key, &all, &()).and_then(|_| refresh()).unwrap();
    _ = scrub(&place, key, &Default::default(), &()).unwrap();
    let records = records_in(&scene.path("copy/.unimac"));
    (scene, place, records)
});

fn records_in(path: &Path) -> Vec<Record> {
    let Ok(folder) = path.read_dir() else {
        let text = fs::read(path).unwrap();
        return Vec::from_iter(text.starts_with(b"unimac-record ").then(|| (path.into(), text)));
    };
    let mut records = Vec::from_iter(folder.flat_map(|entry| records_in(&entry.unwrap().path())));
    records.sort();
    records
}

fn sealed(body: &[u8]) -> Vec<u8> {
    let seal = seal("2 record").chain_update(body).finalize().into_bytes();
    [body, format!("seal {}\n", hex::encode(seal)).as_bytes()].concat()
}

libfuzzer_sys::fuzz_target!(|input: (u8, bool, Vec<Edit>)| {
    let (which, reseal, edits) = input;
    let (scene @ Scene { key, .. }, place, records) = &*SCENE;
    let (path, clean) = &records[usize::from(which) % records.len()];
    records.iter().for_each(|(path, text)| fs::write(path, text).unwrap());
    let text = match reseal {
        true => sealed(&edited(&clean[..clean.len() - "seal \n".len() - 64], &edits)),
        false => edited(clean, &edits),
    };
    fs::write(path, &text).unwrap();

    let (watch, mut tree, mut check) =
        (Watch::default(), TreeOptions::default(), VerifyOptions::default());
    (tree.threads, tree.only, check.threads) = (ONE_THREAD, vec!["a".into()], ONE_THREAD);
    let passes = verify(place, key, &check, &watch).is_ok_and(|it| it.verdict == Verdict::Intact);
    assert!(passes == (text == *clean) || reseal && text != *clean);
    _ = log(place, key, &tree, &watch).map_err(|error| message(&error));

    let mut freeing = PruneOptions::default();
    (freeing.tree, freeing.dry_run) = (tree.clone(), true);
    _ = prune(place, Duration::ZERO, key, &freeing, &watch).map_err(|error| message(&error));

    let (out, mut back) = (scene.path("out"), RestoreOptions::default());
    back.tree = tree;
    _ = fs::remove_dir_all(&out);
    let restored = restore(place, When::Generation(1), &out.clone().into(), key, &back, &watch);
    _ = restored.map_err(|error| message(&error));
    match fs::read(out.join("a")) {
        Ok(bytes) => assert_eq!(bytes, FILES[0].1.as_bytes()),
        Err(_) => assert!(text != *clean),
    }
});
