//! An OpenSSL 3 provider that offers every [`unimac::Algorithm`] as an `EVP_MAC`.
//!
//! - `context` is the life cycle of a MAC, and `names` says what it is offered as, in safe Rust.
//! - `provider` and `mac` are the functions of provider-base(7) and provider-mac(7), and
//!   `upcalls` has those of libcrypto that they call.
//! - `abi` and `param` declare the few types of `<openssl/core.h>` that those use, so that the
//!   module needs no OpenSSL to build and links none.

#[allow(unsafe_code)]
mod abi;
mod context;
mod error;
#[allow(unsafe_code)]
mod mac;
mod names;
#[allow(unsafe_code)]
mod param;
#[allow(unsafe_code)]
mod provider;
#[allow(unsafe_code)]
mod upcalls;
