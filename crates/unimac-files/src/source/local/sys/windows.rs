//! Windows, by path. Links and junctions are not followed, but nothing guards against one that
//! replaces a file or a parent folder during the run.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind::Unsupported};
use std::ops::Range;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use crate::model::entry::{Described, Facts, Kind};
use crate::model::time::Time;

const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
const FILE_WRITE_ATTRIBUTES: u32 = 0x0100;
const FILE_READ_ATTRIBUTES: u32 = 0x0080;

/// Files take the access rules of their folder, so there is no owner to keep.
#[derive(Clone, Copy)]
pub struct Owner;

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

    fn child(&self, name: &[u8]) -> io::Result<PathBuf> {
        if name.contains(&b'\\') || name.contains(&b':') {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        Ok(self.0.join(os_name(name)))
    }

    pub fn names(&self) -> io::Result<Vec<Box<[u8]>>> {
        fs::read_dir(&self.0)?
            .map(|entry| Ok(entry?.file_name().into_encoded_bytes().into()))
            .collect()
    }

    pub fn describe(&self, name: &[u8]) -> io::Result<Described> {
        let path = self.child(name)?;
        let metadata = fs::symlink_metadata(&path)?;
        if metadata.is_symlink() {
            return Ok((
                Kind::Link(fs::read_link(path)?.into_os_string().into_encoded_bytes()),
                None,
            ));
        }
        let kind = if metadata.is_dir() { Kind::Dir } else { Kind::File(facts_of(&metadata)) };
        Ok((kind, Some(mode_of(&metadata))))
    }

    /// The file that the link `name` leads to, if it leads to one.
    pub fn describe_linked_file(&self, name: &[u8]) -> io::Result<Option<Described>> {
        let file = match fs::metadata(self.child(name)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let facts = Facts { linked: true, ..facts_of(&file) };
        Ok(file.is_file().then(|| (Kind::File(facts), Some(mode_of(&file)))))
    }

    pub fn ownership(&self, name: &[u8]) -> Option<(Owner, u16)> {
        Some((Owner, self.describe(name).ok()?.1?))
    }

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
        OpenOptions::new()
            .access_mode(FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES)
            .custom_flags(FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_BACKUP_SEMANTICS)
            .open(self.child(name)?)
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
        fs::rename(self.child(from)?, self.child(to)?)
    }

    /// Fails if `to` is taken.
    pub fn move_to(&self, from: &[u8], folder: &Self, to: &[u8]) -> io::Result<()> {
        match folder.describe(to) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                std::fs::rename(self.0.join(os_name(from)), folder.0.join(os_name(to)))
            }
            found => Err(found.err().unwrap_or(io::ErrorKind::AlreadyExists.into())),
        }
    }

    pub fn hard_link(&self, from: &[u8], folder: &Self, to: &[u8]) -> io::Result<()> {
        std::fs::hard_link(self.0.join(os_name(from)), folder.0.join(os_name(to)))
    }

    /// When it was made, if the file system keeps that, and its inode number.
    pub fn birth(&self) -> io::Result<(Option<Time>, Option<u64>)> {
        Ok((self.0.metadata()?.created().ok().map(Time::from), None))
    }

    /// The bytes that this user can still write to its file system.
    pub fn room(&self) -> io::Result<u64> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn remove(&self, name: &[u8], is_folder: bool) -> io::Result<()> {
        if is_folder {
            fs::remove_dir(self.child(name)?)
        } else {
            fs::remove_file(self.child(name)?)
        }
    }

    pub fn make_folder(&self, name: &[u8]) -> io::Result<()> {
        fs::create_dir(self.child(name)?)
    }

    pub fn make_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        let (path, target) = (self.child(name)?, os_name(target));
        match self.0.join(&target).is_dir() {
            true => std::os::windows::fs::symlink_dir(target, path),
            false => std::os::windows::fs::symlink_file(target, path),
        }
    }

    pub fn make_fifo(&self, _name: &[u8]) -> io::Result<()> {
        Err(Unsupported.into())
    }

    pub fn device(&self) -> io::Result<u64> {
        Ok(0)
    }

    /// Windows has no call for this, or for the next.
    pub fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    pub fn sync_file_system(&self) -> io::Result<()> {
        Ok(())
    }

    pub fn lock(&self, _patience: Duration) -> io::Result<Option<File>> {
        Err(Unsupported.into())
    }
}

/// WTF-8 is UTF-8 in which an unpaired surrogate has the three bytes of its code point.
pub fn os_name(mut bytes: &[u8]) -> OsString {
    let mut wide = Vec::new();
    while let Some(chunk) = bytes.utf8_chunks().next() {
        wide.extend(chunk.valid().encode_utf16());
        let &[a, b, c, ref rest @ ..] = &bytes[chunk.valid().len()..] else { break };
        wide.push(u16::from(a) << 12 | u16::from(b & 0x3f) << 6 | u16::from(c & 0x3f));
        bytes = rest;
    }
    OsString::from_wide(&wide)
}

fn facts_of(file: &Metadata) -> Facts {
    const TICKS: u64 = 10_000_000;
    const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
    let ticks = file.last_write_time();
    let seconds = (ticks / TICKS) as i64 - SECONDS_FROM_1601_TO_1970;
    let time = Some(Time { seconds, nanos: (ticks % TICKS * 100) as u32 });
    let version = file.creation_time().to_le_bytes()[..].into();
    Facts { size: file.len(), time, version, ..Facts::default() }
}

/// Of the permission bits, Windows has only "read-only".
fn mode_of(file: &Metadata) -> u16 {
    let writable = if file.permissions().readonly() { 0 } else { 0o200 };
    writable | if file.is_dir() { 0o555 } else { 0o444 }
}

/// `None` if it is not a regular file.
pub fn facts(file: &File) -> io::Result<Option<Facts>> {
    let metadata = file.metadata()?;
    Ok(metadata.is_file().then(|| facts_of(&metadata)))
}

/// Canonical paths have one spelling here, so they serve in place of this.
pub fn identity(_path: &Path) -> Option<[u64; 2]> {
    None
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub fn next_data(_file: &File, offset: u64) -> Range<u64> {
    offset..u64::MAX
}

/// Windows takes advice about its cache only when a file is opened. So these four do nothing.
pub fn advise(_file: &File, _read_ahead: bool) {}

pub fn set_direct(_file: &File, _is_on: bool) -> bool {
    false
}

pub fn evict(_file: &File) {}

pub fn write_behind(_file: &File, _range: Range<u64>) {}

pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

pub fn set_owner(_file: &File, _: Owner) -> bool {
    true
}

pub fn set_mode(file: &File, mode: u16) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

pub fn set_time(file: &File, Time { seconds, nanos }: Time) -> io::Result<()> {
    let whole = Duration::from_secs(seconds.unsigned_abs());
    let time =
        if seconds < 0 { UNIX_EPOCH.checked_sub(whole) } else { UNIX_EPOCH.checked_add(whole) };
    let time = time.and_then(|time| time.checked_add(Duration::from_nanos(nanos.into())));
    file.set_modified(time.ok_or(Unsupported)?)
}

pub fn take_after(file: &File, old: &Metadata) {
    _ = file.set_permissions(old.permissions());
}

pub fn max_threads() -> usize {
    usize::MAX
}
