//! The prime 2^36 − 5.

const LOW: u64 = (1 << 36) - 1;

/// The residue below the prime.
#[inline(always)]
pub fn reduce(x: u64) -> u64 {
    // This is below twice the prime. Adding 5 carries into bit 36 exactly if it is the prime or more.
    let folded = (x & LOW) + 5 * (x >> 36);
    (folded + 5 * ((folded + 5) >> 36)) & LOW
}
