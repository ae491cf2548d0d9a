//! The tree that takes a hash of one block to any length, which `docs/own-macs.md` defines.

use core::marker::PhantomData;

use super::BlockHash;
use crate::Backend;
use crate::backend::kernel::square::{self as kernel, IntCpu, Job};
use crate::hash::{DeltaUniversal, UniversalHash};
use crate::secret::Secret;
use crate::subkeys::Subkeys;

/// A level shrinks its input at least 22-fold, so this many bring 2^64 bytes down to less than a block.
const LEVELS: usize = 14;

/// The hash `H` of blocks of `B` bytes to `N`, in a tree. A message with j levels has j + 1 times the ε
/// of a block.
///
/// `K` is the size of a level's key, which is `B` for all but `mmh96`.
#[derive(Clone, Debug)]
pub struct TreeHash<H, const N: usize, const B: usize, const K: usize = B> {
    levels: Secret<[[u8; K]; LEVELS]>,
    last: Secret<[u8; K]>,
    backend: Backend,
    block_hash: PhantomData<H>,
}

#[derive(Clone, Debug)]
pub struct State<const B: usize> {
    /// The unhashed end of each level's input, and its length, which is below `B`.
    blocks: Secret<[[u8; B]; LEVELS + 1]>,
    filled: [usize; LEVELS + 1],
    /// The levels that have hashed a block.
    height: usize,
    len: u64,
}

impl<H: BlockHash<N, B>, const N: usize, const B: usize, const K: usize> TreeHash<H, N, B, K> {
    pub(crate) fn derive(subkeys: &Subkeys) -> Self {
        const { assert!(K == B + H::EXTRA_KEY_LEN && B.is_multiple_of(N) && B / N >= 22) };
        let mut hash = Self {
            levels: Secret::blank(),
            last: Secret::blank(),
            backend: subkeys.backend(),
            block_hash: PhantomData,
        };
        hash.levels.iter_mut().zip(0..).for_each(|(key, j)| subkeys.stream(2, j)(key));
        subkeys.stream(1, 0)(&mut *hash.last);
        hash
    }

    /// Hashes `blocks` into `digests`, which has room for exactly that.
    #[inline(never)]
    fn hash_blocks(&self, key: &[u8; K], blocks: &[[u8; B]], digests: &mut [u8]) {
        struct Blocks<'a, H, const N: usize, const B: usize, const K: usize>(
            &'a [u8; K],
            &'a [[u8; B]],
            &'a mut [[u8; N]],
            PhantomData<H>,
        );

        impl<H: BlockHash<N, B>, const N: usize, const B: usize, const K: usize> Job
            for Blocks<'_, H, N, B, K>
        {
            #[inline(always)]
            fn run(self, cpu: impl IntCpu) {
                for (block, digest) in self.1.iter().zip(self.2) {
                    *digest = H::hash(cpu, self.0, block);
                }
            }
        }
        kernel::run(self.backend, Blocks(key, blocks, digests.as_chunks_mut().0, PhantomData::<H>));
    }

    /// Hashes the buffer of `level`, padded with zeros, into the level above.
    fn flush(&self, state: &mut State<B>, level: usize) {
        let mut block = Secret([state.blocks[level]]);
        block[0][core::mem::take(&mut state.filled[level])..].fill(0);
        self.push(state, level, &*block);
    }

    /// Hashes `blocks` of `level` into the level above.
    fn push(&self, state: &mut State<B>, level: usize, mut blocks: &[[u8; B]]) {
        while !blocks.is_empty() {
            let (above, at) = (level + 1, state.filled[level + 1]);
            let some;
            (some, blocks) = blocks.split_at(blocks.len().min((B - at) / N));
            self.hash_blocks(
                &self.levels[level],
                some,
                &mut state.blocks[above][at..][..N * some.len()],
            );
            (state.filled[above], state.height) = (at + N * some.len(), state.height.max(above));
            if state.filled[above] == B {
                self.flush(state, above);
            }
        }
    }

    /// The top of the tree, whose input of at most B − 8 bytes is followed by the message's length.
    fn close(&self, input: &[u8], len: u64) -> [u8; N] {
        let (mut block, mut digest) = (Secret([[0; B]]), [0; N]);
        block[0][..input.len()].copy_from_slice(input);
        block[0][B - 8..].copy_from_slice(&len.to_le_bytes());
        self.hash_blocks(&self.last, &*block, &mut digest);
        digest
    }
}

impl<H: BlockHash<N, B>, const N: usize, const B: usize, const K: usize> UniversalHash
    for TreeHash<H, N, B, K>
{
    type Digest = [u8; N];
    type State = State<B>;

    fn start(&self) -> State<B> {
        State { blocks: Secret::blank(), filled: [0; _], height: 0, len: 0 }
    }

    fn update(&self, state: &mut State<B>, mut data: &[u8]) {
        state.len += data.len() as u64;
        while !data.is_empty() {
            let at = state.filled[0];
            if at == 0 && data.len() >= B {
                let blocks;
                (blocks, data) = data.as_chunks();
                self.push(state, 0, blocks);
                continue;
            }
            let piece;
            (piece, data) = data.split_at(data.len().min(B - at));
            state.blocks[0][at..][..piece.len()].copy_from_slice(piece);
            state.filled[0] += piece.len();
            if state.filled[0] == B {
                self.flush(state, 0);
            }
        }
    }

    fn finish(&self, mut state: State<B>) -> [u8; N] {
        let mut level = 0;
        while level < state.height || state.filled[level] > B - 8 {
            if state.filled[level] > 0 {
                self.flush(&mut state, level);
            }
            level += 1;
        }
        self.close(&state.blocks[level][..state.filled[level]], state.len)
    }

    fn hash(&self, message: &[u8]) -> [u8; N] {
        if message.len() <= B - 8 {
            return self.close(message, message.len() as u64);
        }
        let mut state = self.start();
        self.update(&mut state, message);
        self.finish(state)
    }
}

impl<H: BlockHash<N, B>, const N: usize, const B: usize, const K: usize> DeltaUniversal
    for TreeHash<H, N, B, K>
{
    fn add(a: [u8; N], b: [u8; N]) -> [u8; N] {
        let (mut sum, mut carry) = (a, 0);
        for (i, (a, b)) in sum.as_chunks_mut().0.iter_mut().zip(b.as_chunks().0).enumerate() {
            carry = if 4 * i % H::ELEMENT_LEN == 0 { 0 } else { carry >> 32 };
            carry += u64::from(u32::from_le_bytes(*a)) + u64::from(u32::from_le_bytes(*b));
            *a = (carry as u32).to_le_bytes();
        }
        sum
    }
}
