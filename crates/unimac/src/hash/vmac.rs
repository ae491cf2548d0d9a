//! VHASH, the hash of VMAC (draft-krovetz-vmac-01, section 5): NH on 64-bit words, then a polynomial
//! modulo 2^127 − 1, then one product modulo 2^64 − 257.

use core::array::from_fn;

use super::arith::{Prime64, halves, p127};
use super::{DeltaUniversal, UniversalHash};
use crate::backend::kernel::nh64::{self, CHUNK_LEN, Chunk};
use crate::backend::kernel::nh64_ifma::{self, Powers};
use crate::buffer::{Buffer, read_le};
use crate::cipher::Aes;
use crate::secret::{Secret, declassify};
use crate::split::{Internal, PART_LEN, Part, Split};
use crate::{Backend, Block};

type P64 = Prime64<257>;

/// VHASH with a digest of `N` bytes, eight from each of `S` streams.
#[derive(Clone, Debug)]
pub struct Vhash<const N: usize, const S: usize> {
    nh: Secret<nh64::Key>,
    k: Secret<[u128; S]>,
    /// k to the number of chunks in a part.
    k_part: Secret<[u128; S]>,
    powers: Secret<[Powers; S]>,
    /// (α, β), both below 2^64 − 257.
    last: Secret<[[u64; 2]; S]>,
    backend: Backend,
}

fn big_endian_pair(block: Block) -> [u64; 2] {
    let (low, high) = halves(u128::from_be_bytes(block));
    [high, low]
}

#[inline(always)]
fn step(k: u128, y: u128, nh: u128) -> u128 {
    p127::horner(y, k, nh & u128::MAX >> 2)
}

impl<const N: usize, const S: usize> Vhash<N, S> {
    pub(crate) fn derive(cipher: &Aes) -> Self {
        const { assert!((S == 1 || S == 2) && N == 8 * S) };
        let input = |index: u8, counter: u64| {
            (u128::from(index) << 120 | u128::from(counter)).to_be_bytes()
        };
        let k = cipher.derive::<S>(|c| input(0xc0, c));
        let k = Secret(
            k.map(|block| u128::from_be_bytes(block) & 0x1fffffff_1fffffff_1fffffff_1fffffff),
        );
        // That a pair was dropped, once in 2^55 keys, says nothing about the pairs that are kept.
        let mut pairs = (0..)
            .map(|c| big_endian_pair(cipher.encrypt(input(0xe0, c))))
            .filter(|&[alpha, beta]| declassify((alpha < P64::P) & (beta < P64::P)));
        let mut powers = Secret::<[Powers; S]>::blank();
        for (powers, &k) in powers.iter_mut().zip(&*k) {
            powers.fill(|power| p127::product(power, k));
        }
        Self {
            powers,
            nh: Secret(cipher.derive::<9>(|c| input(0x80, c)).map(big_endian_pair)),
            k_part: Secret(
                k.map(|k| (0..(PART_LEN / CHUNK_LEN).ilog2()).fold(k, |k, _| p127::product(k, k))),
            ),
            k,
            last: Secret(from_fn(|_| pairs.next().unwrap_or_default())),
            backend: cipher.backend(),
        }
    }

    fn absorb(&self, y: &mut [u128; S], mut chunks: &[Chunk]) {
        let (groups, rest) = chunks.as_chunks();
        if !groups.is_empty()
            && nh64_ifma::fold(self.backend, &self.nh, &self.powers, y, groups).is_some()
        {
            chunks = rest;
        }
        nh64::fold(self.backend, &self.nh, &self.k, y, chunks, step);
    }

    /// Ends a message with `tail`, which is shorter than a chunk. `y` is `None` if nothing came before.
    #[inline(always)]
    fn close(&self, y: Option<[u128; S]>, tail: &[u8]) -> [u8; N] {
        let (pairs, rest) = tail.as_chunks();
        let mut digest = [0; N];
        for (j, word) in digest.as_chunks_mut().0.iter_mut().enumerate() {
            let mut nh = nh64::sum(&self.nh, j, pairs);
            if !rest.is_empty() {
                nh = nh.wrapping_add(nh64::term(&self.nh, j, pairs.len() % 8, read_le(rest)));
            }
            let y = match y {
                None => self.k[j] + (nh & u128::MAX >> 2),
                Some(y) if tail.is_empty() => y[j],
                Some(y) => step(self.k[j], y[j], nh),
            };
            // No overflow: y is below 2^127 + 2^109.
            let (quotient, remainder) =
                p127::divide(p127::reduce(y + ((8 * tail.len() as u128) << 64)));
            let [alpha, beta] = self.last[j];
            *word = P64::reduce(P64::multiply_add(
                P64::add(quotient, alpha),
                P64::add(remainder, beta),
                0,
            ))
            .to_be_bytes();
        }
        digest
    }
}

#[derive(Clone, Debug)]
pub struct State<const S: usize> {
    y: Secret<[u128; S]>,
    /// Whether `y` has taken in a chunk.
    begun: bool,
    buffer: Buffer<CHUNK_LEN>,
}

impl<const N: usize, const S: usize> UniversalHash for Vhash<N, S> {
    type Digest = [u8; N];
    type State = State<S>;

    #[inline]
    fn start(&self) -> State<S> {
        State { y: Secret([1; S]), begun: false, buffer: Buffer::new() }
    }

    fn update(&self, State { y, begun, buffer }: &mut State<S>, data: &[u8]) {
        buffer.feed(data, |chunks| {
            self.absorb(y, chunks);
            *begun = true;
        });
    }

    fn finish(&self, state: State<S>) -> [u8; N] {
        self.close(state.begun.then_some(*state.y), state.buffer.tail())
    }

    #[inline]
    fn hash(&self, message: &[u8]) -> [u8; N] {
        let (chunks, tail) = message.as_chunks();
        let y = (!chunks.is_empty()).then(|| {
            let mut y = [1; S];
            self.absorb(&mut y, chunks);
            y
        });
        self.close(y, tail)
    }

    fn split(&self, _: Internal) -> Option<&dyn Split<State<S>>> {
        Some(self)
    }
}

/// A part's summary is its polynomial, begun at zero.
impl<const N: usize, const S: usize> Split<State<S>> for Vhash<N, S> {
    fn summary_len(&self) -> usize {
        16 * S
    }

    fn summarize(&self, part: &Part, summary: &mut [u8]) {
        let mut y = [0; S];
        self.absorb(&mut y, part.as_chunks().0);
        summary.copy_from_slice(y.map(u128::to_ne_bytes).as_flattened());
    }

    fn join(&self, state: &mut State<S>, summary: &[u8]) {
        let summary = summary.as_chunks().0;
        *state.y = from_fn(|j| {
            p127::add(p127::product(state.y[j], self.k_part[j]), u128::from_ne_bytes(summary[j]))
        });
        state.begun = true;
    }
}

impl<const N: usize, const S: usize> DeltaUniversal for Vhash<N, S> {
    #[inline]
    fn add(mut a: [u8; N], b: [u8; N]) -> [u8; N] {
        for (a, b) in a.as_chunks_mut().0.iter_mut().zip(b.as_chunks().0) {
            *a = u64::from_be_bytes(*a).wrapping_add(u64::from_be_bytes(*b)).to_be_bytes();
        }
        a
    }
}
