//! What goes on OpenSSL's error queue: a reason that a program can test, and a sentence.

use std::ffi::CStr;
use std::fmt;

pub enum Error {
    Library(unimac::Error),
    /// The parameter of this name has the wrong type.
    Parameter(String),
    Buffer,
    Cipher,
    NoKey,
    NoNonce,
    SharedNonce,
    NoMessage,
    Internal,
}

#[derive(Clone, Copy)]
pub enum Reason {
    Argument = 1,
    Order = 2,
    Internal = 3,
}

impl Reason {
    pub const fn text(self) -> &'static CStr {
        match self {
            Self::Argument => c"invalid argument",
            Self::Order => c"calls out of order",
            Self::Internal => c"internal error",
        }
    }
}

impl Error {
    pub fn reason(&self) -> Reason {
        match self {
            Self::Library(_) | Self::Parameter(_) | Self::Buffer | Self::Cipher => Reason::Argument,
            Self::NoKey | Self::NoNonce | Self::SharedNonce | Self::NoMessage => Reason::Order,
            Self::Internal => Reason::Internal,
        }
    }
}

impl From<unimac::Error> for Error {
    fn from(error: unimac::Error) -> Self {
        Self::Library(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Library(error) => return error.fmt(f),
            Self::Parameter(name) => return write!(f, "the parameter '{name}' has the wrong type"),
            Self::Buffer => "a buffer is null or has an impossible length",
            Self::Cipher => "the parameter 'cipher' may only name AES with the key's own size",
            Self::NoKey => "no key is set",
            Self::NoNonce => "each message needs a new nonce; set the parameter 'iv'",
            Self::SharedNonce => {
                "a copy of this context has tagged another message with this nonce; set 'iv' on each"
            }
            Self::NoMessage => "no message is open; call EVP_MAC_init",
            Self::Internal => "this is a bug in unimac",
        })
    }
}
