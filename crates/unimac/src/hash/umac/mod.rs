//! UHASH, the hash of UMAC (RFC 4418, section 5): NH, then a polynomial, then an inner product.

mod poly;

use poly::{Poly, PolyKey};

use super::arith::p36;
use super::nh::{self, with_len};
use super::{UniversalHash, XorUniversal};
use crate::backend::kernel::nh::{self as kernel, CHUNK_LEN, Group};
use crate::buffer::Buffer;
use crate::cipher::Aes;
use crate::secret::Secret;
use crate::split::{Internal, PART_LEN, Part, Split};
use crate::{Backend, Block};

/// UHASH with a digest of `N` bytes, four from each of `S` streams.
#[derive(Clone, Debug)]
pub struct Uhash<const N: usize, const S: usize> {
    nh: Secret<kernel::Key<S>>,
    poly: Secret<[PolyKey; S]>,
    /// The third layer's multipliers, below 2^36 − 5, and its masks.
    q: Secret<[[u64; 8]; S]>,
    z: Secret<[u32; S]>,
    backend: Backend,
}

/// The key derivation of section 3.2.
fn kdf<const BLOCKS: usize>(cipher: &Aes, index: u8) -> Secret<[Block; BLOCKS]> {
    cipher.derive(|i| (u128::from(index) << 64 | u128::from(i + 1)).to_be_bytes())
}

impl<const N: usize, const S: usize> Uhash<N, S> {
    /// The hash, and the cipher of UMAC's pad.
    pub(crate) fn derive(key: &Block, backend: Backend) -> (Self, Aes) {
        const { assert!(S >= 1 && S <= 4 && N == 4 * S) };
        let cipher = Aes::new_128(key, backend);
        let (poly, q, z) = (kdf::<6>(&cipher, 2), kdf::<16>(&cipher, 3), kdf::<1>(&cipher, 4));
        let mut hash = Self {
            nh: Secret::blank(),
            poly: Secret::blank(),
            q: Secret::blank(),
            z: Secret::blank(),
            backend,
        };
        hash.nh.fill(&*kdf::<67>(&cipher, 1));
        for j in 0..S {
            hash.poly[j] = PolyKey::new(&poly.as_flattened().as_chunks().0[j]);
            hash.q[j] = core::array::from_fn(|i| {
                p36::reduce(u64::from_be_bytes(q.as_flattened().as_chunks().0[8 * j + i]))
            });
            hash.z[j] = u32::from_be_bytes(z[0].as_chunks().0[j]);
        }
        (hash, Aes::new_128(&kdf::<1>(&cipher, 0)[0], backend))
    }

    /// The third layer (section 5.4), on what the second gave each stream.
    #[inline(always)]
    fn inner_product(&self, inputs: [u128; S]) -> [u8; N] {
        let mut digest = [0; N];
        for (j, word) in digest.as_chunks_mut().0.iter_mut().enumerate() {
            let term = |i: usize| u64::from((inputs[j] >> (112 - 16 * i)) as u16) * self.q[j][i];
            *word = (p36::reduce((0..8).map(term).sum()) as u32 ^ self.z[j]).to_be_bytes();
        }
        digest
    }

    #[inline]
    fn absorb_chunks(&self, poly: &mut Poly<S>, chunks: &[[u8; CHUNK_LEN]]) {
        kernel::chunks(
            self.backend,
            &self.nh,
            chunks,
            #[inline(always)]
            |sums| {
                poly.push(&self.poly, with_len(sums, CHUNK_LEN));
            },
        );
    }

    fn absorb_groups(&self, layers: &mut Layers<S>, groups: &[Group]) {
        let mut bytes = groups.as_flattened();
        while !bytes.is_empty() {
            if layers.filled == 0 && bytes.len() >= CHUNK_LEN {
                let chunks;
                (chunks, bytes) = bytes.as_chunks();
                self.absorb_chunks(&mut layers.poly, chunks);
                continue;
            }
            let piece;
            (piece, bytes) = bytes.split_at(bytes.len().min(CHUNK_LEN - layers.filled));
            self.extend_chunk(layers, piece);
            if layers.filled == CHUNK_LEN {
                layers.poly.push(&self.poly, with_len(*layers.sums, CHUNK_LEN));
                (*layers.sums, layers.filled) = ([0; S], 0);
            }
        }
    }

