//! `keep` and `health`. A simulated year of both is among the library's tests.

use std::fs;

use serde_json::Value;

use crate::Scene;

/// With the copies `one` and `two`.
fn kept() -> Scene {
    let scene = Scene::tagged();
    scene.run("keep tree one two").is(0).says("OK tree: 5 files");
    scene
}

fn place(scene: &Scene, name: &str) -> Value {
    let health = scene.run("health tree --json").json();
    let mut places = health["places"].as_array().unwrap().iter();
    places.find(|it| it["path"].as_str().unwrap().ends_with(&format!("/{name}"))).unwrap().clone()
}

fn is_silent(scene: &Scene, arguments: &str) {
    let run = scene.run(arguments).is(0);
    assert_eq!((&*run.out, &*run.err), ("", ""));
}

#[test]
fn new_files_reach_every_known_place_in_silence() {
    let scene = kept();
    scene.write("tree/new/c", "charlie");
    scene.shell("mv tree/a tree/sub/a").is(0);
    is_silent(&scene, "keep tree --for 1h --quiet");
    scene.shell("diff -r --no-dereference -x .unimac tree one && $U verify two --latest").is(0);
    is_silent(&scene, "keep tree --quiet");
    is_silent(&scene, "health tree --quiet");
}

#[test]
fn a_place_that_is_away_is_not_made_anew_and_fails_only_when_overdue() {
    let scene = kept();
    scene.shell("mv one drawer; mv two shelf; mkdir two").is(0);
    scene.write("tree/c", "charlie");
    is_silent(&scene, "keep tree one two --quiet");
    scene.shell("test ! -e one && rmdir two").is(0);
    let one = place(&scene, "one");
    assert_eq!((&one["present"], &one["behind"]), (&false.into(), &1.into()));
    scene.run("keep tree --max-age 0s --quiet").is(1).says("one (away) has not been read");

    scene.run("health tree --forget tree").is(2);
    scene.run("health tree --forget three").is(2).says("no such place");
    scene
        .run(&format!(
            "health tree --forget one --forget {}",
            place(&scene, "two")["id"].as_str().unwrap()
        ))
        .is(0);
    assert_eq!(scene.run("health tree --json").json()["places"].as_array().unwrap().len(), 1);
}

#[test]
fn copies_are_mended_unasked_and_the_original_only_when_asked() {
    let scene = kept();
    scene.rot("one/a", 0);
    scene.rot("two/MANIFEST.unimac", 300);
    scene.rot("one/.unimac/README.txt", 3);
    scene.shell("rm one/sub/twin1").is(0);
    is_silent(&scene, "keep tree --quiet");
    scene.shell("$U verify one && $U verify two").is(0);
    let events = place(&scene, "one")["events"].to_string();
    assert!(events.contains("found") && events.contains("resolved"), "{events}");

    scene.rot("tree/b", 1);
    scene.run("keep tree --quiet").is(1).says("1 damaged file").says("unimac repair /");
    scene.run("health tree").is(1);
    assert_eq!(scene.read("one/b"), "bravo");
    is_silent(&scene, "keep tree --mend --quiet");
    assert_eq!(scene.read("tree/b"), "bravo");
}

#[test]
fn edits_and_losses_need_consent_and_never_come_in_floods() {
    let scene = kept();
    scene.edit("tree/a", "edited");
    scene.shell("rm tree/b").is(0);
    scene.run("keep tree --quiet").is(1).says("2 paths changed or gone").says("such as a, b");
    is_silent(&scene, "keep tree --edited --missing --quiet");
    scene.shell("diff -r --no-dereference -x .unimac tree one").is(0);

    (0..101).for_each(|i| scene.write(format!("tree/many/{i}"), format!("photo {i}")));
    is_silent(&scene, "keep tree --quiet");
    (0..100).for_each(|i| scene.edit(&format!("tree/many/{i}"), format!("locked {i}")));
    scene.shell("rm tree/many/100").is(0);
    scene.run("keep tree --edited --missing --quiet").is(1).says("ransomware");
    assert_eq!(scene.read("one/many/7"), "photo 7");
    scene.shell("cp -p one/many/100 tree/many").is(0);
    is_silent(&scene, "keep tree --edited --missing --quiet");
}

