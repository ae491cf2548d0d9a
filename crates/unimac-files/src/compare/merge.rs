//! Pairing what is in the tree with what is in the manifest, and choosing the files to read.

use std::cmp::Ordering;
use std::iter::Peekable;

use crate::filter::Filter;
use crate::job::Job;
use crate::manifest::{Entries, Entry, Kind};
use crate::walk::{Found, Walk};
use crate::{Accept, Error, Name};

/// A batch ends at this many paths, or when their names have this many bytes.
const BATCH_PATHS: usize = 2048;
const BATCH_BYTES: usize = 4 << 20;

pub enum Pair {
    Missing(Entry),
    Present {
        found: Found,
        sealed: Option<Entry>,
        /// The batch's next job is for this file.
        read: bool,
    },
}

#[derive(Default)]
pub struct Batch {
    pub pairs: Vec<Pair>,
    pub jobs: Vec<Job>,
}

pub struct Merge<'a> {
    walk: Peekable<Walk<'a>>,
    entries: Option<Entries>,
    /// The next of `entries`, once it has been read.
    sealed: Option<Entry>,
    filter: &'a Filter,
    accept: Accept,
    /// Even unchanged files need a new tag.
    rekey: bool,
    /// The last path that could not be listed. What is sealed below it is not known to be missing.
    blind_spot: Option<Name>,
    /// The parts that were asked for, and have not turned up.
    unmatched: Vec<Name>,
}

impl<'a> Merge<'a> {
    pub fn new(
        walk: Walk<'a>,
        entries: Option<Entries>,
        filter: &'a Filter,
        accept: Accept,
        rekey: bool,
    ) -> Self {
        let unmatched = filter.only().iter().filter(|part| !part.is_root()).cloned().collect();
        Self {
            walk: walk.peekable(),
            entries,
            sealed: None,
            filter,
            accept,
            rekey,
            blind_spot: None,
            unmatched,
        }
    }

    /// The next pairs; none at the end.
    pub fn batch(&mut self) -> Result<Batch, Error> {
        let (mut batch, mut bytes) = (Batch::default(), 0);
        while batch.pairs.len() < BATCH_PATHS
            && bytes < BATCH_BYTES
            && let Some(mut pair) = self.pair()?
        {
            let name = match &mut pair {
                Pair::Missing(sealed) => &sealed.name,
                Pair::Present { found, sealed, read } => {
                    let job = self.job(found, sealed.as_ref());
                    *read = job.is_some();
                    batch.jobs.extend(job);
                    &found.name
                }
            };
            bytes += name.as_bytes().len();
            self.unmatched.retain(|part| part != name);
            batch.pairs.push(pair);
        }
        Ok(batch)
    }

    pub fn unmatched_part(mut self) -> Option<Name> {
        self.unmatched.pop()
    }

    fn pair(&mut self) -> Result<Option<Pair>, Error> {
        if self.sealed.is_none() {
            self.sealed = self.next_sealed()?;
        }
        let order = match (&self.sealed, self.walk.peek()) {
            (None, _) => Ordering::Greater,
            (Some(_), None) => Ordering::Less,
            (Some(sealed), Some(found)) => sealed.name.cmp(&found.name),
        };
        let sealed = self.sealed.take_if(|_| order.is_le());
        if order.is_lt() {
            return Ok(sealed.map(Pair::Missing));
        }
        let Some(found) = self.walk.next() else { return Ok(None) };
        if found.error.is_some() {
            self.sealed.take_if(|sealed| sealed.name.is_within(&found.name));
            self.blind_spot = Some(found.name.clone());
        }
        Ok(Some(Pair::Present { found, sealed, read: false }))
    }

    fn next_sealed(&mut self) -> Result<Option<Entry>, Error> {
        let hidden =
            |name: &Name| self.blind_spot.as_ref().is_some_and(|folder| name.is_within(folder));
        let skipped = |entry: &Entry| !self.filter.checks(&entry.name) || hidden(&entry.name);
        self.entries
            .iter_mut()
            .flatten()
            .find(|entry| !entry.as_ref().is_ok_and(skipped))
            .transpose()
    }

    fn job(&self, found: &Found, sealed: Option<&Entry>) -> Option<Job> {
        let Some((Kind::File(()), _)) = found.entry else { return None };
        let (check, tag) = match sealed.map(|sealed| &sealed.kind) {
            Some(Kind::File(content)) => {
                (Some(content.clone()), self.rekey || self.accept == Accept::Everything)
            }
            Some(_) => (None, self.accept == Accept::Everything),
            None => (None, self.accept != Accept::Nothing),
        };
        (check.is_some() || tag).then(|| Job { name: found.name.clone(), check, tag })
    }
}
