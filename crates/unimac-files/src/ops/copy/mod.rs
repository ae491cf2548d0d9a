//! `copy`: make or refresh copies, checked at both ends.
//!
//! Each copy is first [surveyed](survey), which gives a step for every path of the source. Then the
//! source is read once, and each file is [transferred](transfer) to all the copies that need it.
//! Last, each copy gets a manifest of what it really has.

mod destination;
mod finish;
mod placing;
mod steps;
mod survey;
mod transfer;
mod untagged;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use destination::Destination;
use transfer::Transfer;

use crate::engine::job::Job;
use crate::engine::judge::Change;
use crate::engine::merge::Pair;
use crate::engine::plan::{Purpose, checking, plan};
use crate::engine::report::{Observer, Report, Verdict};
use crate::engine::tally::Tally;
use crate::engine::{Engine, Step};
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::{Edit, Writer};
use crate::model::entry::{Content, Kind};
use crate::model::name::Name;
use crate::run::opening::{demand_format_2, demand_same_kind, read_manifest, state_in};
use crate::run::site::{Intent, Site};
use crate::run::{Run, TreeOptions};
use crate::source::place::Place;

const MOST_WRITERS: usize = 32;

/// How to [`copy`]. Begin with the default, and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CopyOptions {
    /// The source's manifest, the parts to copy, and the state folder.
    pub tree: TreeOptions,
    /// Remove what a copy's manifest records and the source's no longer does.
    pub delete: bool,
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

/// What became of one copy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Copied {
    /// Where it is.
    pub place: Place,
    /// Its `bytes` are those that were written, and its `unchanged` paths needed nothing.
    pub report: Report,
    /// Paths that were written.
    pub copied: u64,
    /// Paths that were removed.
    pub deleted: u64,
    /// Paths that the source no longer has, and that stay in the copy, as they do without `delete`.
    pub kept: u64,
    /// What was written was read back, as it is everywhere but in cold storage.
    pub read_back: bool,
}

/// Makes each of `copies` hold what the manifest of `source` records.
///
/// A file that does not match the manifest is not copied, and no file is replaced unless the copy's
/// own manifest records it.
///
/// A source without a manifest is tagged as it is read, and is not written to. It is refused if it
/// lies inside a tagged tree, or if the state folder remembers a manifest there, since damage in it
/// would be recorded as good.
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
    let site = Site::open(source, options.tree.manifest.as_ref(), Intent::Read)?;
    let places = placing::places(&site, copies)?;
    let is_untagged =
        !site.has_manifest() && options.tree.manifest.is_none() && options.tree.label.is_none();
    if is_untagged && options.delete {
        let why = format!(
            "{source} has no manifest, so nothing says what is to be deleted; is it mounted?"
        );
        return Err(ErrorKind::NoManifest.because(why));
    }
    let state = state_in(options.tree.state.as_deref(), key, observer);
    if is_untagged {
        untagged::refuse_if_tagged(&site, key, state.as_ref())?;
    }
    let sealed = (!is_untagged)
        .then(|| read_manifest(&site, key, options.tree.label.as_ref(), state.as_ref()))
        .transpose()?;
    if let Some(sealed) = &sealed {
        demand_format_2("copy", sealed, &site.manifest)?;
        demand_same_kind(&site, sealed)?;
    }
    let open = |(index, place)| {
        Destination::open(index, place, &site, sealed.as_ref(), key, state.as_ref(), observer)
    };
    let mut copies = places.iter().enumerate().map(open).collect::<Result<Vec<_>, _>>()?;
    let mut run = match sealed {
        Some(sealed) => Run::with(site, sealed, key, &options.tree, Intent::Read, observer)?,
        None => untagged::open(site, &copies, key, &options.tree, observer)?,
    };
    if !is_untagged {
        run.check_generation(false)?;
    }
    run.keep_state_out_of_tree(options.tree.state.as_deref());
    check_parts(&run)?;

    let mut reports = Vec::new();
    let mut report = run.tally().run(|tally| {
        let due = copies.iter_mut().map(|copy| copy.survey(&run, key, options.delete));
        observer.expects(due.collect::<Result<Vec<_>, _>>()?.into_iter().max().unwrap_or(0));
        let mut engine = run.engine();
        // The readers also write, and to a far copy that is mostly waiting. A disk that spins keeps its one.
        if options.tree.threads.is_none() && engine.threads > 1 {
            let suits_copies =
                copies.iter().map(|copy| copy.target.abilities().readers.min(MOST_WRITERS));
            let most = run.source.abilities().max_readers / copies.len();
            engine.threads =
                suits_copies.map(|threads| threads.min(most)).fold(engine.threads, usize::max);
        }
        let tagged = transfer_all(&run, &engine, &mut copies, is_untagged, tally)?;
        let manifest = match is_untagged {
            true => Writer::unsealed(&run.header)?.edited(run.manifest(), tagged)?,
            false => run.manifest().clone(),
        };
        for copy in copies {
            reports.push(copy.finish(&run, &manifest, key, options.delete)?);
        }
        Ok(())
    })?;
    let verdicts =
        Vec::from_iter(reports.iter().map(|copy| copy.report.verdict).chain([report.verdict]));
    let worst =
        [Verdict::Differs, Verdict::Incomplete].into_iter().find(|bad| verdicts.contains(bad));
    report.verdict = worst.unwrap_or(Verdict::Intact);
    Ok(CopyReport { report, copies: reports })
}

