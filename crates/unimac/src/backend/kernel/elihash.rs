//! The loops of EliHash. H is AES cut to seven rounds, and I is AES cut to four.

use super::aes::Schedule;
use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, array};
use crate::{Backend, Block};

const H_ROUNDS: usize = 7;
const I_ROUNDS: usize = 4;

/// Vectors that go through the rounds side by side.
const WIDTH: usize = 8;

/// `i` four times over, little-endian, so that counters can be added as vectors.
#[inline(always)]
fn repeated<C: AesCpu>(cpu: C, i: u32) -> C::Vector {
    cpu.splat(&(u128::from(i) * 0x00000001_00000001_00000001_00000001).to_le_bytes())
}

/// The masks H(K, `first`), H(K, `first` + 1), … in `N` vectors.
#[inline(always)]
fn masks<C: AesCpu, const N: usize>(cpu: C, h: &Schedule, first: u32) -> [C::Vector; N] {
    let lanes = cpu.join(|lane| repeated(cpu.narrow(), lane as u32));
    let start = repeated(cpu, first).add_halves(lanes);
    let counters = array(|i| start.add_halves(repeated(cpu, (i * C::LANES) as u32)).reverse());
    h.encrypt_cut::<C, N, H_ROUNDS>(cpu, counters)
}

/// Writes the masks of the first blocks.
pub fn fill(backend: Backend, h: &Schedule, stored: &mut [Block]) {
    dispatch!(backend, aes(1), |cpu| {
        for (mask, i) in stored.iter_mut().zip(1..) {
            *mask = masks::<_, 1>(cpu, h, i)[0].block();
        }
    });
}

#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub h: &'a Schedule,
    pub i: &'a Schedule,
    /// What [`fill`] wrote.
    pub stored: &'a [Block],
}

impl Key<'_> {
    /// The sum of the terms of `N` vectors of `blocks`, which `before` others precede.
    #[inline(always)]
    fn terms<C: AesCpu, const N: usize>(
        self,
        cpu: C,
        before: usize,
        blocks: &[Block],
    ) -> C::Vector {
        let load = |blocks: &[Block]| array::<_, N>(|i| cpu.load(&blocks[i * C::LANES..]));
        let masks = match self.stored.get(before..before + N * C::LANES) {
            Some(stored) => load(stored),
            None => masks(cpu, self.h, before as u32 + 1),
        };
        let blocks = load(&blocks[..N * C::LANES]);
        let terms = self.i.encrypt_cut::<C, N, I_ROUNDS>(cpu, array(|i| masks[i] ^ blocks[i]));
        terms.into_iter().fold(cpu.zero(), |sum, term| sum ^ term)
    }

    #[inline(always)]
    fn sum<C: AesCpu>(self, cpu: C, blocks: &[Block], last: &Block) -> Block {
        let (narrow, mut wide, mut before) = (cpu.narrow(), cpu.zero(), 0);
        for group in blocks.chunks_exact(WIDTH * C::LANES) {
            wide = wide ^ self.terms::<C, WIDTH>(cpu, before, group);
            before += group.len();
        }
        let mut sum = cpu.xor_lanes(wide);
        for (block, before) in blocks[before..].iter().chain([last]).zip(before..) {
            sum = sum ^ self.terms::<_, 1>(narrow, before, core::slice::from_ref(block));
        }
        sum.block()
    }
}

/// The XOR of I(H(K, i) ⊕ M_i) over `blocks` and then `last`, which are fewer than 2^32 in all.
pub fn sum(backend: Backend, key: Key<'_>, blocks: &[Block], last: &Block) -> Block {
    dispatch!(backend, aes(2), |cpu| key.sum(cpu, blocks, last))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::kernel::aes::expand;

    /// No test can hash enough to reach these.
    #[test]
    fn a_counter_carries_into_each_of_its_bytes() {
        for backend in Backend::available() {
            let h = &expand(backend, &[7; 16]);
            for first in [0xff, 0xffff, 0xff_ffff, u32::MAX - 3] {
                dispatch!(backend, aes(2), |cpu| {
                    let (narrow, mask) = (cpu.narrow(), masks::<_, 2>(cpu, h, first)[1]);
                    let mut found = [[0; 16]; 2];
                    mask.store(&mut found);
                    for (found, i) in found[..lanes(cpu)].iter().zip(lanes(cpu) as u32..) {
                        let counter = narrow.splat(&array(|at| (first + i).to_be_bytes()[at % 4]));
                        let [expected] = h.encrypt_cut::<_, 1, H_ROUNDS>(narrow, [counter]);
                        assert_eq!(*found, expected.block(), "{backend}, {first:#x} + {i}");
                    }
                });
            }
        }
    }

    fn lanes<C: AesCpu>(_: C) -> usize {
        C::LANES
    }
}
