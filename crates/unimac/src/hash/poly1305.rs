//! Poly1305 (Bernstein, FSE 2005): a polynomial modulo 2^130 − 5.
//!
//! The `poly1305` crate expands its key anew for each message, which costs more than a short message
//! does. Here the powers of r belong to the key, and many blocks share a reduction.

use super::arith::p130::{self, Multiplier, Words, carry, multiplier, multiply_add};
use super::{DeltaUniversal, UniversalHash};
use crate::backend::kernel::poly1305::{self as kernel, Powers, STEP, STRIDE};
use crate::backend::kernel::poly1305_ifma::{self as ifma, LastPowers};
use crate::buffer::{Buffer, padded_block};
use crate::keyed::constructors;
use crate::lengths::exact_key;
use crate::secret::Secret;
use crate::{Backend, Block};

/// With fewer steps than this, adding up a vector's lanes costs more than it saves.
const FEWEST_STEPS: usize = 2;

/// The hash of Poly1305, without its pad. On n blocks it is almost Δ-universal for addition modulo
/// 2^128, with ε = 8n / 2^106. Its key is r, in which it clears the bits that must be clear.
#[derive(Clone, Debug)]
pub struct Poly1305 {
    r: Secret<u128>,
    /// The powers of r that move the state past a stride of one step, two, and so on.
    leaps: Secret<[Multiplier; ifma::STEPS]>,
    powers: Secret<Powers>,
    last_powers: Secret<LastPowers>,
    backend: Backend,
}

constructors!(Poly1305, "16", |key, backend| Ok(Self::derive(exact_key(key)?, backend)));

impl Poly1305 {
    fn derive(key: &Block, backend: Backend) -> Self {
        let clamped = u128::from_le_bytes(*key) & p130::CLAMP;
        let r = multiplier(p130::limbs([clamped as u64, (clamped >> 64) as u64, 0]));
        let mut power = [1, 0, 0];
        let (mut powers, mut leaps) = (Secret::<Powers>::blank(), Secret([r; _]));
        let mut last_powers = Secret::<LastPowers>::blank();
        for block in (0..STRIDE).rev() {
            power = carry(multiply_add([0; 3], power, &r));
            let low = u128::from(power[0]) + (u128::from(power[1]) << 44);
            let high = (low >> 78) as u64 + (power[2] << 10);
            let [l0, l1, l2, l3] =
                [low as u64, (low >> 26) as u64, (low >> 52) as u64, high].map(|l| l % (1 << 26));
            powers.set(block, [l0, l1, l2, l3, high >> 26]);
            leaps[(STRIDE - 1 - block) / STEP] = multiplier(power);
            if STRIDE - block <= STEP {
                last_powers.set(STRIDE - block, multiplier(power));
            }
        }
        for i in STRIDE / STEP..ifma::STEPS {
            power = carry(multiply_add([0; 3], power, &leaps[0]));
            leaps[i] = multiplier(power);
        }
        Self { r: Secret(clamped), leaps, powers, last_powers, backend }
    }

    #[inline(always)]
    fn absorb(&self, mut h: Words, mut blocks: &[Block]) -> Words {
        if blocks.len() >= FEWEST_STEPS * STEP {
            let steps;
            (steps, blocks) = blocks.as_chunks();
            h = self.absorb_steps(h, steps);
        }
        blocks.iter().fold(h, |h, block| p130::step(h, u128::from_le_bytes(*block), 1, *self.r))
    }

    #[inline(never)]
    fn absorb_steps(&self, h: Words, steps: &[[Block; STEP]]) -> Words {
        let mut h = p130::limbs(h);
        if let Some(sum) = ifma::absorb(self.backend, &self.leaps, &self.last_powers, &h, steps) {
            return p130::words(carry(sum.map(u128::from)));
        }
        kernel::strides(
            self.backend,
            &self.powers,
            steps,
            #[inline(always)]
            |columns, count| {
                let [c0, c1, c2, c3, c4] = columns.map(u128::from);
                let sum = [c0 + (c1 << 26), (c2 << 8) + (c3 << 34), c4 << 16];
                h = carry(multiply_add(sum, h, &self.leaps[count - 1]));
            },
        );
        p130::words(h)
    }

    #[inline(always)]
    fn close(&self, mut h: Words, tail: &[u8]) -> Block {
        if !tail.is_empty() {
            h = p130::step(h, u128::from_le_bytes(padded_block(tail, 1, 0)), 0, *self.r);
        }
        p130::residue(h).to_le_bytes()
    }
}

#[derive(Clone, Debug)]
pub struct State {
    h: Secret<Words>,
    buffer: Buffer<16>,
}

impl UniversalHash for Poly1305 {
    type Digest = [u8; 16];
    type State = State;

    fn start(&self) -> State {
        State { h: Secret::blank(), buffer: Buffer::new() }
    }

    fn update(&self, State { h, buffer }: &mut State, data: &[u8]) {
        buffer.feed(data, |blocks| **h = self.absorb(**h, blocks));
    }

    fn finish(&self, state: State) -> Block {
        self.close(*state.h, state.buffer.tail())
    }

    #[inline]
    fn hash(&self, message: &[u8]) -> Block {
        let (blocks, tail) = message.as_chunks();
        self.close(self.absorb([0; 3], blocks), tail)
    }
}

impl DeltaUniversal for Poly1305 {
    #[inline]
    fn add(a: Block, b: Block) -> Block {
        u128::from_le_bytes(a).wrapping_add(u128::from_le_bytes(b)).to_le_bytes()
    }
}
