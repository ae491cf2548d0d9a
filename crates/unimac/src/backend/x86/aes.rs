//! x86-64: vectors for AES and carry-less multiplication, at 128, 256 and 512 bits.

use core::arch::asm;
use core::arch::x86_64::*;
use core::ops::{BitAnd, BitXor};

use super::{AesNi, Avx2, Shortened, Vaes256, Vaes512};
use crate::Block;
use crate::backend::vector::{AesCpu, AesVector, load_by_words};

/// Defines a vector type and the tokens that can make it, each with its `Narrow` and its `Pair`. Each of
/// those tokens must prove the features of every intrinsic named here, but the masked load needs `avx512`.
macro_rules! vector {
    (@items { $($items:tt)* }) => { $($items)* };
    (
        $name:ident($register:ty; $lanes:literal) from [$($token:ty => $narrow:ty, $pair:ty, avx512: $avx512:literal;)+]
        $masked_load:ident, $load:ident, $store:ident, $broadcast:path, $xor:ident, $and:ident, $clmul:ident, $shuffle:ident;
        $left:ident, $right:ident;
        across lanes $across:tt
        pinned in $class:ident with $feature:literal;
        $($methods:tt)*
    ) => {
        #[derive(Clone, Copy)]
        pub struct $name($register);

        $(impl AesCpu for $token {
            const LANES: usize = $lanes;
            const ROOMY: bool = $avx512;
            type Vector = $name;
            type Narrow = $narrow;
            type Pair = $pair;

            #[inline(always)]
            fn narrow(self) -> $narrow {
                self.into()
            }

            #[inline(always)]
            fn pair(self) -> $pair {
                self.into()
            }

            #[inline(always)]
            fn load(self, blocks: &[Block]) -> $name {
                // SAFETY: the token proves the feature; the slice has the length of the load,
                // which needs no alignment.
                $name(unsafe { $load(blocks[..$lanes].as_ptr().cast()) })
            }

            #[inline(always)]
            fn splat(self, block: &Block) -> $name {
                // SAFETY: the token proves the feature; the load reads one block, unaligned.
                $name(unsafe { $broadcast(_mm_loadu_si128(block.as_ptr().cast())) })
            }

            #[inline(always)]
            fn load_short(self, bytes: &[u8]) -> $name {
                if !$avx512 {
                    return load_by_words(self, bytes);
                }
                let mask = (1_u64 << (bytes.len() % 64)) - 1;
                // SAFETY: the token proves AVX-512 BW and VL; the mask has no more bits than the slice has
                // bytes, and those that it leaves out are not read.
                $name(unsafe { $masked_load(mask as _, bytes.as_ptr().cast()) })
            }

            vector!(@items $across);
        })+

        impl BitXor for $name {
            type Output = Self;

            binary!(bitxor(a, b) = $xor(a, b););
        }

        impl BitAnd for $name {
            type Output = Self;

            binary!(bitand(a, b) = $and(a, b););
        }

        impl AesVector for $name {
            binary!($($methods)*);

            #[inline(always)]
            fn store(self, blocks: &mut [Block]) {
                // SAFETY: a token that proves the feature made `self`; the slice has the length
                // of the store, which needs no alignment.
                unsafe { $store(blocks[..$lanes].as_mut_ptr().cast(), self.0) }
            }

            #[inline(always)]
            fn clmul<const HALVES: i32>(self, other: Self) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $clmul::<HALVES>(self.0, other.0) })
            }

            #[inline(always)]
            fn halves_left(self, bits: i32) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $left(self.0, _mm_cvtsi32_si128(bits)) })
            }

            #[inline(always)]
            fn halves_right(self, bits: i32) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $right(self.0, _mm_cvtsi32_si128(bits)) })
            }

            #[inline(always)]
            fn reverse(self) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $shuffle(self.0, $broadcast(_mm_set_epi64x(0x0001020304050607, 0x08090a0b0c0d0e0f))) })
            }

            #[inline(always)]
            fn pinned(self) -> Self {
                #[inline]
                #[target_feature(enable = $feature)]
                fn pin(mut register: $register) -> $register {
                    // SAFETY: the template is a comment, so nothing runs and nothing is touched.
                    unsafe { asm!("/* {0} */", inout($class) register, options(pure, nomem, nostack, preserves_flags)) };
                    register
                }
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { pin(self.0) })
            }
        }
    };
}

