use crate::backend::kernel::aes;
use crate::buffer::read_le;
use crate::cipher::Aes;
use crate::hash::XorUniversal;
use crate::mac::sealed::Core;
use crate::split::{Internal, Split};
use crate::{Backend, Block, Error, Lengths, Mac};

/// Nonce-based enhanced hash-then-mask (Dutta, Nandi and Talnikar, EUROCRYPT 2019):
/// tag = E(nonce) ⊕ E((nonce ⊕ H(message)) with bit 127 set).
///
/// It is secure beyond the birthday bound with one AES key, and repeated nonces weaken it only
/// gradually. The nonce has 1 to 16 bytes, and is extended with zeros. Bit 127, the top bit of byte 15,
/// keeps the two inputs of E apart, so a nonce must have it clear: draw or count nonces of 15 bytes.
#[derive(Clone, Debug)]
pub struct Nehtm<H> {
    hash: H,
    cipher: Aes,
}

impl<H: XorUniversal<Digest = [u8; 16]>> Nehtm<H> {
    pub(crate) const NONCES: Lengths = Lengths::between(1, 16);

    /// Takes the AES key of E.
    pub fn new(hash: H, mask_key: &[u8]) -> Result<Self, Error> {
        Ok(Self::with_cipher(hash, Aes::new(mask_key, Backend::selected()?)?))
    }

    pub(crate) fn with_cipher(hash: H, cipher: Aes) -> Self {
        Self { hash, cipher }
    }

    #[inline(always)]
    fn extended(nonce: &[u8]) -> Result<u128, Error> {
        Self::NONCES.check_nonce(nonce)?;
        Some(read_le(nonce)).filter(|nonce| nonce >> 127 == 0).ok_or(Error::NonceTopBit)
    }

    #[inline(always)]
    fn mask(&self, nonce: u128, mut digest: Block) -> Block {
        aes::nehtm(self.cipher.backend(), self.cipher.schedule(), nonce, &mut digest);
        digest
    }
}

impl<H: XorUniversal<Digest = [u8; 16]>> Mac for Nehtm<H> {}

#[doc(hidden)]
impl<H: XorUniversal<Digest = [u8; 16]>> Core for Nehtm<H> {
    type Output = [u8; 16];
    type Pad = u128;
    type State = H::State;

    #[inline]
    fn begin(&self, nonce: &[u8], _: Internal) -> Result<(u128, H::State), Error> {
        Ok((Self::extended(nonce)?, self.hash.start()))
    }

    #[inline]
    fn absorb(&self, state: &mut H::State, data: &[u8]) {
        self.hash.update(state, data);
    }

    #[inline]
    fn end(&self, nonce: u128, state: H::State) -> Block {
        self.mask(nonce, self.hash.finish(state))
    }

    #[inline]
    fn compute(&self, nonce: &[u8], message: &[u8]) -> Result<Block, Error> {
        Ok(self.mask(Self::extended(nonce)?, self.hash.hash(message)))
    }

    fn split(&self, _: Internal) -> Option<&dyn Split<H::State>> {
        self.hash.split(Internal)
    }
}
