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

const RAIJU: Facts =
    Facts { bound: "about (L / 512 + 2) / 2^127", reuse: "a few weaken the bound gradually" };

/// A Wegman–Carter MAC.
const fn padded(bound: &'static str) -> Facts {
    Facts { bound, reuse: "allows forgeries" }
}

const fn nonceless(bound: &'static str) -> Facts {
    Facts { bound, reuse: "takes no nonce" }
}

/// [`Algorithm::forgery_bound`] says what the letters in a bound mean.
static TABLE: &[Algorithm] = &[
    row::<LeMacTree>("lemac-tree", Unreviewed, LEMAC),
    row::<LeMac>("lemac", Published, LEMAC),
    row::<LeMac0>("lemac0", Legacy, LEMAC),
    row::<PetitMac>("petitmac", Published, LEMAC),
    row::<Umac32>("umac32", Legacy, padded("2^-30")).usual_nonce_len(16),
    row::<Umac64>("umac64", Standard, padded("2^-60")).usual_nonce_len(16),
    row::<Umac96>("umac96", Standard, padded("2^-90")).usual_nonce_len(16),
    row::<Umac128>("umac128", Standard, padded("2^-120")).usual_nonce_len(16),
    // For VMAC and `raiju`, any 15 bytes are a nonce, but not any 16.
    row::<Vmac64>("vmac64", Standard, padded("2^-60")).usual_nonce_len(15),
    row::<Vmac128>("vmac128", Standard, padded("2^-120")).usual_nonce_len(15),
    row::<Gmac>("gmac", Standard, padded("(L + 1) / 2^128")).usual_nonce_len(12),
    row::<Poly1305Aes>("poly1305-aes", Standard, padded("14 L / 2^106")),
    row::<Cmac>("cmac", Standard, nonceless("about (q L)^2 / 2^128")),
    row::<Pmac>("pmac", Standard, nonceless("about (q L)^2 / 2^128")),
    row::<LightMac>("lightmac", Standard, nonceless("about q^2 / 2^128")),
    row::<Sqh32>("sqh32", Legacy, padded("6 J / 2^32")),
    row::<Sqh64>("sqh64", Unreviewed, padded("6 J / 2^64")),
    row::<Sqh96>("sqh96", Unreviewed, padded("6 J / 2^96")),
    row::<Sqh128>("sqh128", Unreviewed, padded("6 J / 2^128")),
    row::<Sqh160>("sqh160", Unreviewed, padded("6 J / 2^160")),
    row::<Sqhe96>("sqhe96", Unreviewed, padded("about J / 2^75, sketched")),
    row::<Mmh32>("mmh32", Legacy, padded("6 J / 2^32")),
    row::<Mmh96>("mmh96", Unreviewed, padded("6.25 J / 2^90")),
    row::<Matrix32>("matrix32", Legacy, padded("about (4 L + 2) / 2^32")),
    row::<Matrix64>("matrix64", Unreviewed, padded("about (2 L + 1) / 2^64")),
    row::<Matrix128>("matrix128", Unreviewed, padded("about (L + 1) / 2^128")),
    row::<Field32>("field32", Legacy, padded("about (4 L + 2) / 2^32")),
    row::<Field64>("field64", Unreviewed, padded("about (2 L + 1) / 2^64")),
    row::<Field128>("field128", Unreviewed, padded("about (L + 1) / 2^128")),
    row::<HmacSha256>("hmac-sha256", Standard, nonceless("about 2^-256")).usual_key_len(32),
    row::<Raiju>("raiju", Unreviewed, RAIJU).usual_nonce_len(15),
];
