//! Real file systems, with their caches and their ways with names.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};

use crate::{MANIFEST, Scene, noise};

/// A file system at `mnt`, which is unmounted when this is dropped.
pub struct Mount<'a> {
    scene: &'a Scene,
    afterwards: &'static str,
}

impl<'a> Mount<'a> {
    pub fn new(scene: &'a Scene, script: &str, afterwards: &'static str) -> Self {
        let mount = Self { scene, afterwards };
        scene.shell(&format!("mkdir -p mnt && {script}")).is(0);
        mount
    }

    pub fn ext4(scene: &'a Scene) -> Self {
        Self::new(
            scene,
            "truncate -s 32M image && mkfs.ext4 -q -b 4096 image && mount -o loop image mnt",
            "",
        )
    }

    pub fn tmpfs(scene: &'a Scene, size: &str) -> Self {
        Self::new(scene, &format!("mount -t tmpfs -o size={size} unimac mnt"), "")
    }

    pub fn exfat(scene: &'a Scene) -> Self {
        let script = "truncate -s 32M image && mkfs.exfat image && losetup -f --show image > device \
                      && mount.exfat-fuse $(cat device) mnt > /dev/null 2>&1";
        Self::new(scene, script, "losetup -d $(cat device)")
    }

    pub fn rclone(scene: &'a Scene) -> Self {
        let script =
            "mkdir behind && rclone mount --config '' --daemon behind mnt > /dev/null 2>&1";
        Self::new(scene, script, "")
    }
}

impl Drop for Mount<'_> {
    fn drop(&mut self) {
        self.scene.shell(&format!("umount mnt; {}", self.afterwards));
    }
}

/// Changes the disk behind the file system's back, at the first place where it has `marker`.
pub fn rot_image(scene: &Scene, marker: &[u8]) {
    let image = fs::read(scene.path("image")).unwrap();
    let at = image.windows(marker.len()).position(|bytes| bytes == marker).unwrap();
    let file = File::options().write(true).open(scene.path("image")).unwrap();
    file.write_all_at(&[marker[marker.len() - 1] ^ 1], (at + marker.len() - 1) as u64).unwrap();
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn rot_under_the_cache_is_found_from_the_disk() {
    let scene = Scene::new();
    let (_mount, data) = (Mount::ext4(&scene), noise(3_000_001));
    scene.write("mnt/t/large", &data);
    scene.write("mnt/t/small", "a few bytes");
    scene.tag_in_format_1("mnt/t", "old");
    scene.shell("$U tag mnt/t --piece-size 1M && sync -f mnt/t").is(0);
    assert_eq!(scene.run("verify mnt/t --from-disk").is(0).err, "");
    scene.shell("cat mnt/t/large mnt/t/small > /dev/null").is(0);
    rot_image(&scene, &data[2_000_000..][..32]);
    rot_image(&scene, b"a few bytes");
    scene.run("verify mnt/t --cached").is(0);
    for arguments in ["verify mnt/t", "export mnt/t", "scrub mnt/t", "scrub mnt/t --sample 9"] {
        scene
            .run(arguments)
            .is(1)
            .says("large  (damaged: bytes 1048576 to 2097152)")
            .says("small  (damaged");
    }
    scene.run("verify mnt/t -m old --from-disk").is(1).finds(&["changed large", "changed small"]);
    rot_image(&scene, b"\ngeneration 1");
    scene.run("verify mnt/t").is(1).says("altered or damaged");
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn where_there_is_no_disk_to_read_that_is_said() {
    let scene = Scene::new();
    let _mount = Mount::tmpfs(&scene, "1m");
    scene
        .shell("cp -a tree mnt && $U tag mnt/tree && $U verify mnt/tree --from-disk")
        .is(0)
        .says("on no disk");
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn on_exfat_a_file_has_many_spellings() {
    let scene = Scene::new();
    let _mount = Mount::exfat(&scene);
    scene.write("mnt/t/Data.bin", "precious");
    scene.run("tag mnt/t/Data.bin -m mnt/T/data.bin --force").is(2).says("the data or a key");
    scene.run("keygen mnt/t/Key").is(0).says("no permissions");
    scene.run("tag mnt/t --key MNT/../mnt/T/KEY").is(2);
    scene.run("tag mnt/t --key mnt/T/KEY").is(0).says("is inside");
    scene.shell("cd mnt/t && mv MANIFEST.unimac x && mv x manifest.unimac && touch new").is(0);
    scene.run("tag mnt/t --key mnt/t/Key --update").is(0).finds(&["added new"]);
    scene.run("verify mnt/T --key mnt/t/Key -m mnt/t/Manifest.Unimac").is(0).says("3 unchanged");
    scene.write("mnt/u/manifest.unimac", "the user's own");
    scene.run("tag mnt/u --force").is(2).says("not a manifest");
    assert_eq!(
        scene.read("mnt/t/Data.bin") + &scene.read("mnt/u/manifest.unimac"),
        "preciousthe user's own"
    );
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn an_rclone_mount_is_left_without_litter() {
    let scene = Scene::new();
    let _mount = Mount::rclone(&scene);
    scene.write("large", noise(300_000));
    scene
        .shell("mkdir mnt/t && cp large tree/a mnt/t && $U tag mnt/t && $U keygen mnt/key")
        .is(0)
        .says("2 paths");
    scene
        .shell("cp tree/b mnt/t && $U tag mnt/t --add && cp large mnt/t/c && $U accept mnt/t")
        .is(0);
    scene
        .run("verify mnt/t --from-disk")
        .is(0)
        .says("4 unchanged")
        .says("may answer from its cache");
    let names =
        scene.shell("cd behind && find . -type f ! -path '*/.unimac/*' | LC_ALL=C sort").out;
    assert_eq!(names, "./key\n./t/MANIFEST.unimac\n./t/a\n./t/b\n./t/c\n./t/large\n");
}

#[test]
#[ignore = "gives a file away, which needs root"]
fn a_new_manifest_keeps_the_owner_and_loses_set_user_id() {
    let scene = Scene::tagged();
    scene
        .shell(&format!(
            "chown 1234:5678 {MANIFEST} && chmod 6750 {MANIFEST} && $U tag tree --label new"
        ))
        .is(0);
    let manifest = scene.path(MANIFEST).metadata().unwrap();
    assert_eq!((manifest.uid(), manifest.gid(), manifest.mode() & 0o7777), (1234, 5678, 0o750));
}

#[test]
#[ignore = "mounts a file system, which needs root"]
fn a_copy_does_not_go_into_an_empty_mount_point() {
    let scene = Scene::tagged();
    // A second disk may take the first one's place.
    for _ in 0..2 {
        let _mount = Mount::tmpfs(&scene, "1m");
        scene.run("copy tree mnt/usb/tree").is(0);
    }
    scene.run("copy tree mnt/usb/tree").is(2).says("mounted");
    assert!(!scene.path("mnt/usb").exists());
    scene.shell("mkdir -p mnt/usb/tree && $U copy tree mnt/usb/tree").is(0);
}
