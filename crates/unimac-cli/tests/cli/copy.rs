//! `copy`.

use std::os::unix::fs::MetadataExt;

use crate::{MANIFEST, PIECE, Scene, noise};

fn scene() -> Scene {
    let scene = Scene::new();
    scene.write("tree/large", noise(3 * PIECE + 1));
    scene.shell("chmod 640 tree/a && chmod 750 tree/sub && $U tag tree --piece-size 64K").is(0);
    scene
}

#[test]
fn copies_are_whole_with_times_and_modes_and_a_second_run_does_nothing() {
    let scene = scene();
    scene.run("copy tree one deep/two").is(0).says("OK one: 8 copied and read back");
    for copy in ["one", "deep/two"] {
        assert_eq!(scene.read(&format!("{copy}/MANIFEST.unimac")), scene.read(MANIFEST));
        scene
            .shell(&format!(
                "diff -r -x .unimac tree {copy} && $U status {copy} && $U verify {copy} --latest"
            ))
            .is(0);
        let mode = |name| scene.path(copy).join(name).metadata().unwrap().mode() & 0o777;
        assert_eq!([mode("a"), mode("sub")], [0o640, 0o750]);
    }
    let report = scene.run("copy tree one --json").is(0).json();
    assert!(
        report["copies"][0]["copied"] == 0
            && report["copies"][0]["written"] == false
            && report["bytes"] == 0
    );
}

#[test]
fn a_refresh_copies_what_is_new_and_deletes_only_when_asked() {
    let scene = scene();
    scene.run("copy tree one").is(0);
    scene.edit("tree/a", "ALPHA");
    scene.edit("tree/b", "bravo");
    scene.shell("mv tree/sub tree/renamed && ln -sf b tree/link && echo mine > one/own").is(0);
    scene
        .run("copy tree one")
        .is(1)
        .says("renamed/twin1  (not recorded yet")
        .says("`unimac accept`");
    scene.shell("rm tree/large && $U accept tree --edited --missing").is(0);
    scene
        .run("copy tree one")
        .is(0)
        .says("2 renamed")
        .says("1 path that the source no longer has")
        .says("1 path that no manifest");
    scene.run("verify one").is(1).finds(&["added own"]);
    scene.edit("one/large", "work done in the copy");
    scene.run("copy tree one --delete").is(0).says("1 deleted");
    assert_eq!(scene.set_aside("one", "large"), [b"work done in the copy"]);
    assert_eq!(
        (scene.read("one/MANIFEST.unimac"), scene.read("one/own")),
        (scene.read(MANIFEST), "mine\n".into())
    );
    scene.run("status one").is(1).finds(&["added own"]);
}

#[test]
fn a_damaged_source_replaces_nothing_and_costs_the_copy_nothing() {
    let scene = scene();
    scene.run("copy tree one").is(0);
    scene.edit("tree/a", "ALPHA");
    scene.shell("mv tree/large tree/moved && $U accept tree --edited").is(0);
    scene.rot("tree/a", 0);
    scene.rot("tree/moved", 70_000);
    scene
        .run("copy tree one two --delete")
        .is(1)
        .finds(&["changed a", "changed moved"])
        .says("1 renamed");
    assert_eq!(scene.read("one/a"), "alpha");
    scene.run("verify one").is(1).says("8 unchanged, 0 changed").says("lacks 1 path");
    scene.run("verify two").is(1).says("6 unchanged, 0 changed").says("lacks 2 paths");
    scene.shell("$U repair tree --only moved && cmp tree/moved one/moved").is(0);
}

