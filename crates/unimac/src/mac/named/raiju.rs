//! The MAC of RaijuHash, which `docs/raiju.md` restates.

use super::define::named_macs;
use crate::cipher::Aes;
use crate::construction::Nehtm;
use crate::hash::RaijuHash;
use crate::lengths::exact_key;
use crate::mac::sealed::Named;
use crate::{Backend, Error, Lengths};

named_macs! {
    /// `raiju`: the MAC of RaijuHash, version 1. Its bound has a proof, which has not been through
    /// peer review.
    ///
    /// Key and tag have 16 bytes. The nonce has 1 to 16, and if 16, its last byte is below 0x80: so
    /// **draw or count nonces of 15 bytes**. A key should see one nonce length.
    Raiju(Nehtm<RaijuHash>), key: "16";
}

impl Named for Nehtm<RaijuHash> {
    const KEY_LENGTHS: Lengths = Lengths::exactly(16);
    const NONCE_LENGTHS: Lengths = Self::NONCES;

    fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
        let cipher = Aes::new_128(exact_key(key)?, backend);
        let labelled = |label: &[u8; 8]| {
            let label = u128::from(u64::from_le_bytes(*label)) << 64;
            move |i| (label | u128::from(i)).to_le_bytes()
        };
        let hash_key = cipher.derive::<{ RaijuHash::KEY_BLOCKS }>(labelled(b"cmac_hsh"));
        let mask_key = cipher.derive::<1>(labelled(b"cmac_chp"));
        let hash = RaijuHash::with_backend(hash_key.as_flattened(), backend)?;
        Ok(Self::with_cipher(hash, Aes::new_128(&mask_key[0], backend)))
    }
}
