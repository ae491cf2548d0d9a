use super::double;
use crate::Block;
use crate::backend::kernel::block_hash::chain;
use crate::buffer::{Buffer, padded_block};
use crate::cipher::Aes;
use crate::hash::{UniversalHash, xor};
use crate::keyed::constructors;
use crate::secret::Secret;

/// The hash of CBC-MAC (Bellare, Kilian and Rogaway, JCSS 2000), with the padding and the two masks
/// by which CMAC (NIST SP 800-38B) takes messages of any length.
#[derive(Clone, Debug)]
pub struct CbcHash {
    cipher: Aes,
    /// For a last block that is whole, and for one that is padded.
    masks: Secret<[Block; 2]>,
}

constructors!(CbcHash, "16, 24 or 32", |key, backend| Aes::new(key, backend).map(Self::derive));

impl CbcHash {
    pub(crate) fn derive(cipher: Aes) -> Self {
        let whole = double(cipher.encrypt([0; 16]));
        Self { cipher, masks: Secret([whole, double(whole)]) }
    }

    fn absorb(&self, x: &mut Option<Secret<Block>>, blocks: &[Block]) {
        let rest = &blocks[usize::from(x.is_none())..];
        chain(
            self.cipher.backend(),
            self.cipher.schedule(),
            x.get_or_insert(Secret(blocks[0])),
            rest,
        );
    }
}

#[derive(Clone, Debug)]
pub struct State {
    /// What CBC would encrypt next, once there has been a block.
    x: Option<Secret<Block>>,
    buffer: Buffer<16>,
}

impl UniversalHash for CbcHash {
    type Digest = [u8; 16];
    type State = State;

    fn start(&self) -> State {
        State { x: None, buffer: Buffer::new() }
    }

    fn update(&self, State { x, buffer }: &mut State, data: &[u8]) {
        buffer.feed(data, |blocks| self.absorb(x, blocks));
    }

    fn finish(&self, State { mut x, buffer }: State) -> Block {
        let padded = x.is_none() || !buffer.tail().is_empty();
        if padded {
            self.absorb(&mut x, &[padded_block(buffer.tail(), 0x80, 0)]);
        }
        xor(*x.expect("there has been a block"), self.masks[usize::from(padded)])
    }
}