#[test]
fn only_what_the_copys_manifest_seals_is_replaced() {
    let scene = scene();
    scene
        .shell(
            "mkdir one outside && cp tree/b one && echo mine > one/a && ln -s ../outside one/sub",
        )
        .is(0);
    let foreign = "(something else has this name here, which unimac did not put there; --force sets it aside)";
    scene
        .run("copy tree one")
        .is(1)
        .finds(&[&format!("changed one/a {foreign}"), &format!("changed one/sub {foreign}")]);
    assert_eq!(
        (scene.read("one/a"), scene.path("outside").read_dir().unwrap().count()),
        ("mine\n".into(), 0)
    );
    scene.shell("rm one/a one/sub && $U copy tree one && $U status one").is(0);

    scene.edit("one/b", "BRAVO");
    scene.edit("tree/b", "newer");
    scene.shell("$U accept tree --edited && $U copy tree one").is(0).says("warning");
    assert_eq!(scene.read("one/b"), "newer");
    assert_eq!(scene.set_aside("one", "b"), [b"BRAVO"]);
}

#[test]
fn what_gives_way_to_another_type_is_set_aside() {
    let scene = scene();
    scene.run("copy tree one").is(0);
    scene
        .shell("cd tree && rm -r a sub link && mkdir a link && echo x > a/x && echo y > sub")
        .is(0);
    scene.shell("$U tag tree --update && $U copy tree one && diff -r -x .unimac tree one").is(0);
    assert_eq!(scene.set_aside("one", "a"), [b"alpha"]);
    assert_eq!(scene.set_aside("one", "twin*"), [b"same"; 2]);
}

#[test]
fn places_that_cannot_be_right_are_refused() {
    let scene = scene();
    scene.shell("ln -s tree alias && mkdir other && $U tag other && $U copy tree new && $U tag new --label later").is(0);
    for (copies, why) in [
        ("tree/sub/inner", "one inside the other"),
        ("alias/inner", "one inside the other"),
        (".", "one inside the other"),
        ("x x/y", "one inside the other"),
        ("other", "another tree"),
        ("new", "newer than the source"),
        ("key", "a file"),
    ] {
        scene.run(&format!("copy tree {copies}")).is(2).says(why);
    }
    scene.shell("$U verify tree && $U verify other && ! test -e x").is(0);
    scene.shell("mkdir unmounted && $U copy unmounted new --delete").is(2).says("is it mounted?");
}

#[test]
fn a_card_is_tagged_on_the_way_and_left_untouched() {
    let scene = Scene::new();
    scene.run("copy tree one two").is(0).says("as they are, unchecked");
    assert!(!scene.path(MANIFEST).exists());
    scene.shell("$U verify one && $U diff one two && $U status tree -m one/MANIFEST.unimac").is(0);
    scene.run("copy tree one").is(0).says("0 copied");
    // The next card has a file of the same name.
    scene.edit("tree/a", "ALPHA");
    scene.edit("tree/b", "bravo");
    scene.shell("rm -r tree/sub && echo new > tree/new").is(0);
    scene.run("copy tree one").is(1).says("one/a  (the copy has another file").says("1 copied");
    scene.run("verify one").is(0).says("8 unchanged");
    assert_eq!(scene.read("one/a"), "alpha");
}

#[test]
fn a_part_a_single_file_and_a_new_scheme() {
    let scene = scene();
    scene.shell("$U copy tree one --only sub/twin1 && $U verify one").is(0).says("2 unchanged");
    scene
        .shell("$U copy tree one && $U tag tree -a gmac && $U copy tree one")
        .is(0)
        .says("0 copied");
    assert_eq!(scene.read("one/MANIFEST.unimac"), scene.read(MANIFEST));
    scene.shell("mkdir folder && $U tag tree/large && $U copy tree/large folder named").is(0);
    scene.shell("$U verify folder/large && $U verify named && cmp named tree/large").is(0);
}

#[cfg(target_os = "linux")]
#[test]
fn the_source_is_read_once_and_holes_stay_holes() {
    let scene = Scene::new();
    scene.write("tree/large", noise(4 << 20));
    scene.shell("truncate -s 1G tree/sparse && echo end >> tree/sparse && $U tag tree").is(0);
    // Once from the source, and once back from each copy.
    assert_eq!(crate::format_2::bytes_read(&scene, "copy tree one two three") >> 20, 16);
    assert!(scene.path("two/sparse").metadata().unwrap().blocks() < 1000);
    scene.run("verify two").is(0);
}

