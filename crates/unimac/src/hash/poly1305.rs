//! Poly1305 (Bernstein, FSE 2005): a polynomial modulo 2^130 − 5.
//!
//! The `poly1305` crate expands its key anew for each message, which costs more than a short message
//! does. Here the powers of r belong to the key, and many blocks share a reduction.

use super::arith::multiply;
use super::{DeltaUniversal, UniversalHash};
use crate::backend::kernel::poly1305::{self as kernel, Powers, STEP, STRIDE};
use crate::backend::mask;
use crate::buffer::{Buffer, padded_block};
use crate::lengths::exact_key;
use crate::secret::Secret;
use crate::{Backend, Block, Error};

/// A number in limbs of 44, 44 and 42 bits, each of which may run one bit over.
type Limbs = [u64; 3];

/// A multiplier's limbs, and 20 times the upper two: 2^132 ≡ 20.
type Multiplier = [u64; 5];

const LOW_44: u64 = (1 << 44) - 1;
const LOW_42: u64 = (1 << 42) - 1;

/// `block`, with `top` as its bit 128.
#[inline(always)]
fn limbs(block: &Block, top: u64) -> Limbs {
    let word =
        |at: usize| u64::from_le_bytes(*block[at..].first_chunk().expect("it is within the block"));
    [word(0) & LOW_44, word(5) >> 4 & LOW_44, word(8) >> 24 | top << 40]
}

#[inline(always)]
fn multiplier([r0, r1, r2]: Limbs) -> Multiplier {
    [r0, r1, r2, 20 * r1, 20 * r2]
}

/// Adds h·r to columns that are below 2^98.
#[inline(always)]
fn multiply_add(
    [d0, d1, d2]: [u128; 3],
    [h0, h1, h2]: Limbs,
    &[r0, r1, r2, s1, s2]: &Multiplier,
) -> [u128; 3] {
    [
        d0 + multiply(h0, r0) + multiply(h1, s2) + multiply(h2, s1),
        d1 + multiply(h0, r1) + multiply(h1, r0) + multiply(h2, s2),
        d2 + multiply(h0, r2) + multiply(h1, r1) + multiply(h2, r0),
    ]
}

#[inline(always)]
fn carry([d0, d1, d2]: [u128; 3]) -> Limbs {
    let d1 = d1 + u128::from((d0 >> 44) as u64);
    let d2 = d2 + u128::from((d1 >> 44) as u64);
    let h0 = (d0 as u64 & LOW_44) + 5 * (d2 >> 42) as u64;
    [h0 & LOW_44, (d1 as u64 & LOW_44) + (h0 >> 44), d2 as u64 & LOW_42]
}

/// The residue below the prime, modulo 2^128. `h` comes from [`carry`], and so is below twice the prime.
#[inline(always)]
fn residue([h0, h1, h2]: Limbs) -> u128 {
    let past_the_prime = (h2 + ((h1 + ((h0 + 5) >> 44)) >> 44)) >> 42 != 0;
    (u128::from(h0 + (mask(past_the_prime) & 5)) + (u128::from(h1) << 44))
        .wrapping_add(u128::from(h2) << 88)
}

/// The hash of Poly1305, without its pad. On n blocks it is almost Δ-universal for addition modulo
/// 2^128, with ε = 8n / 2^106.
#[derive(Clone, Debug)]
pub struct Poly1305 {
    r: Secret<Multiplier>,
    /// The powers of r that move the state past a stride of one step, two, and so on.
    leaps: Secret<[Multiplier; STRIDE / STEP]>,
    powers: Secret<Powers>,
    backend: Backend,
}

impl Poly1305 {
    /// Takes the 16 bytes of r, and clears the bits that must be clear.
    pub fn new(key: &[u8]) -> Result<Self, Error> {
        Ok(Self::derive(exact_key(key)?, Backend::selected()?))
    }

    pub(crate) fn derive(key: &Block, backend: Backend) -> Self {
        let clamped = u128::from_le_bytes(*key) & 0x0ffffffc_0ffffffc_0ffffffc_0fffffff;
        let (r, mut power) = (multiplier(limbs(&clamped.to_le_bytes(), 0)), [1, 0, 0]);
        let (mut powers, mut leaps) = (Secret::<Powers>::blank(), Secret([r; _]));
        for block in (0..STRIDE).rev() {
            power = carry(multiply_add([0; 3], power, &r));
            let low = u128::from(power[0]) + (u128::from(power[1]) << 44);
            let high = (low >> 78) as u64 + (power[2] << 10);
            let [l0, l1, l2, l3] =
                [low as u64, (low >> 26) as u64, (low >> 52) as u64, high].map(|l| l % (1 << 26));
            powers.set(block, [l0, l1, l2, l3, high >> 26]);
            leaps[(STRIDE - 1 - block) / STEP] = multiplier(power);
        }
        Self { r: Secret(r), leaps, powers, backend }
    }

    /// (h + `block`)·r, where the block has `top` as its bit 128.
    #[inline(always)]
    fn step(&self, h: Limbs, block: &Block, top: u64) -> Limbs {
        let m = limbs(block, top);
        carry(multiply_add([0; 3], [h[0] + m[0], h[1] + m[1], h[2] + m[2]], &self.r))
    }

    fn absorb(&self, h: &mut Limbs, blocks: &[Block]) {
        let (steps, rest) = blocks.as_chunks();
        if !steps.is_empty() {
            kernel::strides(
                self.backend,
                &self.powers,
                steps,
                #[inline(always)]
                |columns, count| {
                    let [c0, c1, c2, c3, c4] = columns.map(u128::from);
                    *h = carry(multiply_add(
                        [c0 + (c1 << 26), (c2 << 8) + (c3 << 34), c4 << 16],
                        *h,
                        &self.leaps[count - 1],
                    ));
                },
            );
        }
        *h = rest.iter().fold(*h, |h, block| self.step(h, block, 1));
    }

    #[inline]
    fn close(&self, h: Limbs, tail: &[u8]) -> Block {
        residue(if tail.is_empty() { h } else { self.step(h, &padded_block(tail, 1, 0), 0) })
            .to_le_bytes()
    }
}

#[derive(Clone, Debug)]
pub struct State {
    h: Secret<Limbs>,
    buffer: Buffer<16>,
}

impl UniversalHash for Poly1305 {
    type Digest = [u8; 16];
    type State = State;

    fn start(&self) -> State {
        State { h: Secret::blank(), buffer: Buffer::new() }
    }

    fn update(&self, State { h, buffer }: &mut State, data: &[u8]) {
        buffer.feed(data, |blocks| self.absorb(h, blocks));
    }

    fn finish(&self, state: State) -> Block {
        self.close(*state.h, state.buffer.tail())
    }

    #[inline]
    fn hash(&self, message: &[u8]) -> Block {
        let ((blocks, tail), mut h) = (message.as_chunks(), [0; 3]);
        self.absorb(&mut h, blocks);
        self.close(h, tail)
    }
}

impl DeltaUniversal for Poly1305 {
    #[inline]
    fn add(a: Block, b: Block) -> Block {
        u128::from_le_bytes(a).wrapping_add(u128::from_le_bytes(b)).to_le_bytes()
    }
}
