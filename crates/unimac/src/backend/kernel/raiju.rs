//! RaijuHash, which `docs/raiju.md` defines: carry-less NH of each two neighbouring blocks, summed
//! once plainly (h0) and once times its position j (h1).
//!
//! All that follows NH is linear, so a chunk can be taken in any number of runs, and sums stay in
//! their lanes until a run ends.

use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, HIGH, HIGH_LOW, LOW, Narrow, array, unrolled};
use crate::buffer::padded_block;
use crate::secret::Blank;
use crate::{Backend, Block};

pub const ROW_LEN: usize = 128;

/// A block of the message, or a row of the key.
pub type Row = [u8; ROW_LEN];

/// Blocks in a chunk. It has one position more.
pub const CHUNK_ROWS: usize = 64;

/// Positions that are summed without a multiplication.
const GROUP: usize = 8;

/// x^128 in the field.
const OVERFLOW: u128 = 0x87;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Key {
    /// W_0 … W_64.
    pub rows: [Row; CHUNK_ROWS + 1],
    /// R, R2, R2·x^64 and T.
    pub long: Factors,
    /// A, B, R and R ⊕ R2.
    pub short: Factors,
    pub s: Block,
    pub half: HalfBlock,
}

/// The hash of a message of at most half a block. The other factor of each of its products is a word of
/// the key alone, so the hash is affine in the message.
#[derive(Clone, Copy)]
pub struct HalfBlock {
    /// What each 64-bit word of the message is multiplied by.
    pub factors: Factors,
    /// The hash of as many zeros as the message has bytes is the sum of one from each of these: by the
    /// length over 8, and by its remainder.
    pub by_words: [Block; 9],
    pub by_bytes: [Block; 8],
}

impl Blank for Key {
    const BLANK: Self = Self {
        rows: Blank::BLANK,
        long: Factors(Blank::BLANK),
        short: Factors(Blank::BLANK),
        s: Blank::BLANK,
        half: HalfBlock {
            factors: Factors(Blank::BLANK),
            by_words: Blank::BLANK,
            by_bytes: Blank::BLANK,
        },
    };
}

/// Up to four elements k: the low halves of k and of k·x^64, and then their high halves. A product
/// with k then has only 192 bits.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Factors([[Block; 4]; 2]);

impl Factors {
    pub fn set(&mut self, i: usize, k: u128, k_x64: u128) {
        self.0[0][i] = (k_x64 << 64 | k & u128::from(u64::MAX)).to_le_bytes();
        self.0[1][i] = (k_x64 >> 64 << 64 | k >> 64).to_le_bytes();
    }

    /// The sum of each term times its factor.
    #[inline(always)]
    fn dot<C: AesCpu>(&self, cpu: C, terms: &[Narrow<C>]) -> Narrow<C> {
        let mut sums = [cpu.zero(); 2];
        for at in (0..terms.len()).step_by(C::LANES) {
            self.add_from(cpu, &mut sums, cpu.join(|lane| terms[at + lane]), at);
        }
        reduce(cpu, sums)
    }

    /// Adds the lanes of `x` times the factors from `at` on.
    #[inline(always)]
    fn add_from<C: AesCpu>(&self, cpu: C, sums: &mut [C::Vector; 2], x: C::Vector, at: usize) {
        for (sum, halves) in sums.iter_mut().zip(&self.0) {
            let k = cpu.load(&halves[at..]);
            *sum = *sum ^ x.clmul::<LOW>(k) ^ x.clmul::<HIGH>(k);
        }
    }

    /// Adds each lane of `x` times factor `i`.
    #[inline(always)]
    fn add<C: AesCpu>(
        &self,
        cpu: C,
        sums: [C::Vector; 2],
        x: C::Vector,
        i: usize,
    ) -> [C::Vector; 2] {
        array(
            #[inline(always)]
            |half| {
                let k = cpu.splat(&self.0[half][i]);
                sums[half] ^ x.clmul::<LOW>(k) ^ x.clmul::<HIGH>(k)
            },
        )
    }
}

/// The sum over the lanes of `low` ⊕ `high`·x^64.
#[inline(always)]
fn reduce<C: AesCpu>(cpu: C, [low, high]: [C::Vector; 2]) -> Narrow<C> {
    let wrapped = high.clmul::<HIGH_LOW>(cpu.splat(&OVERFLOW.to_le_bytes()));
    cpu.xor_lanes(low ^ cpu.zero().straddle(high) ^ wrapped)
}

/// A block in as many vectors as it takes, and then some that are never read.
type Vectors<C> = [<C as AesCpu>::Vector; 8];

/// `bytes`, extended with zeros to a block.
#[inline(always)]
fn load<C: AesCpu>(cpu: C, bytes: &[u8]) -> Vectors<C> {
    array(
        #[inline(always)]
        |i| cpu.load_padded(bytes.get(16 * C::LANES * i..).unwrap_or_default()),
    )
}

