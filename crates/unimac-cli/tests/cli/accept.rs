//! Moves, `status` and `accept`.

use serde_json::json;

use crate::{MANIFEST, PIECE, Scene, noise};

/// With the folder `old`, which holds 20 files, a link and an empty folder.
fn scene() -> Scene {
    let scene = Scene::new();
    (0..20).for_each(|i| scene.write(format!("tree/old/{}/{i}.jpg", i % 2), noise(100 + i % 5)));
    scene
        .shell("mkdir tree/old/empty && ln -s 0 tree/old/link && $U tag tree --piece-size 64K")
        .is(0);
    scene
}

#[test]
fn a_renamed_folder_is_one_line_and_its_rotten_file_stands_out() {
    let scene = scene();
    let good = scene.line_of("old/1/7.jpg").unwrap();
    scene.shell("mv tree/old tree/new").is(0);
    scene.rot("tree/new/1/7.jpg", 3);

    let status =
        scene.run("status tree").is(1).finds(&[]).says("moved?      old/ -> new/  (20 files)");
    status.says("guesses").never_says("7.jpg");
    let report = scene.run("verify tree --json").is(1).json();
    assert_eq!([&report["missing"], &report["added"], &report["changed"]], [25, 25, 0]);
    let (damaged, intact): (Vec<_>, Vec<_>) =
        report["moves"].as_array().unwrap().iter().partition(|m| m["cause"] != "intact");
    assert_eq!(
        (intact.len(), damaged),
        (19, vec![&json!({"from": "old/1/7.jpg", "to": "new/1/7.jpg", "cause": "damaged"})])
    );

    let run = scene
        .run("accept tree --edited --missing")
        .is(1)
        .finds(&[])
        .says("old/ -> new/  (20 files)");
    let run = run
        .says("new/1/7.jpg  (damaged: bytes 0 to 102)  [not accepted]")
        .says("DAMAGED     new/1/7.jpg");
    assert_eq!(run.out.lines().count(), 8, "{}", run.out);
    assert_eq!(scene.line_of("new/1/7.jpg").unwrap(), good.replace(" old/", " new/"));
    scene.run("verify tree").is(1).finds(&["changed new/1/7.jpg"]);
}

#[test]
fn each_kind_of_change_needs_its_own_flag_and_holds_up_no_other() {
    let scene = scene();
    let lines = || ["a", "b", "sub/twin1", "link"].map(|name| scene.line_of(name));
    let sealed = lines();
    scene.edit("tree/a", "ALPHA");
    scene.rot("tree/b", 0);
    scene.edit("tree/sub/twin2", "same");
    scene.shell("rm tree/sub/twin1 && ln -sf b tree/link && echo new > tree/new").is(0);
    let changes =
        ["changed a (only its time is known to differ)", "changed link (points to b, was a)"];
    let others =
        ["changed sub/twin2 (only its time is known to differ)", "added new", "missing sub/twin1"];
    scene.run("status tree").is(1).finds(&[&changes[..], &others].concat());

    scene
        .run("accept tree")
        .is(1)
        .says("1 added, 1 with a new time")
        .says("NOT ACCEPTED: 2 changed, 1 missing");
    assert!(lines() == sealed && scene.line_of("new").is_some());
    scene.run("accept tree --edited --only a").is(0);
    scene
        .run("accept tree --missing")
        .is(1)
        .finds(&["changed link (points to b, was a) [not accepted]", "missing sub/twin1"]);
    scene.run("accept tree --edited").is(0).says("generation 5");
    scene.run("status tree").is(0);
    assert_eq!(scene.line_of("b"), sealed[1]);

    scene.run("accept tree --damaged").is(2).says("--only");
    scene.run("accept tree --edited --only b").is(0).says("nothing to accept");
    scene.run("verify tree").is(1).finds(&["changed b"]);
    scene.run("accept tree --damaged --only tree/b").is(0).says("now recorded as good");
    scene.run("verify tree").is(0);
}

