//! NH on 64-bit words, VHASH's first layer (draft-krovetz-vmac-01, section 5.3).
//!
//! A product is one scalar multiplication, but four in a vector that lacks [IFMA](super::nh64_ifma).

use crate::backend::dispatch;
use crate::{Backend, Block};

pub const CHUNK_LEN: usize = 128;
pub type Chunk = [u8; CHUNK_LEN];

/// Stream j begins at pair j.
pub type Key = [[u64; 2]; 9];

/// The term of pair `i` of a chunk.
#[inline(always)]
pub fn term(key: &Key, stream: usize, i: usize, pair: u128) -> u128 {
    let [k0, k1] = key[i + stream];
    u128::from((pair as u64).wrapping_add(k0)) * u128::from(((pair >> 64) as u64).wrapping_add(k1))
}

/// The sum of the terms of the first `pairs` of a chunk.
#[inline(always)]
pub fn sum(key: &Key, stream: usize, pairs: &[Block]) -> u128 {
    let term = |(i, pair): (usize, &Block)| term(key, stream, i, u128::from_le_bytes(*pair));
    pairs.iter().take(8).enumerate().map(term).fold(0, u128::wrapping_add)
}

/// y ← `step(stream, y, sum)` with the sum of each chunk in turn, in each of `S` streams.
#[inline]
pub fn fold<const S: usize>(
    backend: Backend,
    key: &Key,
    y: &mut [u128; S],
    chunks: &[Chunk],
    step: impl Fn(usize, u128, u128) -> u128,
) {
    // For BMI2's `mulx`. One stream at a time fits the registers, and a stretch the first-level cache.
    dispatch!(backend, ints(2), |_cpu| {
        for stretch in chunks.chunks(64) {
            for (j, y) in y.iter_mut().enumerate() {
                *y = stretch
                    .iter()
                    .fold(*y, |y, chunk| step(j, y, sum(key, j, chunk.as_chunks().0)));
            }
        }
    });
}
