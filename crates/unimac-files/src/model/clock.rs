//! When and where a record is written.

use jiff::Timestamp;

/// Every date that unimac records or compares comes from here.
pub fn now() -> Timestamp {
    Timestamp::now()
}

/// As `2026-12-25T09:00:00Z`.
pub fn date(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// This machine's name.
pub fn machine() -> String {
    gethostname::gethostname().to_string_lossy().into()
}
