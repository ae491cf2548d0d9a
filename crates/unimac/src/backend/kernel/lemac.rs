//! The LeMac round and the finalisation that it shares with PetitMac (Bariant et al., ToSC
//! 2024(2), and its corrigendum, ToSC 2025(1)).
//!
//! `DELAY` is 2 for LeMac and 1 for LeMac-0.

use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, MAX_LANES, array};
use crate::buffer::padded_block;
use crate::{Backend, Block};

/// The input of one round: the blocks a ‖ b ‖ c ‖ d.
pub type Chunk = [u8; 64];

/// X_0 … X_8, and then the memory before round t: c_{t−1}, u_{t−1}, u_{t−2} and u_{t−3}.
pub type State = [Block; 13];

/// f_0 … f_17.
pub type FinalKeys = [Block; 18];

/// How many messages of a batch are finalised together.
pub const GROUP: usize = 8;

/// A [`State`] in registers, one in each lane.
#[derive(Clone, Copy)]
pub(super) struct Registers<V>(pub [V; 13]);

impl<V: AesVector> Registers<V> {
    #[inline(always)]
    pub fn splat(cpu: impl AesCpu<Vector = V>, state: &State) -> Self {
        Self(array(|i| cpu.splat(&state[i])))
    }

    #[inline(always)]
    pub fn round<const DELAY: usize>(&mut self, [a, b, c, d]: [V; 4]) {
        let [x0, x1, x2, x3, x4, x5, x6, x7, x8, c1, u1, u2, u3] = self.0;
        let e = if DELAY == 2 { u2 ^ u3 } else { u1 ^ u2 };
        // Pinned, these two leave the round exactly 16 live values, so that x86 spills none.
        let feedback = (x0 ^ x8).pinned();
        let [y1, y2, y3, y4, y5, y6, y7, y8] =
            V::rounds([x0, x1, x2, x3, x4, x5, x6, x7], [d, d, e, a, a, b, b, d]);
        self.0 = [feedback ^ c, y1, y2, y3, y4, y5, y6, y7, y8, c, (b ^ c1).pinned(), u1, u2];
    }

    /// One round for each of `inputs`, whose blocks `read` fetches.
    #[inline(always)]
    pub fn rounds<const DELAY: usize, T>(&mut self, inputs: &[T], read: impl Fn(&T) -> [V; 4]) {
        // Unrolled so that the memory moves by renaming, not by copying registers.
        let (fours, rest) = inputs.as_chunks::<4>();
        for [first, second, third, fourth] in fours {
            self.round::<DELAY>(read(first));
            self.round::<DELAY>(read(second));
            self.round::<DELAY>(read(third));
            self.round::<DELAY>(read(fourth));
        }
        for input in rest {
            self.round::<DELAY>(read(input));
        }
    }

    /// Absorbs the padded chunk and drains the memory. Returns Y_0 … Y_8.
    #[inline(always)]
    pub fn close<const DELAY: usize>(
        mut self,
        cpu: impl AesCpu<Vector = V>,
        last: [V; 4],
    ) -> [V; 9] {
        self.round::<DELAY>(last);
        for _ in 0..DELAY + 2 {
            self.round::<DELAY>([cpu.zero(); 4]);
        }
        array(|i| self.0[i])
    }
}

/// The last chunk of a message that ends on a whole one.
#[inline(always)]
pub(super) fn bare_padding<C: AesCpu>(cpu: C) -> [C::Vector; 4] {
    [cpu.splat(&1u128.to_le_bytes()), cpu.zero(), cpu.zero(), cpu.zero()]
}

/// G_0(Y_0) ⊕ … ⊕ G_{W−1}(Y_{W−1}), where G_j is ten rounds, each after adding f_{j+i}.
#[inline(always)]
pub(super) fn finalize<C: AesCpu, const W: usize>(
    cpu: C,
    f: &[Block],
    y: [C::Vector; W],
) -> C::Vector {
    let f = &f[..W + 9];
    let mut z: [_; W] = array(|j| y[j] ^ cpu.splat(&f[j]));
    for i in 1..10 {
        z = AesVector::rounds(z, array(|j| cpu.splat(&f[j + i])));
    }
    let z = AesVector::rounds(z, [cpu.zero(); W]);
    let mut sum = z[0];
    for &z in &z[1..] {
        sum = sum ^ z;
    }
    sum
}

/// Finalises the outputs that `hash` gives for each message, as many at once as there are lanes.
#[inline(always)]
pub(super) fn finalize_group<C: AesCpu, const W: usize>(
    cpu: C,
    f: &[Block],
    messages: &[&[u8]; GROUP],
    hash: impl Fn(&[u8]) -> [<C::Narrow as AesCpu>::Vector; W],
) -> [Block; GROUP] {
    let mut digests = [[0; 16]; GROUP];
    if C::LANES == 1 {
        for (digest, message) in digests.iter_mut().zip(messages) {
            *digest = finalize(cpu.narrow(), f, hash(message)).block();
        }
        return digests;
    }
    // All hashes come first: a wide load just after narrow stores to the same place would stall.
    let mut outputs = [[[0; 16]; GROUP]; W];
    for (k, message) in messages.iter().enumerate() {
        for (output, y) in outputs.iter_mut().zip(hash(message)) {
            output[k] = y.block();
        }
    }
    for k in (0..GROUP).step_by(C::LANES) {
        finalize::<C, W>(cpu, f, array(|j| cpu.load(&outputs[j][k..]))).store(&mut digests[k..]);
    }
    const { assert!(GROUP.is_multiple_of(MAX_LANES)) };
    digests
}

#[inline(always)]
fn absorbed<C: AesCpu, const DELAY: usize>(
    cpu: C,
    state: &State,
    chunks: &[Chunk],
) -> Registers<C::Vector> {
    let mut registers = Registers::splat(cpu, state);
    registers.rounds::<DELAY, _>(
        chunks,
        #[inline(always)]
        |chunk| array(|i| cpu.load(&chunk.as_chunks().0[i..])),
    );
    registers
}

#[inline(always)]
fn closed<C: AesCpu, const DELAY: usize>(cpu: C, state: &State, rest: &[u8]) -> [C::Vector; 9] {
    let (chunks, tail) = rest.as_chunks();
    let registers = absorbed::<C, DELAY>(cpu, state, chunks);
    let last = match tail {
        [] => bare_padding(cpu),
        _ => array(
            #[inline(always)]
            |i| cpu.splat(&padded_block(tail, 1, i)),
        ),
    };
    registers.close::<DELAY>(cpu, last)
}

pub fn absorb<const DELAY: usize>(backend: Backend, state: &mut State, chunks: &[Chunk]) {
    dispatch!(backend, aes(1), |cpu| {
        let Registers(registers) = absorbed::<_, DELAY>(cpu, state, chunks);
        *state = array(|i| registers[i].block());
    });
}

/// The hash of a message that ends with `rest`, and led to `state` before that.
#[inline]
pub fn finish<const DELAY: usize>(
    backend: Backend,
    f: &FinalKeys,
    state: &State,
    rest: &[u8],
) -> Block {
    dispatch!(backend, aes(1), |cpu| finalize(cpu, f, closed::<_, DELAY>(cpu, state, rest)).block())
}

/// [`finish`] for several messages.
pub fn finish_group<const DELAY: usize>(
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
            |message| closed::<_, DELAY>(cpu.narrow(), state, message),
        )
    })
}
