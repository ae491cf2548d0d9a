//! The leaves of `lemac-tree`: LeMac on the even and on the odd blocks of a chunk.
//!
//! One 256-bit load fetches the next block of both lanes, so the round needs no shuffle.

use super::aes::Schedule;
use super::lemac::{self, FinalKeys, Registers};
use super::lemac_ending::{Outer, bare_padding, end, finalize};
use crate::backend::vector::{AesCpu, AesVector, array, unrolled};
use crate::backend::{dispatch, prefetch};
use crate::secret::Secret;
use crate::{Backend, Block};

pub const CHUNK_LEN: usize = 65536;

/// The input of one round of both lanes.
pub type Step = [u8; 128];

/// A [`lemac::State`] for each of the two lanes, interleaved.
pub type Lanes = [[Block; 2]; 13];

/// LeMac under the leaf key, with the nonce fixed.
#[derive(Clone, Copy)]
pub struct LeafKey<'a> {
    pub start: &'a lemac::State,
    pub f: &'a FinalKeys,
    /// E_{K_N}(0) ⊕ 0.
    pub mask: &'a Block,
    pub outer: &'a Schedule,
}

impl LeafKey<'_> {
    #[inline(always)]
    pub fn lanes(self) -> Lanes {
        let mut lanes = Lanes::default();
        for (pair, &block) in lanes.iter_mut().zip(self.start) {
            *pair = [block; 2];
        }
        lanes
    }

    /// The masked hashes of lanes that are all absorbed, and so end on a whole LeMac chunk.
    #[inline(always)]
    fn masked<C: AesCpu>(self, cpu: C, registers: Registers<C>) -> C::Vector {
        finalize(cpu, self.f, registers.close::<2>(cpu, bare_padding(cpu))) ^ cpu.splat(self.mask)
    }

    /// Their tags.
    #[inline(always)]
    fn digests<C: AesCpu>(self, cpu: C, registers: Registers<C>) -> C::Vector {
        self.outer.encrypt(cpu, [self.masked(cpu, registers)])[0]
    }
}

/// With one lane to a vector, the lanes take turns over this many steps, so that the second finds
/// them in the first-level cache.
const STRETCH: usize = 32;

/// The blocks of one round, from lane `lane` on.
#[inline(always)]
fn read<C: AesCpu>(cpu: C, step: &Step, lane: usize) -> [C::Vector; 4] {
    array(|i| cpu.load(&step.as_chunks().0[2 * i + lane..]))
}

/// [`read`], for less than a step, which is extended with zeros.
#[inline(always)]
fn read_tail<C: AesCpu>(cpu: C, tail: &[u8], lane: usize) -> [C::Vector; 4] {
    array(
        #[inline(always)]
        |i| cpu.load_padded(tail.get(16 * (2 * i + lane)..).unwrap_or_default()),
    )
}

#[inline(always)]
fn absorb_steps<C: AesCpu>(cpu: C, lanes: &mut Lanes, steps: &[Step]) {
    for stretch in steps.chunks(if C::LANES == 1 { STRETCH } else { usize::MAX }) {
        for lane in (0..2).step_by(C::LANES) {
            let mut registers = Registers::<C>(array(|i| cpu.load(&lanes[i][lane..])));
            registers.rounds::<2, _>(
                stretch,
                #[inline(always)]
                |_, step| {
                    if C::LANES == 1 {
                        // Each turn fetches half of the next stretch, so memory never sits idle.
                        prefetch::<64>(step, STRETCH * step.len() + 64 * lane);
                    }
                    read(cpu, step, lane)
                },
            );
            for (register, blocks) in registers.0.into_iter().zip(&mut *lanes) {
                register.store(&mut blocks[lane..]);
            }
        }
    }
}

pub fn absorb(backend: Backend, lanes: &mut Lanes, steps: &[Step]) {
    dispatch!(backend, aes(4), |cpu| absorb_steps(cpu.pair(), lanes, steps));
}

/// The two digests of a chunk that ends with `rest`, and led to `lanes` if anything came before that.
pub fn finish(
    backend: Backend,
    key: LeafKey<'_>,
    lanes: Option<&Lanes>,
    rest: &[u8],
) -> [Block; 2] {
    dispatch!(backend, aes(4), |cpu| {
        let (mut state, (steps, tail)) = (Secret(key.lanes()), rest.as_chunks());
        if let Some(lanes) = lanes {
            *state = *lanes;
        }
        absorb_steps(cpu.pair(), &mut state, steps);
        finish_lanes(cpu.pair(), key, &state, tail)
    })
}

#[inline(always)]
fn finish_lanes<C: AesCpu>(cpu: C, key: LeafKey<'_>, lanes: &Lanes, tail: &[u8]) -> [Block; 2] {
    let mut digests = [[0; 16]; 2];
    for lane in (0..2).step_by(C::LANES) {
        let mut registers = Registers(array(|i| cpu.load(&lanes[i][lane..])));
        if !tail.is_empty() {
            registers.round::<2>(read_tail(cpu, tail, lane));
        }
        key.digests(cpu, registers).store(&mut digests[lane..]);
    }
    digests
}

