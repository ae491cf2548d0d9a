//! `copy`: make or refresh copies, checked at both ends.
//!
//! Each [`Copy`] is opened, and must be an [earlier state](ancestry) of the source. It gets a plan of
//! its own, whose renames are made at once. Then the source is read once, for all the files that any
//! copy lacks. Last, each copy gets a [manifest](lines) of what it really has.

mod ancestry;
mod card;
mod destination;
mod lines;
pub mod placing;

use std::cell::RefCell;
use std::sync::Arc;

use destination::Copy;

use crate::engine::job::Job;
use crate::engine::judge::Change;
use crate::engine::merge::Pair;
use crate::engine::noticed::Badness;
use crate::engine::plan::{Purpose, checking, plan};
use crate::engine::report::{Observer, Report, Verdict};
use crate::engine::tally::Tally;
use crate::engine::{Engine, Queued};
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::Manifest;
use crate::model::name::Name;
use crate::parity::intake::Intake;
use crate::records::places::Reach;
use crate::run::Run;
use crate::run::archive::{Archive, Request, TreeOptions, demand_format_2};
use crate::run::site::{Intent, Site};
use crate::source::place::Place;
use crate::transfer::fan_out::FanOut;
use crate::transfer::outcome::{Copied, Outcome};
use crate::transfer::writer::Writer;

const MOST_WRITERS: usize = 32;

/// How to [`copy`]. Begin with the default, and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CopyOptions {
    /// The source's manifest, the parts to copy, and the state folder.
    pub tree: TreeOptions,
    /// Set aside what a copy's manifest records and the source's no longer does.
    pub delete: bool,
    /// Also refresh a copy that has changes of its own, another manifest, or other files under the
    /// source's names, and set those aside.
    pub force: bool,
    /// Only say what would be done.
    pub dry_run: bool,
    /// For the files that are written to buckets, such as `STANDARD_IA`. Manifests never get it.
    pub storage_class: Option<String>,
}

/// What [`copy`] found in the source, and did to each copy.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the verdict says whether the copies are whole"]
pub struct CopyReport {
    /// Its counts are about the source. Its verdict is the worst of the source's and the copies'.
    pub report: Report,
    /// In the order in which they were given.
    pub copies: Vec<Copied>,
}

