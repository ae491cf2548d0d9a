//! What kind of storage a folder is on.

use std::num::NonZero;
use std::sync::OnceLock;

use super::sys::Folder;

/// By default there are no more readers than this. Memory's speed is the limit long before.
const MOST_CORES: usize = 16;
/// Each call to a far store waits for an answer, so many should wait at once.
const FAR_READERS: usize = 16;
/// Without read-ahead, only several readers keep a disk busy.
const DIRECT_READERS: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct Storage {
    /// It is reached over a network, or through a helper program.
    pub is_far: bool,
    spins: bool,
    /// A direct read is known to pass the cache by. Elsewhere it may be taken for a plain one, so
    /// the file is first dropped from the cache.
    pub honours_direct: bool,
    pub cache_caveat: Option<&'static str>,
}

impl Storage {
    pub fn readers(self, from_disk: bool) -> usize {
        // Finding out takes a dozen system calls.
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores =
            || *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        match self {
            Self { spins: true, .. } => 1,
            Self { is_far: true, .. } => FAR_READERS,
            _ if from_disk => cores().clamp(DIRECT_READERS, MOST_CORES),
            _ => cores().min(MOST_CORES),
        }
    }

    /// Whether one call makes all that was written to the file system durable.
    pub fn syncs_at_once(self) -> bool {
        cfg!(target_os = "linux") && !self.is_far
    }

    #[cfg(not(target_os = "linux"))]
    pub fn of(_: &Folder) -> Self {
        let caveat = "on this system, unimac cannot make reads pass the cache by";
        Self { cache_caveat: Some(caveat), ..Self::default() }
    }

    #[cfg(target_os = "linux")]
    pub fn of(folder: &Folder) -> Self {
        use rustix::fs::{fstat, fstatfs, major, minor};

        // The numbers of statfs(2), and those that ZFS and Lustre use.
        const EXT4_XFS: [u32; 2] = [0xef53, 0x5846_5342];
        const TMPFS_RAMFS: [u32; 2] = [0x0102_1994, 0x8584_58f6];
        const ZFS: u32 = 0x2fc1_2fc1;
        const FUSE: u32 = 0x6573_5546;
        const NFS_SMB_CEPH_9P_AFS_LUSTRE: [u32; 8] = [
            0x6969,
            0x517b,
            0xff53_4d42,
            0xfe53_4d42,
            0x00c3_6400,
            0x0102_1997,
            0x6b41_4653,
            0x0bd0_0bd0,
        ];

        let kind = fstatfs(folder).map_or(0, |stat| stat.f_type as u32);
        let device = fstat(folder).map_or(0, |stat| stat.st_dev);
        let is_far = kind == FUSE || NFS_SMB_CEPH_9P_AFS_LUSTRE.contains(&kind);
        let cache_caveat = match kind {
            _ if TMPFS_RAMFS.contains(&kind) => Some("the files are in memory, and on no disk"),
            ZFS => Some("ZFS may answer from its own cache; `zpool scrub` reads its disks"),
            _ if is_far => {
                Some("the server or program behind this mount may answer from its cache")
            }
            _ => None,
        };
        let block = format!("/sys/dev/block/{}:{}", major(device), minor(device));
        let spins = major(device) != 0 && spins(block.as_ref());
        Self { is_far, spins, honours_direct: EXT4_XFS.contains(&kind), cache_caveat }
    }
}

/// Whether the block device with this folder in sysfs is on a real disk that spins. Virtual disks
/// often claim to spin, so the claim counts only from a drive that a hypervisor has not made up.
#[cfg(target_os = "linux")]
fn spins(device: &std::path::Path) -> bool {
    use std::fs;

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
        || members
            .iter()
            .any(|member| spins(&disk.join("slaves").join(super::sys::os_name(member))))
}

#[cfg(all(test, target_os = "linux"))]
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
