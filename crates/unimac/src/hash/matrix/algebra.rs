//! Square matrices over GF(2), with no branch or address that depends on their entries.

use crate::backend::kernel::field::Binary;
use crate::backend::kernel::horner::multiply;
use crate::hash::arith::mask128;
use crate::hash::field::draw_alpha;
use crate::secret::{Secret, declassify};
use crate::{Backend, Error};

/// An invertible binary matrix that acts on words of `N` bytes, for N = 4, 8 or 16. Wiped on drop.
#[derive(Clone, Debug)]
pub struct Matrix<const N: usize> {
    /// Column j, at `[j / 8][j % 8]`, is the image of bit j.
    columns: Secret<[[[u8; N]; 8]; N]>,
}

#[inline(always)]
pub(super) fn number<const N: usize>(word: [u8; N]) -> u128 {
    crate::buffer::read_le(&word)
}

#[inline(always)]
pub(super) fn word<const N: usize>(number: u128) -> [u8; N] {
    *number.to_le_bytes().first_chunk().expect("a word has at most 16 bytes")
}

/// `value` if bit `j` of `selector` is set, and else zero.
#[inline(always)]
fn if_bit(selector: u128, j: usize, value: u128) -> u128 {
    mask128(selector >> j & 1 == 1) & value
}

impl<const N: usize> Matrix<N> {
    const BITS: usize = 8 * N;

    fn from_fn(mut column: impl FnMut(usize) -> u128) -> Self {
        const { assert!(N == 4 || N == 8 || N == 16) };
        let mut matrix = Self { columns: Secret::blank() };
        for (j, place) in matrix.columns.as_flattened_mut().iter_mut().enumerate() {
            *place = word(column(j));
        }
        matrix
    }

    #[inline(always)]
    pub(super) fn column(&self, j: usize) -> u128 {
        number(self.columns[j / 8][j % 8])
    }

    /// The matrix with these 8·N columns; column j is the image of bit j.
    pub fn from_columns(columns: &[[u8; N]]) -> Result<Self, Error> {
        let matrix = (columns.len() == Self::BITS).then(|| Self::from_fn(|j| number(columns[j])));
        matrix.filter(|matrix| declassify(matrix.eliminate().1)).ok_or(Error::NotInvertible)
    }

    /// A uniformly random invertible matrix, by Randall's method (the paper's Algorithm 4). **As a key
    /// it does not give a universal hash.** `random` fills a buffer with secret random bytes.
    ///
    /// A word that must not be zero is drawn again if it is. The number of draws shows in the time
    /// taken, and is independent of the result.
    pub fn uniform(mut random: impl FnMut(&mut [u8])) -> Self {
        let mut draw = || {
            let mut bytes = [0; N];
            random(&mut bytes);
            number(bytes)
        };
        let (mut basis, mut used) = (Secret([0_u128; 128]), 0);
        Self::from_fn(|i| {
            while !declassify(basis[i] != 0) {
                basis[i] = draw() & !used;
            }
            used |= basis[i] & basis[i].wrapping_neg();
            let earlier = draw();
            (0..i).fold(basis[i], |column, j| column ^ if_bit(earlier, j, basis[j]))
        })
    }

    /// A random matrix whose characteristic polynomial is irreducible: P·M_α·P⁻¹, where M_α multiplies
    /// by an element α of GF(2^(8N)) that lies in no proper subfield. `random` gives α and then P.
    pub fn repaired(mut random: impl FnMut(&mut [u8])) -> Result<Self, Error> {
        let backend = Backend::selected()?;
        let alpha = draw_alpha::<N>(backend, &mut random);
        let p = Self::uniform(random);
        Ok(p.conjugate(&p.inverse(), alpha, backend))
    }

    /// P·M_α·P⁻¹, where this is P.
    pub(super) fn conjugate(&self, inverse: &Self, alpha: u128, backend: Backend) -> Self {
        let scaled = |j| multiply::<Binary<N>>(backend, alpha, inverse.column(j));
        Self::from_fn(|j| number(self.times(word(scaled(j)))))
    }

    /// The product with one word.
    pub fn times(&self, vector: [u8; N]) -> [u8; N] {
        let mut sum = 0;
        for (byte, columns) in vector.into_iter().zip(&*self.columns) {
            for (bit, &column) in columns.iter().enumerate() {
                sum ^= if_bit(byte.into(), bit, number(column));
            }
        }
        word(sum)
    }

    /// [`times`](Self::times), for a word that is no secret and has few bits set.
    pub(super) fn times_public(&self, vector: [u8; N]) -> [u8; N] {
        let (mut bits, mut sum) = (number(vector), 0);
        while bits != 0 {
            sum ^= self.column(bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
        word(sum)
    }

    pub(super) fn product(&self, other: &Self) -> Self {
        Self::from_fn(|j| number(self.times(word(other.column(j)))))
    }

    /// The exponent is public.
    pub(super) fn power(&self, exponent: u64) -> Self {
        let Some(top) = exponent.checked_ilog2() else { return Self::from_fn(|j| 1 << j) };
        (0..top).rev().fold(self.clone(), |power, bit| {
            let squared = power.product(&power);
            if exponent >> bit & 1 == 1 { squared.product(self) } else { squared }
        })
    }

    pub(super) fn inverse(&self) -> Self {
        self.eliminate().0
    }

    /// Gauss–Jordan elimination on columns. Returns the inverse, and whether there is one.
    fn eliminate(&self) -> (Self, bool) {
        // Each column, and what the same steps make of the identity's.
        let mut pairs = Secret([[0_u128; 2]; 128]);
        let pairs = &mut pairs[..Self::BITS];
        pairs.iter_mut().enumerate().for_each(|(j, pair)| *pair = [self.column(j), 1 << j]);
        let add_if = |to: [u128; 2], from: [u128; 2], selector: u128, i: usize| {
            [to[0] ^ if_bit(selector, i, from[0]), to[1] ^ if_bit(selector, i, from[1])]
        };
        let mut pivots = 1;
        for i in 0..Self::BITS {
            // In place of a search for the pivot: add later columns for as long as this one lacks its bit.
            let pivot = pairs[i + 1..]
                .iter()
                .fold(pairs[i], |pivot, &later| add_if(pivot, later, !pivot[0], i));
            pivots &= pivot[0] >> i;
            pairs.iter_mut().for_each(|pair| *pair = add_if(*pair, pivot, pair[0], i));
            pairs[i] = pivot;
        }
        (Self::from_fn(|j| pairs[j][1]), pivots == 1)
    }
}
