//! Checking chosen pieces of a tree in order, within a budget.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use super::pace::Pace;
use crate::engine::against::Against;
use crate::engine::judge::Change;
use crate::engine::merge::Pair;
use crate::engine::noticed::{Bad, Badness, damage_seen};
use crate::engine::plan::checking;
use crate::engine::suspects::Seen;
use crate::engine::tally::Tally;
use crate::engine::{Engine, Queued, job::Job};
use crate::error::{Error, ErrorKind};
use crate::model::filter::Filter;
use crate::model::finding::{Finding, words_of};
use crate::model::name::Name;
use crate::model::trouble::Trouble;
use crate::run::Run;

/// Small pieces are read this many bytes at a time.
const STRIDE: u64 = 8 << 20;

/// What a sweep has just dealt with.
pub struct Checked<'a> {
    pub name: &'a Name,
    /// The offsets of the pieces. It is `0..u64::MAX` for a path that is not read in pieces, and
    /// ends so with a file's last piece.
    pub offsets: Range<u64>,
    /// How many recorded bytes that is.
    pub len: u64,
    /// What is wrong with them.
    pub bad: Option<Bad>,
    pub seen: Option<Seen>,
}

/// Whether to read the piece of a path at an offset.
#[derive(Clone, Copy, PartialEq)]
pub enum Want {
    Yes,
    /// It has been read already in this run, and counts as passed.
    Done,
    No,
}

pub struct Sweep<'a> {
    pub run: &'a Run<'a>,
    pub engine: &'a Engine<'a>,
    pub against: Option<&'a Against<'a>>,
    pub pace: &'a Pace<'a>,
    /// The bytes that have been read and judged, good or bad.
    pub read: u64,
}

struct Part {
    pair: Rc<Pair>,
    offsets: Range<u64>,
    len: u64,
    want: Want,
}

/// The findings about one path, which is judged in parts.
struct Gathered {
    pair: Rc<Pair>,
    change: Change,
    findings: [Option<Finding>; 2],
}

