//! Counting judgements, and telling the observer of them.

use super::judge::{Change, Judgement};
use super::lookalike::Lookalikes;
use super::merge::Pair;
use super::moves::{Moves, Strays, Unrecorded};
use super::report::{Observer, Report, Verdict};
use crate::error::Error;
use crate::model::entry::{Entry, Kind};
use crate::model::finding::{Cause, Finding, Problem};

pub struct Tally<'a> {
    pub report: Report,
    observer: &'a dyn Observer,
    lookalikes: Lookalikes,
    /// Whether a difference is left, and whether a path has been left unread.
    differs: bool,
    is_incomplete: bool,
    /// How many files are taken to be intact, and how many of those have new times.
    intact: u64,
    retimed: u64,
    has_causes: bool,
}

impl<'a> Tally<'a> {
    pub fn new(report: Report, observer: &'a dyn Observer) -> Self {
        let (lookalikes, differs, is_incomplete, intact, retimed, has_causes) = Default::default();
        Self { report, observer, lookalikes, differs, is_incomplete, intact, retimed, has_causes }
    }

    /// Counts what is well with a path. Its findings are the caller's to pass on.
    pub fn count(&mut self, pair: &Pair, judgement: &Judgement) {
        self.report.bytes += judgement.bytes;
        self.count_change(pair, judgement.change);
    }

    pub fn count_change(&mut self, pair: &Pair, change: Change) {
        match change {
            Change::None | Change::Time => {
                self.report.unchanged += 1;
                if pair.content().is_some_and(|content| content.time.is_some()) {
                    self.intact += 1;
                    self.retimed += u64::from(change == Change::Time);
                }
            }
            Change::NotKept => self.report.not_kept += 1,
            _ => {}
        }
    }

    /// Counts paths that are known to be just as they were.
    pub fn add_intact(&mut self, paths: u64) {
        self.report.unchanged += paths;
        self.intact += paths;
    }

    /// Counts a path and passes its findings on. `settled` is whether its difference is accepted.
    pub fn add(&mut self, pair: &Pair, judgement: &mut Judgement, settled: bool) {
        self.count(pair, judgement);
        let difference = judgement.difference.take().map(|finding| Finding { settled, ..finding });
        difference
            .into_iter()
            .chain(judgement.failure.clone())
            .for_each(|finding| self.tell(finding));
    }

    pub fn tell(&mut self, mut finding: Finding) {
        self.report.count(&finding);
        self.has_causes |= finding.cause.is_some();
        match finding.problem {
            Problem::Unreadable | Problem::Unwritable => self.is_incomplete |= !finding.settled,
            _ => self.differs |= !finding.settled,
        }
        if matches!(finding.problem, Problem::Missing | Problem::Added) && finding.detail.is_none()
        {
            finding.detail = self.lookalikes.hint(finding.problem, &finding.name);
        }
        let needs_root =
            finding.problem == Problem::Unreadable && finding.name.base() == b"lost+found";
        self.observer.found(finding);
        if needs_root {
            self.observer.warning(
                "lost+found belongs to the file system, and only root can read it; \
                 `unimac tag --exclude lost+found/` leaves it out",
            );
        }
    }

    /// Adds the moves whose pairs are `wanted`.
    pub fn add_moves(
        &mut self,
        strays: &Strays,
        moves: &Moves<'_>,
        piece_size: u64,
        wanted: impl Fn(&(usize, usize)) -> bool,
    ) {
        for (from, to) in moves.pairs().filter(wanted) {
            let Some(moved) = moves.describe((from, to), piece_size) else { continue };
            let recorded = strays.missing[from].kind.file().and_then(|content| content.time);
            let time = strays.added[to].kind.file().and_then(|seen| seen.facts.time);
            match (moved.cause, recorded.zip(time)) {
                (Some(Cause::Intact), Some((recorded, time))) => {
                    self.intact += 1;
                    self.retimed += u64::from(!recorded.matches(time));
                }
                (Some(Cause::Intact) | None, _) => {}
                (Some(cause), _) => {
                    self.report.damaged += u64::from(cause == Cause::Damaged);
                    self.has_causes = true;
                }
            }
            self.report.moves.push(moved);
        }
        self.report.folder_moves = moves.folders(&self.report.moves);
    }

    /// A difference that has no finding of its own is not accepted.
    pub fn refuse(&mut self) {
        self.differs = true;
    }

    /// A copy that lacks some of what was chosen for it is not intact, whatever else is found.
    pub fn demand_all_chosen(&mut self) {
        self.differs |= self.report.header.lacks() > 0;
    }

    /// Whether most intact files have new times, as after a copy that did not keep them.
    pub fn times_are_lost(&self) -> bool {
        self.retimed > 1 && 2 * self.retimed > self.intact
    }

    pub fn verdict(&self) -> Verdict {
        match (self.differs || !self.report.authenticated, self.is_incomplete) {
            (true, _) => Verdict::Differs,
            (false, true) => Verdict::Incomplete,
            (false, false) => Verdict::Intact,
        }
    }

    /// Does `work`, and gives the report. If that fails, the observer gets the counts so far.
    pub fn run(
        mut self,
        work: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<Report, Error> {
        let result = work(&mut self);
        self.is_incomplete |= result.is_err();
        self.report.verdict = self.verdict();
        if self.times_are_lost() && self.has_causes {
            self.observer.warning(&format!(
                "{} of {} intact files have new times, as after a copy that did not keep them; \
                 so a file that is called edited may well be damaged",
                self.retimed, self.intact
            ));
        }
        result.inspect_err(|_| self.observer.stopped(&self.report)).map(|()| self.report)
    }
}

impl Strays {
    /// Keeps a path that is missing or added, and says whether it has. A temporary file is not kept:
    /// the draft of a missing file would pass for that file under a new name.
    pub fn collect(&mut self, pair: &Pair, judgement: &Judgement) -> bool {
        if let (Some(Entry { name, kind: Kind::Dir, .. }), None) = (&pair.recorded, &pair.found) {
            self.gone.insert(name.clone());
        }
        match (
            judgement.change,
            &pair.recorded,
            pair.found.as_ref().and_then(|f| f.described.as_ref()),
        ) {
            (Change::Missing, Some(recorded), _) => self.missing.push(recorded.clone()),
            (Change::Added, _, Some((kind, mode))) if !pair.is_litter() => {
                let reading = judgement.reading.as_ref();
                let seen = kind.with(|listed| {
                    let facts = reading.map_or(listed, |reading| &reading.facts);
                    let tags = reading.and_then(|reading| reading.fresh.clone());
                    Some(Unrecorded { facts: facts.clone(), tags })
                });
                self.added.extend(seen.map(|kind| Entry {
                    name: pair.name().clone(),
                    kind,
                    mode: *mode,
                }));
            }
            _ => return false,
        }
        true
    }
}
