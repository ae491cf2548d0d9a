//! Other tools' checksum lists. `docs/other-tools.md` names the tools and their forms.

mod digest;
mod line;
mod mhl;
mod text;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub use digest::{Digest, Digesting};

use crate::error::{Error, ErrorKind, cannot};
use crate::manifest::lines::decoded;
use crate::model::escape::printable;

/// It has at least one digest.
pub struct List {
    pub files: Vec<Listed>,
    pub is_signed: bool,
}

/// What a list says of one file, in one place.
#[derive(Default)]
pub struct Listed {
    pub line: u64,
    /// As it is written there. It is blank if the list is a lone digest.
    pub name: Vec<u8>,
    pub claims: Vec<Claim>,
}

pub struct Claim {
    pub algorithm: Algorithm,
    pub value: Box<[u8]>,
    /// One blank follows the digest, so the name's first letter may be a mode of `shasum`.
    pub may_have_mode: bool,
    /// Line ends may have been unified before the digest was made.
    pub may_be_of_text: bool,
}

/// As much as a list tells of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Algorithm {
    Named(Digest),
    /// In bytes.
    OfLength(usize),
    /// One of those that `cksum` and `sum` write as a decimal number.
    Decimal,
}

impl Claim {
    fn new(algorithm: Algorithm, value: Box<[u8]>) -> Self {
        Self { algorithm, value, may_have_mode: false, may_be_of_text: false }
    }
}

impl Algorithm {
    /// All that it may be, the usual one first.
    pub fn possible(self) -> Vec<Digest> {
        match self {
            Self::Named(digest) => vec![digest],
            Self::OfLength(len) => Digest::of_length(len).collect(),
            Self::Decimal => Digest::decimal().collect(),
        }
    }

    /// The usual one, and the one that the list's name speaks of.
    pub fn likely(self, list: &Path) -> Vec<Digest> {
        let Self::OfLength(len) = self else { return self.possible() };
        let file_name = list.file_name().unwrap_or_default().to_string_lossy();
        let hinted = Digest::in_file_name(&file_name, len);
        let mut likely = Vec::from_iter(hinted.into_iter().chain(Digest::of_length(len).next()));
        likely.dedup();
        likely
    }
}

pub fn read(path: &Path) -> Result<List, Error> {
    let mut start = Vec::new();
    let opened = File::open(path).and_then(decoded).and_then(|mut input| {
        input.by_ref().take(64 << 10).read_to_end(&mut start)?;
        Ok(input)
    });
    let input = start.as_slice().chain(opened.map_err(|error| unread(path, &error))?);
    let list = match start.trim_ascii_start().first() {
        _ if start.contains(&0) => text::parse_zeroed(input, path)?,
        Some(b'<') => mhl::parse(input, path)?,
        _ => text::parse(input, path)?,
    };
    let has_a_digest = list.files.iter().any(|file| !file.claims.is_empty());
    has_a_digest.then_some(list).ok_or_else(|| refusal(path, "is empty: it has no digests"))
}

fn refusal(path: &Path, what: impl Display) -> Error {
    ErrorKind::BadList.because(format!("the list {} {what}", printable(path)))
}

fn unread(path: &Path, error: &io::Error) -> Error {
    cannot("read the list", printable(path), error)
}

/// A line as `sha256sum` writes it.
pub fn gnu_line(digest: &[u8], name: &[u8]) -> Vec<u8> {
    let escaped = name.iter().flat_map(|byte| match byte {
        b'\\' => b"\\\\",
        b'\n' => b"\\n",
        b'\r' => b"\\r",
        byte => std::slice::from_ref(byte),
    });
    let escaped = Vec::from_iter(escaped.copied());
    let mark = if escaped == name { "" } else { "\\" };
    // To `sha256sum`, a bare dash is standard input.
    let folder = if name == b"-" { "./" } else { "" };
    let start = format!("{mark}{:x}  {folder}", base16ct::HexDisplay(digest));
    [start.as_bytes(), &escaped, b"\n"].concat()
}
