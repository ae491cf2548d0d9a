//! HCTR2's keystream, and its second hash in the same pass: AES and carry-less multiplication run on
//! different units of a core.

use super::aes::Schedule;
use super::field::Montgomery;
use super::horner::{Powers, STRIDE};
use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, MAX_LANES, array};
use crate::{Backend, Block};

/// Vectors that are encrypted side by side. With more, the AES rounds fill the core's queue and keep
/// the multiplications out.
const WIDTH: usize = 4;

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

    /// XORs `N` vectors of keystream into `blocks`, and also returns the result.
    #[inline(always)]
    fn apply<const N: usize>(&mut self, blocks: &mut [Block]) -> [C::Vector; N] {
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
        let keystream = self.schedule.encrypt(cpu, inputs);
        array(
            #[inline(always)]
            |i| {
                let output = keystream[i] ^ cpu.load(&blocks[i * C::LANES..]);
                output.store(&mut blocks[i * C::LANES..]);
                output
            },
        )
    }
}

/// XORs the keystream into `strides`, and takes the result into the POLYVAL state `s`.
pub fn apply_and_hash(
    backend: Backend,
    schedule: &Schedule,
    seed: &Block,
    powers: &Powers,
    s: &mut Block,
    strides: &mut [[Block; STRIDE]],
) {
    dispatch!(backend, aes(4), |cpu| *s =
        stitched(Keystream::new(cpu, schedule, seed, 0), powers, s, strides));
}

#[inline(always)]
fn stitched<C: AesCpu>(
    mut keystream: Keystream<'_, C>,
    powers: &Powers,
    s: &Block,
    strides: &mut [[Block; STRIDE]],
) -> Block {
    let cpu = keystream.cpu;
    let mut state = cpu.narrow().splat(s);
    for stride in strides {
        let mut sum = [cpu.zero(); 3];
        for (group, blocks) in stride.chunks_exact_mut(WIDTH * C::LANES).enumerate() {
            for (i, &pair) in keystream.apply::<WIDTH>(blocks).as_chunks().0.iter().enumerate() {
                sum = powers.add_two::<Montgomery<false>, C>(
                    cpu,
                    sum,
                    pair,
                    (group * WIDTH + 2 * i) * C::LANES,
                );
            }
        }
        state = powers.close::<Montgomery<false>, C>(cpu, sum, state, 0);
    }
    state.block()
}

/// XORs the keystream from block `done` on into `blocks`.
pub fn apply(
    backend: Backend,
    schedule: &Schedule,
    seed: &Block,
    done: usize,
    blocks: &mut [Block],
) {
    dispatch!(backend, aes(2), |cpu| {
        let grouped = apply_groups::<_, 4>(Keystream::new(cpu, schedule, seed, done), blocks);
        apply_groups::<_, 1>(
            Keystream::new(cpu.narrow(), schedule, seed, done + grouped),
            &mut blocks[grouped..],
        );
    });
}

/// Goes `N` vectors at a time, and returns the number of blocks done.
#[inline(always)]
fn apply_groups<C: AesCpu, const N: usize>(
    mut keystream: Keystream<'_, C>,
    blocks: &mut [Block],
) -> usize {
    for group in blocks.chunks_exact_mut(N * C::LANES) {
        keystream.apply::<N>(group);
    }
    blocks.len() - blocks.len() % (N * C::LANES)
}
