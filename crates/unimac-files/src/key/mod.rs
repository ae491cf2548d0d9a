//! The key file, the keys that are derived from it, and the tags that they make.

pub mod challenge;
pub mod master;
pub mod piece;
pub mod whole;

use unimac::Algorithm;

use master::KeyId;

/// How a manifest tags its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Scheme {
    pub key_id: KeyId,
    pub algorithm: Algorithm,
    /// `None` in format 1, which tags a file whole.
    pub piece_size: Option<u64>,
}

impl std::fmt::Display for Scheme {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} {}", self.key_id, self.algorithm, self.piece_size.unwrap_or(0))
    }
}

impl Scheme {
    /// As plain values, which can travel.
    pub fn to_parts(self) -> ([u8; 8], Algorithm, Option<u64>) {
        (self.key_id.0, self.algorithm, self.piece_size)
    }

    /// Undoes [`to_parts`](Self::to_parts).
    pub fn from_parts((key_id, algorithm, piece_size): ([u8; 8], Algorithm, Option<u64>)) -> Self {
        Self { key_id: KeyId(key_id), algorithm, piece_size }
    }
}

/// The next bytes of a file.
#[derive(Clone, Copy, Debug)]
pub enum Chunk<'a> {
    /// Bytes that were read.
    Data(&'a [u8]),
    /// So many zeros, which a hole stands for.
    Zeros(u64),
}

impl<'a> Chunk<'a> {
    /// How many bytes it stands for.
    pub fn size(self) -> u64 {
        match self {
            Self::Data(bytes) => bytes.len() as u64,
            Self::Zeros(len) => len,
        }
    }

    /// Its bytes, with the zeros spelt out.
    pub fn slices(self) -> impl Iterator<Item = &'a [u8]> {
        static ZEROS: [u8; 64 << 10] = [0; _];
        let mut rest = self;
        std::iter::from_fn(move || {
            let slice = match rest {
                Self::Data(bytes) => bytes,
                Self::Zeros(len) => &ZEROS[..len.min(ZEROS.len() as u64) as usize],
            };
            rest = rest.split_at(slice.len() as u64).1;
            Some(slice).filter(|slice| !slice.is_empty())
        })
    }

    /// Itself, in parts of at most `len` bytes.
    pub(crate) fn steps(mut self, len: u64) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let part;
            (part, self) = self.split_at(len);
            Some(part).filter(|part| part.size() > 0)
        })
    }

    /// At most `len` bytes, and the rest.
    pub fn split_at(self, len: u64) -> (Self, Self) {
        let len = len.min(self.size());
        match self {
            Self::Data(bytes) => {
                let (head, rest) = bytes.split_at(len as usize);
                (Self::Data(head), Self::Data(rest))
            }
            Self::Zeros(all) => (Self::Zeros(len), Self::Zeros(all - len)),
        }
    }
}
