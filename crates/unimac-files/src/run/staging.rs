//! Files on their way into a tree, for `copy` and `repair`.
//!
//! A file gets its name only when it is on the disk and has been read back from there. One sync
//! serves a whole batch, which is what makes small files quick.

use std::io;
use std::sync::Arc;

use crate::engine::job::Job;
use crate::engine::report::Observer;
use crate::engine::{Engine, Hasher, Step, threads_for};
use crate::error::Error;
use crate::model::entry::{Facts, Kind, Special, Tags};
use crate::model::finding::{Cause, Finding, Problem};
use crate::model::name::Name;
use crate::model::trouble::{Trouble, absent_as_none};
use crate::source::{Attributes, Draft, Over, Target, in_the_way};

const BATCH_FILES: usize = 4096;
const BATCH_BYTES: u64 = 1 << 30;

/// A closed draft. It is removed if it is dropped before it has its name.
pub struct Closed {
    target: Arc<dyn Target>,
    name: Name,
    /// `None` once it has its name.
    draft: Option<Name>,
    facts: Facts,
    tags: Tags,
    over: Over,
    /// It may have the last good copy of some piece, so once it has its name it is never removed.
    pub has_unique_pieces: bool,
}

impl Closed {
    /// `tags` are those that the draft should have.
    pub fn new(
        target: &Arc<dyn Target>,
        draft: Box<dyn Draft + '_>,
        (name, attributes): (&Name, Attributes),
        tags: Tags,
        over: Over,
    ) -> io::Result<Self> {
        let (draft, facts) = (draft.close(attributes, &over)?, Facts::default());
        let own = Some(draft.clone()).filter(|draft| draft != name);
        let mut closed = Self {
            target: target.clone(),
            name: name.clone(),
            draft: own,
            facts,
            tags,
            over,
            has_unique_pieces: false,
        };
        let Kind::File(facts) = target.describe(&draft)?.0 else { return Err(in_the_way()) };
        closed.facts = facts;
        Ok(closed)
    }

    /// Sees that a bad file is removed, also in a store where it has its name already. Left there,
    /// it would pass for somebody else's, which no later run may replace.
    fn reject(&mut self) {
        if !self.has_unique_pieces {
            self.draft.get_or_insert_with(|| self.name.clone());
        }
    }

    fn place(&mut self) -> io::Result<()> {
        let Some(draft) = &self.draft else { return Ok(()) };
        // This also stops a file system from merging two names in a way that nobody foresaw.
        let is_expected = match &self.over {
            Over::Anything => true,
            Over::Nothing => absent_as_none(self.target.describe(&self.name))?.is_none(),
            Over::File(was) => {
                let now = self.target.describe(&self.name)?.0;
                now.file().is_some_and(|now| now.is_like(was))
            }
        };
        if is_expected { self.target.place(draft, &self.name) } else { Err(in_the_way()) }?;
        self.draft = None;
        Ok(())
    }
}

impl Drop for Closed {
    fn drop(&mut self) {
        self.draft.iter().for_each(|draft| _ = self.target.remove(draft, false));
    }
}

/// Passes on only whether to stop, so that reading a copy does not count as progress.
pub struct Silent<'a>(pub &'a dyn Observer);

impl Observer for Silent<'_> {
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// Closed drafts of one target, which must read from its disk. `T` is the caller's note on each.
pub struct Batch<T> {
    files: Vec<(T, Closed)>,
    bytes: u64,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { files: Vec::new(), bytes: 0 }
    }
}

impl<T> Batch<T> {
    pub fn push(&mut self, note: T, closed: Closed) {
        self.bytes += closed.facts.size;
        self.files.push((note, closed));
    }

    pub fn is_full(&self) -> bool {
        self.files.len() >= BATCH_FILES || self.bytes >= BATCH_BYTES
    }

    /// Syncs the drafts, reads them back and names them. `done` hears how each has fared.
    pub fn settle(
        &mut self,
        hasher: &Hasher,
        observer: &dyn Observer,
        mut done: impl FnMut(T, Result<u64, Finding>),
    ) -> Result<(), Error> {
        let Self { files, .. } = std::mem::take(self);
        let Some(target) = files.first().map(|(_, closed)| closed.target.clone()) else {
            return Ok(());
        };
        if let Err(error) = target.sync() {
            files
                .into_iter()
                .for_each(|(note, closed)| done(note, Err(unwritable(&closed.name, &error))));
            return Ok(());
        }
        let silent = Silent(observer);
        let mut engine = Engine::new(&*target, &"", hasher, &silent);
        engine.threads = threads_for(&*target, None);
        let steps = files.into_iter().map(|(note, closed)| {
            let job = Job::new(closed.draft.as_ref().unwrap_or(&closed.name), &closed.facts);
            let job = Some(job).filter(|_| !target.is_cold(&closed.name));
            Ok(Step { item: (note, closed), weight: 0, job })
        });
        engine.read(steps, |(note, mut closed), reading| {
            let (fault, tags) = reading
                .map_or_else(|| (None, Some(closed.tags.clone())), |it| (it.fault, it.fresh));
            let result = match fault {
                Some(fault) => Err(unwritable(&closed.name, &fault.into())),
                None if tags.as_ref() != Some(&closed.tags) => {
                    closed.reject();
                    let finding = Finding {
                        cause: Some(Cause::Damaged),
                        ..Finding::new(Problem::Changed, &closed.name)
                    };
                    Err(finding.with_detail("it was written, and read back as something else"))
                }
                None => closed.place().map_err(|error| unwritable(&closed.name, &error)),
            };
            done(note, result.map(|()| closed.facts.size));
            Ok(())
        })
    }
}

pub fn unwritable(name: &Name, error: &io::Error) -> Finding {
    Finding::from_error(Problem::Unwritable, name, error)
}

/// Makes a folder, a link or a FIFO. Says whether the target can have such a thing at all.
pub fn make<C>(target: &dyn Target, name: &Name, kind: &Kind<C>) -> io::Result<bool> {
    let made = match kind {
        Kind::Dir => return target.make_folder(name).map(|()| true),
        Kind::Link(to) => target.make_link(name, to),
        Kind::Special(Special::Fifo) => target.make_fifo(name),
        _ => return Ok(false),
    };
    match made {
        Err(error) if Trouble::of(&error) == Trouble::Unsupported => Ok(false),
        made => made.map(|()| true),
    }
}
