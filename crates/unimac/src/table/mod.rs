//! The one list of algorithms. Every front end, test and benchmark reads it.

mod algorithm;
mod key;

pub use algorithm::{Algorithm, Status};
use algorithm::{Facts, row};
pub use key::Key;

use Status::{Legacy, Published, Standard, Unreviewed};

use crate::mac::named::*;

const LEMAC: Facts =
    Facts { bound: "about 2^-128, heuristic", reuse: "safe up to about 2^64 tags" };

/// A Wegman–Carter MAC.
const fn padded(bound: &'static str) -> Facts {
    Facts { bound, reuse: "allows forgeries" }
}

const fn nonceless(bound: &'static str) -> Facts {
    Facts { bound, reuse: "takes no nonce" }
}

/// In a bound, L is the length of the message in blocks of 16 bytes, and q the number of tags seen.
static TABLE: &[Algorithm] = &[
    row::<LeMacTree>("lemac-tree", Unreviewed, LEMAC),
    row::<LeMac>("lemac", Published, LEMAC),
    row::<LeMac0>("lemac0", Legacy, LEMAC),
    row::<PetitMac>("petitmac", Published, LEMAC),
    row::<Umac32>("umac32", Legacy, padded("2^-30")).usual_nonce_len(16),
    row::<Umac64>("umac64", Standard, padded("2^-60")).usual_nonce_len(16),
    row::<Umac96>("umac96", Standard, padded("2^-90")).usual_nonce_len(16),
    row::<Umac128>("umac128", Standard, padded("2^-120")).usual_nonce_len(16),
    // Any 15 bytes are a nonce, but not any 16.
    row::<Vmac64>("vmac64", Standard, padded("2^-60")).usual_nonce_len(15),
    row::<Vmac128>("vmac128", Standard, padded("2^-120")).usual_nonce_len(15),
    row::<Gmac>("gmac", Standard, padded("(L + 1) / 2^128")).usual_nonce_len(12),
    row::<Poly1305Aes>("poly1305-aes", Standard, padded("14 L / 2^106")),
    row::<Cmac>("cmac", Standard, nonceless("about (q L)^2 / 2^128")),
    row::<Pmac>("pmac", Standard, nonceless("about (q L)^2 / 2^128")),
    row::<LightMac>("lightmac", Standard, nonceless("about q^2 / 2^128")),
    row::<HmacSha256>("hmac-sha256", Standard, nonceless("about 2^-256")).usual_key_len(32),
];
