//! Bare hashes. They take no nonce and encrypt nothing, so they do less than a MAC.

use std::mem::MaybeUninit;

use halftime::{HalftimeHash16, Key32};

use super::KEY;
use crate::race::Runner;

/// Each in both of the ways that it can be called, since neither is the faster at every size.
pub fn bare_hashes(longest: usize) -> [Runner; 4] {
    // This crate cannot keep an expanded key from one message to the next.
    let (key, mut rng) = (Key32::from(KEY), fastrand::Rng::with_seed(2));
    let entropy: Vec<u64> =
        (0..HalftimeHash16::entropy_words_needed(longest)).map(|_| rng.u64(..)).collect();

    let params = umash::Params::derive(0, &KEY);
    let mut raw = MaybeUninit::uninit();
    // SAFETY: the function reads a key of 32 bytes, and writes all of the parameters.
    let raw = unsafe {
        umash_sys::umash_params_derive(raw.as_mut_ptr(), 0, KEY.as_ptr().cast());
        raw.assume_init()
    };
    [
        Runner::new("bare hash: HalftimeHash-16, short key", move |_, message| {
            HalftimeHash16::digest_master_key(&key, message)
        }),
        Runner::new("bare hash: HalftimeHash-16, long key", move |_, message| {
            let needed = HalftimeHash16::entropy_words_needed(message.len());
            HalftimeHash16::digest_with_entropy(&entropy[..needed], message).unwrap()
        }),
        Runner::new("bare hash: UMASH-128, `umash`", move |_, message| {
            params.fingerprinter(0).write(message).digest()
        }),
        // SAFETY: the parameters are prepared, and the length is the slice's.
        Runner::new("bare hash: UMASH-128, one C call", move |_, message| unsafe {
            umash_sys::umash_fprint(&raw, 0, message.as_ptr().cast(), message.len() as _)
        }),
    ]
}
