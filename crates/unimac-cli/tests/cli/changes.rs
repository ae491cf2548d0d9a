//! What `verify` finds.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;

use serde_json::json;

use crate::{Runs, Scene, noise};

#[track_caller]
fn after(script: &str, findings: &[&str]) {
    let scene = Scene::tagged();
    scene.shell(&format!("cd tree && {script}")).is(0);
    scene.run("verify tree").is(1).finds(findings);
    scene.run("verify tree --threads 1 --quiet").is(1).finds(findings);
}

#[test]
fn an_untouched_tree_verifies_also_after_a_move() {
    let scene = Scene::tagged();
    scene
        .run("verify tree")
        .is(0)
        .says("label       tree")
        .says("OK, 18 B: 7 unchanged, 0 changed, 0 missing");
    scene.shell("cp -R tree copy && touch copy/a").is(0);
    let run = scene.run("verify copy --quiet").is(0);
    assert_eq!(run.out + &run.err, "");
}

#[test]
fn one_flipped_bit_with_size_and_time_kept() {
    let scene = Scene::new();
    let data = noise(3_000_001);
    scene.write("tree/large", &data);
    scene.run("tag tree").is(0);
    let file = File::options().write(true).open(scene.path("tree/large")).unwrap();
    let time = file.metadata().unwrap().modified().unwrap();
    for offset in [0, 1_500_000, 3_000_000] {
        file.write_all_at(&[data[offset] ^ 4], offset as u64).unwrap();
        file.set_modified(time).unwrap();
        scene.run("verify tree --threads 3").is(1).finds(&["changed large"]);
        file.write_all_at(&[data[offset]], offset as u64).unwrap();
    }
    scene.run("verify tree --threads 1").is(0);
}

#[test]
fn files_swapped_deleted_grown_or_added() {
    after("mv a t && mv b a && mv t b", &["changed a", "changed b"]);
    after("rm sub/twin2", &["missing sub/twin2"]);
    after("echo >> sub.txt", &["changed sub.txt"]);
    after("touch .hidden && mkdir sub/empty", &["added .hidden", "added sub/empty"]);
    after("rm -r sub", &["missing sub", "missing sub/twin1", "missing sub/twin2"]);
    after("cp MANIFEST.unimac sub", &["added sub/MANIFEST.unimac"]);
    after("ln MANIFEST.unimac zz", &["added zz"]);
}

#[test]
fn links_and_types() {
    after("ln -sf b link", &["changed link (points to b, was a)"]);
    after("mv b .. && ln -s ../b b", &["changed b (type link, was file)"]);
    after("rm b && mkfifo b", &["changed b (type fifo, was file)"]);
    after("rm b && mkdir b && touch b/c", &["changed b (type dir, was file)", "added b/c"]);
    after(
        "mv sub .. && ln -s ../sub sub",
        &["changed sub (type link, was dir)", "missing sub/twin1", "missing sub/twin2"],
    );
}

#[test]
fn special_files_are_sealed_by_type() {
    let scene = Scene::new();
    scene.shell("mkfifo tree/pipe && ln -s nowhere tree/dangling && ln -s . tree/loop && ln -s tree alias").is(0);
    let _socket = std::os::unix::net::UnixListener::bind(scene.path("tree/socket")).unwrap();
    scene.run("tag alias").is(0);
    scene.run("verify tree").is(0).says("11 unchanged");
    scene.run("tag tree/pipe").is(2).says("neither a file nor a folder");
}

#[test]
fn lookalike_names_get_a_hint() {
    after("mv b B", &["added B", "missing b (differs from the added B only by letter case)"]);
    let scene = Scene::new();
    scene.write("tree/caf\u{e9}", "");
    scene.run("tag tree").is(0);
    fs::rename(scene.path("tree/caf\u{e9}"), scene.path("tree/cafe\u{301}")).unwrap();
    scene.run("verify tree").is(1).says("only by Unicode normalisation");
}

#[test]
fn odd_names_survive_and_are_printed_safely() {
    let scene = Scene::new();
    let names: [&[u8]; 9] = [
        b" outer ",
        b"%41",
        b"-rf",
        b"back\\slash",
        b"esc\x1b[2J",
        b"new\nline",
        b"seal 00",
        b"tab\t\r",
        b"\xff\xfe",
    ];
    let paths = names.map(|name| scene.path("tree").join(OsStr::from_bytes(name)));
    paths.iter().for_each(|path| fs::write(path, "one").unwrap());
    scene.command("tag tree --label").arg("a\x1b b\n").run().is(0);
    scene.run("verify tree").is(0).says("a%1B b%0A");
    paths.iter().for_each(|path| fs::write(path, "two").unwrap());
    let shown = [
        "%20outer%20",
        "%2541",
        "-rf",
        "back\\slash",
        "esc%1B[2J",
        "new%0Aline",
        "seal 00",
        "tab%09%0D",
        "%FF%FE",
    ];
    let findings = shown.map(|name| format!("changed {name}"));
    scene.run("verify tree").is(1).finds(&findings.each_ref().map(String::as_str));
    for run in [
        scene.command("verify").arg("no\x1b").run(),
        scene.command("verify tree").arg("--x\x1b").run(),
    ] {
        assert!(!run.is(2).says("%1B").err.contains('\x1b'));
    }
}

