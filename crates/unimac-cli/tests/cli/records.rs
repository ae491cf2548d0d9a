//! The folder `.unimac`, when it is damaged, replayed, foreign or oversized.

use crate::Scene;
use crate::copy_faults::archive;

/// `c` has a record of each kind, and the old thesis.
fn scene() -> Scene {
    let scene = archive();
    scene.edit("a/thesis", "new thesis");
    scene.shell("rm a/report && $U accept a --edited --missing && $U copy a c && $U scrub c").is(0);
    scene
}

/// `verify` names `file`, and after a `repair` all is well and nothing is lost.
#[track_caller]
fn is_found_and_mended(scene: &Scene, file: &str, why: &str) {
    scene.run("verify c").is(1).says(file.strip_prefix("c/").unwrap()).says(why);
    scene.run("repair c").is(0);
    scene.shell("$U verify c && $U copy a c && rm -rf out && $U restore c --at 1 --to out").is(0);
    assert_eq!(scene.read("out/thesis"), "old thesis");
}

#[test]
fn a_flipped_bit_in_any_record() {
    let records = |scene: &Scene| scene.find("c/.unimac ! -path '*/old/*'", "*");
    let count = records(&scene()).len();
    assert!(count >= 10);
    for nth in 0..count {
        let scene = scene();
        let file = &records(&scene)[nth];
        scene.rot(file, scene.path(file).metadata().unwrap().len() / 2);
        scene.change_machine();
        is_found_and_mended(&scene, file, "damaged");
    }
}

#[test]
fn a_record_of_another_name_tree_or_key_and_a_stranger() {
    let scene = scene();
    scene.shell("$U tag tree && $U keygen other && mkdir o && $U tag o --key other").is(0);
    for (from, why) in [
        ("c/.unimac/history/000001-*", "another name"),
        ("tree/.unimac/history/*", "another tree"),
        ("o/.unimac/history/*", "another key"),
        ("tree/a", "not put there by unimac"),
    ] {
        let file = &scene.find("c/.unimac/history", "000002-*")[0];
        scene.shell(&format!("cp {from} {file}")).is(0);
        is_found_and_mended(&scene, file, why);
    }
    assert!(scene.still_has("c", "alpha"));
}

#[test]
fn an_oversized_record_is_not_read() {
    let scene = scene();
    scene.shell("truncate -s 1T c/.unimac/place").is(0);
    is_found_and_mended(&scene, "c/.unimac/place", "larger than any");
}

#[test]
fn old_records_that_are_played_again_hide_no_damage() {
    let scene = scene();
    scene.shell("cp -a c/.unimac/checks before").is(0);
    scene.rot("c/thesis", 0);
    scene.shell("! $U scrub c && cp before/* c/.unimac/checks").is(0);
    scene.shell("$U copy a c && $U verify c").is(0);
}

#[test]
fn a_link_in_its_place_leads_nowhere() {
    let scene = archive();
    scene.shell("mkdir outside && rm -r c/.unimac && ln -s ../outside c/.unimac").is(0);
    scene.edit("a/thesis", "new thesis");
    scene.shell("$U accept a --edited && ! $U copy a c").is(0).says(".unimac");
    assert_eq!((scene.read("c/thesis"), scene.find("outside", "*")), ("old thesis".into(), vec![]));
}
