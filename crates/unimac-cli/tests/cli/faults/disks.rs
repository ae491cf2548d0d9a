//! No room for the manifest, or for its working copy.

use std::fs;

use super::Stage;
use crate::{Runs, Scene};

/// A file system in memory, at `tree`.
struct Mounted<'a>(&'a Scene);

impl<'a> Mounted<'a> {
    fn over_tree(scene: &'a Scene) -> Self {
        scene
            .shell(
                "mv tree was && mkdir tree && mount -t tmpfs -o size=1m,nr_inodes=400 unimac tree",
            )
            .is(0);
        let mounted = Self(scene);
        scene.shell("cp -a was/. tree").is(0);
        mounted
    }
}

impl Drop for Mounted<'_> {
    fn drop(&mut self) {
        self.0.shell("umount tree");
    }
}

/// Its new manifest takes several pages.
fn grown() -> Stage {
    let stage = Stage::new();
    (0..100).for_each(|i| stage.write(format!("tree/{i:0>200}"), ""));
    stage
}

#[test]
fn a_write_that_stops_at_any_block() {
    let stage = grown();
    let update = |blocks| stage.shell(&format!("ulimit -f {blocks} && $U tag tree --update"));
    for blocks in [0, 1, 2, 7, 8, 9, 16, 25] {
        update(blocks).is(2).says("File too large");
        stage.is_old();
    }
    update(100).is(0);
    assert!(stage.was_replaced());
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn a_full_disk_with_ever_more_room() {
    let stage = grown();
    let _mounted = Mounted::over_tree(&stage);
    fs::write(stage.path("tree/filler"), vec![1; 1 << 20]).unwrap_err();
    let mut refusals = 0;
    loop {
        let run = stage.run("tag tree --update");
        if stage.was_replaced() {
            run.is(0);
            break;
        }
        run.is(2).says("No space left");
        refusals += 1;
        stage.shell("truncate -s -4096 tree/filler").is(0);
    }
    assert!(refusals > 0);
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn a_disk_without_inodes_or_mounted_read_only() {
    let stage = grown();
    let _mounted = Mounted::over_tree(&stage);
    (0..).find(|i| fs::write(stage.path(format!("tree/filler{i}")), "").is_err());
    stage.run("tag tree --update").is(2).says("No space left");
    stage.is_old();
    stage.shell("mount -o remount,ro tree").is(0);
    stage.run("tag tree --update").is(2).says("Read-only");
    stage.run("verify tree --only sub").is(0);
    stage.is_old();
}

#[test]
fn no_room_for_the_working_copy_of_a_large_manifest() {
    let stage = Stage::new();
    let target = "x".repeat(4000);
    fs::create_dir(stage.path("tree/links")).unwrap();
    for i in 0..4300 {
        std::os::unix::fs::symlink(&target, stage.path(format!("tree/links/{i}"))).unwrap();
    }
    let run = stage.command("tag tree --update").env("TMPDIR", "absent").run();
    run.is(2).says("temporary folder");
    stage.is_old();
}
