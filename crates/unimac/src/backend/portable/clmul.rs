//! Carry-less multiplication by ordinary multiplication.

/// Every fifth bit.
const SPARSE: u128 = {
    let (mut mask, mut bit) = (0, 0);
    while bit < 128 {
        (mask, bit) = (mask | 1 << bit, bit + 5);
    }
    mask
};

/// Each factor is cut into five, with four zeros after each bit. At most 13 terms meet in a column
/// of a product, so their carries die out before the next column that counts.
#[inline(never)]
pub fn clmul(a: u64, b: u64) -> u128 {
    let part = |x: u64, i: usize| u128::from(x & (SPARSE << i) as u64);
    let columns = |k: usize| {
        (0..5).fold(0, |sum, i| sum ^ (part(a, i) * part(b, (5 + k - i) % 5))) & SPARSE << k
    };
    (0..5).fold(0, |product, k| product | columns(k))
}
