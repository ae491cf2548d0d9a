//! EliHash, the hash of EliMAC (Dobraunig, Mennink and Neves, ToSC 2023), in an instance of our own,
//! which `docs/own-macs.md` defines.

use crate::backend::kernel::elihash::{self as kernel, Key};
use crate::buffer::padded_block;
use crate::cipher::Aes;
use crate::keyed::constructors;
use crate::lengths::exact_key;
use crate::secret::Secret;
use crate::{Block, Error};

/// The masks that a key holds. A block after those costs eleven AES rounds instead of four.
const STORED_MASKS: usize = 1024;

/// With its padding, a message has fewer than 2^32 blocks.
const MOST_BYTES: u64 = 16 * u32::MAX as u64 - 1;

/// EliHash: the XOR of I(H(K, i) ⊕ M_i) over the blocks M_i, where H and I are AES cut to seven and to
/// four rounds. It is for study.
///
/// The construction is that of Dobraunig, Mennink and Neves. **The instance is this project's**: it is not
/// EliMAC, and is not known to give its designers' digests. That it is almost XOR-universal, with ε about
/// 2^−113, is a heuristic.
#[derive(Clone, Debug)]
pub struct EliHash {
    h: Aes,
    i: Aes,
    masks: Secret<[Block; STORED_MASKS]>,
}

constructors!(EliHash, "16", |key, backend| {
    let [h, i] = [exact_key(key)?, &[0; 16]].map(|key| Aes::new_128(key, backend));
    let mut hash = Self { h, i, masks: Secret::blank() };
    kernel::fill(backend, hash.h.schedule(), &mut *hash.masks);
    Ok(hash)
});

impl EliHash {
    /// The digest of a message of less than 2^36 − 16 bytes.
    pub fn hash(&self, message: &[u8]) -> Result<[u8; 16], Error> {
        let most = usize::try_from(MOST_BYTES).unwrap_or(usize::MAX);
        if message.len() > most {
            return Err(Error::TooLong { found: message.len(), most });
        }
        let (blocks, tail) = message.as_chunks();
        let key = Key { h: self.h.schedule(), i: self.i.schedule(), stored: &*self.masks };
        Ok(kernel::sum(self.h.backend(), key, blocks, &padded_block(tail, 0x80, 0)))
    }
}
