//! The PetitMac round (Bariant et al., ToSC 2024(2)).

use super::lemac_ending::{self as ending, GROUP, Messages, Outer, Outers, Rounds};
use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, array};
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

#[derive(Clone, Copy)]
struct Onwards<'a>(&'a State);

impl Onwards<'_> {
    #[inline(always)]
    fn absorbed<C: AesCpu>(self, messages: &Messages<'_, C, 1>) -> [C::Vector; 6] {
        let mut registers = array(|i| messages.cpu.splat(&self.0[i]));
        for (t, first) in messages.steps[0].iter().enumerate() {
            registers = round(registers, messages.step(t, first)[0]);
        }
        registers
    }
}

impl Rounds<1, 6> for Onwards<'_> {
    #[inline(always)]
    fn outputs<C: AesCpu>(self, messages: Messages<'_, C, 1>) -> [C::Vector; 6] {
        round(self.absorbed(&messages), messages.last()[0])
    }
}

pub fn absorb(backend: Backend, state: &mut State, blocks: &[Block]) {
    dispatch!(backend, aes(1), |cpu| {
        let registers = Onwards(state).absorbed(&Messages::one(cpu, blocks.as_flattened()));
        *state = array(|i| registers[i].block());
    });
}

/// The hash of a message that ends with `rest`, and led to `state` before that; with `outer`, its tag.
#[inline]
pub fn finish(
    backend: Backend,
    f: &FinalKeys,
    state: &State,
    rest: &[u8],
    outer: Option<&Outer<'_>>,
) -> Block {
    dispatch!(backend, aes(4), |cpu| {
        let cpu = cpu.pair();
        ending::end(cpu, f, Onwards(state).outputs(Messages::one(cpu.narrow(), rest)), outer)
    })
}

/// Writes the tags of whole messages, if vectors have several lanes.
#[inline]
pub fn tag_group(
    backend: Backend,
    f: &FinalKeys,
    start: &State,
    outer: &Outers<'_>,
    messages: &[&[u8]; GROUP],
    tags: &mut [Block; GROUP],
) -> bool {
    let hash = Onwards(start);
    dispatch!(backend, aes(4), |cpu| ending::tag_group(cpu, hash, f, outer, messages, tags))
}
