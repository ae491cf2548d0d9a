use super::Matrix;
use crate::backend::kernel::matrix::{self as kernel, BATCH, Tables};
use crate::secret::Secret;
use crate::{Backend, Block};

type Batch<const N: usize> = [[Block; N]; BATCH / 16];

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
        let mut buffer = Secret::<Batch<N>>::blank();
        let (chains, (first, others)) = (buffer.as_flattened_mut(), batches.split_at(Self::BLOCKS));
        chains.copy_from_slice(first);
        chains[0].iter_mut().zip(state).for_each(|(byte, s)| *byte ^= s);
        kernel::fold(self.backend, &self.tables, chains, others);
        take(chains)
    }

    fn multiply(&self, input: &[Block], output: &mut [Block]) {
        kernel::multiply(self.backend, &self.tables, input, output);
    }

    /// Shows `take` the product with each word of `blocks`, two batches at a time.
    pub fn multiply_all(&self, blocks: &[Block], mut take: impl FnMut(&[Block])) {
        if blocks.is_empty() {
            return;
        }
        let mut buffer = Secret::<[Batch<N>; 2]>::blank();
        let products = buffer.as_flattened_mut().as_flattened_mut();
        let (batches, rest) = blocks.split_at(blocks.len() - blocks.len() % Self::BLOCKS);
        for stretch in batches.chunks(products.len()) {
            self.multiply(stretch, products);
            take(&products[..stretch.len()]);
        }
        if !rest.is_empty() {
            let (padded, products) = products.split_at_mut(Self::BLOCKS);
            padded[..rest.len()].copy_from_slice(rest);
            self.multiply(padded, products);
            take(&products[..rest.len()]);
        }
    }
}
