//! A polynomial over a binary field, evaluated at a secret point. It has no padding of its own.

use core::marker::PhantomData;

use crate::backend::kernel::field::Field;
use crate::backend::kernel::horner::{self as kernel, Powers};
use crate::buffer::Buffer;
use crate::secret::Secret;
use crate::split::{PART_LEN, Part, Split};
use crate::{Backend, Block};

#[derive(Clone, Debug)]
pub struct Horner<F> {
    powers: Secret<Powers>,
    /// The point, to the number of elements in a part.
    h_part: Secret<u128>,
    backend: Backend,
    field: PhantomData<F>,
}

#[derive(Clone, Debug)]
pub struct State {
    /// An element, with zeros after it.
    pub(super) s: Secret<Block>,
    pub(super) buffer: Buffer<16>,
    pub(super) len: u64,
}

impl State {
    #[inline]
    pub(super) const fn new() -> Self {
        Self { s: Secret::blank(), buffer: Buffer::new(), len: 0 }
    }
}

impl<F: Field> Horner<F> {
    pub fn new(h: u128, backend: Backend) -> Self {
        let h_part =
            (0..(PART_LEN / F::LEN).ilog2()).fold(h, |h, _| kernel::multiply::<F>(backend, h, h));
        let mut horner =
            Self { powers: Secret::blank(), h_part: Secret(h_part), backend, field: PhantomData };
        horner.powers.fill::<F>(backend, h);
        horner
    }

    pub fn powers(&self) -> &Powers {
        &self.powers
    }

    /// Takes in `blocks`, and then at most two blocks more.
    #[inline]
    pub fn absorb(&self, s: &mut Block, blocks: &[Block], last: &[Block]) {
        kernel::absorb::<F>(self.backend, &self.powers, s, blocks, last);
    }

    pub fn update(&self, State { s, buffer, len }: &mut State, data: &[u8]) {
        buffer.feed(data, |blocks| self.absorb(s, blocks, &[]));
        *len += data.len() as u64;
    }
}

/// A part's summary is its polynomial, begun at zero.
impl<F: Field> Split<State> for Horner<F> {
    fn summary_len(&self) -> usize {
        16
    }

    fn summarize(&self, part: &Part, summary: &mut [u8]) {
        let mut s = [0; 16];
        self.absorb(&mut s, part.as_chunks().0, &[]);
        summary.copy_from_slice(&s);
    }

    fn join(&self, state: &mut State, summary: &[u8]) {
        let moved =
            kernel::multiply::<F>(self.backend, u128::from_le_bytes(*state.s), *self.h_part);
        *state.s = (moved ^ crate::buffer::read_le(summary)).to_le_bytes();
        state.len += PART_LEN as u64;
    }
}
