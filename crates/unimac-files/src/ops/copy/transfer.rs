//! Writing one file to several copies, on the thread that reads it.

use std::io;
use std::sync::{Arc, Mutex};

use crate::engine::job::{Job, Reading, Sink, Tap};
use crate::engine::merge::Pair;
use crate::key::Chunk;
use crate::model::entry::{Content, Tags};
use crate::model::name::Name;
use crate::run::staging::Closed;
use crate::source::{Attributes, Draft, Over, Reader, Target};

/// A copy's request for a file of the source.
pub struct Wish {
    pub copy: usize,
    /// `None` if the copy has a file there already, and only needs to know whether it is the same.
    pub target: Option<(Arc<dyn Target>, Over)>,
}

/// `None` answers a wish to compare.
pub type Outcome = io::Result<Option<Closed>>;

pub struct Transfer {
    name: Name,
    wishes: Vec<Wish>,
    /// What the file must be, unless the source is untagged.
    sealed: Option<Content>,
    mode: Option<u16>,
    /// There are none if the source's file is bad.
    outcomes: Mutex<Vec<(usize, Outcome)>>,
}

/// A copy belongs to whoever makes it, so set-user-id would hand out that user's rights.
pub fn file_mode(mode: u16) -> u16 {
    mode & 0o1777
}

/// The recorded permission bits, or else the source's.
pub fn mode_of(pair: &Pair) -> Option<u16> {
    let found = || pair.found.as_ref()?.described.as_ref()?.1;
    let mode = pair.sealed.as_ref()?.mode.or_else(found)?;
    Some(if pair.content().is_some() { file_mode(mode) } else { mode })
}

impl Transfer {
    pub fn new(pair: &Pair, wishes: Vec<Wish>, sealed: Option<&Content>) -> Self {
        let (name, sealed, outcomes) = (pair.name().clone(), sealed.cloned(), Mutex::default());
        Self { name, wishes, sealed, mode: mode_of(pair), outcomes }
    }

    pub fn outcomes(&self) -> Vec<(usize, Outcome)> {
        std::mem::take(&mut self.outcomes.lock().expect("no holder panics"))
    }

    fn good_tags<'a>(&self, reading: &'a Reading) -> Option<&'a Tags> {
        let tags =
            reading.checked.as_ref().or(reading.fresh.as_ref()).filter(|_| reading.fault.is_none());
        tags.filter(|&tags| self.sealed.as_ref().is_none_or(|sealed| sealed.tags == *tags))
    }
}

struct Drafts<'a> {
    transfer: &'a Transfer,
    mode: Option<u16>,
    /// One for each wish.
    drafts: Vec<Option<io::Result<Box<dyn Draft + 'a>>>>,
}

impl Tap for Transfer {
    fn begin(&self, job: &Job) -> Box<dyn Sink + '_> {
        let targets = self.wishes.iter().map(|wish| wish.target.as_ref());
        let time = self.sealed.as_ref().and_then(|sealed| sealed.time).or(job.facts.time);
        let mut drafts =
            Vec::from_iter(targets.map(|target| Some(target?.0.draft(&self.name, job.facts.size))));
        for draft in drafts.iter_mut().flatten().flatten() {
            draft.announce(Attributes { time, mode: self.mode });
        }
        Box::new(Drafts { transfer: self, mode: self.mode, drafts })
    }
}

impl Sink for Drafts<'_> {
    fn write(&mut self, chunk: Chunk<'_>) {
        for draft in self.drafts.iter_mut().flatten() {
            if let Some(error) = draft.as_mut().ok().and_then(|draft| draft.write(chunk).err()) {
                *draft = Err(error);
            }
        }
    }

    fn inquire(&mut self, reader: &mut dyn Reader) {
        self.mode = self.mode.or_else(|| reader.attributes(&self.transfer.name).ok()?.mode);
    }

    fn end(self: Box<Self>, reading: &Reading) {
        let Self { transfer, mode, drafts } = *self;
        let Some(tags) = transfer.good_tags(reading) else { return };
        let time = transfer.sealed.as_ref().and_then(|sealed| sealed.time).or(reading.facts.time);
        let file = (&transfer.name, Attributes { time, mode });
        let outcomes = transfer.wishes.iter().zip(drafts).map(|(wish, draft)| {
            let closed = draft.zip(wish.target.as_ref()).map(|(draft, (target, over))| {
                Closed::new(target, draft?, file, tags.clone(), over.clone())
            });
            (wish.copy, closed.transpose())
        });
        *transfer.outcomes.lock().expect("no holder panics") = outcomes.collect();
    }
}
