use super::double;
use crate::Block;
use crate::backend::kernel::block_hash::sum;
use crate::buffer::{Buffer, padded_block};
use crate::cipher::Aes;
use crate::hash::arith::mask128;
use crate::hash::{UniversalHash, xor};
use crate::keyed::constructors;
use crate::secret::Secret;

/// The hash of PMAC (Black and Rogaway, Eurocrypt 2002), whose offsets follow a Gray code.
#[derive(Clone, Debug)]
pub struct PmacHash {
    cipher: Aes,
    /// L·x^i, where L = E(0).
    l: Secret<[Block; 64]>,
    /// L·x^−1.
    l_inverse: Secret<Block>,
}

constructors!(PmacHash, "16, 24 or 32", |key, backend| Aes::new(key, backend).map(Self::derive));

impl PmacHash {
    pub(crate) fn derive(cipher: Aes) -> Self {
        let mut l = Secret([cipher.encrypt([0; 16]); 64]);
        for i in 1..l.len() {
            l[i] = double(l[i - 1]);
        }
        let x = u128::from_be_bytes(l[0]);
        let l_inverse = Secret((x >> 1 ^ mask128(x & 1 == 1) & (1 << 127 | 0x43)).to_be_bytes());
        Self { cipher, l, l_inverse }
    }

    fn absorb(&self, sums: &mut Sums, blocks: &[Block]) {
        let (mut offset, mut count) = (*sums.offset, sums.count);
        let more = sum(
            self.cipher.backend(),
            self.cipher.schedule(),
            blocks,
            #[inline(always)]
            move |block| {
                count += 1;
                offset = xor(offset, self.l[count.trailing_zeros() as usize % 64]);
                xor(*block, offset)
            },
        );
        sums.count += blocks.len() as u64;
        // The offset of block i is the XOR of the L·x^j over the bits j of i's Gray code.
        let gray = sums.count ^ sums.count >> 1;
        let bits = (0..64 - gray.leading_zeros() as usize).filter(|j| gray >> j & 1 == 1);
        *sums.offset = bits.fold([0; 16], |offset, j| xor(offset, self.l[j]));
        *sums.sum = xor(*sums.sum, more);
    }
}

#[derive(Clone, Debug)]
pub struct State {
    sums: Sums,
    /// The latest whole block, which is not encrypted if it turns out to be the last.
    held: Option<Secret<Block>>,
    buffer: Buffer<16>,
}

#[derive(Clone, Debug)]
struct Sums {
    sum: Secret<Block>,
    offset: Secret<Block>,
    count: u64,
}

impl UniversalHash for PmacHash {
    type Digest = [u8; 16];
    type State = State;

    fn start(&self) -> State {
        State {
            sums: Sums { sum: Secret::blank(), offset: Secret::blank(), count: 0 },
            held: None,
            buffer: Buffer::new(),
        }
    }

    fn update(&self, State { sums, held, buffer }: &mut State, data: &[u8]) {
        buffer.feed(data, |blocks| {
            let (latest, blocks) =
                blocks.split_last().expect("a buffer passes on whole blocks or nothing");
            if let Some(earlier) = held.replace(Secret(*latest)) {
                self.absorb(sums, &[*earlier]);
            }
            self.absorb(sums, blocks);
        });
    }

    fn finish(&self, State { mut sums, held, buffer }: State) -> Block {
        match held {
            Some(last) if buffer.tail().is_empty() => {
                return xor(xor(*sums.sum, *last), *self.l_inverse);
            }
            Some(earlier) => self.absorb(&mut sums, &[*earlier]),
            None => {}
        }
        xor(*sums.sum, padded_block(buffer.tail(), 0x80, 0))
    }
}
