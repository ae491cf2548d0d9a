//! The AES cipher of FIPS 197, section 5, built from the round.

use crate::backend::barrier::opaque;
use crate::backend::dispatch;
use crate::backend::vector::{AesCpu, AesVector, array, unrolled};
use crate::secret::Blank;
use crate::{Backend, Block};

#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct Schedule {
    /// The last round's key is also at the very end.
    keys: [Block; 15],
    /// 10, 12 or 14.
    rounds: u8,
}

impl Blank for Schedule {
    const BLANK: Self = Self { keys: Blank::BLANK, rounds: 10 };
}

impl Schedule {
    /// Encrypts `N` vectors side by side.
    #[inline(always)]
    pub(super) fn encrypt<C: AesCpu, const N: usize>(
        &self,
        cpu: C,
        blocks: [C::Vector; N],
    ) -> [C::Vector; N] {
        self.encrypt_beside(cpu, blocks, |_| {})
    }

    /// Encrypts one vector. Where there is only the portable back end, its callers share one copy.
    #[cfg_attr(any(target_arch = "x86_64", target_arch = "aarch64"), inline(always))]
    pub(super) fn encrypt_one<C: AesCpu>(&self, cpu: C, block: C::Vector) -> C::Vector {
        self.encrypt(cpu, [block])[0]
    }

    /// [`encrypt`](Self::encrypt), with `work(0)` to `work(8)` between the rounds.
    #[inline(always)]
    pub(super) fn encrypt_beside<C: AesCpu, const N: usize>(
        &self,
        cpu: C,
        blocks: [C::Vector; N],
        mut work: impl FnMut(usize),
    ) -> [C::Vector; N] {
        let first = cpu.splat(&self.keys[0]);
        let mut blocks: [_; N] = array(|i| blocks[i] ^ first);
        unrolled::<9>(
            #[inline(always)]
            |i| {
                blocks = self.round(cpu, blocks, 1 + i);
                work(i);
            },
        );
        if self.rounds > 10 {
            blocks = self.round(cpu, self.round(cpu, blocks, 10), 11);
            if self.rounds > 12 {
                blocks = self.round(cpu, self.round(cpu, blocks, 12), 13);
            }
        }
        let last = cpu.splat(&self.keys[14]);
        array(|i| blocks[i].last_round(last))
    }

    /// The cipher cut to `ROUNDS` rounds, of which the last has no MixColumns.
    #[inline(always)]
    pub(super) fn encrypt_cut<C: AesCpu, const N: usize, const ROUNDS: usize>(
        &self,
        cpu: C,
        blocks: [C::Vector; N],
    ) -> [C::Vector; N] {
        let mut blocks: [_; N] = array(|i| blocks[i] ^ cpu.splat(&self.keys[0]));
        for i in 1..ROUNDS {
            blocks = self.round(cpu, blocks, i);
        }
        array(|i| blocks[i].last_round(cpu.splat(&self.keys[ROUNDS])))
    }

    #[inline(always)]
    fn round<C: AesCpu, const N: usize>(
        &self,
        cpu: C,
        blocks: [C::Vector; N],
        i: usize,
    ) -> [C::Vector; N] {
        AesVector::rounds(blocks, [cpu.splat(&self.keys[i]); N])
    }
}

/// Expands a key of 16, 24 or 32 bytes.
pub fn expand(backend: Backend, key: &[u8]) -> Schedule {
    // With one word in all four columns ShiftRows does nothing, so the last round is SubWord.
    let sub_word = |word: u32| {
        dispatch!(backend, aes(1), |cpu| {
            let columns = (u128::from(word) * 0x00000001_00000001_00000001_00000001).to_le_bytes();
            u128::from_le_bytes(cpu.splat(&columns).last_round(cpu.zero()).block()) as u32
        })
    };
    let nk = key.len() / 4;
    let mut schedule = Schedule { keys: Blank::BLANK, rounds: nk as u8 + 6 };
    let words = &mut schedule.keys.as_flattened_mut().as_chunks_mut::<4>().0[..4 * (nk + 7)];
    words[..nk].copy_from_slice(key.as_chunks().0);
    let mut word = u32::from_le_bytes(words[nk - 1]);
    let constants = [0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36];
    for (start, constant) in (nk..words.len()).step_by(nk).zip(constants) {
        word = sub_word(word.rotate_right(8)) ^ constant;
        for i in start..words.len().min(start + nk) {
            if nk == 8 && i == start + 4 {
                word = sub_word(word);
            }
            word ^= u32::from_le_bytes(words[i - nk]);
            words[i] = word.to_le_bytes();
        }
    }
    schedule.keys[14] = schedule.keys[nk + 6];
    schedule
}

