//! One binary matrix times many words of `N` bytes, in constant time.
//!
//! The words are sliced, so that each vector holds the same byte of all of them. A nibble's share of
//! a byte of the product is then a table of 16 entries, which a byte shuffle reads in a register.

use crate::backend::dispatch;
use crate::backend::vector::{IntCpu, IntVector, array};
use crate::{Backend, Block};

/// Words that are multiplied at once.
pub const BATCH: usize = 64;

/// By byte of the word, by its nibble, and by byte of the product.
pub type Tables<const N: usize> = [[[Block; N]; 2]; N];

/// `column(j)` is the product with bit j alone.
pub fn fill<const N: usize>(tables: &mut Tables<N>, column: impl Fn(usize) -> u128) {
    for (nibble, tables) in tables.as_flattened_mut().iter_mut().enumerate() {
        for entry in 1..16_usize {
            let lowest = column(4 * nibble + entry.trailing_zeros() as usize).to_le_bytes();
            for (table, byte) in tables.iter_mut().zip(lowest) {
                table[entry] = table[entry & (entry - 1)] ^ byte;
            }
        }
    }
}

/// Multiplies each word of `input`, which is whole batches, into the same place of `output`.
pub fn multiply<const N: usize>(
    backend: Backend,
    tables: &Tables<N>,
    input: &[Block],
    output: &mut [Block],
) {
    // With words of 16 bytes, 512-bit vectors measured slower than 256-bit ones.
    if N == 16 {
        dispatch!(backend, ints(2), |cpu| multiply_all(cpu, tables, input, output));
    } else {
        dispatch!(backend, ints(4), |cpu| multiply_all(cpu, tables, input, output));
    }
}

/// For each of `batches` in turn, multiplies `chains`, which is one batch, and adds that batch to it.
pub fn fold<const N: usize>(
    backend: Backend,
    tables: &Tables<N>,
    chains: &mut [Block],
    batches: &[Block],
) {
    if N == 16 {
        dispatch!(backend, ints(2), |cpu| fold_all(cpu, tables, chains, batches));
    } else {
        dispatch!(backend, ints(4), |cpu| fold_all(cpu, tables, chains, batches));
    }
}

#[inline(always)]
fn multiply_all<C: IntCpu, const N: usize>(
    cpu: C,
    tables: &Tables<N>,
    input: &[Block],
    output: &mut [Block],
) {
    let step = N * C::INT_LANES;
    for (input, output) in input.chunks_exact(step).zip(output.chunks_exact_mut(step)) {
        store::<C, N>(multiply_add(cpu, tables, load(cpu, input), [cpu.zero_ints(); N]), output);
    }
}

/// The chains stay sliced throughout.
#[inline(always)]
fn fold_all<C: IntCpu, const N: usize>(
    cpu: C,
    tables: &Tables<N>,
    chains: &mut [Block],
    batches: &[Block],
) {
    let (step, batch_len) = (N * C::INT_LANES, BATCH * N / 16);
    // Narrow vectors take several turns over a stretch, which fits the first-level cache.
    for stretch in batches.chunks(1024) {
        for (turn, chains) in chains[..batch_len].chunks_exact_mut(step).enumerate() {
            let mut bytes = load(cpu, chains);
            for batch in stretch.chunks_exact(batch_len) {
                bytes = multiply_add(cpu, tables, bytes, load(cpu, &batch[turn * step..]));
            }
            store::<C, N>(bytes, chains);
        }
    }
}

#[inline(always)]
fn multiply_add<C: IntCpu, const N: usize>(
    cpu: C,
    tables: &Tables<N>,
    bytes: [C::Ints; N],
    mut sum: [C::Ints; N],
) -> [C::Ints; N] {
    let low_nibbles = cpu.splat_ints(&[0x0f; 16]);
    for (&byte, [low_tables, high_tables]) in bytes.iter().zip(tables) {
        let (low, high) = (byte.and(low_nibbles), byte.shift_right(4).and(low_nibbles));
        sum = array(
            #[inline(always)]
            |i| {
                sum[i]
                    .xor(cpu.splat_ints(&low_tables[i]).look_up(low))
                    .xor(cpu.splat_ints(&high_tables[i]).look_up(high))
            },
        );
    }
    sum
}

/// Each lane has 16 words, so a byte's place is four bits of word number and then log N of byte number.
#[inline(always)]
fn load<C: IntCpu, const N: usize>(cpu: C, words: &[Block]) -> [C::Ints; N] {
    let words = &words[..N * C::INT_LANES];
    shuffle(
        array(
            #[inline(always)]
            |i| cpu.load_ints(&words[i * C::INT_LANES..]),
        ),
        4,
    )
}

#[inline(always)]
fn store<C: IntCpu, const N: usize>(bytes: [C::Ints; N], words: &mut [Block]) {
    for (vector, words) in
        shuffle(bytes, N.ilog2()).into_iter().zip(words.chunks_exact_mut(C::INT_LANES))
    {
        vector.store_ints(words);
    }
}

/// Perfect shuffles of the bytes. Each rotates the bits of a byte's place one to the left.
#[inline(always)]
fn shuffle<V: IntVector, const N: usize>(mut vectors: [V; N], times: u32) -> [V; N] {
    for _ in 0..times {
        vectors = array(
            #[inline(always)]
            |i| vectors[i / 2].zip_bytes(vectors[i / 2 + N / 2])[i % 2],
        );
    }
    vectors
}
