//! The `int` that a function returns.

use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use unimac::Error;

/// `UNIMAC_ERROR_*` in the header. A number never changes its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure(c_int);

pub type Result<T = ()> = std::result::Result<T, Failure>;

macro_rules! failures {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        impl Failure {
            $(pub const $name: Self = Self($code);)*
        }

        fn describe(status: c_int) -> &'static CStr {
            match status {
                0 => c"success",
                $($code => $text,)*
                _ => c"unknown status",
            }
        }

        #[test]
        fn the_header_has_the_same_codes() {
            let declared = include_str!("../include/unimac.h")
                .lines()
                .filter_map(|line| line.trim().strip_prefix("UNIMAC_ERROR_")?.split([',', '/']).next())
                .map(str::trim);
            assert_eq!(Vec::from_iter(declared), [$(concat!(stringify!($name), " = ", $code)),*]);
        }
    };
}

failures! {
    MISMATCH = 1, c"the tag does not match";
    NULL = 2, c"a pointer is null";
    ALGORITHM = 3, c"unknown algorithm";
    KEY_LENGTH = 4, c"the algorithm takes no key or secret of this length";
    NONCE = 5, c"the algorithm takes no nonce of this length or value";
    TAG_LENGTH = 6, c"the tag does not have the algorithm's full length";
    LENGTH = 7, c"the data has a length that the call cannot take";
    STREAM_ENDED = 8, c"the stream has finished or failed; begin another, with a new nonce";
    BACKEND = 9, c"UNIMAC_BACKEND names no back end that this CPU can run";
    RANDOM = 10, c"the operating system gave no random bytes";
    OVERLAP = 11, c"the tweak overlaps the data";
    NONCES_SPENT = 12, c"the sequence number repeats or goes back; change the key";
    INTERNAL = 13, c"internal error: this is a bug in unimac";
    REPLAYED = 14, c"the packet is a repeat of one that was taken before";
    STALE = 15, c"the packet is stale: 2,048 or more behind the newest";
    FORKED = 16, c"the channel belongs to the parent process; make one with a new session";
    LEGACY = 17, c"a channel takes no legacy algorithm; use another, such as umac128";
    SESSION_LENGTH = 18, c"the session must have at least 16 bytes";
    ROLE = 19, c"the role must be UNIMAC_INITIATOR or UNIMAC_RESPONDER";
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Mismatch => Self::MISMATCH,
            Error::UnknownAlgorithm => Self::ALGORITHM,
            Error::KeyLength { .. } | Error::SecretLength { .. } => Self::KEY_LENGTH,
            Error::NonceLength { .. } | Error::NonceTopBit => Self::NONCE,
            Error::TooLong { .. }
            | Error::TooShort { .. }
            | Error::SectorLength { .. }
            | Error::NotWhole { .. } => Self::LENGTH,
            Error::TagLength { .. } => Self::TAG_LENGTH,
            Error::UnknownBackend | Error::UnsupportedBackend => Self::BACKEND,
            Error::NoncesSpent => Self::NONCES_SPENT,
            Error::Random => Self::RANDOM,
            Error::Replayed => Self::REPLAYED,
            Error::Forked => Self::FORKED,
            Error::Stale => Self::STALE,
            Error::LegacyAlgorithm => Self::LEGACY,
            Error::SessionLength { .. } => Self::SESSION_LENGTH,
            _ => Self::INTERNAL,
        }
    }
}

/// Runs the body of an exported function. Keys are immutable, and a stream is out of its handle
/// while it changes, so a panic leaves nothing half done.
#[inline(always)]
pub fn guard(body: impl FnOnce() -> Result) -> c_int {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => 0,
        Ok(Err(failure)) => failure.0,
        Err(_) => Failure::INTERNAL.0,
    }
}

#[unsafe(no_mangle)]
extern "C" fn unimac_strerror(status: c_int) -> *const c_char {
    describe(status).as_ptr()
}

#[test]
fn a_panic_becomes_a_status() {
    assert_eq!(guard(|| panic!("on purpose")), Failure::INTERNAL.0);
}
