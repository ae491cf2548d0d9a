//! Deciding which paths `repair` puts back, and having that done.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::RepairOptions;
use super::likeness::is_stranger;
use crate::engine::judge::{Change, Judgement, cause, shape_difference};
use crate::engine::merge::Pair;
use crate::engine::suspects::{Doubt, Seen};
use crate::engine::tally::Tally;
use crate::error::Error;
use crate::model::entry::{Entry, Kind};
use crate::model::finding::{Cause, Finding, Problem};
use crate::model::name::Name;
use crate::model::trouble::Trouble;
use crate::run::Run;
use crate::run::archive::Archive;
use crate::source::place::Place;
use crate::transfer::assemble::carry_out;
use crate::transfer::donors::{Needs, Sources};
use crate::transfer::inventory::{Body, Inventory, Need, Present, Status, Wanted, Workplace};
use crate::transfer::outcome::LineResult;
use crate::transfer::plan::{Extras, Replaces, Rules, plan};

/// What a long run has found waits no longer than this to be mended.
const PATIENCE: Duration = Duration::from_secs(30);

/// A path that is to be put back.
struct Case {
    wanted: Wanted,
    present: Option<Present>,
    findings: Vec<Finding>,
}

pub struct Mender<'a> {
    archive: &'a Archive<'a>,
    run: &'a Run<'a>,
    sources: Sources,
    options: &'a RepairOptions,
    seen: &'a [Seen],
    guesses: BTreeSet<Doubt>,
    cases: BTreeMap<Name, Case>,
    since: Instant,
}

impl<'a> Mender<'a> {
    pub fn new(
        archive: &'a Archive<'a>,
        run: &'a Run<'a>,
        copies: &[Place],
        options: &'a RepairOptions,
        seen: &'a [Seen],
    ) -> Result<Self, Error> {
        Ok(Self {
            archive,
            run,
            sources: Sources::new(archive, copies)?,
            options,
            seen,
            guesses: archive.records.checks().guesses,
            cases: BTreeMap::new(),
            since: Instant::now(),
        })
    }

    /// Whether a path that is both recorded and there is to be put back as it was.
    fn is_due(&self, pair: &Pair, judgement: &Judgement) -> bool {
        let edited = self.options.edited;
        let is_known_damage = || {
            let read = judgement
                .reading
                .as_ref()
                .and_then(|read| Some((read.facts.size, read.checked.as_ref()?.pieces())));
            let (size, tags) = read.unwrap_or((pair.facts().map_or(0, |facts| facts.size), &[]));
            self.seen.iter().any(|seen| seen.is(pair.name(), size, tags))
        };
        let is_edit = || {
            pair.content()
                .zip(pair.facts())
                .is_some_and(|(was, is)| cause(was, is) == Some(Cause::Edited))
        };
        match judgement.change {
            Change::Content(Some(Cause::Edited)) => edited || is_known_damage(),
            // With no time to go by it may be an edit, in a place where people make those.
            Change::Content(None) => {
                edited || !self.archive.standing.is_origin || self.run.asked.contains(pair.name())
            }
            Change::Content(_) => true,
            Change::Shape => edited,
            // A file that is busy, or closed to this user, may be perfectly good.
            Change::Unknown => {
                let is_broken = judgement
                    .failure
                    .as_ref()
                    .is_some_and(|failure| failure.trouble == Some(Trouble::Broken));
                pair.facts().is_some() && is_broken && (edited || !is_edit())
            }
            _ => false,
        }
    }

    /// Whether `accept` has taken it for a damaged file by its time alone, and was plainly wrong.
    fn is_another_file(&self, pair: &Pair, judgement: &Judgement) -> bool {
        let judge = || {
            let (line, facts) = (pair.recorded.as_ref()?, pair.facts()?);
            self.guesses.get(&(facts.size, facts.time?))?;
            let read = judgement.reading.as_ref()?.checked.as_ref()?.pieces();
            let has_good_piece =
                read.iter().zip(pair.content()?.tags.pieces()).any(|(a, b)| a == b);
            let (key, scheme) = (self.archive.request.key, self.run.hasher.schemes.check);
            let needs = Needs::new(key, scheme, [line].into_iter());
            Some(!has_good_piece && is_stranger(line, facts, self.run, (&self.sources, &needs))?)
        };
        !self.options.edited && judge() == Some(true)
    }

