//! The hash of LeMac: Bariant, Baudrin, Leurent, Pernot, Perrin and Peyrin, *Fast AES-Based
//! Universal Hash Functions and MACs*, ToSC 2024(2), with the corrigendum of ToSC 2025(1).

use super::{GROUP, Outer, Outers, UniversalHash, XorUniversal};
use crate::backend::kernel::lemac as kernel;
use crate::buffer::Buffer;
use crate::cipher::Aes;
use crate::secret::Secret;
use crate::{Backend, Block};

/// The hash of LeMac (`DELAY` = 2) or LeMac-0 (`DELAY` = 1), with its finalisation.
#[derive(Clone, Debug)]
pub struct DelayedHash<const DELAY: usize> {
    pub(super) start: Secret<kernel::State>,
    pub(super) f: Secret<kernel::FinalKeys>,
    backend: Backend,
}

/// The keys of the construction that come out of the same derivation as a hash's.
pub(crate) struct OuterKeys {
    /// K_N.
    pub nonce: Aes,
    /// K_T.
    pub tag: Aes,
}

impl OuterKeys {
    /// The subkeys D_i = E_K(i), and the last two of them expanded.
    pub(super) fn derive<const N: usize>(
        key: &Block,
        backend: Backend,
    ) -> (Secret<[Block; N]>, Self) {
        let d = Aes::new_128(key, backend).derive::<N>(|i| u128::from(i).to_le_bytes());
        let keys =
            Self { nonce: Aes::new_128(&d[N - 2], backend), tag: Aes::new_128(&d[N - 1], backend) };
        (d, keys)
    }
}

impl<const DELAY: usize> DelayedHash<DELAY> {
    pub(crate) fn derive(key: &Block, backend: Backend) -> (Self, OuterKeys) {
        const { assert!(DELAY == 1 || DELAY == 2) };
        let (d, outer) = OuterKeys::derive::<29>(key, backend);
        let mut hash = Self { start: Secret::blank(), f: Secret::blank(), backend };
        hash.start[..9].copy_from_slice(&d[..9]);
        hash.f.copy_from_slice(&d[9..27]);
        (hash, outer)
    }
}

#[derive(Clone, Debug)]
pub struct State {
    blocks: Secret<kernel::State>,
    buffer: Buffer<64>,
}

impl<const DELAY: usize> UniversalHash for DelayedHash<DELAY> {
    type Digest = [u8; 16];
    type State = State;

    #[inline]
    fn start(&self) -> State {
        State { blocks: self.start.clone(), buffer: Buffer::new() }
    }

    #[inline]
    fn update(&self, State { blocks, buffer }: &mut State, data: &[u8]) {
        buffer.feed(data, |chunks| kernel::absorb::<DELAY>(self.backend, blocks, chunks));
    }

    #[inline]
    fn finish(&self, state: State) -> Block {
        kernel::finish::<DELAY>(self.backend, &self.f, &state.blocks, state.buffer.tail(), None)
    }

    #[inline]
    fn hash(&self, message: &[u8]) -> Block {
        kernel::finish::<DELAY>(self.backend, &self.f, &self.start, message, None)
    }

    #[inline]
    fn ewcdm(&self, message: &[u8], outer: &Outer<'_>, tag: &mut Block) -> bool {
        *tag = kernel::finish::<DELAY>(self.backend, &self.f, &self.start, message, Some(outer));
        true
    }

    #[inline]
    fn ewcdm_group(
        &self,
        messages: &[&[u8]; GROUP],
        outer: &Outers<'_>,
        tags: &mut [Block; GROUP],
    ) -> bool {
        kernel::tag_group::<DELAY>(self.backend, &self.f, &self.start, outer, messages, tags)
    }
}

impl<const DELAY: usize> XorUniversal for DelayedHash<DELAY> {}
