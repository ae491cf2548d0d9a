//! File systems that ignore what they are asked, or cannot hold what they are given.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use super::mounts::{Mount, rot_image};
use crate::{Run, Runs, Scene, noise};

const NOBODY: u32 = 65534;

/// Runs the command as the owner of the whole scene, who is not root.
fn as_user(scene: &Scene, arguments: &str) -> Run {
    if !rustix::process::geteuid().is_root() {
        return scene.run(arguments);
    }
    // The build folder may be closed to others.
    scene.shell(&format!("test -e unimac || cp $U unimac; chown -hR {NOBODY} .")).is(0);
    let mut command = scene.program(scene.path("unimac"));
    command.args(arguments.split_whitespace()).uid(NOBODY).gid(NOBODY).run()
}

fn seconds(scene: &Scene, name: &str) -> i64 {
    scene.path(name).metadata().unwrap().mtime()
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn rot_is_found_where_ext4_ignores_direct_reads() {
    // The file system is the tree's own, or one that is mounted inside it.
    for tree in ["mnt/t", "."] {
        let (scene, data) = (Scene::new(), noise(3_000_001));
        // Put there by mkfs, the bytes are in the image once, and not in its journal too.
        scene.write("content/t/large", &data);
        let script = "truncate -s 32M image && mkfs.ext4 -q -b 4096 -d content image \
                      && mount -o loop,data=journal image mnt";
        let _mount = Mount::new(&scene, script, "");
        scene.run(&format!("tag {tree} --exclude image --exclude .local/")).is(0);
        assert!(std::fs::read(scene.path("mnt/t/large")).unwrap() == data);
        rot_image(&scene, &data[2_000_000..][..32]);
        assert!(std::fs::read(scene.path("mnt/t/large")).unwrap() == data);
        scene.run(&format!("scrub {tree}")).is(1).says("large  (damaged");
    }
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn exfat_keeps_times_and_names_what_it_cannot_hold() {
    let scene = Scene::new();
    scene.shell("touch -d @1700000000 tree/a && $U tag tree").is(0);
    let _mount = Mount::exfat(&scene);
    scene.run("copy tree mnt/t").is(0).says("1 path not kept here");
    assert_eq!(seconds(&scene, "mnt/t/a"), 1_700_000_000);
    scene.shell("rm mnt/t/a && $U repair mnt/t --from tree");
    assert_eq!(seconds(&scene, "mnt/t/a"), 1_700_000_000);

    scene.write("tree/12:30.mp3", "lunch");
    scene.write("tree/why?/file", "because");
    scene.write("tree/z", "last");
    scene.run("accept tree").is(0);
    let run = scene.run("copy tree mnt/t").is(2).never_says("No such file");
    run.says("cannot hold a name that has ':' in it").says("has '?' in it");
    assert_eq!(scene.read("mnt/t/z"), "last");
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn an_rclone_mount_keeps_times_and_no_links() {
    let scene = Scene::new();
    scene.shell("touch -d @1700000000 tree/a && mkfifo tree/fifo && $U tag tree").is(0);
    let _mount = Mount::rclone(&scene);
    scene.run("copy tree mnt/t").is(0).says("2 paths not kept here");
    assert_eq!(seconds(&scene, "behind/t/a"), 1_700_000_000);
}

#[test]
#[ignore = "needs strace and mounts a file system, which needs root"]
fn holes_are_sought_only_where_that_is_known_to_be_right() {
    let overlay = "overlay -o lowerdir=tree,upperdir=upper,workdir=work";
    for (kind, is_known) in [("tmpfs", true), (overlay, false)] {
        let scene = Scene::new();
        let script = format!("mkdir upper work && mount -t {kind} unimac mnt");
        let _mount = Mount::new(&scene, &script, "");
        let script = "mkdir mnt/t && truncate -s 8M mnt/t/sparse && echo end >> mnt/t/sparse \
                      && $U tag mnt/t && $U copy mnt/t copy && cmp mnt/t/sparse copy/sparse";
        scene.shell(script).is(0);
        assert!(scene.path("copy/sparse").metadata().unwrap().blocks() < 1024, "{kind}");
        scene.shell("strace -f -qq -e trace=lseek -o trace $U verify mnt/t").is(0);
        assert_eq!(scene.read("trace").contains("SEEK_DATA"), is_known);
    }
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn a_copy_does_not_go_into_the_empty_folder_of_a_bind_mount() {
    let scene = Scene::tagged();
    let mount = Mount::new(&scene, "mkdir disk && mount --bind disk mnt", "");
    scene.run("copy tree mnt/tree").is(0);
    drop(mount);
    scene.run("copy tree mnt/tree").is(2).says("mounted");
    assert!(!scene.path("mnt/tree").exists());
}

#[test]
fn a_write_protected_folder_is_refreshed_and_mended_and_stays_protected() {
    let scene = Scene::new();
    let modes = |mode| scene.shell(&format!("chmod {mode} tree/sub")).is(0);
    modes("555");
    as_user(&scene, "tag tree --modes").is(0);
    as_user(&scene, "copy tree copy").is(0);

    modes("755");
    scene.edit("tree/sub/twin1", "edited");
    scene.shell("rm tree/sub/twin2 && mkdir tree/sub/new && ln -s twin1 tree/sub/link").is(0);
    (0..200).for_each(|i| scene.write(format!("tree/sub/{i}"), i.to_string()));
    modes("555");
    as_user(&scene, "accept tree --edited --missing").is(0);
    as_user(&scene, "copy tree copy --delete").is(0);
    as_user(&scene, "verify copy").is(0);

    scene.rot("tree/sub/twin1", 0);
    as_user(&scene, "repair tree --from copy").is(0);
    as_user(&scene, "verify tree").is(0);
    for folder in ["tree/sub", "copy/sub"] {
        assert_eq!(scene.path(folder).metadata().unwrap().mode() & 0o777, 0o555);
    }
    scene.shell("chmod -R u+w .").is(0);
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn a_time_that_does_not_take_is_noticed() {
    let scene = Scene::new();
    scene.shell("touch -d 2100-01-01 tree/a && $U tag tree").is(0);
    // Inodes of this size have no room for a year after 2038.
    let script = "truncate -s 32M image && mkfs.ext4 -q -I 128 image && mount -o loop image mnt";
    let _mount = Mount::new(&scene, script, "");
    scene.run("copy tree mnt/t").is(0).says("has not kept the times of 1 ");
    assert_eq!(scene.read("mnt/t/a"), "alpha");
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn a_file_system_inside_the_tree_that_has_no_disk_is_told_of() {
    let scene = Scene::new();
    let _mount = Mount::tmpfs(&scene, "1m");
    scene.write("mnt/file", "in memory");
    scene.run("tag . --exclude .local/").is(0);
    let report = scene.run("verify . --json").is(0).json();
    assert!(report["cache_caveat"].as_str().unwrap().contains("on no disk"));
}

#[test]
#[ignore = "gives files away, which needs root"]
fn root_leaves_unimacs_own_folder_to_the_owner_of_the_tree() {
    let scene = Scene::new();
    scene.shell("chown -hR 1234:5678 tree && $U tag tree && $U copy tree copy").is(0);
    scene.rot("tree/sub/twin1", 0);
    scene.run("repair tree --from copy").is(0);
    let owners = scene.shell("find tree/.unimac tree/sub -printf '%U:%G\\n' | sort -u").out;
    assert_eq!(owners, "1234:5678\n");
    assert_eq!(scene.shell("find tree/.unimac/old -name twin1 | wc -l").out.trim(), "1");
}
