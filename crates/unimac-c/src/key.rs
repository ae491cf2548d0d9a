//! Keys, nonces and whole messages.

use std::ffi::{c_char, c_int};
use std::sync::Arc;

use unimac::{Key, Mac, Nonce};

use crate::raw;
use crate::status::{Failure, guard};

/// `unimac_key`. Streams share the key, so C may free the two in either order.
pub type Handle = Arc<Key>;

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_key_new(
    out: raw::Out<'_, Handle>,
    algorithm: *const c_char,
    key: *const u8,
    key_len: usize,
) -> c_int {
    guard(|| {
        raw::construct(out, || {
            // SAFETY: the header asks for a string and for `key_len` bytes.
            let (algorithm, key) =
                unsafe { (raw::name(algorithm)?.parse()?, raw::bytes(key, key_len)?) };
            Ok(Arc::new(Key::new(algorithm, key)?))
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn unimac_key_free(_: Option<Box<Handle>>) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_tag(
    key: Option<&Handle>,
    nonce: *const u8,
    nonce_len: usize,
    data: *const u8,
    len: usize,
    tag: *mut u8,
    tag_len: usize,
) -> c_int {
    guard(|| {
        let (key, out) = (key.ok_or(Failure::NULL)?, raw::span(tag, tag_len)?);
        // SAFETY: each buffer has its length.
        let (nonce, data) = unsafe { (raw::bytes(nonce, nonce_len)?, raw::bytes(data, len)?) };
        // Borrowed: `?` would move the tag with loads that straddle its stores, and stall on them.
        match &key.tag(nonce, data) {
            // SAFETY: the buffer has its length, and the inputs that it may overlap are done with.
            Ok(tag) => unsafe { raw::write(out, tag) },
            Err(error) => Err((*error).into()),
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_verify(
    key: Option<&Handle>,
    nonce: *const u8,
    nonce_len: usize,
    data: *const u8,
    len: usize,
    tag: *const u8,
    tag_len: usize,
) -> c_int {
    guard(|| {
        // SAFETY: each buffer has its length.
        let (nonce, data, tag) = unsafe {
            (raw::bytes(nonce, nonce_len)?, raw::bytes(data, len)?, raw::bytes(tag, tag_len)?)
        };
        Ok(key.ok_or(Failure::NULL)?.verify(nonce, data, tag)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_random_nonce(nonce: *mut u8, nonce_len: usize) -> c_int {
    // SAFETY: the buffer has its length.
    guard(|| unsafe { raw::write(raw::span(nonce, nonce_len)?, &Nonce::random(nonce_len)?) })
}
