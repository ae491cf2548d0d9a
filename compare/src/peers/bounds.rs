//! Loops of one kind of instruction, which no hash that needs as many of them can beat.

use crate::race::Runner;

/// For each width of register that this CPU has the instruction in:
///
/// - The AES bound: independent AES rounds, two for each 16 bytes.
/// - The carry-less bound: independent 64-bit products, one for each 16 bytes.
///
/// And with its widest registers the load bound, which only XORs the message together: from end to end,
/// and in two streams, which some CPUs fetch faster.
#[cfg(target_arch = "x86_64")]
pub fn bounds() -> Vec<Runner> {
    use std::arch::x86_64::*;
    use std::hint::black_box;

    /// More than latency times throughput on any CPU so far.
    const CHAINS: usize = 12;

    macro_rules! chains {
        ($name:expr, $each:literal, $splat:ident, $step:expr, $($feature:tt),+) => {{
            $(#[target_feature(enable = $feature)])+
            fn run(len: usize) {
                let key = black_box($splat(1));
                let mut chains = black_box([key; CHAINS]);
                for _ in 0..$each * len / size_of_val(&chains) {
                    for chain in &mut chains {
                        *chain = $step(*chain, key);
                    }
                }
                black_box(chains);
            }
            ($(is_x86_feature_detected!($feature))&&+).then(|| {
                // SAFETY: the features have just been detected.
                Runner::repeated($name.into(), |message, calls| unsafe { run(calls * message.len()) })
            })
        }};
    }

    /// XORs together the `STREAMS` equal parts of `message`, side by side.
    #[inline(always)]
    fn load<const STREAMS: usize>(message: &[u8], calls: usize) {
        for _ in 0..calls {
            let lines = black_box(message).as_chunks::<128>().0;
            let len = lines.len() / STREAMS;
            let parts: [_; STREAMS] = std::array::from_fn(|i| &lines[i * len..][..len]);
            let mut sums = [[0_u8; 128]; STREAMS];
            for at in 0..len {
                for (sum, part) in sums.iter_mut().zip(parts) {
                    sum.iter_mut().zip(&part[at]).for_each(|(sum, byte)| *sum ^= byte);
                }
            }
            black_box(sums);
        }
    }

    macro_rules! loads {
        ($($feature:tt),+) => {
            None$(.or_else(|| {
                #[target_feature(enable = $feature)]
                fn run<const STREAMS: usize>(message: &[u8], calls: usize) {
                    load::<STREAMS>(message, calls);
                }
                // SAFETY: the feature has just been detected.
                is_x86_feature_detected!($feature).then(|| unsafe {
                    [
                        Runner::repeated(LOAD[0].into(), |message, calls| run::<1>(message, calls)),
                        Runner::repeated(LOAD[1].into(), |message, calls| run::<2>(message, calls)),
                    ]
                })
            }))+
        };
    }

    let by_instruction = [
        chains!(AES[0], 2, _mm_set1_epi8, _mm_aesenc_si128, "aes"),
        chains!(AES[1], 2, _mm256_set1_epi8, _mm256_aesenc_epi128, "vaes", "avx2"),
        chains!(AES[2], 2, _mm512_set1_epi8, _mm512_aesenc_epi128, "vaes", "avx512f"),
        chains!(CARRY_LESS[0], 1, _mm_set1_epi8, _mm_clmulepi64_si128::<0>, "pclmulqdq"),
        chains!(
            CARRY_LESS[1],
            1,
            _mm256_set1_epi8,
            _mm256_clmulepi64_epi128::<0>,
            "vpclmulqdq",
            "avx2"
        ),
        chains!(
            CARRY_LESS[2],
            1,
            _mm512_set1_epi8,
            _mm512_clmulepi64_epi128::<0>,
            "vpclmulqdq",
            "avx512f"
        ),
    ];
    let by_loads = loads!("avx512bw", "avx2", "sse2");
    by_instruction.into_iter().flatten().chain(by_loads.into_iter().flatten()).collect()
}

#[cfg(not(target_arch = "x86_64"))]
pub fn bounds() -> Vec<Runner> {
    Vec::new()
}

pub const AES: [&str; 3] = ["AES bound, 128-bit", "AES bound, 256-bit", "AES bound, 512-bit"];
pub const CARRY_LESS: [&str; 3] =
    ["carry-less bound, 128-bit", "carry-less bound, 256-bit", "carry-less bound, 512-bit"];
pub const LOAD: [&str; 2] = ["load bound, one stream", "load bound, two streams"];