/// Adds to `sum` the NH of two neighbouring blocks, under `row`.
#[inline(always)]
fn nh<C: AesCpu>(cpu: C, mut sum: C::Vector, row: &Row, blocks: [Vectors<C>; 2]) -> C::Vector {
    let (row, half) = (load(cpu, row), 4 / C::LANES);
    for i in 0..half {
        let [a, b] = array(
            #[inline(always)]
            |side| {
                let i = i + side * half;
                blocks[0][i] ^ blocks[1][i] ^ row[i]
            },
        );
        sum = (sum ^ a.clmul::<LOW>(b) ^ a.clmul::<HIGH>(b)).pinned();
    }
    sum
}

/// Some consecutive positions of a chunk.
struct Run<'a, C: AesCpu> {
    cpu: C,
    key: &'a Key,
    /// The next position, and the block before it.
    j: usize,
    previous: Vectors<C>,
    h0: C::Vector,
    /// h1 is the first of these, plus x^64 times the second.
    h1: [C::Vector; 2],
}

impl<C: AesCpu> Run<'_, C> {
    /// Adds the next s_j to `sum`.
    #[inline(always)]
    fn nh(&mut self, sum: C::Vector, row: &Row, block: Vectors<C>) -> C::Vector {
        nh(self.cpu, sum, row, [core::mem::replace(&mut self.previous, block), block])
    }

    /// One position, as the definition has it.
    #[inline(always)]
    fn position(&mut self, block: Vectors<C>) {
        let s = self.nh(self.cpu.zero(), &self.key.rows[self.j], block);
        let [low, high] = self.h1;
        if self.j == CHUNK_ROWS {
            self.h1 = [low ^ s, high];
        } else {
            let j = self.cpu.splat(&(self.j as u128).to_le_bytes());
            self.h0 = self.h0 ^ s;
            self.h1 = [low ^ s.clmul::<LOW>(j), high ^ s.clmul::<HIGH_LOW>(j)];
        }
        self.j += 1;
    }

    /// Whole groups, from a position that is a multiple of `GROUP`.
    ///
    /// Let t_j be the sum so far, and e the position after the last. Summing by parts, Σ j·s_j is
    /// e·t_(e−1) ⊕ Σ (j ⊕ (j + 1))·t_j, with positions modulo 64. Those factors are 1, 3, 7, … 63, so
    /// a position costs one XOR, and the run a few shifts.
    #[inline(always)]
    fn groups(&mut self, groups: &[[Row; GROUP]]) {
        let (cpu, first) = (self.cpu, self.j / GROUP);
        let (mut total, mut sums) = (cpu.zero(), [cpu.zero(); 6]);
        let rows = &self.key.rows.as_chunks::<GROUP>().0[first..];
        for ((blocks, rows), u) in groups.iter().zip(rows).zip(first..) {
            // Hidden, the key keeps a pointer of its own. With an index shared between it and the message,
            // Intel's cores would split each XOR from memory into two operations.
            let rows = if C::ROOMY { rows } else { core::hint::black_box(rows) };
            unrolled::<GROUP>(
                #[inline(always)]
                |v| {
                    total = self.nh(total, &rows[v], load(cpu, &blocks[v]));
                    if v < GROUP - 1 {
                        let sum = &mut sums[v.trailing_ones() as usize];
                        *sum = *sum ^ total;
                    }
                },
            );
            // Pinned, these stay branches, of which only one runs.
            match u % 4 {
                0 | 2 => sums[3] = (sums[3] ^ total).pinned(),
                1 => sums[4] = (sums[4] ^ total).pinned(),
                _ => sums[5] = (sums[5] ^ total).pinned(),
            }
        }
        self.j += GROUP * groups.len();
        self.h0 = self.h0 ^ total;

        // Each bit is in its own factor and in all the larger ones.
        let mut larger = cpu.zero();
        for bit in (1..6).rev() {
            larger = larger ^ sums[bit as usize];
            let sum = if bit >= 3 && self.j >> bit & 1 == 1 { larger ^ total } else { larger };
            self.h1 = [self.h1[0] ^ sum.halves_left(bit), self.h1[1] ^ sum.halves_right(64 - bit)];
        }
        self.h1[0] = self.h1[0] ^ larger ^ sums[0];
    }

    /// `bytes`, extended with zeros to whole blocks.
    #[inline(always)]
    fn take(&mut self, bytes: &[u8]) {
        let (mut blocks, tail) = bytes.as_chunks::<ROW_LEN>();
        while let Some((block, rest)) = blocks.split_first() {
            if self.j.is_multiple_of(GROUP) && blocks.len() >= GROUP {
                let groups;
                (groups, blocks) = blocks.as_chunks();
                self.groups(groups);
            } else {
                self.position(load(self.cpu, block));
                blocks = rest;
            }
        }
        if !tail.is_empty() {
            self.position(load(self.cpu, tail));
        }
    }
}

