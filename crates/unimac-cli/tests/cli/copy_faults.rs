//! Histories in which a careless `copy` would destroy the last good version of a file.

use crate::{PIECE, Scene, noise};

/// The tree `a`, with the files `report`, `thesis` and `vid/film`, and its copy `c`.
pub fn archive() -> Scene {
    let scene = Scene::new();
    scene.write("a/report", "first report");
    scene.write("a/thesis", "old thesis");
    scene.write("a/vid/film", noise(3 * PIECE));
    scene.shell("$U tag a --piece-size 64K && $U copy a c").is(0);
    scene
}

impl Scene {
    /// Whether any file below `folder` has this content.
    pub fn still_has(&self, folder: &str, content: impl AsRef<[u8]>) -> bool {
        let is_it = |path: &String| std::fs::read(self.path(path)).unwrap() == content.as_ref();
        self.find(folder, "*").iter().any(is_it)
    }
}

#[test]
fn a_name_that_is_used_again_does_not_cost_the_old_file() {
    let scene = archive();
    scene.shell("rm a/report && $U accept a --missing && $U copy a c").is(0);
    scene.shell("printf second > a/report && $U accept a && $U copy a c && $U verify c").is(0);
    assert_eq!(scene.set_aside("c", "report"), [b"first report"]);
    scene.run("restore a --at 1 --only report --to out").is(0);
    assert_eq!(scene.read("out/report"), "first report");
}

#[test]
fn a_renamed_file_that_rots_is_still_good_in_the_copy() {
    for (newcomer, flags) in [
        ("printf second > a/report", ""),
        ("mkdir a/report && printf second > a/report/x", ""),
        ("printf second > a/report", "--delete --only report"),
    ] {
        let scene = archive();
        scene
            .shell(&format!("mv a/report a/report.old && {newcomer} && $U accept a --edited"))
            .is(0);
        scene.rot("a/report.old", 0);
        scene.run(&format!("copy a c {flags}"));
        assert!(scene.still_has("c", "second"), "{newcomer} {flags}");
        scene.shell("$U repair a && $U verify a").is(0);
        assert_eq!(scene.read("a/report.old"), "first report");
    }
}

#[test]
fn a_folder_that_becomes_a_file_keeps_what_was_in_it() {
    let scene = archive();
    scene.shell("mv a/vid a/films && echo list > a/vid && $U accept a --edited").is(0);
    scene.rot("a/films/film", 0);
    scene.run("copy a c --delete");
    scene.shell("$U repair a && $U verify a && $U copy a c && $U verify c").is(0);
}

#[test]
fn ransomware_that_is_accepted_and_copied_can_be_undone() {
    let scene = archive();
    scene.shell("cp -a a before").is(0);
    ["a/report", "a/thesis", "a/vid/film"].iter().for_each(|name| scene.edit(name, "pay up"));
    scene.shell("$U accept a --edited && $U copy a c --delete").is(0);
    scene.change_machine();
    scene.run("restore a --at 1 --to a --from c").is(0);
    scene.shell("diff -r -x .unimac -x MANIFEST.unimac before a && $U verify a").is(0);
    scene.shell("$U copy a c && diff -r -x .unimac a c").is(0);
}

#[test]
fn a_tree_from_an_old_disk_never_overtakes_a_newer_copy() {
    let scene = archive();
    scene.edit("a/thesis", "new thesis");
    scene.shell("$U accept a --edited && $U copy a bucket && rm -r a").is(0);
    scene.change_machine();
    scene.run("copy c a").is(0);
    for night in 0..4 {
        scene.shell(&format!("echo {night} > a/{night} && $U accept a")).is(0);
        scene.run("copy a bucket").is(2).says("thesis");
        assert_eq!(scene.read("bucket/thesis"), "new thesis");
    }
    scene.run("copy a bucket --force").is(0);
    assert_eq!(scene.set_aside("bucket", "thesis"), [b"new thesis"]);
}

#[test]
fn an_edit_that_was_accepted_in_the_copy_is_not_erased() {
    let scene = archive();
    scene.edit("c/thesis", "written abroad");
    scene.edit("a/report", "first report");
    scene.shell("$U accept c --edited && $U accept a").is(0);
    scene.run("copy a c").is(2).says("thesis");
    assert_eq!(scene.read("c/thesis"), "written abroad");
    scene.shell("cp c/thesis a && $U accept a --edited && $U copy a c && $U verify c").is(0);
}

#[test]
fn a_partial_source_deletes_nothing() {
    let scene = archive();
    scene.shell("touch a/new && $U accept a && $U copy a part --only report").is(0);
    scene.run("copy part c --delete").is(0).says("nothing is deleted").never_says("no longer has");
    assert!(scene.path("c/thesis").exists() && scene.path("c/vid/film").exists());
}

#[test]
fn an_incomplete_copy_says_so_on_any_machine() {
    let scene = archive();
    // A limit on the size of files stands for a disk that is too small.
    scene.shell("ulimit -f 64 && $U copy a small").is(2).says("INCOMPLETE");
    scene.change_machine();
    scene.run("copy a small --only report");
    for command in ["verify", "export", "scrub", "status", "repair"] {
        scene.run(&format!("{command} small")).is(1).says("lacks 1 path");
    }
    scene.shell("$U copy small home; $U verify home").is(1).says("lacks 1 path");
    scene.shell("$U copy a small --only report --force && $U verify small").is(0).says("only");
    scene.shell("$U copy a small && $U verify small").is(0);
}

