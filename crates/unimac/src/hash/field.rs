//! The hashes of `fieldN` and `matrixN`, which `docs/own-macs.md` defines.
//!
//! `matrixN` hashes with K = P·M_α·P⁻¹. That is P times the hash of `fieldN`, taken of the words
//! P⁻¹·m, and so it is computed.

use super::horner::{self, Horner};
use super::matrix::{Matrix, Sliced};
use super::{UniversalHash, XorUniversal};
use crate::Block;
use crate::backend::kernel::field::Binary;
use crate::backend::kernel::horner::multiply;
use crate::buffer::read_le;
use crate::secret::{Secret, declassify};
use crate::split::{Internal, Split};
use crate::subkeys::Subkeys;

/// A polynomial hash over GF(2^(8N)), for N = 4, 8 or 16. On r words it is almost XOR-universal with
/// ε = r / (2^(8N) − 2^(4N)).
#[derive(Clone, Debug)]
pub struct FieldHash<const N: usize>(pub(crate) Horner<Binary<N>>);

/// The first word from `random` that lies in no proper subfield.
pub(super) fn draw_alpha<const N: usize>(
    backend: crate::Backend,
    mut random: impl FnMut(&mut [u8]),
) -> u128 {
    loop {
        let mut bytes = Secret([0; N]);
        random(&mut *bytes);
        let alpha = read_le(&*bytes);
        let conjugate = (0..4 * N).fold(alpha, |x, _| multiply::<Binary<N>>(backend, x, x));
        // That a word was dropped says nothing about the one that is kept.
        if declassify(conjugate != alpha) {
            return alpha;
        }
    }
}

/// What follows the whole blocks of a message: `tail`, zeros that fill a word, and the length.
#[inline]
fn ending<const N: usize>(tail: &[u8], len: u64) -> ([u8; 32], usize) {
    let (mut bytes, at) = ([0; 32], tail.len().next_multiple_of(N));
    bytes[..16].copy_from_slice(&read_le(tail).to_le_bytes());
    bytes[at..][..8].copy_from_slice(&len.to_le_bytes());
    (bytes, at + N.max(8))
}

impl<const N: usize> FieldHash<N> {
    pub(crate) fn derive(subkeys: &Subkeys) -> Self {
        Self(Horner::new(
            draw_alpha::<N>(subkeys.backend(), subkeys.stream(1, 0)),
            subkeys.backend(),
        ))
    }

    /// The digest of what led to `s`, then `blocks`, and then the whole words of `ending`.
    #[inline]
    fn close(&self, mut s: Block, blocks: &[Block], ending: &[u8]) -> [u8; N] {
        let (last, words) = ending.as_chunks();
        self.0.absorb(&mut s, blocks, last);
        if !words.is_empty() {
            // Zero words in front of a polynomial change nothing, so these go to the end of a block.
            let block = (read_le(words) ^ u128::from_le_bytes(s)) << (8 * (16 - words.len()));
            s = [0; 16];
            self.0.absorb(&mut s, &[], &[block.to_le_bytes()]);
        }
        core::array::from_fn(|i| s[i])
    }
}

impl<const N: usize> UniversalHash for FieldHash<N> {
    type Digest = [u8; N];
    type State = horner::State;

    fn start(&self) -> horner::State {
        horner::State::new()
    }

    fn update(&self, state: &mut horner::State, data: &[u8]) {
        self.0.update(state, data);
    }

    fn finish(&self, state: horner::State) -> [u8; N] {
        let (ending, len) = ending::<N>(state.buffer.tail(), state.len);
        self.close(*state.s, &[], &ending[..len])
    }

    #[inline]
    fn hash(&self, message: &[u8]) -> [u8; N] {
        let (blocks, tail) = message.as_chunks();
        let (ending, len) = ending::<N>(tail, message.len() as u64);
        self.close([0; 16], blocks, &ending[..len])
    }

    fn split(&self, _: Internal) -> Option<&dyn Split<horner::State>> {
        Some(&self.0)
    }
}

impl<const N: usize> XorUniversal for FieldHash<N> {}

/// The [matrix hash](super::matrix) under a repaired key, with the padding and the ε of [`FieldHash`].
#[derive(Clone, Debug)]
pub struct MatrixHash<const N: usize> {
    field: FieldHash<N>,
    p: Matrix<N>,
    p_inverse: Sliced<N>,
}

impl<const N: usize> MatrixHash<N> {
    pub(crate) fn derive(subkeys: &Subkeys) -> Self {
        let p = Matrix::uniform(subkeys.stream(2, 0));
        let p_inverse = Sliced::new(p.inverse(), subkeys.backend());
        Self { field: FieldHash::derive(subkeys), p, p_inverse }
    }

    fn absorb(&self, s: &mut Block, blocks: &[Block]) {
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
        buffer.feed(data, |blocks| self.absorb(s, blocks));
        *len += data.len() as u64;
    }

    fn finish(&self, state: horner::State) -> [u8; N] {
        let (mut ending, len) = ending::<N>(state.buffer.tail(), state.len);
        for word in ending[..len].as_chunks_mut().0 {
            *word = self.p_inverse.matrix.times(*word);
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

    fn summarize(&self, part: &crate::split::Part, summary: &mut [u8]) {
        let mut s = [0; 16];
        self.absorb(&mut s, part.as_chunks().0);
        summary.copy_from_slice(&s);
    }

    fn join(&self, state: &mut horner::State, summary: &[u8]) {
        self.field.0.join(state, summary);
    }
}

impl<const N: usize> XorUniversal for MatrixHash<N> {}