#[test]
fn a_second_card_is_read_even_if_its_names_sizes_and_times_are_the_firsts() {
    let scene = scene();
    scene.shell("mkdir card && echo 1 > card/p && touch -d @1000 card/p && $U copy card one").is(0);
    scene.shell("echo 2 > card/p && touch -d @1000 card/p").is(0);
    scene.run("copy card one two").is(1).says("another file of this name");
    assert_eq!([scene.read("one/p"), scene.read("two/p")], ["1\n", "2\n"]);
    scene.run("copy two one").is(2).says("another tree");
}

#[test]
fn what_was_sealed_in_a_copy_is_not_lost_to_a_source_of_the_same_generation() {
    let scene = scene();
    scene.run("copy tree one").is(0);
    scene.edit("tree/a", "here");
    scene.edit("one/a", "there");
    scene.shell("$U accept tree --edited && $U accept one --edited").is(0);
    scene.run("copy tree one").is(2).says("changed on its own");
    assert_eq!(scene.read("one/a"), "there");
}

#[test]
fn a_part_is_named_with_only_and_must_exist() {
    let scene = scene();
    scene.shell("ln -s tree/sub alias && ln -s ../key tree/out").is(0);
    for (part, name) in
        [("tree/sub", "sub"), ("alias", "sub"), ("tree/a", "a"), ("tree/out", "out")]
    {
        scene.run(&format!("copy {part} one")).is(2).says(&format!("--only {name}"));
    }
    scene.shell("cd tree/sub && $U copy ../sub ../../one --key ../../key").is(2).says("--only sub");
    scene.run("copy tree one --only typo").is(2).says("typo");
    assert!(!scene.path("one/MANIFEST.unimac").exists());
}

#[test]
fn what_a_tree_excludes_is_an_untagged_source() {
    let scene = Scene::new();
    scene.write("tree/in/card/p", "1");
    scene.shell("$U tag tree --exclude /in/ && $U copy tree/in/card one && $U verify one").is(0);
}

#[test]
fn a_source_that_has_lost_its_manifest_is_refused() {
    let scene = scene();
    scene.shell(&format!("$U copy tree usb && rm {MANIFEST} usb/MANIFEST.unimac")).is(0);
    scene.rot("tree/sub/twin1", 0);
    for source in ["tree", "tree/sub", "usb"] {
        scene.run(&format!("copy {source} one")).is(2).says("lost its manifest").says("A spare");
    }
    assert!(!scene.path("one").exists());
    scene.write("tree/card/p", "never tagged");
    scene.run("copy tree/card one").is(0);

    scene.shell("$U repair usb && $U copy usb two && $U verify two").is(0);
}

#[test]
fn changes_accepted_in_a_copy_outlast_a_source_that_overtakes_it() {
    let scene = scene();
    scene.run("copy tree own older card").is(0);
    scene.edit("own/a", "work done in the copy");
    scene.write("shoot/p", "only here");
    scene.shell("$U accept own --edited && $U copy shoot card").is(0);
    scene.shell("touch tree/1 && $U accept tree && $U copy tree older").is(0);
    scene.shell("touch tree/2 && $U accept tree").is(0);
    for copy in ["own", "card"] {
        scene.run(&format!("copy tree {copy} --delete")).is(2).says("changed on its own");
    }
    assert_eq!([scene.read("own/a"), scene.read("card/p")], ["work done in the copy", "only here"]);
    // Two places may take turns, as long as each change is copied before the next is made.
    scene
        .shell("$U copy tree older && touch older/3 && $U accept older && $U copy older tree")
        .is(0);
    scene
        .shell(
            "touch tree/4 && $U accept tree && $U copy tree older && diff -r -x .unimac tree older",
        )
        .is(0);
}

#[test]
fn another_tools_address_does_not_become_a_folder() {
    let scene = scene();
    for address in ["nas:/photos", "remote:photos", "gs://bucket", "s3:/bucket"] {
        scene.run(&format!("copy tree {address}")).is(2).says("put ./ before it");
    }
    scene.shell("! ls -d *:* && $U copy tree ./12:30 && $U copy tree 12:30").is(0);
}
