//! The client, with a real server whose replies are edited. A damaged place never passes, and no
//! reply gets into a message unescaped.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use unimac_files::{CopyOptions, TagOptions, Verdict, VerifyOptions, copy, verify};
use unimac_fuzz::{Edit, Scene, Watch, far, message};

/// With the copies `good` and `bad`.
static SCENE: LazyLock<Scene> = LazyLock::new(|| {
    let scene = Scene::default();
    scene.tag(&TagOptions::default());
    let copies = ["good", "bad"].map(|name| scene.path(name).into());
    _ = copy(&scene.tree, &copies, &scene.key, &CopyOptions::default(), &()).unwrap();
    // Too far from the right bytes for the fuzzer's edits to mend it.
    fs::write(scene.path("bad/a"), "#########").unwrap();
    scene
});

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<(u8, Edit)>)| {
    let ((is_good, edits), scene) = (input, &*SCENE);
    let (is_honest, mut options) = (edits.is_empty(), VerifyOptions::default());
    options.against = Some(scene.tree.clone());
    let place = far::served(scene.path(if is_good { "good" } else { "bad" }), edits).0;
    let result = verify(&place, &scene.key, &options, &Watch::default());
    let result = result.map(|report| report.verdict).map_err(|error| message(&error));
    assert!(is_good || result != Ok(Verdict::Intact));
    assert!(!(is_good && is_honest) || result == Ok(Verdict::Intact), "{result:?}");
});
