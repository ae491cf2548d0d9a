//! Pairing what is in the tree with what is in the manifest.

use std::cmp::Ordering;

use crate::error::Error;
use crate::manifest::Entries;
use crate::model::entry::{Content, Entry, Facts, Found, Kind};
use crate::model::filter::Filter;
use crate::model::join::Named;
use crate::model::name::Name;
use crate::source::local::is_litter;

/// One path. At least one side is there.
pub struct Pair {
    pub recorded: Option<Entry>,
    pub found: Option<Found>,
}

impl Named for Pair {
    fn name(&self) -> &Name {
        self.name()
    }
}

impl Pair {
    pub fn name(&self) -> &Name {
        let found = || self.found.as_ref().map(|found| &found.name);
        self.recorded
            .as_ref()
            .map(|recorded| &recorded.name)
            .or_else(found)
            .expect("one side is there")
    }

    /// What is recorded, if that is a file.
    pub fn content(&self) -> Option<&Content> {
        self.recorded.as_ref()?.kind.file()
    }

    /// What was found, if that is a file.
    pub fn facts(&self) -> Option<&Facts> {
        self.found.as_ref()?.facts()
    }

    /// Whether it is a temporary file that one of our runs has left, or is still writing.
    pub fn is_litter(&self) -> bool {
        let is_folder = || self.found.as_ref().and_then(Found::kind).is_some_and(Kind::is_dir);
        self.recorded.is_none() && is_litter(self.name()) && !is_folder()
    }

    /// About how many bytes it holds on the heap.
    pub fn weight(&self) -> usize {
        let found = |found: &Found| match found.kind() {
            Some(Kind::Link(target)) => found.name.as_bytes().len() + target.len(),
            _ => found.name.as_bytes().len(),
        };
        self.recorded.as_ref().map_or(0, Entry::weight) + self.found.as_ref().map_or(0, found)
    }
}

pub struct Merge<'a, W> {
    pub walk: W,
    entries: Option<Entries>,
    /// The next of each, once it has been read.
    found: Option<Found>,
    recorded: Option<Entry>,
    filter: &'a Filter,
    /// The last path that could not be listed. What is recorded below it is not known to be
    /// missing.
    blind_spot: Option<Name>,
}

impl<'a, W: Iterator<Item = Found>> Merge<'a, W> {
    pub fn new(walk: W, entries: Option<Entries>, filter: &'a Filter) -> Self {
        Self { walk, entries, found: None, recorded: None, filter, blind_spot: None }
    }

    fn pair(&mut self) -> Result<Option<Pair>, Error> {
        if self.recorded.is_none() {
            self.recorded = self.next_recorded()?;
        }
        if self.found.is_none() {
            self.found = self.walk.next();
        }
        let order = match (&self.recorded, &self.found) {
            (None, None) => return Ok(None),
            (None, Some(_)) => Ordering::Greater,
            (Some(_), None) => Ordering::Less,
            (Some(recorded), Some(found)) => recorded.name.cmp(&found.name),
        };
        let recorded = self.recorded.take_if(|_| order.is_le());
        let found = self.found.take_if(|_| order.is_ge());
        if let Some(found) = found.as_ref().filter(|found| found.error.is_some()) {
            self.recorded.take_if(|recorded| recorded.name.is_within(&found.name));
            self.blind_spot = Some(found.name.clone());
        }
        Ok(Some(Pair { recorded, found }))
    }

    fn next_recorded(&mut self) -> Result<Option<Entry>, Error> {
        let hidden =
            |name: &Name| self.blind_spot.as_ref().is_some_and(|folder| name.is_within(folder));
        let skipped = |entry: &Entry| !self.filter.checks(&entry.name) || hidden(&entry.name);
        let mut entries = self.entries.iter_mut().flatten();
        entries.find(|entry| !entry.as_ref().is_ok_and(skipped)).transpose()
    }
}

impl<W: Iterator<Item = Found>> Iterator for Merge<'_, W> {
    type Item = Result<Pair, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.pair().transpose()
    }
}
