//! POLYVAL (RFC 8452) and GHASH (NIST SP 800-38D), which is POLYVAL on reversed blocks.

use super::horner::{Horner, State};
use super::{UniversalHash, XorUniversal};
use crate::backend::kernel::field::Montgomery;
use crate::buffer::padded_block;
use crate::hash::arith::mask128;
use crate::split::{Internal, Split};
use crate::{Backend, Block};

/// Either hash, with the padding and the length of a [`UniversalHash`].
#[derive(Clone, Debug)]
pub struct Polynomial128<const GHASH: bool>(Horner<Montgomery<GHASH>>);

impl<const GHASH: bool> Polynomial128<GHASH> {
    pub(crate) fn derive(key: &Block, backend: Backend) -> Self {
        let mut h = u128::from_le_bytes(Self::reorder(*key));
        if GHASH {
            // Times x (RFC 8452, appendix A).
            h = h << 1 ^ mask128(h >> 127 == 1) & (0xc2 << 120 | 1);
        }
        Self(Horner::new(h, backend))
    }

    #[inline]
    fn reorder(block: Block) -> Block {
        if GHASH { u128::from_be_bytes(block).to_le_bytes() } else { block }
    }

    /// With no padding and no length.
    pub fn hash_blocks(&self, blocks: &[[u8; 16]]) -> [u8; 16] {
        let mut s = [0; 16];
        self.0.absorb(&mut s, blocks, &[]);
        Self::reorder(s)
    }

    /// The digest of what led to `s`, then `rest` padded with zeros, and then the block `lengths`.
    #[inline]
    pub(crate) fn close(&self, mut s: Block, rest: &[u8], lengths: Block) -> Block {
        let (blocks, tail) = rest.as_chunks();
        let last = [padded_block(tail, 0, 0), lengths];
        self.0.absorb(&mut s, blocks, &last[usize::from(tail.is_empty())..]);
        Self::reorder(s)
    }

    #[inline]
    fn lengths(len: u64) -> Block {
        let bits = len.wrapping_mul(8);
        u128::from(if GHASH { bits.swap_bytes() } else { bits }).to_le_bytes()
    }
}

impl<const GHASH: bool> UniversalHash for Polynomial128<GHASH> {
    type Digest = [u8; 16];
    type State = State;

    #[inline]
    fn start(&self) -> State {
        State::new()
    }

    fn update(&self, state: &mut State, data: &[u8]) {
        self.0.update(state, data);
    }

    fn finish(&self, state: State) -> Block {
        self.close(*state.s, state.buffer.tail(), Self::lengths(state.len))
    }

    #[inline]
    fn hash(&self, message: &[u8]) -> Block {
        self.close([0; 16], message, Self::lengths(message.len() as u64))
    }

    fn split(&self, _: Internal) -> Option<&dyn Split<State>> {
        Some(&self.0)
    }
}

impl<const GHASH: bool> XorUniversal for Polynomial128<GHASH> {}
