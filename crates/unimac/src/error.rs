use core::fmt;

use crate::{Backend, Lengths};

/// Why a call failed. No variant holds a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub enum Error {
    /// The tag is not the right one for this key, nonce and message.
    Mismatch,
    /// The algorithm takes no key of this many bytes.
    KeyLength { found: usize, allowed: Lengths },
    /// The algorithm takes no nonce of this many bytes.
    NonceLength { found: usize, allowed: Lengths },
    /// A nonce of 16 bytes has its top bit set: that of its first byte for VMAC, and of its last for
    /// `raiju`.
    NonceTopBit,
    /// The input has more bytes than the function is defined for.
    TooLong { found: usize, most: usize },
    /// The input has fewer bytes than the function is defined for.
    TooShort { found: usize, least: usize },
    /// A sector would have fewer than 16 bytes.
    SectorLength { found: usize },
    /// The input is not a whole number of sectors, blocks or lines of `unit` bytes.
    NotWhole { found: usize, unit: usize },
    /// The key and the message are not a pair that this family of hashes is defined on.
    OutsideDomain,
    /// The columns are not those of a square, invertible matrix.
    NotInvertible,
    /// A region cannot have this length or this length of line.
    RegionShape,
    /// The tag does not have the algorithm's full length.
    TagLength { found: usize, allowed: Lengths },
    /// A batch has more or fewer tags than packets.
    BatchLength { packets: usize, tags: usize },
    /// A counter has no nonce left, or a sequence number has been used or passed.
    NoncesSpent,
    /// The operating system gave no random bytes.
    Random,
    /// No algorithm has this name.
    UnknownAlgorithm,
    /// No back end has this name.
    UnknownBackend,
    /// This CPU cannot run the back end that was asked for.
    UnsupportedBackend,
    /// A channel has already taken this packet.
    Replayed,
    /// The packet is too old for its channel to tell whether it has been taken.
    Stale,
    /// A channel takes no algorithm of status *legacy*.
    LegacyAlgorithm,
    /// A channel's secret has fewer than 16 bytes.
    SecretLength { found: usize },
    /// A channel's session has fewer than 16 bytes.
    SessionLength { found: usize },
    /// The buffer has no room for the packet.
    BufferLength { found: usize, least: usize },
    /// A channel or a counter was made before a `fork`, and this is the child.
    Forked,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut length = |what: &str, found: usize, allowed: &dyn fmt::Display| {
            let s = if found == 1 { "" } else { "s" };
            write!(f, "the {what} has {found} byte{s}, but must have {allowed}")
        };
        match *self {
            Self::KeyLength { found, allowed } => length("key", found, &allowed),
            Self::NonceLength { found, allowed } => length("nonce", found, &allowed),
            Self::TagLength { found, allowed } => length("tag", found, &allowed),
            Self::NonceTopBit => f.write_str(
                "a VMAC nonce of 16 bytes must have its first bit clear, and a raiju nonce the top \
                 bit of its last byte; any 15 bytes will do",
            ),
            Self::TooLong { found, most } => {
                length("input", found, &format_args!("at most {most}"))
            }
            Self::TooShort { found, least } => {
                length("input", found, &format_args!("at least {least}"))
            }
            Self::SectorLength { found } => length("sector", found, &"at least 16"),
            Self::NotWhole { found, unit } => {
                length("input", found, &format_args!("a multiple of {unit}"))
            }
            Self::OutsideDomain => {
                f.write_str("the key and the message have too many, too few or too large elements")
            }
            Self::NotInvertible => f.write_str("the matrix is not square and invertible"),
            Self::RegionShape => {
                f.write_str("a region has 1 to 2^48 lines, of a power of two from 64 to 4096 bytes")
            }
            Self::Mismatch => f.write_str("the tag does not match"),
            Self::BatchLength { packets, tags } => {
                write!(f, "the batch has {packets} packets but {tags} tags")
            }
            Self::NoncesSpent => {
                f.write_str("the nonce or sequence number would repeat; change the key")
            }
            Self::Random => f.write_str("the operating system gave no random bytes"),
            Self::UnknownAlgorithm => f.write_str("unknown algorithm"),
            Self::UnknownBackend => backends(f, "unknown"),
            Self::UnsupportedBackend => backends(f, "unsupported"),
            Self::Replayed => f.write_str("the packet is a repeat of one that was taken before"),
            Self::Stale => f.write_str("the packet is stale: 2,048 or more behind the newest"),
            Self::LegacyAlgorithm => {
                f.write_str("a channel takes no legacy algorithm; use another, such as umac128")
            }
            Self::Forked => f.write_str(
                "this was made before the process forked, and would repeat its parent's nonces or \
                 take its packets again; make a new one",
            ),
            Self::SecretLength { found } => length("secret", found, &"at least 16"),
            Self::SessionLength { found } => length("session", found, &"at least 16"),
            Self::BufferLength { found, least } => {
                length("buffer", found, &format_args!("at least {least}"))
            }
        }
    }
}

fn backends(f: &mut fmt::Formatter<'_>, problem: &str) -> fmt::Result {
    write!(f, "{problem} back end; on this CPU, UNIMAC_BACKEND may be one of:")?;
    Backend::available().try_for_each(|backend| write!(f, " {backend}"))
}

impl core::error::Error for Error {}
