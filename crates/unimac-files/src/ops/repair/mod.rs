//! `repair`: mend damage from any copies that still have the piece.

mod lender;
mod mender;

use mender::Mender;

use crate::engine::judge::{Change, Judgement};
use crate::engine::merge::Pair;
use crate::engine::moves::{Stray, Strays};
use crate::engine::plan::{Purpose, plan};
use crate::engine::report::{Observer, Report};
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::Manifest;
use crate::model::filter::{Filter, Parts};
use crate::model::finding::{Cause, Finding};
use crate::run::opening::{demand_format_2, demand_same_kind, read_manifest, state_in};
use crate::run::root::Root;
use crate::run::site::{Intent, Site};
use crate::run::{Run, TreeOptions};
use crate::source::place::Place;

/// How to [`repair`]. Begin with the default, and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RepairOptions {
    /// The manifest, the parts to mend, and the state folder, where replaced bytes are kept.
    pub tree: TreeOptions,
    /// Also undo edits: new content with a new time, and new link targets and modes.
    pub edited: bool,
    /// Only find out what could be mended. Nothing is then settled.
    pub dry_run: bool,
}

/// Reads a tree from its disk, and mends what is damaged, unreadable or missing.
///
/// Each piece is checked before it is used, so a copy may be damaged too, and needs no manifest. A
/// file is replaced only when all of it is right. Added paths are counted, and are no findings.
pub fn repair(
    data: &Place,
    copies: &[Place],
    key: &MasterKey,
    options: &RepairOptions,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    if copies.is_empty() || copies.iter().chain([data]).any(|place| *place == Place::Standard) {
        return Err(ErrorKind::Usage
            .because("repair needs a tree and a copy of it, and neither can be a stream"));
    }
    let tree = &options.tree;
    let (site, manifest) = open(data, key, tree, observer)?;
    let _lock = site.root.lock(data)?;
    let run = Run::with(site, manifest, key, tree, Intent::ReadFromDisk, observer)?;
    run.check_generation(false)?;
    if run.asked.is_empty() {
        observer.expects(run.manifest().bytes);
    }
    let (mut mender, engine) = (Mender::new(&run, copies, key, options.dry_run)?, run.engine());

    run.tally().run(|tally| {
        // The whole tree, since a file that is missing from a part may have moved out of it.
        let (filter, only) =
            (Filter { only: Parts::default(), ..run.filter.clone() }, &run.filter.only);
        let plan =
            |pair: &Pair| plan(pair, Purpose::default()).filter(|_| only.contains(pair.name()));
        let mut strays = Strays::default();
        let survey = run.survey(&engine, &filter, plan, |pair, mut judgement| {
            if pair.is_litter() {
                mender.sweep(pair.name());
                return Ok(());
            }
            let is_stray = strays.collect(&pair, &judgement);
            if !only.contains(pair.name()) {
                let is_in_the_way = only.has_one_below(pair.name());
                judgement
                    .failure
                    .into_iter()
                    .filter(|_| is_in_the_way)
                    .for_each(|failure| tally.tell(failure));
                return Ok(());
            }
            tally.count(&pair, &judgement);
            tally.report.added += u64::from(judgement.change == Change::Added);
            let is_due = is_due(&pair, &judgement, options.edited);
            let difference = judgement.difference.take().filter(|_| !is_stray);
            let findings = Vec::from_iter(difference.into_iter().chain(judgement.failure));
            match pair.sealed.as_ref().filter(|_| is_due) {
                Some(sealed) => {
                    let found = pair.found.as_ref().and_then(|found| found.kind());
                    mender.mend(sealed, found, findings, tally).and_then(|()| mender.settle(tally))
                }
                None => {
                    findings.into_iter().for_each(|finding| tally.tell(finding));
                    Ok(())
                }
            }
        })?;

        // To bring back what has only moved would double it.
        engine.read_strays(&mut strays)?;
        let moves = strays.moves();
        tally.add_moves(&strays, &moves, run.piece_size(), |&(from, _)| {
            only.contains(&strays.missing[from].name)
        });
        for (stray, finding) in moves.findings() {
            let Stray::Missing(index) = stray else { continue };
            let sealed = &strays.missing[index];
            match (only.contains(&sealed.name), finding.moved) {
                (true, true) => tally.tell(finding),
                (true, false) => mender.mend(sealed, None, vec![finding], tally)?,
                (false, _) => {}
            }
        }
        mender.finish(tally)?;
        survey.check(tally, data)
    })
}

/// A single file may be the very thing that is missing. In a store its name then looks like an empty
/// folder's, and only the manifest tells that it is a file's.
fn open(
    data: &Place,
    key: &MasterKey,
    options: &TreeOptions,
    observer: &dyn Observer,
) -> Result<(Site, Manifest), Error> {
    let site_of = |is_file| {
        let root = Root::open_to_write(data, is_file)?;
        Site::at(root, data, options.manifest.as_ref(), Intent::ReadFromDisk)
    };
    let mut site = site_of(false)?;
    if site.is_tree && !site.has_manifest() {
        site = Some(site_of(true)?).filter(Site::has_manifest).unwrap_or(site);
    }
    let state = state_in(options.state.as_deref(), key, observer);
    let manifest = read_manifest(&site, key, options.label.as_ref(), state.as_ref())?;
    demand_format_2("repair", &manifest, &site.manifest)?;
    if site.is_tree && manifest.is_of_a_file() {
        site = site_of(true)?;
    }
    demand_same_kind(&site, &manifest).map(|()| (site, manifest))
}

/// Whether a path that is both recorded and there is to be put back as it was.
fn is_due(pair: &Pair, judgement: &Judgement, edited: bool) -> bool {
    let is_edit = || {
        pair.content().zip(pair.facts()).is_some_and(|(sealed, facts)| {
            crate::engine::judge::cause(sealed.time, facts.time) == Some(Cause::Edited)
        })
    };
    // A file that is busy, or closed to this user, may be perfectly good.
    let is_broken =
        |failure: &Finding| failure.trouble == Some(crate::model::trouble::Trouble::Broken);
    match judgement.change {
        Change::Content(Some(Cause::Edited)) | Change::Shape => edited,
        Change::Content(_) => true,
        Change::Unknown => {
            pair.facts().is_some()
                && judgement.failure.as_ref().is_some_and(is_broken)
                && (edited || !is_edit())
        }
        _ => false,
    }
}
