//! The end of a copy: deletions, and a manifest that claims only what is there.

use std::cmp::Ordering;

use super::Copied;
use super::destination::Destination;
use super::placing;
use super::survey::Step;
use super::transfer::file_mode;
use crate::engine::report::Verdict;
use crate::error::{Context, Error};
use crate::key::master::MasterKey;
use crate::manifest::{Header, Manifest, Writer};
use crate::model::entry::Entry;
use crate::model::finding::{Finding, Problem};
use crate::run::Run;
use crate::run::staging::unwritable;
use crate::source::Attributes;
use crate::state::State;

impl Destination<'_> {
    /// `source` has the lines that the steps are about.
    pub fn finish(
        mut self,
        run: &Run<'_>,
        source: &Manifest,
        key: &MasterKey,
        delete: bool,
    ) -> Result<Copied, Error> {
        self.settle(&run.hasher)?;
        // An old name may hold the last good bytes of a file that could not be copied under its new one.
        let is_whole = self.is_whole(run, source)?;
        if delete && is_whole {
            let extras = std::mem::take(&mut self.extras);
            self.extras = self.remove(extras);
        } else if delete && !self.extras.is_empty() {
            self.observer.warning(&format!(
                "nothing is deleted from {}, since not all could be copied",
                self.site.data
            ));
        }
        for (name, mode) in std::mem::take(&mut self.late_modes).into_iter().rev() {
            if let Err(error) =
                self.target.adjust(&name, Attributes { time: None, mode: Some(mode) })
            {
                self.tell(unwritable(&name, &error));
            }
        }
        let new = self.manifest(run, source, key, is_whole)?;
        // Replacing the manifest takes the same lock.
        self.lock = None;
        if self.observer.is_cancelled() {
            return Err(Error::cancelled());
        }
        let is_new =
            new.as_ref().filter(|new| self.old.as_ref().is_none_or(|old| old.seal != new.seal));
        let stored = self
            .target
            .sync()
            .cannot("sync", &self.site.data)
            .and_then(|()| is_new.map_or(Ok(()), |new| self.site.replace(new)));
        match (stored, is_new) {
            // The other copies can still be finished.
            (Err(error), _) => self.tell(
                Finding::new(Problem::Unwritable, &self.site.inside.clone().unwrap_or_default())
                    .with_detail(error),
            ),
            (Ok(()), Some(new)) => {
                (self.tally.report.header, self.tally.report.written) = (new.header.clone(), true);
                run.state.iter().for_each(|state| self.remember(state, source, new));
            }
            (Ok(()), None) => {}
        }
        let mut report = self.tally.run(|_| Ok(()))?;
        if report.verdict == Verdict::Intact && !is_whole {
            report.verdict = Verdict::Incomplete;
        }
        Ok(Copied {
            read_back: !self.target.is_cold(&Default::default()),
            place: self.site.data,
            report,
            copied: self.copied,
            deleted: self.deleted,
            kept: self.extras.len() as u64,
        })
    }

    /// Tells the state folder that `new` has been written.
    fn remember(&self, state: &State<'_>, source: &Manifest, new: &Manifest) {
        // With an untagged source, no other manifest has these files.
        if let (None, Some(place)) = (source.seal, self.site.manifest_id()) {
            state.keep(self.old.as_ref(), new, place);
            // Copies that get the same files in one run have not forked, so one stands for all.
            if let Some(old) = self.old.as_ref().filter(|_| self.index == 0) {
                state.note_step(old, new);
            }
        }
        new.header.tree.into_iter().for_each(|tree| placing::remember(&self.site, tree, state));
    }

    /// Whether the copy has all that was asked for, as far as it can have it.
    fn is_whole(&self, run: &Run<'_>, source: &Manifest) -> Result<bool, Error> {
        for (entry, _) in
            source.entries().zip(&self.steps).filter(|(_, step)| **step == Step::Leave)
        {
            if run.filter.checks(&entry?.name) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn header(&self, run: &Run<'_>, source: &Manifest, is_whole: bool) -> Header {
        let old = self.old.as_ref().map(|old| &old.header);
        if source.seal.is_none() {
            // The source's header may be borrowed from another copy, which is another tree.
            let is_borrowed = source.header.generation != Some(1);
            let Header { tree, generation, label, .. } =
                if is_borrowed { self.tally.report.header.clone() } else { source.header.clone() };
            let first = || Header { tree, generation, label, ..source.header.clone() };
            // With one time for all the copies, those that were alike stay alike, byte for byte.
            let created = source.header.created.clone();
            return Header { created, ..old.map_or_else(first, Header::next) };
        }
        // A copy that lacks something must not pass for the latest.
        let lesser = || {
            old.and_then(|old| old.generation)
                .or(source.header.generation.map(|number| (number - 1).max(1)))
        };
        let is_all = is_whole && run.filter.only.names().is_empty();
        Header {
            generation: if is_all { source.header.generation } else { lesser() },
            ..source.header.clone()
        }
    }

    /// The source's line for what the copy now has, and the old line for what it still has. With
    /// nothing left over, that is the source's manifest, byte for byte.
    fn manifest(
        &self,
        run: &Run<'_>,
        source: &Manifest,
        key: &MasterKey,
        is_whole: bool,
    ) -> Result<Option<Manifest>, Error> {
        let (is_untagged, header) = (source.seal.is_none(), self.header(run, source, is_whole));
        let carries_over =
            self.old.as_ref().is_some_and(|old| old.header.scheme() == header.scheme());
        let mut writer = Writer::new(&header, key)?;
        let (mut olds, mut news) =
            (self.old.iter().flat_map(Manifest::entries), source.entries().zip(&self.steps));
        let (mut old, mut new) = (None::<Entry>, None::<(Entry, Step)>);
        let (mut lost, mut has_news) = (0, false);
        loop {
            old = old.map_or_else(|| olds.next().transpose(), |old| Ok(Some(old)))?;
            new = new.map_or_else(
                || news.next().map(|(entry, &step)| Ok((entry?, step))).transpose(),
                |new| Ok::<_, Error>(Some(new)),
            )?;
            let order = match (&old, &new) {
                (None, None) => break,
                (Some(old), Some((new, _))) => old.name.cmp(&new.name),
                (old, _) => {
                    if old.is_some() {
                        Ordering::Less
                    } else {
                        Ordering::Greater
                    }
                }
            };
            let (old, new) = (old.take_if(|_| order.is_le()), new.take_if(|_| order.is_ge()));
            let is_above_a_part = |new: &Entry| {
                new.kind.is_dir()
                    && !run.filter.checks(&new.name)
                    && run.filter.only.has_one_below(&new.name)
            };
            match (old, new) {
                (Some(old), Some((_, Step::Keep))) if is_untagged => writer.push(&old)?,
                (old, Some((mut new, step)))
                    if matches!(step, Step::Keep | Step::Done) || is_above_a_part(&new) =>
                {
                    new.mode = new
                        .mode
                        .map(|mode| if new.kind.file().is_some() { file_mode(mode) } else { mode });
                    has_news |= old.as_ref() != Some(&new);
                    writer.push(&new)?;
                }
                (Some(old), new) if new.is_some() || self.still_has(run, &old) => {
                    match carries_over || old.kind.file().is_none() {
                        true => writer.push(&old)?,
                        false => lost += 1,
                    }
                }
                (old, _) => has_news |= old.is_some(),
            }
        }
        if lost > 0 {
            let place = &self.site.data;
            self.observer.warning(&format!(
                "{lost} files in {place} were tagged with another algorithm or piece size than \
                 the source's, so its new manifest leaves them out"
            ));
        }
        // A run that takes nothing from an untagged source must not raise the copy's generation.
        (!is_untagged || has_news || self.old.is_none()).then(|| writer.finish()).transpose()
    }

    /// Whether a path that only the copy's manifest has is still there, or may be.
    fn still_has(&self, run: &Run<'_>, old: &Entry) -> bool {
        let is_unseen = !run.filter.checks(&old.name) || self.is_blocked(&old.name);
        is_unseen || self.extras.binary_search_by(|extra| extra.name.cmp(&old.name)).is_ok()
    }
}
