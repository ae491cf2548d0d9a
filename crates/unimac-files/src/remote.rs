//! Letting other processes or machines read the files of a tree.
//!
//! [`tag`](crate::tag) and [`verify`](crate::verify) walk the tree and handle the manifest, and pass
//! batches of files to a [`Reader`]. That carries them to workers, which call [`read_batch`] with
//! their own copy of the key. No secret travels, but workers' answers are believed: the workers and
//! the way to them must be trusted.

use std::path::Path;

use crate::job::{Job, Outcome, Plan};
use crate::reader::LocalReader;
use crate::walk::Root;
use crate::{Error, MasterKey};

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
    crate::reader::in_pool(threads, || reader.read_all(jobs))
}
