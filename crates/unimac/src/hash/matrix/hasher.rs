use super::{Matrix, Sliced};
use crate::backend::kernel::matrix::BATCH;
use crate::hash::xor;
use crate::{Backend, Error};

/// The matrix hash under one key, in constant time.
#[derive(Clone, Debug)]
pub struct Hasher<const N: usize> {
    pub(super) key: Matrix<N>,
    /// K to the power `BATCH`.
    leap: Sliced<N>,
}

impl<const N: usize> Hasher<N> {
    /// Prepares `key` for the [selected](Backend::selected) back end.
    pub fn new(key: Matrix<N>) -> Result<Self, Error> {
        Ok(Self::with_backend(key, Backend::selected()?))
    }

    /// [`new`](Self::new), on a given back end.
    pub fn with_backend(key: Matrix<N>, backend: Backend) -> Self {
        Self { leap: Sliced::new(key.power(BATCH as u64), backend), key }
    }

    /// The state after one more word.
    pub fn step(&self, state: [u8; N], word: [u8; N]) -> [u8; N] {
        self.key.times(xor(state, word))
    }

    /// The state after `words` (the paper's Algorithm 1). It can be the state of the next call.
    pub fn hash(&self, mut state: [u8; N], words: &[[u8; N]]) -> [u8; N] {
        let (batches, rest) = words.as_chunks::<BATCH>();
        if !batches.is_empty() {
            let blocks = batches.as_flattened().as_flattened().as_chunks().0;
            state = self.leap.shrink(state, blocks, |batch| {
                basic(&self.key, [0; N], batch.as_flattened().as_chunks().0)
            });
        }
        basic(&self.key, state, rest)
    }

    /// The hash of two pieces together, from the first one's hash, and the hash of the second's
    /// `second_len` words from a state of zero.
    pub fn join(&self, first: [u8; N], second: [u8; N], second_len: u64) -> [u8; N] {
        xor(self.key.power(second_len).times(first), second)
    }

    /// The hash after the word `old`, which has `words_after` it, has been replaced with `new`.
    pub fn replace(
        &self,
        digest: [u8; N],
        words_after: u64,
        old: [u8; N],
        new: [u8; N],
    ) -> [u8; N] {
        self.join(self.step(old, new), digest, words_after)
    }
}

/// Algorithm 1, as it reads.
pub(super) fn basic<const N: usize>(key: &Matrix<N>, state: [u8; N], words: &[[u8; N]]) -> [u8; N] {
    words.iter().fold(state, |state, &word| key.times(xor(state, word)))
}
