//! One short file for each command, over what they share: the [`site`] of a tree and its manifest,
//! and a [`run`] of the engine there.

pub mod accept;
mod check_list;
pub mod copy;
pub mod diff;
pub mod export;
pub mod keygen;
pub mod message;
mod parts;
mod recall;
pub mod repair;
mod ruling;
mod run;
pub mod scrub;
mod settings;
mod site;
mod staging;
pub mod status;
pub mod tag;
pub mod tar;
#[cfg(test)]
mod tests;
pub mod tree;
pub mod verify;
pub mod worker;

pub use run::TreeOptions;
