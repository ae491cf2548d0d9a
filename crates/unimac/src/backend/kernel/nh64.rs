//! NH on 64-bit words, VHASH's first layer (draft-krovetz-vmac-01, section 5.3).
//!
//! A product is one scalar multiplication, but four in a vector that lacks [IFMA](super::nh64_ifma).

use core::hint::black_box;

use crate::backend::dispatch;
use crate::backend::vector::{IntCpu, array};
use crate::secret::{Blank, Secret};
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

/// y ← `step(k, y, sum)` with the sum of each chunk in turn, in each of `S` streams.
#[inline]
pub fn fold<const S: usize>(
    backend: Backend,
    key: &Key,
    k: &[u128; S],
    y: &mut [u128; S],
    chunks: &[Chunk],
    step: impl Fn(u128, u128, u128) -> u128,
) {
    // For BMI2's `mulx`. One stream at a time fits the registers. Two take turns over stretches that fit
    // the first-level cache.
    dispatch!(backend, ints(2), |cpu| {
        for stretch in chunks.chunks(if S == 1 { usize::MAX } else { 64 }) {
            for (j, y) in y.iter_mut().enumerate() {
                let k = k[j];
                let step = |y, sum| step(k, y, sum);
                *y = if is_wide(cpu) && stretch.len() >= WORTH_PREPARING {
                    fold_prepared(&key[j..], *y, stretch, step)
                } else {
                    stretch.iter().fold(*y, |y, chunk| step(y, sum(key, j, chunk.as_chunks().0)))
                };
            }
        }
    });
}

/// Chunks from which [`fold_prepared`] is the faster.
const WORTH_PREPARING: usize = 4;

#[inline(always)]
fn is_wide<C: IntCpu>(_: C) -> bool {
    C::INT_LANES > 1
}

/// A chunk's words plus the key's. Aligned, no store of them straddles a cache line or a page.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Factors([u64; 16]);

impl Blank for Factors {
    const BLANK: Self = Self(Blank::BLANK);
}

impl Factors {
    #[inline(always)]
    fn of(key: [u64; 16], chunk: &Chunk) -> Self {
        Self(array(|i| u64::from_le_bytes(chunk.as_chunks().0[i]).wrapping_add(key[i])))
    }

    #[inline(always)]
    fn sum(&self) -> u128 {
        let products = self.0.as_chunks().0.iter().map(|&[a, b]| u128::from(a) * u128::from(b));
        products.fold(0, u128::wrapping_add)
    }
}

/// The scalar units are what limits NH, so here the vector units add the key, one chunk ahead.
#[inline(always)]
fn fold_prepared(
    key: &[[u64; 2]],
    mut y: u128,
    chunks: &[Chunk],
    step: impl Fn(u128, u128) -> u128,
) -> u128 {
    let (key, mut room) = (array(|i| key.as_flattened()[i]), Secret::<[Factors; 2]>::blank());
    // Hidden, the factors stay in memory. The compiler would otherwise extract them from the vectors.
    let [mut ready, mut next] = black_box(room.each_mut());
    *ready = Factors::of(key, &chunks[0]);
    for chunk in &chunks[1..] {
        *next = Factors::of(key, chunk);
        y = step(y, ready.sum());
        (ready, next) = (next, ready);
    }
    step(y, black_box(ready).sum())
}
