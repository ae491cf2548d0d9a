//! The values that every other part speaks of. Nothing here does I/O.

pub mod entry;
pub mod escape;
pub mod filter;
pub mod finding;
pub mod name;
pub mod time;
pub mod trouble;
