//! What users stored in format 1 must open in every release. **Never change these fixtures**, or
//! the trees that they were made of; a new algorithm adds a manifest.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use unimac::Algorithm;

use crate::Scene;

/// A scene with the folders `sizes`, `names` and `settings`, and the fixtures in `1`.
pub fn scene() -> Scene {
    let scene = Scene::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
    symlink(fixtures, scene.path("1")).unwrap();
    fs::copy(scene.path("1/key"), scene.path("key")).unwrap();

    for len in [0_u64, 1, 129, 65_536, 200_000] {
        let content: Vec<u8> = (0..len).map(|i| ((i * i + 7 * i) % 251) as u8).collect();
        scene.write(format!("sizes/{len}"), content);
    }

    let names = b" outer spaces ,-rf,%41,100%,a/b,a.b,a b,back\\slash,caf\xc3\xa9,cafe\xcc\x81,\
        caf\xe9,CASE,case,escape\x1b[2J,line\nfeed,carriage\rreturn,tab\t,seal,\xe2\x80\xaegnp.exe,\
        \xef\xbb\xbfmark,\xf0\x9f\x90\x88,.hidden,a/MANIFEST.unimac";
    for name in names.split(|&byte| byte == b',') {
        scene.write(scene.path("names").join(OsStr::from_bytes(name)), name);
    }
    fs::create_dir(scene.path("names/empty")).unwrap();
    symlink(OsStr::from_bytes(b"/no such\n\xff/../place"), scene.path("names/link")).unwrap();
    scene.shell("mkfifo names/fifo").is(0);

    let excluded = "x.tmp sub/y.tmp build/out sub/cache/z sub/a.o b.bak b.old with%20space";
    let kept = "run sub/build sub/deeper/a.o cache";
    for name in excluded.split(' ').chain(kept.split(' ')) {
        let name = format!("settings/{}", name.replace("%20", " "));
        scene.write(&name, "");
        fs::set_permissions(scene.path(name), Permissions::from_mode(0o640)).unwrap();
    }
    for (name, mode) in [("run", 0o4755), ("sub", 0o1777), ("sub/deeper", 0o700)] {
        let path = scene.path("settings").join(name);
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }
    symlink("run", scene.path("settings/link")).unwrap();
    scene
}

#[test]
fn a_manifest_of_each_algorithm_verifies_and_catches_a_flipped_bit() {
    let scene = scene();
    let verify = |algorithm| scene.run(&format!("verify sizes -m 1/algorithms/{algorithm}"));
    let allowed: Vec<_> = Algorithm::all().iter().filter(|a| a.tag_len() >= 16).collect();
    assert_eq!(fs::read_dir(scene.path("1/algorithms")).unwrap().count(), allowed.len());
    for &algorithm in &allowed {
        verify(algorithm).is(0).says("5 unchanged").says(&format!(" with {algorithm}\n"));
    }
    let mut content = fs::read(scene.path("sizes/200000")).unwrap();
    content[150_000] ^= 1;
    scene.write("sizes/200000", content);
    for algorithm in allowed {
        verify(algorithm).is(1).finds(&["changed 200000"]);
    }
}

#[test]
fn odd_names_verify() {
    scene().run("verify names -m 1/names").is(0).says("27 unchanged");
}

#[test]
fn sealed_settings_keep_their_meaning_and_their_json() {
    let verified = scene().run("verify settings -m 1/settings --json").is(0).json();
    let expected: serde_json::Value =
        serde_json::from_str(include_str!("../fixtures/format-1/settings.json")).unwrap();
    // A later release may add members.
    for (member, value) in expected.as_object().unwrap() {
        assert_eq!(verified.get(member), Some(value), "{member}");
    }
}

#[test]
fn a_file_and_a_stream_verify() {
    let scene = scene();
    scene.run("verify sizes/129 -m 1/file").is(0);
    scene.shell("$U verify - -m 1/stream < sizes/200000").is(0);
}

#[test]
fn an_update_converts_it_and_keeps_every_entry() {
    let scene = scene();
    scene.write("copy", scene.read("1/names"));
    scene.write("names/new", "");
    scene.run("tag names -m copy --add").is(0).finds(&["added new"]);
    let report = scene.run("verify names -m copy --json").is(0).json();
    assert_eq!([&report["format"], &report["unchanged"]], [2, 28]);
}

#[test]
fn tags_under_the_key_file_verify() {
    let scene = scene();
    let tags = scene.read("1/tags");
    assert!(tags.lines().count() >= 30);
    for arguments in tags.lines() {
        scene.run(&format!("mac --key key sizes/129 {arguments}")).is(0);
    }
}
