//! AES (FIPS 197) on the chosen back end.

use crate::backend::kernel::aes::{self, Schedule};
use crate::secret::Secret;
use crate::{Backend, Block, Error, Lengths};

/// An expanded AES key, for encryption.
#[derive(Clone, Debug)]
pub struct Aes {
    schedule: Secret<Schedule>,
    backend: Backend,
}

impl Aes {
    /// AES-128, -192 or -256, by the length of `key`.
    pub fn new(key: &[u8], backend: Backend) -> Result<Self, Error> {
        Lengths::AES_KEY.check_key(key)?;
        Ok(Self { schedule: Secret(aes::expand(backend, key)), backend })
    }

    pub fn new_128(key: &Block, backend: Backend) -> Self {
        Self { schedule: Secret(aes::expand(backend, key)), backend }
    }

    #[inline]
    pub fn backend(&self) -> Backend {
        self.backend
    }

    #[inline]
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    #[inline]
    pub fn encrypt(&self, mut block: Block) -> Block {
        aes::encrypt_one(self.backend, &self.schedule, &mut block);
        block
    }

    /// [`encrypt`](Self::encrypt), for a block that is put together from integers.
    #[inline]
    pub fn encrypt_nonce(&self, mut block: Block) -> Block {
        aes::encrypt_words(self.backend, &self.schedule, &mut block);
        block
    }

    /// Encrypts independent blocks, overlapping their latencies.
    #[inline]
    pub fn encrypt_all(&self, blocks: &mut [Block]) {
        aes::encrypt_all(self.backend, &self.schedule, blocks);
    }

    /// The subkeys E(`input(0)`), E(`input(1)`), …
    pub fn derive<const N: usize>(&self, input: impl Fn(u64) -> Block) -> Secret<[Block; N]> {
        let mut blocks = Secret(core::array::from_fn(|i| input(i as u64)));
        self.encrypt_all(&mut *blocks);
        blocks
    }
}

#[cfg(test)]
mod tests {
    use ::aes::cipher::{BlockCipherEncrypt, KeyInit, consts::U16};
    use std::vec::Vec;

    use super::*;

    fn agrees_with<Peer: KeyInit + BlockCipherEncrypt<BlockSize = U16>>() {
        let mut rng = fastrand::Rng::with_seed(197);
        for (backend, count) in Backend::available().flat_map(|b| (1..70).map(move |n| (b, n))) {
            let key: Vec<u8> = (0..Peer::key_size()).map(|_| rng.u8(..)).collect();
            let (ours, peer) =
                (Aes::new(&key, backend).unwrap(), Peer::new_from_slice(&key).unwrap());
            let plain: Vec<Block> = (0..count).map(|_| rng.u128(..).to_le_bytes()).collect();
            let mut expected = plain.clone();
            expected.iter_mut().for_each(|block| peer.encrypt_block(block.into()));

            let mut blocks = plain.clone();
            ours.encrypt_all(&mut blocks);
            assert_eq!(blocks, expected, "{backend}");
            assert_eq!(ours.encrypt(plain[0]), expected[0], "{backend}");
            assert_eq!(ours.encrypt_nonce(plain[0]), expected[0], "{backend}");
        }
    }

    #[test]
    fn agrees_with_the_aes_crate() {
        agrees_with::<::aes::Aes128>();
        agrees_with::<::aes::Aes192>();
        agrees_with::<::aes::Aes256>();
    }
}
