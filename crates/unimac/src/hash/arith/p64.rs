use super::{halves, multiply};
use crate::backend::mask;

/// The prime 2^64 − `DELTA`, where `DELTA` is below 2^16.
pub struct Prime64<const DELTA: u64>;

impl<const DELTA: u64> Prime64<DELTA> {
    pub const P: u64 = DELTA.wrapping_neg();

    /// a + b, where one of them is below the prime.
    #[inline(always)]
    pub fn add(a: u64, b: u64) -> u64 {
        let (sum, carry) = a.overflowing_add(b);
        sum.wrapping_add(mask(carry) & DELTA)
    }

    /// a·b + c.
    #[inline(always)]
    pub fn multiply_add(a: u64, b: u64, c: u64) -> u64 {
        let (low, high) = halves(multiply(a, b) + u128::from(c));
        let (low, high) = halves(multiply(high, DELTA) + u128::from(low));
        Self::add(low, high * DELTA)
    }

    /// The residue below the prime.
    #[inline(always)]
    pub fn reduce(x: u64) -> u64 {
        x.wrapping_add(mask(x >= Self::P) & DELTA)
    }
}
