//! From what a survey has found to the edits of the manifest, for `accept` and for `tag`.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};

use super::ruling::{Changed, Ruling, find_swaps};
use crate::engine::consent::Consent;
use crate::engine::job::Job;
use crate::engine::judge::{Change, Judgement};
use crate::engine::merge::Pair;
use crate::engine::moves::Strays;
use crate::engine::noticed::{Bad, Badness};
use crate::engine::suspects::{Doubt, Inquiry, Seen, Suspect};
use crate::engine::tally::Tally;
use crate::engine::{Engine, Queued};
use crate::error::{Error, ErrorKind};
use crate::manifest::{Edit, Edits, Manifest};
use crate::model::clock;
use crate::model::entry::{Content, Entry, Tags};
use crate::model::finding::{Cause, Finding, Move, Problem};
use crate::model::name::Name;
use crate::records::checks::Checks;
use crate::records::places::Reach;
use crate::run::Run;
use crate::run::archive::Archive;

/// A line counts as lately dropped for so many generations, or for so long if that is longer.
const LATELY: (usize, SignedDuration) = (30, SignedDuration::from_hours(90 * 24));

/// Changes are suspicious if they touch more than so many files, and more than one in so many.
const SUSPICIOUS: (usize, usize) = (100, 10);

pub struct Review<'a> {
    archive: &'a Archive<'a>,
    run: &'a Run<'a>,
    consent: Consent,
    checks: Checks,
    strays: Strays,
    changes: Vec<Changed>,
    edits: Edits,
    /// For a run that passes each finding on at once: those that it has not called accepted.
    refused_at_once: Option<HashSet<Name>>,
    /// Those that wait all the same, since what looks damaged may prove to have changed places.
    deferred: HashSet<Name>,
    is_wary: bool,
}

/// What a review has decided, and what later runs should know of it.
pub struct Decisions {
    pub edits: Edits,
    raised: BTreeSet<Doubt>,
    cleared: BTreeSet<Doubt>,
    guesses: Vec<Doubt>,
    /// Damage that the user has accepted as good.
    pardoned: Vec<(Name, Content)>,
}

impl<'a> Review<'a> {
    pub fn new(archive: &'a Archive<'a>, run: &'a Run<'a>, consent: Consent) -> Self {
        let checks = archive.records.checks();
        run.noticed.borrow_mut().watched = checks.bad.keys().cloned().collect();
        Self {
            archive,
            run,
            consent,
            checks,
            strays: Strays::default(),
            changes: Vec::new(),
            edits: Edits::new(),
            refused_at_once: None,
            deferred: HashSet::new(),
            is_wary: false,
        }
    }

    /// A wary review takes back the consent to edits and losses if they are [`SUSPICIOUS`].
    pub fn wary(self, is_wary: bool) -> Self {
        Self { is_wary, ..self }
    }

    /// Passes each finding on as soon as its path has been read. What then proves to be damage gets a
    /// second one at the end.
    pub fn at_once(self) -> Self {
        Self { refused_at_once: Some(HashSet::new()), ..self }
    }

    pub fn add(&mut self, pair: Pair, mut judgement: Judgement, tally: &mut Tally<'_>) {
        let is_stray = self.strays.collect(&pair, &judgement);
        if self.run.filter.checks(pair.name()) {
            tally.count(&pair, &judgement);
        }
        if self.consent.edited && judgement.change == Change::Content(Some(Cause::Damaged)) {
            self.deferred.insert(pair.name().clone());
        } else if let Some((refused, finding)) =
            self.refused_at_once.as_mut().zip(judgement.difference.clone())
        {
            let settled = self.consent.takes(judgement.change) && !pair.is_litter();
            refused.extend((!settled).then(|| finding.name.clone()));
            tally.tell(Finding { settled, ..finding });
        }
        if self.run.filter.visits(pair.name(), None) {
            judgement.failure.clone().into_iter().for_each(|failure| tally.tell(failure));
        }
        if let (Change::Time, Some(reading), true) =
            (judgement.change, &judgement.reading, self.consent.times)
        {
            self.edits.insert(pair.name().clone(), Edit::Time(reading.facts.time));
            tally.report.retimed += 1;
        } else if !is_stray && let Some(finding) = judgement.difference.take() {
            self.changes.push(Changed::new(pair, &judgement, finding));
        }
    }