vector! {
    Xmm(__m128i; 1) from [
        AesNi => AesNi, AesNi, avx512: false;
        Avx2 => Avx2, Avx2, avx512: false;
        Shortened<1> => Shortened<1>, Shortened<1>, avx512: true;
    ]
    _mm_maskz_loadu_epi8,
    _mm_loadu_si128, _mm_storeu_si128, core::convert::identity, _mm_xor_si128, _mm_and_si128,
    _mm_clmulepi64_si128, _mm_shuffle_epi8;
    _mm_sll_epi64, _mm_srl_epi64;
    across lanes {
        #[inline(always)]
        fn join(self, lane: impl Fn(usize) -> Xmm) -> Xmm {
            lane(0)
        }

        #[inline(always)]
        fn xor_lanes(self, vector: Xmm) -> Xmm {
            vector
        }
    }
    pinned in xmm_reg with "sse2";
    round(a, b) = _mm_aesenc_si128(a, b);
    last_round(a, b) = _mm_aesenclast_si128(a, b);
    inverse_round(a, b) = _mm_aesdec_si128(a, b);
    inverse_last_round(a, b) = _mm_aesdeclast_si128(a, b);
    add_halves(a, b) = _mm_add_epi64(a, b);
    straddle(a, b) = _mm_alignr_epi8::<8>(b, a);
    outer(a, b) = _mm_blend_epi16::<0xf0>(a, b);
}
vector! {
    Ymm(__m256i; 2) from [
        Vaes256 => Avx2, Vaes256, avx512: false;
        Shortened<2> => Shortened<1>, Shortened<2>, avx512: true;
    ]
    _mm256_maskz_loadu_epi8,
    _mm256_loadu_si256, _mm256_storeu_si256, _mm256_broadcastsi128_si256, _mm256_xor_si256, _mm256_and_si256,
    _mm256_clmulepi64_epi128, _mm256_shuffle_epi8;
    _mm256_sll_epi64, _mm256_srl_epi64;
    across lanes {
        #[inline(always)]
        fn join(self, lane: impl Fn(usize) -> Xmm) -> Ymm {
            let (low, high) = (lane(0).0, lane(1).0);
            // SAFETY: the token proves the feature.
            Ymm(unsafe { _mm256_set_m128i(high, low) })
        }

        #[inline(always)]
        fn xor_lanes(self, Ymm(both): Ymm) -> Xmm {
            // SAFETY: the token proves the feature.
            unsafe { Xmm(_mm256_castsi256_si128(both)) ^ Xmm(_mm256_extracti128_si256::<1>(both)) }
        }
    }
    pinned in ymm_reg with "avx";
    round(a, b) = _mm256_aesenc_epi128(a, b);
    last_round(a, b) = _mm256_aesenclast_epi128(a, b);
    inverse_round(a, b) = _mm256_aesdec_epi128(a, b);
    inverse_last_round(a, b) = _mm256_aesdeclast_epi128(a, b);
    add_halves(a, b) = _mm256_add_epi64(a, b);
    straddle(a, b) = _mm256_alignr_epi8::<8>(b, a);
    outer(a, b) = _mm256_blend_epi32::<0xcc>(a, b);
}
vector! {
    Zmm(__m512i; 4) from [Vaes512 => Shortened<1>, Shortened<2>, avx512: true;]
    _mm512_maskz_loadu_epi8,
    _mm512_loadu_si512, _mm512_storeu_si512, _mm512_broadcast_i32x4, _mm512_xor_si512, _mm512_and_si512,
    _mm512_clmulepi64_epi128, _mm512_shuffle_epi8;
    _mm512_sll_epi64, _mm512_srl_epi64;
    across lanes {
        #[inline(always)]
        fn join(self, lane: impl Fn(usize) -> Xmm) -> Zmm {
            let (a, b, c, d) = (lane(0).0, lane(1).0, lane(2).0, lane(3).0);
            // SAFETY: the token proves the feature.
            Zmm(unsafe {
                _mm512_inserti64x4::<1>(_mm512_castsi256_si512(_mm256_set_m128i(b, a)), _mm256_set_m128i(d, c))
            })
        }

        #[inline(always)]
        fn xor_lanes(self, Zmm(all): Zmm) -> Xmm {
            // SAFETY: the token proves the feature.
            let both = unsafe { Ymm(_mm512_castsi512_si256(all)) ^ Ymm(_mm512_extracti64x4_epi64::<1>(all)) };
            self.pair().xor_lanes(both)
        }
    }
    pinned in zmm_reg with "avx512f";
    round(a, b) = _mm512_aesenc_epi128(a, b);
    last_round(a, b) = _mm512_aesenclast_epi128(a, b);
    inverse_round(a, b) = _mm512_aesdec_epi128(a, b);
    inverse_last_round(a, b) = _mm512_aesdeclast_epi128(a, b);
    add_halves(a, b) = _mm512_add_epi64(a, b);
    straddle(a, b) = _mm512_alignr_epi8::<8>(b, a);
    outer(a, b) = _mm512_mask_blend_epi64(0xaa, a, b);
}
