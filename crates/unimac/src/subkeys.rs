//! The key derivation of this project's own formats, which `docs/own-macs.md` defines.

use crate::cipher::Aes;
use crate::lengths::exact_key;
use crate::secret::Secret;
use crate::{Backend, Block, Error};

pub struct Subkeys {
    cipher: Aes,
    /// The algorithm's name, padded with zeros to 10 bytes, and then zeros.
    name: Block,
}

impl Subkeys {
    pub fn new(name: &str, key: &[u8], backend: Backend) -> Result<Self, Error> {
        let mut padded = [0; 16];
        padded[..10][..name.len()].copy_from_slice(name.as_bytes());
        Ok(Self { cipher: Aes::new_128(exact_key(key)?, backend), name: padded })
    }

    pub fn backend(&self) -> Backend {
        self.cipher.backend()
    }

    /// The stream S(`purpose`, `index`). Each call of the result fills a buffer with its next bytes.
    pub fn stream(&self, purpose: u8, index: u8) -> impl FnMut(&mut [u8]) {
        let mut input = self.name;
        input[10..12].copy_from_slice(&[purpose, index]);
        const LEN: usize = 128;
        let (mut blocks, mut used) = (Secret::<[Block; LEN / 16]>::blank(), 0);
        move |mut buffer| {
            while !buffer.is_empty() {
                if used % LEN == 0 {
                    for (block, counter) in blocks.iter_mut().zip((used / 16) as u32..) {
                        *block = input;
                        block[12..].copy_from_slice(&counter.to_be_bytes());
                    }
                    self.cipher.encrypt_all(&mut *blocks);
                }
                let ready = &blocks.as_flattened()[used % LEN..];
                let piece;
                (piece, buffer) = buffer.split_at_mut(buffer.len().min(ready.len()));
                piece.copy_from_slice(&ready[..piece.len()]);
                used += piece.len();
            }
        }
    }

    /// The ciphers of the pad's first `N` blocks.
    pub fn pad_ciphers<const N: usize>(&self) -> [Aes; N] {
        let (mut stream, mut key) = (self.stream(0, 0), Secret::<Block>::blank());
        core::array::from_fn(|_| {
            stream(&mut *key);
            Aes::new_128(&key, self.backend())
        })
    }
}
