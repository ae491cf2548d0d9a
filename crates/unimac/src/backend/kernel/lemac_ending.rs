//! What LeMac and PetitMac share: the padding, the finalisation, and EWCDM around it.
//!
//! Nearly all of a short message's AES rounds are here. So one kernel goes from the message to the tag
//! with its state in registers, and a batch has a message in each lane.

use super::aes::Schedule;
use crate::Block;
use crate::backend::vector::{AesCpu, AesVector, MAX_LANES, Narrow, array};
use crate::buffer::padded_block;

/// How many messages of a batch go to one kernel.
pub const GROUP: usize = 8;

/// What EWCDM puts around a hash: E₂(hash ⊕ E₁(nonce) ⊕ nonce).
///
/// It is passed by reference. A copy would load at once what has just been stored word by word, and so
/// wait for the last message to finish.
pub struct Outer<'a, Nonce = &'a Block> {
    pub nonce_key: &'a Schedule,
    pub tag_key: &'a Schedule,
    pub nonce: Nonce,
}

/// The same, for the messages of a group.
pub type Outers<'a> = Outer<'a, &'a [&'a Block; GROUP]>;

/// The last step of a message that ends on a whole one.
#[inline(always)]
pub(super) fn bare_padding<C: AesCpu, const N: usize>(cpu: C) -> [C::Vector; N] {
    array(
        #[inline(always)]
        |i| cpu.splat(&u128::from(i == 0).to_le_bytes()),
    )
}

