//! The lines at the top of a manifest.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use unimac::Algorithm;

use super::MAGIC;
use crate::error::Error;
use crate::key::Scheme;
use crate::key::master::{KeyId, MasterKey};
use crate::model::clock;
use crate::model::escape::Escaped;
use crate::model::name::Name;
use crate::model::text::Id;

/// The least and the greatest size of a piece.
pub const PIECE_SIZES: RangeInclusive<u64> = 64 << 10..=1 << 30;

/// What a manifest records besides its entries.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The algorithm that tags the files.
    pub algorithm: Algorithm,
    /// The key that the manifest needs.
    pub key_id: KeyId,
    /// When it was last written, as `2026-12-25T09:00:00Z`.
    pub created: String,
    /// A name for this tree, or for this state of it.
    pub label: String,
    /// Whether permission bits are recorded.
    pub modes: bool,
    /// The patterns of paths that are left out.
    pub excludes: Vec<String>,
    /// 1 or 2. Format 1 has none of the fields below.
    pub format: u32,
    /// The tree's name, which updates and copies keep.
    pub tree: Option<TreeId>,
    /// 1 at first, and one more each time that the manifest is rewritten.
    pub generation: Option<u64>,
    /// The size in bytes of the pieces that have a tag each.
    pub piece_size: Option<u64>,
    /// Whether a link to a file is recorded as that file.
    pub follow_links: bool,
    /// Only for a copy that lacks paths of its generation, or keeps deleted ones.
    pub(crate) follows: Option<Follows>,
}

/// How a manifest that is not itself a generation stands to the one that it follows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Follows {
    /// The generation's.
    pub seal: Id<32>,
    /// If it lacks any path: how many of those that were chosen for it.
    pub partial: Option<u64>,
    /// The parts that were chosen for it, unless that is the whole tree.
    pub only: Vec<Name>,
}

/// The random name of a tree. It displays as hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TreeId(pub(crate) Id<16>);

impl fmt::Display for TreeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Whether files can be tagged with `algorithm`: only tags of 128 bits or more are.
pub fn is_allowed(algorithm: Algorithm) -> bool {
    algorithm.tag_len() >= 16
}

pub fn is_piece_size(size: u64) -> bool {
    size.is_power_of_two() && PIECE_SIZES.contains(&size)
}

impl Header {
    /// False for a partial copy: one that lacks some paths of its generation.
    pub fn is_complete(&self) -> bool {
        self.follows.as_ref().is_none_or(|follows| follows.partial.is_none())
    }

    /// How many of the paths that were chosen for this copy it lacks.
    pub fn lacks(&self) -> u64 {
        self.follows.as_ref().and_then(|follows| follows.partial).unwrap_or(0)
    }

    /// The parts that were chosen for this copy. There are none if that is the whole tree.
    pub fn parts(&self) -> &[Name] {
        self.follows.as_ref().map_or(&[], |follows| &follows.only)
    }

    /// The header of a new tree, with the default settings.
    pub(crate) fn first(key: &MasterKey, label: String) -> Result<Self, Error> {
        Ok(Self {
            algorithm: Algorithm::all()[0],
            key_id: key.id(),
            created: Self::now(),
            label,
            modes: false,
            excludes: Vec::new(),
            format: 2,
            tree: Some(TreeId(Id::random()?)),
            generation: Some(1),
            piece_size: Some(8 << 20),
            follow_links: false,
            follows: None,
        })
    }

    pub(crate) fn scheme(&self) -> Scheme {
        Scheme { key_id: self.key_id, algorithm: self.algorithm, piece_size: self.piece_size }
    }

    /// The header of the manifest that would take this one's place now.
    pub(crate) fn next(&self) -> Self {
        let generation = self.generation.map(|generation| generation.saturating_add(1));
        Self { created: Self::now(), generation, follows: None, ..self.clone() }
    }

    pub(crate) fn now() -> String {
        clock::date(clock::now())
    }

    /// Whether the two differ at most in when they were written.
    pub(crate) fn has_settings_of(&self, other: &Self) -> bool {
        let (created, follows) = (self.created.clone(), self.follows.clone());
        *self == Self { created, generation: self.generation, follows, ..other.clone() }
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines = vec![
            format!("{MAGIC} {}", self.format),
            format!("algorithm {}", self.algorithm),
            format!("key-id {}", self.key_id),
            format!("created {}", self.created),
            format!("label {}", Escaped::field(self.label.as_bytes())),
        ];
        lines.extend(self.tree.map(|tree| format!("tree {tree}")));
        lines.extend(self.generation.map(|generation| format!("generation {generation}")));
        lines.extend(self.piece_size.map(|size| format!("piece-size {size}")));
        lines.extend(self.modes.then(|| "modes".into()));
        lines.extend(self.follow_links.then(|| "follow-links".into()));
        if let Some(Follows { seal, partial, only }) = &self.follows {
            lines.push(format!("follows {seal}"));
            lines.extend(partial.map(|lacks| format!("partial {lacks}")));
            lines.extend(
                only.iter().map(|part| format!("only {}", Escaped::field(part.as_bytes()))),
            );
        }
        lines.extend(
            self.excludes.iter().map(|glob| format!("exclude {}", Escaped::field(glob.as_bytes()))),
        );
        lines
    }
}
