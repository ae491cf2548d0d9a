//! The AES round of FIPS 197, section 5.1, without tables.
//!
//! The `aes` crate has one too, but it switches to AES instructions by itself, so a back end built
//! on it could be neither forced nor checked on a CPU that has them.

use core::ops::BitXor;

use super::{Portable, sbox};
use crate::Block;
use crate::backend::vector::{AesCpu, AesVector};

/// A block as a little-endian integer: each 32 bits are a column, with row 0 in the lowest byte.
#[derive(Clone, Copy)]
pub struct State(u128);

impl AesCpu for Portable {
    const LANES: usize = 1;
    type Vector = State;
    type Narrow = Self;

    fn narrow(self) -> Self {
        self
    }

    #[inline]
    fn load(self, blocks: &[Block]) -> State {
        self.splat(&blocks[0])
    }

    #[inline]
    fn splat(self, block: &Block) -> State {
        State(u128::from_le_bytes(*block))
    }
}

impl BitXor for State {
    type Output = Self;

    #[inline]
    fn bitxor(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

impl AesVector for State {
    #[inline]
    fn store(self, blocks: &mut [Block]) {
        blocks[0] = self.0.to_le_bytes();
    }

    #[inline]
    fn round(self, key: Self) -> Self {
        Self::rounds([self], [key])[0]
    }

    #[inline(never)]
    fn last_round(self, key: Self) -> Self {
        let mut states = [self.0];
        sbox::sub_bytes(&mut states);
        Self(shift_rows(states[0])) ^ key
    }

    #[inline(never)]
    fn rounds<const N: usize>(states: [Self; N], keys: [Self; N]) -> [Self; N] {
        let mut states = states.map(|state| state.0);
        sbox::sub_bytes(&mut states);
        core::array::from_fn(|i| Self(mix_columns(shift_rows(states[i]))) ^ keys[i])
    }
}

/// Row r moves r columns to the left.
fn shift_rows(state: u128) -> u128 {
    const ROW_0: u128 = 0x000000ff_000000ff_000000ff_000000ff;
    (0..4).fold(0, |shifted, r| shifted | state.rotate_right(32 * r) & ROW_0 << (8 * r))
}

/// Each byte a_r of a column becomes 2·(a_r ⊕ a_{r+1}) ⊕ a_{r+1} ⊕ a_{r+2} ⊕ a_{r+3}.
fn mix_columns(state: u128) -> u128 {
    (0..4).fold(0, |mixed, c| {
        let column = (state >> (32 * c)) as u32;
        let next = column.rotate_right(8);
        let pairs = column ^ next;
        mixed | u128::from(double(pairs) ^ next ^ pairs.rotate_right(16)) << (32 * c)
    })
}

/// Multiplies four bytes by x, modulo x^8 + x^4 + x^3 + x + 1.
fn double(bytes: u32) -> u32 {
    let carries = bytes & 0x8080_8080;
    (bytes ^ carries) << 1 ^ carries.wrapping_sub(carries >> 7) & 0x1b1b_1b1b
}
