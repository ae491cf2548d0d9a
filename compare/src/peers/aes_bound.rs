//! The AES bound: bare, independent AES rounds, two for each 16 bytes. No rate-2 hash is faster.

use crate::race::Runner;

/// The bound for registers of `bits` bits, if this CPU has AES instructions so wide.
#[cfg(target_arch = "x86_64")]
pub fn aes_bound(bits: usize) -> Option<Runner> {
    use std::arch::x86_64::*;
    use std::hint::black_box;

    /// More than latency times throughput on any CPU so far.
    const CHAINS: usize = 12;

    macro_rules! bound {
        ($splat:ident, $round:ident, $($feature:tt),+) => {{
            $(#[target_feature(enable = $feature)])+
            fn rounds(count: usize) {
                let key = black_box($splat(1));
                let mut chains = black_box([key; CHAINS]);
                for _ in 0..count / CHAINS {
                    for chain in &mut chains {
                        *chain = $round(*chain, key);
                    }
                }
                black_box(chains);
            }
            ($(is_x86_feature_detected!($feature))&&+).then_some(rounds as unsafe fn(usize))
        }};
    }
    let rounds = match bits {
        128 => bound!(_mm_set1_epi8, _mm_aesenc_si128, "aes"),
        256 => bound!(_mm256_set1_epi8, _mm256_aesenc_epi128, "vaes", "avx2"),
        _ => bound!(_mm512_set1_epi8, _mm512_aesenc_epi128, "vaes", "avx512f"),
    }?;
    Some(Runner::repeated(format!("AES bound, {bits}-bit"), move |message, calls| {
        // SAFETY: the features were detected above.
        unsafe { rounds(calls * message.len() * 16 / bits) }
    }))
}

#[cfg(not(target_arch = "x86_64"))]
pub fn aes_bound(_bits: usize) -> Option<Runner> {
    None
}
