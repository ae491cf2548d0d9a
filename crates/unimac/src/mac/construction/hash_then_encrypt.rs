use crate::cipher::Aes;
use crate::hash::UniversalHash;
use crate::lengths::exact_nonce;
use crate::mac::sealed::Core;
use crate::split::{Internal, Split};
use crate::{Backend, Block, Error, Mac};

/// tag = E(H(message)), with no nonce.
///
/// It asks least of the hash, and is secure up to the birthday bound: after q tags, an attacker's
/// advantage is about q²·ε. A collision of tags shows a collision of the hash, which for a polynomial
/// hash gives away its key.
#[derive(Clone, Debug)]
pub struct HashThenEncrypt<H> {
    hash: H,
    cipher: Aes,
}

impl<H: UniversalHash<Digest = [u8; 16]>> HashThenEncrypt<H> {
    /// Takes the AES key of E.
    pub fn new(hash: H, tag_key: &[u8]) -> Result<Self, Error> {
        Ok(Self::with_cipher(hash, Aes::new(tag_key, Backend::selected()?)?))
    }

    pub(crate) fn with_cipher(hash: H, cipher: Aes) -> Self {
        Self { hash, cipher }
    }
}

impl<H: UniversalHash<Digest = [u8; 16]>> Mac for HashThenEncrypt<H> {}

#[doc(hidden)]
impl<H: UniversalHash<Digest = [u8; 16]>> Core for HashThenEncrypt<H> {
    type Output = [u8; 16];
    type Pad = ();
    type State = H::State;

    fn begin(&self, nonce: &[u8], _: Internal) -> Result<((), H::State), Error> {
        exact_nonce::<0>(nonce).map(|_| ((), self.hash.start()))
    }

    fn absorb(&self, state: &mut H::State, data: &[u8]) {
        self.hash.update(state, data);
    }

    fn end(&self, (): (), state: H::State) -> Block {
        self.cipher.encrypt(self.hash.finish(state))
    }

    fn compute(&self, nonce: &[u8], message: &[u8]) -> Result<Block, Error> {
        exact_nonce::<0>(nonce).map(|_| self.cipher.encrypt(self.hash.hash(message)))
    }

    fn split(&self, _: Internal) -> Option<&dyn Split<H::State>> {
        self.hash.split(Internal)
    }
}
