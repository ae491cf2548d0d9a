use alloc::boxed::Box;
use alloc::vec;
use core::fmt;

use zeroize::Zeroizing;

use super::Matrix;
use super::algebra::{number, word};

/// The paper's table method: one look-up for each byte of the state.
///
/// **It is not constant-time.** The look-ups are indexed by secret state, and leak it through the
/// cache. It is here to be measured against, and to show that the constant-time checks can fail.
pub struct NotConstantTimeTables<const N: usize>(Zeroizing<Box<[[[u8; N]; 256]]>>);

impl<const N: usize> NotConstantTimeTables<N> {
    /// Builds N tables of 256 words.
    pub fn new(key: &Matrix<N>) -> Self {
        let mut tables = Zeroizing::new(vec![[[0; N]; 256]; N].into_boxed_slice());
        for (byte, table) in tables.iter_mut().enumerate() {
            for entry in 1..256_usize {
                let lowest = key.column(8 * byte + entry.trailing_zeros() as usize);
                table[entry] = word(number(table[entry & (entry - 1)]) ^ lowest);
            }
        }
        Self(tables)
    }

    /// What [`Hasher::hash`](super::Hasher::hash) gives.
    pub fn hash(&self, state: [u8; N], words: &[[u8; N]]) -> [u8; N] {
        let tables = &self.0[..N];
        word(words.iter().fold(number(state), |state, &m| {
            let x = state ^ number(m);
            (0..N).fold(0, |sum, i| sum ^ number(tables[i][usize::from((x >> (8 * i)) as u8)]))
        }))
    }
}

impl<const N: usize> fmt::Debug for NotConstantTimeTables<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("NotConstantTimeTables(<secret>)")
    }
}