#[test]
fn a_file_is_followed_by_its_name_its_pieces_or_its_exact_time() {
    let scene = scene();
    scene.write("tree/film", noise(3 * PIECE));
    scene.shell("touch -d @1000.123456789 tree/b && $U accept tree").is(0);
    scene.shell("cd tree && mv film sub/movie && mv a sub/a && mv b renamed").is(0);
    scene.rot("tree/sub/movie", 70_000);
    scene.edit("tree/sub/a", "longer than it was");
    scene.rot("tree/renamed", 1);
    let moves = json!([{"from": "a", "to": "sub/a", "cause": "edited"}, {"from": "film", "to": "sub/movie", "cause": "damaged"}]);
    assert_eq!(scene.run("verify tree --json").is(1).json()["moves"], moves);
    // Also where only one end of a move is named.
    scene.run("accept tree --only sub").is(1).says("DAMAGED     sub/movie");
    scene
        .run("accept tree")
        .is(1)
        .says("b -> renamed  (damaged")
        .says("a -> sub/a  (edited)  [not");
    assert!(scene.line_of("b").is_none() && scene.line_of("sub/a").is_none());
    scene.run("accept tree --missing --edited");
    scene.run("verify tree").is(1).finds(&["changed renamed", "changed sub/movie"]);
}

#[test]
fn after_a_careless_copy_an_edit_must_be_named() {
    let scene = scene();
    scene.rot("tree/b", 0);
    scene.shell("cp -R tree copy && find copy -type f -exec touch -d tomorrow {} +").is(0);
    let manifest = scene.read("copy/MANIFEST.unimac");
    scene.run("verify copy").is(1).says("b  (edited)").says("may well be damaged");
    scene.run("accept copy --edited").is(2).says("--only");
    assert_eq!(scene.read("copy/MANIFEST.unimac"), manifest);
    // Once the new times are sealed, only the place's records know.
    scene.run("accept copy").is(1).says("24 with a new time");
    scene.run("accept copy --edited").is(1).says("name it with --only");
    scene.run("accept copy --edited --only b").is(0);
    scene.run("verify copy").is(0);
}

#[test]
fn a_store_that_rounds_times_changes_no_cause() {
    let scene = Scene::new();
    scene
        .shell(
            "touch -d @1001.234567891 tree/a tree/b && $U tag tree && touch -d @1002 tree/a tree/b",
        )
        .is(0);
    scene.run("status tree").is(0);
    scene.rot("tree/a", 0);
    scene.run("verify tree").is(1).says("a  (damaged");
}

#[cfg(target_os = "linux")]
#[test]
fn status_reads_no_content_and_accept_only_what_is_new() {
    let scene = scene();
    scene.write("tree/large", noise(3 << 20));
    scene.run("accept tree").is(0);
    scene.write("tree/new", noise(1 << 20));
    let read = |arguments| crate::format_2::bytes_read(&scene, arguments);
    assert!(read("status tree") < 200_000);
    assert!((1 << 20..(1 << 20) + 200_000).contains(&read("accept tree")));
    let manifest = scene.read(MANIFEST);
    assert!(read("accept tree") < 200_000 && scene.read(MANIFEST) == manifest);
}

#[test]
fn a_suspicion_outlasts_its_grounds_and_a_move_of_the_tree() {
    let scene = scene();
    scene.shell("mv tree/b tree/renamed").is(0);
    scene.rot("tree/renamed", 1);
    scene.run("accept tree").is(1).says("DAMAGED     renamed");
    scene.shell("echo something new > tree/b && $U accept tree --edited --only b").is(0);
    scene.shell("mv tree/renamed tree/again && mv tree far").is(0);
    scene.run("accept far --edited --missing").is(1).says("DAMAGED     again");
    scene.run("accept far --damaged --only again").is(0);
    scene.run("verify far").is(0);
}

#[test]
fn accepting_a_part_of_a_careless_copy_clears_no_other_file() {
    let scene = scene();
    scene.rot("tree/b", 0);
    scene.shell("find tree -type f -exec touch -d tomorrow {} +").is(0);
    scene.run("accept tree").is(1);
    scene.shell("$U accept tree --only sub; mv tree far").is(0);
    scene.run("accept far --edited").is(1).says("name it with --only");
}

#[test]
fn nothing_is_recorded_below_a_file() {
    let scene = Scene::tagged();
    scene.shell("rm tree/b && mkdir tree/b && touch tree/b/inner").is(0);
    scene.run("accept tree").is(1).says("b/inner  [not accepted]");
    assert_eq!(scene.line_of("b/inner"), None);
    scene.shell("$U accept tree --edited && $U verify tree").is(0);
}
