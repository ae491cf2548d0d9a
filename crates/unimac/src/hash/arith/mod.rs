//! Arithmetic modulo the primes of UMAC, VMAC and Poly1305, without branches.
//!
//! Results are *lazy* unless a function says otherwise: congruent to the true one and within their
//! integer type, but perhaps not below the prime.

pub mod p127;
pub mod p128;
pub mod p130;
pub mod p36;
mod p64;
#[cfg(test)]
mod tests;

pub use p64::Prime64;

use crate::backend::mask;

#[inline(always)]
pub fn multiply(a: u64, b: u64) -> u128 {
    u128::from(a) * u128::from(b)
}

/// The low and the high 64 bits.
#[inline(always)]
pub fn halves(x: u128) -> (u64, u64) {
    (x as u64, (x >> 64) as u64)
}

#[inline(always)]
pub fn mask128(bit: bool) -> u128 {
    mask(bit) as i64 as u128
}

/// The low and the high 128 bits of a·b.
fn multiply_wide(a: u128, b: u128) -> (u128, u128) {
    let ((a0, a1), (b0, b1)) = (halves(a), halves(b));
    let low = multiply(a0, b0);
    // Neither sum overflows: (2^64 − 1)² + 2·(2^64 − 1) = 2^128 − 1.
    let first = multiply(a1, b0) + (low >> 64);
    let second = multiply(a0, b1) + u128::from(first as u64);
    (second << 64 | u128::from(low as u64), multiply(a1, b1) + (first >> 64) + (second >> 64))
}
