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
