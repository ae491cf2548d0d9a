//! Ways to make a MAC of a [universal hash](crate::hash). Prefer a named MAC where one will do.
//!
//! | construction | the hash must be | nonce |
//! |---|---|---|
//! | [`HashThenEncrypt`] | almost universal | none |
//! | [`WegmanCarter`] | almost Δ-universal | must never repeat |
//! | [`Ewcdm`] | almost XOR-universal | should not repeat |
//! | [`Nehtm`] | almost XOR-universal | should not repeat |
//!
//! The hash's key and each AES key must be independent of one another.
//!
//! ```
//! use unimac::Mac;
//! use unimac::construction::{Ewcdm, HashThenEncrypt, WegmanCarter};
//! use unimac::hash::{CbcHash, Poly1305, Polyval};
//!
//! let mac = Ewcdm::new(Polyval::new(&[1; 16])?, &[2; 16], &[3; 16])?;
//! let tag = mac.tag(&[0; 16], b"hello")?;
//!
//! HashThenEncrypt::new(CbcHash::new(&[1; 16])?, &[2; 16])?;
//! WegmanCarter::new(Poly1305::new(&[1; 16])?, &[2; 16])?;
//! # Ok::<(), unimac::Error>(())
//! ```
//!
//! An unsound pairing does not compile. The hash of CBC-MAC is only almost universal:
//!
//! ```compile_fail,E0277
//! # use unimac::{construction::WegmanCarter, hash::CbcHash};
//! WegmanCarter::new(CbcHash::new(&[1; 16])?, &[2; 16])?;
//! # Ok::<(), unimac::Error>(())
//! ```
//!
//! And Poly1305's differences are not XORs:
//!
//! ```compile_fail,E0277
//! # use unimac::{construction::Ewcdm, hash::Poly1305};
//! Ewcdm::new(Poly1305::new(&[1; 16])?, &[2; 16], &[3; 16])?;
//! # Ok::<(), unimac::Error>(())
//! ```

mod ewcdm;
mod hash_then_encrypt;
mod nehtm;
mod wegman_carter;

pub use ewcdm::Ewcdm;
pub use hash_then_encrypt::HashThenEncrypt;
pub use nehtm::Nehtm;
pub use wegman_carter::WegmanCarter;
pub(crate) use wegman_carter::{PadFormat, WholeBlock};
