//! Telling whether two paths are one file. Their spellings may differ by links, by bind mounts, and
//! on some file systems by letter case or Unicode normalisation.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use super::sys;
use crate::model::name::{Name, fold};

/// The name by which a walk of the tree at `root` would find `path`, if it would. Both are absolute
/// and free of links. `path` need not exist.
pub fn name_within(root: &Path, path: &Path) -> Option<Name> {
    let top = path.ancestors().find(|folder| is_same(folder, root))?;
    let mut spelt = top.to_owned();
    for component in path.strip_prefix(top).ok()? {
        spelt.push(as_listed(&spelt, component));
    }
    Name::from_path(spelt.strip_prefix(top).ok()?)
}

/// Whether two absolute paths without links are one place.
pub fn is_same(a: &Path, b: &Path) -> bool {
    let id = |path| sys::identity(path);
    // Some mounts give each spelling an inode number of its own.
    let is_one_name = || {
        let folded = |path: &Path| fold(path.as_os_str().as_encoded_bytes());
        folded(a) == folded(b) && as_stored(a) == as_stored(b)
    };
    a == b || id(a).is_some_and(|ours| id(b) == Some(ours)) || is_one_name()
}

fn as_stored(path: &Path) -> PathBuf {
    path.iter().fold(PathBuf::new(), |folder, component| folder.join(as_listed(&folder, component)))
}

/// How `folder` lists what it finds under `name`.
pub fn as_listed(folder: &Path, name: &OsStr) -> OsString {
    let exists = |name: &OsStr| fs::symlink_metadata(folder.join(name)).is_ok();
    // A folder that keeps letter case apart need not be listed, which could take long.
    let other_case = name.to_str().filter(|text| text.is_ascii()).map(|text| {
        if text.bytes().any(|byte| byte.is_ascii_lowercase()) {
            text.to_uppercase()
        } else {
            text.to_lowercase()
        }
    });
    if other_case.is_some_and(|other| *other == *name || !exists(other.as_ref())) || !exists(name) {
        return name.into();
    }
    let folded = fold(name.as_encoded_bytes());
    let listed = sys::Folder::open(folder).and_then(|folder| folder.names()).unwrap_or_default();
    let alike =
        listed.iter().filter(|listed| fold(listed) == folded).map(|listed| sys::os_name(listed));
    alike.min_by_key(|listed| listed != name).unwrap_or_else(|| name.into())
}

/// `path` made absolute and free of links, as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let real =
        |known: &Path| Some(fs::canonicalize(known).ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(real).map_or(path.clone(), |real| real.components().collect())
}

/// Whether something is mounted on this folder, as far as the system tells: another file system, or
/// another part of the same one.
pub fn is_mount_point(folder: &Path) -> bool {
    let device = |path| Some(sys::identity(path)?[0]);
    let devices = device(folder).zip(folder.parent().and_then(device));
    devices.is_some_and(|(own, above)| own != above || sys::is_mount_root(folder))
}
