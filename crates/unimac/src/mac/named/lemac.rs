use super::define::named_macs;
use crate::construction::Ewcdm;
use crate::hash::{DelayedHash, LeMacTreeHash, PetitMacHash};
use crate::lengths::exact_key;
use crate::mac::sealed::Named;
use crate::{Backend, Error, Lengths};

named_macs! {
    /// `lemac`: LeMac (Bariant et al., ToSC 2024(2)), as corrected in ToSC 2025(1).
    ///
    /// Key, nonce and tag have 16 bytes. Its security is heuristic.
    LeMac(Ewcdm<DelayedHash<2>>), key: "16";

    /// `lemac0`: LeMac as first printed, for tags made before the correction of October 2024.
    LeMac0(Ewcdm<DelayedHash<1>>), key: "16";

    /// `petitmac`: LeMac's sibling with a small state, for small machines.
    ///
    /// Key, nonce and tag have 16 bytes. Its security is heuristic.
    PetitMac(Ewcdm<PetitMacHash>), key: "16";

    /// `lemac-tree`: LeMac in a mode that fills wide registers and many threads, for long
    /// messages.
    ///
    /// Key, nonce and tag have 16 bytes. The mode is this project's and has had no outside review.
    LeMacTree(Ewcdm<LeMacTreeHash>), key: "16";
}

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
lemac_family!(DelayedHash<2>, DelayedHash<1>, PetitMacHash, LeMacTreeHash);
