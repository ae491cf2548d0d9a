//! Files on their way into a place.
//!
//! A file gets its name only when it is on the disk and has been read back from there. One sync
//! serves a whole batch, which is what makes small files quick.

mod far;

use std::io;
use std::sync::Arc;

use super::inventory::Workplace;
use crate::engine::Queued;
use crate::engine::job::Job;
use crate::engine::report::Observer;
use crate::error::{Context, Error};
use crate::model::entry::{Content, Facts, Kind};
use crate::model::finding::{Cause, Finding, Problem};
use crate::model::name::Name;
use crate::model::trouble::Trouble;
use crate::records::old::SetAside;
use crate::source::{Attributes, Draft, Over, Target, in_the_way};

const BATCH_FILES: usize = 4096;
const BATCH_BYTES: u64 = 1 << 30;

/// A name that a file is to be written to.
#[derive(Clone)]
pub struct Destination {
    pub aside: Arc<SetAside>,
    pub name: Name,
    /// It has a file, which is on the list of those to be set aside.
    pub is_taken: bool,
}

impl Destination {
    fn target(&self) -> &dyn Target {
        &*self.aside.folder.target
    }

    pub fn draft(&self, size: u64, attributes: Attributes) -> io::Result<Box<dyn Draft + '_>> {
        let mut draft = self.target().draft(&self.name, size)?;
        draft.announce(attributes);
        Ok(draft)
    }

    /// What is gone, or can no longer be read, cannot be kept.
    fn preserve(&self) -> io::Result<()> {
        match self.aside.preserve(&self.name) {
            Err(error)
                if !self.target().abilities().hides_drafts
                    && Trouble::of(&error) == Trouble::Broken =>
            {
                Ok(())
            }
            Err(_)
                if self
                    .target()
                    .describe(&self.name)
                    .is_err_and(|e| Trouble::of(&e) == Trouble::Absent) =>
            {
                Ok(())
            }
            result => result,
        }
    }

    /// `content` is what the draft should hold.
    pub fn close(
        &self,
        draft: Box<dyn Draft + '_>,
        content: Content,
        mode: Option<u16>,
    ) -> io::Result<Closed> {
        let (target, mut over) = (self.target(), Over::Nothing);
        if self.is_taken && !target.abilities().hides_drafts {
            over = target.describe(&self.name)?.0.file().cloned().map_or(Over::Nothing, Over::File);
            self.preserve()?;
        }
        let draft = draft.close(Attributes { time: content.time, mode }, &over)?;
        let own = Some(draft.clone()).filter(|draft| *draft != self.name);
        let mut closed = Closed { to: self.clone(), draft: own, facts: Facts::default(), content };
        if target.far().is_some() {
            closed.facts.size = closed.content.size;
            return Ok(closed);
        }
        let Kind::File(facts) = target.describe(&draft)?.0 else { return Err(in_the_way()) };
        closed.facts = facts;
        Ok(closed)
    }
}

/// A closed draft. It is removed if it is dropped before it has its name.
pub struct Closed {
    to: Destination,
    /// `None` once it has its name.
    draft: Option<Name>,
    facts: Facts,
    content: Content,
}

impl Closed {
    fn place(&mut self) -> io::Result<()> {
        let (Some(draft), Destination { name, is_taken, .. }) = (&self.draft, &self.to) else {
            return Ok(());
        };
        match is_taken {
            true => self.to.preserve().and_then(|()| self.to.target().place(draft, name))?,
            // This also stops a file system from merging two names in a way that nobody foresaw.
            false => self.to.target().rename(draft, name).map_err(explain_taken)?,
        }
        self.draft = None;
        Ok(())
    }
}

fn explain_taken(error: io::Error) -> io::Error {
    if Trouble::of(&error) == Trouble::Taken { in_the_way() } else { error }
}

fn misread(name: &Name) -> Finding {
    let finding = Finding { cause: Some(Cause::Damaged), ..Finding::new(Problem::Changed, name) };
    finding.with_detail("it was written, and read back as something else")
}

impl Drop for Closed {
    fn drop(&mut self) {
        self.draft.iter().for_each(|draft| _ = self.to.target().remove(draft, false));
    }
}

/// Passes on only whether to stop, so that reading a copy does not count as progress.
pub struct Silent<'a>(pub &'a dyn Observer);

impl Observer for Silent<'_> {
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// Closed drafts of one place, each with the index of its line.
#[derive(Default)]
pub struct Batch {
    files: Vec<(usize, Closed)>,
    bytes: u64,
    /// The batch before, in a far place.
    earlier: far::Settling,
}

impl Batch {
    pub fn push(&mut self, index: usize, closed: Closed) {
        self.bytes += closed.facts.size;
        self.files.push((index, closed));
    }

    pub fn is_full(&self) -> bool {
        self.files.len() >= BATCH_FILES || self.bytes >= BATCH_BYTES
    }

    /// Syncs the drafts, reads them back and names them. `done` hears what has come of each: in a far
    /// place, only at the next call.
    pub fn settle(
        &mut self,
        place: Workplace<'_>,
        mut done: impl FnMut(usize, Result<Content, Finding>),
    ) -> Result<(), Error> {
        self.earlier.wait().into_iter().for_each(|(index, result)| done(index, result));
        let (files, target) = (std::mem::take(&mut self.files), &place.folder.target);
        self.bytes = 0;
        if files.is_empty() {
            return Ok(());
        } else if target.far().is_some() {
            self.earlier =
                far::Settling::start(target.clone(), files).cannot("start", "a thread")?;
            return Ok(());
        }
        let steps = synced(&**target, files, &mut done).into_iter().map(|(index, closed)| {
            let job = Job::new(closed.draft.as_ref().unwrap_or(&closed.to.name), &closed.facts);
            let job = Some(job).filter(|_| !place.folder.target.is_cold(&closed.to.name));
            Ok(Queued { item: (index, closed), weight: 0, job })
        });
        place.with_engine(|engine| {
            engine.read(steps, |(index, mut closed), reading| {
                let (fault, tags) = reading.map_or_else(
                    || (None, Some(closed.content.tags.clone())),
                    |reading| (reading.fault, reading.fresh),
                );
                let name = closed.to.name.clone();
                let result = match fault {
                    Some(fault) => Err(unwritable(&name, &fault.into())),
                    None if tags.as_ref() != Some(&closed.content.tags) => {
                        // Where it has its name already, it must not keep it.
                        closed.draft.get_or_insert_with(|| name.clone());
                        Err(misread(&name))
                    }
                    None => closed.place().map_err(|error| unwritable(&name, &error)),
                };
                done(index, result.map(|()| closed.content.clone()));
                Ok(())
            })
        })
    }
}

/// Makes the drafts durable, and gives them back unless that fails.
fn synced(
    target: &dyn Target,
    files: Vec<(usize, Closed)>,
    done: &mut impl FnMut(usize, Result<Content, Finding>),
) -> Vec<(usize, Closed)> {
    let Err(error) = target.sync() else { return files };
    files
        .into_iter()
        .for_each(|(index, closed)| done(index, Err(unwritable(&closed.to.name, &error))));
    Vec::new()
}

pub fn unwritable(name: &Name, error: &io::Error) -> Finding {
    Finding::from_error(Problem::Unwritable, name, error)
}
