//! `scrub`: go on checking the disk from where the last scrub stopped.

pub mod pace;
mod progress;
mod sample;
mod sweep;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::ops::Range;
use std::time::{Duration, Instant};

use pace::Pace;
use progress::Progress;
use sweep::{Checked, Sweep, Want};

use crate::engine::Engine;
use crate::engine::against::Against;
use crate::engine::noticed::Badness;
use crate::engine::report::{Observer, Report};
use crate::engine::tally::Tally;
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::model::clock;
use crate::model::filter::{Filter, Parts};
use crate::model::name::Name;
use crate::parity::check;
use crate::records::checks::Spot;
use crate::records::places::Reach;
use crate::run::Run;
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::near::Near;
use crate::run::site::Intent;
use crate::source::place::Place;

/// How much to [`scrub`]. With no limit, it finishes the round.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScrubOptions {
    /// The manifest, the parts to check, and the state folder. A place that is read-only, or has no
    /// `.unimac`, needs that to keep its position in the round.
    pub tree: TreeOptions,
    /// Stop after this long. At least one piece is read.
    pub time: Option<Duration>,
    /// Stop after this many bytes. At least one piece is read.
    pub bytes: Option<u64>,
    /// The most bytes to read in a second.
    pub rate: Option<NonZero<u64>>,
    /// Check this many pieces, drawn at random by size, and leave the round's position as it is.
    pub sample: Option<NonZero<usize>>,
    /// For a place over SSH: a copy on this machine. What is the same in both is not downloaded.
    pub against: Option<Place>,
}

/// What a [`scrub`] found, and how far it came.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the verdict says whether the data is intact"]
pub struct ScrubReport {
    /// About the paths that this run came to. Added paths are counted, and are no findings.
    pub report: Report,
    /// The bytes that this run checked.
    pub read: u64,
    /// The recorded bytes of the tree, or of the parts that were asked for.
    pub total: u64,
    /// How many of those this round has passed.
    pub round_bytes: u64,
    /// Whether this run ended a round in which all could be read. The next begins a new one.
    pub round_complete: bool,
    /// When the last round ended, as `2026-12-25T09:00:00Z`.
    pub last_round: Option<String>,
    /// How many pieces a sample had.
    pub sampled: Option<u64>,
    /// The least chance that this sample finds damage, if 1% of the bytes lie in bad pieces.
    pub confidence: Option<f64>,
}

/// Checks the next part of a tree, from the disk and not from the cache.
///
/// It first looks again at what it has found bad before. Its position in the round is saved as it
/// goes.
pub fn scrub(
    data: &Place,
    key: &MasterKey,
    options: &ScrubOptions,
    observer: &dyn Observer,
) -> Result<ScrubReport, Error> {
    let start = Instant::now();
    if options.sample.is_some() && (options.time.is_some() || options.bytes.is_some()) {
        return Err(ErrorKind::Usage
            .because("a sample that is cut short proves nothing, so it takes no other limit"));
    }
    let request = Request { key, options: &options.tree, observer };
    let archive = Archive::open("scrub", data, Intent::ReadFromDisk, request)?;
    let run = archive.run()?;
    run.demand_recorded_parts("check").and_then(|()| run.refuse_empty_tree())?;
    let near = options.against.as_ref().map(|place| Near::open(place, &run)).transpose()?;
    let mut progress = Progress::open(&archive, run.filter.only.names(), options.sample.is_none())?;
    let (total, round_bytes) = measure(&run, &progress.round.next)?;

    let pace = Pace::new(observer, options.rate);
    let mut engine = Engine::new(&*run.source, &run.site.data, &run.hasher, &pace);
    // At a low rate, many readers would each leave a piece unfinished.
    engine.threads =
        engine.threads.min(options.rate.map_or(usize::MAX, |rate| 1 + (rate.get() >> 25) as usize));
    let mut against = near.as_ref().map(|near| near.against(&run, &pace));
    if let (Some(against), Some(rate)) = (&mut against, options.rate) {
        against.batch = against.batch.min(rate.get() / 4);
    }
    engine.workers = against.as_ref().map(|against| against as _);
    let sweep =
        Sweep { run: &run, engine: &engine, against: against.as_ref(), pace: &pace, read: 0 };
    let mut scrub = Scrub {
        sweep,
        options,
        pace: &pace,
        start,
        total,
        round_bytes,
        round_complete: false,
        sampled: None,
    };
    let report = run.report(|tally| {
        let result = match options.sample {
            None => scrub.go_on(&mut progress, tally),
            Some(count) => scrub.sample(count.get(), &mut progress, tally),
        };
        result.and(progress.finish())?;
        tally.demand_all_chosen();
        if run.asked.is_empty() && options.sample.is_none() {
            // The parity gets the same share of its round as the files have had.
            let position = |bytes: u64| bytes as f64 / total.max(1) as f64;
            let is_at_end = scrub.round_bytes == total;
            let end = if is_at_end { check::ALL.end } else { position(scrub.round_bytes) };
            pace.stop_at(None);
            let parity = check::report(&archive, position(round_bytes)..end, &pace, tally)?;
            parity.iter().for_each(|parity| parity.remember(&archive.records, Reach::Everywhere));
        }
        if scrub.round_complete && run.asked.is_empty() { archive.audit(tally) } else { Ok(()) }
    })?;
    let Scrub { sweep: Sweep { read, .. }, round_bytes, round_complete, sampled, .. } = scrub;
    if let Some((findings, near)) = against.map(Against::finish).zip(near) {
        near.conclude(findings, &archive, Reach::Everywhere);
    }
    let confidence =
        sampled.map(|count| if read >= total { 1.0 } else { sample::confidence(count, 0.01) });
    let last_round = progress.round.last_ended.map(clock::date);
    Ok(ScrubReport {
        report,
        read,
        total,
        round_bytes,
        round_complete,
        last_round,
        sampled,
        confidence,
    })
}

