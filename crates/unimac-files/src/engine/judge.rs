//! Deciding what became of one path.

use std::io;
use std::ops::Range;

use super::job::Reading;
use super::merge::Pair;
use crate::model::entry::{
    Content, Described, Entry, Facts, Kind, PieceTag, piece_bytes, piece_count,
};
use crate::model::escape::Escaped;
use crate::model::filter::Filter;
use crate::model::finding::{Cause, Finding, Problem};
use crate::source::local::sys::is_same_target;

const LITTER: &str = "a temporary file of unimac's; delete it if no run is under way";

/// How a path differs from what is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    /// The source keeps no such entries.
    NotKept,
    /// It could not be read.
    Unknown,
    /// It is intact, and has a new time.
    Time,
    Added,
    Missing,
    /// In its type, its link's target or its permission bits.
    Shape,
    Content(Option<Cause>),
}

pub struct Judgement {
    pub change: Change,
    pub difference: Option<Finding>,
    pub failure: Option<Finding>,
    /// The size of the bytes that were read and are as recorded, or that were tagged.
    pub bytes: u64,
    /// What was read, unless something went wrong.
    pub reading: Option<Reading>,
}

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub filter: &'a Filter,
    /// That of the old manifest.
    pub piece_size: Option<u64>,
    pub keeps_entries: bool,
    /// Whether permission bits are still to be recorded.
    pub modes: bool,
}

/// Why the content of a file differs, given that it does. A disk does not make a file longer, and
/// programs that add tags to photos keep their times.
pub fn cause(recorded: &Content, found: &Facts) -> Option<Cause> {
    let is_damage = recorded.time?.matches(found.time?) && found.size <= recorded.size;
    Some(if is_damage { Cause::Damaged } else { Cause::Edited })
}

/// Whether the file has a time, and the manifest another or none.
pub fn has_new_time(recorded: &Content, facts: &Facts) -> bool {
    let has_times = !recorded.tags.pieces().is_empty();
    has_times && facts.time.is_some_and(|is| recorded.time.is_none_or(|was| !was.matches(is)))
}

/// The pieces within `range` in which a file of `size` bytes differs from `recorded`. `tags` begin at
/// the start of the range.
pub fn bad_pieces(
    recorded: &Content,
    (size, tags): (u64, &[PieceTag]),
    range: &Range<u64>,
    piece_size: u64,
) -> Vec<Range<u64>> {
    let (first, longest) = (range.start / piece_size, size.max(recorded.size));
    let end = if range.end == size {
        piece_count(longest, piece_size)
    } else {
        first + tags.len() as u64
    };
    let differs =
        |&i: &u64| recorded.tags.pieces().get(i as usize) != tags.get((i - first) as usize);
    (first..end).filter(differs).map(|i| piece_bytes(i..i + 1, longest, piece_size)).collect()
}

