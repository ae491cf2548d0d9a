//! The fast hashes of one block, for the MACs.

use core::array::from_fn;

use super::prime::{Wide, reduce};
use crate::backend::kernel::square::{self as kernel, IntCpu};
use crate::hash::arith::{halves, multiply};

/// A hash of a block of `B` bytes to a digest of `N`.
pub trait BlockHash<const N: usize, const B: usize>: Clone + Send + Sync {
    const NAME: &'static str;
    /// Pads are added to a digest in little-endian pieces of this many bytes.
    const ELEMENT_LEN: usize = N;

    /// A key has this many bytes more than a block.
    const EXTRA_KEY_LEN: usize = 0;

    /// `key` has `B + EXTRA_KEY_LEN` bytes.
    fn hash(cpu: impl IntCpu, key: &[u8], block: &[u8; B]) -> [u8; N];
}

/// `x` mod p mod 2^l, as N = l/8 bytes.
#[inline(always)]
fn cut<const N: usize>(x: Wide) -> [u8; N] {
    let digits = match N / 4 {
        1 => reduce::<1>(x),
        2 => reduce::<2>(x),
        3 => reduce::<3>(x),
        4 => reduce::<4>(x),
        _ => reduce::<5>(x),
    };
    let mut digest = [0; N];
    digest
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(digits)
        .for_each(|(bytes, digit)| *bytes = digit.to_le_bytes());
    digest
}

#[inline(always)]
fn digits(limbs: [u64; 6]) -> Wide {
    from_fn(|i| (limbs[i / 2] >> (32 * (i % 2))) as u32)
}

/// (m + x) mod 2^l in limbs of 64 bits, of which the last may be half empty.
#[inline(always)]
fn wrapped_sum<const N: usize>(m: &[u8; N], x: &[u8; N]) -> [u64; 3] {
    let limb = |bytes: &[u8; N], i: usize| match bytes.get(8 * i..).unwrap_or_default() {
        &[a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        rest => rest.first_chunk().map_or(0, |limb| u64::from_le_bytes(*limb)),
    };
    let (mut limbs, mut carry) = ([0; 3], false);
    for (i, sum) in limbs.iter_mut().enumerate().take(N.div_ceil(8)) {
        (*sum, carry) = limb(m, i).carrying_add(limb(x, i), carry);
        *sum &= if N == 8 * i + 4 { 0xffff_ffff } else { u64::MAX };
    }
    limbs
}

/// SQHasm2, cut to l bits.
#[derive(Clone, Debug)]
pub struct Sqh;

impl<const N: usize, const B: usize> BlockHash<N, B> for Sqh {
    const NAME: &'static str = ["sqh32", "sqh64", "sqh96", "sqh128", "sqh160"][N / 4 - 1];

    #[inline(always)]
    fn hash(cpu: impl IntCpu, key: &[u8], block: &[u8; B]) -> [u8; N] {
        if N == 4 {
            let (low, high) = halves(kernel::sum_of_squares(cpu, key, block));
            return cut(digits([low, high, 0, 0, 0, 0]));
        }
        // The sum of a_u·a_v for each u ≤ v, and its overflow. Cross products are doubled once, at the end.
        let pairs = [(0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2)];
        let pairs = &pairs[..[1, 3, 6][N.div_ceil(8) - 1]];
        let mut sums = [(0_u128, 0_u64); 6];
        for (m, x) in block.as_chunks::<N>().0.iter().zip(key[..B].as_chunks().0) {
            let a = wrapped_sum(m, x);
            for (&(u, v), (sum, overflow)) in pairs.iter().zip(&mut sums) {
                let carry;
                (*sum, carry) = sum.overflowing_add(multiply(a[u], a[v]));
                // Products with a half-empty limb have room to spare.
                *overflow += u64::from(carry && N >= 8 * v + 8);
            }
        }
        let mut columns = [0_u128; 7];
        for (&(u, v), (sum, overflow)) in pairs.iter().zip(sums) {
            let (low, high) = halves(sum);
            for (column, limb) in columns[u + v..].iter_mut().zip([low, high, overflow]) {
                *column += u128::from(limb) << u32::from(u != v);
            }
        }
        let mut carry = 0;
        cut(digits(from_fn(|i| {
            carry = (carry >> 64) + columns[i];
            carry as u64
        })))
    }
}

/// SQHE on three words.
#[derive(Clone, Debug)]
pub struct SqhE;

impl<const B: usize> BlockHash<12, B> for SqhE {
    const NAME: &'static str = "sqhe96";

    #[inline(always)]
    fn hash(cpu: impl IntCpu, key: &[u8], block: &[u8; B]) -> [u8; 12] {
        // Each word of every element goes to a row of its own, which is whole vectors.
        let mut rows = [[[0; 4]; 24]; 3];
        for (i, (m, x)) in block.as_chunks::<12>().0.iter().zip(key[..B].as_chunks().0).enumerate()
        {
            let [low, high, _] = wrapped_sum(m, x);
            [rows[0][i], rows[1][i], rows[2][i]] =
                [low, low >> 32, high].map(|word| (word as u32).to_le_bytes());
        }
        let mut columns = [0_u32; 12];
        for (u, v) in [(0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2)] {
            for (column, half) in columns[u + v..].iter_mut().zip(kernel::sums_of_halves(
                cpu,
                rows[u].as_flattened(),
                rows[v].as_flattened(),
            )) {
                *column = column.wrapping_add(half << u32::from(u != v));
            }
        }
        cut(columns)
    }
}

/// MMH32, once for each four bytes of the digest, with the key moved on by one word each time.
#[derive(Clone, Debug)]
pub struct Mmh;

impl<const N: usize, const B: usize> BlockHash<N, B> for Mmh {
    const NAME: &'static str = if N == 4 { "mmh32" } else { "mmh96" };
    const ELEMENT_LEN: usize = 4;
    const EXTRA_KEY_LEN: usize = N - 4;

    #[inline(always)]
    fn hash(cpu: impl IntCpu, key: &[u8], block: &[u8; B]) -> [u8; N] {
        let mut digest = [0; N];
        for (j, bytes) in digest.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            *bytes = cut(digits([kernel::inner_product(cpu, &key[4 * j..], block), 0, 0, 0, 0, 0]));
        }
        digest
    }
}
