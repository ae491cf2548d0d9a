use crate::cipher::Aes;
use crate::hash::{GROUP, Outer, OuterKeys, XorUniversal, xor};
use crate::lengths::exact_nonce;
use crate::mac::sealed::Core;
use crate::secret::Secret;
use crate::split::{Internal, Split};
use crate::{Backend, Block, Error, Mac, Packet};

/// Encrypted Wegman–Carter with Davies–Meyer (Cogliati and Seurin, CRYPTO 2016):
/// tag = E₂(H(message) ⊕ E₁(nonce) ⊕ nonce), with a nonce of 16 bytes.
///
/// It is secure beyond the birthday bound with unique nonces, and up to that bound without.
#[derive(Clone, Debug)]
pub struct Ewcdm<H> {
    hash: H,
    nonce_cipher: Aes,
    tag_cipher: Aes,
}

impl<H: XorUniversal<Digest = [u8; 16]>> Ewcdm<H> {
    /// Takes the AES keys of E₁ and E₂.
    pub fn new(hash: H, nonce_key: &[u8], tag_key: &[u8]) -> Result<Self, Error> {
        let backend = Backend::selected()?;
        let keys =
            OuterKeys { nonce: Aes::new(nonce_key, backend)?, tag: Aes::new(tag_key, backend)? };
        Ok(Self::from_derived((hash, keys)))
    }

    pub(crate) fn from_derived((hash, keys): (H, OuterKeys)) -> Self {
        Self { hash, nonce_cipher: keys.nonce, tag_cipher: keys.tag }
    }

    #[inline]
    fn outer<Nonce>(&self, nonce: Nonce) -> Outer<'_, Nonce> {
        Outer {
            nonce_key: self.nonce_cipher.schedule(),
            tag_key: self.tag_cipher.schedule(),
            nonce,
        }
    }

    #[inline]
    fn mask(&self, &nonce: &Block) -> Block {
        xor(self.nonce_cipher.encrypt(nonce), nonce)
    }
}

impl<H: XorUniversal<Digest = [u8; 16]>> Mac for Ewcdm<H> {}

#[doc(hidden)]
impl<H: XorUniversal<Digest = [u8; 16]>> Core for Ewcdm<H> {
    type Output = [u8; 16];
    type Pad = Secret<Block>;
    type State = H::State;

    #[inline]
    fn begin(&self, nonce: &[u8], _: Internal) -> Result<(Self::Pad, H::State), Error> {
        Ok((Secret(self.mask(exact_nonce(nonce)?)), self.hash.start()))
    }

    #[inline]
    fn absorb(&self, state: &mut H::State, data: &[u8]) {
        self.hash.update(state, data);
    }

    #[inline]
    fn end(&self, mask: Self::Pad, state: H::State) -> Block {
        self.tag_cipher.encrypt(xor(self.hash.finish(state), *mask))
    }

    #[inline]
    fn compute(&self, nonce: &[u8], message: &[u8]) -> Result<Block, Error> {
        let (nonce, mut tag) = (exact_nonce(nonce)?, [0; 16]);
        if self.hash.ewcdm(message, &self.outer(nonce), &mut tag) {
            return Ok(tag);
        }
        let mask = self.mask(nonce);
        Ok(self.tag_cipher.encrypt(xor(self.hash.hash(message), mask)))
    }

    #[inline]
    fn compute_group(
        &self,
        packets: &[Packet<'_>; GROUP],
        tags: &mut [Block; GROUP],
    ) -> Result<(), Error> {
        let (mut nonces, messages) = ([&[0; 16]; GROUP], packets.map(|packet| packet.message));
        for (nonce, packet) in nonces.iter_mut().zip(packets) {
            *nonce = exact_nonce(packet.nonce)?;
        }
        if self.hash.ewcdm_group(&messages, &self.outer(&nonces), tags) {
            return Ok(());
        }
        *tags = nonces.map(|nonce| *nonce);
        self.nonce_cipher.encrypt_all(tags);
        for (block, (nonce, message)) in tags.iter_mut().zip(nonces.into_iter().zip(messages)) {
            *block = xor(xor(*block, *nonce), self.hash.hash(message));
        }
        self.tag_cipher.encrypt_all(tags);
        Ok(())
    }

    fn split(&self, _: Internal) -> Option<&dyn Split<H::State>> {
        self.hash.split(Internal)
    }
}
