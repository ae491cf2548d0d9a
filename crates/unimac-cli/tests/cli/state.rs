//! The state folder.

use crate::{MANIFEST, Scene};

#[test]
fn the_last_three_manifests_are_kept_and_an_older_one_is_noticed() {
    let scene = Scene::tagged();
    let manifests = [2, 3, 4, 5].map(|label| {
        scene.run(&format!("tag tree --label {label}")).is(0);
        scene.read(MANIFEST)
    });
    let spares = Vec::from_iter(scene.state_files(".unimac").iter().map(|spare| scene.read(spare)));
    assert_eq!(spares, manifests[1..]);
    assert_eq!(scene.run("verify tree --latest").is(0).err, "");

    scene.write(MANIFEST, &manifests[2]);
    scene.run("verify tree").is(0).says("is generation 4, and older than generation 5");
    scene.run("verify tree --latest").is(1).says("older than generation 5");
    scene.shell("$U tag tree --format 1 --label 5 -m old --exclude MANIFEST.unimac").is(0);
    scene.write(MANIFEST, scene.read("old"));
    scene.run("verify tree --latest").is(1).says("is of format 1, and older");
    scene
        .shell(&format!("rm {MANIFEST} && $U verify tree"))
        .is(2)
        .says("A spare (\"5\", generation 5");
    scene.run("tag tree").is(0).says("was written here before and is gone");
}

#[test]
fn a_damaged_file_is_set_aside_and_never_believed() {
    let scene = Scene::tagged();
    let first = scene.read(MANIFEST);
    scene.shell("$U tag tree --label new && $U scrub tree --bytes 1").is(0);
    scene.write(MANIFEST, first);
    let [spare, round] =
        [".unimac", ".round"].map(|ending| scene.state_files(ending).pop().unwrap());
    scene.rot(&spare, 200);
    scene.run("verify tree --latest").is(0).says("set aside");
    scene.write(&round, scene.read(&round).replace(" /a\n", " /z\n"));
    assert_eq!(scene.run("scrub tree --json").is(0).says("set aside").json()["read"], 18);
    assert_eq!(scene.state_files(".bad").len(), 2);
    scene
        .shell("$U keygen new && $U tag tree --new-key new && $U scrub tree --key new")
        .is(0)
        .says("another key");
}

#[test]
fn without_it_only_scrub_stops() {
    let scene = Scene::new();
    let run =
        |arguments: &str| scene.shell(&format!("XDG_STATE_HOME=$PWD/key/none $U {arguments}"));
    run("tag tree").is(0).says("cannot write the state folder").says("XDG_STATE_HOME");
    scene.write("tree/new", "");
    run("accept tree").is(0).says("no spare manifest is kept");
    assert_eq!(run("verify tree").is(0).err, "");
    run("verify tree --latest").is(0).says("not known to be the latest");
    run("scrub tree --sample 3").is(0);
    run("scrub tree").is(2).says("must remember where it stops");
}

#[test]
fn it_is_not_written_inside_the_tree() {
    let scene = Scene::new();
    scene.run("tag .").is(0).says("state folder .local/state/unimac is inside");
    scene.run("verify .").is(0);
    scene.shell("$U tag . --exclude .local && $U scrub . && $U verify .").is(0);
}
