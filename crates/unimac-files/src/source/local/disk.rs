//! A name for the disk that a folder is on. Two folders with the same one would be lost together.

use std::path::Path;

use crate::model::clock::machine;

/// `folder` is absolute, and free of links.
#[cfg(target_os = "linux")]
pub fn disk_of(folder: &Path) -> Option<String> {
    let mounts = std::fs::read("/proc/self/mountinfo").unwrap_or_default();
    let shared = match linux::mount_of(&String::from_utf8_lossy(&mounts), folder) {
        Some((_, device)) if device.starts_with("/dev/") => {
            linux::drive(Path::new("/"), Path::new(device))
        }
        Some(("zfs", set)) => set.split('/').next().map(|pool| format!("{}, {pool}", machine())),
        Some((_, source)) => linux::server(source).map(|host| format!("server {host}")),
        None => None,
    };
    shared.or_else(|| {
        let (stat, system) = (rustix::fs::stat(folder).ok()?, rustix::fs::statvfs(folder).ok()?);
        Some(format!("{}, device {:x}-{:x}", machine(), stat.st_dev, system.f_fsid))
    })
}

/// Here it is the volume. Its time of birth tells two apart that take turns under one name.
#[cfg(not(target_os = "linux"))]
pub fn disk_of(folder: &Path) -> Option<String> {
    let is_top = |top: &&Path| top.parent().is_none() || super::spelling::is_mount_point(top);
    let top = folder.ancestors().find(is_top)?;
    let born = top.metadata().ok()?.created().ok().and_then(|t| jiff::Timestamp::try_from(t).ok());
    Some(format!("{}, {} of {}", machine(), top.display(), born.unwrap_or_default()))
}

#[cfg(target_os = "linux")]
mod linux {
    use std::path::{Path, PathBuf};

    /// The type and the source of the mount that holds `folder`, by proc_pid_mountinfo(5).
    pub fn mount_of<'a>(mounts: &'a str, folder: &Path) -> Option<(&'a str, &'a str)> {
        let parse = |line: &'a str| {
            let (before, after) = line.split_once(" - ")?;
            let point = before.split(' ').nth(4)?.replace("\\040", " ");
            let mut after = after.split(' ');
            Some((point.len(), after.next()?, after.next()?)).filter(|_| folder.starts_with(point))
        };
        let deepest = mounts.lines().filter_map(parse).max_by_key(|mount| mount.0);
        deepest.map(|(_, kind, source)| (kind, source))
    }

    /// Of `//host/share`, `host:/export` or `user@host:folder`.
    pub fn server(source: &str) -> Option<&str> {
        let host = match source.strip_prefix("//") {
            Some(share) => share.split('/').next()?,
            None => source.rsplit_once(':')?.0,
        };
        host.rsplit('@').next()
    }

    /// The least UUID of a file system on the same drive as `device`. A serial number would not do:
    /// a dock gives its own for every disk that is put in it.
    pub fn drive(root: &Path, device: &Path) -> Option<String> {
        let drive_of = |device: &Path| {
            Some(whole(
                &root.join("sys/class/block").join(device.canonicalize().ok()?.file_name()?),
            ))
        };
        let drive = drive_of(device)??;
        let known = root.join("dev/disk/by-uuid").read_dir().ok()?.flatten();
        let on_it = known.filter(|link| drive_of(&link.path()).flatten().as_ref() == Some(&drive));
        Some(format!("drive {}", on_it.map(|link| link.file_name()).min()?.display()))
    }

    /// Goes from a partition to its drive, and from RAID, LVM or encryption to the first member.
    fn whole(device: &Path) -> Option<PathBuf> {
        let device = device.canonicalize().ok()?;
        let members = device.join("slaves").read_dir().into_iter().flatten().flatten();
        match members.map(|member| member.path()).min() {
            Some(member) => whole(&member),
            None if device.join("partition").exists() => whole(device.parent()?),
            None => Some(device),
        }
    }

    #[test]
    fn the_last_and_deepest_mount_counts() {
        let mounts = "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n\
                      2 1 0:5 / /mnt/My\\040NAS rw shared:1 - nfs4 old:/a rw\n\
                      3 2 0:6 / /mnt/My\\040NAS rw - cifs //me@nas/b rw\n";
        let of = |folder| mount_of(mounts, Path::new(folder)).unwrap();
        assert_eq!(of("/mnt/My NAS2"), ("ext4", "/dev/sda1"));
        assert_eq!(of("/mnt/My NAS/photos"), ("cifs", "//me@nas/b"));
        let servers = ["//me@nas/b", "nas:/a", "me@nas:", "tmpfs"].map(server);
        assert_eq!(servers, [Some("nas"), Some("nas"), Some("nas"), None]);
    }

    #[test]
    fn partitions_and_what_stands_on_them_are_one_drive() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        let link = |from: &str, to: &str| {
            std::fs::create_dir_all(at(from).parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(at(to), at(from)).unwrap();
        };
        for (uuid, path) in [("3", "sda/sda1"), ("2", "sda/sda2"), ("4", "dm-0"), ("1", "sdb")] {
            let name = path.rsplit('/').next().unwrap();
            std::fs::create_dir_all(at(&format!("devices/{path}"))).unwrap();
            link(&format!("sys/class/block/{name}"), &format!("devices/{path}"));
            link(&format!("dev/disk/by-uuid/{uuid}"), &format!("dev/{name}"));
            std::fs::write(at(&format!("dev/{name}")), "").unwrap();
            if name != path {
                std::fs::write(at(&format!("devices/{path}/partition")), "").unwrap();
            }
        }
        link("devices/dm-0/slaves/sda2", "devices/sda/sda2");
        let of = |name| drive(root.path(), &at("dev").join(name)).unwrap();
        assert_eq!(["sda1", "dm-0", "sdb"].map(of), ["drive 2", "drive 2", "drive 1"]);
    }
}
