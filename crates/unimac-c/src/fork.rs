//! Telling a process from the children that `fork` makes of it, with no system call.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Greater in a child than in any of its ancestors. Only a child changes it, while it has one thread.
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// The process in which something was made.
pub struct Process(usize);

impl Process {
    pub fn current() -> Self {
        #[cfg(unix)]
        count_forks();
        Self(FORKS.load(Ordering::Relaxed))
    }

    #[inline]
    pub fn is_current(&self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}

#[cfg(unix)]
fn count_forks() {
    use std::sync::atomic::AtomicBool;

    type Handler = Option<extern "C" fn()>;
    unsafe extern "C" {
        fn pthread_atfork(prepare: Handler, parent: Handler, child: Handler) -> std::ffi::c_int;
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
}
