//! What differs between operating systems. Each side offers the same names.

#[cfg(unix)]
mod unix_file;
#[cfg(unix)]
mod unix_folder;
#[cfg(unix)]
pub use {unix_file::*, unix_folder::*};
#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::*;

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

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
