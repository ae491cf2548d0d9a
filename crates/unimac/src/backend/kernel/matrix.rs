//! One binary matrix times many words of `N` bytes, in constant time.
//!
//! The words are sliced, so that each vector holds the same byte of all of them. A nibble's share of
//! a byte of the product is then a table of 16 entries, which a byte shuffle reads in a register.
//! With GFNI, a whole byte's share is one instruction.

use crate::backend::dispatch;
use crate::backend::vector::{Affine, IntCpu, IntVector, array, unrolled};
use crate::secret::Blank;
use crate::{Backend, Block};

/// Words that are multiplied at once.
pub const BATCH: usize = 64;

#[derive(Clone, Copy)]
pub struct Tables<const N: usize> {
    /// By byte of the word, by its nibble, and by byte of the product.
    nibbles: [[[Block; N]; 2]; N],
    /// By byte of the word and of the product, as [`Affine::transform`] takes them.
    squares: [[u64; N]; N],
}

impl<const N: usize> Blank for Tables<N> {
    const BLANK: Self = Self { nibbles: Blank::BLANK, squares: Blank::BLANK };
}

/// `column(j)` is the product with bit j alone.
pub fn fill<const N: usize>(tables: &mut Tables<N>, column: impl Fn(usize) -> u128) {
    for (nibble, tables) in tables.nibbles.as_flattened_mut().iter_mut().enumerate() {
        for entry in 1..16_usize {
            let lowest = column(4 * nibble + entry.trailing_zeros() as usize).to_le_bytes();
            for (table, byte) in tables.iter_mut().zip(lowest) {
                table[entry] = table[entry & (entry - 1)] ^ byte;
            }
        }
    }
    for (j, squares) in tables.squares.iter_mut().enumerate() {
        let columns: [_; 8] = array(|bit| column(8 * j + bit).to_le_bytes());
        for (i, square) in squares.iter_mut().enumerate() {
            *square = transpose(u64::from_le_bytes(columns.map(|column| column[i]))).swap_bytes();
        }
    }
}

/// Bit j of byte i becomes bit i of byte j.
fn transpose(square: u64) -> u64 {
    let swaps = [(7, 0x00aa_00aa_00aa_00aa), (14, 0x0000_cccc_0000_cccc), (28, 0xf0f0_f0f0)];
    swaps.into_iter().fold(square, |square, (distance, mask)| {
        let difference = (square ^ square >> distance) & mask;
        square ^ difference ^ difference << distance
    })
}

/// Multiplies each word of `input`, which is whole batches, into the same place of `output`.
pub fn multiply<const N: usize>(
    backend: Backend,
    tables: &Tables<N>,
    input: &[Block],
    output: &mut [Block],
) {
    run(backend, tables, Job::Multiply { input, output });
}

/// For each of `batches` in turn, multiplies `chains`, which is one batch, and adds that batch to it.
pub fn fold<const N: usize>(
    backend: Backend,
    tables: &Tables<N>,
    chains: &mut [Block],
    batches: &[Block],
) {
    run(backend, tables, Job::Fold { chains, batches });
}

enum Job<'a> {
    Multiply { input: &'a [Block], output: &'a mut [Block] },
    Fold { chains: &'a mut [Block], batches: &'a [Block] },
}

fn run<const N: usize>(backend: Backend, tables: &Tables<N>, mut job: Job<'_>) {
    if with_gfni(backend, tables, &mut job).is_some() {
        return;
    }
    // Words of 16 bytes take all the registers, and 512-bit shuffles have fewer ports to run on.
    if N == 16 {
        dispatch!(backend, ints(2), |cpu| job.run(cpu, ByNibbles(&tables.nibbles)));
    } else {
        dispatch!(backend, ints(4), |cpu| job.run(cpu, ByNibbles(&tables.nibbles)));
    }
}

#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn with_gfni<const N: usize>(
    backend: Backend,
    tables: &Tables<N>,
    job: &mut Job<'_>,
) -> Option<()> {
    dispatch!(backend, ifma, |cpu| job.run(cpu, BySquares(&tables.squares)))
}

impl Job<'_> {
    #[inline(always)]
    fn run<C: IntCpu, const N: usize>(&mut self, cpu: C, matrix: impl Method<C, N>) {
        let (step, batch_len) = (N * C::INT_LANES, BATCH * N / 16);
        match self {
            Self::Multiply { input, output } => {
                for (input, output) in input.chunks_exact(step).zip(output.chunks_exact_mut(step)) {
                    let product = matrix.multiply_add(cpu, load(cpu, input), [cpu.zero_ints(); N]);
                    store::<C, N>(product, output);
                }
            }
            // The chains stay sliced. Narrow vectors take several turns over a stretch, which fits the
            // first-level cache.
            Self::Fold { chains, batches } => {
                for stretch in batches.chunks(1024) {
                    for (turn, chains) in chains[..batch_len].chunks_exact_mut(step).enumerate() {
                        let mut bytes = load(cpu, chains);
                        for batch in stretch.chunks_exact(batch_len) {
                            bytes =
                                matrix.multiply_add(cpu, bytes, load(cpu, &batch[turn * step..]));
                        }
                        store::<C, N>(bytes, chains);
                    }
                }
            }
        }
    }
}

/// A way to multiply sliced words.
trait Method<C: IntCpu, const N: usize> {
    /// `sum` plus the product with `bytes`.
    fn multiply_add(&self, cpu: C, bytes: [C::Ints; N], sum: [C::Ints; N]) -> [C::Ints; N];
}

struct ByNibbles<'a, const N: usize>(&'a [[[Block; N]; 2]; N]);

impl<C: IntCpu, const N: usize> Method<C, N> for ByNibbles<'_, N> {
    #[inline(always)]
    fn multiply_add(&self, cpu: C, bytes: [C::Ints; N], mut sum: [C::Ints; N]) -> [C::Ints; N] {
        let low_nibbles = cpu.splat_ints(&[0x0f; 16]);
        for (&byte, [low_tables, high_tables]) in bytes.iter().zip(self.0) {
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
}

#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
struct BySquares<'a, const N: usize>(&'a [[u64; N]; N]);

impl<C: IntCpu<Ints: Affine>, const N: usize> Method<C, N> for BySquares<'_, N> {
    #[inline(always)]
    fn multiply_add(&self, cpu: C, bytes: [C::Ints; N], mut sum: [C::Ints; N]) -> [C::Ints; N] {
        // Hidden, or the compiler would widen every square beforehand, and keep them all on the stack.
        let squares = core::hint::black_box(self.0);
        for (i, sum) in sum.iter_mut().enumerate() {
            // Two bytes at a time, for the three-way XOR.
            unrolled::<8>(
                #[inline(always)]
                |pair| {
                    for j in (2 * pair..N).take(2) {
                        *sum = sum.xor(bytes[j].transform(cpu.splat_word(squares[j][i])));
                    }
                },
            );
        }
        sum
    }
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
        let before = vectors;
        unrolled::<8>(
            #[inline(always)]
            |i| {
                if i < N / 2 {
                    [vectors[2 * i], vectors[2 * i + 1]] = before[i].zip_bytes(before[i + N / 2]);
                }
            },
        );
    }
    vectors
}
