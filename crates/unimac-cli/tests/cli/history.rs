//! `log`, `restore` and `prune`.

use serde_json::json;

use crate::Scene;
use crate::copy_faults::archive;

/// Generation 2 edits `thesis`, and 3 renames `vid` and deletes `report`. `v1` to `v3` are as each was.
fn scene() -> Scene {
    let scene = archive();
    scene.shell("cp -a a v1").is(0);
    scene.edit("a/thesis", "new thesis");
    let keep = "$U accept a --edited --missing && $U copy a c --delete && cp -a a";
    scene.shell(&format!("{keep} v2 && mv a/vid a/films && rm a/report && {keep} v3")).is(0);
    scene
}

#[test]
fn any_place_tells_the_history_and_where_each_version_is() {
    let scene = scene();
    scene.change_machine();
    let log = scene.run("log c --only thesis --json").is(0).json();
    let column = |list: &str, member: &str| {
        json!(Vec::from_iter(log[list].as_array().unwrap().iter().map(|it| &it[member])))
    };
    assert_eq!(
        [column("versions", "first"), column("versions", "last")],
        [json!([1, 2]), json!([1, 3])]
    );
    assert_eq!(scene.read(log["versions"][0]["kept"][0].as_str().unwrap()), "old thesis");
    scene.run("log c").is(0).says("4 added").says("1 changed");
}

#[test]
fn each_generation_comes_back_whole_with_its_manifest_and_its_times() {
    let scene = scene();
    scene.shell("rm -r a").is(0);
    scene.change_machine();
    for at in 1..=3 {
        scene.run(&format!("restore c --at {at} --to r{at}")).is(0);
        scene.shell(&format!("diff -r -x .unimac v{at} r{at} && $U status r{at}")).is(0);
    }
    scene.shell("$U restore c --at 9999-01-01 --to today && diff -r -x .unimac v3 today").is(0);
    for (at, why) in
        [("4", "generation 4"), ("1999-01-01", "goes back only"), ("soon", "2026-12-25")]
    {
        scene.run(&format!("restore c --at {at} --to none")).is(2).says(why);
    }
    assert!(!scene.path("none").exists());
}

#[test]
fn a_restore_in_place_is_a_new_generation_and_can_be_undone() {
    let scene = scene();
    scene.write("a/unrecorded", "today's work");
    scene.run("restore a --at 1 --to a").is(0).says("generation 4");
    assert_eq!(
        [scene.read("a/report"), scene.read("a/unrecorded")],
        ["first report", "today's work"]
    );
    scene.shell("rm -r c a/unrecorded && $U restore a --at 3 --to a && $U verify a").is(0);
    scene.shell("diff -r -x .unimac -x MANIFEST.unimac v3 a").is(0);
}

#[test]
fn a_restore_elsewhere_destroys_nothing_and_never_writes_rot() {
    let scene = scene();
    scene.write("out/thesis", "mine");
    scene.rot(&scene.find("c/.unimac/old", "report")[0], 0);
    scene.shell("rm -r v?").is(0);
    scene
        .run("restore a --at 1 --to out")
        .is(1)
        .says("missing     report")
        .says("1 file set aside");
    assert_eq!(scene.set_aside("out", "thesis"), [b"mine"]);
    assert!(!scene.path("out/report").exists() && scene.path("out/vid/film").exists());
}

#[test]
fn prune_frees_only_what_is_old_enough_and_not_needed() {
    let scene = scene();
    let kept = || scene.find("c/.unimac/old", "*").len();
    scene.run("prune c").is(2).says("--older-than");
    scene.shell("$U prune c --older-than 90d && $U prune c --older-than 0s --dry-run").is(0);
    assert_eq!(kept(), 2);
    scene.shell("cp v1/report c/again && $U accept c").is(0);
    scene.rot("c/again", 0);
    scene.run("prune c --older-than 0s").says("again is not good here");
    assert_eq!(scene.set_aside("c", "*"), [b"first report"]);
    scene.shell("$U repair c && $U prune c --older-than 0s && $U verify c").is(0);
    assert_eq!(kept(), 0);
    scene.run("log c --only thesis").is(0).says("in none of the places");
}

#[test]
fn a_copy_that_is_behind_keeps_what_the_newest_generation_records() {
    let scene = scene();
    scene.shell("$U restore a --at 2 --to a && $U scrub c").is(0);
    scene.run("prune c --older-than 0s").says("report is not good here");
    assert_eq!(scene.set_aside("c", "*"), [b"first report"]);
    scene.shell("rm -r a .local/state/unimac/records/*/spare*").is(0);
    scene.run("prune c --older-than 0s").is(2).says("is behind");
}

#[test]
fn a_copy_that_could_not_finish_does_not_block_prune() {
    let scene = scene();
    (0..200).for_each(|i| scene.write(format!("a/many/{i:0>100}"), ""));
    scene.shell("$U accept a && ulimit -f 48 && $U copy a c").is(2);
    assert!(scene.path("c/.unimac/unfinished").exists());
    scene.run("prune c --older-than 0s").is(0).says("in 2 files");
    scene.shell("$U copy a c && $U verify c").is(0);
}

#[test]
fn log_finds_what_was_set_aside_under_an_earlier_key() {
    let scene = Scene::tagged();
    scene.shell("$U copy tree usb && rm tree/b && $U keep tree --missing && $U keygen new").is(0);
    scene.shell("$U tag tree --new-key new && mv new key && $U keep tree").is(0);
    scene.run("log tree --only b").is(0).says("usb/.unimac/old/");
}

#[test]
fn prune_frees_only_the_part_and_the_age_that_it_is_given() {
    let scene = Scene::tagged();
    scene.shell("$U copy tree usb && rm tree/a tree/sub/twin1 && $U keep tree --missing").is(0);
    let prune = |flags: &str| {
        let json = scene.run(&format!("prune usb --json --older-than {flags}")).is(0).json();
        ["bytes", "younger"].map(|member| json[member].as_u64().unwrap())
    };
    assert_eq!(prune("1d"), [0, 9]);
    let run = scene.run("prune usb --older-than 0s --only sub").is(0).never_says("/a");
    run.says("twin1");
    assert_eq!(scene.find("usb/.unimac/old", "*").len(), 1);
    assert_eq!(prune("1d"), [0, 5]);
    assert_eq!(prune("0s"), [5, 0]);
    assert_eq!(scene.run("health usb --json").json()["places"][0]["set_aside"], 0);
}

#[test]
fn prune_keeps_an_unknown_file_with_the_name_or_the_size_of_a_damaged_one() {
    for (name, content, stays) in
        [("a", "older", 1), ("a", "x", 1), ("z", "five!", 1), ("z", "x", 0)]
    {
        let scene = Scene::tagged();
        scene.write(format!("tree/.unimac/old/found/{name}"), content);
        scene.run("repair tree").is(0);
        scene.rot("tree/a", 0);
        scene.run("prune tree --older-than 0s");
        assert_eq!(scene.find("tree/.unimac", name).len(), stays, "{name} with {content}");
    }
}

#[test]
fn a_partial_copy_that_is_current_is_pruned_with_no_other_place_at_hand() {
    let scene = Scene::tagged();
    scene.shell("$U copy tree usb --only sub && rm tree/sub/twin1 && $U keep tree --missing").is(0);
    scene.shell("rm -r tree .local").is(0);
    scene.run("prune usb --older-than 0s").is(0).says("twin1");
}
