//! The AES round of FIPS 197, section 5.1, without tables.
//!
//! The `aes` crate has one too, but it switches to AES instructions by itself, so a back end built
//! on it could be neither forced nor checked on a CPU that has them.

use core::ops::{BitAnd, BitXor};

use super::clmul::clmul;
use super::{Portable, sbox};
use crate::Block;
use crate::backend::vector::{AesCpu, AesVector, array};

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

    #[inline(always)]
    fn round(self, key: Self) -> Self {
        one_round(&self, &key, true)
    }

    #[inline(always)]
    fn last_round(self, key: Self) -> Self {
        one_round(&self, &key, false)
    }

    fn inverse_round(self, key: Self) -> Self {
        // MixColumns has order 4, and so has ShiftRows. HCTR2 decrypts just one block of a message.
        let columns = self.inverse_last_round(Self(0)).columns();
        Self::of((0..3).fold(columns, |columns, _| mix_columns(columns))) ^ key
    }

    fn inverse_last_round(self, key: Self) -> Self {
        let columns = (0..3).fold(self.columns(), |columns, _| shift_rows(columns));
        Self::of(sbox::inverse_sub_columns(columns)) ^ key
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

    #[inline(always)]
    fn rounds<const N: usize>(mut states: [Self; N], keys: [Self; N]) -> [Self; N] {
        let grouped = N - usize::from(N % sbox::GROUP == 1);
        if grouped > 0 {
            grouped_rounds(&mut states[..grouped], &keys);
        }
        if grouped < N {
            states[grouped] = states[grouped].round(keys[grouped]);
        }
        states
    }
}

type Columns = [u32; 4];

impl State {
    #[inline(always)]
    fn columns(self) -> Columns {
        each!(c in 0 1 2 3 => (self.0 >> (32 * c)) as u32)
    }

    #[inline(always)]
    fn of(columns: Columns) -> Self {
        let [a, b, c, d] = each!(c in 0 1 2 3 => u128::from(columns[c]) << (32 * c));
        Self(a | b | c | d)
    }
}

/// A round, with or without MixColumns.
#[inline(never)]
fn one_round(state: &State, key: &State, mix: bool) -> State {
    let columns = shift_rows(sbox::sub_columns(state.columns()));
    State::of(if mix { mix_columns(columns) } else { columns }) ^ *key
}

#[inline(never)]
fn grouped_rounds(states: &mut [State], keys: &[State]) {
    for (states, keys) in states.chunks_mut(sbox::GROUP).zip(keys.chunks(sbox::GROUP)) {
        let blocks = sbox::sub_group(array(
            #[inline(always)]
            |i| states[i.min(states.len() - 1)].0,
        ));
        for ((state, block), key) in states.iter_mut().zip(&blocks).zip(keys) {
            *state = State::of(mix_columns(shift_rows(State(*block).columns()))) ^ *key;
        }
    }
}

/// Row r moves r columns to the left: rows 2 and 3 by two, and then rows 1 and 3 by one.
#[inline(always)]
fn shift_rows(columns: Columns) -> Columns {
    let columns =
        each!(c in 0 1 2 3 => columns[c] & 0x0000_ffff | columns[(c + 2) % 4] & 0xffff_0000);
    each!(c in 0 1 2 3 => columns[c] & 0x00ff_00ff | columns[(c + 1) % 4] & 0xff00_ff00)
}

/// Each byte a_r of a column becomes 2·(a_r ⊕ a_{r+1}) ⊕ a_{r+1} ⊕ a_{r+2} ⊕ a_{r+3}.
#[inline(always)]
fn mix_columns(columns: Columns) -> Columns {
    each!(c in 0 1 2 3 => {
        let next = columns[c].rotate_right(8);
        let pairs = columns[c] ^ next;
        double(pairs) ^ next ^ pairs.rotate_right(16)
    })
}

/// Multiplies four bytes by x, modulo x^8 + x^4 + x^3 + x + 1.
#[inline(always)]
fn double(bytes: u32) -> u32 {
    let carries = bytes & 0x8080_8080;
    (bytes ^ carries) << 1 ^ carries.wrapping_sub(carries >> 7) & 0x1b1b_1b1b
}
