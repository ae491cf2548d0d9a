//! NH on 32-bit words (RFC 4418, section 5.2.2), for `S` streams that share each load of the message.
//!
//! NH multiplies words that are four apart. A load puts each such pair into one 64-bit word, and
//! the key is stored in the same order, so a stream costs an add, a shift, a multiply and an add.

use crate::backend::dispatch;
use crate::backend::vector::{IntCpu, IntVector, array};
use crate::buffer::padded_block;
use crate::secret::Blank;
use crate::{Backend, Block};

/// The key covers this many bytes, and then starts again.
pub const CHUNK_LEN: usize = 1024;

/// NH works on whole groups.
pub type Group = [u8; 32];

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Key<const S: usize>([[Block; CHUNK_LEN / 16]; S]);

impl<const S: usize> Blank for Key<S> {
    const BLANK: Self = Self(Blank::BLANK);
}

impl<const S: usize> Key<S> {
    /// Takes the key words as big-endian bytes. Each stream begins one block after the last.
    pub fn fill(&mut self, blocks: &[Block]) {
        for (stream, zipped) in self.0.iter_mut().enumerate() {
            let groups = blocks[stream..].as_chunks::<2>().0;
            for (zipped, group) in zipped.as_chunks_mut::<2>().0.iter_mut().zip(groups) {
                for (i, word) in zipped.as_flattened_mut().as_chunks_mut().0.iter_mut().enumerate()
                {
                    *word = u32::from_be_bytes(group[i % 2].as_chunks().0[i / 2]).to_le_bytes();
                }
            }
        }
    }

    /// Adds the terms of `blocks`, which begin at block `start` of a chunk and fill whole vectors.
    #[inline(always)]
    fn accumulate<C: IntCpu, const N: usize>(
        &self,
        cpu: C,
        sums: &mut [C::Ints; S],
        blocks: &[Block; N],
        start: usize,
    ) {
        // With one lane, a load differs between the two blocks of a group, so both go in one turn.
        let turn = C::INT_LANES.max(2);
        for first in (0..N / turn).map(|i| i * turn) {
            for at in (0..turn / C::INT_LANES).map(|i| first + i) {
                let message = cpu.load_zipped(blocks, at);
                for (sum, key) in sums.iter_mut().zip(&self.0) {
                    let pairs = message.add32(cpu.load_ints(&key[start..][..N][at..]));
                    *sum = sum.add64(pairs.multiply_low(pairs.high()));
                }
            }
        }
    }
}

/// Passes the sums of each chunk to `take`, whose scalar work overlaps the next chunk's vector work.
#[inline]
pub fn chunks<const S: usize>(
    backend: Backend,
    key: &Key<S>,
    chunks: &[[u8; CHUNK_LEN]],
    mut take: impl FnMut([u64; S]),
) {
    dispatch!(backend, ints(4), |cpu| {
        for chunk in chunks {
            let mut sums = [cpu.zero_ints(); S];
            for (i, blocks) in chunk.as_chunks::<16>().0.as_chunks::<16>().0.iter().enumerate() {
                key.accumulate(cpu, &mut sums, blocks, 16 * i);
            }
            take(array(|j| sums[j].sum64()));
        }
    });
}

/// The sums of `bytes`, extended with zeros to whole groups, when they begin at group `start` of a
/// chunk and end within it.
#[inline]
pub fn partial<const S: usize>(
    backend: Backend,
    key: &Key<S>,
    start: usize,
    bytes: &[u8],
) -> [u64; S] {
    // Not 512 bits: NH's groups have only 256, and a message may end after any of them.
    dispatch!(backend, ints(2), |cpu| {
        let (groups, tail) = bytes.as_chunks::<32>();
        let mut sums = [cpu.zero_ints(); S];
        // The mask changes nothing, and spares the loop a bounds check.
        let place = |group: usize| 2 * ((start + group) % (CHUNK_LEN / 32));
        for (i, blocks) in
            groups.as_flattened().as_chunks::<16>().0.as_chunks::<2>().0.iter().enumerate()
        {
            key.accumulate(cpu, &mut sums, blocks, place(i));
        }
        if !tail.is_empty() {
            let blocks = [padded_block(tail, 0, 0), padded_block(tail, 0, 1)];
            key.accumulate(cpu, &mut sums, &blocks, place(groups.len()));
        }
        array(|j| sums[j].sum64())
    })
}
