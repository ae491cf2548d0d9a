//! `verify`: read everything, and say what differs.

pub mod tar;

use std::num::NonZero;
use std::path::PathBuf;

use crate::engine::Engine;
use crate::engine::against::Against;
use crate::engine::judge::Judgement;
use crate::engine::merge::Pair;
use crate::engine::moves::Strays;
use crate::engine::noticed::Badness;
use crate::engine::plan::{Purpose, plan};
use crate::engine::remote::Workers;
use crate::engine::report::{Observer, Report};
use crate::engine::skim;
use crate::engine::tally::Tally;
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::{Manifest, salvage};
use crate::model::entry::Kind;
use crate::parity::check;
use crate::records::places::Reach;
use crate::run::Run;
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::near::Near;
use crate::run::site::{Intent, Site};
use crate::source::place::Place;

/// How to [`verify`]. Begin with the default, and set what differs.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct VerifyOptions<'a> {
    /// By default `MANIFEST.unimac` in a folder, and `FILE.unimac` beside a file.
    pub manifest: Option<Place>,
    /// The label that the manifest must have.
    pub label: Option<String>,
    /// The parts of the tree to check, relative to it. By default, all of it.
    pub only: Vec<PathBuf>,
    /// By default, as many as suit the storage. With one, files are read strictly in order.
    pub threads: Option<NonZero<usize>>,
    /// Let the system answer from its cache, where a damaged file may still look good.
    pub cached: bool,
    /// Do not check the seal, and compare the lines that can still be parsed. The verdict is then
    /// always [`Differs`](crate::Verdict::Differs).
    pub salvage: bool,
    /// The state folder. By default there is none.
    pub state: Option<PathBuf>,
    /// With `true`, refuse also a copy that is partial, or behind another place. With `false`, do not
    /// even refuse a place that has gone back.
    pub latest: Option<bool>,
    /// For a place over SSH: a copy on this machine. What is the same in both is not downloaded.
    pub against: Option<Place>,
    /// Reads the files in place of this machine's threads. No part of the stable interface.
    #[doc(hidden)]
    pub workers: Option<&'a dyn Workers>,
}

/// Checks a tree, a file or a stream against its manifest.
///
/// A manifest that does not authenticate is an error. Data that differs from it is a [`Report`]
/// with that verdict, and the observer hears of each path.
pub fn verify(
    data: &Place,
    key: &MasterKey,
    options: &VerifyOptions<'_>,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    let intent = if options.cached { Intent::Read } else { Intent::ReadFromDisk };
    let site = Site::open(data, options.manifest.as_ref(), intent)?;
    if (data, &site.manifest) == (&Place::Standard, &Place::Standard) {
        let why = "the data is on standard input, so its manifest must be a file";
        return Err(ErrorKind::NoManifest.because(why));
    }
    let tree = options.tree();
    let archive = open(site, options, Request { key, options: &tree, observer })?;
    let (run, records) = (archive.run()?, &archive.records);
    let near = options.against.as_ref().map(|place| Near::open(place, &run)).transpose()?;
    let against = near.as_ref().map(|near| near.against(&run, observer));
    let mut engine = run.engine();
    engine.workers = against.as_ref().map(|against| against as _).or(options.workers);
    engine.skims = options.cached && engine.workers.is_none() && skim::suits(run.manifest());
    if run.asked.is_empty() {
        observer.expects(run.manifest().bytes);
    }
    let remembers = !options.salvage && records.state.is_some() && *data != Place::Standard;
    if remembers && !options.cached {
        run.noticed.borrow_mut().watched = records.checks().bad.into_keys().collect();
    }
    let report = run.report(|tally| {
        tally.report.authenticated = !options.salvage;
        let mut strays = Strays::default();
        let plan = |pair: &Pair| {
            let job = plan(pair, Purpose::default());
            job.inspect(|job| against.iter().for_each(|against| against.expect(pair, job)))
        };
        let survey = run.survey(&engine, &run.filter, plan, |pair, mut judgement| {
            collect(&run, &mut strays, &pair, &judgement);
            tally.add(&pair, &mut judgement, false);
            Ok(())
        });
        let mut noticed = run.noticed.take();
        noticed.bad.retain(|_, bad| bad.what == Badness::Damaged);
        if remembers && !(noticed.bad.is_empty() && noticed.good.is_empty()) {
            records.update_checks(Reach::StateOnly, |checks| checks.learn(&noticed));
        }
        let survey = survey?;
        survey.links.warn(observer);
        find_moves(&run, &engine, strays, tally)?;
        if run.asked.is_empty() && !options.salvage {
            tally.demand_all_chosen();
            archive.audit(tally)?;
            let parity = check::report(&archive, check::ALL, observer, tally)?;
            if let Some(parity) = parity.filter(|_| remembers) {
                parity.remember(records, Reach::StateOnly);
            }
        }
        survey.check(tally, data)
    });
    if let Some((findings, near)) = against.map(Against::finish).zip(near) {
        near.conclude(findings, &archive, Reach::StateOnly);
    }
    report
}

