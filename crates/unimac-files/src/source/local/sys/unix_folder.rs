//! Folders on Unix. Every name is used relative to an open folder and never through a symlink, so
//! paths have no length limit, and swapping a folder for a link leads nowhere.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::fs::{self, AtFlags, CWD, Dir, FileType, Mode, OFlags, openat, statat};
use rustix::io::Errno;

use super::unix_file::{Owner, facts_of, mode_of, set_owner, sync};
use crate::model::entry::{Described, Facts, Kind, Special};
use crate::model::time::Time;

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);
/// Opening does not wait, should the file have become a FIFO.
const FILE: OFlags =
    OFlags::RDONLY.union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

/// Linux gives the holder of a lease, such as Samba, 45 seconds to let go of a file.
const LEASE_PATIENCE: Duration = Duration::from_secs(50);

pub struct Folder(OwnedFd);

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(openat(CWD, path, FOLDER, Mode::empty())?))
    }

    /// For a folder whose names will be used, and which need not allow listing.
    pub fn reach(path: &Path) -> io::Result<Self> {
        match Self::open(path) {
            #[cfg(target_os = "linux")]
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Ok(Self(openat(CWD, path, FOLDER | OFlags::PATH, Mode::empty())?))
            }
            opened => opened,
        }
    }

    /// The folder at `path`, which is relative and not empty.
    pub fn descend(&self, path: &[u8]) -> io::Result<Self> {
        let (mut folder, mut rest) = (None::<Self>, path);
        loop {
            let (next, used) = step(folder.as_ref().unwrap_or(self).as_fd(), rest)?;
            match rest.get(used + 1..) {
                Some(further) => (folder, rest) = (Some(Self(next)), further),
                None => return Ok(Self(next)),
            }
        }
    }

    pub fn names(&self) -> io::Result<Vec<Box<[u8]>>> {
        Ok(self.entries()?.into_iter().map(|(name, _)| name).collect())
    }

    /// Each name, and whether the folder itself says that it is a regular file's.
    pub fn entries(&self) -> io::Result<Vec<(Box<[u8]>, bool)>> {
        let mut entries = Vec::new();
        for entry in Dir::new(self.reopen()?)? {
            let entry = entry?;
            let (name, is_file) = (entry.file_name().to_bytes(), entry.file_type().is_file());
            entries.extend((name != b"." && name != b"..").then(|| (name.into(), is_file)));
        }
        Ok(entries)
    }

    pub fn describe(&self, name: &[u8]) -> io::Result<Described> {
        let stat = statat(self, name, AtFlags::SYMLINK_NOFOLLOW)?;
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => Kind::File(facts_of(&stat)),
            FileType::Directory => Kind::Dir,
            FileType::Symlink => {
                return Ok((Kind::Link(fs::readlinkat(self, name, [])?.into_bytes()), None));
            }
            FileType::Fifo => Kind::Special(Special::Fifo),
            FileType::Socket => Kind::Special(Special::Socket),
            FileType::CharacterDevice => Kind::Special(Special::Char),
            FileType::BlockDevice => Kind::Special(Special::Block),
            FileType::Unknown => return Err(io::Error::other("unknown type of file")),
        };
        Ok((kind, Some(mode_of(&stat))))
    }

    /// The file that the link `name` leads to, if it leads to one.
    pub fn describe_linked_file(&self, name: &[u8]) -> io::Result<Option<Described>> {
        let stat = match statat(self, name, AtFlags::empty()) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NAMETOOLONG) => {
                return Ok(None);
            }
            stat => stat?,
        };
        let facts = Facts { linked: true, ..facts_of(&stat) };
        let is_file = FileType::from_raw_mode(stat.st_mode).is_file();
        Ok(is_file.then(|| (Kind::File(facts), Some(mode_of(&stat)))))
    }

    /// The owner and the mode of `name`, if it is a file.
    pub fn ownership(&self, name: &[u8]) -> Option<(Owner, u16)> {
        let stat = statat(self, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let is_file = FileType::from_raw_mode(stat.st_mode).is_file();
        is_file.then(|| ((stat.st_uid, stat.st_gid), mode_of(&stat)))
    }

    /// Its owner, if that is another user and this one is root.
    pub fn heir(&self) -> Option<Owner> {
        let stat = rustix::process::geteuid().is_root().then(|| fs::fstat(self).ok())??;
        (stat.st_uid != 0).then_some((stat.st_uid, stat.st_gid))
    }

    /// Gives away a folder that has just been made. One that is not empty has taken its place.
    pub fn give_folder(&self, name: &[u8], owner: Owner) {
        if let Ok(folder) = self.descend(name)
            && folder.names().is_ok_and(|names| names.is_empty())
        {
            set_owner(&folder.0.into(), owner);
        }
    }

    pub fn open_file(&self, name: &[u8], follow: bool) -> io::Result<File> {
        let (flags, mut waiting) = (if follow { FILE } else { FILE | OFlags::NOFOLLOW }, None);
        loop {
            match openat(self, name, flags, Mode::empty()) {
                // The holder of a lease has now been asked to give it up.
                Err(Errno::WOULDBLOCK) => {
                    if waiting.get_or_insert_with(Instant::now).elapsed() > LEASE_PATIENCE {
                        return Err(io::Error::other("another program holds a lease on it"));
                    }
                    std::thread::sleep(Duration::from_millis(20));
                }
                opened => return Ok(opened.map_err(explain)?.into()),
            }
        }
    }

    pub fn open_to_adjust(&self, name: &[u8]) -> io::Result<File> {
        self.open_file(name, false)
    }

    pub fn open_to_write(&self, name: &[u8]) -> io::Result<File> {
        Ok(openat(self, name, FILE | OFlags::WRONLY | OFlags::NOFOLLOW, Mode::empty())?.into())
    }

    /// A new file, with permission bits `mode` less the umask.
    pub fn create(&self, name: &[u8], mode: u16) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(openat(self, name, flags, Mode::from_raw_mode(mode as _))?.into())
    }

    /// A new file without a name, where the system can make one.
    pub fn create_nameless(&self, _mode: u16) -> Option<File> {
        #[cfg(target_os = "linux")]
        {
            let flags = OFlags::RDWR | OFlags::TMPFILE | OFlags::CLOEXEC;
            openat(self, ".", flags, Mode::from_raw_mode(_mode.into())).ok().map(Into::into)
        }
        #[cfg(not(target_os = "linux"))]
        None
    }

    /// Gives a nameless file a name that nothing has yet.
    pub fn link(&self, file: &File, name: &[u8]) -> io::Result<()> {
        let source = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
        Ok(fs::linkat(CWD, source, self, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    pub fn rename(&self, from: &[u8], to: &[u8]) -> io::Result<()> {
        Ok(fs::renameat(self, from, self, to)?)
    }

    /// Fails if `to` is taken.
    pub fn move_to(&self, from: &[u8], folder: &Self, to: &[u8]) -> io::Result<()> {
        #[cfg(any(target_os = "linux", target_vendor = "apple"))]
        match fs::renameat_with(self, from, folder, to, fs::RenameFlags::NOREPLACE) {
            // NFS and most FUSE mounts cannot look and rename in one step.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            renamed => return Ok(renamed?),
        }
        match statat(folder, to, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(fs::renameat(self, from, folder, to)?),
            found => Err(found.err().unwrap_or(Errno::EXIST).into()),
        }
    }

    pub fn hard_link(&self, from: &[u8], folder: &Self, to: &[u8]) -> io::Result<()> {
        Ok(fs::linkat(self, from, folder, to, AtFlags::empty())?)
    }

    /// When it was made, if the file system keeps that, and its inode number.
    pub fn birth(&self) -> io::Result<(Option<Time>, Option<u64>)> {
        let metadata = File::from(self.0.try_clone()?).metadata()?;
        let born = metadata.created().ok().map(Time::from).filter(|time| time.seconds > 0);
        Ok((born, Some(std::os::unix::fs::MetadataExt::ino(&metadata))))
    }

    /// The bytes that this user can still write to its file system.
    pub fn room(&self) -> io::Result<u64> {
        let stat = fs::fstatvfs(self)?;
        Ok(stat.f_bavail.saturating_mul(stat.f_frsize))
    }

    pub fn remove(&self, name: &[u8], is_folder: bool) -> io::Result<()> {
        Ok(fs::unlinkat(self, name, if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() })?)
    }

    pub fn make_folder(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::mkdirat(self, name, Mode::from_raw_mode(0o777))?)
    }

    pub fn make_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(target, self, name)?)
    }

    pub fn make_fifo(&self, _name: &[u8]) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        return Ok(fs::mknodat(self, _name, FileType::Fifo, Mode::from_raw_mode(0o666), 0)?);
        #[cfg(not(target_os = "linux"))]
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn device(&self) -> io::Result<u64> {
        Ok(fs::fstat(self)?.st_dev as _)
    }

    /// Makes changes to its names durable, where the file system can.
    pub fn sync(&self) -> io::Result<()> {
        use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};

        match self.reopen().and_then(|folder| sync(&folder.into())) {
            Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
                Ok(())
            }
            result => result,
        }
    }

    pub fn sync_file_system(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        return Ok(fs::syncfs(self.reopen()?)?);
        #[cfg(not(target_os = "linux"))]
        self.sync()
    }

    /// The folder's lock, or `None` if somebody else holds it for longer than `patience`.
    pub fn lock(&self, patience: Duration) -> io::Result<Option<File>> {
        let folder = self.reopen()?.into();
        Ok(super::lock(&folder, patience)?.then_some(folder))
    }

    /// With a position and a lock of its own.
    fn reopen(&self) -> io::Result<OwnedFd> {
        Ok(openat(self, ".", FOLDER, Mode::empty())?)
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

/// A file or a folder was seen there, so these two errors mean that something took its place.
fn explain(errno: Errno) -> io::Error {
    match errno {
        Errno::LOOP | Errno::NOTDIR => io::Error::new(
            io::ErrorKind::NotADirectory,
            "it or a folder above it was replaced during the run",
        ),
        _ => errno.into(),
    }
}