/// A message in each lane. All have the same number of whole steps of `N` blocks.
pub(super) struct Messages<'a, C, const N: usize> {
    pub cpu: C,
    pub steps: [&'a [[Block; N]]; MAX_LANES],
    tails: [&'a [u8]; MAX_LANES],
}

impl<'a, C: AesCpu, const N: usize> Messages<'a, C, N> {
    /// Takes the first `LANES` of `messages`, if they are alike.
    #[inline(always)]
    fn alike(cpu: C, messages: &[&'a [u8]]) -> Option<Self> {
        let count = messages[0].len() / (16 * N);
        let alike = messages[..C::LANES].iter().all(|message| message.len() / (16 * N) == count);
        alike.then(
            #[inline(always)]
            || Self::cut(cpu, messages, count),
        )
    }

    /// `C` has one lane.
    #[inline(always)]
    pub fn one(cpu: C, message: &'a [u8]) -> Self {
        Self::cut(cpu, &[message], message.len() / (16 * N))
    }

    #[inline(always)]
    fn cut(cpu: C, messages: &[&'a [u8]], count: usize) -> Self {
        let mut cut = Self { cpu, steps: [&[]; MAX_LANES], tails: [&[]; MAX_LANES] };
        for (k, message) in messages[..C::LANES].iter().enumerate() {
            cut.steps[k] = &message.as_chunks::<16>().0.as_chunks().0[..count];
            cut.tails[k] = &message[16 * N * count..];
        }
        cut
    }

    /// Step `t`, which in the first lane is `first`.
    #[inline(always)]
    pub fn step(&self, t: usize, first: &[Block; N]) -> [C::Vector; N] {
        array(
            #[inline(always)]
            |i| {
                self.cpu.join(
                    #[inline(always)]
                    |k| {
                        self.cpu.narrow().splat(if k == 0 {
                            &first[i]
                        } else {
                            &self.steps[k][t][i]
                        })
                    },
                )
            },
        )
    }

    /// What is left of each message, then a byte of 1, and then zeros.
    #[inline(always)]
    pub fn last(&self) -> [C::Vector; N] {
        if N * C::LANES > 1 && self.tails[..C::LANES].iter().all(|tail| tail.is_empty()) {
            return bare_padding(self.cpu);
        }
        array(
            #[inline(always)]
            |i| {
                self.cpu.join(
                    #[inline(always)]
                    |k| match self.tails[k].get(16 * i..) {
                        None => self.cpu.narrow().zero(),
                        Some(rest) => terminated(self.cpu.narrow(), rest),
                    },
                )
            },
        )
    }
}

/// The first block of `bytes` ‖ 1 ‖ zeros. `C` has one lane.
#[inline(always)]
fn terminated<C: AesCpu>(cpu: C, bytes: &[u8]) -> C::Vector {
    const ONE_AT_16: [u8; 32] = {
        let mut bytes = [0; 32];
        bytes[16] = 1;
        bytes
    };
    match bytes.first_chunk() {
        Some(block) => cpu.splat(block),
        None if !C::ROOMY => cpu.splat(&padded_block(bytes, 1, 0)),
        None => cpu.load_padded(bytes) ^ cpu.load(ONE_AT_16[16 - bytes.len()..].as_chunks().0),
    }
}

/// A hash up to its finalisation, from some state. It takes steps of `N` blocks.
pub(super) trait Rounds<const N: usize, const W: usize>: Copy {
    /// Y_0 … Y_{W−1}.
    fn outputs<C: AesCpu>(self, messages: Messages<'_, C, N>) -> [C::Vector; W];
}

/// The XOR of `terms`, in threes. Pinned, it stays a tree.
#[inline(always)]
fn sum<C: AesCpu>(cpu: C, terms: &[C::Vector]) -> C::Vector {
    let mut total = cpu.zero();
    for three in terms.chunks(3) {
        total = total
            ^ three
                .iter()
                .fold(
                    cpu.zero(),
                    #[inline(always)]
                    |sum, &term| sum ^ term,
                )
                .pinned();
    }
    total
}

/// In each lane G_0(Y_0) ⊕ … ⊕ G_{W−1}(Y_{W−1}), where G_j is ten rounds, each after adding f_{j+i}.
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
    sum(cpu, &AesVector::rounds(z, [cpu.zero(); W]))
}

/// [`finalize`] for one message. Neighbouring G_j have neighbouring keys, so they can share a vector.
#[inline(always)]
fn finalize_one<C: AesCpu, const W: usize>(cpu: C, f: &[Block], y: [Narrow<C>; W]) -> Narrow<C> {
    let (narrow, f, whole) = (cpu.narrow(), &f[..W + 9], W / C::LANES);
    if C::LANES == 1 {
        return finalize(narrow, f, y);
    }
    assert!(W % C::LANES <= 1);
    let (mut z, mut odd) = ([cpu.zero(); W], y[W - 1] ^ narrow.splat(&f[W - 1]));
    for (k, z) in z[..whole].iter_mut().enumerate() {
        *z = cpu.join(|lane| y[C::LANES * k + lane]) ^ cpu.load(&f[C::LANES * k..]);
    }
    for i in 1..10 {
        for (k, z) in z[..whole].iter_mut().enumerate() {
            *z = z.round(cpu.load(&f[C::LANES * k + i..]));
        }
        odd = odd.round(narrow.splat(&f[W - 1 + i]));
    }
    let total = cpu.xor_lanes(sum(cpu, &AesVector::rounds(z, [cpu.zero(); W])[..whole]));
    if W.is_multiple_of(C::LANES) { total } else { odd.round(total) }
}

/// The hash that has the outputs `y`, or with `outer` its tag.
#[inline(always)]
pub(super) fn end<C: AesCpu, const W: usize>(
    cpu: C,
    f: &[Block],
    y: [Narrow<C>; W],
    outer: Option<&Outer<'_>>,
) -> Block {
    let narrow = cpu.narrow();
    let mask = match outer {
        Some(Outer { nonce_key, nonce, .. }) => {
            nonce_key.encrypt_one(narrow, narrow.splat(nonce)) ^ narrow.splat(nonce)
        }
        None => narrow.zero(),
    };
    let masked = finalize_one(cpu, f, y) ^ mask;
    match outer {
        Some(outer) => outer.tag_key.encrypt_one(narrow, masked).block(),
        None => masked.block(),
    }
}

/// Writes the tags of `messages`, if vectors have several lanes.
#[inline(always)]
pub(super) fn tag_group<C: AesCpu, const N: usize, const W: usize>(
    cpu: C,
    hash: impl Rounds<N, W>,
    f: &[Block],
    outer: &Outers<'_>,
    messages: &[&[u8]; GROUP],
    tags: &mut [Block; GROUP],
) -> bool {
    const { assert!(GROUP.is_multiple_of(MAX_LANES)) };
    if C::LANES == 1 {
        return false;
    }
    // Each cipher is one long chain, so the vectors of the group go through it side by side. With four
    // lanes, half of these are never used.
    const VECTORS: usize = GROUP / 2;
    let (narrow, place) = (cpu.narrow(), |i: usize| i * C::LANES % GROUP);
    let nonces: [_; VECTORS] = array(
        #[inline(always)]
        |i| {
            cpu.join(
                #[inline(always)]
                |k| narrow.splat(outer.nonce[place(i) + k]),
            )
        },
    );
    let masks = outer.nonce_key.encrypt(cpu, nonces);
    for at in (0..GROUP).step_by(C::LANES) {
        let y = match Messages::alike(cpu, &messages[at..]) {
            Some(messages) => hash.outputs(messages),
            None => {
                let mut outputs = [[narrow.zero(); W]; MAX_LANES];
                for (y, message) in outputs.iter_mut().zip(&messages[at..][..C::LANES]) {
                    *y = hash.outputs(Messages::one(narrow, message));
                }
                array(
                    #[inline(always)]
                    |j| cpu.join(|k| outputs[k][j]),
                )
            }
        };
        finalize(cpu, f, y).store(&mut tags[at..]);
    }
    let inputs = array(
        #[inline(always)]
        |i| cpu.load(&tags[place(i)..]) ^ masks[i] ^ nonces[i],
    );
    let results = outer.tag_key.encrypt::<C, VECTORS>(cpu, inputs);
    for i in 0..GROUP / C::LANES {
        results[i].store(&mut tags[place(i)..]);
    }
    true
}
