//! Telling that a folder is meant to be on a disk that is not mounted.

use std::fs;
use std::path::{Path, PathBuf};

use crate::source::local::spelling::is_mount_point;

/// Where systems mount disks, and how many levels below that a disk may be.
const USUAL: [(&str, usize); 4] = [("/mnt", 1), ("/media", 2), ("/run/media", 2), ("/Volumes", 1)];

/// The mount point above `path` that has no disk: one of `known`, one in `fstab`, or a folder where
/// systems mount disks that is empty or not there. A folder below it that the user has made counts as
/// meant. `path` is absolute, and free of links.
pub fn unmounted_above(path: &Path, known: &[PathBuf]) -> Option<PathBuf> {
    let fstab = fs::read_to_string("/etc/fstab").unwrap_or_default();
    let points = Vec::from_iter(known.iter().cloned().chain(mount_points(&fstab)));
    let is_bare = |folder: &&Path| folder.parent().is_some() && !is_mount_point(folder);
    // A disk that is mounted further down is the one that counts.
    let mut above = path.ancestors().take_while(is_bare);
    let listed = above.clone().find(|folder| points.iter().any(|point| point == folder));
    let is_empty = |folder: &Path| {
        fs::read_dir(folder).map_or(!folder.exists(), |mut entries| entries.next().is_none())
    };
    let depth = |folder: &Path| {
        USUAL
            .iter()
            .find_map(|&(top, most)| Some((folder.strip_prefix(top).ok()?.iter().count(), most)))
    };
    let is_usual = |folder: &&Path| {
        depth(folder).is_some_and(|(depth, most)| (1..=most).contains(&depth)) && is_empty(folder)
    };
    let is_on_a_disk = || {
        path.ancestors().any(|folder| {
            depth(folder).is_some_and(|(depth, _)| depth > 0) && is_mount_point(folder)
        })
    };
    let usual = || above.by_ref().filter(is_usual).last().filter(|_| cfg!(unix) && !is_on_a_disk());
    listed.or_else(usual).filter(|mount| *mount == path || !path.exists()).map(Into::into)
}

/// The second field of each line, as fstab(5) escapes it.
fn mount_points(fstab: &str) -> impl Iterator<Item = PathBuf> {
    let fields = fstab
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .filter_map(|line| line.split_whitespace().nth(1));
    fields.map(|field| field.replace("\\040", " ").replace("\\011", "\t").into())
}

#[test]
fn fstab_is_read_with_its_comments_and_escapes() {
    let fstab = "# <file system> /not/this\n\nUUID=1 /\text4 defaults 0 1\n LABEL=usb /srv/My\\040Disk/ exfat noauto\n";
    assert_eq!(Vec::from_iter(mount_points(fstab)), [Path::new("/"), Path::new("/srv/My Disk")]);
}