    fn extend_chunk(&self, layers: &mut Layers<S>, piece: &[u8]) {
        let sums =
            kernel::partial(self.backend, &self.nh, layers.filled / size_of::<Group>(), piece);
        *layers.sums = core::array::from_fn(|j| layers.sums[j].wrapping_add(sums[j]));
        layers.filled += piece.len();
    }

    #[inline(never)]
    fn hash_long(&self, message: &[u8]) -> [u8; N] {
        let (chunks, tail) = message.as_chunks();
        let mut poly = Poly::new();
        self.absorb_chunks(&mut poly, chunks);
        if !tail.is_empty() {
            poly.push(&self.poly, nh::short(self.backend, &self.nh, tail));
        }
        self.inner_product(poly.finish(&self.poly))
    }
}

#[derive(Clone, Debug)]
pub struct State<const S: usize> {
    layers: Layers<S>,
    buffer: Buffer<32>,
}

#[derive(Clone, Debug)]
struct Layers<const S: usize> {
    poly: Poly<S>,
    /// NH of the `filled` bytes of the chunk in progress.
    sums: Secret<[u64; S]>,
    filled: usize,
}

impl<const N: usize, const S: usize> UniversalHash for Uhash<N, S> {
    type Digest = [u8; N];
    type State = State<S>;

    #[inline]
    fn start(&self) -> State<S> {
        State {
            layers: Layers { poly: Poly::new(), sums: Secret::blank(), filled: 0 },
            buffer: Buffer::new(),
        }
    }

    fn update(&self, State { layers, buffer }: &mut State<S>, data: &[u8]) {
        buffer.feed(data, |groups| self.absorb_groups(layers, groups));
    }

    fn finish(&self, State { mut layers, buffer }: State<S>) -> [u8; N] {
        if !buffer.tail().is_empty() {
            self.extend_chunk(&mut layers, buffer.tail());
        }
        if layers.filled > 0 {
            layers.poly.push(&self.poly, with_len(*layers.sums, layers.filled));
        } else if layers.poly.is_empty() {
            return self.hash(&[]);
        }
        self.inner_product(layers.poly.finish(&self.poly))
    }

    #[inline]
    fn hash(&self, message: &[u8]) -> [u8; N] {
        if message.len() >= CHUNK_LEN {
            return self.hash_long(message);
        }
        self.inner_product(nh::short(self.backend, &self.nh, message).map(u128::from))
    }

    fn split(&self, _: Internal) -> Option<&dyn Split<State<S>>> {
        Some(self)
    }
}

/// A part's summary is the first layer of each chunk. The second layer is too little work to share.
impl<const N: usize, const S: usize> Split<State<S>> for Uhash<N, S> {
    fn summary_len(&self) -> usize {
        PART_LEN / CHUNK_LEN * S * 8
    }

    fn summarize(&self, part: &Part, summary: &mut [u8]) {
        let mut rows = summary.as_chunks_mut().0.as_chunks_mut::<S>().0.iter_mut();
        kernel::chunks(self.backend, &self.nh, part.as_chunks().0, |sums| {
            *rows.next().expect("there is a row for each chunk") = sums.map(u64::to_ne_bytes);
        });
    }

    fn join(&self, state: &mut State<S>, summary: &[u8]) {
        for row in summary.as_chunks().0.as_chunks::<S>().0 {
            state.layers.poly.push(&self.poly, with_len(row.map(u64::from_ne_bytes), CHUNK_LEN));
        }
    }
}

impl<const N: usize, const S: usize> XorUniversal for Uhash<N, S> {}
