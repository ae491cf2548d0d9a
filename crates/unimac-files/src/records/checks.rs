//! What checks have found in one place.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::events::Event;
use crate::engine::noticed::{Bad, Badness, MOST_BAD, Noticed};
use crate::engine::suspects::{Doubt, Seen};
use crate::model::name::Name;

const MOST_ROUNDS: usize = 100;

/// A path, and the offset of one of its pieces. By name, so that it outlasts changes to the manifest.
pub type Spot = (Name, u64);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    pub written: Timestamp,
    /// Every piece has been read since this time.
    pub checked: Option<Timestamp>,
    /// One for each choice of parts that has been scrubbed, the most recent last.
    pub rounds: Vec<Round>,
    /// What was wrong when it was last looked at.
    pub bad: BTreeMap<Name, Bad>,
    /// What damage has looked like. It stays after a repair, since it may have been copied.
    pub seen: Vec<Seen>,
    pub doubts: BTreeSet<Doubt>,
    /// Files that were given the line of another, on no more evidence than their time.
    #[serde(default)]
    pub guesses: BTreeSet<Doubt>,
    #[serde(default)]
    pub events: Vec<Event>,
    /// The paths of the groups of parity that are damaged.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub bad_parity: BTreeSet<String>,
}

/// One pass of `scrub` over a tree, or over some parts of it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub parts: Vec<Name>,
    /// Unless that is not known.
    pub began: Option<Timestamp>,
    /// This round has passed all before this.
    pub next: Spot,
    pub last_ended: Option<Timestamp>,
    /// Files that were renamed, unread, to where the round has been, and how far each has been read since.
    #[serde(default)]
    pub moved: BTreeMap<Name, u64>,
}

impl Checks {
    pub fn add_bad(&mut self, name: &Name, bad: Bad) {
        let has_room = self.bad.len() < MOST_BAD && name.as_bytes().len() <= 4096;
        match self.bad.get_mut(name) {
            Some(known) => known.add(bad),
            None if has_room => _ = self.bad.insert(name.clone(), bad),
            None => {}
        }
    }

    pub fn add_seen(&mut self, seen: impl IntoIterator<Item = Seen>) {
        for seen in seen {
            if !self.seen.contains(&seen) {
                self.seen.push(seen);
            }
        }
        self.seen.drain(..self.seen.len().saturating_sub(MOST_BAD));
    }

    /// Takes in what a run has noticed. What it has found of a path replaces what was known.
    pub fn learn(&mut self, noticed: &Noticed) {
        self.bad.retain(|name, _| !noticed.good.contains(name));
        for (name, bad) in &noticed.bad {
            let was_damaged = self.bad.remove(name).is_some_and(|it| it.what == Badness::Damaged);
            self.add_bad(name, bad.clone().after(was_damaged));
        }
        self.add_seen(noticed.seen.iter().cloned());
    }

    /// Takes in only what it has found damaged.
    pub fn learn_of_damage(&mut self, noticed: &Noticed) {
        let damaged = noticed.bad.iter().filter(|(_, bad)| bad.what == Badness::Damaged);
        damaged.for_each(|(name, bad)| self.add_bad(name, bad.clone()));
        self.add_seen(noticed.seen.iter().cloned());
    }

    /// The files that are known to be damaged or gone.
    pub fn damaged(&self) -> impl Iterator<Item = &Name> {
        let is_lost = |bad: &Bad| matches!(bad.what, Badness::Damaged | Badness::Missing);
        self.bad.iter().filter(move |(_, bad)| is_lost(bad)).map(|(name, _)| name)
    }

    /// A file that is renamed to before a round's position must not escape that round.
    pub fn note_renamed(&mut self, name: &Name) {
        let has_passed = |round: &&mut Round| {
            (name, 0) < (&round.next.0, round.next.1)
                && (round.parts.is_empty() || round.parts.iter().any(|part| name.is_within(part)))
        };
        for round in self.rounds.iter_mut().filter(has_passed) {
            match round.moved.len() < MOST_BAD {
                true => _ = round.moved.insert(name.clone(), 0),
                false => round.next = (name.clone(), 0),
            }
        }
    }

    pub fn round(&self, parts: &[Name]) -> Option<&Round> {
        self.rounds.iter().find(|round| round.parts == parts)
    }

    pub fn set_round(&mut self, round: Round) {
        self.rounds.retain(|other| other.parts != round.parts);
        self.rounds.push(round);
        self.rounds.drain(..self.rounds.len().saturating_sub(MOST_ROUNDS));
    }
}
