//! The calls of Windows that the standard library does not offer.

use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Storage::FileSystem::{
    FILE_GENERIC_READ, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, GetDiskFreeSpaceExW,
    MoveFileExW, ReOpenFile,
};

/// Another handle for reading the same file, with these flags of `CreateFileW`.
pub fn reopen(file: &File, flags: u32) -> io::Result<File> {
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the handle is open, and the call gives one that nobody else owns, or the invalid one.
    let handle = unsafe {
        let handle = ReOpenFile(file.as_raw_handle(), FILE_GENERIC_READ, sharing, flags);
        HandleOrInvalid::from_raw_handle(handle)
    };
    OwnedHandle::try_from(handle).map(File::from).map_err(|_| io::Error::last_os_error())
}

/// Renames, and fails if `to` is taken.
pub fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (wide(from), wide(to));
    // SAFETY: both strings end in a NUL, and outlive the call.
    succeeded(unsafe { MoveFileExW(from.as_ptr(), to.as_ptr(), 0) })
}

/// The bytes that this user can still write below `folder`.
pub fn free_space(folder: &Path) -> io::Result<u64> {
    // The name of a share must end in a backslash.
    let (folder, mut free) = (wide(&folder.join("")), 0);
    // SAFETY: the string ends in a NUL, `free` can be written, and the other results may be null.
    succeeded(unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), &mut free, null_mut(), null_mut()) })?;
    Ok(free)
}

fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}

fn succeeded(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