impl Sweep<'_> {
    /// Says whether it came to the end. It reads no more than `budget`, but at least one piece.
    pub fn run(
        &mut self,
        filter: &Filter,
        want: impl Fn(&Name, Range<u64>) -> Want,
        budget: u64,
        tally: &mut Tally<'_>,
        mut passed: impl FnMut(Checked<'_>) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        let (run, engine, piece_size) = (self.run, self.engine, self.run.piece_size());
        let (judge, planned, is_cut) = (run.judge(filter), Cell::new(0), Cell::new(false));
        let against = self.against;
        let cut = |pair: Pair| {
            let (pair, mut start) = (Rc::new(pair), Some(0));
            let recorded_size = pair.content().map_or(0, |content| content.size);
            let in_pieces =
                pair.content().and(pair.facts()).is_some_and(|facts| facts.size == recorded_size);
            let (want, planned, is_cut) = (&want, &planned, &is_cut);
            std::iter::from_fn(move || {
                let first = start?;
                let end_of =
                    |at: u64| Some(at + piece_size).filter(|&end| in_pieces && end < recorded_size);
                let piece = |at| at..end_of(at).unwrap_or(u64::MAX);
                let (wanted, mut end) = (want(pair.name(), piece(first)), end_of(first));
                let len = |end: Option<u64>| end.unwrap_or(recorded_size) - first;
                let reads = wanted == Want::Yes && in_pieces;
                let fits = |end| !reads || planned.get() + len(end) <= budget;
                if !fits(end) && planned.get() > 0 {
                    is_cut.set(true);
                    return None;
                }
                while let Some(next) = end.filter(|&next| next - first < STRIDE || !reads)
                    && want(pair.name(), piece(next)) == wanted
                    && fits(end_of(next))
                {
                    end = end_of(next);
                }
                start = end;
                planned.set(planned.get() + if reads { len(end) } else { 0 });
                let file = pair.content().zip(pair.facts()).filter(|_| reads);
                let job = file.map(|(recorded, facts)| Job {
                    range: first..first + len(end),
                    ..checking(&pair, recorded, facts)
                });
                if let Some((against, job)) = against.zip(job.as_ref()) {
                    against.expect(&pair, job);
                }
                let weight = if first == 0 { pair.weight() } else { 0 };
                let item = Part {
                    pair: pair.clone(),
                    offsets: first..end.unwrap_or(u64::MAX),
                    len: len(end),
                    want: wanted,
                };
                Some(Ok(Queued { item, weight, job }))
            })
        };
        let mut gathered = None::<Gathered>;
        let result = engine.merge(filter, run.recorded, |merge| {
            let pairs = std::iter::from_fn(|| if is_cut.get() { None } else { merge.next() });
            let pairs = pairs.filter(|pair| !pair.as_ref().is_ok_and(|pair| run.passes_over(pair)));
            let steps = pairs.flat_map(|pair| {
                let (parts, error) = pair
                    .map_or_else(|error| (None, Some(Err(error))), |pair| (Some(cut(pair)), None));
                parts.into_iter().flatten().chain(error)
            });
            engine.read(steps, |Part { pair, offsets, len, want }, reading| {
                let (mut bad, mut seen) = (None, None);
                // A folder that cannot be listed hides what is wanted in it.
                if want == Want::Yes
                    || want == Want::No && pair.found.as_ref().is_some_and(|f| f.error.is_some())
                {
                    let was_read = reading.is_some();
                    let judgement = judge.judge(&pair, reading);
                    (bad, seen) = (
                        Bad::of(&pair, &judgement, offsets.start),
                        damage_seen(&pair, &judgement, piece_size),
                    );
                    if judgement.failure.is_some() || judgement.change == Change::Missing {
                        demand_presence(run, judgement.failure.as_ref())?;
                    }
                    if was_read && bad.as_ref().is_none_or(|bad| bad.what != Badness::Unread) {
                        self.read += len;
                    }
                    self.pace.has_read(was_read);
                    tally.report.bytes += judgement.bytes;
                    let findings = [
                        judgement.difference.filter(|_| judgement.change != Change::Added),
                        judgement.failure,
                    ];
                    gathered
                        .take_if(|last| !Rc::ptr_eq(&last.pair, &pair))
                        .into_iter()
                        .for_each(|last| last.tell(tally));
                    let new = || Gathered {
                        pair: pair.clone(),
                        change: judgement.change,
                        findings: [None, None],
                    };
                    gathered.get_or_insert_with(new).add(findings);
                }
                gathered
                    .take_if(|_| offsets.end == u64::MAX)
                    .into_iter()
                    .for_each(|last| last.tell(tally));
                if want == Want::No {
                    Ok(())
                } else {
                    passed(Checked { name: pair.name(), offsets, len, bad, seen })
                }
            })
        });
        gathered.into_iter().for_each(|last| last.tell(tally));
        match result {
            Err(error) if error.kind() == ErrorKind::Cancelled && !run.observer.is_cancelled() => {
                Ok(false)
            }
            result => result.map(|()| !is_cut.get()),
        }
    }
}

/// Stops the run if it is the whole place that has gone, or that no longer answers. Its files would
/// otherwise be passed one by one, as if they had been checked.
fn demand_presence(run: &Run<'_>, failure: Option<&Finding>) -> Result<(), Error> {
    let root = Name::default();
    let witness = run.site.inside.as_ref().unwrap_or(&root);
    let why = match failure.filter(|failure| failure.trouble == Some(Trouble::Away)) {
        Some(failure) => failure.detail.clone().unwrap_or_default(),
        None if !run.site.is_tree => return Ok(()),
        None => match run.source.describe(witness).and_then(|_| {
            if witness.is_root() { run.source.list(witness).map(drop) } else { Ok(()) }
        }) {
            Ok(()) => return Ok(()),
            Err(error) => words_of(&error),
        },
    };
    Err(ErrorKind::Io.because(format!(
        "{} can no longer be read: {why}. The next scrub goes on from here",
        run.site.data
    )))
}

impl Gathered {
    fn add(&mut self, findings: [Option<Finding>; 2]) {
        for (known, new) in self.findings.iter_mut().zip(findings) {
            match (known, new) {
                (Some(Finding { ranges: Some(ranges), .. }), Some(new)) => {
                    ranges.extend(new.ranges.into_iter().flatten())
                }
                (known, Some(new)) => *known = Some(new),
                (_, None) => {}
            }
        }
    }

    fn tell(self, tally: &mut Tally<'_>) {
        match self.change {
            Change::Added => tally.report.added += 1,
            change if self.findings.iter().all(Option::is_none) => {
                tally.count_change(&self.pair, change)
            }
            _ => {}
        }
        self.findings.into_iter().flatten().for_each(|finding| tally.tell(finding));
    }
}
