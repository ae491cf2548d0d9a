//! Making a place hold what a list of lines says. `copy`, `repair` and `restore` all do it this way:
//!
//! ```text
//! inventory ──▶ plan ──▶ writer ──▶ outcome
//! (reads)       (pure)     ▲
//!                          └── staging ◀── fan_out (one read of a source), or assemble ◀── donors
//! ```
//!
//! The writer destroys nothing. What is in the way, replaced or deleted is set aside.

pub mod assemble;
mod combine;
pub mod donors;
pub mod fan_out;
pub mod inventory;
pub mod outcome;
pub mod plan;
mod rescue;
pub mod staging;
mod twins;
pub mod writer;

/// A copy belongs to whoever makes it, so set-user-id would hand out that user's rights.
pub fn file_mode(mode: u16) -> u16 {
    mode & 0o1777
}
