//! The leaves of `lemac-tree`: LeMac on the even and on the odd blocks of a chunk.
//!
//! One 256-bit load fetches the next block of both lanes, so the round needs no shuffle.

use super::aes::Schedule;
use super::lemac::{self, FinalKeys, Registers, bare_padding, finalize};
use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, array};
use crate::buffer::padded_block;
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

    /// The tags of lanes that are all absorbed, and so end on a whole LeMac chunk.
    #[inline(always)]
    fn digests<C: AesCpu>(self, cpu: C, registers: Registers<C::Vector>) -> C::Vector {
        let hash = finalize(cpu, self.f, registers.close::<2>(cpu, bare_padding(cpu)));
        self.outer.encrypt(cpu, [hash ^ cpu.splat(self.mask)])[0]
    }
}

/// With one lane to a vector, the lanes take turns over this many steps, so that the second finds
/// them in the first-level cache.
const STRETCH: usize = 32;

#[inline(always)]
fn absorb_steps<C: AesCpu>(cpu: C, lanes: &mut Lanes, steps: &[Step]) {
    for stretch in steps.chunks(if C::LANES == 1 { STRETCH } else { usize::MAX }) {
        for lane in (0..2).step_by(C::LANES) {
            let mut registers = Registers(array(|i| cpu.load(&lanes[i][lane..])));
            registers.rounds::<2, _>(
                stretch,
                #[inline(always)]
                |step| {
                    let blocks = step.as_chunks().0;
                    if C::LANES == 1 {
                        // Each turn fetches half of the next stretch, so memory never sits idle.
                        cpu.prefetch(blocks.as_ptr().wrapping_add(8 * STRETCH + 4 * lane));
                    }
                    array(|i| cpu.load(&blocks[2 * i + lane..]))
                },
            );
            for (register, blocks) in registers.0.into_iter().zip(&mut *lanes) {
                register.store(&mut blocks[lane..]);
            }
        }
    }
}

pub fn absorb(backend: Backend, lanes: &mut Lanes, steps: &[Step]) {
    dispatch!(backend, aes(2), |cpu| absorb_steps(cpu, lanes, steps));
}

/// The two digests of a chunk that ends with `tail`, which is shorter than a step.
pub fn finish(backend: Backend, key: LeafKey<'_>, lanes: &Lanes, tail: &[u8]) -> [Block; 2] {
    dispatch!(backend, aes(2), |cpu| finish_lanes(cpu, key, lanes, tail))
}

/// The two digests of a chunk that is all there.
pub fn one_chunk(backend: Backend, key: LeafKey<'_>, chunk: &[u8]) -> [Block; 2] {
    dispatch!(backend, aes(2), |cpu| {
        let (mut lanes, (steps, tail)) = (Secret(key.lanes()), chunk.as_chunks());
        absorb_steps(cpu, &mut lanes, steps);
        finish_lanes(cpu, key, &lanes, tail)
    })
}

#[inline(always)]
fn finish_lanes<C: AesCpu>(cpu: C, key: LeafKey<'_>, lanes: &Lanes, tail: &[u8]) -> [Block; 2] {
    let last: [Block; 8] = array(
        #[inline(always)]
        |i| padded_block(tail, 0, i),
    );
    let mut digests = [[0; 16]; 2];
    for lane in (0..2).step_by(C::LANES) {
        let mut registers = Registers(array(|i| cpu.load(&lanes[i][lane..])));
        if !tail.is_empty() {
            registers.round::<2>(array(|i| cpu.load(&last[2 * i + lane..])));
        }
        key.digests(cpu, registers).store(&mut digests[lane..]);
    }
    digests
}

/// The four digests of two whole chunks, if the CPU has a lane for each.
pub fn two_chunks(
    backend: Backend,
    key: LeafKey<'_>,
    chunks: &[u8; 2 * CHUNK_LEN],
) -> Option<[Block; 4]> {
    dispatch!(backend, aes(4), |cpu| four_lanes(cpu, key, chunks))
}

#[inline(always)]
fn four_lanes<C: AesCpu>(
    cpu: C,
    key: LeafKey<'_>,
    chunks: &[u8; 2 * CHUNK_LEN],
) -> Option<[Block; 4]> {
    if C::LANES != 4 {
        return None;
    }
    let (first, second) = chunks.as_chunks::<16>().0.split_at(CHUNK_LEN / 16);
    let mut registers = Registers::splat(cpu, key.start);
    for (first, second) in first.as_chunks::<32>().0.iter().zip(second.as_chunks::<32>().0) {
        for step in 0..4 {
            registers.round::<2>(array(
                #[inline(always)]
                |i| {
                    let at = 8 * step + 2 * i;
                    cpu.load(&[first[at], first[at + 1], second[at], second[at + 1]])
                },
            ));
        }
    }
    let mut digests = [[0; 16]; 4];
    key.digests(cpu, registers).store(&mut digests);
    Some(digests)
}
