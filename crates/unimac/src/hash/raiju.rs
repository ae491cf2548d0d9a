//! RaijuHash, version 1 (github.com/raijuhash/raijuhash, 2026), which `docs/raiju.md` restates.

use super::{UniversalHash, XorUniversal, xor};
use crate::backend::kernel::field::Binary;
use crate::backend::kernel::horner::multiply;
use crate::backend::kernel::raiju::{self as kernel, CHUNK_ROWS, Key, Progress, ROW_LEN, Row};
use crate::buffer::Buffer;
use crate::keyed::constructors;
use crate::lengths::exact_key;
use crate::secret::Secret;
use crate::split::{Internal, PART_LEN, Part, Split};
use crate::{Backend, Block};

/// A message shorter than this is multiplied as it is.
const SHORT: usize = 32;

const HALF: usize = ROW_LEN / 2;

/// Carry-less NH behind an erasure code, under a polynomial. On n bytes its designers prove it almost
/// XOR-universal with ε = (⌈n / 8192⌉ + 1) / 2^128. The proof has not been through peer review.
///
/// Its key is the rows W_0 … W_64, and then A, B, R, R2, T and S.
#[derive(Clone, Debug)]
pub struct RaijuHash {
    key: Secret<Key>,
    /// R to the number of chunks in a part.
    r_part: Secret<u128>,
    backend: Backend,
}

constructors!(RaijuHash, "8,416", |key, backend| {
    Ok(Self::derive(exact_key::<{ 16 * Self::KEY_BLOCKS }>(key)?.as_chunks().0, backend))
});

impl RaijuHash {
    pub(crate) const KEY_BLOCKS: usize = 526;

    fn derive(blocks: &[Block], backend: Backend) -> Self {
        let times = |a, b| multiply::<Binary<16>>(backend, a, b);
        let (rows, elements) = blocks.split_last_chunk().expect("the caller checked the length");
        let [a, b, r, r2, t, s] = elements.map(u128::from_le_bytes);
        let squarings = (PART_LEN / ROW_LEN / CHUNK_ROWS).ilog2();
        let r_part = Secret((0..squarings).fold(r, |r, _| times(r, r)));

        let mut hash = Self { key: Secret::blank(), r_part, backend };
        hash.key.rows.copy_from_slice(rows.as_flattened().as_chunks().0);
        for (i, k) in [r, r2, times(r2, 1 << 64), t].into_iter().enumerate() {
            hash.key.long.set(i, k, times(k, 1 << 64));
        }
        for (i, k) in [a, b, r, r ^ r2].into_iter().enumerate() {
            hash.key.short.set(i, k, times(k, 1 << 64));
        }
        hash.key.s = s.to_le_bytes();

        // In half a block, word l meets word l + 8 of W_0, under R, and that of W_1, under R ⊕ R2.
        let Key { rows, half, .. } = &mut *hash.key;
        let word = |j: usize, l: usize| u128::from(u64::from_le_bytes(rows[j].as_chunks().0[l]));
        let factor = |l| times(word(0, l + 8), r) ^ times(word(1, l + 8), r ^ r2);
        (0..4).for_each(|i| half.factors.set(i, factor(2 * i), factor(2 * i + 1)));
        for (bytes, term) in (0..).zip(&mut half.by_bytes) {
            *term = times(bytes, t).to_le_bytes();
        }
        let empty = u128::from_le_bytes(kernel::one_block(backend, &hash.key, &[]));
        for (words, term) in (0..).zip(&mut hash.key.half.by_words) {
            *term = (empty ^ times(8 * words, t)).to_le_bytes();
        }
        hash
    }
}

#[derive(Clone, Debug)]
pub struct State {
    p: Secret<Block>,
    /// The last whole block, and how many there have been.
    previous: Secret<Row>,
    blocks: u64,
    buffer: Buffer<ROW_LEN>,
}

#[inline]
fn progress<'a>(p: &'a Block, blocks: u64, previous: &'a Row) -> Progress<'a> {
    Progress { p, blocks: (blocks % CHUNK_ROWS as u64) as usize, previous }
}

impl UniversalHash for RaijuHash {
    type Digest = [u8; 16];
    type State = State;

    #[inline]
    fn start(&self) -> State {
        State { p: Secret::blank(), previous: Secret::blank(), blocks: 0, buffer: Buffer::new() }
    }

    fn update(&self, State { p, previous, blocks, buffer }: &mut State, data: &[u8]) {
        buffer.feed(data, |rows| {
            let from = progress(p, *blocks, previous);
            **p = kernel::absorb(self.backend, &self.key, &from, rows.as_flattened(), None);
            **previous = rows[rows.len() - 1];
            *blocks += rows.len() as u64;
        });
    }

    fn finish(&self, state: State) -> Block {
        let tail = state.buffer.tail();
        if state.blocks == 0 {
            return self.hash(tail);
        }
        let len = state.blocks * ROW_LEN as u64 + tail.len() as u64;
        let from = progress(&state.p, state.blocks, &state.previous);
        kernel::absorb(self.backend, &self.key, &from, tail, Some(len))
    }

    #[inline]
    fn hash(&self, message: &[u8]) -> Block {
        match message.len() {
            ..SHORT => kernel::short(self.backend, &self.key, message),
            SHORT..=HALF => kernel::half_block(self.backend, &self.key.half, message),
            len if len <= ROW_LEN => kernel::one_block(self.backend, &self.key, message),
            len => {
                kernel::absorb(self.backend, &self.key, Progress::START, message, Some(len as u64))
            }
        }
    }

    #[doc(hidden)]
    fn split(&self, _: Internal) -> Option<&dyn Split<State>> {
        Some(self)
    }
}

/// A part's summary is its polynomial, begun at zero.
impl Split<State> for RaijuHash {
    fn summary_len(&self) -> usize {
        16
    }

    fn summarize(&self, part: &Part, summary: &mut [u8]) {
        let p = kernel::absorb(self.backend, &self.key, Progress::START, part, None);
        summary.copy_from_slice(&p);
    }

    fn join(&self, state: &mut State, summary: &[u8]) {
        let moved =
            multiply::<Binary<16>>(self.backend, u128::from_le_bytes(*state.p), *self.r_part);
        *state.p = xor(moved.to_le_bytes(), summary.as_chunks().0[0]);
        state.blocks += (PART_LEN / ROW_LEN) as u64;
    }
}

impl XorUniversal for RaijuHash {}