/// Makes each of `copies` hold what the manifest of `source` records.
///
/// A file that does not match the manifest is not copied. Nothing is destroyed: what a copy has under
/// another name is renamed, and what is replaced or deleted goes to its `.unimac/old`. A copy that
/// fails does not stop the others, and it is an error only if they all do.
///
/// A source without a manifest is tagged as it is read, and is not written to. It is refused if it
/// lies inside a tagged tree, or has lost its manifest, since damage in it would be recorded as good.
pub fn copy(
    source: &Place,
    copies: &[Place],
    key: &MasterKey,
    options: &CopyOptions,
    observer: &dyn Observer,
) -> Result<CopyReport, Error> {
    if copies.is_empty() || copies.iter().chain([source]).any(|place| *place == Place::Standard) {
        return Err(
            ErrorKind::Usage.because("copy needs a source and a copy, and neither can be a stream")
        );
    }
    let request = Request { key, options: &options.tree, observer };
    let site = Site::open(source, options.tree.manifest.as_ref(), Intent::Read)?;
    let mut places = placing::places(&site, copies)?;
    if let Some(class) = &options.storage_class {
        placing::set_storage_class(&mut places, class)?;
    }
    if !site.has_manifest() && options.tree.manifest.is_none() && options.tree.label.is_none() {
        return card::take_in(&site, &places, options, request);
    }
    let manifest = request.manifest(&site)?;
    demand_format_2("copy", &manifest, &site.manifest)?;
    let archive = Archive::new(site, manifest, request).current()?;
    archive.demand_same_kind()?;
    Site::refuse_users_folder(&archive.manifest, source)?;
    let run = archive.run()?;
    run.demand_recorded_parts("copy")?;
    let source = Source {
        archive: &archive,
        run: &run,
        whole: archive.records.generation_of(&archive.manifest),
        options,
    };

    let mut results = Vec::new();
    let report = run.report(|tally| {
        tally.demand_all_chosen();
        let mut copies = Vec::from_iter(places.iter().map(|place| Copy::open(place, &source)));
        let plans = Vec::from_iter(
            copies.iter().map(|copy| copy.as_ref().map_err(Error::clone)?.plan(&source)),
        );
        let outcomes = match options.dry_run {
            true => plans.into_iter().map(|plan| plan.map(Outcome::foreseen)).collect(),
            false => {
                let begun = copies
                    .iter()
                    .zip(plans)
                    .map(|(copy, plan)| copy.as_ref().map_err(Error::clone)?.begin(plan?, &source));
                let begun = Vec::from_iter(begun);
                let intakes = copies.iter().zip(&begun).filter_map(|(copy, writer)| {
                    copy.as_ref().ok()?.intake(writer.as_ref().ok()?.plan(), &source)
                });
                let intakes = Vec::from_iter(intakes);
                with_writers(&run, begun, |engine, writers| {
                    feed(&run, engine, writers, &intakes, tally)
                })?
            }
        };
        for (index, (copy, outcome)) in copies.iter_mut().zip(outcomes).enumerate() {
            results.push(outcome.and_then(|outcome| {
                copy.as_mut().map_err(|error| error.clone())?.commit(outcome, &source, index)
            }));
        }
        if !options.dry_run {
            archive
                .records
                .update_checks(Reach::Everywhere, |checks| checks.learn(&run.noticed.borrow()));
            // Each is to know of those that were finished after it, too.
            let finished = copies
                .iter()
                .zip(&results)
                .filter_map(|(copy, result)| result.as_ref().ok().and(copy.as_ref().ok()));
            finished
                .rev()
                .skip(1)
                .for_each(|copy| _ = copy.records.learn_from(&[&archive.records]));
        }
        let mut known = archive.records.checks().bad.into_iter();
        if let Some((name, _)) = known.find(|(name, bad)| bad.what == Badness::Damaged && run.filter.checks(name)) {
            observer.warning(&format!(
                "{} has known damage, such as {name}, which is not copied; run `unimac repair` on it",
                archive.site.data
            ));
        }
        fail_if_all_have(&results, observer)
    })?;
    Ok(conclude(report, &places, results))
}

/// A tagged tree that is being copied.
struct Source<'a> {
    archive: &'a Archive<'a>,
    run: &'a Run<'a>,
    /// The generation that its manifest is or follows, unless that cannot be rebuilt.
    whole: Option<Manifest>,
    options: &'a CopyOptions,
}

/// Has `feed` bring the writers their files, and gives what has come of each.
fn with_writers<'a>(
    run: &Run<'_>,
    begun: Vec<Result<Writer<'a>, Error>>,
    feed: impl FnOnce(&Engine<'_>, &mut [Option<Writer<'a>>]) -> Result<(), Error>,
) -> Result<Vec<Result<Outcome, Error>>, Error> {
    let errors = Vec::from_iter(begun.iter().map(|writer| writer.as_ref().err().cloned()));
    let mut writers = Vec::from_iter(begun.into_iter().map(Result::ok));
    run.observer.expects(
        writers.iter().flatten().map(|writer| writer.plan().bytes_to_write()).max().unwrap_or(0),
    );
    let mut engine = run.engine();
    // The readers also write, and to a far copy that is mostly waiting. A disk that spins keeps its one.
    if engine.threads > 1 && engine.threads == run.source.abilities().readers {
        let most = (run.source.abilities().max_readers / writers.len()).min(MOST_WRITERS);
        engine.threads = writers
            .iter()
            .flatten()
            .map(|writer| writer.threads().min(most))
            .fold(engine.threads, usize::max);
    }
    if writers.iter().any(Option::is_some) {
        feed(&engine, &mut writers)?;
    }
    let finish = |(writer, error): (Option<Writer<'_>>, Option<Error>)| match error {
        Some(error) => Err(error),
        None => writer.expect("it has no error").finish(),
    };
    Ok(writers.into_iter().zip(errors).map(finish).collect())
}

