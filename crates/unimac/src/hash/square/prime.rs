//! The primes just above 2^l, for l = 32·W and W from 1 to 5. Numbers are 32-bit digits, lowest first.

use crate::Error;
use crate::backend::mask;
use crate::secret::declassify;

/// Enough for a sum of 2^16 squares of sums of two elements.
pub type Wide = [u32; 12];

/// A number of W + 1 digits, with zeros after them.
pub type Digits = [u32; 6];

/// p − 2^l.
pub const fn excess(w: usize) -> u64 {
    [15, 13, 61, 51, 7][w - 1]
}

/// The residue of `x`, which is below 2^(2l + 20).
#[inline(always)]
pub fn reduce<const W: usize>(x: Wide) -> Digits {
    let c = excess(W);
    // With x = x0 + x1·2^l + x2·2^(2l), and 2^l ≡ −c, x is x0 + c·(p − x1) + c²·x2.
    // And p − x1 is the complement of x1, plus c + 1.
    let mut digits = [0; 6];
    let mut carry = c * (c + 1) + c * c * u64::from(x[2 * W]);
    for i in 0..W {
        carry += u64::from(x[i]) + c * u64::from(!x[W + i]);
        (digits[i], carry) = (carry as u32, carry >> 32);
    }
    // What is above 2^l is now tiny. Take it away c times, and add p if that goes below zero.
    let mut borrow = -((c * carry) as i64);
    for digit in &mut digits[..W] {
        borrow += i64::from(*digit);
        (*digit, borrow) = (borrow as u32, borrow >> 32);
    }
    let mut carry = mask(borrow < 0) & c;
    for digit in &mut digits[..=W] {
        carry += u64::from(*digit);
        (*digit, carry) = (carry as u32, carry >> 32);
    }
    digits
}

/// A number below the prime p just above 2^(32·W): 2^32 + 15, 2^64 + 13, 2^96 + 61, 2^128 + 51 or
/// 2^160 + 7.
#[derive(Clone, Copy)]
pub struct Element<const W: usize>(pub(super) Digits);

impl<const W: usize> Element<W> {
    /// Reads up to 4·W + 1 little-endian bytes, and reduces them modulo p.
    pub fn from_le_bytes(bytes: &[u8]) -> Result<Self, Error> {
        const { assert!(W >= 1 && W <= 5) };
        let mut wide = [[0; 4]; 12];
        let (found, most) = (bytes.len(), 4 * W + 1);
        wide.as_flattened_mut()[..most]
            .get_mut(..found)
            .ok_or(Error::TooLong { found, most })?
            .copy_from_slice(bytes);
        Ok(Self(reduce::<W>(wide.map(u32::from_le_bytes))))
    }

    /// Its little-endian bytes, with zeros after them.
    pub fn to_le_bytes(self) -> [u8; 24] {
        core::array::from_fn(|i| self.0[i / 4].to_le_bytes()[i % 4])
    }

    /// Whether all of `elements` are below 2^l. Only that is made public.
    pub(super) fn all_short<'a>(elements: impl Iterator<Item = &'a Self>) -> bool {
        declassify(elements.fold(0, |tops, element| tops | element.0[W]) == 0)
    }
}

impl<const W: usize> core::fmt::Debug for Element<W> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str("Element(<secret>)")
    }
}
