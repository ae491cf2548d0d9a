//! The prime 2^130 − 5.

use super::{halves, multiply};
use crate::backend::mask;

/// A number below 5·2^128, in words of 64 bits.
pub type Words = [u64; 3];

/// A number in limbs of 44, 44 and 42 bits, each of which may run one bit over.
pub type Limbs = [u64; 3];

/// A multiplier's limbs, and 20 times the upper two: 2^132 ≡ 20.
pub type Multiplier = [u64; 5];

const LOW_44: u64 = (1 << 44) - 1;
const LOW_42: u64 = (1 << 42) - 1;

/// The bits that may be set in Poly1305's r.
pub const CLAMP: u128 = 0x0ffffffc_0ffffffc_0ffffffc_0fffffff;

#[inline(always)]
fn join(low: u64, high: u64) -> u128 {
    u128::from(low) | u128::from(high) << 64
}

/// (h + m + `top`·2^128)·r, where r is clamped and `top` is 0 or 1.
#[inline(always)]
pub fn step([h0, h1, h2]: Words, m: u128, top: u64, r: u128) -> Words {
    let (sum, carry) = join(h0, h1).overflowing_add(m);
    let ((h0, h1), h2, (r0, r1)) = (halves(sum), h2 + top + u64::from(carry), halves(r));
    // Four divides r1, so r1·2^128 ≡ 5·r1/4. That is below 2^61, and h2 below 7.
    let s1 = r1 + (r1 >> 2);
    let (d0, carry) = halves(multiply(h0, r0) + multiply(h1, s1));
    let (d1, carry) = halves(multiply(h0, r1) + multiply(h1, r0) + u128::from(h2 * s1 + carry));
    let d2 = h2 * r0 + carry;
    let (sum, carry) = join(d0, d1).overflowing_add(u128::from(5 * (d2 >> 2)));
    [sum as u64, (sum >> 64) as u64, (d2 & 3) + u64::from(carry)]
}

/// The residue below the prime, modulo 2^128.
#[inline(always)]
pub fn residue([h0, h1, h2]: Words) -> u128 {
    let past_the_prime = h2 + u64::from(join(h0, h1).overflowing_add(5).1) >= 4;
    join(h0, h1).wrapping_add(u128::from(mask(past_the_prime) & 5))
}

#[inline(always)]
pub fn limbs([h0, h1, h2]: Words) -> Limbs {
    [h0 & LOW_44, (h0 >> 44 | h1 << 20) & LOW_44, h1 >> 24 | h2 << 40]
}

/// Takes what [`carry`] gives.
#[inline(always)]
pub fn words([h0, h1, h2]: Limbs) -> Words {
    let (low, high) = halves(u128::from(h0) + (u128::from(h1) << 44));
    let (middle, top) = halves(u128::from(high) + (u128::from(h2) << 24));
    [low, middle, top]
}

#[inline(always)]
pub fn multiplier([r0, r1, r2]: Limbs) -> Multiplier {
    [r0, r1, r2, 20 * r1, 20 * r2]
}

/// Adds h·r to columns that are below 2^98.
#[inline(always)]
pub fn multiply_add(
    [d0, d1, d2]: [u128; 3],
    [h0, h1, h2]: Limbs,
    &[r0, r1, r2, s1, s2]: &Multiplier,
) -> [u128; 3] {
    [
        d0 + multiply(h0, r0) + multiply(h1, s2) + multiply(h2, s1),
        d1 + multiply(h0, r1) + multiply(h1, r0) + multiply(h2, s2),
        d2 + multiply(h0, r2) + multiply(h1, r1) + multiply(h2, r0),
    ]
}

#[inline(always)]
pub fn carry([d0, d1, d2]: [u128; 3]) -> Limbs {
    let d1 = d1 + u128::from((d0 >> 44) as u64);
    let d2 = d2 + u128::from((d1 >> 44) as u64);
    let h0 = (d0 as u64 & LOW_44) + 5 * (d2 >> 42) as u64;
    [h0 & LOW_44, (d1 as u64 & LOW_44) + (h0 >> 44), d2 as u64 & LOW_42]
}
