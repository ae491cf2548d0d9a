//! What differs between operating systems. Each side offers the same names.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[allow(unsafe_code)]
mod linux_ring;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use linux_ring::Ring;
#[cfg(unix)]
mod unix_file;
#[cfg(unix)]
mod unix_folder;
#[cfg(unix)]
mod unix_writable;
#[cfg(unix)]
pub use {unix_file::*, unix_folder::*, unix_writable::*};
#[cfg(windows)]
#[allow(unsafe_code)]
mod windows_calls;
#[cfg(windows)]
mod windows_file;
#[cfg(windows)]
mod windows_folder;
#[cfg(windows)]
pub use {windows_file::*, windows_folder::*};

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use crate::source::Fault;

/// Only Linux takes many reads in one call.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub enum Ring {}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
impl Ring {
    pub fn new(_entries: usize) -> Option<Self> {
        None
    }

    pub fn read(self, _: &mut [(&File, &mut [u8])]) -> Option<(Self, Vec<Option<usize>>)> {
        match self {}
    }
}

/// Fills `buffer`. A file that ends before that has changed.
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> Result<(), Fault> {
    let mut filled = 0;
    while filled < buffer.len() {
        match read_at(file, &mut buffer[filled..], offset + filled as u64) {
            Ok(0) => return Err(Fault::Changed),
            Ok(read) => filled += read,
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
            Err(error) => return Err(Fault::Bytes(error)),
        }
    }
    Ok(())
}

/// Locks `file`, if that can be done soon. `Ok(false)` means that somebody else holds the lock.
pub fn lock(file: &File, patience: Duration) -> std::io::Result<bool> {
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) if start.elapsed() >= patience => return Ok(false),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
