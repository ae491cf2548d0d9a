use super::Matrix;
use crate::backend::kernel::matrix::{self as kernel, BATCH, Tables};
use crate::secret::Secret;
use crate::{Backend, Block};

/// A matrix, with the tables that let a kernel multiply it with many words at once.
#[derive(Clone, Debug)]
pub struct Sliced<const N: usize> {
    pub matrix: Matrix<N>,
    tables: Secret<Tables<N>>,
    backend: Backend,
}

impl<const N: usize> Sliced<N> {
    /// Blocks in a batch.
    pub const BLOCKS: usize = BATCH * N / 16;

    pub fn new(matrix: Matrix<N>, backend: Backend) -> Self {
        let mut sliced = Self { matrix, tables: Secret::blank(), backend };
        kernel::fill(&mut sliced.tables, |j| sliced.matrix.column(j));
        sliced
    }

    /// Where this is K^`BATCH`: shows `take` one batch that has the hash under K, from a state of zero,
    /// that `batches` have from `state`. Its word i is the chain of word i of each batch.
    pub fn shrink<R>(
        &self,
        state: [u8; N],
        batches: &[Block],
        take: impl FnOnce(&[Block]) -> R,
    ) -> R {
        let mut buffer = Secret([[0; 16]; BATCH]);
        let (chains, (first, others)) =
            (&mut buffer[..Self::BLOCKS], batches.split_at(Self::BLOCKS));
        chains.copy_from_slice(first);
        chains[0].iter_mut().zip(state).for_each(|(byte, s)| *byte ^= s);
        kernel::fold(self.backend, &self.tables, chains, others);
        take(chains)
    }

    fn multiply(&self, input: &[Block], output: &mut [Block]) {
        kernel::multiply(self.backend, &self.tables, input, output);
    }

    /// Shows `take` the product with each word of `blocks`, a few KiB at a time.
    pub fn multiply_all(&self, blocks: &[Block], mut take: impl FnMut(&[Block])) {
        let mut products = Secret([[0; 16]; 2 * BATCH]);
        let (batches, rest) = blocks.split_at(blocks.len() - blocks.len() % Self::BLOCKS);
        for stretch in batches.chunks(products.len()) {
            self.multiply(stretch, &mut *products);
            take(&products[..stretch.len()]);
        }
        if !rest.is_empty() {
            let (padded, products) = products.split_at_mut(BATCH);
            padded[..rest.len()].copy_from_slice(rest);
            self.multiply(&padded[..Self::BLOCKS], products);
            take(&products[..rest.len()]);
        }
    }
}
