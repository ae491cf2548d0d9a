//! What a kernel may ask of a CPU. A vector is one, two or four *lanes* of 16 bytes.

use core::ops::{BitAnd, BitXor};

use crate::Block;
use crate::buffer::padded_block;

/// The most lanes that a vector has.
pub const MAX_LANES: usize = 4;

/// Which halves [`AesVector::clmul`] takes: first that of `self`, then that of the other.
pub const LOW: i32 = 0x00;
pub const HIGH_LOW: i32 = 0x01;
pub const HIGH: i32 = 0x11;

/// A vector of one lane.
pub type Narrow<C> = <<C as AesCpu>::Narrow as AesCpu>::Vector;

/// A token for a CPU with AES and carry-less multiplication, or for their portable imitation.
pub trait AesCpu: Copy {
    const LANES: usize;
    /// Whether it has AVX-512's 32 registers, three-way XOR and masked loads.
    const ROOMY: bool = false;
    type Vector: AesVector;
    /// The same CPU, with vectors of one lane.
    type Narrow: AesCpu;
    /// The same CPU, with vectors of at most two.
    type Pair: AesCpu;

    fn narrow(self) -> Self::Narrow;

    fn pair(self) -> Self::Pair;

    /// The first `LANES` of `blocks`.
    fn load(self, blocks: &[Block]) -> Self::Vector;

    /// `block` in every lane.
    fn splat(self, block: &Block) -> Self::Vector;

    #[inline(always)]
    fn zero(self) -> Self::Vector {
        self.splat(&[0; 16])
    }

    /// The start of `bytes`, extended with zeros if they do not fill a vector.
    #[inline(always)]
    fn load_padded(self, bytes: &[u8]) -> Self::Vector {
        match bytes.len() {
            0 => self.zero(),
            len if len >= 16 * Self::LANES => self.load(bytes.as_chunks().0),
            _ => self.load_short(bytes),
        }
    }

    /// [`load_padded`](Self::load_padded), for some bytes that do not fill a vector.
    #[inline(always)]
    fn load_short(self, bytes: &[u8]) -> Self::Vector {
        load_by_words(self, bytes)
    }

    /// The vector of `lane(0)` to `lane(LANES − 1)`.
    fn join(self, lane: impl Fn(usize) -> Narrow<Self>) -> Self::Vector;

    fn xor_lanes(self, vector: Self::Vector) -> Narrow<Self>;
}

/// [`AesCpu::load_short`], for a CPU that cannot mask a load.
#[inline(always)]
pub fn load_by_words<C: AesCpu>(cpu: C, bytes: &[u8]) -> C::Vector {
    cpu.join(
        #[inline(always)]
        |i| cpu.narrow().splat(&padded_block(bytes, 0, i)),
    )
}

/// Each operation works on every lane by itself. A lane has a low and a high half of 64 bits.
pub trait AesVector: Copy + BitXor<Output = Self> + BitAnd<Output = Self> {
    /// Writes the first `LANES` of `blocks`.
    fn store(self, blocks: &mut [Block]);

    /// MixColumns(ShiftRows(SubBytes(`self`))) ⊕ `key`.
    fn round(self, key: Self) -> Self;

    /// ShiftRows(SubBytes(`self`)) ⊕ `key`.
    fn last_round(self, key: Self) -> Self;

    /// InvMixColumns(InvSubBytes(InvShiftRows(`self`))) ⊕ `key`.
    fn inverse_round(self, key: Self) -> Self;

    /// InvSubBytes(InvShiftRows(`self`)) ⊕ `key`.
    fn inverse_last_round(self, key: Self) -> Self;

    /// The carry-less product of one half of each.
    fn clmul<const HALVES: i32>(self, other: Self) -> Self;

    /// Adds half to half.
    fn add_halves(self, other: Self) -> Self;

    /// Shifts each half by a constant.
    fn halves_left(self, bits: i32) -> Self;

    fn halves_right(self, bits: i32) -> Self;

    /// The high half of `self`, and then the low half of `other`.
    fn straddle(self, other: Self) -> Self;

    /// The low half of `self`, and then the high half of `other`.
    fn outer(self, other: Self) -> Self;

    /// The 16 bytes in the opposite order.
    fn reverse(self) -> Self;

    /// `self`, computed here and now. The compiler would put off a long chain of XORs to its end, and
    /// keep every term on the stack until then.
    #[inline(always)]
    fn pinned(self) -> Self {
        self
    }

    /// [`round`](Self::round) on independent vectors, which a bitsliced S-box does for the price of one.
    #[inline(always)]
    fn rounds<const N: usize>(mut states: [Self; N], keys: [Self; N]) -> [Self; N] {
        // Last first: where each result takes the next one's place, no register has to be copied.
        for i in (0..N).rev() {
            states[i] = states[i].round(keys[i]);
        }
        states
    }

