//! Open files on Windows.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind::Unsupported};
use std::ops::Range;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use windows_sys::Win32::Storage::FileSystem::{FILE_ATTRIBUTE_COMPRESSED, FILE_FLAG_NO_BUFFERING};

use super::windows_calls::reopen;
use crate::model::entry::Facts;
use crate::model::time::Time;

/// Files take the access rules of their folder, so there is no owner to keep.
#[derive(Clone, Copy)]
pub struct Owner;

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

pub(super) fn facts_of(file: &Metadata) -> Facts {
    const TICKS: u64 = 10_000_000;
    const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
    let ticks = file.last_write_time();
    let seconds = (ticks / TICKS) as i64 - SECONDS_FROM_1601_TO_1970;
    let time = Some(Time { seconds, nanos: (ticks % TICKS * 100) as u32 });
    let version = file.creation_time().to_le_bytes()[..].into();
    Facts { size: file.len(), time, version, ..Facts::default() }
}

/// Of the permission bits, Windows has only "read-only".
pub(super) fn mode_of(file: &Metadata) -> u16 {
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

pub fn is_mount_root(_folder: &Path) -> bool {
    false
}

/// Whether two links have one target. Either slash parts its components.
pub fn is_same_target(a: &[u8], b: &[u8]) -> bool {
    with_slash(b'/', a) == with_slash(b'/', b)
}

pub(super) fn with_slash(slash: u8, path: &[u8]) -> Vec<u8> {
    path.iter().map(|&byte| if matches!(byte, b'/' | b'\\') { slash } else { byte }).collect()
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub fn next_data(_file: &File, offset: u64) -> Range<u64> {
    offset..u64::MAX
}

pub fn advise(_file: &File, _read_ahead: bool) {}

/// Turns direct reads on or off, and says whether that worked. It takes a new handle.
pub fn set_direct(file: &mut File, is_on: bool) -> bool {
    reopen(file, if is_on { FILE_FLAG_NO_BUFFERING } else { 0 }).map(|new| *file = new).is_ok()
}

/// NTFS unpacks a compressed file in the cache, whatever the handle says.
pub fn reads_directly(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.file_attributes() & FILE_ATTRIBUTE_COMPRESSED == 0)
}

/// Windows has no call for this, or for the next.
pub fn evict(_file: &File) -> bool {
    false
}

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
