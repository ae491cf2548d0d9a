//! The public calls: a file or a folder for each command. What they share is in [`run`](crate::run).

pub mod accept;
pub mod copy;
pub mod diff;
pub mod export;
pub mod health;
pub mod keep;
pub mod keep_list;
pub mod keygen;
pub mod log;
pub mod message;
pub mod parity;
pub mod prune;
pub mod repair;
pub mod restore;
pub mod scrub;
pub mod status;
pub mod tag;
#[cfg(test)]
mod tests;
pub mod tree;
pub mod verify;
pub mod worker;