/// LeMac's hash under the root key.
#[derive(Clone, Copy)]
pub struct RootKey<'a> {
    pub start: &'a lemac::State,
    pub f: &'a FinalKeys,
}

/// Writes the hash of a message of one chunk, or with `outer` its tag. Leaves and root are one kernel, so
/// that a short message's state never passes through memory.
#[inline]
pub fn whole_message(
    backend: Backend,
    leaf: &LeafKey<'_>,
    root: RootKey<'_>,
    message: &[u8],
    outer: Option<&Outer<'_>>,
    result: &mut Block,
) {
    dispatch!(backend, aes(4), |cpu| {
        let cpu = cpu.pair();
        let [even, odd] = leaves(cpu, backend, *leaf, message);
        // The root's input is one padded chunk: the two digests, the length, and a byte of 1.
        let input = [even, odd, (1 << 64 | message.len() as u128).to_le_bytes(), [0; 16]];
        let narrow = cpu.narrow();
        let last = array(|i| narrow.splat(&input[i]));
        let y = Registers::splat(narrow, root.start).close::<2>(narrow, last);
        *result = end(cpu, root.f, y, outer);
    });
}

/// The two digests of a whole chunk.
#[inline(always)]
fn leaves<C: AesCpu>(cpu: C, backend: Backend, key: LeafKey<'_>, chunk: &[u8]) -> [Block; 2] {
    let ((mut steps, tail), mut lanes) = (chunk.as_chunks(), None);
    if C::LANES == 1 && steps.len() > STRETCH {
        let lanes = lanes.insert(Secret(key.lanes()));
        absorb(backend, lanes, core::mem::take(&mut steps));
    }
    let mut masked = [cpu.zero(); 2];
    for lane in (0..2).step_by(C::LANES) {
        let mut registers = match &lanes {
            None => Registers::splat(cpu, key.start),
            Some(lanes) => Registers(array(|i| cpu.load(&lanes[i][lane..]))),
        };
        registers.rounds::<2, Step>(
            steps,
            #[inline(always)]
            |_, step| read(cpu, step, lane),
        );
        if !tail.is_empty() {
            registers.round::<2>(read_tail(cpu, tail, lane));
        }
        masked[lane] = key.masked(cpu, registers);
    }
    // The cipher is one long chain, so the lanes go through it side by side.
    let (encrypted, mut digests) = (key.outer.encrypt(cpu, masked), [[0; 16]; 2]);
    for lane in (0..2).step_by(C::LANES) {
        encrypted[lane].store(&mut digests[lane..]);
    }
    digests
}

/// The four digests of two chunks, of which the first is whole and the second not empty.
pub fn two_chunks(backend: Backend, key: LeafKey<'_>, chunks: &[u8]) -> Secret<[[Block; 2]; 2]> {
    let (chunks, mut digests) = (chunks.split_at(CHUNK_LEN).into(), Secret::blank());
    let place = &mut digests;
    if !dispatch!(backend, aes(4), |cpu| four_lanes(cpu, backend, key, chunks, place)) {
        for (digests, chunk) in digests.iter_mut().zip(chunks) {
            *digests = finish(backend, key, None, chunk);
        }
    }
    digests
}

/// Writes `digests`, if a vector has room for both chunks. They go side by side as far as both reach.
#[inline(always)]
fn four_lanes<C: AesCpu>(
    cpu: C,
    backend: Backend,
    key: LeafKey<'_>,
    chunks: [&[u8]; 2],
    digests: &mut Secret<[[Block; 2]; 2]>,
) -> bool {
    if C::LANES != 4 {
        return false;
    }
    let [first, second] = chunks.map(|chunk| chunk.as_chunks::<128>().0.as_chunks::<4>().0);
    let mut registers = Registers::splat(cpu, key.start);
    for (first, second) in first.iter().zip(second) {
        unrolled::<4>(
            #[inline(always)]
            |step| {
                let [first, second] = [&first[step], &second[step]].map(|s| s.as_chunks().0);
                registers.round::<2>(array(
                    #[inline(always)]
                    |i| {
                        cpu.load(&[
                            first[2 * i],
                            first[2 * i + 1],
                            second[2 * i],
                            second[2 * i + 1],
                        ])
                    },
                ));
            },
        );
    }
    let done = size_of_val(second);
    if done == CHUNK_LEN {
        key.digests(cpu, registers).store(digests.as_flattened_mut());
        return true;
    }
    let mut lanes = Secret::<[Lanes; 2]>::blank();
    for (i, register) in registers.0.into_iter().enumerate() {
        let mut blocks = [[[0; 16]; 2]; 2];
        register.store(blocks.as_flattened_mut());
        [lanes[0][i], lanes[1][i]] = blocks;
    }
    for ((digests, lanes), chunk) in digests.iter_mut().zip(&*lanes).zip(chunks) {
        *digests = finish(backend, key, Some(lanes), &chunk[done..]);
    }
    true
}
