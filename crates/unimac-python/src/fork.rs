//! Objects that a `fork` has duplicated.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

static DEPTH: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between this process and the one that imported the module.
#[inline]
fn depth() -> u32 {
    DEPTH.load(Relaxed)
}

/// Starts counting forks. `os.register_at_fork` would miss those of servers that are written in C.
pub fn watch() -> PyResult<()> {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            DEPTH.fetch_add(1, Relaxed);
        }
        // SAFETY: the handler is async-signal-safe, and Python never unloads an extension.
        let status = unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        if status != 0 {
            return Err(std::io::Error::from_raw_os_error(status).into());
        }
    }
    Ok(())
}

/// A mutex that raises, and does not hang, if its holder is a thread of the parent process.
pub struct Lock<T> {
    value: Mutex<T>,
    /// The low half counts the threads that hold the mutex or wait for it, and the high half is the
    /// [`depth`] of their process.
    users: AtomicU64,
}

/// The fields drop in order, so a thread counts as a user for as long as it has the mutex.
pub struct Guard<'a, T> {
    value: MutexGuard<'a, T>,
    _user: User<'a>,
}

struct User<'a>(&'a AtomicU64);

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self { value: Mutex::new(value), users: AtomicU64::new(0) }
    }

    /// Lets go of the GIL if it has to wait, since the holder of the lock may be waiting for that.
    #[inline]
    pub fn lock(&self, py: Python<'_>) -> PyResult<Guard<'_, T>> {
        let here = u64::from(depth());
        let join = |users: u64| match users as u32 {
            0 => Some(here << 32 | 1),
            _ => (users >> 32 == here).then_some(users + 1),
        };
        self.users.fetch_update(Relaxed, Relaxed, join).map_err(|_| {
            PyValueError::new_err(
                "another thread was using this object when the process forked; make a new one",
            )
        })?;
        let _user = User(&self.users);
        let value = self.value.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        Ok(Guard { value, _user })
    }
}

impl Drop for User<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