    /// Counts a path, and either passes its findings on or keeps it to be mended.
    pub fn consider(
        &mut self,
        pair: Pair,
        mut judgement: Judgement,
        tally: &mut Tally<'_>,
    ) -> Result<(), Error> {
        tally.count(&pair, &judgement);
        let mut is_due = self.is_due(&pair, &judgement);
        if is_due && self.is_another_file(&pair, &judgement) {
            let why = "it is nothing like the recorded file; `accept --damaged --only` records it, and `repair --edited` replaces it";
            judgement.difference = judgement.difference.map(|finding| finding.with_detail(why));
            is_due = false;
        }
        let findings =
            Vec::from_iter(judgement.difference.take().into_iter().chain(judgement.failure.take()));
        match pair.recorded.zip(pair.found.and_then(|found| found.described)).filter(|_| is_due) {
            Some((entry, (found, _))) => {
                let is_right = judgement.change == Change::Shape
                    && shape_difference(&entry, &found, None).is_none();
                let read = judgement.reading.and_then(|reading| reading.checked);
                let body = |facts: &_| {
                    Some(Body { tags: read, ..Body::doubted(facts, entry.kind.file().cloned()) })
                };
                let present = found.with(body).filter(|_| !is_right).map(|kind| Present {
                    name: entry.name.clone(),
                    kind,
                    status: Status::Changed,
                });
                let need = if is_right { Need::Attributes } else { Need::Whole };
                self.add(Case { wanted: Wanted { entry, need }, present, findings });
            }
            None => findings.into_iter().for_each(|finding| tally.tell(finding)),
        }
        if self.since.elapsed() > PATIENCE { self.mend(tally) } else { Ok(()) }
    }

    fn add(&mut self, case: Case) {
        self.cases.insert(case.wanted.entry.name.clone(), case);
    }

    pub fn bring_back(&mut self, line: &Entry, finding: Finding) {
        // Its folder may be missing too, and lie above the part that is mended or have moved.
        let is_absent = |folder: &Name| {
            !self.cases.contains_key(folder) && self.run.source.describe(folder).is_err()
        };
        for name in
            Vec::from_iter(line.name.ancestors().filter_map(Name::parse).take_while(is_absent))
        {
            let wanted =
                Wanted { entry: Entry { name, kind: Kind::Dir, mode: None }, need: Need::Whole };
            self.add(Case { wanted, present: None, findings: Vec::new() });
        }
        self.add(Case {
            wanted: Wanted { entry: line.clone(), need: Need::Whole },
            present: None,
            findings: vec![finding],
        });
    }

    /// Removes a draft that a killed run has left.
    pub fn sweep(&self, litter: &Name) {
        if !self.options.dry_run {
            _ = self.sources.folder().target.remove(litter, false);
        }
    }

    /// Mends what has been kept, and passes its findings on with what came of them.
    pub fn mend(&mut self, tally: &mut Tally<'_>) -> Result<(), Error> {
        let (mut inventory, mut findings) = (Inventory::default(), Vec::new());
        for case in std::mem::take(&mut self.cases).into_values() {
            inventory.wanted.push(case.wanted);
            inventory.present.extend(case.present);
            findings.push(case.findings);
        }
        if !findings.is_empty() {
            let (Run { hasher, observer, .. }, is_dry_run) = (self.run, self.options.dry_run);
            let place = Workplace {
                folder: self.sources.folder(),
                records: &self.archive.records,
                hasher,
                observer: *observer,
                is_dry_run,
            };
            inventory.read_old(place)?;
            let plan =
                plan(inventory, Rules { replaces: Replaces::Recorded, extras: Extras::Untouched });
            let mut outcome = carry_out(place, plan, &self.sources, None)?;
            let mut troubles = BTreeMap::from_iter(
                outcome.findings.drain(..).map(|finding| (finding.name.clone(), finding)),
            );
            for ((line, result), findings) in outcome.wanted().zip(findings) {
                self.tell(&line.name, result, findings, troubles.remove(&line.name), tally);
            }
            outcome
                .old
                .iter()
                .for_each(|old| observer.note(&format!("the old bytes are kept in {old}")));
        }
        self.since = Instant::now();
        Ok(())
    }

    fn tell(
        &self,
        name: &Name,
        result: LineResult,
        findings: Vec<Finding>,
        trouble: Option<Finding>,
        tally: &mut Tally<'_>,
    ) {
        let is_mendable = !matches!(result, LineResult::Failed | LineResult::Impossible);
        let settled = is_mendable && !self.options.dry_run;
        let (remark, own) = match trouble {
            _ if is_mendable => (self.options.dry_run.then(|| "can be mended".into()), None),
            Some(lack @ Finding { problem: Problem::Missing, .. }) => (lack.detail, None),
            trouble => (
                (result == LineResult::Impossible).then(|| "it cannot be made here".into()),
                trouble,
            ),
        };
        if settled {
            self.run.noticed.borrow_mut().add_good(name);
        }
        for finding in findings {
            let detail = Vec::from_iter(finding.detail.iter().chain(&remark).cloned()).join("; ");
            tally.tell(Finding {
                settled,
                detail: Some(detail).filter(|detail| !detail.is_empty()),
                ..finding
            });
        }
        own.into_iter().for_each(|finding| tally.tell(finding));
    }
}
