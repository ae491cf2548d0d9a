//! The hashes of Etzel, Patel and Ramzan, *Square Hash* (CRYPTO '99), and the older ones that they
//! compare them with.
//!
//! A [`Family`] is one of the paper's definitions, on one block of elements. For messages of any
//! length there are [`Sqh96`](crate::Sqh96) and its siblings.

mod blocks;
mod family;
mod prime;
mod tree;

pub(crate) use blocks::{BlockHash, Mmh, Sqh, SqhE};
pub use family::Family;
pub use prime::Element;
pub(crate) use tree::TreeHash;
