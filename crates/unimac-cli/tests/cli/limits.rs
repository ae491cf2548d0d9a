//! Long paths, few descriptors, and the edges of the limits. `../scale.py` measures their cost.

use crate::{MANIFEST, Runs, Scene, noise};

#[test]
fn paths_beyond_path_max_with_64_descriptors() {
    let scene = Scene::new();
    // No call can name so long a path, so the tree grows at its top.
    let level = "d".repeat(100);
    scene.write("deep/leaf", "old");
    std::fs::hard_link(scene.path("deep/leaf"), scene.path("handle")).unwrap();
    for _ in 0..100 {
        scene.write("above/file", noise(20_000));
        std::fs::rename(scene.path("deep"), scene.path("above").join(&level)).unwrap();
        std::fs::rename(scene.path("above"), scene.path("deep")).unwrap();
    }
    let run = |verb| scene.shell(&format!("ulimit -n 64 && $U {verb} deep --threads 200"));
    run("tag").is(0).says("201 paths");
    run("verify").is(0).says("201 unchanged");
    scene.write("handle", "new");
    run("verify").is(1).finds(&[&format!("changed {}leaf", format!("{level}/").repeat(100))]);
}

#[test]
fn blank_lines_count_towards_a_line_and_take_linear_time() {
    let scene = Scene::tagged();
    let manifest = scene.read(MANIFEST);
    // Scanning them again for each new one would take hours.
    let verify = || scene.shell("ulimit -t 60 && $U verify tree");
    let blank = " ".repeat(15) + "\n";
    scene.write(MANIFEST, blank.repeat(65_000) + &manifest);
    verify().is(0);
    scene.write(MANIFEST, blank.repeat(65_536) + &manifest);
    verify().is(1).says("limit of 1 MiB");
}

#[test]
fn the_excludes_together_may_fill_one_line() {
    let scene = Scene::new();
    scene.tag_in_format_1("tree", MANIFEST);
    let manifest = scene.read(MANIFEST);
    let line = format!("\nexclude /{}", "x".repeat(1024 - "exclude /".len()));
    let with = |lines: &str| manifest.replace("label tree", &format!("label a{lines}"));
    scene.write(MANIFEST, with(&line.repeat(1024)));
    scene.run("verify tree").is(1).says("seal does not match");
    scene.write(MANIFEST, with(&(line.repeat(1024) + "x")));
    scene.run("verify tree").is(1).says("limit of 1 MiB");
}

#[test]
fn a_manifest_of_the_greatest_size_is_not_refused_for_its_size() {
    let scene = Scene::tagged();
    let file = std::fs::File::options().write(true).open(scene.path(MANIFEST)).unwrap();
    file.set_len(16 << 30).unwrap();
    scene.run("verify tree").is(1).says("limit of 1 MiB");
}

#[test]
fn a_refused_change_needs_no_room_for_a_new_manifest() {
    let scene = Scene::tagged();
    // Escaped, these paths fill more than the 16 MiB of a manifest that stay in memory.
    scene.write("tree/z/leaf", "");
    for _ in 0..220 {
        std::fs::create_dir(scene.path("above")).unwrap();
        std::fs::rename(scene.path("tree/z"), scene.path("above").join("%".repeat(255))).unwrap();
        std::fs::rename(scene.path("above"), scene.path("tree/z")).unwrap();
    }
    let tag = |flag| scene.command(&format!("tag tree {flag}")).env("TMPDIR", "absent").run();
    tag("--add").is(2).says("working copy");
    scene.write("tree/a", "changed");
    tag("--add").is(1).says("NOT TAGGED");
    tag("--update").is(2).says("working copy");
}
