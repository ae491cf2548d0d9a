//! The loops of the hashes that are built from whole AES calls.

use super::aes::Schedule;
use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, MAX_LANES, array};
use crate::{Backend, Block};

/// x ← E(x) ⊕ m for each block m.
pub fn chain(backend: Backend, schedule: &Schedule, x: &mut Block, blocks: &[Block]) {
    dispatch!(backend, aes(1), |cpu| {
        let mut state = cpu.splat(x);
        for block in blocks {
            state = schedule.encrypt(cpu, [state])[0] ^ cpu.splat(block);
        }
        *x = state.block();
    });
}

/// The XOR of E(`block(input)`) over all `inputs`, which `block` sees in order.
#[inline]
pub fn sum<T>(
    backend: Backend,
    schedule: &Schedule,
    inputs: &[T],
    mut block: impl FnMut(&T) -> Block,
) -> Block {
    dispatch!(backend, aes(2), |cpu| {
        let (wide, rest) = sum_groups::<_, _, 8>(cpu, schedule, inputs, &mut block);
        let (narrow, _) = sum_groups::<_, _, 1>(cpu.narrow(), schedule, rest, &mut block);
        (cpu.xor_lanes(wide) ^ narrow).block()
    })
}

/// Goes `N` vectors at a time, and also returns the inputs that are left over.
#[inline(always)]
fn sum_groups<'a, C: AesCpu, T, const N: usize>(
    cpu: C,
    schedule: &Schedule,
    inputs: &'a [T],
    block: &mut impl FnMut(&T) -> Block,
) -> (C::Vector, &'a [T]) {
    let (mut sum, mut groups) = (cpu.zero(), inputs.chunks_exact(N * C::LANES));
    for group in &mut groups {
        let vectors: [_; N] = array(
            #[inline(always)]
            |i| {
                let mut lanes = [[0; 16]; MAX_LANES];
                for (lane, input) in lanes.iter_mut().zip(&group[i * C::LANES..][..C::LANES]) {
                    *lane = block(input);
                }
                cpu.load(&lanes)
            },
        );
        for output in schedule.encrypt(cpu, vectors) {
            sum = sum ^ output;
        }
    }
    (sum, groups.remainder())
}