#[test]
fn a_place_that_is_ahead_or_forked_or_has_gone_back_is_named() {
    let scene = kept();
    scene.shell("cp one/MANIFEST.unimac first; echo 1 > one/hers; $U accept one").is(0);
    scene.write("tree/ours", "2");
    scene.run("keep tree --quiet").is(2).says("ahead").says("to bring its changes over");
    assert_eq!(scene.line_of("ours"), None);
    scene.run("accept tree").is(0);
    scene.run("keep tree --quiet").is(2).says("changed on its own");
    assert_eq!(scene.read("two/ours"), "2");
    scene.shell("cp first two/MANIFEST.unimac").is(0);
    scene.run("health tree").is(1).says("two has gone back").says("forked");
}

#[cfg(target_os = "linux")]
#[test]
fn copies_are_counted_by_file_and_by_disk() {
    let scene = kept();
    scene.run("health tree --copies 2").is(1).says("5 files have fewer than 2").says("one disk");
    let other = tempfile::tempdir_in("/dev/shm").unwrap();
    let run = |script: &str| scene.shell(&format!("D={}; {script}", other.path().display()));
    run("$U copy tree $D/x --only sub").is(0);
    scene.run("health tree --copies 2").is(1).says("such as a, b, sub.txt");
    run("$U copy tree $D/y --only a --only b --only sub.txt && mv $D/x $D/away").is(0);
    scene.run("health tree --copies 2").is(0);
    // What is away still has the file under its old name, and does not have the new one.
    scene.shell("mv tree/sub/twin1 tree/sub/renamed").is(0);
    scene.run("keep tree --copies 2").is(0);
    scene.write("tree/sub/new", "new");
    assert_eq!(scene.run("keep tree --copies 2 --json").is(1).json()["short"], 1);
    run("mv $D/away $D/x && $U keep tree --copies 2 && test -e $D/x/sub/new -a ! -e $D/x/a").is(0);
}

