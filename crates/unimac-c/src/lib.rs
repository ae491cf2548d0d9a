//! libunimac. `include/unimac.h` documents each function and says what its caller must promise.
//!
//! Every function has one shape: [`status::guard`] stops a panic, [`raw`] turns pointers into
//! references or an error, and the library does the rest.

#![allow(unsafe_code, reason = "this crate is a foreign interface")]

mod algorithm;
mod channel;
mod hctr2;
mod key;
mod library;
mod raw;
mod ssh;
mod status;
mod stream;