impl Judge<'_> {
    pub fn judge(self, pair: &Pair, mut reading: Option<Reading>) -> Judgement {
        let name = pair.name();
        let failure =
            match reading.as_mut().and_then(|reading| Some((reading.fault.take()?, reading))) {
                Some((fault, reading)) => {
                    let ranges = Some(reading.gaps.clone()).filter(|gaps| !gaps.is_empty());
                    Some(Finding { ranges, ..Finding::unreadable(name, &io::Error::from(fault)) })
                }
                None => pair
                    .found
                    .as_ref()
                    .and_then(|found| Some(Finding::unreadable(name, found.error.as_ref()?))),
            };
        let described = pair.found.as_ref().map(|found| found.described.as_ref());
        let is_kept = |recorded: &Entry| self.keeps_entries || recorded.kind.file().is_some();
        let (change, difference) = match (&pair.recorded, described) {
            // An unreadable folder on the way to the part that is checked.
            (None, _) if !self.filter.checks(name) => (Change::Unknown, None),
            (None, _) => {
                let detail = pair.is_litter().then(|| LITTER.into());
                (Change::Added, Some(Finding { detail, ..Finding::new(Problem::Added, name) }))
            }
            (Some(recorded), None) if !is_kept(recorded) => (Change::NotKept, None),
            (Some(recorded), None) => {
                let is_excluded = self.filter.excludes.matches(name, recorded.kind.is_dir());
                let detail = is_excluded.then(|| "now excluded".into());
                (Change::Missing, Some(Finding { detail, ..Finding::new(Problem::Missing, name) }))
            }
            (Some(_), Some(None)) => (Change::Unknown, None),
            (Some(recorded), Some(Some(found))) => {
                match self.present(recorded, found, reading.as_ref(), failure.is_some()) {
                    (Change::None | Change::Time, _) if failure.is_some() => {
                        (Change::Unknown, None)
                    }
                    (Change::None, _) if !is_kept(recorded) => (Change::NotKept, None),
                    other => other,
                }
            }
        };
        let reading = reading.filter(|_| failure.is_none());
        let counts =
            |reading: &&Reading| reading.fresh.is_some() || !matches!(change, Change::Content(_));
        let bytes = reading.as_ref().filter(counts).map_or(0, |r| r.range.end - r.range.start);
        Judgement { change, difference, failure, bytes, reading }
    }

    fn present(
        self,
        recorded: &Entry,
        found: &Described,
        reading: Option<&Reading>,
        has_failed: bool,
    ) -> (Change, Option<Finding>) {
        let changed = |detail| Finding { detail, ..Finding::new(Problem::Changed, &recorded.name) };
        let shape = shape_difference(recorded, &found.0, found.1.filter(|_| self.modes));
        let mut has_other_time = false;
        if let (Kind::File(content), Kind::File(listed)) = (&recorded.kind, &found.0) {
            let facts = reading.map_or(listed, |reading| &reading.facts);
            let cause = cause(content, facts);
            let (differs, ranges) = match reading {
                Some(reading) => self.content_differs(content, reading, has_failed),
                None => (facts.size != content.size || cause == Some(Cause::Edited), None),
            };
            if differs {
                // A changed mode must not look like the only change.
                let detail = shape.map(|shape| format!("content, and {shape}"));
                return (
                    Change::Content(cause),
                    Some(Finding { cause, ranges, ..changed(detail) }),
                );
            }
            has_other_time = reading.is_some() && has_new_time(content, facts);
        }
        match shape {
            Some(_) => (Change::Shape, Some(changed(shape))),
            None => (if has_other_time { Change::Time } else { Change::None }, None),
        }
    }

    fn content_differs(
        self,
        recorded: &Content,
        reading: &Reading,
        has_failed: bool,
    ) -> (bool, Option<Vec<Range<u64>>>) {
        let size = reading.facts.size;
        match (&reading.checked, self.piece_size) {
            (Some(tags), Some(piece_size)) => {
                let mut bad =
                    bad_pieces(recorded, (size, tags.pieces()), &reading.range, piece_size);
                let gap_of =
                    |at: u64| reading.gaps.get(reading.gaps.partition_point(|gap| gap.end <= at));
                bad.retain(|piece| {
                    !gap_of(piece.start).is_some_and(|gap| gap.contains(&piece.start))
                });
                (!bad.is_empty() || size != recorded.size, Some(bad).filter(|bad| !bad.is_empty()))
            }
            _ if has_failed => (false, None),
            (tags, _) => (size != recorded.size || tags.as_ref() != Some(&recorded.tags), None),
        }
    }
}

/// How two entries differ, a file's bytes aside.
pub fn shape_difference<C>(recorded: &Entry, kind: &Kind<C>, mode: Option<u16>) -> Option<String> {
    match (&recorded.kind, kind, recorded.mode.zip(mode)) {
        (was, is, _) if was.word() != is.word() => {
            Some(format!("type {}, was {}", is.word(), was.word()))
        }
        (Kind::Link(was), Kind::Link(is), _) if !is_same_target(was, is) => {
            Some(format!("points to {}, was {}", Escaped::for_people(is), Escaped::for_people(was)))
        }
        (_, _, Some((was, is))) if was != is => Some(format!("mode {is:04o}, was {was:04o}")),
        _ => None,
    }
}

impl Judgement {
    /// The entry that says what the tree says, if all that it needs is known. An intact file keeps
    /// its recorded tags unless the run `retags`, and its recorded time unless it `retimes`.
    pub fn entry(&self, pair: &Pair, retags: bool, retimes: bool) -> Option<Entry> {
        if self.change == Change::NotKept {
            return pair.recorded.clone();
        } else if self.failure.is_some() {
            return None;
        }
        let (kind, mode) = pair.found.as_ref()?.described.as_ref()?;
        let fresh = || {
            let Reading { facts, fresh, .. } = self.reading.as_ref()?;
            Some(Content { size: facts.size, time: facts.time, tags: fresh.clone()? })
        };
        let content = |_: &Facts| match pair
            .content()
            .filter(|_| !matches!(self.change, Change::Content(_)))
        {
            None => fresh(),
            Some(recorded) => {
                let read = self.reading.as_ref().map(|reading| &reading.facts);
                let is_due = |facts: &&Facts| {
                    recorded.time.is_none() && retags || retimes && has_new_time(recorded, facts)
                };
                let time = read.filter(is_due).map_or(recorded.time, |facts| facts.time);
                Some(Content { time, ..if retags { fresh()? } else { recorded.clone() } })
            }
        };
        let kind = kind.with(content)?;
        // A store that keeps no permission bits leaves them as they were recorded.
        let recorded =
            pair.recorded.as_ref().filter(|recorded| recorded.kind.word() == kind.word());
        let mode = mode.or(recorded.and_then(|recorded| recorded.mode));
        Some(Entry { name: pair.name().clone(), kind, mode })
    }
}
