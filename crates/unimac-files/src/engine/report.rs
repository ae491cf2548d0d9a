//! What a run tells its caller.

use std::fmt;

use crate::manifest::Header;
use crate::model::finding::{Cause, Finding, FolderMove, Move, Problem};
use crate::source::place::Place;

/// Hears of a run as it goes, from any of its threads. `()` hears nothing.
#[allow(unused_variables)]
pub trait Observer: Sync {
    /// The manifest's seal is good. Its files have `bytes` bytes in all.
    fn opened(&self, header: &Header, bytes: u64) {}

    /// Something is unwise, but the run goes on. The message is for people.
    fn warning(&self, message: &str) {}

    /// Something that the user should know, and that is no fault. No part of the stable interface.
    #[doc(hidden)]
    fn note(&self, message: &str) {
        self.warning(message);
    }

    /// This many more bytes have been read.
    fn progress(&self, bytes: u64) {}

    /// The run expects to read this many bytes in all.
    fn expects(&self, bytes: u64) {}

    /// Something is wrong with a path. Findings come one at a time. Those of `tag` and `verify` come
    /// in the order of their paths, each as soon as the paths before it have been read.
    fn found(&self, finding: Finding) {}

    /// Asked often. Once it is true the run soon ends, with an error and no new manifest.
    fn is_cancelled(&self) -> bool {
        false
    }

    /// The run is about to end with an error. These are its counts so far.
    fn stopped(&self, report: &Report) {}
}

impl Observer for () {}

/// How a run that reached its end came out. There will be no fourth way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    /// The manifest describes the data: it did already, or it has just been written with the
    /// differences that were accepted.
    Intact,
    /// There are differences that were not accepted.
    Differs,
    /// There are none of those, but some paths could not be read or written.
    Incomplete,
}

impl Verdict {
    /// That of two jobs together.
    pub(crate) fn or_worse(self, other: Self) -> Self {
        if self == Self::Differs || other == Self::Intact { self } else { other }
    }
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
    /// Paths that are as they were recorded.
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
    /// Files whose cause is [`Cause::Damaged`], those that have moved included.
    pub damaged: u64,
    /// Paths that are [`Problem::Unwritable`].
    pub unwritable: u64,
    /// Recorded folders, links and special files, where the storage keeps only files.
    pub not_kept: u64,
    /// Findings that the run has dealt with: differences accepted, or files mended.
    pub settled: u64,
    /// Intact files whose new times were recorded.
    pub retimed: u64,
    /// Files that a checksum list agrees with, or that `export` has listed.
    pub listed: u64,
    /// Files that the checksum list of `tag` does not name.
    pub unlisted: u64,
    /// The files that have moved. Each is also counted as missing and as added.
    pub moves: Vec<Move>,
    /// The folders that have moved. Their files are in `moves` too.
    pub folder_moves: Vec<FolderMove>,
    /// False only after `salvage`, whose findings prove nothing.
    pub authenticated: bool,
    /// By how many generations the place is behind the newest that is known.
    pub behind: u64,
    /// Why what was read may have come from a cache, and not from the disk.
    pub cache_caveat: Option<String>,
    /// A wary `accept` has found too much changed to take any of it.
    pub(crate) is_suspicious: bool,
}

impl Report {
    pub(crate) fn new(manifest: Place, header: Header) -> Self {
        Self {
            verdict: Verdict::Incomplete,
            manifest,
            header,
            written: false,
            unchanged: 0,
            changed: 0,
            missing: 0,
            added: 0,
            unreadable: 0,
            bytes: 0,
            damaged: 0,
            unwritable: 0,
            not_kept: 0,
            settled: 0,
            retimed: 0,
            listed: 0,
            unlisted: 0,
            moves: Vec::new(),
            folder_moves: Vec::new(),
            authenticated: true,
            behind: 0,
            cache_caveat: None,
            is_suspicious: false,
        }
    }

    pub(crate) fn count(&mut self, finding: &Finding) {
        self.settled += u64::from(finding.settled);
        self.damaged += u64::from(finding.cause == Some(Cause::Damaged));
        *match finding.problem {
            Problem::Changed => &mut self.changed,
            Problem::Missing => &mut self.missing,
            Problem::Added => &mut self.added,
            Problem::Unreadable => &mut self.unreadable,
            Problem::Unwritable => &mut self.unwritable,
        } += 1;
    }
}
