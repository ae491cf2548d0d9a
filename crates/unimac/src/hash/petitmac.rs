//! The hash of PetitMac: Bariant, Baudrin, Leurent, Pernot, Perrin and Peyrin, *Fast AES-Based
//! Universal Hash Functions and MACs*, ToSC 2024(2).

use super::lemac::OuterKeys;
use super::{GROUP, Outer, Outers, UniversalHash, XorUniversal};
use crate::backend::kernel::petitmac as kernel;
use crate::buffer::Buffer;
use crate::keyed::constructors;
use crate::lengths::exact_key;
use crate::secret::Secret;
use crate::{Backend, Block};

/// The hash of PetitMac, with its finalisation.
///
/// That it is almost XOR-universal is a heuristic from differential trails, not a theorem.
#[derive(Clone, Debug)]
pub struct PetitMacHash {
    start: Secret<kernel::State>,
    f: Secret<kernel::FinalKeys>,
    backend: Backend,
}

constructors!(PetitMacHash, "16", |key, backend| Ok(Self::derive(exact_key(key)?, backend).0));

impl PetitMacHash {
    pub(crate) fn derive(key: &Block, backend: Backend) -> (Self, OuterKeys) {
        let (d, outer) = OuterKeys::derive::<18>(key, backend);
        let mut hash = Self { start: Secret::blank(), f: Secret::blank(), backend };
        hash.start[0] = d[0];
        hash.f.copy_from_slice(&d[1..16]);
        (hash, outer)
    }
}

#[derive(Clone, Debug)]
pub struct State {
    blocks: Secret<kernel::State>,
    buffer: Buffer<16>,
}

impl UniversalHash for PetitMacHash {
    type Digest = [u8; 16];
    type State = State;

    #[inline]
    fn start(&self) -> State {
        State { blocks: self.start.clone(), buffer: Buffer::new() }
    }

    fn update(&self, state: &mut State, data: &[u8]) {
        state.buffer.feed(data, |blocks| kernel::absorb(self.backend, &mut state.blocks, blocks));
    }

    fn finish(&self, state: State) -> Block {
        kernel::finish(self.backend, &self.f, &state.blocks, state.buffer.tail(), None)
    }

    #[inline]
    fn hash(&self, message: &[u8]) -> Block {
        kernel::finish(self.backend, &self.f, &self.start, message, None)
    }

    #[doc(hidden)]
    #[inline]
    fn ewcdm(&self, message: &[u8], outer: &Outer<'_>, tag: &mut Block) -> bool {
        *tag = kernel::finish(self.backend, &self.f, &self.start, message, Some(outer));
        true
    }

    #[doc(hidden)]
    #[inline]
    fn ewcdm_group(
        &self,
        messages: &[&[u8]; GROUP],
        outer: &Outers<'_>,
        tags: &mut [Block; GROUP],
    ) -> bool {
        kernel::tag_group(self.backend, &self.f, &self.start, outer, messages, tags)
    }
}

impl XorUniversal for PetitMacHash {}
