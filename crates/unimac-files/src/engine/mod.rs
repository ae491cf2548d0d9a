//! One pass over a tree and its manifest, which every command makes.
//!
//! ```text
//! source ──walk──▶ merge with manifest ──▶ plan ──▶ read pieces ──▶ judge ──▶ tally
//!                                         (pure)    (threads)       (pure)
//! ```
//!
//! Both sides are in the same order, so they merge like two sorted lists, and memory does not grow
//! with the tree. Threads list folders ahead of the walk and read files ahead of the judge, each
//! within a window that is bounded in bytes. All else happens on the caller's thread, in order.

pub mod against;
mod answer;
pub mod consent;
mod crew;
mod hash;
pub mod job;
pub mod judge;
mod links;
mod listers;
pub mod lookalike;
pub mod merge;
pub mod moves;
pub mod noticed;
pub mod plan;
pub mod remote;
pub mod report;
pub mod skim;
pub mod suspects;
pub mod tally;
pub mod threads;
mod walk;
mod window;

use std::fmt::Display;
use std::num::NonZero;

pub use hash::{Hasher, feed_file};
use job::{Job, Notes, Reading};
use merge::{Merge, Pair};
use moves::{Strays, Unrecorded};
use remote::Workers;
use report::Observer;
use walk::Walk;

use crate::error::{Context, Error};
use crate::manifest::Manifest;
use crate::model::entry::{Found, Kind};
use crate::model::filter::Filter;
use crate::model::name::Name;
use crate::model::trouble::absent_as_none;
use crate::source::Source;

const MAX_THREADS: usize = 256;

pub struct Engine<'a> {
    source: &'a dyn Source,
    /// What the user calls the source.
    place: &'a (dyn Display + Sync),
    hasher: &'a Hasher,
    observer: &'a dyn Observer,
    pub threads: usize,
    /// Where the files are read, if not here.
    pub workers: Option<&'a dyn Workers>,
    /// What an earlier run has read already.
    pub notes: Option<&'a dyn Notes>,
    /// Whether to [`skim`]. Only for a run that reads every file, and [compares](Self::compare) all.
    pub skims: bool,
}

/// How many readers to have, if the user asks for `wanted`.
pub fn threads_for(source: &dyn Source, wanted: Option<NonZero<usize>>) -> usize {
    let abilities = source.abilities();
    wanted.map_or(abilities.readers, NonZero::get).min(abilities.max_readers).clamp(1, MAX_THREADS)
}

/// Gives `each` every path of a tree, in order. If `filter` asks for a single name at the top, the
/// others there are not even listed.
pub fn walk_all(
    source: &dyn Source,
    filter: &Filter,
    each: impl FnMut(Found),
) -> std::io::Result<()> {
    let threads = if source.abilities().prefers_long_reads { threads_for(source, None) } else { 1 };
    let list = |folder: &Name| match filter.only.names() {
        [top] if folder.is_root() && !top.is_root() && top.parent().is_root() => {
            let found = absent_as_none(source.describe(top))?;
            Ok(Vec::from_iter(found.map(|found| (top.as_bytes().into(), Ok(found)))))
        }
        _ => source.list(folder),
    };
    listers::ahead(&list, filter, threads, |listers| {
        Walk::new(source, listers, filter).map(|walk| walk.for_each(each))
    })
}

impl<'a> Engine<'a> {
    pub fn new(
        source: &'a dyn Source,
        place: &'a (dyn Display + Sync),
        hasher: &'a Hasher,
        observer: &'a dyn Observer,
    ) -> Self {
        Self {
            source,
            place,
            hasher,
            observer,
            threads: hasher.threads,
            workers: None,
            notes: None,
            skims: false,
        }
    }

    pub fn with_workers(&self, workers: Option<&'a dyn Workers>) -> Self {
        Self { workers, ..*self }
    }

    /// Gives `work` each path that is in the tree or in `manifest`, in order.
    pub fn merge<R>(
        &self,
        filter: &Filter,
        manifest: Option<&Manifest>,
        work: impl FnOnce(&mut Merge<'_, Walk<'_>>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let Self { source, skims, .. } = *self;
        let list = |folder: &Name| if skims { source.skim(folder) } else { source.list(folder) };
        listers::ahead(&list, filter, self.threads, |listers| {
            let walk = Walk::new(self.source, listers, filter).cannot("read", self.place)?;
            work(&mut Merge::new(walk, manifest.map(Manifest::entries), filter))
        })
    }

    /// Reads what `plan` asks for of each pair, and gives `judge` the pairs in order, each as soon
    /// as it and all before it have been read.
    pub fn compare(
        &self,
        pairs: impl Iterator<Item = Result<Pair, Error>>,
        mut plan: impl FnMut(&Pair) -> Option<Job>,
        mut judge: impl FnMut(Pair, Option<Reading>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let steps = pairs.map(|pair| {
            let mut pair = pair?;
            self.skims.then(|| skim::assume(&mut pair, self.source));
            Ok(Queued { job: plan(&pair), weight: pair.weight(), item: pair })
        });
        self.read(steps, |mut pair, reading| {
            let reading = if self.skims {
                reading.and_then(|it| skim::correct(&mut pair, it))
            } else {
                reading
            };
            judge(pair, reading)
        })
    }

    /// As [`compare`](Self::compare), for items of any kind.
    pub fn read<T>(
        &self,
        steps: impl Iterator<Item = Result<Queued<T>, Error>>,
        judge: impl FnMut(T, Option<Reading>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        window::run(self, steps, judge)
    }

    /// Reads the added files that may be missing ones, as far as they have not been read.
    pub fn read_strays(&self, strays: &mut Strays) -> Result<(), Error> {
        let steps = strays.worth_reading().into_iter().map(|(index, name, facts)| {
            Ok(Queued { item: index, weight: 0, job: Some(Job::new(&name, &facts)) })
        });
        self.read(steps, |index, reading| {
            let reading = reading.filter(|reading| reading.fault.is_none());
            if let (Kind::File(seen), Some(reading)) = (&mut strays.added[index].kind, reading) {
                *seen = Unrecorded { facts: reading.facts, tags: reading.fresh };
            }
            Ok(())
        })
    }
}

/// Something that waits its turn to be judged, and what must be read for it.
pub struct Queued<T> {
    pub item: T,
    /// About how many bytes `item` holds on the heap.
    pub weight: usize,
    pub job: Option<Job>,
}
