//! ARM64: NEON with the AES instructions.

use core::arch::aarch64::*;
use core::ops::BitXor;

use super::vector::{AesCpu, AesVector};
use crate::Block;

/// Proof of NEON, AES and PMULL, which Rust's `aes` feature stands for together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Neon(());

cpufeatures::new!(probe, "aes");

impl Neon {
    pub fn detect() -> Option<Self> {
        // The lanes of a register are taken to be in the order of the bytes in memory.
        (cfg!(target_endian = "little") && probe::get()).then_some(Self(()))
    }

    /// Runs `kernel` in a function that is compiled with this token's instructions.
    #[inline(always)]
    pub fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "neon,aes")]
        fn neon<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `self` exists, so `detect` has seen these features.
        unsafe { neon(kernel) }
    }
}

#[derive(Clone, Copy)]
pub struct Register(uint8x16_t);

impl AesCpu for Neon {
    const LANES: usize = 1;
    type Vector = Register;
    type Narrow = Self;

    #[inline(always)]
    fn narrow(self) -> Self {
        self
    }

    #[inline(always)]
    fn load(self, blocks: &[Block]) -> Register {
        AesCpu::splat(self, &blocks[0])
    }

    #[inline(always)]
    fn splat(self, block: &Block) -> Register {
        // SAFETY: the token proves the feature; the load reads one block, unaligned.
        Register(unsafe { vld1q_u8(block.as_ptr()) })
    }
}

impl BitXor for Register {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        // SAFETY: a token that proves the feature made `self`.
        Self(unsafe { veorq_u8(self.0, other.0) })
    }
}

// AESE adds its key first and x86 last. With a zero key the compiler is free to fold the
// preceding XOR into the instruction.
impl AesVector for Register {
    #[inline(always)]
    fn store(self, blocks: &mut [Block]) {
        // SAFETY: a token that proves the feature made `self`; the store writes one block, unaligned.
        unsafe { vst1q_u8(blocks[0].as_mut_ptr(), self.0) }
    }

    #[inline(always)]
    fn round(self, key: Self) -> Self {
        // SAFETY: a token that proves the feature made `self`.
        Self(unsafe { vaesmcq_u8(vaeseq_u8(self.0, vdupq_n_u8(0))) }) ^ key
    }

    #[inline(always)]
    fn last_round(self, key: Self) -> Self {
        // SAFETY: a token that proves the feature made `self`.
        Self(unsafe { vaeseq_u8(self.0, vdupq_n_u8(0)) }) ^ key
    }
}
