//! Parity on disks that rot, fill up and fail, and in runs that are killed.

use std::fs;

use super::mounts::{Mount, rot_image};
use crate::{Scene, noise};

#[test]
#[ignore = "mounts a file system, which needs root"]
fn rot_in_the_image_of_a_mounted_disk_is_mended() {
    let (scene, data) = (Scene::new(), noise(8_000_000));
    let _mount = Mount::ext4(&scene);
    scene.write("mnt/t/video", &data);
    scene.shell("$U tag mnt/t --parity 5 && sync -f mnt && rm -r .local").is(0);
    (0..10).for_each(|i| rot_image(&scene, &data[i * 700_000..][..32]));
    scene.run("scrub mnt/t").is(1).says("video  (damaged");
    scene.run("repair mnt/t").is(0);
    scene.shell("umount mnt && mount -o loop image mnt && $U verify mnt/t").is(0);
    assert!(fs::read(scene.path("mnt/t/video")).unwrap() == data);
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn a_full_disk_keeps_the_parity_that_it_has() {
    let scene = Scene::new();
    let _mount = Mount::tmpfs(&scene, "4m");
    scene.write("mnt/t/photo", noise(1_000_000));
    scene.run("tag mnt/t --parity 10").is(0);
    scene.write("mnt/t/new", noise(1000));
    scene.shell("cat /dev/zero > mnt/filler; truncate -s -60K mnt/filler").is(0);
    scene.run("accept mnt/t").is(0).says("parity of mnt/t is not up to date").says("No space left");
    scene.run("parity mnt/t").is(2).says("No space left");
    scene.run("verify mnt/t").is(0);

    scene.rot("mnt/t/photo", 5);
    scene.shell("rm mnt/filler && $U repair mnt/t").is(0);
    let parity = scene.run("parity mnt/t --json").is(0).json()["parity"].clone();
    assert_eq!([&parity["protected"], &parity["written"]], [1_001_000, 0]);
}

#[test]
#[ignore = "needs strace"]
fn killed_at_each_call_that_changes_the_disk() {
    let scene = Scene::new();
    scene.write("tree/photo", noise(100_000));
    scene.shell("$U tag tree --parity 10 && mv tree was").is(0);
    let mut kills = 0;
    for call in ["write", "renameat", "renameat2", "unlinkat", "fsync", "syncfs"] {
        for nth in 1.. {
            let inject = format!("strace -qq -o trace -e inject={call}:signal=KILL:when={nth}");
            scene.shell("rm -rf tree .local && cp -a was tree").is(0);
            if scene
                .shell(&format!("exec {inject} $U parity tree --percent 20 -q"))
                .status
                .is_some()
            {
                break;
            }
            kills += 1;
            scene.rot("tree/photo", 99_999);
            scene.shell("$U repair tree && $U parity tree --percent 20 && $U verify tree").is(0);
        }
    }
    assert!(kills >= 6, "{kills}");
}
