//! What the commands do when no flag warns them.

use crate::copy_faults::archive;
use crate::{MANIFEST, Scene};

#[cfg(target_os = "linux")]
#[test]
fn checks_ask_for_the_disk_and_say_so_where_there_is_none() {
    let scene = Scene::in_memory();
    scene.run("tag tree").is(0);
    let caveat = |flags| {
        scene.run(&format!("verify tree --json {flags}")).is(0).json()["cache_caveat"].clone()
    };
    assert!(caveat("").is_string() && caveat("--cached").is_null());
    assert_eq!(caveat("--cached --from-disk"), caveat(""));
    scene.run("export tree").is(0).says("on no disk");
    let quiet = scene.run("verify tree --quiet").is(0);
    assert_eq!(quiet.out + &quiet.err, "");
}

#[test]
fn no_form_of_tag_records_damage_or_advises_it() {
    let scene = Scene::tagged();
    scene.rot("tree/a", 0);
    scene.run("tag tree").is(1).says("unimac repair").never_says("--update");
    scene.write("tree/new", "");
    scene.run("tag tree --update").is(1).says("DAMAGED     a");
    scene.run("verify tree").is(1).finds(&["changed a"]);

    scene.shell(&format!("rm {MANIFEST} && $U tag tree")).is(2).says("`unimac repair`");
    scene.change_machine();
    scene.run("tag tree").is(2).says("lost its manifest");
    scene.run("repair tree").is(1);
    scene.run("verify tree").is(1).finds(&["changed a"]);
}

#[test]
fn a_folder_that_was_made_anew_is_a_new_tree() {
    let scene = Scene::tagged();
    scene.shell("mv tree old && mkdir tree && touch tree/other && $U tag tree").is(0);
    scene.shell("$U verify tree && $U verify old").is(0);
}

#[test]
fn a_place_that_has_gone_back_fails_and_one_that_is_behind_passes() {
    let scene = archive();
    scene.shell("cp a/MANIFEST.unimac old && $U tag a --label 2 && $U tag a --label 3").is(0);
    scene.run("verify c").is(0).says("2 generations behind");
    scene.shell("cp old a/MANIFEST.unimac").is(0);
    assert_eq!(scene.run("verify a --json").is(1).json()["ok"], false);
    for arguments in ["scrub a", "accept a", "copy a c", "export a"] {
        scene.run(arguments).is(1).says("gone back");
    }
    scene.run("verify a --no-latest").is(0);
    scene.shell("$U accept a --force && $U verify a && $U copy a c && $U verify c").is(0);
}

#[test]
fn a_scrub_of_an_absent_disk_keeps_its_position() {
    let scene = archive();
    scene.shell("cp c/MANIFEST.unimac m && $U scrub c -m m --bytes 64K").is(0);
    scene.shell("mv c away && mkdir c").is(0);
    let report = scene.run("scrub c -m m --json").json();
    assert!(report["ok"] == false && report["round_complete"] != true, "{report}");
    let report = scene.shell("rmdir c && mv away c && $U scrub c -m m --json").is(0).json();
    assert!(report["round_complete"] == true && report["read"].as_u64() < report["total"].as_u64());
}

#[test]
fn a_scrub_with_no_time_still_checks_a_piece() {
    let scene = archive();
    let report = scene.run("scrub a --for 1ns --json").is(0).json();
    assert!(report["read"].as_u64().unwrap() > 0);
}

#[test]
fn a_tagged_tree_inside_an_untagged_source_is_checked() {
    let scene = Scene::tagged();
    scene.shell("mkdir all && mv tree all && $U copy all good && $U verify good/tree").is(0);
    scene.rot("all/tree/b", 0);
    scene.run("copy all bad").is(1).says("tree/b");
    assert!(!scene.path("bad/tree/b").exists());
}

#[test]
fn drafts_are_never_recorded() {
    let scene = Scene::new();
    scene.write("tree/sub/.unimac-0123456789abcdef.part", "half a file");
    scene.run("tag tree").is(0).says("7 paths");
    scene.run("accept tree").is(1).says("a temporary file of unimac's");
    assert!(!scene.read(MANIFEST).contains(".part"));
}
