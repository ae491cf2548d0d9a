//! What users have stored must open in every later release. **Never change these fixtures.**
//!
//! Each is a tar file, which keeps the times, of a home folder with the tree `a`. The copy `old` has
//! generation 1, and `new` has generation 2, in which `thesis` is edited and `report` deleted.

use crate::Scene;

fn unpacked(fixture: &str) -> Scene {
    let scene = Scene::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
    scene.shell(&format!("tar xf '{fixtures}/{fixture}.tar'")).is(0);
    scene
}

/// Written by commit 4eb62dd. `fork` was a copy of generation 1, and then had an edit accepted.
#[test]
fn a_tree_and_its_copies_with_a_state_folder_of_version_1() {
    let scene = unpacked("state-1");
    scene.shell("cp -a .local before && $U verify a && $U verify old && $U verify new").is(0);
    scene.shell("touch a/more && $U accept a").is(0);
    scene.run("copy a old new --delete").is(0);
    scene.shell("diff -r -x .unimac a old && diff -r -x .unimac a new && $U verify old").is(0);
    assert_eq!(scene.set_aside("old", "thesis"), [b"old thesis\n"]);
    scene.run("copy a fork").is(2).says("thesis");
    assert_eq!(scene.read("fork/thesis"), "written abroad\n");
    // Its files are left as they were, with what `repair` had kept there.
    assert!(!scene.shell("diff -r before .local").out.contains("before"));
    assert!(scene.still_has(".local", "zotten\n"));
}

#[test]
fn places_with_records_of_version_1() {
    let scene = unpacked("records-1");
    for place in ["a", "old", "new"] {
        scene.run(&format!("verify {place}")).is(0).never_says("warning");
    }
    scene.run("log new").is(0).says("1 changed, 1 removed");
    scene.run("restore new --at 1 --to out").is(0);
    scene.shell("diff -r -x .unimac old out && $U copy a old && $U verify old").is(0);
    scene.run("prune new --older-than 0s").is(0).says("old/").says("thesis");
}
