//! The MACs that are AES throughout. None takes a nonce, and their tags have 16 bytes.

use super::define::named_macs;
use crate::cipher::Aes;
use crate::construction::HashThenEncrypt;
use crate::hash::{CbcHash, LightMacHash, PmacHash};
use crate::lengths::exact_key;
use crate::mac::sealed::Named;
use crate::{Backend, Error, Lengths};

named_macs! {
    /// `cmac` (NIST SP 800-38B), with an AES key of 16, 24 or 32 bytes. It takes no nonce.
    Cmac(HashThenEncrypt<CbcHash>), key: "16, 24 or 32";

    /// `pmac` (Black and Rogaway, Eurocrypt 2002), with an AES key of 16, 24 or 32 bytes. It takes no
    /// nonce, and agrees with RustCrypto's `pmac`, which calls it PMAC1.
    Pmac(HashThenEncrypt<PmacHash>), key: "16, 24 or 32";

    /// `lightmac` (Luykx et al., FSE 2016), with a 64-bit counter. The key is the two AES-128 keys
    /// K₁ ‖ K₂. It takes no nonce.
    LightMac(HashThenEncrypt<LightMacHash>), key: "32";
}

/// These two have proofs of their own, which let one key serve the hash and the last encryption.
macro_rules! with_one_key {
    ($($hash:ty),*) => {$(
        impl Named for HashThenEncrypt<$hash> {
            const KEY_LENGTHS: Lengths = Lengths::AES_KEY;
            const NONCE_LENGTHS: Lengths = Lengths::exactly(0);

            fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
                let cipher = Aes::new(key, backend)?;
                Ok(Self::with_cipher(<$hash>::derive(cipher.clone()), cipher))
            }
        }
    )*};
}
with_one_key!(CbcHash, PmacHash);

impl Named for HashThenEncrypt<LightMacHash> {
    const KEY_LENGTHS: Lengths = Lengths::exactly(32);
    const NONCE_LENGTHS: Lengths = Lengths::exactly(0);

    fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
        let (first, second) = exact_key::<32>(key)?.split_at(16);
        Ok(Self::with_cipher(
            LightMacHash::derive(Aes::new(first, backend)?),
            Aes::new(second, backend)?,
        ))
    }
}
