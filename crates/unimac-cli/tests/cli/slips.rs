//! What a hurried user types must do no harm, and must say what was meant.

use crate::{KEY, MANIFEST, Scene};

#[test]
fn flags_that_promise_a_check_need_a_manifest() {
    let scene = Scene::new();
    scene.run("keygen new").is(0);
    for flags in ["--add", "--new-key new"] {
        scene.run(&format!("tag tree {flags}")).is(2).says("no manifest").says("-m FILE");
        assert!(!scene.path(MANIFEST).exists());
    }
    scene.run("tag tree --add --force -m forced").is(0);
    scene
        .run("tag tree --update")
        .is(0)
        .says("warning: there is no tree/MANIFEST.unimac to update");
    scene.run("tag tree --new-key new").is(0).says("needs --key new");
    scene.run("tag tree").is(1).says("--key OLD --new-key NEW");
    scene.run("verify tree").is(1).says("Name that key");
}

#[test]
fn a_manifest_never_replaces_another_key() {
    let scene = Scene::new();
    for (place, flags) in [("spare", "-m spare"), (MANIFEST, "")] {
        scene.write(place, KEY);
        scene.run(&format!("tag tree --force {flags}")).is(2).says("that file is a key");
        assert_eq!(scene.read(place), KEY);
    }
}

#[test]
fn a_path_without_a_manifest_is_pointed_to_the_right_one() {
    let scene = Scene::tagged();
    scene.run("verify tree/sub").is(0).says("taken as a part of tree").says("3 unchanged");
    scene.shell("cd tree/sub && $U verify twin1 --key ../../key").is(0).says("1 unchanged");
    scene
        .shell("rm tree/sub/twin1 && $U verify tree/sub/twin1")
        .is(1)
        .finds(&["missing sub/twin1"]);
    scene.run("status tree/sub").is(1).finds(&["missing sub/twin1"]);
    scene.run("verify tree/absent").is(2).says("nothing to check");
    scene.run(&format!("verify {MANIFEST}")).is(2).says("That is a manifest");
    scene.write("other/file", "");
    scene.run("verify other").is(2).says("-m FILE");
    scene.run("verify tree/../other").is(2).says("-m FILE");
}

#[test]
fn doubtful_settings_draw_a_warning() {
    let scene = Scene::new();
    scene.run("tag tree --exclude tree/sub").is(0).says("did you mean /sub?");
    scene.run("tag tree --exclude *.tmp").is(0).says("drop tree/sub");
    scene.shell("$U tag tree -m - --exclude $PWD/tree/sub").is(0).says("did you mean /sub?");
    scene.run("tag tree -m - --exclude *").is(0).says("leave out everything");
    scene.run("tag tree -a lemac0").is(0).says("superseded");
    assert_eq!(scene.run("tag tree --exclude *.tmp --exclude tree/").is(0).err, "");
}

#[test]
fn every_command_has_a_manual_page() {
    let scene = Scene::new();
    scene.run("man").is(0).says(".TH unimac 1").says(".TH unimac-scrub 1");
    scene.run("man share/man1").is(0);
    assert!(scene.read("share/man1/unimac-repair.1").contains("dry\\-run"));
    scene.run("man key/pages").is(2).says("cannot write");
}

#[test]
fn usage_errors_give_a_tip() {
    let scene = Scene::new();
    scene.run("verify tree --update").is(2).says("only `unimac tag`");
    scene.run("tag tree --only sub").is(2).says("`unimac accept --only`");
    scene.run("verify tree other").is(2).says("one path at a time");
    assert!(!scene.run("tag tree -a sha256").is(2).says("hmac-sha256").err.contains("umac64"));
}

#[test]
fn a_time_too_long_to_count_is_refused() {
    let scene = Scene::tagged();
    scene.run("scrub tree --for 18446744073709551615s1000ms").is(2).says("give a time");
    scene.run("scrub tree --for 99999999999y").is(0);
}

#[test]
fn six_m_is_not_taken_for_minutes_where_months_are_likelier() {
    let scene = Scene::tagged();
    for age in ["6m", "1y6m"] {
        scene.run(&format!("prune tree --older-than {age}")).is(2).says("6min or 6months");
        scene.run(&format!("health tree --max-age {age}")).is(2).says("6min or 6months");
    }
    for age in ["6min", "6months", "6M", "1h30m"] {
        scene.run(&format!("prune tree --older-than {age}")).is(0);
    }
    scene.run("keep tree --for 90m").is(0);
}

#[test]
fn advice_does_not_go_in_circles() {
    let scene = Scene::tagged();
    scene.run("tag tree/sub").is(0).says("lies in the tagged tree");
    scene.shell("rm -r tree/sub/.unimac tree/sub/MANIFEST.unimac").is(0);
    scene.shell("$U copy tree usb && mkdir empty").is(0);
    scene.run("repair empty --from usb").is(2).says("unimac copy").never_says("unimac repair");
    ["tree/a", "usb/a"].iter().for_each(|name| scene.rot(name, 1));
    scene.run("repair tree").is(1).says("Plug in another copy");
    scene.run("copy tree usb").says("has known damage, such as a");
    scene.shell("$U keygen new && $U tag tree --force --key new").is(0);
    scene.run("copy tree usb --key new").is(1).says("--force");
    scene.write("digits", "0".repeat(64));
    scene.run("verify tree --key digits").is(2).says("put `unimac-key-1:` before");
}
