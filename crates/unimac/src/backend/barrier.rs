//! Hiding a value from the compiler, chiefly so that arithmetic on secrets does not become a branch.

/// All ones if `bit` is set, and else zero. The compiler cannot see that these are the only two.
#[inline(always)]
pub fn mask(bit: bool) -> u64 {
    opaque(u64::from(bit).wrapping_neg())
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
pub(super) fn opaque(mut word: u64) -> u64 {
    // SAFETY: the template is a comment, so nothing runs and nothing is touched.
    unsafe {
        core::arch::asm!("/* {0} */", inout(reg) word, options(pure, nomem, nostack, preserves_flags))
    };
    word
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(super) use core::hint::black_box as opaque;