impl VerifyOptions<'_> {
    fn tree(&self) -> TreeOptions {
        let Self { manifest, label, only, threads, state, latest, cached, .. } = self.clone();
        TreeOptions {
            manifest,
            label,
            only,
            threads,
            state,
            no_latest: latest == Some(false),
            cached,
            remotes: None,
        }
    }
}

fn open<'a>(
    site: Site,
    options: &VerifyOptions<'_>,
    request: Request<'a>,
) -> Result<Archive<'a>, Error> {
    if options.salvage {
        let manifest = salvaged(&site, request.key, request.observer)?;
        return Ok(Archive::new(site, manifest, request));
    }
    let manifest = request.manifest(&site)?;
    let archive = Archive::new(site, manifest, request).current()?;
    if options.latest == Some(true) { archive.newest() } else { Ok(archive) }
}

fn salvaged(site: &Site, key: &MasterKey, observer: &dyn Observer) -> Result<Manifest, Error> {
    let (manifest, skipped) = salvage(site.input()?.0, key, &site.manifest)?;
    observer.warning(
        "the seal is not checked, so all that follows is unauthenticated: a finding may be damage to \
         the manifest, and a file that passes may have been forged together with its line",
    );
    if skipped.count > 0 {
        let numbers = Vec::from_iter(skipped.first.iter().map(u64::to_string)).join(", ");
        let more = if skipped.count > skipped.first.len() as u64 { " and more" } else { "" };
        observer.warning(&format!(
            "{} of the manifest's lines cannot be used: {numbers}{more}",
            skipped.count
        ));
    }
    Ok(manifest)
}

/// Keeps what may have moved. In format 1, equal files do not have equal tags.
pub(super) fn collect(run: &Run<'_>, strays: &mut Strays, pair: &Pair, judgement: &Judgement) {
    // No file system has such paths or links, and many of them would fill the memory.
    let target = pair
        .recorded
        .as_ref()
        .map_or(0, |recorded| if let Kind::Link(to) = &recorded.kind { to.len() } else { 0 });
    let schemes = run.hasher.schemes;
    let is_worth_it = run.recorded.is_some()
        && schemes.check == schemes.fresh
        && schemes.check.piece_size.is_some();
    if is_worth_it && pair.name().as_bytes().len().max(target) <= 4096 {
        strays.collect(pair, judgement);
    }
}

pub(super) fn find_moves(
    run: &Run<'_>,
    engine: &Engine<'_>,
    mut strays: Strays,
    tally: &mut Tally<'_>,
) -> Result<(), Error> {
    if !strays.added.is_empty() && !strays.missing.is_empty() {
        engine.read_strays(&mut strays)?;
        tally.add_moves(&strays, &strays.moves(), run.piece_size(), |_| true);
    }
    Ok(())
}
