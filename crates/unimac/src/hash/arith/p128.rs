//! The prime 2^128 − 159.

use super::{mask128, multiply_wide};

pub const DELTA: u128 = 159;

/// a + b, where one of them is below the prime.
fn add(a: u128, b: u128) -> u128 {
    let (sum, carry) = a.overflowing_add(b);
    sum.wrapping_add(mask128(carry) & DELTA)
}

/// a·b + c.
pub fn multiply_add(a: u128, b: u128, c: u128) -> u128 {
    let (low, high) = multiply_wide(a, b);
    let (folded, top) = multiply_wide(high, DELTA);
    let (sum, first_carry) = low.overflowing_add(folded);
    let (sum, second_carry) = sum.overflowing_add(c);
    add(sum, (top + u128::from(first_carry) + u128::from(second_carry)) * DELTA)
}

/// The residue below the prime.
pub fn reduce(x: u128) -> u128 {
    x.wrapping_add(mask128(x >= DELTA.wrapping_neg()) & DELTA)
}
