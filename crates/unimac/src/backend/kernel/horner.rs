//! Horner's rule in a binary field: s ← (s ⊕ m)·h for each element m.
//!
//! A stride of r elements is (s ⊕ m_1)·h^r ⊕ m_2·h^(r−1) ⊕ … ⊕ m_r·h: independent products, and one
//! reduction.

use super::field::{Field, Sum};
use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, MAX_LANES, Narrow, array};
use crate::secret::Blank;
use crate::{Backend, Block};

/// Blocks for each reduction.
pub const STRIDE: usize = 32;

/// The powers of h in falling order, down to h itself, each block in its two prepared forms.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Powers([[Block; STRIDE]; 2]);

impl Blank for Powers {
    const BLANK: Self = Self(Blank::BLANK);
}

impl Powers {
    pub fn fill<F: Field>(&mut self, backend: Backend, h: u128) {
        // Each pass doubles the number of powers, with products that do not wait for each other.
        let count = 16 * STRIDE / F::LEN;
        let place = |exponent: usize| (count - exponent) * F::LEN..(count - exponent + 1) * F::LEN;
        let bytes = self.0[0].as_flattened_mut();
        bytes[place(1)].copy_from_slice(&h.to_le_bytes()[..F::LEN]);
        for exponent in 2..=count {
            let known = 1 << (exponent - 1).ilog2();
            let [a, b] = [known, exponent - known]
                .map(|exponent| crate::buffer::read_le(&bytes[place(exponent)]));
            bytes[place(exponent)]
                .copy_from_slice(&multiply::<F>(backend, a, b).to_le_bytes()[..F::LEN]);
        }
        dispatch!(backend, aes(1), |cpu| {
            for i in 0..STRIDE {
                let [first, second] = F::prepare(cpu, cpu.splat(&self.0[0][i]));
                (self.0[0][i], self.0[1][i]) = (first.block(), second.block());
            }
        });
    }

    #[inline(always)]
    fn load<C: AesCpu>(&self, cpu: C, at: usize) -> [C::Vector; 2] {
        [cpu.load(&self.0[0][at..]), cpu.load(&self.0[1][at..])]
    }

    /// Adds two vectors of the message, which begin at block `at` of a stride.
    #[inline(always)]
    pub(super) fn add_two<F: Field, C: AesCpu>(
        &self,
        cpu: C,
        sum: Sum<C::Vector>,
        x: [C::Vector; 2],
        at: usize,
    ) -> Sum<C::Vector> {
        F::add_two(cpu, sum, x, [self.load(cpu, at), self.load(cpu, at + C::LANES)])
    }

    /// Ends a stride that began at block `at`, with the state `s` before it.
    #[inline(always)]
    pub(super) fn close<F: Field, C: AesCpu>(
        &self,
        cpu: C,
        sum: Sum<C::Vector>,
        s: Narrow<C>,
        at: usize,
    ) -> Narrow<C> {
        // The state comes in last, so the next stride's products need not wait for this reduction.
        let narrow = cpu.narrow();
        F::reduce(narrow, F::add(narrow, fold(cpu, sum), s, self.load(narrow, at)))
    }
}

/// Adds up the lanes.
#[inline(always)]
fn fold<C: AesCpu>(cpu: C, sum: Sum<C::Vector>) -> Sum<Narrow<C>> {
    array(
        #[inline(always)]
        |i| cpu.xor_lanes(sum[i]),
    )
}

#[inline]
pub fn multiply<F: Field>(backend: Backend, a: u128, b: u128) -> u128 {
    dispatch!(backend, aes(1), |cpu| {
        let key = F::prepare(cpu, cpu.splat(&b.to_le_bytes()));
        u128::from_le_bytes(
            F::reduce(cpu, F::add(cpu, [cpu.zero(); 3], cpu.splat(&a.to_le_bytes()), key)).block(),
        )
    })
}

/// The state after `blocks` and then `last`, of which there are at most two: a padded block and a
/// length, which then need no reduction of their own.
pub fn absorb<F: Field>(
    backend: Backend,
    powers: &Powers,
    s: &mut Block,
    blocks: &[Block],
    last: &[Block],
) {
    dispatch!(backend, aes(4), |cpu| {
        let mut state = cpu.narrow().splat(s);
        let (strides, mut rest) = blocks.as_chunks::<STRIDE>();
        for stride in strides {
            state = powers.close::<F, _>(cpu, products::<F, _>(cpu, powers, stride, 0), state, 0);
        }
        if rest.len() + last.len() > STRIDE {
            state = short_stride::<F, _>(cpu, powers, state, rest, &[]);
            rest = &[];
        }
        if rest.len() + last.len() > 0 {
            state = short_stride::<F, _>(cpu, powers, state, rest, last);
        }
        *s = state.block();
    });
}

/// The products of as many pairs of vectors as `blocks` fills, from block `at` of a stride on.
#[inline(always)]
fn products<F: Field, C: AesCpu>(
    cpu: C,
    powers: &Powers,
    blocks: &[Block],
    at: usize,
) -> Sum<C::Vector> {
    let mut sum = [cpu.zero(); 3];
    for (i, pair) in blocks.chunks_exact(2 * C::LANES).enumerate() {
        let x = [F::read(cpu.load(pair)), F::read(cpu.load(&pair[C::LANES..]))];
        sum = powers.add_two::<F, C>(cpu, sum, x, at + 2 * C::LANES * i);
    }
    sum
}

#[inline(always)]
fn short_stride<F: Field, C: AesCpu>(
    cpu: C,
    powers: &Powers,
    s: Narrow<C>,
    blocks: &[Block],
    last: &[Block],
) -> Narrow<C> {
    const { assert!(STRIDE.is_multiple_of(2 * MAX_LANES)) };
    let (narrow, start) = (cpu.narrow(), STRIDE - blocks.len() - last.len());
    let paired = blocks.len() - blocks.len() % (2 * C::LANES);
    let mut sum = fold(cpu, products::<F, C>(cpu, powers, blocks, start));
    for (block, at) in blocks[paired..].iter().chain(last).zip(start + paired..) {
        sum = F::add(narrow, sum, F::read(narrow.splat(block)), powers.load(narrow, at));
    }
    F::reduce(narrow, F::add(narrow, sum, s, powers.load(narrow, start)))
}
