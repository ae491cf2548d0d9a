//! The PetitMac round (Bariant et al., ToSC 2024(2)).

use super::lemac::{GROUP, finalize, finalize_group};
use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, array};
use crate::buffer::padded_block;
use crate::{Backend, Block};

/// X, then R_0 … R_4.
pub type State = [Block; 6];

/// f_0 … f_14.
pub type FinalKeys = [Block; 15];

#[inline(always)]
fn round<V: AesVector>([x, r0, r1, r2, r3, r4]: [V; 6], m: V) -> [V; 6] {
    let v = m ^ r3;
    [x.round(m ^ r4).round(v), v, v ^ r4, r0 ^ r4, r1, r2]
}

#[inline(always)]
fn absorbed<C: AesCpu>(cpu: C, state: &State, blocks: &[Block]) -> [C::Vector; 6] {
    let mut registers = array(|i| cpu.splat(&state[i]));
    for block in blocks {
        registers = round(registers, cpu.splat(block));
    }
    registers
}

#[inline(always)]
fn closed<C: AesCpu>(cpu: C, state: &State, rest: &[u8]) -> [C::Vector; 6] {
    let (blocks, tail) = rest.as_chunks();
    round(absorbed(cpu, state, blocks), cpu.splat(&padded_block(tail, 1, 0)))
}

pub fn absorb(backend: Backend, state: &mut State, blocks: &[Block]) {
    dispatch!(backend, aes(1), |cpu| {
        let registers = absorbed(cpu, state, blocks);
        *state = array(|i| registers[i].block());
    });
}

/// The hash of a message that ends with `rest`, and led to `state` before that.
#[inline]
pub fn finish(backend: Backend, f: &FinalKeys, state: &State, rest: &[u8]) -> Block {
    dispatch!(backend, aes(1), |cpu| finalize(cpu, f, closed(cpu, state, rest)).block())
}

/// [`finish`] for several messages.
pub fn finish_group(
    backend: Backend,
    f: &FinalKeys,
    state: &State,
    messages: &[&[u8]; GROUP],
) -> [Block; GROUP] {
    dispatch!(backend, aes(4), |cpu| {
        finalize_group(
            cpu,
            f,
            messages,
            #[inline(always)]
            |message| closed(cpu.narrow(), state, message),
        )
    })
}
