//! The paper's Algorithms 2 and 3, on the threads of the current rayon pool.
//!
//! Both cut r words into ⌈r/t⌉ chunks, of which only the first may have fewer than t. The chunks'
//! hashes are then a message for K^t.

use std::vec::Vec;

use rayon::prelude::*;
use zeroize::Zeroizing;

use super::hasher::basic;
use super::{Hasher, Matrix};
use crate::hash::xor;

/// A way to hash from a state, one word after another, under some key.
type Serial<'a, const N: usize> = &'a (dyn Fn([u8; N], &[[u8; N]]) -> [u8; N] + Sync);

impl<const N: usize> Hasher<N> {
    /// [`hash`](Self::hash), bottom-up: chunks of `chunk_len` words (at least 2) at each level.
    pub fn hash_bottom_up(&self, state: [u8; N], words: &[[u8; N]], chunk_len: usize) -> [u8; N] {
        let t = chunk_len.max(2);
        recurse(&self.key, &|s, words| self.hash(s, words), state, words, &|r| (r > t).then_some(t))
    }

    /// [`hash`](Self::hash), top-down: up to `parts` chunks (at least 2) at each level, until there
    /// are at most `serial_len` words.
    pub fn hash_top_down(
        &self,
        state: [u8; N],
        words: &[[u8; N]],
        parts: usize,
        serial_len: usize,
    ) -> [u8; N] {
        let cut = |r: usize| (r > serial_len.max(2)).then(|| r.div_ceil(parts.max(2)).max(2));
        recurse(&self.key, &|s, words| self.hash(s, words), state, words, &cut)
    }
}

/// `cut(r)` is the length of a chunk, from 2 to r − 1, or `None` if r words are not to be cut.
fn recurse<const N: usize>(
    key: &Matrix<N>,
    serial: Serial<'_, N>,
    state: [u8; N],
    words: &[[u8; N]],
    cut: &(dyn Fn(usize) -> Option<usize> + Sync),
) -> [u8; N] {
    let Some(t) = cut(words.len()) else { return serial(state, words) };
    let chunks = words.par_rchunks(t).rev().enumerate();
    let hashes = chunks
        .map(|(i, chunk)| recurse(key, serial, if i == 0 { state } else { [0; N] }, chunk, cut));
    let hashes = Zeroizing::new(hashes.collect::<Vec<_>>());
    let (last, others) = hashes.split_last().expect("there are two chunks or more");
    let key = key.power(t as u64);
    xor(recurse(&key, &|s, words| basic(&key, s, words), [0; N], others, cut), *last)
}
