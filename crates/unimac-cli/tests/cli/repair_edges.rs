//! What `repair` must leave alone, and what it restores besides content.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::{PIECE, Scene, noise};

/// Runs `script` on the tree, and then makes the copy `good`, which has no manifest, and tags it.
fn scene(script: &str, flags: &str) -> Scene {
    let scene = Scene::new();
    scene.write("tree/large", noise(3 * PIECE));
    let tag = format!("$U tag tree --piece-size 64K {flags}");
    scene.shell(&format!("(cd tree && {script}) && cp -a tree good && {tag}")).is(0);
    scene
}

#[test]
fn a_dry_run_changes_nothing() {
    let scene = scene("true", "");
    let litter = "tree/.unimac-0123456789abcdef.part";
    scene.write(litter, "left by a kill");
    scene.rot("tree/a", 0);
    scene.shell("rm -r tree/sub tree/link && cp -a tree before").is(0);
    scene.run("repair tree --from good --dry-run").is(1).says("link  (can be mended)");
    scene.shell("diff -r before tree").is(0);

    scene.run("repair tree --from good").is(0);
    assert!(!scene.path(litter).exists());
    scene.run("verify tree").is(0);
}

#[test]
fn what_has_another_type_gives_way_only_when_asked_and_is_kept() {
    let scene = scene("mkdir empty", "");
    scene
        .shell("cd tree && rm a link && rmdir empty && mkdir a && echo mine | tee link > empty")
        .is(0);
    scene.run("repair tree --from good").is(1);
    assert_eq!([scene.read("tree/link"), scene.read("tree/empty")], ["mine\n"; 2]);
    scene.shell("$U repair tree --from good --edited && $U verify tree").is(0);
    assert_eq!(["link", "empty"].map(|name| scene.set_aside("tree", name)), [[b"mine\n"]; 2]);
}

#[test]
fn what_comes_back_has_the_copys_permissions_but_no_setuid() {
    let scene = scene("chmod 4750 sub/twin1 && chmod 2710 sub", "");
    scene.shell("rm -r tree/sub && $U repair tree --from good").is(0).never_says("old bytes");
    let mode = |name| scene.path(name).metadata().unwrap().mode() & 0o7777;
    assert_eq!([mode("tree/sub"), mode("tree/sub/twin1")], [0o710, 0o750]);
}

#[test]
fn a_sparse_file_keeps_its_data_and_its_holes() {
    let scene = scene("truncate -s 8M large && echo end >> large", "");
    let blocks = || scene.path("tree/large").metadata().unwrap().blocks();
    let before = blocks();
    scene.rot("tree/large", 1);
    scene.shell("$U repair tree --from good && cmp tree/large good/large").is(0);
    assert!(blocks() < before + 1024, "{} blocks, from {before}", blocks());
}

#[test]
fn bytes_beyond_the_recorded_end_are_kept() {
    let scene = scene("true", "");
    let grown = [noise(3 * PIECE), b"appended".into()].concat();
    scene.edit("tree/large", &grown);
    scene.run("repair tree --from good --edited").is(0).says("the old bytes are kept in");
    assert_eq!(scene.set_aside("tree", "large"), [grown]);
    scene.run("verify tree").is(0);
}

#[test]
fn a_part_does_not_get_back_what_has_moved_out_of_it() {
    let scene = scene("cp large sub/film", "");
    scene.shell("mv tree/sub/film tree/film").is(0);
    scene.run("repair tree --from good --only sub").is(1).says("sub/film -> film");
    assert!(!scene.path("tree/sub/film").exists());
}

#[test]
fn a_followed_link_in_a_copy_lends_its_file() {
    let scene = scene("true", "--follow-links");
    scene.shell("rm tree/link && $U repair tree --from good").is(0);
    assert_eq!(scene.read("tree/link"), "alpha");
}

#[test]
fn the_report_counts_what_is_added_and_what_no_copy_has() {
    let scene = scene("true", "");
    scene.write("tree/new", "new");
    assert_eq!(scene.run("repair tree --from good --json").is(0).json()["added"], 1);
    fs::remove_file(scene.path("good/large")).unwrap();
    scene.rot("tree/large", 0);
    scene.run("repair tree --from good").is(1).says("no copy has bytes 0 to 65536)");
    (1..3).for_each(|piece| scene.rot("tree/large", piece * PIECE as u64));
    scene.run("repair tree --from good").is(1).says("0 to 65536, or 2 more pieces");
    scene.run("repair tree --from -").is(2).says("not a stream");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs strace"]
fn an_unreadable_file_stays_if_it_may_be_good_or_edited() {
    let scene = scene("true", "");
    let path = scene.path("tree/a").canonicalize().unwrap();
    let repair = |error, flags| {
        let fault = format!("-P {} -e inject=read,pread64:error={error}", path.display());
        scene.shell(&format!("strace -f -qq -o trace {fault} $U repair tree --from good {flags}"))
    };
    repair("EACCES", "").is(2).never_says("[mended]");
    scene.edit("tree/a", "ALPHA");
    repair("EIO", "").is(2).never_says("[mended]");
    assert_eq!(scene.read("tree/a"), "ALPHA");
    repair("EIO", "--edited").is(0);
    assert_eq!(scene.read("tree/a"), "alpha");
}
