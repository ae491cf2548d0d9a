//! Where the key comes from.

use std::os::unix::fs::PermissionsExt;

use crate::{KEY, Runs, Scene};

#[test]
fn keygen_writes_a_private_file_once() {
    let scene = Scene::new();
    scene.run("keygen new").is(0);
    let key = scene.read("new");
    assert_eq!(scene.path("new").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    scene.run("keygen new").is(2).says("exists");
    scene.run("keygen second").is(0);
    assert!(scene.read("new") == key && scene.read("second") != key);
}

#[test]
fn the_sources_of_a_key_have_an_order() {
    let scene = Scene::tagged();
    scene.run("keygen other").is(0);
    let other = scene.read("other");
    scene.command("verify tree --key key").env("UNIMAC_KEY_FILE", "other").run().is(0);
    scene.command("verify tree").env("UNIMAC_KEY", &other).run().is(0);
    scene
        .command("verify tree")
        .env_remove("UNIMAC_KEY_FILE")
        .env("UNIMAC_KEY", &other)
        .run()
        .is(1);
    scene.command("verify tree").env_remove("UNIMAC_KEY_FILE").env("UNIMAC_KEY", KEY).run().is(0);
    scene.pipe("verify tree --key /dev/stdin", KEY.as_bytes()).is(0);
    scene.run("tag tree --key absent").is(2).says("absent");
}

#[test]
fn only_a_first_tag_creates_the_default_key() {
    let scene = Scene::tagged();
    let run = |arguments| scene.command(arguments).env_remove("UNIMAC_KEY_FILE").run();
    run("verify tree").is(2).says("no key");
    run("tag tree").is(2).says("no key");
    run("tag absent").is(2).says("absent");
    run("tag tree/sub").is(0).says("unimac/key").says("Back it up");
    assert_eq!(run("verify tree/sub").is(0).err, "");
}

#[test]
fn a_bad_key_is_explained_and_not_shown() {
    let scene = Scene::tagged();
    for (text, message) in [
        ("", "not a unimac key"),
        (&KEY[13..], "not a unimac key"),
        (&KEY[..60], "64 hex digits"),
        (&KEY.repeat(2), "64 hex digits"),
        (&KEY.replace("1e1f", "1e1g"), "64 hex digits"),
        (&KEY.replace("key-1", "key-2"), "version"),
    ] {
        scene.write("key", text);
        assert!(!scene.run("verify tree").is(2).says(message).err.contains("0a0b0c"));
    }
    scene.run("verify tree --key /dev/zero").is(2).says("too long");
    let misplaced = scene.run(&format!("verify tree --key {KEY}")).is(2).says("UNIMAC_KEY");
    assert!(!misplaced.err.contains("0a0b0c"));
}

#[test]
fn a_key_inside_the_tree_draws_a_warning() {
    let scene = Scene::new();
    scene.write("tree/sub/key", KEY);
    scene.run("tag tree --key tree/sub/key").is(0).says("warning");
    assert_eq!(scene.run("verify tree").is(0).err, "");
}

#[test]
fn a_lost_key_has_a_way_out_for_the_tree_and_for_its_copy() {
    let scene = Scene::tagged();
    scene.shell("$U copy tree usb && $U keygen new").is(0);
    scene.shell("UNIMAC_KEY_FILE= $U verify tree").is(2).says("Look for it").never_says("--force");
    scene.run("tag tree --force --key new").is(0).says("label and excludes are not kept");
    scene.run("tag tree --force --key new --label x").is(0).never_says("not kept");
    scene.run("copy tree usb --key new").is(1).says("another key");
    scene.run("copy tree usb --key new --force").is(0).says("0 copied");
    scene.run("verify usb --key new").is(0);
}
