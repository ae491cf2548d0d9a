//! x86-64: vectors of integers, at 128, 256 and 512 bits.

use core::arch::x86_64::*;

use super::{AesNi, Avx2, Avx512, Ifma};
use crate::Block;
use crate::backend::vector::{Affine, IntCpu, IntVector, Madd52};

/// Defines a vector type and the token that makes it, which must prove the features of every
/// intrinsic named here.
macro_rules! vector {
    (
        $name:ident($register:ty; $lanes:literal) from $token:ident;
        $load:ident, $store:ident, $broadcast:path, $right:ident, $left:ident, $zip_low:ident, $zip_high:ident,
        $zipped:ident, $unzip:ident, $sum:ident;
        $($methods:tt)*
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
            fn splat_ints(self, block: &Block) -> $name {
                // SAFETY: the token proves the feature; the load reads one block, unaligned.
                $name(unsafe { $broadcast(_mm_loadu_si128(block.as_ptr().cast())) })
            }
        }

        impl IntVector for $name {
            binary!($($methods)*);

            #[inline(always)]
            fn store_ints(self, blocks: &mut [Block]) {
                // SAFETY: a token that proves the feature made `self`; the slice has the length
                // of the store, which needs no alignment.
                unsafe { $store(blocks[..$lanes].as_mut_ptr().cast(), self.0) }
            }

            #[inline(always)]
            fn zip_bytes(self, other: Self) -> [Self; 2] {
                // SAFETY: a token that proves the feature made `self`.
                unsafe { [Self($zip_low(self.0, other.0)), Self($zip_high(self.0, other.0))] }
            }

            #[inline(always)]
            fn shift_right(self, bits: i32) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $right(self.0, _mm_cvtsi32_si128(bits)) })
            }

            #[inline(always)]
            fn shift_left(self, bits: i32) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $left(self.0, _mm_cvtsi32_si128(bits)) })
            }

            #[inline(always)]
            fn unzip_words(self, other: Self) -> [Self; 2] {
                // SAFETY: a token that proves the feature made `self`.
                let [even, odd] = unsafe { $unzip(self.0, other.0) };
                [Self(even), Self(odd)]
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
    _mm_loadu_si128, _mm_storeu_si128, core::convert::identity, _mm_srl_epi64, _mm_sll_epi64,
    _mm_unpacklo_epi8, _mm_unpackhi_epi8, zipped128, unzip128, sum128;
    and(a, b) = _mm_and_si128(a, b);
    xor(a, b) = _mm_xor_si128(a, b);
    add32(a, b) = _mm_add_epi32(a, b);
    add64(a, b) = _mm_add_epi64(a, b);
    multiply_low(a, b) = _mm_mul_epu32(a, b);
    look_up(a, b) = _mm_shuffle_epi8(a, b);
}
vector! {
    Ints256(__m256i; 2) from Avx2;
    _mm256_loadu_si256, _mm256_storeu_si256, _mm256_broadcastsi128_si256, _mm256_srl_epi64, _mm256_sll_epi64,
    _mm256_unpacklo_epi8, _mm256_unpackhi_epi8, zipped256, unzip256, sum256;
    and(a, b) = _mm256_and_si256(a, b);
    xor(a, b) = _mm256_xor_si256(a, b);
    add32(a, b) = _mm256_add_epi32(a, b);
    add64(a, b) = _mm256_add_epi64(a, b);
    multiply_low(a, b) = _mm256_mul_epu32(a, b);
    look_up(a, b) = _mm256_shuffle_epi8(a, b);
}

macro_rules! vector512 {
    ($name:ident from $token:ident) => {
        vector! {
            $name(__m512i; 4) from $token;
            _mm512_loadu_si512, _mm512_storeu_si512, _mm512_broadcast_i32x4, _mm512_srl_epi64, _mm512_sll_epi64,
            _mm512_unpacklo_epi8, _mm512_unpackhi_epi8, zipped512, unzip512, _mm512_reduce_add_epi64;
            and(a, b) = _mm512_and_si512(a, b);
            xor(a, b) = _mm512_xor_si512(a, b);
            add32(a, b) = _mm512_add_epi32(a, b);
            add64(a, b) = _mm512_add_epi64(a, b);
            multiply_low(a, b) = _mm512_mul_epu32(a, b);
            look_up(a, b) = _mm512_shuffle_epi8(a, b);
        }
    };
}
vector512!(Ints512 from Avx512);
vector512!(IfmaInts from Ifma);

impl Madd52 for IfmaInts {
    #[inline(always)]
    fn madd_low(self, a: Self, b: Self) -> Self {
        // SAFETY: a token that proves the feature made `self`.
        Self(unsafe { _mm512_madd52lo_epu64(self.0, a.0, b.0) })
    }

    #[inline(always)]
    fn madd_high(self, a: Self, b: Self) -> Self {
        // SAFETY: a token that proves the feature made `self`.
        Self(unsafe { _mm512_madd52hi_epu64(self.0, a.0, b.0) })
    }

    #[inline(always)]
    fn zip_words(self, Self(b): Self) -> [Self; 2] {
        // SAFETY: a token that proves the feature made `self`.
        unsafe { [Self(_mm512_unpacklo_epi64(self.0, b)), Self(_mm512_unpackhi_epi64(self.0, b))] }
    }

    #[inline(always)]
    fn unzip_lanes(self, Self(b): Self) -> [Self; 2] {
        // SAFETY: a token that proves the feature made `self`.
        unsafe {
            [
                Self(_mm512_shuffle_i64x2::<0x88>(self.0, b)),
                Self(_mm512_shuffle_i64x2::<0xdd>(self.0, b)),
            ]
        }
    }
}

impl Affine for IfmaInts {
    binary!(transform(a, b) = _mm512_gf2p8affine_epi64_epi8::<0>(a, b););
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
fn unzip128(a: __m128i, b: __m128i) -> [__m128i; 2] {
    [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)]
}

#[inline]
#[target_feature(enable = "avx2")]
fn unzip256(a: __m256i, b: __m256i) -> [__m256i; 2] {
    let (a, b) = (_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b));
    [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)]
}

#[inline]
#[target_feature(enable = "avx512f")]
fn unzip512(a: __m512i, b: __m512i) -> [__m512i; 2] {
    let (even, odd) = (
        _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14),
        _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15),
    );
    [_mm512_permutex2var_epi64(a, even, b), _mm512_permutex2var_epi64(a, odd, b)]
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