/// A mistyped part must not leave an empty copy that is called whole.
fn check_parts(run: &Run<'_>) -> Result<(), Error> {
    let is_sealed =
        |part: &Name| run.manifest().entries().flatten().any(|entry| entry.name == *part);
    let is_absent = |part: &&Name| run.source.describe(part).is_err() && !is_sealed(part);
    match run.filter.only.names().iter().find(is_absent) {
        Some(part) => Err(ErrorKind::Usage.because(format!("there is nothing to copy at {part}"))),
        None => Ok(()),
    }
}

/// Reads the source, and writes to the copies. Returns the new lines of an untagged source.
fn transfer_all(
    run: &Run<'_>,
    engine: &Engine<'_>,
    copies: &mut [Destination<'_>],
    is_untagged: bool,
    tally: &mut Tally<'_>,
) -> Result<BTreeMap<Name, Edit>, Error> {
    let (judge, mut tagged) = (run.judge(&run.filter), BTreeMap::new());
    let copies = RefCell::new(copies);
    // A folder is made when it is planned, since the readers write into it before it is judged.
    let step = |pair: Pair| {
        let mut copies = copies.borrow_mut();
        let wishes = Vec::from_iter(copies.iter_mut().filter_map(|copy| copy.prepare(&pair)));
        let file = pair
            .content()
            .zip(pair.facts())
            .filter(|(sealed, facts)| is_untagged || sealed.size == facts.size);
        let (job, transfer) = match file.filter(|_| !wishes.is_empty()) {
            Some((sealed, facts)) => {
                let transfer =
                    Arc::new(Transfer::new(&pair, wishes, (!is_untagged).then_some(sealed)));
                let job = if is_untagged {
                    Job::new(pair.name(), facts)
                } else {
                    checking(&pair, sealed, facts)
                };
                (Some(Job { tap: Some(transfer.clone()), ..job }), Some(transfer))
            }
            None => (
                plan(&pair, Purpose { trusts_times: true, ..Purpose::default() })
                    .filter(|_| !is_untagged),
                None,
            ),
        };
        Step { weight: pair.weight(), item: (pair, transfer), job }
    };
    engine.merge(&run.filter, run.sealed.as_ref(), |merge| {
        let pairs = merge.filter(|pair| !pair.as_ref().is_ok_and(|pair| run.passes_over(pair)));
        engine.read(pairs.map(|pair| pair.map(&step)), |(mut pair, transfer), mut reading| {
            // With no manifest to check against, a file's line is what has just been read.
            if let (true, Some(line), Some(read)) = (is_untagged, &mut pair.sealed, &mut reading)
                && let Some(tags) = read.fresh.clone().filter(|_| read.fault.is_none())
            {
                read.checked = Some(tags.clone());
                line.kind =
                    Kind::File(Content { size: read.facts.size, time: read.facts.time, tags });
                tagged.insert(line.name.clone(), Edit::Put(Box::new(line.clone())));
            }
            let mut judgement = judge.judge(&pair, reading);
            if let Some(finding) =
                judgement.difference.as_mut().filter(|finding| finding.detail.is_none())
            {
                finding.detail = matches!(judgement.change, Change::Added)
                    .then(|| "not recorded yet, so not copied".into());
            }
            tally.add(&pair, &mut judgement, false);
            let mut copies = copies.borrow_mut();
            for (index, outcome) in
                transfer.into_iter().flat_map(|transfer: Arc<Transfer>| transfer.outcomes())
            {
                copies[index].receive(&pair, outcome, &run.hasher)?;
            }
            Ok(())
        })
    })?;
    Ok(tagged)
}