/// The recorded bytes that are to be scrubbed, and how many of them come before `next`.
fn measure(run: &Run<'_>, next: &Spot) -> Result<(u64, u64), Error> {
    let (mut total, mut before) = (0, 0);
    for entry in run.manifest().entries() {
        let entry = entry?;
        let size = entry
            .kind
            .file()
            .filter(|_| run.filter.checks(&entry.name))
            .map_or(0, |content| content.size);
        total += size;
        before += if entry.name == next.0 {
            size.min(next.1)
        } else {
            size * u64::from(entry.name < next.0)
        };
    }
    Ok((total, before))
}

struct Scrub<'a> {
    sweep: Sweep<'a>,
    options: &'a ScrubOptions,
    pace: &'a Pace<'a>,
    start: Instant,
    total: u64,
    round_bytes: u64,
    round_complete: bool,
    sampled: Option<u64>,
}

fn has_spot(spots: &BTreeSet<Spot>, name: &Name, offsets: Range<u64>) -> bool {
    spots.range((name.clone(), offsets.start)..(name.clone(), offsets.end)).next().is_some()
}

impl Scrub<'_> {
    /// Checks just these pieces.
    fn visit(
        &mut self,
        spots: &BTreeSet<Spot>,
        budget: u64,
        tally: &mut Tally<'_>,
        passed: impl FnMut(Checked<'_>) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        let only = Parts::new(spots.iter().map(|(name, _)| name.clone()).collect());
        let filter = Filter { only, ..self.sweep.run.filter.clone() };
        let want = |name: &Name, offsets| {
            if has_spot(spots, name, offsets) { Want::Yes } else { Want::No }
        };
        if spots.is_empty() {
            Ok(true)
        } else {
            self.sweep.run(&filter, want, budget, tally, passed)
        }
    }

    fn go_on(&mut self, progress: &mut Progress<'_>, tally: &mut Tally<'_>) -> Result<(), Error> {
        let (run, budget) = (self.sweep.run, self.options.bytes.unwrap_or(u64::MAX));
        let deadline =
            |share| self.options.time.and_then(|time| self.start.checked_add(time / share));
        let (half_time, full_time) = (deadline(2), deadline(1));
        let by_time = self
            .options
            .time
            .zip(self.options.rate)
            .map(|(time, rate)| time.as_secs_f64() * rate.get() as f64);
        run.observer.expects(
            (self.total - self.round_bytes)
                .min(budget)
                .min(by_time.map_or(u64::MAX, |bytes| bytes as u64)),
        );

        // Old damage gets at most half of the run, so that it cannot keep the round from going on.
        let (old, mut done, mut again) =
            (progress.bad_spots(&run.filter), BTreeSet::new(), BTreeMap::new());
        self.pace.stop_at(half_time);
        let saw_all =
            self.visit(&old, budget / 2, tally, |Checked { name, offsets, bad, seen, .. }| {
                done.extend(
                    old.range((name.clone(), offsets.start)..(name.clone(), offsets.end)).cloned(),
                );
                again
                    .entry(name.clone())
                    .or_insert_with(Vec::new)
                    .extend(bad.map(|bad| (bad, seen)));
                Ok(())
            })?;
        old.iter()
            .filter(|spot| saw_all || done.contains(spot))
            .for_each(|spot| progress.clear(spot));
        if !saw_all {
            let left = old.len() - done.len();
            run.observer.warning(&format!(
                "there was no time to look again at {left} pieces that were bad before"
            ));
        }
        again.into_iter().for_each(|(name, all)| {
            all.into_iter().for_each(|(bad, seen)| progress.add(&name, bad, seen))
        });

        self.pace.stop_at(full_time);
        if !self.catch_up(progress, budget.saturating_sub(self.sweep.read), tally)? {
            return Ok(());
        }
        let (first, offset) = progress.begin();
        let filter = Filter { start: first.clone(), ..run.filter.clone() };
        let want = |name: &Name, offsets: Range<u64>| match () {
            () if *name == first && offsets.end <= offset => Want::No,
            () if has_spot(&done, name, offsets) => Want::Done,
            () => Want::Yes,
        };
        let (left, round_bytes) = (budget.saturating_sub(self.sweep.read), &mut self.round_bytes);
        let has_ended = self.sweep.run(
            &filter,
            want,
            left,
            tally,
            |Checked { name, offsets, len, bad, seen }| {
                bad.into_iter().for_each(|bad| progress.add(name, bad, seen.clone()));
                *round_bytes += len;
                progress.pass((name.clone(), offsets.end))
            },
        )?;
        if has_ended {
            let has_gaps = progress
                .checks
                .bad
                .iter()
                .any(|(name, bad)| bad.what == Badness::Unread && run.filter.checks(name));
            (self.round_complete, self.round_bytes) = (!has_gaps, self.total);
            progress.end_round(!has_gaps);
        }
        Ok(())
    }

    /// Checks the files that have moved to behind the round's position, and says if that was all.
    fn catch_up(
        &mut self,
        progress: &mut Progress<'_>,
        budget: u64,
        tally: &mut Tally<'_>,
    ) -> Result<bool, Error> {
        let moved = progress.round.moved.clone();
        let only = Parts::new(moved.keys().cloned().collect());
        let filter = Filter { only, ..self.sweep.run.filter.clone() };
        let want = |name: &Name, offsets: Range<u64>| match moved.get(name) {
            Some(&read) if offsets.end > read => Want::Yes,
            _ => Want::No,
        };
        let passed = |Checked { name, offsets, bad, seen, .. }: Checked<'_>| {
            bad.into_iter().for_each(|bad| progress.add(name, bad, seen.clone()));
            progress.round.moved.insert(name.clone(), offsets.end);
            Ok(())
        };
        let is_all = moved.is_empty() || self.sweep.run(&filter, want, budget, tally, passed)?;
        progress.round.moved.retain(|_, read| !is_all && *read < u64::MAX);
        Ok(is_all)
    }

    fn sample(
        &mut self,
        count: usize,
        progress: &mut Progress<'_>,
        tally: &mut Tally<'_>,
    ) -> Result<(), Error> {
        let run = self.sweep.run;
        let files = run
            .manifest()
            .entries()
            .filter(|entry| !entry.as_ref().is_ok_and(|e| !run.filter.checks(&e.name)));
        // From the operating system, so that the storage cannot know which pieces to keep good.
        let fill =
            |bytes: &mut [u8]| Ok(getrandom::fill(bytes).map_err(|_| unimac::Error::Random)?);
        let spots = sample::draw(files, run.piece_size(), count, fill)?;
        if let Some(bad) = Some(progress.bad_spots(&run.filter).len()).filter(|&bad| bad > 0) {
            let advice = "a scrub without --sample looks at those again";
            run.observer
                .warning(&format!("earlier scrubs found {bad} of the pieces bad; {advice}"));
        }
        self.sampled = Some(spots.len() as u64);
        self.visit(&spots, u64::MAX, tally, |Checked { name, bad, seen, .. }| {
            bad.into_iter().for_each(|bad| progress.add(name, bad, seen.clone()));
            Ok(())
        })?;
        Ok(())
    }
}
