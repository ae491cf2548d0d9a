//! ARM64: NEON with the AES and PMULL instructions.

use core::arch::aarch64::*;
use core::ops::{BitAnd, BitXor};

use super::vector::{AesCpu, AesVector, IntCpu, IntVector};
use crate::Block;

/// Proof of NEON, AES and PMULL, which Rust's `aes` feature stands for together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Neon(());

cpufeatures::new!(probe, "aes");

impl Neon {
    pub fn detect() -> Option<Self> {
        // The words of a register are taken to be in the order of the bytes in memory.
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

/// One type serves for AES and for integers.
#[derive(Clone, Copy)]
pub struct Register(uint8x16_t);

/// Defines methods that are one expression of intrinsics on one or two registers.
macro_rules! methods {
    ($($method:ident($a:ident $(, $b:ident)?) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $method(self $(, $b: Self)?) -> Self {
            let $a = self.0;
            $(let $b = $b.0;)?
            // SAFETY: a token that proves the feature made `self`.
            Self(unsafe { $body })
        }
    )*};
}

impl AesCpu for Neon {
    const LANES: usize = 1;
    type Vector = Register;
    type Narrow = Self;
    type Pair = Self;

    #[inline(always)]
    fn narrow(self) -> Self {
        self
    }

    #[inline(always)]
    fn pair(self) -> Self {
        self
    }

    #[inline(always)]
    fn load(self, blocks: &[Block]) -> Register {
        self.splat(&blocks[0])
    }

    #[inline(always)]
    fn splat(self, block: &Block) -> Register {
        // SAFETY: the token proves the feature; the load reads one block, unaligned.
        Register(unsafe { vld1q_u8(block.as_ptr()) })
    }

    #[inline(always)]
    fn join(self, lane: impl Fn(usize) -> Register) -> Register {
        lane(0)
    }

    #[inline(always)]
    fn xor_lanes(self, vector: Register) -> Register {
        vector
    }
}

impl BitXor for Register {
    type Output = Self;

    methods!(bitxor(a, b) = veorq_u8(a, b););
}

impl BitAnd for Register {
    type Output = Self;

    methods!(bitand(a, b) = vandq_u8(a, b););
}

impl AesVector for Register {
    // AESE adds its key first, and x86 last. Given a zero key, the compiler is free to fold the XOR
    // before it into the instruction.
    methods! {
        round(a, key) = veorq_u8(vaesmcq_u8(vaeseq_u8(a, vdupq_n_u8(0))), key);
        last_round(a, key) = veorq_u8(vaeseq_u8(a, vdupq_n_u8(0)), key);
        inverse_round(a, key) = veorq_u8(vaesimcq_u8(vaesdq_u8(a, vdupq_n_u8(0))), key);
        inverse_last_round(a, key) = veorq_u8(vaesdq_u8(a, vdupq_n_u8(0)), key);
        add_halves(a, b) = vreinterpretq_u8_u64(vaddq_u64(vreinterpretq_u64_u8(a), vreinterpretq_u64_u8(b)));
        straddle(a, b) = vextq_u8::<8>(a, b);
        outer(a, b) = vcombine_u8(vget_low_u8(a), vget_high_u8(b));
        reverse(a) = vrev64q_u8(vextq_u8::<8>(a, a));
    }

    #[inline(always)]
    fn halves_left(self, bits: i32) -> Self {
        self.shift_left(bits)
    }

    #[inline(always)]
    fn halves_right(self, bits: i32) -> Self {
        self.shift_right(bits)
    }

    #[inline(always)]
    fn store(self, blocks: &mut [Block]) {
        // SAFETY: a token that proves the feature made `self`; the store writes one block, unaligned.
        unsafe { vst1q_u8(blocks[0].as_mut_ptr(), self.0) }
    }

    #[inline(always)]
    fn clmul<const HALVES: i32>(self, other: Self) -> Self {
        // SAFETY: a token that proves the feature made `self`.
        Self(unsafe {
            let [a, b] = [vreinterpretq_p64_u8(self.0), vreinterpretq_p64_u8(other.0)];
            let a =
                if HALVES & 0x01 == 0 { vgetq_lane_p64::<0>(a) } else { vgetq_lane_p64::<1>(a) };
            let b =
                if HALVES & 0x10 == 0 { vgetq_lane_p64::<0>(b) } else { vgetq_lane_p64::<1>(b) };
            vreinterpretq_u8_p128(vmull_p64(a, b))
        })
    }
}

impl IntCpu for Neon {
    const INT_LANES: usize = 1;
    type Ints = Register;

    #[inline(always)]
    fn load_ints(self, blocks: &[Block]) -> Register {
        self.load(blocks)
    }

    #[inline(always)]
    fn splat_ints(self, block: &Block) -> Register {
        self.splat(block)
    }

    #[inline(always)]
    fn load_zipped(self, blocks: &[Block], at: usize) -> Register {
        let (first, second) = (self.splat(&blocks[at & !1]), self.splat(&blocks[at | 1]));
        // SAFETY: the token proves the feature.
        Register(unsafe {
            let zipped = vzipq_u32(vreinterpretq_u32_u8(first.0), vreinterpretq_u32_u8(second.0));
            vreinterpretq_u8_u32(if at & 1 == 0 { zipped.0 } else { zipped.1 })
        })
    }
}

impl IntVector for Register {
    methods! {
        and(a, b) = vandq_u8(a, b);
        xor(a, b) = veorq_u8(a, b);
        add32(a, b) = vreinterpretq_u8_u32(vaddq_u32(vreinterpretq_u32_u8(a), vreinterpretq_u32_u8(b)));
        multiply_low(a, b) =
            vreinterpretq_u8_u64(vmull_u32(vmovn_u64(vreinterpretq_u64_u8(a)), vmovn_u64(vreinterpretq_u64_u8(b))));
        look_up(a, indices) = vqtbl1q_u8(a, indices);
    }

    #[inline(always)]
    fn shift_right(self, bits: i32) -> Self {
        self.shift_left(-bits)
    }

    #[inline(always)]
    fn shift_left(self, bits: i32) -> Self {
        // SAFETY: a token that proves the feature made `self`.
        Self(unsafe {
            vreinterpretq_u8_u64(vshlq_u64(vreinterpretq_u64_u8(self.0), vdupq_n_s64(bits.into())))
        })
    }

    #[inline(always)]
    fn unzip_words(self, other: Self) -> [Self; 2] {
        let crossed = self.straddle(other);
        [self.outer(crossed), crossed.outer(other)]
    }

    #[inline(always)]
    fn store_ints(self, blocks: &mut [Block]) {
        self.store(blocks);
    }

    #[inline(always)]
    fn add64(self, other: Self) -> Self {
        self.add_halves(other)
    }

    #[inline(always)]
    fn zip_bytes(self, other: Self) -> [Self; 2] {
        // SAFETY: a token that proves the feature made `self`.
        unsafe { [Self(vzip1q_u8(self.0, other.0)), Self(vzip2q_u8(self.0, other.0))] }
    }

    #[inline(always)]
    fn sum64(self) -> u64 {
        // SAFETY: a token that proves the feature made `self`.
        unsafe { vaddvq_u64(vreinterpretq_u64_u8(self.0)) }
    }
}
