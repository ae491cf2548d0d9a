//! VHASH's first two layers on IFMA, with a chunk in each of a vector's eight words.
//!
//! Each word runs Horner's rule by k^8 over every eighth chunk, modulo 2^127 − 1. At the end, word w is
//! multiplied by k^(7 − w), and the words are added.

#![cfg_attr(not(target_arch = "x86_64"), allow(unused))]

use super::nh64::{Chunk, Key};
use crate::backend::dispatch;
use crate::backend::vector::{IntCpu, IntVector, Madd52, WORDS, array, unrolled};
use crate::secret::Blank;
use crate::{Backend, Block};

const LOW_52: u64 = (1 << 52) - 1;
const LOW_23: u64 = (1 << 23) - 1;

/// A number in limbs of 52, 52 and 23 bits.
#[inline(always)]
fn limbs(x: u128) -> [u64; 3] {
    [x as u64 & LOW_52, (x >> 52) as u64 & LOW_52, (x >> 104) as u64]
}

/// The limbs of a multiplier m, of m·2^52 and of m·2^104: one row for each limb of what it multiplies.
type Multiplier<T> = [[T; 3]; 3];

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Powers {
    /// k^(7 − w) in word w.
    last: Multiplier<[Block; WORDS / 2]>,
    /// k^8.
    leap: Multiplier<u64>,
}

impl Blank for Powers {
    const BLANK: Self = Self { last: Blank::BLANK, leap: Blank::BLANK };
}

impl Powers {
    /// `times_k` gives a product below the prime.
    pub fn fill(&mut self, times_k: impl Fn(u128) -> u128) {
        let mut power = 1;
        for exponent in 0..=WORDS {
            self.set(exponent, power);
            power = times_k(power);
        }
    }

    fn set(&mut self, exponent: usize, power: u128) {
        // Modulo 2^127 − 1, a power of two rotates.
        let rows = [0, 52, 104].map(|n| limbs((power << n | power >> (127 - n)) & u128::MAX >> 1));
        let Some(word) = (WORDS - 1).checked_sub(exponent) else { return self.leap = rows };
        for (vector, limb) in self.last.as_flattened_mut().iter_mut().zip(rows.as_flattened()) {
            vector.as_flattened_mut().as_chunks_mut().0[word] = limb.to_le_bytes();
        }
    }
}

/// Takes y ← y·k + NH(chunk) over `groups` in each stream, if the CPU has IFMA. y is below 2^127 + 2^109,
/// before and after.
#[inline]
pub fn fold<const S: usize>(
    backend: Backend,
    key: &Key,
    powers: &[Powers; S],
    y: &mut [u128; S],
    groups: &[[Chunk; WORDS]],
) -> Option<()> {
    dispatch!(backend, ifma, |cpu| fold_groups(cpu, key, powers, y, groups))
}

#[inline(always)]
fn fold_groups<C: IntCpu<Ints: Madd52>, const S: usize>(
    cpu: C,
    key: &Key,
    powers: &[Powers; S],
    y: &mut [u128; S],
    groups: &[[Chunk; WORDS]],
) {
    // What came before is as one more chunk, the last of a group.
    let mut sums = [[cpu.zero_ints(); 3]; S];
    for (sum, &y) in sums.iter_mut().zip(&*y) {
        *sum = array(
            #[inline(always)]
            |i| cpu.only_word(WORDS - 1, limbs(y)[i]),
        );
    }
    for group in groups {
        let mut nh = [Nh([cpu.zero_ints(); 7]); S];
        add_half(cpu, key, &mut nh, group, 0);
        // Here in the middle, these wait neither for the last group's carries nor for this one's NH.
        let products: [_; S] = array(
            #[inline(always)]
            |j| {
                multiply(
                    cpu,
                    sums[j],
                    #[inline(always)]
                    |row, limb| cpu.splat_word(powers[j].leap[row][limb]),
                )
            },
        );
        add_half(cpu, key, &mut nh, group, 1);
        for j in 0..S {
            let (product, nh) = (products[j], nh[j].limbs(cpu));
            sums[j] = carry(cpu, array(|i| product[i].add64(nh[i])));
        }
    }
    for ((y, sum), powers) in y.iter_mut().zip(sums).zip(powers) {
        let product = multiply(
            cpu,
            sum,
            #[inline(always)]
            |row, limb| cpu.load_ints(&powers.last[row][limb]),
        );
        let [s0, s1, s2] = carry(cpu, product);
        let mask = cpu.splat_word(LOW_52);
        let (s0, s1, s2) = (s0.and(mask).sum64(), s1.and(mask).sum64(), s2.sum64());
        *y =
            u128::from(s0 + (s2 >> 23)) + (u128::from(s1) << 52) + (u128::from(s2 & LOW_23) << 104);
    }
}

/// A sum of 64-bit products: one column of weight 1, and three each of 2^52 and of 2^104.
#[derive(Clone, Copy)]
struct Nh<V>([V; 7]);

impl<V: Madd52> Nh<V> {
    #[inline(always)]
    fn add(&mut self, a: V, b: V) {
        let ([c0, c1, c2, c3, c4, c5, c6], a_top, b_top) =
            (self.0, a.shift_right(52), b.shift_right(52));
        self.0 = [
            c0.madd_low(a, b),
            c1.madd_high(a, b),
            c2.madd_low(a, b_top),
            c3.madd_low(a_top, b),
            c4.madd_high(a, b_top),
            c5.madd_high(a_top, b),
            c6.madd_low(a_top, b_top),
        ];
    }