    /// Pairs what has moved, looks for damage among what is new, and passes all the findings on.
    pub fn conclude(
        mut self,
        engine: &Engine<'_>,
        tally: &mut Tally<'_>,
    ) -> Result<Decisions, Error> {
        let (run, only) = (self.run, &self.run.filter.only);
        let piece_size = run.header.piece_size.expect("only format 2 is written");
        engine.read_strays(&mut self.strays)?;
        find_swaps(&mut self.changes, &self.strays);
        let (strays, mut moves) = (&self.strays, self.strays.moves());
        let is_news = |to: usize, content: &Content| {
            moves.origin[to].is_none_or(|from| {
                strays.missing[from].kind.file().is_none_or(|was| was.tags != content.tags)
            })
        };
        let added = strays
            .added
            .iter()
            .enumerate()
            .filter_map(|(to, entry)| Some((to, &entry.name, entry.kind.file()?.content()?)));
        let added = Vec::from_iter(added.filter(|(to, _, content)| is_news(*to, content)));
        let changed = self.changes.iter().filter_map(Changed::new_content);
        let new: HashMap<_, _> =
            added.iter().map(|(_, name, content)| (*name, content)).chain(changed).collect();
        let moved = moves
            .pairs()
            .map(|(_, to)| &strays.added[to])
            .filter(|entry| !new.contains_key(&entry.name));
        let moved = moved.filter_map(|entry| entry.kind.file()?.tags.as_ref());
        let suspects = suspects_among(
            new.iter().map(|(name, content)| (*name, *content)),
            &Vec::from_iter(moved),
            self.archive,
            run,
        )?;
        for (to, name, _) in &added {
            let original = suspects
                .get(*name)
                .filter(|suspect| suspect.is_sure)
                .map(|suspect| &*suspect.original);
            let from = original.and_then(|line| {
                strays.missing.binary_search_by(|old| old.name.cmp(&line.name)).ok()
            });
            from.filter(|&from| Some(&strays.missing[from]) == original)
                .into_iter()
                .for_each(|from| moves.pair_anew(from, *to));
        }
        let is_ours = |&(from, to): &(usize, usize)| {
            only.contains(&strays.missing[from].name) || only.contains(&strays.added[to].name)
        };
        tally.add_moves(strays, &moves, piece_size, is_ours);

        if self.is_wary {
            let is_intact = |moved: &&Move| moved.cause == Some(Cause::Intact);
            let gone = strays.missing.iter().filter(|line| line.kind.file().is_some()).count();
            let intact = tally.report.moves.iter().filter(is_intact).count();
            let touched = self.changes.len() + gone.saturating_sub(intact);
            let files = run.manifest().entries().flatten().filter(|it| it.kind.file().is_some());
            let files = files.count();
            let is_emptied = files > 0 && gone.saturating_sub(intact) == files;
            if is_emptied || touched > SUSPICIOUS.0 && touched * SUSPICIOUS.1 > files {
                self.consent = Consent { edited: false, missing: false, ..self.consent };
                tally.report.is_suspicious = true;
            }
        }

        let times_are_lost = tally.times_are_lost();
        let has_edits = self
            .changes
            .iter()
            .any(|changed| changed.change == Change::Content(Some(Cause::Edited)))
            || tally.report.moves.iter().any(|moved| moved.cause == Some(Cause::Edited));
        if self.consent.edited && !self.consent.named && times_are_lost && has_edits {
            return Err(ErrorKind::Usage.because(
                "most intact files have new times, so edits cannot be told from damage. Nothing is accepted; \
                 `unimac accept` lists the files, and takes those that you name with --edited and --only",
            ));
        }
        let is_listed = |name: &Name| {
            run.asked.contains(name)
                || name.is_root()
                || self.checks.damaged().any(|bad| bad == name)
        };
        let mut ruling = Ruling::new(
            self.consent,
            only,
            &suspects,
            (&self.checks.doubts, times_are_lost),
            &is_listed,
            self.edits,
        );
        self.changes.iter().for_each(|changed| ruling.on_change(changed));
        ruling.on_strays(strays, &moves, piece_size, &mut tally.report);
        ruling.findings.sort_by(|a, b| a.name.cmp(&b.name));
        for finding in ruling.findings {
            match &self.refused_at_once {
                None => tally.tell(finding),
                Some(_) if self.deferred.contains(&finding.name) => tally.tell(finding),
                Some(refused) if finding.settled || refused.contains(&finding.name) => {}
                Some(_) if finding.moved || finding.problem == Problem::Missing => tally.refuse(),
                Some(_) => tally.tell(Finding { problem: Problem::Changed, ..finding }),
            }
        }

        let mut noticed = run.noticed.borrow_mut();
        noticed
            .bad
            .retain(|name, bad| bad.what == Badness::Damaged && !ruling.edits.contains_key(name));
        ruling.edits.keys().for_each(|name| noticed.add_good(name));
        for name in ruling.held.iter().filter(|name| only.contains(name)) {
            let original = suspects
                .get(name)
                .filter(|suspect| suspect.is_sure)
                .and_then(|suspect| suspect.original.kind.file());
            let seen = original
                .zip(new.get(name))
                .and_then(|(was, is)| Seen::new(was, name, is.size, (0, is.tags.pieces())));
            let known = noticed.bad.remove(name);
            noticed.add_bad(name, known.unwrap_or(Bad::whole(Badness::Damaged)), seen);
        }
        let is_guess = |name: &&Name| {
            suspects
                .get(name)
                .is_some_and(|it| !it.is_known && it.original.name.base() != name.base())
        };
        let guesses = ruling.held.iter().filter(is_guess).filter_map(|name| new.get(name));
        Ok(Decisions {
            guesses: guesses.filter_map(|content| Some((content.size, content.time?))).collect(),
            edits: ruling.edits,
            raised: ruling.raised,
            cleared: ruling.cleared,
            pardoned: ruling.pardoned,
        })
    }
}

