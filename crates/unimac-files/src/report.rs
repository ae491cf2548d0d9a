//! What a run tells its caller.

use std::fmt;

use crate::{Header, Name, Place};

/// Hears of a run as it goes, from any of its threads. `()` hears nothing.
#[allow(unused_variables)]
pub trait Observer: Sync {
    /// The manifest's seal is good. Its files have `bytes` bytes in all.
    fn opened(&self, header: &Header, bytes: u64) {}

    /// Something is unwise, but the run goes on. The message is for people.
    fn warning(&self, message: &str) {}

    /// This many more bytes have been read.
    fn progress(&self, bytes: u64) {}

    /// Something is wrong with a path. Findings come one at a time, in the order of their paths.
    fn found(&self, finding: Finding) {}

    /// Asked often. Once it is true the run soon ends, with an error and no new manifest.
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl Observer for () {}

/// One path that is not as it was sealed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub problem: Problem,
    /// With which path.
    pub name: Name,
    /// More about it, for people to read, and safe to print.
    pub detail: Option<String>,
}

/// What can be wrong with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// Its bytes, type, link target or sealed permission bits differ.
    Changed,
    /// It is in the manifest, and not in the tree.
    Missing,
    /// It is in the tree, and not in the manifest.
    Added,
    /// It could not be read, so nothing is known of it or of what it holds.
    Unreadable,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Changed => "changed",
            Self::Missing => "missing",
            Self::Added => "added",
            Self::Unreadable => "unreadable",
        })
    }
}

/// How a run that reached its end came out. There will be no fourth way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    /// The manifest describes the data: it did already, or it has just been written with the
    /// differences that were accepted.
    Intact,
    /// There are differences that were not accepted.
    Differs,
    /// There are none of those, but some paths could not be read.
    Incomplete,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Intact => "intact",
            Self::Differs => "differs",
            Self::Incomplete => "incomplete",
        })
    }
}

/// The outcome of a run. **Look at its verdict**: differences are not errors.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the verdict says whether the data is intact"]
pub struct Report {
    /// How it came out.
    pub verdict: Verdict,
    /// Where the manifest is.
    pub manifest: Place,
    /// The header of the manifest that is there now, or else of the one that was to be written.
    pub header: Header,
    /// Whether a manifest was written.
    pub written: bool,
    /// Paths that are as they were sealed.
    pub unchanged: u64,
    /// Paths that are [`Problem::Changed`].
    pub changed: u64,
    /// Paths that are [`Problem::Missing`].
    pub missing: u64,
    /// Paths that are [`Problem::Added`]. In a first manifest all are, and none is a finding.
    pub added: u64,
    /// Paths that are [`Problem::Unreadable`].
    pub unreadable: u64,
    /// The total size of the files that matched or were tagged.
    pub bytes: u64,
}

impl Report {
    pub(crate) fn new(manifest: Place, header: Header) -> Self {
        let (unchanged, changed, missing, added, unreadable, bytes) = Default::default();
        let (verdict, written) = (Verdict::Incomplete, false);
        Self {
            verdict,
            manifest,
            header,
            written,
            unchanged,
            changed,
            missing,
            added,
            unreadable,
            bytes,
        }
    }

    pub(crate) fn count(&mut self, problem: Problem) {
        *match problem {
            Problem::Changed => &mut self.changed,
            Problem::Missing => &mut self.missing,
            Problem::Added => &mut self.added,
            Problem::Unreadable => &mut self.unreadable,
        } += 1;
    }
}
