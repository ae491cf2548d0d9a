//! What a run has learnt about the state of the files, to be remembered for later ones.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::judge::{Change, Judgement};
use super::merge::Pair;
use super::suspects::Seen;
use crate::model::finding::{Cause, Finding};
use crate::model::name::Name;
use crate::model::trouble::Trouble;

/// More than so many paths, or pieces of one, are still reported, and are found again by the next round.
pub const MOST_BAD: usize = 10_000;
const MOST_PIECES: usize = 100;

/// The worst comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Badness {
    Edited,
    /// It could not be read, and may be good.
    Unread,
    Missing,
    Damaged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bad {
    pub what: Badness,
    /// Where to look again.
    pub offsets: BTreeSet<u64>,
}

impl Bad {
    pub fn whole(what: Badness) -> Self {
        Self { what, offsets: [0].into() }
    }

    /// A new time does not undo damage that was known. Only `accept` or a good read does.
    pub fn after(self, was_damaged: bool) -> Self {
        let is_touched = was_damaged && self.what == Badness::Edited;
        Self { what: if is_touched { Badness::Damaged } else { self.what }, ..self }
    }

    pub fn add(&mut self, other: Self) {
        self.what = self.what.max(other.what);
        self.offsets.extend(other.offsets);
        // Of an edited file, one piece is enough to remember it by.
        let most = if self.what == Badness::Edited { 1 } else { MOST_PIECES };
        while self.offsets.len() > most && self.offsets.pop_last().is_some() {}
    }

    /// What is wrong with a recorded path, in the part of it that begins at `start`.
    pub fn of(pair: &Pair, judgement: &Judgement, start: u64) -> Option<Self> {
        let difference = match judgement.change {
            Change::Content(Some(Cause::Edited)) | Change::Shape => Some(Badness::Edited),
            Change::Content(_) => Some(Badness::Damaged),
            Change::Missing => Some(Badness::Missing),
            _ => None,
        };
        let failure = judgement.failure.as_ref().map(|failure| match failure.trouble {
            Some(Trouble::Broken) => Badness::Damaged,
            _ => Badness::Unread,
        });
        let mut bad = Self {
            what: difference.max(failure).filter(|_| pair.recorded.is_some())?,
            offsets: BTreeSet::new(),
        };
        let findings = judgement.difference.iter().chain(&judgement.failure);
        let ranges = findings.flat_map(|finding: &Finding| finding.ranges.iter().flatten());
        let offsets = BTreeSet::from_iter(ranges.map(|range| range.start));
        bad.add(Self {
            what: bad.what,
            offsets: if offsets.is_empty() { [start].into() } else { offsets },
        });
        Some(bad)
    }
}

/// The damage that `judgement` has found, as it can be known again.
pub fn damage_seen(pair: &Pair, judgement: &Judgement, piece_size: u64) -> Option<Seen> {
    let recorded =
        pair.content().filter(|_| judgement.change == Change::Content(Some(Cause::Damaged)))?;
    let (size, tags) = match &judgement.reading {
        Some(read) => (
            read.facts.size,
            ((read.range.start / piece_size) as usize, read.checked.as_ref()?.pieces()),
        ),
        None => (
            pair.facts().map(|facts| facts.size).filter(|&size| size != recorded.size)?,
            (0, &[][..]),
        ),
    };
    Seen::new(recorded, pair.name(), size, tags)
}

#[derive(Default)]
pub struct Noticed {
    /// The paths that were known to be bad.
    pub watched: BTreeSet<Name>,
    /// Those of them that are right now.
    pub good: BTreeSet<Name>,
    pub bad: BTreeMap<Name, Bad>,
    pub seen: Vec<Seen>,
}

impl Noticed {
    /// Takes in the judgement of a whole path.
    pub fn add(&mut self, pair: &Pair, judgement: &Judgement, piece_size: u64) {
        match Bad::of(pair, judgement, 0) {
            Some(bad) => self.add_bad(pair.name(), bad, damage_seen(pair, judgement, piece_size)),
            None if pair.content().is_none() || judgement.reading.is_some() => {
                self.add_good(pair.name())
            }
            None => {}
        }
    }

    /// As [`add`](Self::add), for a run that has not set out to check anything.
    pub fn add_damage(&mut self, pair: &Pair, judgement: &Judgement, piece_size: u64) {
        if Bad::of(pair, judgement, 0).is_some_and(|bad| bad.what == Badness::Damaged) {
            self.add(pair, judgement, piece_size);
        }
    }

    pub fn add_bad(&mut self, name: &Name, bad: Bad, seen: Option<Seen>) {
        // A folder that has been renamed must not crowd damage out.
        let most = if bad.what == Badness::Damaged { MOST_BAD } else { MOST_BAD / 2 };
        if self.bad.len() < most {
            self.bad.insert(name.clone(), bad);
            self.seen.extend(seen);
        }
    }

    pub fn add_good(&mut self, name: &Name) {
        self.bad.remove(name);
        self.good.extend(self.watched.get(name).cloned());
    }
}