impl Decisions {
    /// Notes what has been held back. Unless the edits `are_written`, nothing counts as settled.
    pub fn remember(&self, archive: &Archive<'_>, run: &Run<'_>, are_written: bool) {
        archive.records.update_checks(Reach::Everywhere, |checks| {
            let noticed = run.noticed.borrow();
            checks.learn_of_damage(&noticed);
            if are_written {
                checks.learn(&noticed);
                let is_pardoned = |seen: &Seen| {
                    self.pardoned.iter().any(|(name, it)| seen.is(name, it.size, it.tags.pieces()))
                };
                checks.seen.retain(|seen| !is_pardoned(seen));
                checks.doubts = &checks.doubts - &self.cleared;
            }
            // Two files may share a size and a time, so a doubt that is both cleared and raised stays.
            checks.doubts.extend(&self.raised);
            checks.guesses.extend(&self.guesses);
        });
    }
}

/// Applies [the rule](crate::engine::suspects) to `new`. Files with the `moved` tags have turned up intact.
pub fn suspects_among<'n>(
    new: impl Iterator<Item = (&'n Name, &'n Content)>,
    moved: &[&Tags],
    archive: &Archive<'_>,
    run: &Run<'_>,
) -> Result<HashMap<Name, Suspect>, Error> {
    let (new, records) = (Vec::from_iter(new), &archive.records);
    if new.is_empty() {
        return Ok(HashMap::new());
    }
    let elsewhere = records
        .places()
        .into_keys()
        .filter(|&id| id != records.id())
        .filter_map(|id| records.checks_of(id));
    let here = records.checks();
    let unseen = unseen_damage(&here, &archive.manifest);
    let earlier = elsewhere.chain([here]).flat_map(|checks| checks.seen).chain(unseen);
    let seen = Vec::from_iter(earlier.chain(run.noticed.borrow().seen.iter().cloned()));
    let mut inquiry = Inquiry::new(new.clone(), &seen);
    let is_late = |created: &str| {
        created.parse::<Timestamp>().is_ok_and(|time| clock::now().duration_since(time) < LATELY.1)
    };
    let steps = records.ancestry(archive.manifest.generation()).enumerate();
    let steps = steps.take_while(|(age, step)| *age < LATELY.0 || is_late(&step.value.created));
    let scheme = archive.manifest.header.scheme();
    for line in steps
        .map(|(_, step)| step)
        .take_while(|step| step.value.parent_has(scheme))
        .flat_map(|step| step.dropped())
    {
        inquiry.compare(line?, false);
    }
    archive.manifest.entries().try_for_each(|line| line.map(|line| inquiry.compare(line, true)))?;

    let mut intact = HashSet::new();
    let step = |line: &Entry| {
        let (content, facts) =
            (line.kind.file()?, run.source.describe(&line.name).ok()?.0.file()?.clone());
        let job = Job { check: true, fresh: false, ..Job::new(&line.name, &facts) };
        let item = (line.name.clone(), content.tags.clone());
        (content.size == facts.size && run.source.abilities().seeks).then_some(Ok(Queued {
            item,
            weight: 0,
            job: Some(job),
        }))
    };
    run.engine().read(
        inquiry.worth_reading().into_iter().filter_map(step),
        |(name, tags), reading| {
            intact.extend(
                reading
                    .is_some_and(|read| read.fault.is_none() && read.checked == Some(tags))
                    .then_some(name),
            );
            Ok(())
        },
    )?;
    let arrivals = LazyCell::new(|| {
        let mut counts = HashMap::<&Tags, usize>::new();
        moved
            .iter()
            .copied()
            .chain(new.iter().map(|(_, it)| &it.tags))
            .for_each(|tags| *counts.entry(tags).or_default() += 1);
        counts
    });
    Ok(inquiry.suspects(&intact, |tags| arrivals.get(tags).copied().unwrap_or(0)))
}

/// Damage whose bytes were not noted, as by an earlier release or a challenge. Whatever has that file's
/// name and size may be it.
fn unseen_damage(checks: &Checks, manifest: &Manifest) -> Vec<Seen> {
    let damaged = checks.bad.iter().filter(|(_, bad)| bad.what == Badness::Damaged);
    let mut names = BTreeSet::from_iter(damaged.map(|(name, _)| name));
    checks.seen.iter().for_each(|seen| _ = names.remove(seen.name()));
    let lines = manifest.entries().flatten().take_while(|_| !names.is_empty());
    let lines = lines.filter(|line| names.contains(&line.name));
    lines
        .filter_map(|it| Seen::new(it.kind.file()?, &it.name, it.kind.file()?.size, (0, &[])))
        .collect()
}
