//! The bulk of Poly1305 on IFMA, in limbs of 44 bits, with a block in each of a vector's eight words.
//!
//! Each word runs Horner's rule by r^8 over every eighth block, and carries once in a stride. At the end,
//! the word that has block i of each step is multiplied by r^(8 − i), and the words are added.

#![cfg_attr(not(target_arch = "x86_64"), allow(unused))]

use super::poly1305::STEP;
use crate::backend::dispatch;
use crate::backend::vector::{IntCpu, IntVector, Madd52, WORDS, array};
use crate::secret::Blank;
use crate::{Backend, Block};

const LOW_44: u64 = (1 << 44) - 1;
const LOW_42: u64 = (1 << 42) - 1;

/// Steps in a stride.
pub const STEPS: usize = 8;

/// Three limbs below 2^45, and 20 times the upper two: 2^132 ≡ 20.
type Multiplier<T> = [T; 5];

/// r^(8 − i), in the word that has block i.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct LastPowers(Multiplier<[Block; WORDS / 2]>);

impl Blank for LastPowers {
    const BLANK: Self = Self(Blank::BLANK);
}

impl LastPowers {
    /// Takes r^`exponent`, for each exponent from 1 to `STEP`.
    pub fn set(&mut self, exponent: usize, power: Multiplier<u64>) {
        let block = STEP - exponent;
        let word = 2 * (block % 4) + block / 4;
        for (vector, limb) in self.0.iter_mut().zip(power) {
            vector.as_flattened_mut().as_chunks_mut().0[word] = limb.to_le_bytes();
        }
    }
}

/// The state after `steps`, which is not empty, if the CPU has IFMA. Every block has its bit 128 set.
/// `leaps` are r^8, r^16 and so on. The limbs of `h` are below 2^45, and those of the result below 2^48.
#[inline]
pub fn absorb(
    backend: Backend,
    leaps: &[Multiplier<u64>; STEPS],
    last: &LastPowers,
    h: &[u64; 3],
    steps: &[[Block; STEP]],
) -> Option<[u64; 3]> {
    dispatch!(backend, ifma, |cpu| absorb_steps(cpu, leaps, last, h, steps))
}

#[inline(always)]
fn absorb_steps<C: IntCpu<Ints: Madd52>>(
    cpu: C,
    leaps: &[Multiplier<u64>; STEPS],
    last: &LastPowers,
    h: &[u64; 3],
    steps: &[[Block; STEP]],
) -> [u64; 3] {
    const { assert!(STEP == WORDS) };
    let first = limbs(cpu, &steps[0]);
    let mut sum = array(
        #[inline(always)]
        |i| first[i].add64(cpu.only_word(0, h[i])),
    );
    let (strides, rest) = steps[1..].as_chunks::<STEPS>();
    for stride in strides {
        sum = advance(cpu, leaps, sum, stride);
    }
    if !rest.is_empty() {
        sum = advance(cpu, leaps, sum, rest);
    }
    let mut columns = Columns::new(cpu, [cpu.zero_ints(); 3]);
    columns.add(sum, array(|i| cpu.load_ints(&last.0[i])));
    let sum = columns.carry(cpu);
    array(
        #[inline(always)]
        |i| sum[i].sum64(),
    )
}

/// A turn of Horner's rule for each of `steps`. `sum` comes in last, so that the other products need not
/// wait for it.
#[inline(always)]
fn advance<C: IntCpu<Ints: Madd52>>(
    cpu: C,
    leaps: &[Multiplier<u64>; STEPS],
    sum: [C::Ints; 3],
    steps: &[[Block; STEP]],
) -> [C::Ints; 3] {
    let (last, others) = steps.split_last().expect("there is a step");
    let mut columns = Columns::new(cpu, limbs(cpu, last));
    for (step, leap) in others.iter().zip(leaps[..others.len()].iter().rev()) {
        columns.add(limbs(cpu, step), array(|limb| cpu.splat_word(leap[limb])));
    }
    columns.add(sum, array(|limb| cpu.splat_word(leaps[others.len()][limb])));
    columns.carry(cpu)
}

/// The words have the blocks 0, 4, 1, 5, 2, 6, 3 and 7, for which no shuffle has to leave its lane.
#[inline(always)]
fn limbs<C: IntCpu<Ints: Madd52>>(cpu: C, step: &[Block; STEP]) -> [C::Ints; 3] {
    let [low, high] = cpu.load_ints(step).zip_words(cpu.load_ints(&step[STEP / 2..]));
    let mask = cpu.splat_word(LOW_44);
    [
        low.and(mask),
        low.shift_right(44).xor(high.shift_left(20)).and(mask),
        high.shift_right(24).xor(cpu.splat_word(1 << 40)),
    ]
}

/// For each limb, sums of the low 52 bits of products, and of the rest. A stride leaves them below 2^57
/// and 2^49.
struct Columns<V> {
    low: [V; 3],
    high: [V; 3],
}

impl<V: Madd52> Columns<V> {
    #[inline(always)]
    fn new(cpu: impl IntCpu<Ints = V>, low: [V; 3]) -> Self {
        Self { low, high: [cpu.zero_ints(); 3] }
    }

    /// Adds x·r, where the limbs of x are below 2^46.
    #[inline(always)]
    fn add(&mut self, x: [V; 3], r: Multiplier<V>) {
        for (i, &x) in x.iter().enumerate() {
            for k in 0..3 {
                let r = r[if k >= i { k - i } else { 5 + k - i }];
                self.low[k] = self.low[k].madd_low(x, r);
                self.high[k] = self.high[k].madd_high(x, r);
            }
        }
    }

    /// Limbs below 2^45.
    #[inline(always)]
    fn carry(self, cpu: impl IntCpu<Ints = V>) -> [V; 3] {
        let Self { low, high } = self;
        let (d1, d2) = (low[1].add64(high[0].shift_left(8)), low[2].add64(high[1].shift_left(8)));
        // What lies above 2^130 is below 2^55, and comes back five times.
        let over = d2.shift_right(42).add64(high[2].shift_left(10));
        let d0 = low[0].add64(over).add64(over.shift_left(2));
        [
            d0.and(cpu.splat_word(LOW_44)),
            d1.and(cpu.splat_word(LOW_44)).add64(d0.shift_right(44)),
            d2.and(cpu.splat_word(LOW_42)).add64(d1.shift_right(44)),
        ]
    }
}
