//! Universal hashes. **They are not MACs.**
//!
//! A universal hash promises that two messages, chosen without knowing the key, rarely collide.
//! One digest in an attacker's hands can end that promise, so digests are as secret as the key.
//! Turn a hash into a MAC with one of the [constructions](crate::construction).

mod arith;
mod block;
mod elihash;
mod field;
mod horner;
mod instances;
mod lemac;
mod lemac_tree;
pub mod matrix;
mod nh;
mod petitmac;
mod poly1305;
mod polyval;
mod raiju;
pub mod square;
mod umac;
mod vmac;

pub use block::{CbcHash, LightMacHash, PmacHash};
pub use elihash::EliHash;
pub use instances::{
    Ghash, LeMacHash, Polyval, Uhash32, Uhash64, Uhash96, Uhash128, Vhash64, Vhash128,
};
pub use lemac_tree::LeMacTreeHash;
pub use nh::Nh;
pub use petitmac::PetitMacHash;
pub use poly1305::Poly1305;
pub use raiju::RaijuHash;

pub(crate) use self::{
    field::FieldHash,
    horner::Horner,
    lemac::{DelayedHash, OuterKeys},
    polyval::Polynomial128,
    umac::Uhash,
    vmac::Vhash,
};
pub(crate) use crate::backend::kernel::lemac_ending::{GROUP, Outer, Outers};
use crate::split::{Internal, Split};

/// A keyed hash that is *almost universal*: for any two messages, few keys make them collide.
pub trait UniversalHash: Send + Sync {
    /// An array of bytes.
    type Digest: Copy;
    /// A message in progress.
    type State: Clone + Send + Sync;

    /// Begins a message.
    fn start(&self) -> Self::State;

    /// Adds `data` to the message.
    fn update(&self, state: &mut Self::State, data: &[u8]);

    /// Ends the message.
    fn finish(&self, state: Self::State) -> Self::Digest;

    /// The digest of a whole message.
    fn hash(&self, message: &[u8]) -> Self::Digest {
        let mut state = self.start();
        self.update(&mut state, message);
        self.finish(state)
    }

    /// Writes EWCDM's tag if one kernel can do that and the hash, and says whether it has. No other crate
    /// can name `Outer`.
    #[doc(hidden)]
    #[inline]
    fn ewcdm(&self, _message: &[u8], _: &Outer<'_>, _tag: &mut Self::Digest) -> bool {
        false
    }

    /// Likewise for several messages.
    #[doc(hidden)]
    #[inline]
    fn ewcdm_group(
        &self,
        _messages: &[&[u8]; GROUP],
        _: &Outers<'_>,
        _tags: &mut [Self::Digest; GROUP],
    ) -> bool {
        false
    }

    #[doc(hidden)]
    fn split(&self, _: Internal) -> Option<&dyn Split<Self::State>> {
        None
    }
}

/// A hash that is *almost Δ-universal*: for any two messages and any difference, few keys give
/// digests with that difference.
pub trait DeltaUniversal: UniversalHash {
    /// The group operation in which differences are taken.
    fn add(a: Self::Digest, b: Self::Digest) -> Self::Digest;
}

/// A hash that is *almost XOR-universal*: almost Δ-universal with XOR as the difference.
pub trait XorUniversal: UniversalHash {}

impl<H: XorUniversal<Digest = [u8; N]>, const N: usize> DeltaUniversal for H {
    #[inline]
    fn add(mut a: [u8; N], b: [u8; N]) -> [u8; N] {
        // By words, since a digest that was made of integers would otherwise be taken apart into bytes.
        let ((words, bytes), (b_words, b_bytes)) = (a.as_chunks_mut(), b.as_chunks());
        for (word, other) in words.iter_mut().zip(b_words) {
            *word = (u64::from_ne_bytes(*word) ^ u64::from_ne_bytes(*other)).to_ne_bytes();
        }
        bytes.iter_mut().zip(b_bytes).for_each(|(byte, other)| *byte ^= other);
        a
    }
}

#[inline(always)]
pub(crate) fn xor<const N: usize>(a: [u8; N], b: [u8; N]) -> [u8; N] {
    core::array::from_fn(|i| a[i] ^ b[i])
}
