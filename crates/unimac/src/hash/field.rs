//! The hash of `fieldN`, which `docs/own-macs.md` defines.

use super::horner::{self, Horner};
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
pub(super) fn ending<const N: usize>(tail: &[u8], len: u64) -> ([u8; 32], usize) {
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
    pub(super) fn close(&self, mut s: Block, blocks: &[Block], ending: &[u8]) -> [u8; N] {
        let (last, words) = ending.as_chunks();
        self.0.absorb(&mut s, blocks, last);
        if !words.is_empty() {
            // Zero words in front of a polynomial change nothing, so these go to the end of a block.
            let block = (read_le(words) ^ u128::from_le_bytes(s)) << (8 * (16 - words.len()));
            s = [0; 16];
            self.0.absorb(&mut s, &[], &[block.to_le_bytes()]);
        }
        *s.first_chunk().expect("a word has at most 16 bytes")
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
