//! When and where a record is written.

use jiff::Timestamp;

/// Every date that unimac records or compares comes from here.
pub fn now() -> Timestamp {
    #[cfg(test)]
    return Timestamp::now() + AHEAD.get();
    #[cfg(not(test))]
    Timestamp::now()
}

#[cfg(test)]
thread_local! {
    /// How far a test has put its own clock forward.
    pub static AHEAD: std::cell::Cell<jiff::SignedDuration> = Default::default();
}

/// `work` for another thread, which is to have this one's clock.
pub fn inherited<T>(work: impl FnOnce() -> T + Send) -> impl FnOnce() -> T + Send {
    #[cfg(test)]
    let ahead = AHEAD.get();
    move || {
        #[cfg(test)]
        AHEAD.set(ahead);
        work()
    }
}

/// As `2026-12-25T09:00:00Z`.
pub fn date(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// This machine's name.
pub fn machine() -> String {
    gethostname::gethostname().to_string_lossy().into()
}
