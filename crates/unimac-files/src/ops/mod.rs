//! One short file for each command, over what they share: the [`site`] of a tree and its manifest,
//! and a [`run`] of the engine there.

pub mod accept;
pub mod keygen;
pub mod message;
mod parts;
mod ruling;
mod run;
pub mod scrub;
mod settings;
mod site;
pub mod status;
pub mod tag;
#[cfg(test)]
mod tests;
pub mod verify;
pub mod worker;

pub use run::TreeOptions;
