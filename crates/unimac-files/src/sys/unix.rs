//! Unix. Every name is opened relative to an open folder and never through a symlink, so paths have
//! no length limit, and swapping a folder for a link leads nowhere.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, openat, readlinkat, statat};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use tempfile::NamedTempFile;

use super::{Child, TEMPORARY_PREFIX};
use crate::manifest::{Kind, Special};

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);
/// Opening does not wait, should the file have become a FIFO.
const FILE: OFlags =
    OFlags::RDONLY.union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

pub struct Folder(OwnedFd);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(openat(CWD, path, FOLDER, Mode::empty())?))
    }

    /// The folder at `path`, which is relative and not empty.
    pub fn descend(&self, path: &[u8]) -> io::Result<Self> {
        let (mut folder, mut rest) = (None::<Self>, path);
        loop {
            let (next, used) = step(folder.as_ref().unwrap_or(self).0.as_fd(), rest)?;
            match rest.get(used + 1..) {
                Some(further) => (folder, rest) = (Some(Self(next)), further),
                None => return Ok(Self(next)),
            }
        }
    }

    pub fn open_file(&self, name: &[u8]) -> io::Result<File> {
        Ok(openat(&self.0, name, FILE | OFlags::NOFOLLOW, Mode::empty()).map_err(explain)?.into())
    }

    pub fn list(&self, modes: bool) -> io::Result<Vec<Child>> {
        let mut children = Vec::new();
        for entry in Dir::read_from(&self.0)? {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            if name != b"." && name != b".." {
                children.push((name.into(), self.describe(name, entry.file_type(), modes)));
            }
        }
        Ok(children)
    }

    fn describe(
        &self,
        name: &[u8],
        mut file_type: FileType,
        modes: bool,
    ) -> io::Result<(Kind<()>, Option<u16>)> {
        let mut mode = None;
        if modes || file_type == FileType::Unknown {
            let raw = statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode;
            file_type = FileType::from_raw_mode(raw);
            mode = modes.then_some((raw & 0o7777) as _);
        }
        let kind = match file_type {
            FileType::RegularFile => Kind::File(()),
            FileType::Directory => Kind::Dir,
            FileType::Symlink => {
                return Ok((Kind::Link(readlinkat(&self.0, name, [])?.into_bytes()), None));
            }
            FileType::Fifo => Kind::Special(Special::Fifo),
            FileType::Socket => Kind::Special(Special::Socket),
            FileType::CharacterDevice => Kind::Special(Special::Char),
            FileType::BlockDevice => Kind::Special(Special::Block),
            FileType::Unknown => return Err(io::Error::other("unknown type of file")),
        };
        Ok((kind, mode))
    }
}

/// Opens one or more leading components of `path`, and says how many bytes they have.
fn step(from: BorrowedFd<'_>, path: &[u8]) -> io::Result<(OwnedFd, usize)> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{ResolveFlags, openat2};

        const PATH_MAX: usize = 4096;
        let used =
            path.get(..PATH_MAX).map_or(Some(path.len()), |head| memchr::memrchr(b'/', head));
        let open =
            |used| openat2(from, &path[..used], FOLDER, Mode::empty(), ResolveFlags::NO_SYMLINKS);
        // Older kernels and some sandboxes refuse the call; the slow way below also finds any error.
        if let Some(opened) = used.and_then(|used| Some((open(used).ok()?, used))) {
            return Ok(opened);
        }
    }
    let used = memchr::memchr(b'/', path).unwrap_or(path.len());
    Ok((
        openat(from, &path[..used], FOLDER | OFlags::NOFOLLOW, Mode::empty()).map_err(explain)?,
        used,
    ))
}

/// The walk saw a file or a folder there, so these two errors mean that something took its place.
fn explain(errno: Errno) -> io::Error {
    match errno {
        Errno::LOOP | Errno::NOTDIR => {
            io::Error::other("it or a folder above it was replaced during the run")
        }
        _ => errno.into(),
    }
}

/// Opens a file without waiting for a FIFO's writer, and without following a link at its end.
pub fn open_untrusted(path: &Path) -> io::Result<File> {
    Ok(openat(CWD, path, FILE | OFlags::NOFOLLOW, Mode::empty())?.into())
}

/// Says that all of `file` will be read, so that the system may read further ahead.
pub fn read_ahead(_file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::Sequential);
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub fn mode(file: &Metadata) -> u16 {
    (file.mode() & 0o7777) as u16
}

/// Something that changes when a file is written or replaced.
#[derive(PartialEq)]
pub struct Stamp([u64; 2], [i64; 4]);

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self(
            [file.ino(), file.len()],
            [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()],
        )
    }
}

/// The most threads that can each keep a few files open.
pub fn max_threads() -> usize {
    let open_files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    usize::try_from(open_files.saturating_sub(16) / 3).unwrap_or(usize::MAX).max(1)
}

/// A new file in `folder`, with permission bits `mode` less the umask.
pub fn temporary_file(folder: &Path, mode: u16) -> io::Result<NamedTempFile> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut failure = None;
    let create = |path: &Path| {
        let opened = openat(CWD, path, flags, Mode::from_raw_mode(mode as _));
        Ok(opened.inspect_err(|&errno| failure = Some(errno))?.into())
    };
    // The crate's error would name the temporary file, which means nothing to the user.
    let made = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, create);
    made.map_err(|error| failure.map_or(error, Into::into))
}

#[cfg(target_os = "linux")]
pub fn nameless_file(folder: &Path) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::TMPFILE | OFlags::CLOEXEC;
    Ok(openat(CWD, folder, flags, Mode::from_raw_mode(0o666))?.into())
}

/// A file that `fill` has written before it gets its temporary name, so that a kill leaves nothing
/// behind. `None` where the system cannot do that.
#[cfg(target_os = "linux")]
pub fn filled_unseen(
    folder: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<Option<tempfile::TempPath>> {
    use std::os::fd::AsRawFd;

    let Ok(mut file) = nameless_file(folder) else { return Ok(None) };
    fill(&mut file)?;
    let source = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link =
        |path: &Path| Ok(rustix::fs::linkat(CWD, &source, CWD, path, AtFlags::SYMLINK_FOLLOW)?);
    let linked = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, link);
    Ok(linked.ok().map(NamedTempFile::into_temp_path))
}

/// Makes a rename in `folder` durable, where the file system can.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};

    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        result => result,
    }
}
