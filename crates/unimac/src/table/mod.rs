//! The one list of algorithms. Every front end, test and benchmark reads it.

mod algorithm;
#[cfg(feature = "alloc")]
mod key;

pub use algorithm::{Algorithm, Status};
use algorithm::{Facts, row};
#[cfg(feature = "alloc")]
pub use key::Key;

use Status::{Legacy, Published, Standard, Unreviewed};

use crate::mac::named::*;
use crate::mac::sealed::Named;

/// A MAC that has a row in the table. This finds the row with no allocator, and links no other MAC.
pub trait Listed: Named {
    #[doc(hidden)]
    const ROW: Algorithm;
}

macro_rules! table {
    ($($mac:ident: row $facts:tt $(.$more:ident($value:literal))*,)*) => {
        $(impl Listed for $mac {
            const ROW: Algorithm = row::<Self> $facts $(.$more($value))*;
        })*
        static TABLE: &[Algorithm] = &[$($mac::ROW),*];
    };
}

const LEMAC: Facts = Facts {
    bound: "about 2^-128, heuristic",
    reuse: "safe up to about 2^64 tags",
    survives_reuse: true,
};

const RAIJU: Facts = Facts {
    bound: "about (L / 512 + 2) / 2^127",
    reuse: "a few weaken the bound gradually",
    survives_reuse: false,
};

/// A Wegman–Carter MAC.
const fn padded(bound: &'static str) -> Facts {
    Facts { bound, reuse: "allows forgeries", survives_reuse: false }
}

const fn nonceless(bound: &'static str) -> Facts {
    Facts { bound, reuse: "takes no nonce", survives_reuse: true }
}

// `Algorithm::forgery_bound` says what the letters in a bound mean.
table! {
    LeMacTree: row("lemac-tree", Unreviewed, LEMAC),
    LeMac: row("lemac", Published, LEMAC),
    LeMac0: row("lemac0", Legacy, LEMAC),
    PetitMac: row("petitmac", Published, LEMAC),
    Umac32: row("umac32", Legacy, padded("2^-30")).usual_nonce_len(16),
    Umac64: row("umac64", Standard, padded("2^-60")).usual_nonce_len(16),
    Umac96: row("umac96", Standard, padded("2^-90")).usual_nonce_len(16),
    Umac128: row("umac128", Standard, padded("2^-120")).usual_nonce_len(16),
    // For VMAC and `raiju`, any 15 bytes are a nonce, but not any 16.
    Vmac64: row("vmac64", Standard, padded("2^-60")).usual_nonce_len(15),
    Vmac128: row("vmac128", Standard, padded("2^-120")).usual_nonce_len(15),
    Gmac: row("gmac", Standard, padded("(L + 1) / 2^128")).usual_nonce_len(12),
    Poly1305Aes: row("poly1305-aes", Standard, padded("14 L / 2^106")),
    Cmac: row("cmac", Standard, nonceless("about (q L)^2 / 2^128")),
    Pmac: row("pmac", Standard, nonceless("about (q L)^2 / 2^128")),
    LightMac: row("lightmac", Standard, nonceless("about q^2 / 2^128")),
    Sqh32: row("sqh32", Legacy, padded("6 J / 2^32")),
    Sqh64: row("sqh64", Unreviewed, padded("6 J / 2^64")),
    Sqh96: row("sqh96", Unreviewed, padded("6 J / 2^96")),
    Sqh128: row("sqh128", Unreviewed, padded("6 J / 2^128")),
    Sqh160: row("sqh160", Unreviewed, padded("6 J / 2^160")),
    Sqhe96: row("sqhe96", Unreviewed, padded("about J / 2^75, sketched")),
    Mmh32: row("mmh32", Legacy, padded("6 J / 2^32")),
    Mmh96: row("mmh96", Unreviewed, padded("6.25 J / 2^90")),
    Matrix32: row("matrix32", Legacy, padded("about (4 L + 2) / 2^32")),
    Matrix64: row("matrix64", Unreviewed, padded("about (2 L + 1) / 2^64")),
    Matrix128: row("matrix128", Unreviewed, padded("about (L + 1) / 2^128")),
    Field32: row("field32", Legacy, padded("about (4 L + 2) / 2^32")),
    Field64: row("field64", Unreviewed, padded("about (2 L + 1) / 2^64")),
    Field128: row("field128", Unreviewed, padded("about (L + 1) / 2^128")),
    HmacSha256: row("hmac-sha256", Standard, nonceless("about 2^-256")).usual_key_len(32),
    Raiju: row("raiju", Unreviewed, RAIJU).usual_nonce_len(15),
}
