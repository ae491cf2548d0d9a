//! What is asked of whoever reads the files, and what they answer.

use std::ops::Range;
use std::sync::Arc;

use crate::error::Error;
use crate::key::{Chunk, Scheme};
use crate::model::entry::{Facts, Tags};
use crate::model::name::Name;
use crate::source::{Fault, Reader};

/// The schemes of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schemes {
    /// That of the manifest that files are checked against.
    pub check: Scheme,
    /// That of the manifest being written.
    pub fresh: Scheme,
}

impl Schemes {
    /// The size of the parts of `job` that can be tagged on their own, if it has any.
    pub(crate) fn grain(self, job: &Job) -> Option<u64> {
        let mut used =
            [(job.check, self.check), (job.fresh, self.fresh)].into_iter().filter(|s| s.0);
        let grain = used.try_fold(1, |grain, (_, scheme)| Some(scheme.piece_size?.max(grain)));
        grain.filter(|_| job.tap.is_none() && job.facts.size != Facts::UNKNOWN_SIZE)
    }
}

/// Bytes of one file to read.
#[derive(Clone)]
pub struct Job {
    /// Where the file is in the tree.
    pub name: Name,
    /// What the file was like when it was listed.
    pub facts: Facts,
    /// It begins with a piece, and ends with one or with the file.
    pub range: Range<u64>,
    /// Whether to tag them as the old manifest does.
    pub check: bool,
    /// The recorded tags. Format 1 needs them to check; in format 2 they may save a system call.
    pub expected: Option<Tags>,
    /// Whether to tag them for the new manifest, on the same read.
    pub fresh: bool,
    /// Who else wants the bytes. They then come in order, on one thread.
    pub tap: Option<Arc<dyn Tap>>,
}

impl Job {
    /// Reads the whole file, and tags it for the new manifest.
    pub fn new(name: &Name, facts: &Facts) -> Self {
        let (name, facts, range) = (name.clone(), facts.clone(), 0..facts.size);
        Self { name, facts, range, check: false, expected: None, fresh: true, tap: None }
    }
}

/// An error ends the run. What is wrong only with one file is a part of its reading.
pub type Answer = Result<Reading, Error>;

/// What came of a [`Job`].
#[derive(Debug)]
pub struct Reading {
    /// What the file was like when it was read.
    pub facts: Facts,
    /// The bytes that were asked for.
    pub range: Range<u64>,
    /// The tags as the old manifest would have them. In format 1, only if it does have them.
    pub checked: Option<Tags>,
    /// The tags for the new manifest.
    pub fresh: Option<Tags>,
    /// Pieces that could not be read. Their tags in `checked` mean nothing.
    pub gaps: Vec<Range<u64>>,
    /// Why not all of it was read.
    pub fault: Option<Fault>,
}

impl Reading {
    /// The answer to `job` before anything has been read.
    pub fn of(job: &Job) -> Self {
        let (facts, range) = (job.facts.clone(), job.range.clone());
        Self { facts, range, checked: None, fresh: None, gaps: Vec::new(), fault: None }
    }

    /// The answer to a `job` of which nothing could be read.
    pub fn failed(job: &Job, fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::of(job) }
    }

    /// Whether reading the rest of the file would be of no use.
    pub(crate) fn is_spoilt(&self) -> bool {
        !matches!(self.fault, None | Some(Fault::Bytes(_)))
    }

    /// Adds the reading of the bytes that come next.
    pub(crate) fn append(&mut self, next: Self) {
        let join = |ours: &mut Option<Tags>, theirs| match (ours, theirs) {
            (Some(Tags::Pieces(ours)), Some(Tags::Pieces(theirs))) => ours.extend(theirs),
            (ours, _) => *ours = None,
        };
        if self.fault.is_none() || next.is_spoilt() && !self.is_spoilt() {
            self.fault = next.fault;
        }
        join(&mut self.checked, next.checked);
        join(&mut self.fresh, next.fresh);
        self.gaps.extend(next.gaps);
        self.range.end = next.range.end;
    }

    /// A copy, unless something went wrong.
    pub(crate) fn duplicate(&self) -> Option<Self> {
        let (checked, fresh) = (self.checked.clone(), self.fresh.clone());
        let (facts, range) = (self.facts.clone(), self.range.clone());
        (self.fault.is_none()).then_some(Self {
            facts,
            range,
            checked,
            fresh,
            gaps: Vec::new(),
            fault: None,
        })
    }
}

/// Someone who wants a file's bytes as they are read: a copy, or another tool's digest.
pub trait Tap: Send + Sync {
    /// Called again if the file has to be read again.
    fn begin(&self, job: &Job) -> Box<dyn Sink + '_>;
}

/// One read of a file for a [`Tap`].
pub trait Sink {
    /// Takes the next bytes. They have not been checked yet.
    fn write(&mut self, chunk: Chunk<'_>);

    /// May ask the reader more about the file that it has just read.
    fn inquire(&mut self, _reader: &mut dyn Reader) {}

    /// Learns how the read ended.
    fn end(self: Box<Self>, reading: &Reading);
}

/// A record of work that a later run need not do again. Only for a run with one scheme, of format 2.
pub trait Notes: Sync {
    fn recall(&self, job: &Job) -> Option<Tags>;

    fn note(&self, job: &Job, tags: &Tags);
}