#[test]
fn only_checks_a_part() {
    let scene = Scene::tagged();
    scene.shell("echo > tree/sub.txt && rm tree/a").is(0);
    scene.run("verify tree --only sub --only ./b").is(0).says("part checked").says("4 unchanged");
    scene.run("verify tree --only a").is(1).finds(&["missing a"]);
    scene.shell("touch tree/sub/new").is(0);
    scene.run("verify tree --only sub/").is(1).finds(&["added sub/new"]);
    scene.run("verify tree --only sub/twin1").is(0).says("1 unchanged");
    scene.run("verify tree --only absent").is(2).says("nothing to check at absent");
    scene.run("verify tree --only ../key").is(2).says("relative");
}

#[test]
fn a_part_may_be_given_as_the_shell_completes_it() {
    let scene = Scene::tagged();
    scene.shell("rm tree/sub/twin2").is(0);
    for part in ["tree/sub/", "./tree/sub/twin2", "$PWD/tree/sub", "tree/../tree/sub"] {
        scene.shell(&format!("$U verify tree --only {part}")).is(1).finds(&["missing sub/twin2"]);
    }
    scene
        .shell("cd tree/sub && $U verify .. --key ../../key --only twin1")
        .is(0)
        .says("1 unchanged");
    scene.run("verify tree --only tree/link").is(0).says("OK in the part checked, 0 B");
    // Where it could be either, it is relative to the tree, also if it is only in the manifest.
    scene.shell("mkdir -p tree/tree/sub && $U tag tree --update && rm -r tree/tree").is(0);
    scene.run("verify tree --only tree/sub").is(1).finds(&["missing tree/sub"]);
}

#[test]
fn a_label_defends_against_an_older_tree() {
    let scene = Scene::new();
    scene.run("tag tree --label june").is(0);
    scene.run("verify tree --label june").is(0);
    scene.run("verify tree --label july").is(1).says("\"june\"").says("\"july\"");
}

#[test]
fn json_is_one_object_however_the_run_ends() {
    let scene = Scene::tagged();
    let report = scene.run("verify tree --json").is(0).json();
    assert_eq!(
        [&report["ok"], &report["findings"], &report["unchanged"]],
        [&json!(true), &json!([]), &json!(7)]
    );
    scene.shell("rm tree/a && touch 'tree/z\"'").is(0);
    let report = scene.run("tag tree --json").is(1).json();
    let findings = json!([
        {"problem": "missing", "path": "a", "detail": null, "cause": null, "ranges": null, "settled": false},
        {"problem": "added", "path": "z\"", "detail": null, "cause": null, "ranges": null, "settled": false},
    ]);
    assert_eq!(
        [&report["ok"], &report["written"], &report["findings"]],
        [&json!(false), &json!(false), &findings]
    );
    scene.write("other/file", "");
    let report = scene.run("verify other --json").is(2).json();
    assert!(report["error"].as_str().unwrap().contains("no manifest"));
}

#[test]
fn more_paths_than_the_window_holds() {
    let scene = Scene::new();
    (0..5000).for_each(|i| scene.write(format!("tree/many/{}/{i}", i % 7), i.to_string()));
    scene.run("tag tree").is(0).says("5015 paths");
    scene.shell("echo > tree/many/0/0 && rm tree/many/6/4997").is(0);
    scene
        .run("verify tree")
        .is(1)
        .finds(&["changed many/0/0", "missing many/6/4997"])
        .says("5013 unchanged");
}

#[test]
fn small_files_fare_alike_from_the_cache_and_from_the_disk() {
    let (scene, mut rng) = (Scene::new(), fastrand::Rng::with_seed(29));
    let names = Vec::from_iter((0..200).map(|i| format!("tree/{}/{i}", i % 3)));
    let mut bytes = |len| Vec::from_iter(std::iter::repeat_with(|| rng.u8(..)).take(len));
    for (i, name) in names.iter().enumerate() {
        scene.write(name, bytes([0, 1, 300, 4096, 20_000][i % 5]));
    }
    scene.run("tag tree").is(0);
    for (i, name) in names.iter().enumerate() {
        let (len, shell) =
            (scene.path(name).metadata().unwrap().len(), |it: String| scene.shell(&it));
        match i % 13 {
            0 if len > 0 => scene.rot(name, len - 1),
            1 => scene.edit(name, bytes(len as usize)),
            2 => scene.edit(name, bytes(len as usize / 2 + 7)),
            3 => {
                _ = shell(format!(
                    "touch -r {name} t; truncate -s {} {name}; touch -r t {name}",
                    len / 2
                ))
            }
            4 => _ = shell(format!("mv {name} {name}-moved")),
            5 => _ = shell(format!("rm {name}; mkfifo {name}")),
            6 => _ = shell(format!("echo more >> {name}")),
            _ => {}
        }
    }
    let [cached, direct] =
        ["--cached", ""].map(|flag| scene.run(&format!("verify tree --json {flag}")).is(1).json());
    assert!(direct["findings"].as_array().unwrap().len() > 60);
    for member in ["findings", "moves", "unchanged", "changed", "damaged", "missing", "added"] {
        assert_eq!(cached[member], direct[member], "{member}");
    }
}
