//! The LeMac round (Bariant et al., ToSC 2024(2), and its corrigendum, ToSC 2025(1)).
//!
//! `DELAY` is 2 for LeMac and 1 for LeMac-0.

use super::lemac_ending::{self as ending, GROUP, Messages, Outer, Outers, Rounds};
use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, array};
use crate::{Backend, Block};

/// The input of one round: the blocks a ‖ b ‖ c ‖ d.
pub type Chunk = [u8; 64];

/// X_0 … X_8, and then the memory before round t: c_{t−1}, u_{t−1}, u_{t−2} and u_{t−3}.
pub type State = [Block; 13];

/// f_0 … f_17.
pub type FinalKeys = [Block; 18];

/// A [`State`] in registers, one in each lane.
#[derive(Clone, Copy)]
pub(super) struct Registers<C: AesCpu>(pub [C::Vector; 13]);

impl<C: AesCpu> Registers<C> {
    #[inline(always)]
    pub fn splat(cpu: C, state: &State) -> Self {
        Self(array(|i| cpu.splat(&state[i])))
    }

    #[inline(always)]
    pub fn round<const DELAY: usize>(&mut self, [a, b, c, d]: [C::Vector; 4]) {
        let [x0, x1, x2, x3, x4, x5, x6, x7, x8, c1, u1, u2, u3] = self.0;
        let e = if DELAY == 2 { u2 ^ u3 } else { u1 ^ u2 };
        // Pinned, these two leave the round exactly 16 live values, so that 16 registers spill none.
        let feedback = if C::ROOMY { x0 ^ x8 } else { (x0 ^ x8).pinned() };
        let [y1, y2, y3, y4, y5, y6, y7, y8] =
            AesVector::rounds([x0, x1, x2, x3, x4, x5, x6, x7], [d, d, e, a, a, b, b, d]);
        let u = if C::ROOMY { b ^ c1 } else { (b ^ c1).pinned() };
        self.0 = [feedback ^ c, y1, y2, y3, y4, y5, y6, y7, y8, c, u, u1, u2];
    }

    /// One round for each of `inputs`. `read` fetches the blocks of one, and is told its index too.
    #[inline(always)]
    pub fn rounds<const DELAY: usize, T>(
        &mut self,
        inputs: &[T],
        read: impl Fn(usize, &T) -> [C::Vector; 4],
    ) {
        // Unrolled so that the memory moves by renaming, not by copying registers.
        let (fours, rest) = inputs.as_chunks::<4>();
        for (i, [first, second, third, fourth]) in fours.iter().enumerate() {
            self.round::<DELAY>(read(4 * i, first));
            self.round::<DELAY>(read(4 * i + 1, second));
            self.round::<DELAY>(read(4 * i + 2, third));
            self.round::<DELAY>(read(4 * i + 3, fourth));
        }
        for (i, input) in rest.iter().enumerate() {
            self.round::<DELAY>(read(4 * fours.len() + i, input));
        }
    }

    /// Absorbs the padded chunk and drains the memory. Returns Y_0 … Y_8.
    #[inline(always)]
    pub fn close<const DELAY: usize>(mut self, cpu: C, last: [C::Vector; 4]) -> [C::Vector; 9] {
        self.round::<DELAY>(last);
        for _ in 0..DELAY + 2 {
            self.round::<DELAY>([cpu.zero(); 4]);
        }
        array(|i| self.0[i])
    }
}

#[derive(Clone, Copy)]
struct Onwards<'a, const DELAY: usize>(&'a State);

impl<const DELAY: usize> Onwards<'_, DELAY> {
    #[inline(always)]
    fn absorbed<C: AesCpu>(self, messages: &Messages<'_, C, 4>) -> Registers<C> {
        let mut registers = Registers::splat(messages.cpu, self.0);
        registers.rounds::<DELAY, _>(
            messages.steps[0],
            #[inline(always)]
            |t, first| messages.step(t, first),
        );
        registers
    }
}

impl<const DELAY: usize> Rounds<4, 9> for Onwards<'_, DELAY> {
    #[inline(always)]
    fn outputs<C: AesCpu>(self, messages: Messages<'_, C, 4>) -> [C::Vector; 9] {
        self.absorbed(&messages).close::<DELAY>(messages.cpu, messages.last())
    }
}

pub fn absorb<const DELAY: usize>(backend: Backend, state: &mut State, chunks: &[Chunk]) {
    dispatch!(backend, aes(4), |cpu| {
        let messages = Messages::one(cpu.narrow(), chunks.as_flattened());
        let Registers(registers) = Onwards::<DELAY>(state).absorbed(&messages);
        *state = array(|i| registers[i].block());
    });
}

/// The hash of a message that ends with `rest`, and led to `state` before that; with `outer`, its tag.
#[inline]
pub fn finish<const DELAY: usize>(
    backend: Backend,
    f: &FinalKeys,
    state: &State,
    rest: &[u8],
    outer: Option<&Outer<'_>>,
) -> Block {
    dispatch!(backend, aes(4), |cpu| {
        let cpu = cpu.pair();
        let y = Onwards::<DELAY>(state).outputs(Messages::one(cpu.narrow(), rest));
        ending::end(cpu, f, y, outer)
    })
}

/// Writes the tags of whole messages, if vectors have several lanes.
#[inline]
pub fn tag_group<const DELAY: usize>(
    backend: Backend,
    f: &FinalKeys,
    start: &State,
    outer: &Outers<'_>,
    messages: &[&[u8]; GROUP],
    tags: &mut [Block; GROUP],
) -> bool {
    let hash = Onwards::<DELAY>(start);
    dispatch!(backend, aes(4), |cpu| ending::tag_group(cpu, hash, f, outer, messages, tags))
}
