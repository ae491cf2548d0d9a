//! Ways in which damage might come to be recorded as good. After each, `repair` must still mend it.

use crate::Scene;

const PHOTO: &str = "the only picture of the wedding";

/// `a/1` is the photo, and its time is in whole seconds, as from a camera. `c` is a copy.
fn scene() -> Scene {
    let scene = Scene::new();
    scene.write("a/in/1", PHOTO);
    scene.write("a/in/2", "another picture");
    scene.shell("touch -d @1000 a/in/1 && touch -d @2000 a/in/2 && $U tag a && $U copy a c").is(0);
    scene
}

/// Runs `script` in the tree, once with `accept` and once with `tag --update` as `$TAKE`, and then
/// takes every change again, copies, and prunes. The photo must come back at `name`.
#[track_caller]
fn survives(rots: bool, script: &str, name: &str) {
    for take in ["accept . --edited --missing", "tag . --update"] {
        let scene = scene();
        if rots {
            scene.rot("a/in/1", 3);
        }
        let start = format!("cd a; export UNIMAC_KEY_FILE=../key; TAKE=\"$U {take}\"");
        scene.shell(&format!("{start}; {script}; $TAKE; $TAKE; $U copy . ../c --delete"));
        scene.run("prune c --older-than 0s");
        scene.run("verify a").is(1).says(name);
        scene.run("repair a");
        assert_eq!(scene.read(&format!("a/{name}")), PHOTO, "{take}");
    }
}

#[test]
fn rot_and_a_rename() {
    survives(true, "mv in/1 wedding", "wedding");
}

#[test]
fn a_cut_with_the_time_kept_and_a_rename() {
    survives(false, "truncate -s 9 in/1 && touch -d @1000 in/1 && mv in/1 wedding", "wedding");
}

#[test]
fn a_new_file_under_the_old_name() {
    survives(true, "mv in/1 wedding && echo newcomer > in/1", "wedding");
}

#[test]
fn two_runs_take_no_more_than_one() {
    let script = "mv in/2 in/3; mv in/1 in/2; $U accept . --missing; $U accept . --edited";
    survives(true, script, "in/2");
}

#[test]
fn a_rotten_twin_of_a_file_that_is_still_there() {
    survives(true, "cp -a in sorted; $TAKE; rm -r in", "sorted/1");
}

#[test]
fn the_old_name_is_brought_back_by_a_repair() {
    survives(true, "mv in/1 wedding; $U repair . --from ../c", "wedding");
}

#[test]
fn damage_that_a_scrub_has_seen_and_a_new_time() {
    survives(true, "$U scrub .; touch in/1", "in/1");
}

#[test]
fn a_time_that_hundreds_of_files_share_is_no_evidence() {
    let scene = Scene::new();
    let import = |folder: &str, first: u32| {
        (0..300).for_each(|i| scene.write(format!("a/{folder}/{i}"), format!("{:04}", first + i)));
        scene.shell(&format!("touch -d @1000 a/{folder}/*")).is(0);
    };
    import("old", 0);
    scene.run("tag a").is(0);
    import("new", 1000);
    scene.run("accept a").is(0).says("301 added");
}

#[test]
fn a_file_that_has_grown_is_edited_whatever_its_time() {
    let scene = scene();
    scene.shell("echo keywords >> a/in/1 && touch -d @1000 a/in/1").is(0);
    scene.run("accept a").is(1).says("in/1  (edited)");
    scene.shell("$U accept a --edited && $U verify a").is(0);
}

#[test]
fn only_damage_that_is_named_or_was_shown_can_be_accepted() {
    let scene = scene();
    scene.rot("a/in/1", 0);
    scene.run("verify a").is(1);
    scene.shell("truncate -s 3 a/in/2 && touch -d @2000 a/in/2").is(0);
    scene.run("accept a --damaged --only in").is(1);
    scene.run("verify a").is(1).finds(&["changed in/2"]);
    scene.shell("$U accept a --damaged --only in/2 && $U verify a").is(0);
}

/// `a/1` and `a/2` have one time, like the shots of a burst.
fn burst(first: &str, second: &str) -> Scene {
    let scene = Scene::new();
    scene.write("a/1", first);
    scene.write("a/2", second);
    scene.shell("touch -d @1000 a/* && $U tag a && $U copy a c").is(0);
    scene
}

#[test]
fn a_new_file_that_only_has_a_deleted_ones_time_is_not_replaced_by_it() {
    let scene = burst("blurred shot", "other");
    scene.shell("rm a/1 && printf sharp > a/3 && touch -d @1000 a/3").is(0);
    scene.run("accept a").is(1);
    scene.run("repair a").is(1).says("nothing like the recorded file");
    assert_eq!(scene.read("a/3"), "sharp");
    scene.shell("$U accept a --damaged --only 3 && $U verify a").is(0);
}

#[test]
fn of_two_files_that_the_damage_may_be_to_neither_is_dropped() {
    let scene = burst("first", "other");
    scene.shell("mv a/1 a/3 && rm a/2").is(0);
    scene.rot("a/3", 0);
    scene.run("accept a --missing").is(1);
    scene.run("repair a");
    assert_eq!([scene.read("a/1"), scene.read("a/2")], ["first", "other"]);
}

#[test]
fn a_swap_is_no_damage_and_hides_none() {
    for take in ["accept a --edited", "tag a --update"] {
        let scene = burst("short", "much longer");
        let swap = "mv a/1 t && mv a/2 a/1 && mv t a/2";
        scene
            .shell(&format!("{swap} && $U {take} && $U verify a && {swap} && $U {take} && {swap}"))
            .is(0);
        scene.rot("a/1", 0);
        scene.run(take).is(1).says("DAMAGED     1").never_says("DAMAGED     2");
        scene.shell("$U repair a && $U verify a").is(0);
        assert_eq!([scene.read("a/1"), scene.read("a/2")], ["much longer", "short"]);
    }
}

#[test]
fn a_change_of_algorithm_tells_a_move_from_damage() {
    let scene = scene();
    scene.shell("mv a/in/1 a/wedding && $U tag a --update -a gmac && mv a/wedding a/3").is(0);
    scene.rot("a/3", 0);
    scene.run("tag a --update -a cmac").is(1).says("DAMAGED     3");
}

#[cfg(target_os = "linux")]
#[test]
fn damage_that_was_found_beside_a_far_copy_is_no_edit_after_a_touch() {
    let scene = Scene::tagged();
    scene.write("ssh", "#!/bin/sh\nexec \"$U\" serve\n");
    let run = |script: &str| {
        scene.shell(&format!("export UNIMAC_SSH=./ssh; FAR=ssh://aunt$PWD/far; {script}"))
    };
    run("chmod +x ssh && $U copy tree $FAR").is(0);
    scene.rot("tree/a", 1);
    run("$U verify $FAR --against tree && touch tree/a").is(0);
    scene.run("accept tree --edited").is(1).says("[not accepted]");
    scene.shell("$U accept tree --edited --damaged --only tree/a && $U verify tree").is(0);
    scene.edit("tree/a", "ALPHA");
    scene.run("accept tree --edited").is(0);
    scene.shell("echo new > far/new && $U accept far").is(0).says("its history now forks");
}