#[inline]
pub fn encrypt_one(backend: Backend, schedule: &Schedule, block: &mut Block) {
    dispatch!(backend, aes(1), |cpu| *block = schedule.encrypt(cpu, [cpu.splat(block)])[0].block());
}

/// Two words that may just have been written one by one. One load of both would wait until every
/// earlier instruction had finished.
#[inline(always)]
fn from_words(low: u64, high: u64) -> u128 {
    u128::from(opaque(low)) | u128::from(opaque(high)) << 64
}

/// [`encrypt_one`], for a block that may just have been written as two words.
#[inline]
pub fn encrypt_words(backend: Backend, schedule: &Schedule, block: &mut Block) {
    dispatch!(backend, aes(1), |cpu| {
        let [low, high] = array(|i| u64::from_le_bytes(block.as_chunks().0[i]));
        let joined = from_words(low, high).to_le_bytes();
        *block = schedule.encrypt(cpu, [cpu.splat(&joined)])[0].block();
    });
}

/// Turns a digest into E(`nonce`) ⊕ E((`nonce` ⊕ digest) with bit 127 set).
#[inline]
pub fn nehtm(backend: Backend, schedule: &Schedule, nonce: u128, digest: &mut Block) {
    dispatch!(backend, aes(1), |cpu| {
        let constant = |value: u128| cpu.splat(&value.to_le_bytes());
        let nonce = constant(from_words(nonce as u64, (nonce >> 64) as u64));
        let masked = ((nonce ^ cpu.splat(digest)) & constant(u128::MAX >> 1)) ^ constant(1 << 127);
        let [first, second] = schedule.encrypt(cpu, [nonce, masked]);
        *digest = (first ^ second).block();
    });
}

pub fn encrypt_all(backend: Backend, schedule: &Schedule, blocks: &mut [Block]) {
    dispatch!(backend, aes(2), |cpu| {
        let rest = encrypt_groups::<_, 4>(cpu, schedule, blocks);
        encrypt_groups::<_, 1>(cpu.narrow(), schedule, rest);
    });
}

/// Encrypts `N` vectors at a time, and returns the blocks that are left over.
#[inline(always)]
fn encrypt_groups<'a, C: AesCpu, const N: usize>(
    cpu: C,
    schedule: &Schedule,
    blocks: &'a mut [Block],
) -> &'a mut [Block] {
    let mut groups = blocks.chunks_exact_mut(N * C::LANES);
    for group in &mut groups {
        let vectors = schedule.encrypt::<C, N>(cpu, array(|i| cpu.load(&group[i * C::LANES..])));
        for (vector, blocks) in vectors.into_iter().zip(group.chunks_exact_mut(C::LANES)) {
            vector.store(blocks);
        }
    }
    groups.into_remainder()
}

/// The schedule of the equivalent inverse cipher (section 5.3.5), for [`decrypt_one`].
pub fn invert(backend: Backend, schedule: &Schedule) -> Schedule {
    let (mut inverse, rounds) = (*schedule, usize::from(schedule.rounds));
    inverse.keys[..=rounds].reverse();
    for key in &mut inverse.keys[1..rounds] {
        // All that these two rounds do not cancel is InvMixColumns.
        dispatch!(backend, aes(1), |cpu| *key =
            cpu.splat(key).last_round(cpu.zero()).inverse_round(cpu.zero()).block());
    }
    inverse
}

pub fn decrypt_one(backend: Backend, inverse: &Schedule, block: &Block) -> Block {
    let rounds = usize::from(inverse.rounds);
    dispatch!(backend, aes(1), |cpu| {
        let mut state = cpu.splat(block) ^ cpu.splat(&inverse.keys[0]);
        for key in &inverse.keys[1..rounds] {
            state = state.inverse_round(cpu.splat(key));
        }
        state.inverse_last_round(cpu.splat(&inverse.keys[rounds])).block()
    })
}
