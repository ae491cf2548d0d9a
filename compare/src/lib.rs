//! Benchmarks of unimac beside its peers. The differential tests use the same peers.

pub mod page;
pub mod peers;
pub mod plot;
pub mod race;
pub mod suites;
