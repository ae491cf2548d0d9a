//! Telling a process from the children that `fork` makes of it, with no system call.
//!
//! It relies on `pthread_atfork`, so it cannot see `_Fork`, a bare `clone`, or a restored snapshot.

#[cfg(all(unix, feature = "std"))]
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::Error;

/// Greater in a child than in any of its ancestors. Only a child changes it, while it has one thread.
#[cfg(all(unix, feature = "std"))]
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// The process in which something was made.
#[derive(Clone, Copy, Debug)]
pub struct Process {
    #[cfg(all(unix, feature = "std"))]
    forks: usize,
}

impl Process {
    pub fn current() -> Self {
        Self {
            #[cfg(all(unix, feature = "std"))]
            forks: count_forks(),
        }
    }

    /// Fails in any other process.
    #[inline]
    pub fn check(self) -> Result<(), Error> {
        #[cfg(all(unix, feature = "std"))]
        if self.forks != FORKS.load(Ordering::Relaxed) {
            return Err(Error::Forked);
        }
        Ok(())
    }
}

/// The count so far.
#[cfg(all(unix, feature = "std"))]
#[allow(unsafe_code)]
fn count_forks() -> usize {
    type Handler = Option<extern "C" fn()>;
    unsafe extern "C" {
        fn pthread_atfork(prepare: Handler, parent: Handler, child: Handler) -> core::ffi::c_int;
    }
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }

    // Not a `Once`, on which a child would hang if it were forked meanwhile. Two threads may both
    // register the handler, which does no harm.
    static COUNTING: AtomicBool = AtomicBool::new(false);
    if !COUNTING.load(Ordering::Acquire) {
        // SAFETY: the handler is async-signal-safe, as one that runs in a child must be.
        if unsafe { pthread_atfork(None, None, Some(in_child)) } != 0 {
            // It fails only for want of memory.
            std::process::abort();
        }
        COUNTING.store(true, Ordering::Release);
    }
    FORKS.load(Ordering::Relaxed)
}
