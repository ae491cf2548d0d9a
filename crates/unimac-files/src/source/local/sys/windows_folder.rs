//! Folders on Windows, by path. Links and junctions are not followed, but nothing guards against
//! one that replaces a file or a parent folder during the run.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::io::ErrorKind::{InvalidFilename, NotFound, PermissionDenied, Unsupported};
use std::os::windows::fs::{FileTypeExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::path::{Component, Path, PathBuf, Prefix};
use std::time::Duration;

use sha2::{Digest, Sha256};
use windows_sys::Win32::Foundation::{
    ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, ERROR_PRIVILEGE_NOT_HELD,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES,
    FILE_WRITE_ATTRIBUTES,
};

use super::windows_calls::{free_space, move_file};
use super::windows_file::{Owner, facts_of, mode_of, os_name, set_mode, with_slash};
use crate::model::entry::{Described, Facts, Kind};
use crate::model::time::Time;
use crate::model::trouble::Trouble;

/// A verbatim (`\\?\`) path, which has no length limit and no reserved names.
pub struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::canonicalize(path).map(Self)
    }

    pub fn reach(path: &Path) -> io::Result<Self> {
        Self::open(path)
    }

    /// The folder at `path`, which is relative and not empty.
    pub fn descend(&self, path: &[u8]) -> io::Result<Self> {
        path.split(|&byte| byte == b'/').try_fold(Self(self.0.clone()), |folder, name| {
            let is_folder = folder.describe(name)?.0.is_dir();
            if is_folder {
                folder.child(name).map(Self)
            } else {
                Err(io::ErrorKind::NotADirectory.into())
            }
        })
    }

    /// A colon would name a stream of another file, a backslash a file in another folder, and bytes
    /// that are no text would be changed.
    fn child(&self, name: &[u8]) -> io::Result<PathBuf> {
        let spelt = os_name(name);
        if name.contains(&b'\\') || name.contains(&b':') || spelt.as_encoded_bytes() != name {
            return Err(InvalidFilename.into());
        }
        Ok(self.0.join(spelt))
    }

    /// Where `name` is. Nothing has a name that Windows cannot hold.
    fn find(&self, name: &[u8]) -> io::Result<(PathBuf, fs::Metadata)> {
        match self.child(name).and_then(|path| fs::symlink_metadata(&path).map(|it| (path, it))) {
            Err(error) if error.kind() == InvalidFilename => Err(NotFound.into()),
            found => found,
        }
    }

    /// A drive letter that stands for a share has been resolved to the share's name.
    pub fn is_on_server(&self) -> bool {
        let Some(Component::Prefix(start)) = self.0.components().next() else { return false };
        matches!(start.kind(), Prefix::VerbatimUNC(..))
    }

    pub fn names(&self) -> io::Result<Vec<Box<[u8]>>> {
        fs::read_dir(&self.0)?
            .map(|entry| Ok(entry?.file_name().into_encoded_bytes().into()))
            .collect()
    }

    pub fn describe(&self, name: &[u8]) -> io::Result<Described> {
        let (path, metadata) = self.find(name)?;
        if metadata.is_symlink() {
            return Ok((Kind::Link(portable(&fs::read_link(path)?)), None));
        }
        let kind = if metadata.is_dir() { Kind::Dir } else { Kind::File(facts_of(&metadata)) };
        Ok((kind, Some(mode_of(&metadata))))
    }

    /// The file that the link `name` leads to, if it leads to one.
    pub fn describe_linked_file(&self, name: &[u8]) -> io::Result<Option<Described>> {
        let file = match fs::metadata(self.child(name)?) {
            Err(error) if error.kind() == NotFound => return Ok(None),
            file => file?,
        };
        let facts = Facts { linked: true, ..facts_of(&file) };
        Ok(file.is_file().then(|| (Kind::File(facts), Some(mode_of(&file)))))
    }

    pub fn ownership(&self, name: &[u8]) -> Option<(Owner, u16)> {
        Some((Owner, self.describe(name).ok()?.1?))
    }

    pub fn heir(&self) -> Option<Owner> {
        None
    }

    pub fn give_folder(&self, _name: &[u8], _: Owner) {}

    /// `FILE_FLAG_OPEN_REPARSE_POINT` would keep a link from being followed. But it turns off all
    /// "normal reparse point processing" (the documentation of `CreateFileW`), and so could give the
    /// stub of a deduplicated or OneDrive file. So links are looked for first.
    pub fn open_file(&self, name: &[u8], follow: bool) -> io::Result<File> {
        let path = self.child(name)?;
        if !follow && fs::symlink_metadata(&path)?.is_symlink() {
            return Err(io::Error::other("it was replaced during the run"));
        }
        File::open(path)
    }

    pub fn open_to_adjust(&self, name: &[u8]) -> io::Result<File> {
        open_to_adjust(&self.child(name)?)
    }

    pub fn open_to_write(&self, name: &[u8]) -> io::Result<File> {
        File::options().write(true).open(self.child(name)?)
    }

    pub fn create(&self, name: &[u8], _mode: u16) -> io::Result<File> {
        File::create_new(self.child(name)?)
    }

    pub fn create_nameless(&self, _mode: u16) -> Option<File> {
        None
    }

    pub fn link(&self, _file: &File, _name: &[u8]) -> io::Result<()> {
        Err(Unsupported.into())
    }

    pub fn rename(&self, from: &[u8], to: &[u8]) -> io::Result<()> {
        let (from, to) = (self.child(from)?, self.child(to)?);
        if is_link_to_folder(&to) {
            fs::remove_dir(&to)?;
        }
        unprotected(&to, || fs::rename(&from, &to))
    }

    /// Fails if `to` is taken.
    pub fn move_to(&self, from: &[u8], folder: &Self, to: &[u8]) -> io::Result<()> {
        move_file(&self.child(from)?, &folder.child(to)?)
    }

    pub fn hard_link(&self, from: &[u8], folder: &Self, to: &[u8]) -> io::Result<()> {
        fs::hard_link(self.child(from)?, folder.child(to)?)
    }

    /// When it was made, if the file system keeps that, and its inode number.
    pub fn birth(&self) -> io::Result<(Option<Time>, Option<u64>)> {
        Ok((self.0.metadata()?.created().ok().map(Time::from), None))
    }

    /// The bytes that this user can still write to its file system.
    pub fn room(&self) -> io::Result<u64> {
        free_space(&self.0)
    }

    pub fn remove(&self, name: &[u8], is_folder: bool) -> io::Result<()> {
        let (path, metadata) = self.find(name)?;
        match is_folder || metadata.file_type().is_symlink_dir() {
            true => unprotected(&path, || fs::remove_dir(&path)),
            false => unprotected(&path, || fs::remove_file(&path)),
        }
    }

    pub fn make_folder(&self, name: &[u8]) -> io::Result<()> {
        fs::create_dir(self.child(name)?)
    }

    /// A link resolves only if its target has backslashes. One whose target is not there yet is
    /// taken to be a link to a file.
    pub fn make_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        let (path, target) = (self.child(name)?, os_name(&with_slash(b'\\', target)));
        let make = if self.0.join(&target).is_dir() { symlink_dir } else { symlink_file };
        make(target, path).map_err(|error| match error.raw_os_error().map(i32::cast_unsigned) {
            // The last is for users who are no administrators, and have not turned on Developer Mode.
            Some(ERROR_INVALID_FUNCTION | ERROR_NOT_SUPPORTED | ERROR_PRIVILEGE_NOT_HELD) => {
                Unsupported.into()
            }
            _ => error,
        })
    }

    pub fn make_fifo(&self, _name: &[u8]) -> io::Result<()> {
        Err(Unsupported.into())
    }

    pub fn device(&self) -> io::Result<u64> {
        Ok(0)
    }

    /// Makes changes to its names durable, where the file system can.
    pub fn sync(&self) -> io::Result<()> {
        let folder =
            OpenOptions::new().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(&self.0);
        match folder.and_then(|folder| folder.sync_all()) {
            Err(error) if Trouble::of(&error) != Trouble::Broken => Ok(()),
            result => result,
        }
    }

    pub fn sync_file_system(&self) -> io::Result<()> {
        self.sync()
    }

    /// The folder's lock, or `None` if somebody else holds it for longer than `patience`. Only a file
    /// can be locked, so an empty one in this user's temporary folder stands for the folder.
    pub fn lock(&self, patience: Duration) -> io::Result<Option<File>> {
        let digest = Sha256::digest(self.0.as_os_str().as_encoded_bytes());
        let name = format!("unimac-{:x}.lock", base16ct::HexDisplay(&digest[..8]));
        let path = std::env::temp_dir().join(name);
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
        Ok(super::lock(&file, patience)?.then_some(file))
    }
}

