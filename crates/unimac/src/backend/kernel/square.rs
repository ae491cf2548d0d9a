//! Sums of products of 32-bit little-endian words, for Square Hash and MMH.

use crate::Backend;
use crate::backend::dispatch;
pub use crate::backend::vector::IntCpu;
use crate::backend::vector::IntVector;

/// Work that needs the CPU's token. A closure cannot be generic, so this is a trait.
pub trait Job {
    fn run(self, cpu: impl IntCpu);
}

#[inline(always)]
pub fn run(backend: Backend, job: impl Job) {
    dispatch!(backend, ints(2), |cpu| job.run(cpu));
}

/// The whole vectors of `a`, each with the one at the same place in `b`.
#[inline(always)]
fn each_vector<C: IntCpu>(cpu: C, a: &[u8], b: &[u8], mut take: impl FnMut(C::Ints, C::Ints)) {
    let (a, b) = (a.as_chunks().0, b[..a.len()].as_chunks().0);
    for (a, b) in a.chunks_exact(C::INT_LANES).zip(b.chunks_exact(C::INT_LANES)) {
        take(cpu.load_ints(a), cpu.load_ints(b));
    }
}

/// Σ m·x mod 2^64.
#[inline(always)]
pub fn inner_product<C: IntCpu>(cpu: C, key: &[u8], block: &[u8]) -> u64 {
    let mut sum = cpu.zero_ints();
    each_vector(
        cpu,
        block,
        key,
        #[inline(always)]
        |m, x| {
            sum = sum.add64(m.multiply_low(x)).add64(m.high().multiply_low(x.high()));
        },
    );
    let done = block.len() - block.len() % (16 * C::INT_LANES);
    let word = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
    let rest = block[done..].as_chunks().0.iter().zip(key[done..].as_chunks().0);
    rest.fold(sum.sum64(), |sum, (m, x)| sum.wrapping_add(word(m) * word(x)))
}

/// Σ ((m + x) mod 2^32)², over whole vectors.
#[inline(always)]
pub fn sum_of_squares<C: IntCpu>(cpu: C, key: &[u8], block: &[u8]) -> u128 {
    let (mut wrapped, mut highs) = (cpu.zero_ints(), cpu.zero_ints());
    each_vector(
        cpu,
        block,
        key,
        #[inline(always)]
        |m, x| {
            let sum = m.add32(x);
            for square in [sum.multiply_low(sum), sum.high().multiply_low(sum.high())] {
                (wrapped, highs) = (wrapped.add64(square), highs.add64(square.high()));
            }
        },
    );
    // The sum of the high halves is exact, and the wrapped sum then gives that of the low ones.
    let highs = highs.sum64();
    (u128::from(highs) << 32) + u128::from(wrapped.sum64().wrapping_sub(highs << 32))
}

/// The sums modulo 2^32 of the low and of the high halves of the products a·b, over whole vectors.
#[inline(always)]
pub fn sums_of_halves<C: IntCpu>(cpu: C, a: &[u8], b: &[u8]) -> [u32; 2] {
    let mut sums = cpu.zero_ints();
    each_vector(
        cpu,
        a,
        b,
        #[inline(always)]
        |a, b| {
            sums = sums.add32(a.multiply_low(b)).add32(a.high().multiply_low(b.high()));
        },
    );
    [sums.sum64() as u32, sums.high().sum64() as u32]
}
