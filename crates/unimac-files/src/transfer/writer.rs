//! Carrying a plan out.
//!
//! First it writes down what it is about to do. Then it clears the way, makes folders and moves files,
//! none of which takes room. The caller brings the files that must be written. Deletions come last.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use rayon::prelude::*;

use super::file_mode;
use super::inventory::{Body, Present, Status, Workplace};
use super::outcome::{LineResult, Outcome};
use super::plan::{Fate, Plan, Step};
use super::staging::{Batch, Closed, Destination, unwritable};
use crate::error::{Context, Error, ErrorKind};
use crate::key::Chunk;
use crate::model::entry::{Kind, Special};
use crate::model::finding::Finding;
use crate::model::name::Name;
use crate::model::trouble::{Trouble, absent_as_none};
use crate::records::folder::SPARE;
use crate::records::old::{Item, SetAside, move_file};
use crate::source::local::draft_of;
use crate::source::pool::Pool;
use crate::source::{Attributes, Over, Target};

/// So many renames are made between two looks at whether to stop.
const STRIDE: usize = 1024;

/// What a run that will write a new manifest must do first.
pub struct Commitment<'a> {
    /// What an earlier run has left unfinished. `None` for a run that only adds files, and so leaves
    /// every line true wherever it is killed.
    pub unfinished: Option<&'a [Name]>,
    /// The length of that manifest, for which room is kept.
    pub manifest_len: u64,
}

pub struct Writer<'a> {
    place: Workplace<'a>,
    aside: Arc<SetAside>,
    outcome: Outcome,
    batch: Batch,
    /// Folders that could not be made.
    blocked: HashSet<Name>,
    /// Folders whose modes would have kept their files from being written.
    late_modes: Vec<(Name, u16)>,
    ballast: Option<Name>,
    /// Why nothing more is tried.
    halt: Option<Finding>,
    pool: Pool,
}

fn item_for(Present { name, kind, .. }: &Present) -> Item {
    let body = kind.file();
    Item {
        name: name.clone(),
        size: body.map(|body| body.size),
        time: body.and_then(|body| body.time),
        tags: body.and_then(|body| body.tags.clone()),
        recorded: body.and_then(|body| body.doubt.as_ref()?.1.clone()),
    }
}

impl<'a> Writer<'a> {
    /// Does all that needs no content. `mode_of` gives a new folder's mode, if its line has none.
    pub fn begin(
        place: Workplace<'a>,
        plan: Plan,
        commitment: Option<Commitment<'_>>,
        mode_of: &dyn Fn(&Name) -> Option<u16>,
    ) -> Result<Self, Error> {
        let aside =
            Arc::new(SetAside::new(place.folder.clone(), Some(place.hasher.schemes.fresh))?);
        let abilities = place.folder.target.abilities();
        // On a far store, a rename is mostly waiting.
        let pool =
            Pool::new(if abilities.prefers_long_reads { abilities.readers.min(32) } else { 1 });
        let (batch, blocked, late_modes, ballast, halt) = Default::default();
        let mut writer = Self {
            place,
            aside,
            outcome: Outcome::new(plan),
            batch,
            blocked,
            late_modes,
            ballast,
            halt,
            pool,
        };
        let plan = &writer.outcome.plan;
        let mut litter: HashSet<&Name> = plan.inventory.litter.iter().collect();
        if writer.target().far().is_some() && !litter.is_empty() {
            plan.writes().for_each(|(_, due)| _ = litter.remove(&draft_of(&due.entry.name)));
        }
        litter.into_iter().for_each(|draft| _ = writer.target().remove(draft, false));
        if let Some(Commitment { unfinished: Some(unfinished), .. }) = commitment {
            let mut names = plan.touched();
            if !names.is_empty() {
                names.extend(unfinished);
                names.sort();
                names.dedup();
                writer.with_room(|| place.records.note_unfinished(names.iter().copied()))?;
            }
        }
        if plan.going_aside().next().is_some() {
            let items = || plan.going_aside().map(|(_, present)| item_for(present));
            writer.with_room(|| writer.aside.write_list(place.records.envelope, items()))?;
        }
        writer.set_aside(&[Fate::Cleared, Fate::ClearedAndMoved])?;
        writer.make_all(mode_of)?;
        writer.move_all()?;
        commitment.into_iter().for_each(|commitment| writer.keep_room(commitment.manifest_len));
        Ok(writer)
    }

