//! A manifest that has been read or written, and its entries.

use serde::{Deserialize, Serialize};

use super::block::Blocks;
use super::entry::Layout;
use super::header::Header;
use super::spool::{SPOOL, Text};
use crate::error::{Context, Error};
use crate::model::entry::Entry;
use crate::model::filter::{Excludes, OWN_FOLDER};
use crate::model::text::Id;

/// A manifest whose seal has been checked or made here. The only other way to get one is to
/// [`salvage`](super::salvage) it, and then it has no seal.
#[derive(Clone)]
pub struct Manifest {
    pub header: Header,
    pub excludes: Excludes,
    pub seal: Option<[u8; 32]>,
    /// How many entries it has, and the sum of its files' sizes.
    pub paths: u64,
    pub bytes: u64,
    /// Whether it records a `.unimac` of the user's, as a manifest from before that folder may.
    pub has_own_folder: bool,
    /// Its canonical lines, and where among their bytes the entries are.
    pub(super) text: Text,
    pub(super) entries: std::ops::Range<u64>,
}

/// One state of a tree. Two places that were changed on their own may share a number, but not a seal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GenerationId {
    /// 0 in format 1.
    pub number: u64,
    pub seal: Id<32>,
}

impl Manifest {
    pub fn blocks(&self) -> Blocks {
        Blocks::new(&self.text.part(self.entries.clone()))
    }

    pub fn entries(&self) -> Entries {
        Entries { blocks: self.blocks(), layout: Layout::of(&self.header) }
    }

    /// Whether it describes one file, and not a folder.
    pub fn is_of_a_file(&self) -> bool {
        self.blocks().flatten().next().is_some_and(|block| block.name.is_root())
    }

    /// All of it, as it is stored.
    pub fn text(&self) -> Text {
        self.text.clone()
    }

    /// The lines above its entries.
    pub fn header_text(&self) -> Result<String, Error> {
        std::io::read_to_string(self.text.part(0..self.entries.start)).cannot("read", SPOOL)
    }

    /// The generation that it is, or that it follows.
    pub fn generation(&self) -> GenerationId {
        let own = Id(self.seal.unwrap_or_default());
        let seal = self.header.follows.as_ref().map_or(own, |follows| follows.seal);
        GenerationId { number: self.header.generation.unwrap_or(0), seal }
    }
}

pub(super) fn is_own_folder(name: &crate::model::name::Name) -> bool {
    name.as_bytes() == OWN_FOLDER.as_bytes()
}

/// The entries of a [`Manifest`], in order.
pub struct Entries {
    blocks: Blocks,
    layout: Layout,
}

impl Iterator for Entries {
    type Item = Result<Entry, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.blocks.next()?.and_then(|block| self.layout.parse_block(&block)))
    }
}
