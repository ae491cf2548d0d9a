//! File systems and disks, as Linux tells of them.

use std::fs;
use std::os::fd::BorrowedFd;
use std::path::Path;

use rustix::fs::{fstat, fstatfs, major, minor};

use super::{BEHIND_MOUNT, IN_ZFS, Storage};
use crate::source::local::sys::{Folder, os_name};

// The numbers of statfs(2), and those that ZFS and Lustre use.
const EXT4: u32 = 0xef53;
const XFS: u32 = 0x5846_5342;
const BTRFS: u32 = 0x9123_683e;
const TMPFS: u32 = 0x0102_1994;
const RAMFS: u32 = 0x8584_58f6;
const ZFS: u32 = 0x2fc1_2fc1;
const FUSE: u32 = 0x6573_5546;
const NFS_SMB_CEPH_9P_AFS_LUSTRE: [u32; 8] =
    [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42, 0x00c3_6400, 0x0102_1997, 0x6b41_4653, 0x0bd0_0bd0];

pub fn examine(open: BorrowedFd<'_>) -> Storage {
    let kind = fstatfs(open).map_or(0, |stat| stat.f_type as u32);
    let device = fstat(open).map_or(0, |stat| stat.st_dev);
    let is_far = kind == FUSE || NFS_SMB_CEPH_9P_AFS_LUSTRE.contains(&kind);
    let block = format!("/sys/dev/block/{}:{}", major(device), minor(device));
    Storage {
        is_far,
        spins: major(device) != 0 && spins(block.as_ref()),
        honours_direct: matches!(kind, EXT4 | XFS),
        tells_holes: matches!(kind, EXT4 | XFS | BTRFS | TMPFS),
        cache_caveat: match kind {
            TMPFS | RAMFS => Some("the files are in memory, and on no disk"),
            ZFS => Some(IN_ZFS),
            _ => is_far.then_some(BEHIND_MOUNT),
        },
    }
}

/// Whether the block device with this folder in sysfs is on a real disk that spins. Virtual disks
/// often claim to spin, so the claim counts only from a drive that a hypervisor has not made up.
fn spins(device: &Path) -> bool {
    const MADE_UP: [&str; 8] =
        ["qemu", "vmware", "vbox", "virtual", "msft", "google", "xen", "blockvolume"];

    let disk = if device.join("partition").exists() { device.join("..") } else { device.into() };
    let read = |name| fs::read_to_string(disk.join(name)).map(|text| text.trim().to_lowercase());
    // RAID, LVM and encryption stand on other devices.
    let members =
        Folder::open(&disk.join("slaves")).and_then(|folder| folder.names()).unwrap_or_default();
    // Only SCSI, SATA and USB drives have a model; virtio's and loop devices have none.
    let is_real = read("device/model").is_ok_and(|model| {
        let name = read("device/vendor").unwrap_or_default() + &model;
        !MADE_UP.iter().any(|word| name.contains(word))
    });
    is_real && read("queue/rotational").is_ok_and(|flag| flag == "1")
        || members.iter().any(|member| spins(&disk.join("slaves").join(os_name(member))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_drive_is_believed_to_spin() {
        let sysfs = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("hdd/queue/rotational", "1\n"),
            ("hdd/device/model", "WDC WD80EFAX\n"),
            ("hdd/part/partition", "1\n"),
            ("ssd/queue/rotational", "0\n"),
            ("ssd/device/model", "Samsung SSD 870\n"),
            ("virtio/queue/rotational", "1\n"),
            ("guest/queue/rotational", "1\n"),
            ("guest/device/model", "QEMU HARDDISK\n"),
            ("raid/slaves/one/queue/rotational", "1\n"),
            ("raid/slaves/one/device/model", "ST8000VN004\n"),
        ] {
            let path = sysfs.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let devices = ["hdd", "hdd/part", "ssd", "virtio", "guest", "raid", "absent"];
        let spinning = devices.into_iter().filter(|device| spins(&sysfs.path().join(device)));
        assert_eq!(Vec::from_iter(spinning), ["hdd", "hdd/part", "raid"]);
    }
}
