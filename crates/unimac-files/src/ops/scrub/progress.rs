//! How far a scrub has come round one place, and what it has found there, saved as it goes.

use std::collections::BTreeSet;
use std::fs::File;
use std::time::{Duration, Instant};

use crate::engine::noticed::{Bad, Badness};
use crate::engine::suspects::Seen;
use crate::error::{Error, ErrorKind};
use crate::model::clock;
use crate::model::filter::Filter;
use crate::model::name::Name;
use crate::records::Records;
use crate::records::checks::{Checks, Round, Spot};
use crate::records::places::Reach;
use crate::run::archive::Archive;
use crate::state::saving_interval;

/// The disk that is being read is written to this seldom. The state folder hears more often.
const IN_PLACE: Duration = Duration::from_secs(300);

pub struct Progress<'a> {
    records: &'a Records<'a>,
    pub checks: Checks,
    /// As the run began.
    damaged: BTreeSet<Name>,
    pub round: Round,
    /// Whether the run is a part of the round, and so cannot do without being remembered.
    goes_on: bool,
    _lock: Option<File>,
    started: Instant,
    saved: Instant,
    saved_in_place: Instant,
}

impl<'a> Progress<'a> {
    pub fn open(archive: &'a Archive<'a>, parts: &[Name], goes_on: bool) -> Result<Self, Error> {
        let (records, data) = (&archive.records, &archive.site.data);
        if archive.standing.was.is_none() {
            records.introduce(&archive.manifest);
        }
        let lock = records
            .state
            .as_ref()
            .filter(|_| goes_on)
            .map(|state| state.lock_scrub(records.id()))
            .transpose();
        let lock = lock
            .map_err(|()| ErrorKind::Io.because(format!("another scrub of {data} is running")))?;
        let checks = records.checks();
        let round = checks.round(parts).cloned().or_else(|| records.released_round(parts));
        let (round, now) =
            (round.unwrap_or(Round { parts: parts.into(), ..Round::default() }), Instant::now());
        let mut progress = Self {
            records,
            damaged: checks
                .bad
                .iter()
                .filter(|(_, bad)| bad.what == Badness::Damaged)
                .map(|(name, _)| name.clone())
                .collect(),
            checks,
            round,
            goes_on,
            _lock: lock.flatten(),
            started: now,
            saved: now,
            saved_in_place: now,
        };
        if goes_on && !records.can_remember() {
            let why = format!(
                "scrub must remember where it stops, but {data} has no .unimac that it can write, and there is no state folder"
            );
            return Err(ErrorKind::Usage.because(why));
        }
        // To find out now, and not after hours, whether that can be done.
        goes_on.then(|| progress.save(Reach::Everywhere)).transpose()?;
        Ok(progress)
    }

    pub fn bad_spots(&self, filter: &Filter) -> BTreeSet<Spot> {
        let bad = self.checks.bad.iter().filter(|(name, _)| filter.checks(name));
        bad.flat_map(|(name, bad)| bad.offsets.iter().map(|&offset| (name.clone(), offset)))
            .collect()
    }

    pub fn clear(&mut self, (name, offset): &Spot) {
        if self
            .checks
            .bad
            .get_mut(name)
            .is_some_and(|bad| bad.offsets.remove(offset) && bad.offsets.is_empty())
        {
            self.checks.bad.remove(name);
        }
    }

    pub fn add(&mut self, name: &Name, bad: Bad, seen: Option<Seen>) {
        self.checks.add_bad(name, bad.after(self.damaged.contains(name)));
        self.checks.add_seen(seen);
    }

    /// Where to go on from.
    pub fn begin(&mut self) -> Spot {
        if self.round.next == Spot::default() {
            self.round.began = Some(clock::now());
        }
        self.round.next.clone()
    }

    /// All before `next` has been dealt with.
    pub fn pass(&mut self, next: Spot) -> Result<(), Error> {
        self.round.next = next.max(self.round.next.clone());
        match self.saved.elapsed() >= saving_interval(self.started.elapsed()) {
            true if self.records.state.is_some() && self.saved_in_place.elapsed() < IN_PLACE => {
                self.save(Reach::StateOnly).or_else(|_| self.save(Reach::Everywhere))
            }
            true => self.save(Reach::Everywhere),
            false => Ok(()),
        }
    }

    /// Only a round that `has_read_all` counts.
    pub fn end_round(&mut self, has_read_all: bool) {
        let began = self
            .round
            .began
            .take()
            .filter(|_| has_read_all && self.round.parts.iter().all(Name::is_root));
        self.checks.checked = self.checks.checked.max(began);
        self.round.last_ended = has_read_all.then(clock::now).or(self.round.last_ended);
        self.round.next = Spot::default();
    }

    fn save(&mut self, reach: Reach) -> Result<(), Error> {
        if self.goes_on {
            self.checks.set_round(self.round.clone());
        }
        self.saved = Instant::now();
        self.saved_in_place =
            if reach == Reach::Everywhere { self.saved } else { self.saved_in_place };
        let saved = self.records.save_checks(&mut self.checks, reach);
        saved.map_err(|error| {
            ErrorKind::Io.because(format!("scrub must remember where it stops, but it {error}"))
        })
    }

    pub fn finish(&mut self) -> Result<(), Error> {
        let is_due = self.goes_on || self.checks != self.records.checks();
        let saved = if is_due { self.save(Reach::Everywhere) } else { Ok(()) };
        if self.goes_on { saved } else { Ok(()) }
    }
}