/// Goes through the source, and reads what the writers need and what has a new time.
fn feed(
    run: &Run<'_>,
    engine: &Engine<'_>,
    writers: &mut [Option<Writer<'_>>],
    intakes: &[Arc<Intake>],
    tally: &mut Tally<'_>,
) -> Result<(), Error> {
    let (judge, writers) = (run.judge(&run.filter), RefCell::new(writers));
    let step = |pair: Pair| {
        let file = pair
            .content()
            .zip(pair.facts())
            .filter(|(recorded, facts)| recorded.size == facts.size);
        let found_mode = || pair.found.as_ref()?.described.as_ref()?.1;
        let mode = pair.recorded.as_ref().and_then(|line| line.mode).or_else(found_mode);
        let name = |_| Name::clone(pair.name());
        let fan_out = file.and_then(|(recorded, _)| {
            FanOut::new(&mut writers.borrow_mut(), name, Some(recorded), mode)
        });
        let job = match file.zip(fan_out.clone()) {
            Some(((recorded, facts), fan_out)) => {
                let job = Job { tap: Some(fan_out), ..checking(&pair, recorded, facts) };
                Some(intakes.iter().fold(job, |job, intake| intake.listen(job)))
            }
            None => plan(&pair, Purpose { trusts_times: true, ..Purpose::default() }),
        };
        Queued { weight: pair.weight(), item: (pair, fan_out), job }
    };
    engine.merge(&run.filter, run.recorded, |merge| {
        let pairs = merge.filter(|pair| !pair.as_ref().is_ok_and(|pair| run.passes_over(pair)));
        engine.read(
            pairs.map(|pair| pair.map(&step)),
            |(pair, fan_out): (Pair, Option<Arc<FanOut>>), reading| {
                let mut judgement = judge.judge(&pair, reading);
                run.noticed.borrow_mut().add_damage(&pair, &judgement, run.piece_size());
                if let Some(finding) =
                    judgement.difference.as_mut().filter(|_| judgement.change == Change::Added)
                {
                    finding.detail.get_or_insert_with(|| "not recorded yet, so not copied".into());
                }
                tally.add(&pair, &mut judgement, false);
                fan_out.map_or(Ok(()), |fan_out| fan_out.deliver(&mut writers.borrow_mut()))
            },
        )
    })?;
    intakes.iter().for_each(|intake| intake.finish());
    Ok(())
}

fn fail_if_all_have(
    results: &[Result<Copied, Error>],
    observer: &dyn Observer,
) -> Result<(), Error> {
    let errors = Vec::from_iter(results.iter().filter_map(|result| result.as_ref().err()));
    match errors.split_first() {
        _ if observer.is_cancelled() && !errors.is_empty() => Err(Error::cancelled()),
        Some((&first, others)) if errors.len() == results.len() => {
            Err(others.iter().fold(first.clone(), Error::with_line))
        }
        _ => Ok(()),
    }
}

fn conclude(
    mut report: Report,
    places: &[Place],
    results: Vec<Result<Copied, Error>>,
) -> CopyReport {
    let copies = Vec::from_iter(places.iter().zip(results).map(|(place, result)| {
        result.unwrap_or_else(|error| {
            let verdict =
                if error.kind().is_inauthentic() { Verdict::Differs } else { Verdict::Incomplete };
            let report = Report { verdict, ..Report::new(place.clone(), report.header.clone()) };
            Copied { error: Some(error), ..Copied::nothing(place, report) }
        })
    }));
    report.verdict =
        copies.iter().map(|copy| copy.report.verdict).fold(report.verdict, Verdict::or_worse);
    CopyReport { report, copies }
}