    fn target(&self) -> &'a dyn Target {
        &*self.place.folder.target
    }

    /// How many threads suit the place.
    pub fn threads(&self) -> usize {
        self.target().abilities().readers
    }

    pub fn plan(&self) -> &Plan {
        &self.outcome.plan
    }

    /// On a disk that is quite full, the spare gives way. It is written again at the end.
    fn with_room(&self, write: impl Fn() -> Result<(), Error>) -> Result<(), Error> {
        match write() {
            Err(_) if self.target().room().is_some_and(|room| room < 1 << 20) => {
                self.place.folder.remove(SPARE).and_then(|()| write())
            }
            result => result,
        }
    }

    /// If the files may fill the disk, a draft holds the room that the manifest and its records will need.
    fn keep_room(&mut self, manifest_len: u64) {
        let (plan, target) = (self.plan(), self.target());
        let Some(room) = target.room().filter(|_| plan.writes().next().is_some()) else { return };
        let len = 3 * manifest_len + (room / 16).clamp(64 << 10, 8 << 20);
        let most_needed =
            plan.bytes_to_write().saturating_add(plan.writes().count() as u64 * (128 << 10));
        if room >= most_needed.saturating_add(len) {
            return;
        }
        let name = Name::default().join(b"ballast");
        let write = || {
            let mut draft = target.draft(&name, len)?;
            Chunk::Zeros(len).slices().try_for_each(|bytes| draft.write(Chunk::Data(bytes)))?;
            draft.close(Attributes::default(), &Over::Nothing)
        };
        match write() {
            Ok(draft) => self.ballast = Some(draft),
            Err(error) => {
                self.halt =
                    Some(unwritable(&name, &error)).filter(|f| f.trouble == Some(Trouble::Full))
            }
        }
    }

    fn tell(&mut self, finding: Finding) {
        if finding.trouble == Some(Trouble::Away) {
            self.halt = Some(finding.clone());
        }
        self.outcome.findings.push(finding);
    }

    fn go_on(&self) -> Result<(), Error> {
        match self.halt.as_ref().filter(|finding| finding.trouble == Some(Trouble::Away)) {
            _ if self.place.observer.is_cancelled() => Err(Error::cancelled()),
            Some(Finding { detail, .. }) => {
                let (place, why) =
                    (&self.place.folder.place, detail.as_deref().unwrap_or_default());
                Err(ErrorKind::Io.because(format!("cannot write to {place}: {why}")))
            }
            None => Ok(()),
        }
    }

    /// Does `work` for each of `indices`, and gives `done` the results in order.
    fn each(
        &mut self,
        indices: Vec<usize>,
        work: impl Fn(&Outcome, &SetAside, usize) -> io::Result<()> + Sync,
        mut done: impl FnMut(&mut Self, usize, io::Result<()>),
    ) -> Result<(), Error> {
        for stride in indices.chunks(STRIDE) {
            let (outcome, aside) = (&self.outcome, &*self.aside);
            let one = |&index: &usize| work(outcome, aside, index);
            let results: Vec<_> = match self.pool.get() {
                Some(pool) => pool.install(|| stride.par_iter().with_max_len(1).map(one).collect()),
                None => stride.iter().map(one).collect(),
            };
            stride.iter().zip(results).for_each(|(&index, result)| done(self, index, result));
            self.go_on()?;
        }
        Ok(())
    }

    /// Sets aside what has one of `fates`, and then removes such folders, the innermost first.
    fn set_aside(&mut self, fates: &[Fate]) -> Result<(), Error> {
        let plan = self.plan();
        let due = (0..plan.fates.len()).filter(|&i| fates.contains(&plan.fates[i]));
        let (folders, others): (Vec<_>, _) =
            due.partition(|&i| plan.inventory.present[i].kind.is_dir());
        let take = |outcome: &Outcome, aside: &SetAside, i: usize| {
            aside.take(&outcome.plan.inventory.present[i].name)
        };
        let mut inhabited = HashSet::new();
        self.each(others, take, |writer, i, result| {
            writer.outcome.is_aside[i] = result.is_ok();
            writer.outcome.is_gone[i] = result.is_ok();
            let name = writer.plan().inventory.present[i].name.clone();
            result.err().into_iter().for_each(|error| writer.tell(unwritable(&name, &error)));
        })?;
        let outcome = &self.outcome;
        let left = outcome
            .plan
            .inventory
            .present
            .iter()
            .zip(&outcome.is_gone)
            .filter(|_| !folders.is_empty());
        let left = left.filter(|(present, is_gone)| !**is_gone && !present.kind.is_dir());
        left.for_each(|(present, _)| inhabited.extend(present.name.folders()));
        for i in folders.into_iter().rev() {
            let name = self.plan().inventory.present[i].name.clone();
            match (!inhabited.contains(&name))
                .then(|| absent_as_none(self.target().remove(&name, true)))
            {
                Some(Ok(_)) => self.outcome.is_gone[i] = true,
                // It holds something that is excluded.
                Some(Err(error)) if error.kind() != io::ErrorKind::DirectoryNotEmpty => {
                    self.tell(unwritable(&name, &error))
                }
                _ => {}
            }
        }
        self.go_on()
    }

    fn is_blocked(&self, name: &Name) -> bool {
        !self.blocked.is_empty() && name.folders().any(|folder| self.blocked.contains(&folder))
    }

    fn make_all(&mut self, mode_of: &dyn Fn(&Name) -> Option<u16>) -> Result<(), Error> {
        let made = self.make_far_folders(mode_of);
        for index in (0..self.plan().steps.len()).filter(|index| !made.contains(index)) {
            let (step, name) =
                (self.plan().steps[index], self.plan().inventory.wanted[index].entry.name.clone());
            if !matches!(step, Step::Make | Step::Adjust) || self.is_blocked(&name) {
                continue;
            }
            match self.make(index, step == Step::Make, mode_of) {
                Ok(result) => self.outcome.results[index] = result,
                Err(error) => {
                    self.tell(unwritable(&name, &error));
                    self.blocked.extend((step == Step::Make).then_some(name));
                }
            }
            self.go_on()?;
        }
        Ok(())
    }

    /// Makes the plain new folders without a round trip for each. One that fails is tried again alone.
    fn make_far_folders(&mut self, mode_of: &dyn Fn(&Name) -> Option<u16>) -> HashSet<usize> {
        let (Some(far), plan) = (self.target().far(), self.plan()) else { return HashSet::new() };
        let lines = plan.inventory.wanted.iter().map(|wanted| &wanted.entry).enumerate();
        let (indices, folders): (Vec<_>, Vec<_>) = lines
            .filter(|(i, line)| plan.steps[*i] == Step::Make && line.kind.is_dir())
            .map(|(i, line)| (i, (&line.name, line.mode.or_else(|| mode_of(&line.name)))))
            .filter(|(_, (_, mode))| mode.is_none_or(|mode| mode & 0o700 == 0o700))
            .unzip();
        let results = indices.into_iter().zip(far.make_folders(&folders));
        let made = HashSet::from_iter(results.filter_map(|(i, made)| made.ok().map(|()| i)));
        made.iter().for_each(|&index| self.outcome.results[index] = LineResult::Written);
        made
    }

    fn make(
        &mut self,
        index: usize,
        is_new: bool,
        mode_of: &dyn Fn(&Name) -> Option<u16>,
    ) -> io::Result<LineResult> {
        let (target, entry) = (self.target(), &self.outcome.plan.inventory.wanted[index].entry);
        let (name, result) =
            (&entry.name, if is_new { LineResult::Written } else { LineResult::Adjusted });
        if !target.abilities().keeps_entries {
            return Ok(if is_new { LineResult::NotKept } else { result });
        }
        let mode = entry.mode.or_else(|| is_new.then(|| mode_of(name))?);
        let made = match &entry.kind {
            _ if !is_new => Ok(()),
            Kind::Dir => target.make_folder(name),
            // A link would take the place of a file that could not be set aside.
            Kind::Link(_) if target.describe(name).is_ok() => Err(crate::source::in_the_way()),
            Kind::Link(to) => target.make_link(name, to),
            Kind::Special(Special::Fifo) => target.make_fifo(name),
            _ => Err(io::ErrorKind::Unsupported.into()),
        };
        match made {
            Err(error) if Trouble::of(&error) == Trouble::Unsupported && !entry.kind.is_dir() => {
                return Ok(LineResult::Impossible);
            }
            made => made?,
        }
        let attributes = match &entry.kind {
            Kind::File(content) => Attributes { time: content.time, mode: mode.map(file_mode) },
            Kind::Dir => {
                self.late_modes.extend(
                    mode.filter(|mode| mode & 0o700 != 0o700).map(|mode| (name.clone(), mode)),
                );
                Attributes { time: None, mode: mode.map(|mode| mode | 0o700) }
            }
            Kind::Special(Special::Fifo) => Attributes { time: None, mode },
            _ => Attributes::default(),
        };
        adjust(target, name, attributes).map(|()| result)
    }

    fn move_all(&mut self) -> Result<(), Error> {
        let plan = self.plan();
        let is_due = |&i: &usize| {
            matches!(plan.steps[i], Step::Move(_))
                && !self.is_blocked(&plan.inventory.wanted[i].entry.name)
        };
        let rename = |outcome: &Outcome, aside: &SetAside, index: usize| {
            let (Plan { inventory, steps, .. }, target) = (&outcome.plan, &*aside.folder.target);
            let (Step::Move(donor), entry) = (steps[index], &inventory.wanted[index].entry) else {
                return Ok(());
            };
            let Present { name, kind, .. } = &inventory.present[donor];
            let from = if outcome.is_aside[donor] { aside.name_for(name) } else { name.clone() };
            move_file(target, &from, &entry.name)?;
            let has_time =
                |&time: &_| kind.file().is_some_and(|Body { time: own, .. }| *own == Some(time));
            let time =
                entry.kind.file().and_then(|content| content.time).filter(|time| !has_time(time));
            // It has its content and its name. The next run sees to the rest.
            _ = adjust(target, &entry.name, Attributes { time, mode: entry.mode.map(file_mode) });
            Ok(())
        };
        self.each(
            (0..plan.steps.len()).filter(is_due).collect(),
            rename,
            |writer, index, result| {
                match (result, writer.plan().steps[index]) {
                    (Ok(()), Step::Move(donor)) => {
                        (writer.outcome.is_aside[donor], writer.outcome.is_gone[donor]) =
                            (false, true);
                        writer.outcome.results[index] = LineResult::Moved;
                    }
                    (Err(error), _) if Trouble::of(&error) == Trouble::Away => {
                        let name = writer.plan().inventory.wanted[index].entry.name.clone();
                        writer.tell(unwritable(&name, &error));
                    }
                    // What cannot be renamed, such as an object in cold storage, may still be written anew.
                    _ => writer.outcome.plan.steps[index] = Step::Write { replaces: None },
                }
            },
        )
    }

    /// Where to write the line `index`, if it is a file that is due.
    pub fn destination(&mut self, index: usize) -> Option<Destination> {
        let name = self.plan().inventory.wanted[index].entry.name.clone();
        let Step::Write { replaces } = self.plan().steps[index] else { return None };
        if let Some(halt) = &self.halt {
            let is_news = halt.trouble != Some(Trouble::Away);
            self.outcome.findings.extend(is_news.then(|| Finding { name, ..halt.clone() }));
            return None;
        }
        (!self.is_blocked(&name)).then(|| Destination {
            aside: self.aside.clone(),
            name,
            is_taken: replaces.is_some(),
        })
    }

    /// Takes what came of writing the line `index`.
    pub fn receive(&mut self, index: usize, written: Result<Closed, Finding>) -> Result<(), Error> {
        match written {
            Ok(closed) => self.batch.push(index, closed),
            Err(finding) => self.tell(finding),
        }
        if self.batch.is_full() { self.settle() } else { Ok(()) }
    }

    fn settle(&mut self) -> Result<(), Error> {
        let mut batch = std::mem::take(&mut self.batch);
        let settled = batch.settle(self.place, |index, result| match result {
            Ok(content) => {
                self.outcome.plan.inventory.wanted[index].entry.kind = Kind::File(content);
                self.outcome.results[index] = LineResult::Written;
            }
            Err(finding) => self.tell(finding),
        });
        self.batch = batch;
        settled
    }

    /// Deletes, and makes all that was done durable.
    pub fn finish(mut self) -> Result<Outcome, Error> {
        // The second call waits for what the first has begun.
        self.settle().and_then(|()| self.settle()).and_then(|()| self.go_on())?;
        let target = self.target();
        self.ballast.take().iter().for_each(|ballast| _ = target.remove(ballast, false));
        self.set_aside(&[Fate::Deleted])?;
        for (name, mode) in std::mem::take(&mut self.late_modes).into_iter().rev() {
            let adjusted = target.adjust(&name, Attributes { time: None, mode: Some(mode) });
            adjusted.err().into_iter().for_each(|error| self.tell(unwritable(&name, &error)));
        }
        let Outcome { plan, results, is_aside, is_gone, .. } = &mut self.outcome;
        for (step, result) in plan.steps.iter().zip(results) {
            if let Step::Write { replaces: Some(old) } = *step {
                // A write may fail before its old file is set aside, or after.
                let (name, is_written) =
                    (&plan.inventory.present[old].name, *result == LineResult::Written);
                let is_absent = |name: &Name| {
                    absent_as_none(target.describe(name)).is_ok_and(|found| found.is_none())
                };
                is_aside[old] = is_written || !is_absent(&self.aside.name_for(name));
                is_gone[old] = is_written
                    || is_aside[old] && (is_absent(name) || !target.abilities().hides_drafts);
            }
        }
        if has_changed_anything(&self.outcome) {
            target.sync().cannot("sync", &self.place.folder.place)?;
        }
        if let lost @ 1.. = target.lost_times() {
            let place = &self.place.folder.place;
            let effect = "so damage to them will look like an edit there";
            self.place
                .observer
                .warning(&format!("{place} has not kept the times of {lost} files, {effect}"));
        }
        self.correct_lists();
        let has_set_aside = self.outcome.is_aside.contains(&true);
        self.outcome.old = has_set_aside.then(|| self.aside.shown());
        Ok(self.outcome)
    }

    /// Leaves no line on this run's list, and no folder in `old/`, for a file that has moved on.
    fn correct_lists(&self) {
        let (Outcome { plan, is_aside, is_gone, .. }, records) =
            (&self.outcome, self.place.records);
        let unused = Vec::from_iter(
            plan.going_aside()
                .filter(|&(i, _)| !is_aside[i])
                .map(|(_, p)| self.aside.name_for(&p.name)),
        );
        let reused = plan
            .inventory
            .present
            .iter()
            .zip(is_gone)
            .filter(|(p, is_gone)| **is_gone && p.status == Status::SetAside);
        self.place
            .folder
            .remove_emptied(unused.iter().chain(reused.map(|(present, _)| &present.name)));
        if !unused.is_empty() {
            let items = plan
                .going_aside()
                .filter(|&(i, _)| is_aside[i])
                .map(|(_, present)| item_for(present));
            records.or_warn(self.aside.write_list(records.envelope, items));
        }
    }
}

fn has_changed_anything(outcome: &Outcome) -> bool {
    outcome.is_gone.contains(&true)
        || outcome.results.iter().any(|result| *result != LineResult::Failed)
}

fn adjust(target: &dyn Target, name: &Name, attributes: Attributes) -> io::Result<()> {
    let is_due = (attributes.time.is_some() || attributes.mode.is_some())
        && target.abilities().keeps_entries;
    if is_due { target.adjust(name, attributes) } else { Ok(()) }
}