/// Windows has no write protection for folders: it only marks them.
pub struct Writable;

impl Writable {
    pub fn new(_folder: &Folder) -> io::Result<Self> {
        Ok(Self)
    }
}

/// Does `change`, which replaces or removes what is at `path`, even if that is read-only.
fn unprotected(path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let protect = |mode| set_mode(&open_to_adjust(path)?, mode);
    let is_read_only = || fs::symlink_metadata(path).is_ok_and(|old| old.permissions().readonly());
    match change() {
        Err(error) if error.kind() == PermissionDenied && is_read_only() => {
            protect(0o644)?;
            change().inspect_err(|_| _ = protect(0o444))
        }
        result => result,
    }
}

fn open_to_adjust(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .access_mode(FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES)
        .custom_flags(FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_BACKUP_SEMANTICS)
        .open(path)
}

/// A link to a folder is removed as a folder is, and no rename replaces it.
fn is_link_to_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|link| link.file_type().is_symlink_dir())
}

/// A link's target as a manifest has it: with `/` between its components, unless it names a drive
/// or a server, and so means nothing on another system.
fn portable(target: &Path) -> Vec<u8> {
    let bytes = target.as_os_str().as_encoded_bytes();
    match target.components().next() {
        Some(Component::Prefix(_)) => bytes.into(),
        _ => with_slash(b'/', bytes),
    }
}

#[test]
fn a_target_is_recorded_as_other_systems_write_it() {
    assert_eq!(portable(r"..\2026\a.jpg".as_ref()), b"../2026/a.jpg");
    assert_eq!(portable(r"D:\2026\a.jpg".as_ref()), br"D:\2026\a.jpg");
    assert!(super::is_same_target(br"..\a", b"../a") && !super::is_same_target(b"../a", b"../b"));
}
