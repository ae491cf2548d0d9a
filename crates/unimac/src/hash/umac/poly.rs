//! UHASH's second layer (RFC 4418, section 5.3, with erratum 3507).
//!
//! A word x whose top 32 bits are all ones may not be below the prime p. It is absorbed as two, the
//! marker p − 1 and then x − δ, where δ = 2^w − p. That is the one step y ← k²·y + (x − δ − k), so a
//! mask can choose between the two cases and nothing branches.

use crate::backend::mask;
use crate::hash::arith::{Prime64, mask128, p128};
use crate::secret::{Blank, Secret};

type P64 = Prime64<59>;

/// From this many chunks (16 MiB) on, the 128-bit polynomial takes over.
const RAMP: u64 = 1 << 14;

#[derive(Clone, Copy)]
pub struct PolyKey {
    k64: u64,
    k64_squared: u64,
    k128: u128,
    k128_squared: u128,
}

impl Blank for PolyKey {
    const BLANK: Self = Self { k64: 0, k64_squared: 0, k128: 0, k128_squared: 0 };
}

impl PolyKey {
    pub fn new(bytes: &[u8; 24]) -> Self {
        let word = |i: usize| u64::from_be_bytes(bytes.as_chunks().0[i]) & 0x01ffffff_01ffffff;
        let (k64, k128) = (word(0), u128::from(word(1)) << 64 | u128::from(word(2)));
        Self {
            k64,
            k64_squared: P64::multiply_add(k64, k64, 0),
            k128,
            k128_squared: p128::multiply_add(k128, k128, 0),
        }
    }

    #[inline(always)]
    fn step64(&self, y: u64, x: u64) -> u64 {
        let marked = mask(x >> 32 == 0xffff_ffff);
        let k = self.k64 ^ marked & (self.k64 ^ self.k64_squared);
        P64::multiply_add(k, y, x.wrapping_sub(marked & (59 + self.k64)))
    }

    fn step128(&self, y: u128, x: u128) -> u128 {
        let marked = mask128(x >> 96 == 0xffff_ffff);
        let k = self.k128 ^ marked & (self.k128 ^ self.k128_squared);
        p128::multiply_add(k, y, x.wrapping_sub(marked & (p128::DELTA + self.k128)))
    }
}

/// The layer's state for `S` streams.
#[derive(Clone, Debug)]
pub struct Poly<const S: usize> {
    count: u64,
    y64: Secret<[u64; S]>,
    y128: Secret<[u128; S]>,
    /// The last input: the result if it stays the only one, or the first half of a 128-bit word.
    last: Secret<[u64; S]>,
}

impl<const S: usize> Poly<S> {
    #[inline]
    pub fn new() -> Self {
        Self { count: 0, y64: Secret([1; S]), y128: Secret::blank(), last: Secret::blank() }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline(always)]
    pub fn push(&mut self, keys: &[PolyKey; S], inputs: [u64; S]) {
        if self.count < RAMP {
            for j in 0..S {
                self.y64[j] = keys[j].step64(self.y64[j], inputs[j]);
            }
        } else {
            self.push_past_ramp(keys, inputs);
        }
        *self.last = inputs;
        self.count += 1;
    }

    #[cold]
    fn push_past_ramp(&mut self, keys: &[PolyKey; S], inputs: [u64; S]) {
        for j in 0..S {
            if self.count == RAMP {
                self.y128[j] = keys[j].step128(1, P64::reduce(self.y64[j]).into());
            } else if self.count % 2 == 1 {
                self.y128[j] = keys[j]
                    .step128(self.y128[j], u128::from(self.last[j]) << 64 | u128::from(inputs[j]));
            }
        }
    }

    #[inline(always)]
    pub fn finish(&mut self, keys: &[PolyKey; S]) -> [u128; S] {
        match self.count {
            ..=1 => self.last.map(u128::from),
            2..=RAMP => self.y64.map(|y| P64::reduce(y).into()),
            _ => {
                self.push(keys, [1 << 63; S]);
                if self.count % 2 == 1 {
                    self.push(keys, [0; S]);
                }
                self.y128.map(p128::reduce)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;

    use super::*;

    /// POLY's step as the RFC has it, for words of `bits` bits.
    fn step(bits: u32, delta: u32, k: u128, y: u128, x: u128) -> BigUint {
        let p = (BigUint::from(1u8) << bits) - delta;
        let y = BigUint::from(y) * k;
        if x >> (bits - 32) == 0xffff_ffff {
            ((y + &p - 1u8) * k + x - delta) % p
        } else {
            (y + x) % p
        }
    }

    #[test]
    fn both_sides_of_the_marker() {
        for key in [[0xff; 24], [0x5a; 24], [0; 24]].map(|bytes| PolyKey::new(&bytes)) {
            for y in [0, 1, u128::MAX - 159, u128::MAX - 59, u128::MAX] {
                for x in [0, u128::MAX, u128::MAX << 96, (u128::MAX << 96) - 1, u128::MAX - 158] {
                    assert_eq!(
                        step(128, 159, key.k128, y, x),
                        p128::reduce(key.step128(y, x)).into()
                    );
                    let (y, x) = (y as u64, (x >> 64) as u64);
                    assert_eq!(
                        step(64, 59, key.k64.into(), y.into(), x.into()),
                        P64::reduce(key.step64(y, x)).into()
                    );
                }
            }
        }
    }
}
