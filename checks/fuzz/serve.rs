//! The server, fed an edited recording of a real client. It stays in its root, and destroys nothing.
#![no_main]

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::sync::LazyLock;

use unimac_files::{CopyOptions, TagOptions, copy};
use unimac_fuzz::{Edit, Scene, edited, far};

/// The requests of a first `copy`.
static REQUESTS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let scene = Scene::default();
    symlink("../tree", scene.path("tree/link")).unwrap();
    scene.tag(&TagOptions::default());
    fs::create_dir(scene.path("far")).unwrap();
    let (place, requests) = far::served(scene.path("far"), Vec::new());
    _ = copy(&scene.tree, &[place], &scene.key, &CopyOptions::default(), &()).unwrap();
    requests.lock().unwrap().clone()
});

/// The contents of the small files below `path`.
fn contents(path: &Path) -> BTreeSet<Vec<u8>> {
    let metadata = path.symlink_metadata().unwrap();
    if metadata.is_dir() || metadata.is_file() {
        fs::set_permissions(path, PermissionsExt::from_mode(0o700)).unwrap();
    }
    match metadata.is_dir() {
        true => path.read_dir().unwrap().flat_map(|it| contents(&it.unwrap().path())).collect(),
        false if metadata.is_file() && metadata.len() < 1 << 16 => [fs::read(path).unwrap()].into(),
        false => BTreeSet::new(),
    }
}

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<Edit>)| {
    let ((is_empty, edits), scene) = (input, Scene::default());
    fs::create_dir_all(scene.path("far/.unimac")).unwrap();
    for name in ["a", "MANIFEST.unimac", ".unimac/place"].iter().filter(|_| !is_empty) {
        fs::write(scene.path("far").join(name), name).unwrap();
    }
    let [outside, inside] = ["tree", "far"].map(|name| contents(&scene.path(name)));
    _ = unimac_ssh::serve(
        &edited(&REQUESTS, &edits)[..],
        io::sink(),
        &far::options(scene.path("far")),
    );
    assert_eq!(contents(&scene.path("tree")), outside);
    assert!(contents(&scene.path("far")).is_superset(&inside));
    assert_eq!(scene.path("").read_dir().unwrap().count(), 2);
});
