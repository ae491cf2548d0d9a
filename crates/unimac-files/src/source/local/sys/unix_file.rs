//! Open files on Unix.
#![allow(clippy::unnecessary_cast, reason = "the fields of `stat` differ in type between systems")]

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata, Permissions};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{self, FileType, SeekFrom, Stat, Timespec, Timestamps};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use crate::model::entry::Facts;
use crate::model::time::Time;

/// A user and a group.
pub type Owner = (u32, u32);

pub(super) fn facts_of(stat: &Stat) -> Facts {
    let size = stat.st_size as u64;
    let nanos = (stat.st_mtime_nsec as u32).min(999_999_999);
    let changed = (stat.st_ctime as i128) << 64 | stat.st_ctime_nsec as i128;
    Facts {
        size,
        time: Some(Time { seconds: stat.st_mtime as i64, nanos }),
        version: changed.to_le_bytes().into(),
        inode: (stat.st_nlink > 1).then_some([stat.st_dev as u64, stat.st_ino as u64]),
        // Small files may live in their inode, and have no blocks.
        sparse: (stat.st_blocks as u64).saturating_mul(512).saturating_add(64 << 10) <= size,
        linked: false,
    }
}

pub(super) fn mode_of(stat: &Stat) -> u16 {
    (stat.st_mode & 0o7777) as u16
}

/// `None` if it is not a regular file.
pub fn facts(file: &File) -> io::Result<Option<Facts>> {
    let stat = fs::fstat(file)?;
    Ok(FileType::from_raw_mode(stat.st_mode).is_file().then(|| facts_of(&stat)))
}

pub fn identity(path: &Path) -> Option<[u64; 2]> {
    std::fs::symlink_metadata(path).ok().map(|file| [file.dev(), file.ino()])
}

/// Whether a mount begins at this folder. Linux tells that from 5.8 on.
pub fn is_mount_root(_folder: &Path) -> bool {
    #[cfg(target_os = "linux")]
    return fs::statx(fs::CWD, _folder, fs::AtFlags::SYMLINK_NOFOLLOW, fs::StatxFlags::empty())
        .is_ok_and(|stat| stat.stx_attributes.contains(fs::StatxAttributes::MOUNT_ROOT));
    #[cfg(not(target_os = "linux"))]
    false
}

/// Whether two links have one target.
pub fn is_same_target(a: &[u8], b: &[u8]) -> bool {
    a == b
}

pub fn os_name(name: &[u8]) -> OsString {
    OsStr::from_bytes(name).into()
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

/// The first run of data from `offset` on. Where holes cannot be found, that is all the rest.
pub fn next_data(file: &File, offset: u64) -> Range<u64> {
    match fs::seek(file, SeekFrom::Data(offset)) {
        Ok(start) => start..fs::seek(file, SeekFrom::Hole(start)).unwrap_or(u64::MAX),
        Err(Errno::NXIO) => u64::MAX..u64::MAX,
        Err(_) => offset..u64::MAX,
    }
}

/// Says whether the system should read further ahead than usual, or not at all.
pub fn advise(_file: &File, _read_ahead: bool) {
    #[cfg(target_os = "linux")]
    let _ = match _read_ahead {
        true => fs::fadvise(_file, 0, None, fs::Advice::Sequential),
        false => fs::fadvise(_file, 0, None, fs::Advice::Random),
    };
}

/// Turns direct reads on or off, and says whether the system accepted that.
pub fn set_direct(_file: &mut File, _is_on: bool) -> bool {
    #[cfg(target_os = "linux")]
    return fs::fcntl_setfl(_file, if _is_on { fs::OFlags::DIRECT } else { fs::OFlags::empty() })
        .is_ok();
    #[cfg(target_vendor = "apple")]
    return fs::fcntl_nocache(_file, _is_on).is_ok();
    #[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
    false
}

/// Whether the system says that a direct read of this very file passes the cache by. Linux can from
/// 6.1 on. macOS serves even a direct read from the pages that it has.
pub fn reads_directly(_file: &File) -> bool {
    #[cfg(target_os = "linux")]
    return fs::statx(_file, c"", fs::AtFlags::EMPTY_PATH, fs::StatxFlags::DIOALIGN).is_ok_and(
        |stat| stat.stx_mask & fs::StatxFlags::DIOALIGN.bits() != 0 && stat.stx_dio_mem_align != 0,
    );
    #[cfg(not(target_os = "linux"))]
    false
}

/// Drops the file from the cache, and says whether the system accepted that. What is not on the
/// disk yet must get there first.
#[cfg(target_os = "linux")]
pub fn evict(file: &File) -> bool {
    _ = file.sync_data();
    fs::fadvise(file, 0, None, fs::Advice::DontNeed).is_ok()
}

/// macOS has no call for that, but drops the pages of a mapping that is invalidated.
#[cfg(target_vendor = "apple")]
#[allow(unsafe_code)]
pub fn evict(file: &File) -> bool {
    use rustix::mm::{MapFlags, MsyncFlags, ProtFlags, mmap, msync, munmap};

    const STEP: u64 = 1 << 30;
    let (Ok(metadata), _) = (file.metadata(), fs::fsync(file)) else { return false };
    (0..metadata.len()).step_by(STEP as usize).all(|offset| {
        let (anywhere, len) = (std::ptr::null_mut(), STEP.min(metadata.len() - offset) as usize);
        // SAFETY: the system chooses the address, and the mapping is never read or written.
        unsafe {
            mmap(anywhere, len, ProtFlags::empty(), MapFlags::SHARED, file, offset)
                .and_then(|map| msync(map, len, MsyncFlags::INVALIDATE).and(munmap(map, len)))
                .is_ok()
        }
    })
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
pub fn evict(_file: &File) -> bool {
    false
}

/// Starts writing `range` out, and drops from the cache what has been written out already.
pub fn write_behind(_file: &File, _range: Range<u64>) {
    #[cfg(target_os = "linux")]
    let _ = {
        let len = std::num::NonZero::new(_range.end - _range.start);
        fs::fadvise(_file, _range.start, len, fs::Advice::DontNeed)
    };
}

/// On macOS, `sync_all` asks for `F_FULLFSYNC`, which SMB and exFAT refuse.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error)
            if cfg!(target_vendor = "apple") && Errno::from_io_error(&error) != Some(Errno::IO) =>
        {
            Ok(fs::fsync(file)?)
        }
        result => result,
    }
}

/// Says whether the file now has that owner.
pub fn set_owner(file: &File, (user, group): Owner) -> bool {
    // Only root can give a file away, but its owner may still set its group.
    fchown(file, Some(user), Some(group))
        .inspect_err(|_| _ = fchown(file, None, Some(group)))
        .is_ok()
}

pub fn set_mode(file: &File, mode: u16) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode.into()))
}

pub fn set_time(file: &File, time: Time) -> io::Result<()> {
    let last_modification = Timespec { tv_sec: time.seconds, tv_nsec: time.nanos as _ };
    // Programs built on FUSE 2, such as exfat-fuse, are not called unless both times are set.
    let last_access = Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW };
    Ok(fs::futimens(file, &Timestamps { last_access, last_modification })?)
}

/// Gives `file` the owner and the access of `old` where that is allowed, but no set-user-id.
pub fn take_after(file: &File, old: &Metadata) {
    set_owner(file, (old.uid(), old.gid()));
    _ = set_mode(file, (old.mode() & 0o777) as u16);
}

/// The most readers that can each keep a few files open, beside as many listers.
pub fn max_threads() -> usize {
    let open_files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    usize::try_from(open_files.saturating_sub(24) / 6).unwrap_or(usize::MAX).max(1)
}