#[test]
fn names_stay_text_in_the_page_the_metrics_and_the_advice() {
    let scene = Scene::new();
    scene.write("tree/<script>&", "content");
    scene.shell(r#"$U tag tree --label '<i>"' && $U keep tree '<b> "$x'"#).is(0);
    scene.rot(r#"<b> "$x/<script>&"#, 0);
    scene.shell(r#"$U scrub '<b> "$x'"#).is(1);
    let page = scene.run("health tree --html").is(1).out;
    assert!(page.starts_with("<!DOCTYPE html>") && page.contains("&lt;script&gt;&amp;"));
    assert!(["<script", "<i>", "<b> ", "src=", "href="].iter().all(|it| !page.contains(it)));
    scene.run("health tree --metrics m.prom").is(1);
    let metrics = fs::read_to_string(scene.path("m.prom")).unwrap();
    assert!(metrics.contains(r#"unimac_healthy{archive="<i>\""} 0"#), "{metrics}");
    assert!(metrics.contains(r#"/<b> \"$x"} 1"#), "{metrics}");
    scene.run("health tree --html --json").is(2);

    let advice = scene.run("health tree").out;
    let command = advice.lines().find_map(|line| line.split_once(": unimac ")).unwrap().1;
    scene.shell(&format!("$U {command} && $U health tree")).is(0);
}

#[test]
fn health_writes_nothing_and_a_new_machine_knows_the_same() {
    let scene = kept();
    let listing = || scene.shell("find tree one two -printf '%p %T@\\n' | sort").out;
    let (before, known) = (listing(), scene.run("health tree --json").is(0).json());
    scene.shell("rm -r .local").is(0);
    assert_eq!(scene.run("health tree --json").is(0).json()["places"], known["places"]);
    assert_eq!(listing(), before);
}

#[test]
fn a_new_time_does_not_hide_damage_that_is_known() {
    let scene = kept();
    scene.rot("tree/a", 0);
    scene.shell("! $U verify tree && touch -d tomorrow tree/a").is(0);
    for arguments in ["keep tree", "keep tree --edited", "health tree"] {
        scene.run(arguments).is(1).says("1 damaged file");
    }
    scene.shell("$U keep tree --mend && cmp tree/a one/a").is(0);
}

#[test]
fn a_copy_that_somebody_has_changed_is_reported_and_then_put_right() {
    let scene = kept();
    scene.edit("one/a", "pay up");
    for arguments in ["keep tree --quiet", "health tree"] {
        scene.run(arguments).is(1).says("somebody has changed");
    }
    scene.shell("$U keep tree && $U verify one").is(0);
    assert_eq!(scene.set_aside("one", "a"), [b"pay up"]);
}

#[test]
fn a_wrecked_copy_is_not_taken_to_be_away() {
    let scene = kept();
    scene.rot("one/MANIFEST.unimac", 300);
    scene.shell("rm -r one/.unimac && $U keep tree --quiet").is(1).says("no usable manifest");
    scene.shell("$U copy tree one --force && $U verify one").is(0);
}

#[test]
fn parity_that_is_weak_or_damaged_is_named() {
    let scene = kept();
    scene.write("tree/large", crate::noise(100_000));
    scene.shell("$U keep tree && $U parity one --percent 20").is(0);
    scene.run("health tree").is(0).never_says("parity");
    let size = |path: &String| scene.path(path).metadata().unwrap().len();
    let group = scene.find("one/.unimac/parity", "*").into_iter().max_by_key(size).unwrap();
    scene.rot(&group, size(&group) / 2);
    scene.shell("! $U scrub one && $U health tree").is(1).says("has damaged parity");
    scene.shell("$U keep tree && $U health tree").is(0);
}

#[test]
fn a_partial_copy_follows_a_change_of_key() {
    let scene = Scene::tagged();
    scene.shell("$U copy tree small --only sub && $U copy tree whole && $U keygen new").is(0);
    scene.shell("$U tag tree --new-key new && mv new key").is(0);
    scene.run("copy tree whole --only sub").is(2).says("copy all that it holds");
    scene.run("keep tree small whole").is(0);
    assert_eq!(scene.run("verify small --json").is(0).json()["complete"], false);
    assert!(!scene.path("small/a").exists());
    scene.run("verify whole").is(0);
}

#[test]
fn a_copy_that_has_lost_its_records_is_not_merely_away() {
    let scene = Scene::tagged();
    scene.shell("$U copy tree usb && mv usb unplugged && mkdir usb && $U keep tree").is(0);
    scene
        .shell("rmdir usb && mv unplugged usb && rm -r usb/a usb/MANIFEST.unimac usb/.unimac")
        .is(0);
    scene.run("keep tree --quiet").is(1).says("no usable manifest").says("--force");
    scene.rot("tree/a", 1);
    assert_eq!(scene.run("keep tree --json").is(1).json()["by_copies"][0], 1);
}

#[test]
fn a_tree_that_is_put_back_by_cp_leaves_no_ghost() {
    let scene = Scene::tagged();
    scene.shell("mv tree was && cp -a was tree && rm -r was").is(0);
    scene.run("keep tree").is(0).says("has no known copy").never_says("away");
    scene.rot("tree/a", 1);
    scene.run("keep tree").is(1).says("no good copy");
}

#[test]
fn keep_does_not_accept_that_every_file_is_gone() {
    let scene = Scene::tagged();
    scene.shell("$U copy tree usb && rm -r tree/a tree/b tree/sub*").is(0);
    scene.run("keep tree --missing").is(1).says("suspicious");
    assert_eq!(scene.read("usb/a"), "alpha");
}

#[test]
fn a_partial_copy_whose_folder_is_renamed_is_not_left_behind_in_silence() {
    let scene = Scene::tagged();
    scene.shell("$U copy tree small --only sub && mv tree/sub tree/new").is(0);
    scene.run("keep tree --quiet").is(2).says("no longer has").says("--only PART");
    scene.shell("$U copy tree small --only new && $U keep tree").is(0);
    assert_eq!(scene.read("small/new/twin1"), "same");
}

#[test]
fn keep_goes_on_with_the_parity_of_a_copy_that_is_current() {
    let scene = Scene::tagged();
    scene.shell("$U copy tree usb && $U parity usb && cp -a usb/.unimac/parity stale").is(0);
    scene.shell("echo new > tree/c && $U keep tree").is(0);
    scene.shell("rm usb/.unimac/parity/* && cp stale/* usb/.unimac/parity").is(0);
    scene.run("health tree").says("weak parity");
    scene.run("keep tree --for 0s").is(0).never_says("weak parity");
}

#[test]
fn a_tree_brought_back_from_a_damaged_copy_is_told_how_to_become_whole() {
    let scene = Scene::tagged();
    scene.shell("$U copy tree usb && $U parity usb && rm -r tree .local").is(0);
    scene.rot("usb/a", 1);
    scene.run("copy usb tree").is(1);
    scene.run("keep tree").is(2).says("to fetch them: unimac copy");
    scene.shell("$U copy usb tree && $U keep tree").is(0);
    assert_eq!(scene.read("tree/a"), "alpha");
}
