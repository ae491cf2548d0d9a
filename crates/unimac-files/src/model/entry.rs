//! One path, as a manifest records it or as a source finds it.

use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::name::Name;
use super::time::Time;

/// A path. `C` is what is known of it if it is a file: [`Content`] in a manifest, and [`Facts`] in
/// a listing.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry<C = Content> {
    pub name: Name,
    pub kind: Kind<C>,
    /// Permission bits, where they are known. A link has none.
    pub mode: Option<u16>,
}

/// The type of a path.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Kind<C = Content> {
    File(C),
    Dir,
    /// With its target.
    Link(Vec<u8>),
    Special(Special),
}

/// A path that is neither a file, a folder nor a link.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Special {
    Fifo,
    Socket,
    Char,
    Block,
}

/// What a manifest says of a file's bytes. None of it is secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub size: u64,
    /// Format 1 has none.
    pub time: Option<Time>,
    pub tags: Tags,
}

/// The tag of one piece of a file.
pub type PieceTag = [u8; 16];

/// The tags of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Tags {
    /// Format 1: the algorithm's own tag. The nonce is empty if the algorithm takes none.
    Whole { nonce: SmallVec<[u8; 16]>, tag: SmallVec<[u8; 16]> },
    /// Format 2: one for each piece.
    Pieces(SmallVec<[PieceTag; 1]>),
}

/// What a source knows of a file without reading it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Facts {
    /// In bytes.
    pub size: u64,
    /// When it was last modified, if the source keeps that.
    pub time: Option<Time>,
    /// Bytes that change whenever the file may have: its change time, or an object's ETag.
    pub version: SmallVec<[u8; 16]>,
    /// The device and the inode, if the file has several names.
    pub inode: Option<[u64; 2]>,
    /// It may have holes.
    pub sparse: bool,
    /// The name is that of a link to the file.
    pub linked: bool,
}

impl Facts {
    /// The size of a stream that has not ended yet.
    pub(crate) const UNKNOWN_SIZE: u64 = u64::MAX;
    /// That of a file which has only been [skimmed](crate::source::Source::skim).
    pub(crate) const UNASKED_SIZE: u64 = u64::MAX - 1;
}

/// The type and the permission bits of a path.
pub type Described = (Kind<Facts>, Option<u16>);

/// What a walk found at a name.
#[derive(Debug)]
pub struct Found {
    pub name: Name,
    /// Unless it could not even be described.
    pub described: Option<Described>,
    /// Why it could not be described, or why a folder could not be listed.
    pub error: Option<io::Error>,
}

impl Found {
    pub fn kind(&self) -> Option<&Kind<Facts>> {
        self.described.as_ref().map(|(kind, _)| kind)
    }

    pub fn facts(&self) -> Option<&Facts> {
        self.kind()?.file()
    }
}

impl<C> Kind<C> {
    pub(crate) fn word(&self) -> &'static str {
        match self {
            Self::File(_) => "file",
            Self::Dir => "dir",
            Self::Link(_) => "link",
            Self::Special(Special::Fifo) => "fifo",
            Self::Special(Special::Socket) => "socket",
            Self::Special(Special::Char) => "char",
            Self::Special(Special::Block) => "block",
        }
    }

    /// What is known of it, if it is a file.
    pub fn file(&self) -> Option<&C> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    pub(crate) fn is_dir(&self) -> bool {
        matches!(self, Self::Dir)
    }

    /// The same kind, with what `known` says of a file. `None` for a file of which it says nothing.
    pub(crate) fn with<D>(&self, known: impl FnOnce(&C) -> Option<D>) -> Option<Kind<D>> {
        Some(match self {
            Self::File(file) => Kind::File(known(file)?),
            Self::Dir => Kind::Dir,
            Self::Link(target) => Kind::Link(target.clone()),
            Self::Special(special) => Kind::Special(*special),
        })
    }
}

impl Entry {
    /// About how many bytes it holds on the heap.
    pub fn weight(&self) -> usize {
        self.name.as_bytes().len()
            + match &self.kind {
                Kind::File(content) => size_of_val(content.tags.pieces()),
                Kind::Link(target) => target.len(),
                _ => 0,
            }
    }
}

impl Tags {
    /// The tags of the pieces; none in format 1.
    pub fn pieces(&self) -> &[PieceTag] {
        match self {
            Self::Whole { .. } => &[],
            Self::Pieces(pieces) => pieces,
        }
    }
}

/// An empty file has one empty piece.
pub fn piece_count(size: u64, piece_size: u64) -> u64 {
    size.div_ceil(piece_size).max(1)
}

/// The bytes that a run of pieces covers in a file of `size` bytes.
pub fn piece_bytes(pieces: Range<u64>, size: u64, piece_size: u64) -> Range<u64> {
    let offset = |piece: u64| piece.saturating_mul(piece_size).min(size);
    offset(pieces.start)..offset(pieces.end)
}
