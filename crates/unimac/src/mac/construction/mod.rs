//! Ways to make a MAC of a [universal hash](crate::hash).
//!
//! The hash's key and each AES key must be independent of one another.

mod ewcdm;

pub use ewcdm::Ewcdm;
