//! Holding a scrub to its rate and its time.

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::engine::report::Observer;

/// The engine's observer. To the engine, the end of the time is a cancelled run.
pub struct Pace<'a> {
    user: &'a dyn Observer,
    rate: Option<NonZero<u64>>,
    deadline: Mutex<Option<Instant>>,
    first_read: OnceLock<Instant>,
    read: AtomicU64,
    /// Until a piece has been checked, the time does not run out.
    has_read: AtomicBool,
}

impl<'a> Pace<'a> {
    pub fn new(user: &'a dyn Observer, rate: Option<NonZero<u64>>) -> Self {
        let (deadline, first_read, read, has_read) = Default::default();
        Self { user, rate, deadline, first_read, read, has_read }
    }

    pub fn stop_at(&self, deadline: Option<Instant>) {
        *self.deadline.lock().expect("no holder panics") = deadline;
        self.has_read.store(false, Relaxed);
    }

    pub fn has_read(&self, has_read: bool) {
        self.has_read.fetch_or(has_read, Relaxed);
    }
}

impl Observer for Pace<'_> {
    fn progress(&self, bytes: u64) {
        self.user.progress(bytes);
        let Some(rate) = self.rate else { return };
        let (start, read) = (
            self.first_read.get_or_init(Instant::now),
            self.read.fetch_add(bytes, Relaxed) + bytes,
        );
        let due = Duration::from_secs_f64((read as f64 / rate.get() as f64).min(1e9));
        while let Some(early) = due.checked_sub(start.elapsed()).filter(|_| !self.is_cancelled()) {
            std::thread::sleep(early.min(Duration::from_millis(50)));
        }
    }

    fn is_cancelled(&self) -> bool {
        let deadline = *self.deadline.lock().expect("no holder panics");
        self.user.is_cancelled()
            || self.has_read.load(Relaxed)
                && deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
