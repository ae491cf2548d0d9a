use crate::construction::Ewcdm;
use crate::hash::{LeMacHash, LeMacTreeHash, PetitMacHash};
use crate::lengths::exact_key;
use crate::mac::sealed::Named;
use crate::{Backend, Error, Lengths};

/// `lemac`: LeMac (Bariant et al., ToSC 2024(2)), as corrected in ToSC 2025(1).
///
/// Key, nonce and tag have 16 bytes. Its security is heuristic.
pub type LeMac = Ewcdm<LeMacHash<2>>;

/// `lemac0`: LeMac as first printed, for tags made before the correction of October 2024.
pub type LeMac0 = Ewcdm<LeMacHash<1>>;

/// `petitmac`: LeMac's sibling with a small state, for small machines.
///
/// Key, nonce and tag have 16 bytes. Its security is heuristic.
pub type PetitMac = Ewcdm<PetitMacHash>;

/// `lemac-tree`: LeMac in a mode that fills wide registers and many threads, for long
/// messages.
///
/// Key, nonce and tag have 16 bytes. The mode is this project's and has had no outside review.
pub type LeMacTree = Ewcdm<LeMacTreeHash>;

macro_rules! lemac_family {
    ($($hash:ty),*) => {$(
        impl Named for Ewcdm<$hash> {
            const KEY_LENGTHS: Lengths = Lengths::exactly(16);
            const NONCE_LENGTHS: Lengths = Lengths::exactly(16);

            fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
                Ok(Self::from_derived(<$hash>::derive(exact_key(key)?, backend)))
            }
        }
    )*};
}
lemac_family!(LeMacHash<2>, LeMacHash<1>, PetitMacHash, LeMacTreeHash);
