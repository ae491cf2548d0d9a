//! The values that every other part speaks of. Nothing here does I/O.

pub mod clock;
pub mod entry;
pub mod escape;
pub mod filter;
pub mod finding;
pub mod join;
pub mod name;
pub mod text;
pub mod time;
pub mod trouble;
