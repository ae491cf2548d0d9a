//! Letting other processes or machines read the files of a tree.
//!
//! [`tag`](crate::tag) and [`verify`](crate::verify) walk the tree and handle the manifest, and pass
//! batches of files to a [`Reader`]. That carries them to workers, which call [`read_batch`] with
//! their own copy of the key. No secret travels, but workers' answers are believed: the workers and
//! the way to them must be trusted.

use std::path::Path;

use unimac::Algorithm;

pub use crate::manifest::Content;
use crate::reader::LocalReader;
use crate::walk::Root;
use crate::{Error, KeyId, MasterKey, Name};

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

/// Something that gets files read.
pub trait Reader: Sync {
    /// One outcome for each job, in order. An error ends the run, and no manifest is written.
    fn read(
        &self,
        plan: Plan,
        jobs: &[Job],
    ) -> Result<Vec<Outcome>, Box<dyn std::error::Error + Send + Sync>>;
}

/// Reads files of the tree at `root`, on `threads` threads or else on all. `keys` must hold the
/// keys that the plan names.
pub fn read_batch(
    root: &Path,
    keys: &[&MasterKey],
    plan: Plan,
    jobs: &[Job],
    threads: Option<std::num::NonZero<usize>>,
) -> Result<Vec<Outcome>, Error> {
    let root = Root::open(&root.into())?;
    let reader = LocalReader::new(&root, keys, plan, &())?;
    Ok(crate::reader::pool(threads)?.install(|| reader.read_all(jobs)))
}