    /// The first lane.
    #[inline(always)]
    fn block(self) -> Block {
        let mut blocks = [[0; 16]; MAX_LANES];
        self.store(&mut blocks);
        blocks[0]
    }
}

/// A token for a CPU with vectors of integers.
pub trait IntCpu: Copy {
    const INT_LANES: usize;
    type Ints: IntVector;

    /// The first `INT_LANES` of `blocks`, as little-endian words.
    fn load_ints(self, blocks: &[Block]) -> Self::Ints;

    /// What `load_ints` would give from block `at` on, had each pair of blocks first had its 32-bit
    /// words put in the order 0, 4, 1, 5, 2, 6, 3, 7. `at` is a multiple of `INT_LANES`.
    fn load_zipped(self, blocks: &[Block], at: usize) -> Self::Ints;

    /// `block` in every lane.
    fn splat_ints(self, block: &Block) -> Self::Ints;

    /// `word` in every word.
    #[inline(always)]
    fn splat_word(self, word: u64) -> Self::Ints {
        self.splat_ints(&(u128::from(word) << 64 | u128::from(word)).to_le_bytes())
    }

    /// `word` in the word at `place`, and zero in the others.
    #[inline(always)]
    fn only_word(self, place: usize, word: u64) -> Self::Ints {
        let mut mask = [[0; 16]; MAX_LANES];
        mask.as_flattened_mut()[8 * place..][..8].fill(0xff);
        self.splat_word(word).and(self.load_ints(&mask))
    }

    #[inline(always)]
    fn zero_ints(self) -> Self::Ints {
        self.splat_ints(&[0; 16])
    }
}

/// Words of 64 bits, each of which is also two of 32. Sums wrap.
pub trait IntVector: Copy {
    /// Writes the first `INT_LANES` of `blocks`.
    fn store_ints(self, blocks: &mut [Block]);

    fn and(self, other: Self) -> Self;

    fn xor(self, other: Self) -> Self;

    fn add32(self, other: Self) -> Self;

    fn add64(self, other: Self) -> Self;

    /// The full products of the low halves.
    fn multiply_low(self, other: Self) -> Self;

    /// The high half of each word.
    #[inline(always)]
    fn high(self) -> Self {
        self.shift_right(32)
    }

    /// Shifts each word by a constant.
    fn shift_right(self, bits: i32) -> Self;

    fn shift_left(self, bits: i32) -> Self;

    /// Of the words of `self` and then of `other`, those in even places, and those in odd ones.
    fn unzip_words(self, other: Self) -> [Self; 2];

    /// In each lane, the bytes of `self` that `indices` name, which are below 16 and may be secret.
    fn look_up(self, indices: Self) -> Self;

    /// In each lane, the bytes of the two in turn: those of the low halves, and those of the high ones.
    fn zip_bytes(self, other: Self) -> [Self; 2];

    /// The sum of all the words.
    fn sum64(self) -> u64;
}

/// Words in the widest vector.
pub const WORDS: usize = 2 * MAX_LANES;

/// IFMA: the 104-bit product of the low 52 bits of each word of `a` and of `b`; and the shuffles
/// that only its kernels need.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub trait Madd52: IntVector {
    /// Adds the low 52 bits of the product.
    fn madd_low(self, a: Self, b: Self) -> Self;

    /// Adds the high 52 bits.
    fn madd_high(self, a: Self, b: Self) -> Self;

    /// In each lane, the low words of the two, and their high words.
    fn zip_words(self, other: Self) -> [Self; 2];

    /// Of the lanes of `self` and then of `other`, those in even places, and those in odd ones.
    fn unzip_lanes(self, other: Self) -> [Self; 2];
}

/// GFNI.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub trait Affine: IntVector {
    /// Each byte times the 8×8 binary matrix in the same word of `matrices`, whose row i is its byte 7 − i.
    fn transform(self, matrices: Self) -> Self;
}

/// `core::array::from_fn`, but sure to be inlined into the kernel that calls it.
#[inline(always)]
pub fn array<T: Copy, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    let mut array = [element(0); N];
    let mut i = 1;
    while i < N {
        array[i] = element(i);
        i += 1;
    }
    array
}

/// Calls `step(0)` to `step(N − 1)` in code with no loop, whatever the compiler thinks of its size.
#[inline(always)]
pub fn unrolled<const N: usize>(mut step: impl FnMut(usize)) {
    const { assert!(N <= 9) };
    // Where there is only the portable back end, size matters more.
    if cfg!(not(any(target_arch = "x86_64", target_arch = "aarch64"))) {
        return (0..N).for_each(step);
    }
    macro_rules! steps {
        ($($i:literal)*) => { $(if $i < N { step($i) })* };
    }
    steps!(0 1 2 3 4 5 6 7 8);
}
