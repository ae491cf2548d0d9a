//! The public members of the families that are written once, over their parameters.

use super::{
    DelayedHash, DeltaUniversal, GROUP, Outer, Outers, Polynomial128, Uhash, UniversalHash, Vhash,
    XorUniversal,
};
use crate::cipher::Aes;
use crate::keyed::constructors;
use crate::lengths::exact_key;
use crate::split::{Internal, Split};

macro_rules! instances {
    (
        key: $lengths:literal, |$key:ident, $backend:ident| $expand:expr, differences: $group:tt;
        $($(#[doc = $doc:literal])+ $name:ident($inner:ty) -> $len:literal;)*
    ) => {$(
        $(#[doc = $doc])+
        #[derive(Clone, Debug)]
        pub struct $name($inner);

        constructors!($name, $lengths, |$key, $backend| Ok(Self($expand)));
        instances!(@$group $name($inner));

        impl UniversalHash for $name {
            type Digest = [u8; $len];
            type State = <$inner as UniversalHash>::State;

            #[inline]
            fn start(&self) -> Self::State {
                self.0.start()
            }

            #[inline]
            fn update(&self, state: &mut Self::State, data: &[u8]) {
                self.0.update(state, data);
            }

            #[inline]
            fn finish(&self, state: Self::State) -> Self::Digest {
                self.0.finish(state)
            }

            #[inline]
            fn hash(&self, message: &[u8]) -> Self::Digest {
                self.0.hash(message)
            }

            #[doc(hidden)]
            #[inline]
            fn ewcdm(&self, message: &[u8], outer: &Outer<'_>, tag: &mut Self::Digest) -> bool {
                self.0.ewcdm(message, outer, tag)
            }

            #[doc(hidden)]
            #[inline]
            fn ewcdm_group(&self, messages: &[&[u8]; GROUP], outer: &Outers<'_>, tags: &mut [Self::Digest; GROUP]) -> bool {
                self.0.ewcdm_group(messages, outer, tags)
            }

            #[doc(hidden)]
            #[inline]
            fn split(&self, _: Internal) -> Option<&dyn Split<Self::State>> {
                self.0.split(Internal)
            }
        }
    )*};
    (@xor $name:ident($inner:ty)) => {
        impl XorUniversal for $name {}
    };
    (@sum $name:ident($inner:ty)) => {
        impl DeltaUniversal for $name {
            #[inline]
            fn add(a: Self::Digest, b: Self::Digest) -> Self::Digest {
                <$inner>::add(a, b)
            }
        }
    };
}

instances! {
    key: "16", |key, backend| DelayedHash::derive(exact_key(key)?, backend).0, differences: xor;

    /// The hash of LeMac, with its finalisation.
    ///
    /// That it is almost XOR-universal is a heuristic from differential trails, not a theorem.
    LeMacHash(DelayedHash<2>) -> 16;
}

instances! {
    key: "16", |key, backend| Uhash::derive(exact_key(key)?, backend).0, differences: xor;

    /// UHASH-32 (RFC 4418, section 5), with ε about 2^−30.
    Uhash32(Uhash<4, 1>) -> 4;
    /// UHASH-64, with ε about 2^−60.
    Uhash64(Uhash<8, 2>) -> 8;
    /// UHASH-96, with ε about 2^−90.
    Uhash96(Uhash<12, 3>) -> 12;
    /// UHASH-128, with ε about 2^−120.
    Uhash128(Uhash<16, 4>) -> 16;
}

instances! {
    key: "16, 24 or 32", |key, backend| Vhash::derive(&Aes::new(key, backend)?), differences: sum;

    /// VHASH-64 (draft-krovetz-vmac-01, section 5), with ε about 2^−60 for addition modulo 2^64.
    Vhash64(Vhash<8, 1>) -> 8;
    /// VHASH-128, with ε about 2^−120 for addition modulo 2^64 in each half.
    Vhash128(Vhash<16, 2>) -> 16;
}

instances! {
    key: "16", |key, backend| Polynomial128::derive(exact_key(key)?, backend), differences: xor;

    /// POLYVAL (RFC 8452, section 3). Its key is H.
    ///
    /// As a [`UniversalHash`] it pads the message with zeros and appends its length, as AES-GCM-SIV
    /// does to associated data. On n blocks it then has ε = (n + 1) / 2^128.
    Polyval(Polynomial128<false>) -> 16;
    /// GHASH (NIST SP 800-38D, section 6.4), which is to AES-GCM as [`Polyval`] is to AES-GCM-SIV.
    Ghash(Polynomial128<true>) -> 16;
}

impl Polyval {
    /// The bare function of the standard, with no padding and no length. It is universal only among
    /// inputs of one length: zero blocks in front change nothing.
    pub fn hash_blocks(&self, blocks: &[[u8; 16]]) -> [u8; 16] {
        self.0.hash_blocks(blocks)
    }
}

impl Ghash {
    /// As [`Polyval::hash_blocks`].
    pub fn hash_blocks(&self, blocks: &[[u8; 16]]) -> [u8; 16] {
        self.0.hash_blocks(blocks)
    }
}
