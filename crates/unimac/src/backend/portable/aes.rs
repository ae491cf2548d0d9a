//! The AES round of FIPS 197, section 5.1, without tables.
//!
//! The `aes` crate has one too, but it switches to AES instructions by itself, so a back end built
//! on it could be neither forced nor checked on a CPU that has them.

use core::ops::{BitAnd, BitXor};

use super::clmul::clmul;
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
    type Pair = Self;

    fn narrow(self) -> Self {
        self
    }

    fn pair(self) -> Self {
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

    #[inline(always)]
    fn join(self, lane: impl Fn(usize) -> State) -> State {
        lane(0)
    }

    #[inline(always)]
    fn xor_lanes(self, vector: State) -> State {
        vector
    }
}

impl BitXor for State {
    type Output = Self;

    #[inline]
    fn bitxor(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

impl BitAnd for State {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

const LOW_HALF: u128 = u64::MAX as u128;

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

    fn inverse_round(self, key: Self) -> Self {
        // MixColumns has order 4, and so has ShiftRows. HCTR2 decrypts just one block of a message.
        Self(mix_columns(mix_columns(mix_columns(self.inverse_last_round(Self(0)).0)))) ^ key
    }

    fn inverse_last_round(self, key: Self) -> Self {
        Self(sbox::inverse_sub_bytes(shift_rows(shift_rows(shift_rows(self.0))))) ^ key
    }

    #[inline]
    fn clmul<const HALVES: i32>(self, other: Self) -> Self {
        Self(clmul(
            (self.0 >> (64 * (HALVES & 1))) as u64,
            (other.0 >> (64 * (HALVES >> 4))) as u64,
        ))
    }

    #[inline]
    fn add_halves(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
            .outer(Self((self.0 & !LOW_HALF).wrapping_add(other.0 & !LOW_HALF)))
    }

    #[inline]
    fn halves_left(self, bits: i32) -> Self {
        Self(self.0 << bits).outer(Self((self.0 & !LOW_HALF) << bits))
    }

    #[inline]
    fn halves_right(self, bits: i32) -> Self {
        Self((self.0 & LOW_HALF) >> bits).outer(Self(self.0 >> bits))
    }

    #[inline]
    fn straddle(self, other: Self) -> Self {
        Self(self.0 >> 64 | other.0 << 64)
    }

    #[inline]
    fn outer(self, other: Self) -> Self {
        Self(self.0 & LOW_HALF | other.0 & !LOW_HALF)
    }

    #[inline]
    fn reverse(self) -> Self {
        Self(self.0.swap_bytes())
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
