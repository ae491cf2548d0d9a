//! What is asked of whoever reads the files, and what they answer.

use unimac::Algorithm;

use crate::manifest::Content;
use crate::{KeyId, Name};

/// The keys and algorithms of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// Those of the manifest that files are checked against.
    pub check: (KeyId, Algorithm),
    /// Those of the manifest being written.
    pub tag: (KeyId, Algorithm),
}

impl Plan {
    /// The key ids as plain bytes, with their algorithms: that of `check`, and that of `tag`.
    pub fn to_parts(self) -> [([u8; 8], Algorithm); 2] {
        [self.check, self.tag].map(|(id, algorithm)| (id.0, algorithm))
    }

    /// Undoes [`to_parts`](Self::to_parts).
    pub fn from_parts(parts: [([u8; 8], Algorithm); 2]) -> Self {
        let [check, tag] = parts.map(|(id, algorithm)| (KeyId(id), algorithm));
        Self { check, tag }
    }
}

/// One file to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// Where it is in the tree.
    pub name: Name,
    /// What to compare it with.
    pub check: Option<Content>,
    /// Whether to tag it under a new nonce, on the same read.
    pub tag: bool,
}

/// What came of a [`Job`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The file was read, or its size showed that there was no need.
    Read {
        /// There was something to compare it with, and it agrees.
        matches: bool,
        /// The new tag, if one was asked for.
        fresh: Option<Content>,
    },
    /// Why it could not be read.
    Unreadable(String),
}
