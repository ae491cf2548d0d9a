//! The state folder, which is a second copy of what the places know.

use crate::{MANIFEST, Scene};

#[test]
fn it_notices_a_place_that_has_gone_back_as_a_whole() {
    let scene = Scene::tagged();
    scene.shell("cp -a tree/.unimac tree/MANIFEST.unimac . && $U tag tree --label new").is(0);
    scene.shell("rm -r tree/.unimac && mv .unimac MANIFEST.unimac tree").is(0);
    scene.run("verify tree").is(1).says("generation 2");
    scene.change_machine();
    scene.run("verify tree").is(0);
}

#[test]
fn it_has_a_spare_for_a_tree_that_has_lost_all_that_unimac_put_there() {
    let scene = Scene::tagged();
    let manifest = scene.read(MANIFEST);
    scene.shell(&format!("rm -r {MANIFEST} tree/.unimac && $U verify tree")).is(2).says("A spare");
    scene.shell("$U repair tree && $U verify tree").is(0);
    assert_eq!(scene.read(MANIFEST), manifest);
}

#[test]
fn damage_to_any_of_its_files_does_no_harm() {
    let scene = Scene::tagged();
    scene.shell("$U copy tree usb && $U tag tree --label new && $U scrub tree --bytes 1").is(0);
    let files = scene.find(".local -size +0", "*");
    assert!(files.len() > 6);
    files.iter().for_each(|file| scene.rot(file, 40));
    scene.shell("$U verify tree && $U copy tree usb && $U verify usb").is(0);
    assert_eq!(scene.run("scrub tree --json").is(0).json()["read"], 13);
}

#[test]
fn no_command_needs_it() {
    let scene = Scene::new();
    let run =
        |arguments: &str| scene.shell(&format!("XDG_STATE_HOME=$PWD/key/none $U {arguments}"));
    run("tag tree").is(0).says("cannot write the state folder").says("XDG_STATE_HOME");
    scene.write("tree/new", "");
    for arguments in ["accept tree", "copy tree usb", "scrub tree --bytes 1", "log usb"] {
        run(arguments).is(0);
    }
    assert_eq!(run("verify tree").is(0).err, "");
    assert_eq!(run("scrub tree --json").is(0).json()["read"], 13);
}

#[test]
fn it_is_not_written_inside_the_tree() {
    let scene = Scene::new();
    scene.run("tag .").is(0).says("state folder .local/state/unimac is inside");
    scene.run("verify .").is(0);
    scene.shell("$U tag . --exclude .local && $U scrub . && $U verify .").is(0);
}
