//! Ways to make a MAC of a [universal hash](crate::hash).
//!
//! The hash's key and each AES key must be independent of one another.

mod ewcdm;
mod wegman_carter;

pub use ewcdm::Ewcdm;
pub(crate) use wegman_carter::PadFormat;
pub use wegman_carter::WegmanCarter;
