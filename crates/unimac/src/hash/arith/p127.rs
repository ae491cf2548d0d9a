//! The prime 2^127 − 1.

use super::{halves, multiply, multiply_wide};

const P: u128 = (1 << 127) - 1;

/// y·k + a, where both halves of k are below 2^61 and a is below 2^126.
#[inline(always)]
pub fn horner(y: u128, k: u128, a: u128) -> u128 {
    let ((y0, y1), (k0, k1)) = (halves(y), halves(k));
    // 2^128 ≡ 2, so y1·k1 joins the lowest product. The sum is below 2^125 + 2^126 + 2^126.
    let (low, carry) = halves(multiply(y0, k0) + multiply(y1, 2 * k1) + a);
    let middle = multiply(y1, k0) + multiply(y0, k1) + u128::from(carry);
    // The middle is below 2^127, so what it has from bit 63 on fits one word, and wraps to bit 0.
    (middle << 64 & P | u128::from(low)) + u128::from((middle >> 63) as u64)
}

/// a + b, below the prime.
#[inline(always)]
pub fn add(a: u128, b: u128) -> u128 {
    reduce(reduce(a) + reduce(b))
}

/// a·b, below the prime.
pub fn product(a: u128, b: u128) -> u128 {
    let (low, high) = multiply_wide(reduce(a), reduce(b));
    add(low, 2 * high)
}

/// The residue below the prime.
#[inline(always)]
pub fn reduce(x: u128) -> u128 {
    // This is at most 2^127. Adding 1 carries into bit 127 exactly if it is the prime or more.
    let folded = (x & P) + (x >> 127);
    (folded + ((folded + 1) >> 127)) & P
}

/// The quotient and remainder of `y`, which is below 2^127, by 2^64 − 2^32.
#[inline(always)]
pub fn divide(y: u128) -> (u64, u64) {
    const WORD: u64 = (1 << 32) - 1;
    // Dividing y / 2^32 by 2^32 − 1 is casting out nines, with digits of 32 bits.
    let (low, high) = halves(y);
    let digit_sum = (high >> 32) + (high & WORD) + (low >> 32);
    let wraps = (digit_sum + (digit_sum >> 32) + 1) >> 32;
    let quotient = high + (high >> 32) + wraps;
    (quotient, (digit_sum + wraps) << 32 | low & WORD)
}
