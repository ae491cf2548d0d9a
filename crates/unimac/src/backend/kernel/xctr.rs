//! HCTR2's keystream, and its second hash in the same pass: AES and carry-less multiplication run on
//! different units of a core.

use super::aes::Schedule;
use super::field::Montgomery;
use super::horner::{Powers, STRIDE};
use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, MAX_LANES, array};
use crate::{Backend, Block};

/// Vectors that are encrypted side by side: one for each round that has a product beside it.
const WIDTH: usize = 8;

/// The keystream E(`seed` ⊕ 1), E(`seed` ⊕ 2), …
struct Keystream<'a, C: AesCpu> {
    cpu: C,
    schedule: &'a Schedule,
    seed: C::Vector,
    counters: C::Vector,
}

impl<'a, C: AesCpu> Keystream<'a, C> {
    /// Begins after `done` blocks.
    #[inline(always)]
    fn new(cpu: C, schedule: &'a Schedule, seed: &Block, done: usize) -> Self {
        let counters: [Block; MAX_LANES] = array(|lane| ((done + 1 + lane) as u128).to_le_bytes());
        Self { cpu, schedule, seed: cpu.splat(seed), counters: cpu.load(&counters) }
    }

    /// XORs `N` vectors of keystream into `blocks`, with `work` between the rounds.
    #[inline(always)]
    fn apply<const N: usize>(&mut self, blocks: &mut [Block], work: impl FnMut(usize)) {
        let Self { cpu, seed, .. } = *self;
        let inputs: [_; N] = array(
            #[inline(always)]
            |_| {
                let input = seed ^ self.counters;
                self.counters =
                    self.counters.add_halves(cpu.splat(&(C::LANES as u128).to_le_bytes()));
                input
            },
        );
        let keystream = self.schedule.encrypt_beside(cpu, inputs, work);
        for (vector, blocks) in
            keystream.into_iter().zip(blocks[..N * C::LANES].chunks_exact_mut(C::LANES))
        {
            (vector ^ cpu.load(blocks)).store(blocks);
        }
    }

    /// Goes `N` vectors at a time, and returns the blocks that are left over.
    #[inline(always)]
    fn apply_groups<'b, const N: usize>(&mut self, blocks: &'b mut [Block]) -> &'b mut [Block] {
        let mut groups = blocks.chunks_exact_mut(N * C::LANES);
        for group in &mut groups {
            self.apply::<N>(group, |_| {});
        }
        groups.into_remainder()
    }
}

/// XORs the keystream into the start of `blocks`, and takes whole strides of the result into the
/// POLYVAL state `s`. Returns how many blocks are encrypted, and how many of those are hashed.
pub fn apply_and_hash(
    backend: Backend,
    schedule: &Schedule,
    seed: &Block,
    powers: &Powers,
    s: &mut Block,
    blocks: &mut [Block],
) -> (usize, usize) {
    dispatch!(backend, aes(4), |cpu| stitched(
        Keystream::new(cpu, schedule, seed, 0),
        powers,
        s,
        blocks
    ))
}

/// Each group is hashed between the rounds of the next.
#[inline(always)]
fn stitched<C: AesCpu>(
    mut keystream: Keystream<'_, C>,
    powers: &Powers,
    s: &mut Block,
    blocks: &mut [Block],
) -> (usize, usize) {
    let (cpu, group) = (keystream.cpu, WIDTH * C::LANES);
    if blocks.len() < group + STRIDE {
        return (0, 0);
    }
    let hashed = (blocks.len() - group) / STRIDE * STRIDE;
    keystream.apply::<WIDTH>(blocks, |_| {});
    let mut state = cpu.narrow().splat(s);
    for start in (0..hashed).step_by(STRIDE) {
        let (window, mut sum) = (&mut blocks[start..][..STRIDE + group], [cpu.zero(); 3]);
        for at in (0..STRIDE).step_by(group) {
            let (done, next) = window[at..][..2 * group].split_at_mut(group);
            keystream.apply::<WIDTH>(
                next,
                #[inline(always)]
                |round| {
                    if round % 2 == 1 {
                        let i = (round - 1) * C::LANES;
                        let pair = [cpu.load(&done[i..]), cpu.load(&done[i + C::LANES..])];
                        sum = powers.add_two::<Montgomery<false>, C>(cpu, sum, pair, at + i);
                    }
                },
            );
        }
        state = powers.close::<Montgomery<false>, C>(cpu, sum, state, 0);
    }
    *s = state.block();
    (hashed + group, hashed)
}

/// XORs the keystream from block `done` on into `blocks`.
pub fn apply(
    backend: Backend,
    schedule: &Schedule,
    seed: &Block,
    done: usize,
    blocks: &mut [Block],
) {
    let end = done + blocks.len();
    dispatch!(backend, aes(2), |cpu| {
        let rest = Keystream::new(cpu, schedule, seed, done).apply_groups::<4>(blocks);
        Keystream::new(cpu.narrow(), schedule, seed, end - rest.len()).apply_groups::<1>(rest);
    });
}
