//! The hash of `matrixN`, which `docs/own-macs.md` defines.
//!
//! Its key is K = P·M_α·P⁻¹, so it is P times the hash of `fieldN`, taken of the words P⁻¹·m. The
//! state is kept in that field. Long runs of words first shrink to one batch under a power of K.

use super::algebra::word;
use super::{Matrix, Sliced};
use crate::Block;
use crate::backend::kernel::matrix::BATCH;
use crate::hash::field::{FieldHash, ending};
use crate::hash::{UniversalHash, XorUniversal, horner};
use crate::secret::Secret;
use crate::split::{Internal, Part, Split};
use crate::subkeys::Subkeys;

/// Shrinking fewer batches than this costs more than it saves.
const FEWEST_BATCHES: usize = 8;

/// The [matrix hash](super) under a repaired key, with the padding and the ε of [`FieldHash`].
#[derive(Clone, Debug)]
pub struct MatrixHash<const N: usize> {
    field: FieldHash<N>,
    p: Matrix<N>,
    p_inverse: Sliced<N>,
    /// K to the power `BATCH`.
    leap: Sliced<N>,
}

impl<const N: usize> MatrixHash<N> {
    pub(crate) fn derive(subkeys: &Subkeys) -> Self {
        let (field, p) = (FieldHash::derive(subkeys), Matrix::uniform(subkeys.stream(2, 0)));
        let p_inverse = Sliced::new(p.inverse(), subkeys.backend());
        let mut power = Secret(1_u128.to_le_bytes());
        field.0.absorb(&mut power, &[[0; 16]; BATCH][..Sliced::<N>::BLOCKS], &[]);
        let leap = p.conjugate(&p_inverse.matrix, u128::from_le_bytes(*power), subkeys.backend());
        Self { field, p, p_inverse, leap: Sliced::new(leap, subkeys.backend()) }
    }

    /// `fresh` says that `s` is still zero.
    fn absorb(&self, s: &mut Block, fresh: bool, mut blocks: &[Block]) {
        if blocks.len() >= FEWEST_BATCHES * Sliced::<N>::BLOCKS {
            let batches;
            (batches, blocks) = blocks.split_at(blocks.len() - blocks.len() % Sliced::<N>::BLOCKS);
            let state = word(u128::from_le_bytes(core::mem::take(s)));
            let state = if fresh { state } else { self.p.times(state) };
            self.leap.shrink(state, batches, |batch| self.absorb_in_field(s, batch));
        }
        self.absorb_in_field(s, blocks);
    }

    fn absorb_in_field(&self, s: &mut Block, blocks: &[Block]) {
        self.p_inverse.multiply_all(blocks, |products| self.field.0.absorb(s, products, &[]));
    }
}

impl<const N: usize> UniversalHash for MatrixHash<N> {
    type Digest = [u8; N];
    type State = horner::State;

    fn start(&self) -> horner::State {
        horner::State::new()
    }

    fn update(&self, horner::State { s, buffer, len }: &mut horner::State, data: &[u8]) {
        let mut fresh = *len == 0;
        buffer.feed(data, |blocks| self.absorb(s, core::mem::take(&mut fresh), blocks));
        *len += data.len() as u64;
    }

    fn finish(&self, state: horner::State) -> [u8; N] {
        let (mut ending, len) = ending::<N>(state.buffer.tail(), state.len);
        let (tail, length) = ending[..len].split_at_mut(len - N.max(8));
        for word in tail.as_chunks_mut().0 {
            *word = self.p_inverse.matrix.times(*word);
        }
        for word in length.as_chunks_mut().0 {
            *word = self.p_inverse.matrix.times_public(*word);
        }
        self.p.times(self.field.close(*state.s, &[], &ending[..len]))
    }

    fn split(&self, _: Internal) -> Option<&dyn Split<horner::State>> {
        Some(self)
    }
}

impl<const N: usize> Split<horner::State> for MatrixHash<N> {
    fn summary_len(&self) -> usize {
        self.field.0.summary_len()
    }

    fn summarize(&self, part: &Part, summary: &mut [u8]) {
        let mut s = [0; 16];
        self.absorb(&mut s, true, part.as_chunks().0);
        summary.copy_from_slice(&s);
    }

    fn join(&self, state: &mut horner::State, summary: &[u8]) {
        self.field.0.join(state, summary);
    }
}

impl<const N: usize> XorUniversal for MatrixHash<N> {}
