//! Message authentication codes built on universal hashing.
//!
//! ```
//! use unimac::{LeMacTree, Mac, Nonce};
//!
//! # let key = [7; 16];
//! let mac = LeMacTree::new(&key)?; // 16 secret, random bytes
//! let nonce = Nonce::random(16)?; // public; travels with the tag
//! let tag = mac.tag(&nonce, b"attack at dawn")?;
//!
//! mac.verify(&nonce, b"attack at dawn", &tag)?;
//! assert!(mac.verify(&nonce, b"attack at dusk", &tag).is_err());
//! # Ok::<(), unimac::Error>(())
//! ```
//!
//! Nearly every MAC here has one shape, and the modules follow it:
//!
//! ```text
//! message ──▶ universal hash ──▶ short digest ──▶ AES + nonce ──▶ tag
//!             `hash`                              `construction`
//! ```
//!
//! - [`channel`] guards packets against forgery and replay, and takes care of the nonces.
//! - [`Mac`] has the calls that all algorithms share, and [`Stream`] takes a message in parts.
//! - `Algorithm` is the table of algorithms, and `Key` is any one of them, chosen by name.
//! - [`Nonce`] and [`NonceCounter`] make nonces.
//! - [`ssh`] tags SSH packets, [`Hctr2`] encrypts disk sectors, and [`region`] guards memory.
//! - [`Backend`] says which CPU instructions are in use.
//!
//! No branch or memory address depends on a secret. Nobody has audited this code.
//!
//! The crate is `no_std`. Its features are `alloc` (the table and `Key`), `std` (the default:
//! random nonces), `rayon` (threads for one large message) and `digest` (RustCrypto's traits).

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

mod backend;
mod buffer;
mod cipher;
mod error;
mod fork;
mod hctr2;
mod keyed;
mod lengths;
mod mac;
mod nonce;
mod secret;
mod split;
mod subkeys;
mod table;
mod tag;

pub mod channel;
pub mod hash;
pub mod region;
pub mod ssh;

pub use backend::Backend;
pub use error::Error;
pub use hctr2::Hctr2;
pub use lengths::Lengths;
pub use mac::construction;
pub use mac::named::*;
pub use mac::{Mac, Packet, Stream};
#[cfg(feature = "std")]
#[doc(hidden)]
pub use nonce::SharedNonce;
pub use nonce::{Nonce, NonceCounter};
#[cfg(feature = "alloc")]
pub use table::{Algorithm, Key, Status};
pub use tag::Tag;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
mod manual {}

/// Sixteen bytes: the block of AES, and one lane of a vector register.
type Block = [u8; 16];
