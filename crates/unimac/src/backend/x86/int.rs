//! x86-64: vectors of integers, at 128, 256 and 512 bits.

use core::arch::x86_64::*;

use super::{AesNi, Avx2, Avx512};
use crate::Block;
use crate::backend::vector::{IntCpu, IntVector};

/// Defines a vector type and the token that makes it, which must prove the features of every
/// intrinsic named here.
macro_rules! vector {
    (
        $name:ident($register:ty; $lanes:literal) from $token:ident;
        $load:ident, $zero:ident, $add32:ident, $add64:ident, $multiply:ident, $shift:ident,
        $zipped:ident, $sum:ident
    ) => {
        #[derive(Clone, Copy)]
        pub struct $name($register);

        impl IntCpu for $token {
            const INT_LANES: usize = $lanes;
            type Ints = $name;

            #[inline(always)]
            fn load_ints(self, blocks: &[Block]) -> $name {
                // SAFETY: the token proves the feature; the slice has the length of the load,
                // which needs no alignment.
                $name(unsafe { $load(blocks[..$lanes].as_ptr().cast()) })
            }

            #[inline(always)]
            fn load_zipped(self, blocks: &[Block], at: usize) -> $name {
                // SAFETY: the token proves the feature.
                $name(unsafe { $zipped(at, |at| self.load_ints(&blocks[at..]).0) })
            }

            #[inline(always)]
            fn zero_ints(self) -> $name {
                // SAFETY: the token proves the feature.
                $name(unsafe { $zero() })
            }
        }

        impl IntVector for $name {
            #[inline(always)]
            fn add32(self, other: Self) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $add32(self.0, other.0) })
            }

            #[inline(always)]
            fn add64(self, other: Self) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $add64(self.0, other.0) })
            }

            #[inline(always)]
            fn multiply_low(self, other: Self) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $multiply(self.0, other.0) })
            }

            #[inline(always)]
            fn high(self) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $shift::<32>(self.0) })
            }

            #[inline(always)]
            fn sum64(self) -> u64 {
                // SAFETY: a token that proves the feature made `self`.
                unsafe { $sum(self.0) as u64 }
            }
        }
    };
}

vector! {
    Ints128(__m128i; 1) from AesNi;
    _mm_loadu_si128, _mm_setzero_si128, _mm_add_epi32, _mm_add_epi64, _mm_mul_epu32, _mm_srli_epi64,
    zipped128, sum128
}
vector! {
    Ints256(__m256i; 2) from Avx2;
    _mm256_loadu_si256, _mm256_setzero_si256, _mm256_add_epi32, _mm256_add_epi64, _mm256_mul_epu32,
    _mm256_srli_epi64, zipped256, sum256
}
vector! {
    Ints512(__m512i; 4) from Avx512;
    _mm512_loadu_si512, _mm512_setzero_si512, _mm512_add_epi32, _mm512_add_epi64, _mm512_mul_epu32,
    _mm512_srli_epi64, zipped512, _mm512_reduce_add_epi64
}

#[inline]
#[target_feature(enable = "sse2")]
fn zipped128(at: usize, load: impl Fn(usize) -> __m128i) -> __m128i {
    let (first, second) = (load(at & !1), load(at | 1));
    if at & 1 == 0 { _mm_unpacklo_epi32(first, second) } else { _mm_unpackhi_epi32(first, second) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn zipped256(at: usize, load: impl Fn(usize) -> __m256i) -> __m256i {
    _mm256_permutevar8x32_epi32(load(at), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
}

#[inline]
#[target_feature(enable = "avx512f")]
fn zipped512(at: usize, load: impl Fn(usize) -> __m512i) -> __m512i {
    _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15),
        load(at),
    )
}

#[inline]
#[target_feature(enable = "sse2")]
fn sum128(words: __m128i) -> i64 {
    _mm_cvtsi128_si64(_mm_add_epi64(words, _mm_unpackhi_epi64(words, words)))
}

#[inline]
#[target_feature(enable = "avx2")]
fn sum256(words: __m256i) -> i64 {
    sum128(_mm_add_epi64(_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words)))
}
