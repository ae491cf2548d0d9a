//! x86-64: vectors for AES, at 128, 256 and 512 bits.

use core::arch::x86_64::*;
use core::ops::BitXor;

use super::{AesNi, Avx2, Vaes256, Vaes512};
use crate::Block;
use crate::backend::vector::{AesCpu, AesVector};

/// Defines a vector type and the tokens that can make it. Each of those tokens must prove the
/// features of every intrinsic named here.
macro_rules! vector {
    (
        $name:ident($register:ty; $lanes:literal) from $($token:ident => $narrow:ident),+;
        $load:ident, $store:ident, $broadcast:path, $xor:ident, $round:ident, $last_round:ident
    ) => {
        #[derive(Clone, Copy)]
        pub struct $name($register);

        $(impl AesCpu for $token {
            const LANES: usize = $lanes;
            type Vector = $name;
            type Narrow = $narrow;

            #[inline(always)]
            fn narrow(self) -> $narrow {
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
            fn prefetch(self, block: *const Block) {
                // SAFETY: every x86-64 has the instruction, and it faults on no address.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(block.cast()) }
            }
        })+

        impl BitXor for $name {
            type Output = Self;

            #[inline(always)]
            fn bitxor(self, other: Self) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $xor(self.0, other.0) })
            }
        }

        impl AesVector for $name {
            #[inline(always)]
            fn store(self, blocks: &mut [Block]) {
                // SAFETY: a token that proves the feature made `self`; the slice has the length
                // of the store, which needs no alignment.
                unsafe { $store(blocks[..$lanes].as_mut_ptr().cast(), self.0) }
            }

            #[inline(always)]
            fn round(self, key: Self) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $round(self.0, key.0) })
            }

            #[inline(always)]
            fn last_round(self, key: Self) -> Self {
                // SAFETY: a token that proves the feature made `self`.
                Self(unsafe { $last_round(self.0, key.0) })
            }
        }
    };
}

vector! {
    Xmm(__m128i; 1) from AesNi => AesNi, Avx2 => Avx2;
    _mm_loadu_si128, _mm_storeu_si128, core::convert::identity, _mm_xor_si128,
    _mm_aesenc_si128, _mm_aesenclast_si128
}
vector! {
    Ymm(__m256i; 2) from Vaes256 => Avx2;
    _mm256_loadu_si256, _mm256_storeu_si256, _mm256_broadcastsi128_si256, _mm256_xor_si256,
    _mm256_aesenc_epi128, _mm256_aesenclast_epi128
}
vector! {
    Zmm(__m512i; 4) from Vaes512 => Avx2;
    _mm512_loadu_si512, _mm512_storeu_si512, _mm512_broadcast_i32x4, _mm512_xor_si512,
    _mm512_aesenc_epi128, _mm512_aesenclast_epi128
}
