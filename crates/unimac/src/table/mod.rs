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
const HMAC: Facts = Facts { bound: "about 2^-256", reuse: "takes no nonce" };

/// A Wegman–Carter MAC.
const fn padded(bound: &'static str) -> Facts {
    Facts { bound, reuse: "allows forgeries" }
}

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
    row::<HmacSha256>("hmac-sha256", Standard, HMAC).usual_key_len(32),
];