#[test]
fn disks_that_take_turns_at_one_path_each_have_their_own_scrub() {
    let scene = archive();
    scene.shell("mv c one && $U copy a c && mv c two").is(0);
    scene.rot("one/vid/film", 0);
    scene.rot("two/vid/film", 2 * PIECE as u64);
    let mut found = [false; 2];
    for turn in 0..12 {
        let disk = ["one", "two"][turn % 2];
        let script = format!("mv {disk} c; $U scrub c --bytes 65K --json; mv c {disk}");
        let report = scene.shell(&script).json();
        assert!(report["damaged"] == 1 || !found[turn % 2], "known damage is not forgotten");
        found[turn % 2] |= report["damaged"] == 1;
        assert!(report["round_complete"] == false || found[turn % 2]);
    }
    assert_eq!(found, [true; 2]);
}

#[test]
fn a_renamed_folder_is_renamed_in_the_copy() {
    let scene = archive();
    let inode = |path| std::os::unix::fs::MetadataExt::ino(&scene.path(path).metadata().unwrap());
    let before = inode("c/vid/film");
    scene.shell("mv a/vid a/films && mv a/report t && mv a/thesis a/report && mv t a/thesis").is(0);
    scene.run("accept a --edited").is(0);
    scene.run("copy a c --delete").is(0).says("3 renamed").says(", 0 B");
    assert_eq!(inode("c/films/film"), before);
    scene.shell("$U verify c && diff -r -x .unimac a c").is(0);
}

#[test]
fn a_run_that_never_wrote_its_manifest_does_not_block_the_next() {
    let scene = archive();
    scene.edit("a/thesis", "second draft");
    // The new manifest and its record are the only files that are too large to write.
    (0..200).for_each(|i| scene.write(format!("a/many/{i:0>100}"), ""));
    scene.shell("$U accept a --edited && ulimit -f 16 && $U copy a c").is(2);
    scene.edit("a/thesis", "third draft");
    scene.shell("$U accept a --edited && $U copy a c && $U verify c").is(0);
    assert_eq!(scene.read("c/thesis"), "third draft");
    assert!(scene.still_has("c", "old thesis"));
}

#[test]
fn shifted_times_or_a_short_file_in_the_copy_do_not_block_a_deletion() {
    let scene = archive();
    scene
        .shell("find c -path c/.unimac -prune -o -type f -exec touch -r {} -d '1 hour' {} \\;")
        .is(0);
    scene.shell("truncate -s 3 c/thesis && rm a/report && $U accept a --missing").is(0);
    scene.shell("$U copy a c --delete && $U verify c && diff -r -x .unimac a c").is(0);
}

#[test]
fn damage_that_a_scrub_has_found_in_the_copy_is_mended_by_copy() {
    let scene = archive();
    scene.rot("c/vid/film", 70_000);
    scene.run("scrub c").is(1);
    scene.change_machine();
    scene.shell("$U copy a c && $U verify c && $U scrub c").is(0);
}

#[test]
fn a_copy_follows_its_source_to_a_new_key() {
    let scene = archive();
    scene.shell("$U keygen new && $U tag a --new-key new").is(0);
    scene.run("copy a c --key new").is(0).says("0 copied");
    scene.run("verify c --key new").is(0);
    scene.run("restore a --key new --old-key key --at 1 --to out").is(0);
    assert_eq!(scene.read("out/thesis"), "old thesis");
}

#[test]
fn a_card_that_is_copied_into_a_tree_joins_its_manifest() {
    let scene = archive();
    scene.write("card/IMG_1", "photo");
    scene.run("copy card a/2027").is(0);
    assert_eq!(scene.find("a/2027", "*"), ["a/2027/IMG_1"]);
    scene.shell("$U verify a && $U copy a c && cmp card/IMG_1 c/2027/IMG_1").is(0);
}

#[test]
fn a_rollback_is_seen_whatever_has_happened_elsewhere() {
    let scene = archive();
    scene.shell("cp a/MANIFEST.unimac old && $U tag a --label new").is(0);
    scene.shell("touch c/mine && $U accept c && cp old a/MANIFEST.unimac").is(0);
    scene.run("verify a").is(1).says("gone back");
    scene.change_machine();
    scene.run("verify a").is(1).says("gone back");
}

#[test]
fn a_part_is_mended_from_the_same_part_of_a_copy() {
    let scene = archive();
    scene.rot("a/vid/film", 0);
    scene.shell("$U repair a/vid --from c/vid && $U verify a").is(0);
}

#[test]
fn a_dry_run_shows_the_plan_and_changes_nothing() {
    let scene = archive();
    scene.edit("a/thesis", "second draft");
    scene.shell("rm a/report && mv a/vid a/films && cp -a a a0 && cp -a c c0").is(0);
    scene.shell("$U accept a --edited --missing --dry-run; diff -r a a0").is(0).says("thesis");
    scene.run("accept a --edited --missing").is(0);
    let run = scene.run("copy a c --delete --dry-run").is(0);
    run.says("vid/film -> films/film").says("set aside   report").says("write       thesis");
    scene.shell("diff -r c c0 && $U copy a fresh --dry-run && ! test -e fresh").is(0);
}
