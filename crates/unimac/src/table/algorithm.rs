//! A row of the table.

use core::fmt;
use core::str::FromStr;

use super::TABLE;
#[cfg(feature = "alloc")]
use super::key::{self, Expand};
use crate::mac::sealed::Named;
use crate::{Error, Lengths};

/// How much scrutiny an algorithm has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It has a public specification and a proof.
    Standard,
    /// It is peer-reviewed, and its security is heuristic.
    Published,
    /// It has not been through peer review: a new design, or this project's mode or encoding of a
    /// published hash.
    Unreviewed,
    /// It is superseded, or its tag is too short for new use.
    Legacy,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Standard => "standard",
            Self::Published => "published",
            Self::Unreviewed => "unreviewed",
            Self::Legacy => "legacy",
        })
    }
}

/// What is known of a MAC. Get one from [`Algorithm::all`], or by parsing its name.
///
/// ```
/// let algorithm: unimac::Algorithm = "lemac".parse()?;
/// assert_eq!(algorithm.tag_len(), 16);
/// # Ok::<(), unimac::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Algorithm {
    name: &'static str,
    status: Status,
    facts: Facts,
    key_lengths: Lengths,
    nonce_lengths: Lengths,
    key_len: u8,
    nonce_len: u8,
    tag_len: u8,
    #[cfg(feature = "alloc")]
    pub(super) expand: Expand,
}

#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub bound: &'static str,
    pub reuse: &'static str,
    #[cfg_attr(not(feature = "std"), allow(dead_code))]
    pub survives_reuse: bool,
}

/// The row of `M`. The usual key and nonce are the shortest, unless the row goes on to say more.
pub(super) const fn row<M: Named + 'static>(
    name: &'static str,
    status: Status,
    facts: Facts,
) -> Algorithm {
    Algorithm {
        name,
        status,
        facts,
        key_lengths: M::KEY_LENGTHS,
        nonce_lengths: M::NONCE_LENGTHS,
        key_len: M::KEY_LENGTHS.min() as u8,
        nonce_len: M::NONCE_LENGTHS.min() as u8,
        tag_len: size_of::<M::Output>() as u8,
        #[cfg(feature = "alloc")]
        expand: key::expand::<M>,
    }
}

impl Algorithm {
    pub(super) const fn usual_key_len(self, key_len: u8) -> Self {
        Self { key_len, ..self }
    }

    pub(super) const fn usual_nonce_len(self, nonce_len: u8) -> Self {
        Self { nonce_len, ..self }
    }

    #[cfg(feature = "std")]
    pub(crate) fn survives_nonce_reuse(&self) -> bool {
        self.facts.survives_reuse
    }

    /// Every algorithm. The first is the default for files; for packets, prefer `umac128`.
    pub fn all() -> &'static [Self] {
        TABLE
    }

    /// Its name, in lower case.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// How much scrutiny it has had.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The key lengths that it accepts.
    pub fn key_lengths(&self) -> Lengths {
        self.key_lengths
    }

    /// The nonce lengths that it accepts.
    pub fn nonce_lengths(&self) -> Lengths {
        self.nonce_lengths
    }

    /// The length in bytes to give a new key.
    pub fn key_len(&self) -> usize {
        self.key_len.into()
    }

    /// The length in bytes to give a random or counted nonce, at which every value is allowed; zero if
    /// it takes none.
    pub fn nonce_len(&self) -> usize {
        self.nonce_len.into()
    }

    /// The length in bytes of its tag.
    pub fn tag_len(&self) -> usize {
        self.tag_len.into()
    }

    /// The chance that one forgery succeeds, in words. It assumes that AES or SHA-256 is sound,
    /// and a random key of [`key_len`](Self::key_len) bytes: a shorter HMAC key is easier to guess.
    /// L is the length of the message in blocks of 16 bytes, q the number of tags seen, and J the
    /// height of the message's hash tree, which is at most 15.
    pub fn forgery_bound(&self) -> &'static str {
        self.facts.bound
    }

    /// What a repeated nonce costs, in words.
    pub fn nonce_reuse(&self) -> &'static str {
        self.facts.reuse
    }
}

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        TABLE.iter().find(|row| row.name == name).copied().ok_or(Error::UnknownAlgorithm)
    }
}

impl PartialEq for Algorithm {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Algorithm {}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl fmt::Debug for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
