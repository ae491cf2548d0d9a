//! `repair`.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::{PIECE, Scene, noise};

/// With the copies `one` and `two`, which have no manifests.
fn scene() -> Scene {
    let scene = Scene::new();
    scene.write("tree/large", noise(4 * PIECE + 9));
    scene.shell("chmod 640 tree/large && cp -a tree one && cp -a tree two && $U tag tree --piece-size 64K").is(0);
    scene
}

#[test]
fn two_copies_that_are_bad_in_other_places_make_a_whole() {
    let scene = scene();
    for (name, pieces) in [("tree", [0, 1, 4]), ("one", [0, 2, 3]), ("two", [1, 2, 4])] {
        pieces
            .iter()
            .for_each(|piece| scene.rot(&format!("{name}/large"), (piece * PIECE) as u64 + 1));
    }
    let rotten = fs::read(scene.path("tree/large")).unwrap();
    scene.run("repair tree --from one").is(1).says("no copy has bytes 0 to 65536");
    scene.run("repair tree --from one --from two --dry-run").is(1).says("large  (can be mended)");
    assert_eq!(fs::read(scene.path("tree/large")).unwrap(), rotten);

    scene
        .run("repair tree --from absent --from one --from two")
        .is(0)
        .says("[mended]")
        .says("cannot read absent");
    scene.shell("$U verify tree && $U status tree").is(0);
    assert_eq!(scene.path("tree/large").metadata().unwrap().mode() & 0o777, 0o640);
    assert_eq!(scene.set_aside("tree", "large"), [rotten]);
    scene.run("repair tree --from one").is(0).says("nothing to mend");
}

#[test]
fn what_is_missing_or_cut_comes_back_and_an_edit_only_when_asked() {
    let scene = scene();
    scene.edit("tree/a", "my own work");
    scene.shell("rm -r tree/sub tree/sub.txt tree/link && echo new > tree/new").is(0);
    scene.shell("truncate -s 70000 tree/large && touch -r one/large tree/large").is(0);
    scene.run("repair tree --from one --only sub/twin2").is(0).says("mended: 1 missing");
    scene
        .run("repair tree --from one")
        .is(1)
        .says("mended: 3 missing, 1 damaged")
        .says("NOT MENDED: 1 changed");
    scene.run("verify tree").is(1).finds(&["changed a", "added new"]);
    scene.run("repair tree --from one --edited").is(0);
    assert_eq!(scene.read("tree/a"), "alpha");
    assert_eq!(scene.set_aside("tree", "a"), [b"my own work"]);
    scene
        .shell("$U tag tree/b && rm tree/b && $U repair tree/b --from one && cmp tree/b one/b")
        .is(0);
}

#[test]
fn a_copy_that_is_older_than_a_move_still_helps() {
    let scene = scene();
    scene.shell("$U copy tree usb && mv tree/large tree/sub/large").is(0);
    scene.rot("tree/sub/large", 5);
    scene.run("accept tree").is(1);
    scene.shell("$U repair tree --from one && $U verify tree").is(0);
    scene.rot("tree/sub/large", 5);
    scene.shell("$U repair tree --from usb && $U verify tree").is(0);
}

#[test]
fn links_lead_nowhere_in_the_copy_or_in_the_tree() {
    let scene = scene();
    scene.write("secret", "bravo");
    scene
        .shell(
            "rm one/b tree/b && ln -s ../secret one/b && mv tree/sub outside && rm outside/twin1",
        )
        .is(0);
    scene.shell("ln -s ../outside tree/sub").is(0);
    scene.run("repair tree --from one").is(1).says("b  (no copy has").says("unwritable  sub/twin1");
    assert!(!scene.path("tree/b").exists() && !scene.path("outside/twin1").exists());
    scene.shell("$U repair tree --from two --edited && $U verify tree").is(0);
    assert!(!scene.path("outside/twin1").exists());
}

#[test]
fn what_has_moved_is_not_doubled_and_old_bytes_are_never_dropped() {
    let scene = scene();
    scene
        .shell("mv tree/sub tree/renamed && $U repair tree --from one")
        .is(1)
        .says("sub/ -> renamed/")
        .says("`unimac accept`");
    assert!(!scene.path("tree/sub").exists());
    scene.rot("tree/a", 0);
    scene.shell("XDG_STATE_HOME=$PWD/key/none $U repair tree --from one --only a").is(0);
    assert_eq!(scene.set_aside("tree", "a"), [b"elpha"]);
}

#[test]
fn a_file_comes_back_into_a_folder_that_has_moved_away() {
    let scene = scene();
    scene.write("tree/deep/kept", "kept");
    scene.write("tree/deep/lost", "lost");
    scene
        .shell("$U accept tree && cp -a tree/deep one && mv tree/deep tree/far && rm tree/far/lost")
        .is(0);
    scene.run("repair tree --from one");
    assert_eq!(scene.read("tree/deep/lost"), "lost");
}

#[test]
fn a_folders_manifest_never_puts_files_beside_a_files_path() {
    let scene = scene();
    scene.shell("mkdir disk usb && cp -a one usb/tree && mv tree/MANIFEST.unimac kept").is(0);
    scene.run("repair disk/tree -m kept --from usb").is(2).says("is the disk mounted?");
    scene.run("copy tree/a disk/a -m kept").is(2).says("describes a folder");
    assert_eq!(scene.path("disk").read_dir().unwrap().count(), 0);
    scene.shell("mkdir disk/tree && $U repair disk/tree -m kept --from usb/tree").is(0);
    scene.shell("diff -r -x .unimac disk/tree one").is(0);
}