    /// The sum modulo 2^126.
    #[inline(always)]
    fn limbs(self, cpu: impl IntCpu<Ints = V>) -> [V; 3] {
        let ([c0, c1, c2, c3, c4, c5, c6], mask) = (self.0, cpu.splat_word(LOW_52));
        let middle = c1.add64(c2).add64(c3).add64(c0.shift_right(52));
        let top = c4.add64(c5).add64(c6).add64(middle.shift_right(52));
        [c0.and(mask), middle.and(mask), top.and(cpu.splat_word(LOW_23 >> 1))]
    }
}

/// Adds to each stream the terms of one half of each chunk.
#[inline(always)]
fn add_half<C: IntCpu<Ints: Madd52>, const S: usize>(
    cpu: C,
    key: &Key,
    streams: &mut [Nh<C::Ints>; S],
    group: &[Chunk; WORDS],
    half: usize,
) {
    unrolled::<2>(
        #[inline(always)]
        |quarter| {
            let at = 4 * half + 2 * quarter;
            for (i, [a, b]) in transposed(cpu, group, at).into_iter().enumerate() {
                for (stream, nh) in streams.iter_mut().enumerate() {
                    let [k0, k1] = key[at + i + stream];
                    nh.add(a.add64(cpu.splat_word(k0)), b.add64(cpu.splat_word(k1)));
                }
            }
        },
    );
}

/// The two words of pair `at`, and those of the next pair, with chunk w in word w.
///
/// Shuffles across a vector cost most, so the loads do a third of the work, and the lanes another.
#[inline(always)]
fn transposed<C: IntCpu<Ints: Madd52>>(
    cpu: C,
    group: &[Chunk; WORDS],
    at: usize,
) -> [[C::Ints; 2]; 2] {
    let [first, second] = array(
        #[inline(always)]
        |half| {
            let [even, odd] = array(
                #[inline(always)]
                |parity| {
                    let [x, y] = array(|k| &group[4 * half + parity + 2 * k].as_chunks().0[at..]);
                    cpu.load_ints(&[x[0], x[1], y[0], y[1]])
                },
            );
            even.zip_words(odd)
        },
    );
    let (a, b) = (first[0].unzip_lanes(second[0]), first[1].unzip_lanes(second[1]));
    [[a[0], b[0]], [a[1], b[1]]]
}

/// y·m, in columns below 2^55. Of y's limbs only the low 52 bits count, and the top one is below 2^24.
#[inline(always)]
fn multiply<C: IntCpu<Ints: Madd52>>(
    cpu: C,
    y: [C::Ints; 3],
    m: impl Fn(usize, usize) -> C::Ints,
) -> [C::Ints; 3] {
    let (mut low, mut high) = ([cpu.zero_ints(); 3], [cpu.zero_ints(); 3]);
    for (row, &y) in y.iter().enumerate() {
        for limb in 0..3 {
            low[limb] = low[limb].madd_low(y, m(row, limb));
            // The two top limbs have a product below 2^47.
            if (row, limb) != (2, 2) {
                high[limb] = high[limb].madd_high(y, m(row, limb));
            }
        }
    }
    // 2^127 ≡ 1, so the column of weight 2^156, which is below 2^24, comes back at 2^29.
    [low[0].add64(high[2].shift_left(29)), low[1].add64(high[0]), low[2].add64(high[1])]
}

/// From columns below 2^56 to limbs as [`multiply`] takes them.
#[inline(always)]
fn carry<C: IntCpu>(cpu: C, [c0, c1, c2]: [C::Ints; 3]) -> [C::Ints; 3] {
    let c0 = c0.add64(c2.shift_right(23));
    let c1 = c1.add64(c0.shift_right(52));
    [c0, c1, c2.and(cpu.splat_word(LOW_23)).add64(c1.shift_right(52))]
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;

    use super::super::nh64::{self, CHUNK_LEN};
    use super::*;

    /// Random keys and messages would almost never fill a limb.
    #[test]
    fn no_column_overflows_on_extreme_words() {
        let (mut rng, p) = (fastrand::Rng::with_seed(127), u128::MAX >> 1);
        let residue = |x: BigUint| u128::try_from(x % p).unwrap();
        let backend = Backend::available().last().unwrap();
        for turn in 0..2000 {
            let mut word = || match turn % 3 {
                0 => u64::MAX,
                _ => [0, u64::MAX, LOW_52, !LOW_52, 1 << 63, rng.u64(..)][rng.usize(..6)],
            };
            let k = (u128::from(word()) << 64 | u128::from(word())).min(p - 2) % p;
            let mut powers = [Powers::BLANK];
            powers[0].fill(|power| residue(BigUint::from(power) * k));
            let mut groups = [[[0; CHUNK_LEN]; WORDS]; 3];
            let bytes = groups.as_flattened_mut().as_flattened_mut();
            bytes.as_chunks_mut().0.fill_with(|| word().to_le_bytes());

            let (key, mut y) = (Key::BLANK, [[0, p, p + (1 << 109)][turn / 3 % 3]]);
            let expected = groups.as_flattened().iter().fold(y[0], |y, chunk| {
                residue(BigUint::from(y) * k + (nh64::sum(&key, 0, chunk.as_chunks().0) & p >> 1))
            });
            if fold(backend, &key, &powers, &mut y, &groups).is_none() {
                return std::eprintln!("NOT RUN: this CPU has no IFMA");
            }
            assert_eq!(y[0] % p, expected);
            assert!(y[0] <= p + (1 << 109));
        }
    }
}