/// Where a message has got to.
#[derive(Clone, Copy)]
pub struct Progress<'a> {
    /// P, as it would be if the chunk in progress had no more positions.
    pub p: &'a Block,
    /// How many blocks of that chunk there have been, below `CHUNK_ROWS`, and the last of them.
    pub blocks: usize,
    pub previous: &'a Row,
}

impl Progress<'_> {
    pub const START: &'static Progress<'static> =
        &Progress { p: &[0; 16], blocks: 0, previous: &[0; ROW_LEN] };
}

/// P after `data`, which is whole blocks. Or else, given the length of a message that ends with `data`
/// and has 32 bytes or more, its hash.
#[inline]
pub fn absorb(
    backend: Backend,
    key: &Key,
    from: &Progress<'_>,
    mut data: &[u8],
    len: Option<u64>,
) -> Block {
    dispatch!(backend, aes(4), |cpu| {
        let (narrow, zero) = (cpu.narrow(), cpu.zero());
        let (mut p, mut j) = (narrow.splat(from.p), from.blocks % CHUNK_ROWS);
        loop {
            let piece;
            (piece, data) = data.split_at(data.len().min(ROW_LEN * (CHUNK_ROWS - j)));
            let previous = if j == 0 { [zero; 8] } else { load(cpu, from.previous) };
            let mut run = Run { cpu, key, j, previous, h0: zero, h1: [zero; 2] };
            run.take(piece);
            if run.j == CHUNK_ROWS || (run.j > 0 && len.is_some()) {
                run.position([zero; 8]);
            }
            let mut h0 = cpu.xor_lanes(run.h0);
            if j == 0 && run.j > 0 {
                (h0, p) = (h0 ^ p, narrow.zero());
            }
            let ending = len.filter(|_| data.is_empty());
            let length = narrow.splat(&u128::from(ending.unwrap_or(0)).to_le_bytes());
            let terms = [h0, cpu.xor_lanes(run.h1[0]), cpu.xor_lanes(run.h1[1]), length];
            (p, j) = (p ^ key.long.dot(cpu, &terms), 0);
            if data.is_empty() {
                break if ending.is_some() { p ^ narrow.splat(&key.s) } else { p }.block();
            }
        }
    })
}

/// The hash of a message of fewer than 32 bytes.
#[inline]
pub fn short(backend: Backend, key: &Key, message: &[u8]) -> Block {
    dispatch!(backend, aes(2), |cpu| {
        let narrow = cpu.narrow();
        let length = narrow.splat(&((message.len() as u128) << 120).to_le_bytes());
        let x0 = narrow.splat(&padded_block(message, 0, 0));
        let x = match message.len() {
            ..16 => [x0 ^ length, narrow.zero()],
            _ => [x0, narrow.splat(&padded_block(message, 0, 1)) ^ length],
        };
        (key.short.dot(cpu, &x) ^ narrow.splat(&key.s)).block()
    })
}

/// The hash of a message of 32 bytes to half a block.
#[inline]
pub fn half_block(backend: Backend, key: &HalfBlock, message: &[u8]) -> Block {
    dispatch!(backend, aes(2), |cpu| affine(cpu, key, message).block())
}

#[inline(always)]
fn affine<C: AesCpu>(cpu: C, key: &HalfBlock, message: &[u8]) -> Narrow<C> {
    assert!((32..=ROW_LEN / 2).contains(&message.len()));
    let (narrow, mut sums) = (cpu.narrow(), [cpu.zero(); 2]);
    unrolled::<4>(
        #[inline(always)]
        |at| {
            if at % C::LANES == 0 && 16 * at < message.len() {
                key.factors.add_from(cpu, &mut sums, cpu.load_padded(&message[16 * at..]), at);
            }
        },
    );
    let (words, bytes) = (message.len() / 8, message.len() % 8);
    reduce(cpu, sums) ^ (narrow.splat(&key.by_words[words]) ^ narrow.splat(&key.by_bytes[bytes]))
}

/// The hash of a message of 32 bytes to one block: s_0·R ⊕ s_1·(R ⊕ R2) ⊕ L·T ⊕ S. No sum leaves its
/// lane before the end, which makes it much the shorter chain.
#[inline]
pub fn one_block(backend: Backend, key: &Key, message: &[u8]) -> Block {
    dispatch!(backend, aes(4), |cpu| {
        let (narrow, zero) = (cpu.narrow(), cpu.zero());
        let length = narrow.splat(&u128::from(message.len() as u64).to_le_bytes());
        let mut sums = array(
            #[inline(always)]
            |half| {
                let product = length.clmul::<LOW>(narrow.splat(&key.long.0[half][3]));
                cpu.join(
                    #[inline(always)]
                    |lane| if lane == 0 { product } else { narrow.zero() },
                )
            },
        );
        let block = load(cpu, message);
        for j in 0..2 {
            let s = nh(cpu, zero, &key.rows[j], [block, [zero; 8]]);
            sums = key.short.add(cpu, sums, s, 2 + j);
        }
        (reduce(cpu, sums) ^ narrow.splat(&key.s)).block()
    })
}
