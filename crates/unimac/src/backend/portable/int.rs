//! A vector of integers as two plain ones.

use core::array::from_fn;

use super::Portable;
use crate::Block;
use crate::backend::vector::{IntCpu, IntVector};

/// Two 64-bit words, each holding two 32-bit ones.
#[derive(Clone, Copy)]
pub struct Words([u64; 2]);

fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

impl IntCpu for Portable {
    const INT_LANES: usize = 1;
    type Ints = Words;

    #[inline(always)]
    fn load_ints(self, blocks: &[Block]) -> Words {
        Words(from_fn(|i| u64::from_le_bytes(blocks[0].as_chunks().0[i])))
    }

    #[inline(always)]
    fn load_zipped(self, blocks: &[Block], at: usize) -> Words {
        let word = |block: usize, i: usize| {
            u32::from_le_bytes(blocks[block].as_chunks().0[2 * (at & 1) + i])
        };
        Words(from_fn(|i| join(word(at & !1, i), word(at | 1, i))))
    }

    #[inline(always)]
    fn splat_ints(self, block: &Block) -> Words {
        self.load_ints(&[*block])
    }
}

impl Words {
    #[inline(always)]
    fn bytes(self) -> Block {
        (u128::from(self.0[0]) | u128::from(self.0[1]) << 64).to_le_bytes()
    }

    #[inline(always)]
    fn with(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        Self(from_fn(|i| operation(self.0[i], other.0[i])))
    }
}

impl IntVector for Words {
    #[inline(always)]
    fn store_ints(self, blocks: &mut [Block]) {
        blocks[0] = self.bytes();
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        self.with(other, |a, b| a & b)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self.with(other, |a, b| a ^ b)
    }

    #[inline(always)]
    fn shift_right(self, bits: i32) -> Self {
        Self(self.0.map(|word| word >> bits))
    }

    #[inline(always)]
    fn shift_left(self, bits: i32) -> Self {
        Self(self.0.map(|word| word << bits))
    }

    #[inline(always)]
    fn unzip_words(self, other: Self) -> [Self; 2] {
        from_fn(|i| Self([self.0[i], other.0[i]]))
    }

    /// Reads every entry, and halves the candidates with each bit of the index.
    #[inline(never)]
    fn look_up(self, indices: Self) -> Self {
        const ONES: u64 = u64::MAX / 0xff;
        Self(indices.0.map(|indices| {
            let mut candidates = self.bytes().map(|entry| u64::from(entry) * ONES);
            for bit in 0..4 {
                let set = (indices >> bit & ONES) * 0xff;
                for i in 0..8 >> bit {
                    candidates[i] = candidates[2 * i] & !set | candidates[2 * i + 1] & set;
                }
            }
            candidates[0]
        }))
    }

    #[inline(never)]
    fn zip_bytes(self, other: Self) -> [Self; 2] {
        let both = [self.bytes(), other.bytes()];
        [0, 8].map(|start| Portable.splat_ints(&from_fn(|i| both[i % 2][start + i / 2])))
    }

    #[inline(always)]
    fn add32(self, other: Self) -> Self {
        self.with(other, |a, b| join(a.wrapping_add(b) as u32, ((a >> 32) + (b >> 32)) as u32))
    }

    #[inline(always)]
    fn add64(self, other: Self) -> Self {
        self.with(other, u64::wrapping_add)
    }

    #[inline(always)]
    fn multiply_low(self, other: Self) -> Self {
        self.with(other, |a, b| u64::from(a as u32) * u64::from(b as u32))
    }

    #[inline(always)]
    fn sum64(self) -> u64 {
        self.0[0].wrapping_add(self.0[1])
    }
}
