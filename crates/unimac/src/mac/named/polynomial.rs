//! GMAC and Poly1305-AES.

use super::define::named_macs;
use crate::buffer::read_le;
use crate::cipher::Aes;
use crate::construction::{PadFormat, WegmanCarter, WholeBlock};
use crate::hash::{Poly1305, Polynomial128};
use crate::lengths::exact_key;
use crate::mac::sealed::Named;
use crate::{Backend, Block, Error, Lengths};

named_macs! {
    /// `gmac`: AES-GCM with nothing to encrypt (NIST SP 800-38D).
    ///
    /// The key has 16, 24 or 32 bytes, and the tag 16. The nonce has any length but 0; 12 is usual and
    /// fastest, and at random allows 2^32 messages. **A repeated nonce gives away the hash key.**
    Gmac(WegmanCarter<Polynomial128<true>, GmacPad>), key: "16, 24 or 32";

    /// `poly1305-aes` (Bernstein, FSE 2005).
    ///
    /// The key is the AES key k and then r, 32 bytes in all. Nonce and tag have 16. **A repeated nonce
    /// gives away r.**
    Poly1305Aes(WegmanCarter<Poly1305>), key: "32";
}

/// GCM's block J_0. A nonce of an unusual length is hashed to make it.
#[derive(Clone, Debug)]
pub struct GmacPad(Polynomial128<true>);

impl PadFormat<16> for GmacPad {
    #[inline]
    fn input(&self, nonce: &[u8]) -> Result<Block, Error> {
        if nonce.len() == 12 {
            return Ok((read_le(nonce) | 1 << 120).to_le_bytes());
        }
        Gmac::NONCE_LENGTHS.check_nonce(nonce)?;
        Ok(self.0.close([0; 16], nonce, (8 * nonce.len() as u128).to_be_bytes()))
    }
}

impl Named for WegmanCarter<Polynomial128<true>, GmacPad> {
    const KEY_LENGTHS: Lengths = Lengths::AES_KEY;
    const NONCE_LENGTHS: Lengths = Lengths::at_least(1);

    fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
        let cipher = Aes::new(key, backend)?;
        let hash = Polynomial128::derive(&cipher.derive::<1>(|_| [0; 16])[0], backend);
        Ok(Self::with_format(hash.clone(), cipher, GmacPad(hash)))
    }
}

impl Named for WegmanCarter<Poly1305> {
    const KEY_LENGTHS: Lengths = Lengths::exactly(32);
    const NONCE_LENGTHS: Lengths = Lengths::exactly(16);

    fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
        let (k, r) = exact_key::<32>(key)?.split_at(16);
        let hash = Poly1305::with_backend(r, backend)?;
        Ok(Self::with_format(hash, Aes::new(k, backend)?, WholeBlock))
    }
}
