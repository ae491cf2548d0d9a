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

static TABLE: &[Algorithm] = &[
    row::<LeMacTree>("lemac-tree", Unreviewed, LEMAC),
    row::<LeMac>("lemac", Published, LEMAC),
    row::<LeMac0>("lemac0", Legacy, LEMAC),
    row::<PetitMac>("petitmac", Published, LEMAC),
    row::<HmacSha256>("hmac-sha256", Standard, HMAC).usual_key_len(32),
];
