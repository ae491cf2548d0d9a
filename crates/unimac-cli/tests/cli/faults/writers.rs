//! `copy` and `repair` that are killed, or run out of room. Each file is then its old self or wholly
//! right, and running again finishes the job.

use std::collections::HashMap;
use std::fs;

use super::mounts::Mount;
use crate::{MANIFEST, PIECE, Scene, noise};

const FILES: [&str; 4] = ["a", "large", "new/file", "sub/twin1"];

fn contents(scene: &Scene, folder: &str) -> [Option<Vec<u8>>; 4] {
    FILES.map(|name| fs::read(scene.path(folder).join(name)).ok())
}

/// A tree, and in `start` an older state of it, which is a `copy` that `tree` has since outgrown.
fn scene() -> Scene {
    let scene = Scene::in_memory();
    scene.write("tree/large", noise(2 * PIECE));
    scene.shell("$U tag tree --piece-size 64K && $U copy tree start").is(0);
    scene.edit("tree/a", "ALPHA");
    scene.edit("tree/large", noise(3 * PIECE));
    scene.write("tree/new/file", "new");
    scene.shell("rm tree/b && $U accept tree --edited --missing").is(0);
    scene
}

/// Kills `command` at each call that can change a disk, on a fresh `work` made from `start`. A kill
/// at any other call leaves what the kill at the next of these does.
fn kill_everywhere(scene: &Scene, command: &str) {
    const CALLS: &str = "write,ftruncate,fchmod,fchown,utimensat,mkdir,mkdirat,symlinkat,linkat,renameat,renameat2,unlinkat";
    let traced = |options: &str| {
        scene.shell(&format!("rm -rf work .local && cp -a start work && exec strace -f -qq -o trace -e trace={CALLS} {options} $U {command} --threads 1 -q"))
    };
    traced("").is(0);
    // strace counts the calls of each thread on their own.
    let (mut counts, mut most) = (HashMap::new(), HashMap::new());
    for (thread, name) in
        scene.read("trace").lines().filter_map(|line| line.split_once('(')?.0.split_once(' '))
    {
        let count =
            counts.entry((thread.to_owned(), name.to_owned())).and_modify(|n| *n += 1).or_insert(1);
        most.entry(name.trim().to_owned())
            .and_modify(|n: &mut u32| *n = (*n).max(*count))
            .or_insert(*count);
    }
    let (old, right, mut kills) = (contents(scene, "start"), contents(scene, "tree"), 0);
    for (name, nth) in
        most.iter().flat_map(|(name, &count)| (1..=count).map(move |nth| (name, nth)))
    {
        kills +=
            u32::from(traced(&format!("-e inject={name}:signal=KILL:when={nth}")).status.is_none());
        let now = contents(scene, "work");
        assert!(
            (0..FILES.len()).all(|i| now[i] == old[i] || now[i] == right[i] || now[i].is_none()),
            "{name} {nth}"
        );
        assert!(old.iter().flatten().all(|old| scene.still_has("work", old)), "{name} {nth}");
        let manifest = scene.read("work/MANIFEST.unimac");
        assert!(manifest == scene.read("start/MANIFEST.unimac") || now == right, "{name} {nth}");
        scene
            .shell(&format!("$U {command} && $U verify work && diff -r -x .unimac tree work"))
            .is(0);
    }
    assert!(kills > 30, "{kills}");
}

#[test]
#[ignore = "needs strace"]
fn a_copy_that_is_killed() {
    kill_everywhere(&scene(), "copy tree work --delete");
}

#[test]
#[ignore = "needs strace"]
fn a_repair_that_is_killed() {
    let scene = scene();
    scene.shell("rm -r start && cp -a tree start && rm -r start/new").is(0);
    scene.rot("start/large", 70_000);
    kill_everywhere(&scene, "repair work --from tree");
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn a_full_disk_with_ever_more_room() {
    for command in ["copy tree mnt/work --delete", "repair mnt/work --from tree --edited"] {
        let scene = scene();
        let _mount = Mount::tmpfs(&scene, "600k");
        scene.shell("cp -a start mnt/work").is(0);
        if command.starts_with("repair") {
            scene.shell(&format!("cp {MANIFEST} mnt/work && rm mnt/work/b")).is(0);
        }
        fs::write(scene.path("mnt/filler"), vec![1; 1 << 20]).unwrap_err();
        let (old, right, mut refusals) = (contents(&scene, "start"), contents(&scene, "tree"), 0);
        while let run = scene.run(command)
            && run.status != Some(0)
        {
            run.says("No space left");
            let now = contents(&scene, "mnt/work");
            assert!((0..FILES.len()).all(|i| now[i] == old[i] || now[i] == right[i]));
            assert_eq!(scene.shell("find mnt -name '.unimac-*'").out, "");
            scene.shell("truncate -s -20K mnt/filler").is(0);
            refusals += 1;
        }
        assert!(refusals > 3);
        scene.shell("diff -r -x .unimac tree mnt/work").is(0);
    }
}

#[test]
#[ignore = "needs strace"]
fn a_piece_that_gives_an_error_is_mended() {
    let scene = scene();
    scene.shell("cp -a tree good").is(0);
    // The read of the whole file fails, and then that of its first piece.
    let path = scene.path("tree/large").canonicalize().unwrap();
    let fault = format!("-P {} -e inject=pread64:error=EIO:when=1..2", path.display());
    let run = scene.shell(&format!(
        "strace -f -qq -o trace {fault} $U repair tree --from good --threads 1 --dry-run"
    ));
    run.is(2).says("unreadable  large  (Input/output error; can be mended)  (bytes 0 to 65536)");
    let fault = fault.replace("1..2", "1+");
    scene
        .shell(&format!("strace -f -qq -o trace {fault} $U repair tree --from good"))
        .is(0)
        .says("[mended]");
    scene.shell("diff -r -x .unimac tree good").is(0);
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn names_that_exfat_would_merge_are_refused_and_a_new_letter_case_is_not() {
    let scene = Scene::tagged();
    let _mount = Mount::exfat(&scene);
    scene.shell("$U copy tree mnt/c && $U verify mnt/c").is(0).says("1 path not kept here");
    scene
        .shell("echo x > tree/sub/TWIN1 && $U accept tree && $U copy tree mnt/d")
        .is(2)
        .says("one name with sub/TWIN1");
    scene
        .shell("rm tree/sub/twin1 && $U accept tree --missing && $U copy tree mnt/c --delete")
        .is(0);
    assert_eq!(scene.set_aside("mnt/c", "twin1"), [b"same"]);
    scene
        .shell("mv tree/b tree/B && $U accept tree && $U copy tree mnt/c two")
        .is(0)
        .says("1 renamed");
    scene.shell("$U verify mnt/c && $U verify two").is(0);
}
