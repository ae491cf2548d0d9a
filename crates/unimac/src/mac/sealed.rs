//! What a MAC implements to get the public calls of [`Mac`](crate::Mac). No other crate can.

use crate::hash::GROUP;
use crate::secret::Blank;
use crate::split::{Internal, Split};
use crate::{Backend, Error, Lengths, Packet, Tag};

pub trait Core: Send + Sync + Sized {
    type Output: Output;
    /// What a message in progress keeps of its nonce.
    type Pad: Clone + Send + Sync;
    /// What it keeps of the data.
    type State: Clone + Send + Sync;

    #[doc(hidden)]
    fn begin(&self, nonce: &[u8], _: Internal) -> Result<(Self::Pad, Self::State), Error>;

    #[doc(hidden)]
    fn absorb(&self, state: &mut Self::State, data: &[u8]);

    #[doc(hidden)]
    fn end(&self, pad: Self::Pad, state: Self::State) -> Self::Output;

    #[doc(hidden)]
    #[inline]
    fn compute(&self, nonce: &[u8], message: &[u8]) -> Result<Self::Output, Error> {
        let (pad, mut state) = self.begin(nonce, Internal)?;
        self.absorb(&mut state, message);
        Ok(self.end(pad, state))
    }

    #[doc(hidden)]
    fn compute_group(
        &self,
        packets: &[Packet<'_>; GROUP],
        tags: &mut [Self::Output; GROUP],
    ) -> Result<(), Error> {
        for (tag, packet) in tags.iter_mut().zip(packets) {
            *tag = self.compute(packet.nonce, packet.message)?;
        }
        Ok(())
    }

    #[doc(hidden)]
    fn split(&self, _: Internal) -> Option<&dyn Split<Self::State>> {
        None
    }
}

/// A MAC whose specification derives all of it from one key.
pub trait Named: Core {
    #[doc(hidden)]
    const KEY_LENGTHS: Lengths;
    #[doc(hidden)]
    const NONCE_LENGTHS: Lengths;

    #[doc(hidden)]
    fn expand(key: &[u8], backend: Backend) -> Result<Self, Error>;
}

/// A tag, with or without its length in the type.
pub trait Output: Blank {
    fn into_tag(self) -> Tag;
}

impl<const N: usize> Output for [u8; N] {
    #[inline]
    fn into_tag(self) -> Tag {
        Tag::new(self)
    }
}

impl Output for Tag {
    #[inline]
    fn into_tag(self) -> Tag {
        self
    }
}
