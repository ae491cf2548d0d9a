//! `repair`: mend damage from wherever each piece is still right.

mod likeness;
mod manifest;
mod mender;
mod parity;

use mender::Mender;

use crate::engine::judge::Change;
use crate::engine::merge::Pair;
use crate::engine::moves::{Stray, Strays};
use crate::engine::plan::{Purpose, plan};
use crate::engine::report::{Observer, Report};
use crate::engine::suspects::Seen;
use crate::engine::tally::Tally;
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::model::filter::{Filter, Parts};
use crate::model::finding::Finding;
use crate::model::name::Name;
use crate::ops::accept::review::suspects_among;
use crate::parity::check;
use crate::records::places::Reach;
use crate::run::Run;
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::site::{Intent, Site};
use crate::source::place::Place;

/// How to [`repair`]. Begin with the default, and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RepairOptions {
    /// The manifest, the parts to mend, and the state folder.
    pub tree: TreeOptions,
    /// Also undo edits: new content with a new time, and new link targets and modes.
    pub edited: bool,
    /// Only find out what could be mended. Nothing is then settled.
    pub dry_run: bool,
}

/// Reads a tree from its disk, and mends what is damaged, unreadable or missing, its manifest included.
///
/// A piece may come from any name in the place itself, from what it has set aside, and from `copies`, or
/// from the other known places if there are none. Each is checked before it is used, so a copy may be
/// damaged too, and needs no manifest. A file is replaced only when all of it is right, and is then set
/// aside. Added paths are counted, and are no findings.
pub fn repair(
    data: &Place,
    copies: &[Place],
    key: &MasterKey,
    options: &RepairOptions,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    if copies.iter().chain([data]).any(|place| *place == Place::Standard) {
        return Err(ErrorKind::Usage.because("repair needs a folder or a file, and not a stream"));
    }
    let request = Request { key, options: &options.tree, observer };
    let (archive, restored) = manifest::open(data, copies, options.dry_run, request)?;
    archive.demand_same_kind()?;
    let (run, checks) = (archive.run()?, archive.records.checks());
    run.noticed.borrow_mut().watched = checks.bad.keys().cloned().collect();
    if run.asked.is_empty() {
        observer.expects(archive.manifest.bytes);
    }
    let known = Vec::from_iter(
        checks.damaged().filter(|name| run.filter.checks(name) && !name.is_root()).cloned(),
    );
    let mut mender = Mender::new(&archive, &run, copies, options, &checks.seen)?;
    run.report(|tally| {
        tally.report.written = restored.as_ref().is_some_and(|finding| finding.settled);
        restored.into_iter().for_each(|finding| tally.tell(finding));
        let result = mend_tree(&archive, &run, &known, &mut mender, tally);
        if !options.dry_run {
            archive.records.settle(&archive.manifest, None, &[]);
            archive
                .records
                .update_checks(Reach::Everywhere, |checks| checks.learn(&run.noticed.borrow()));
        }
        result?;
        tally.demand_all_chosen();
        if run.asked.is_empty() {
            parity::mend(&archive, check::ALL, options.dry_run, tally, |tally| {
                mend_records(&archive, copies, options.dry_run, tally)
            })
        } else {
            Ok(())
        }
    })
}

/// Mends only the manifest and `.unimac`, and so reads none of the tree but for new parity.
pub fn mend_own_files(
    data: &Place,
    key: &MasterKey,
    options: &TreeOptions,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    let (archive, restored) = manifest::open(data, &[], false, Request { key, options, observer })?;
    archive.run()?.report(|tally| {
        restored.into_iter().for_each(|finding| tally.tell(finding));
        parity::mend(&archive, 0.0..0.0, false, tally, |tally| {
            mend_records(&archive, &[], false, tally)
        })
    })
}

/// The damage that is `known` comes first, since the rest of the tree may take days to read.
fn mend_tree(
    archive: &Archive<'_>,
    run: &Run<'_>,
    known: &[Name],
    mender: &mut Mender<'_>,
    tally: &mut Tally<'_>,
) -> Result<(), Error> {
    let (engine, only) = (run.engine(), &run.filter.only);
    let is_done = |pair: &Pair| {
        pair.content().and(pair.facts()).is_some() && known.binary_search(pair.name()).is_ok()
    };
    if !known.is_empty() {
        let filter = Filter { only: Parts::new(known.into()), ..run.filter.clone() };
        let read = |pair: &Pair| plan(pair, Purpose::default()).filter(|_| is_done(pair));
        run.survey(&engine, &filter, read, |pair, judgement| {
            if is_done(&pair) { mender.consider(pair, judgement, tally) } else { Ok(()) }
        })?;
        mender.mend(tally)?;
    }
    // The whole tree, since a file that is missing from a part may have moved out of it.
    let (filter, mut strays) =
        (Filter { only: Parts::default(), ..run.filter.clone() }, Strays::default());
    let read = |pair: &Pair| {
        plan(pair, Purpose::default()).filter(|_| only.contains(pair.name()) && !is_done(pair))
    };
    let survey = run.survey(&engine, &filter, read, |pair, mut judgement| {
        if pair.is_litter() {
            mender.sweep(pair.name());
        } else if strays.collect(&pair, &judgement) {
            judgement.difference = None;
        }
        match only.contains(pair.name()) {
            _ if pair.is_litter() || is_done(&pair) => Ok(()),
            true => {
                tally.report.added += u64::from(judgement.change == Change::Added);
                mender.consider(pair, judgement, tally)
            }
            false => {
                judgement
                    .failure
                    .into_iter()
                    .filter(|_| only.has_one_below(pair.name()))
                    .for_each(|f| tally.tell(f));
                Ok(())
            }
        }
    })?;
    mender.mend(tally)?;

    // To bring back what has only moved would double it.
    engine.read_strays(&mut strays)?;
    let moves = strays.moves();
    tally.add_moves(&strays, &moves, run.piece_size(), |&(from, _)| {
        only.contains(&strays.missing[from].name)
    });
    if moves.has_moved.contains(&false) {
        note_suspects(archive, run, &strays)?;
    }
    for (stray, finding) in moves.findings() {
        match stray {
            Stray::Missing(index) if only.contains(&finding.name) && !finding.moved => {
                mender.bring_back(&strays.missing[index], finding)
            }
            Stray::Missing(_) if only.contains(&finding.name) => tally.tell(finding),
            _ => {}
        }
    }
    mender.mend(tally)?;
    survey.check(tally, &archive.site.data)
}

/// An added file may be what is left of a missing one. Once that is back, nothing else would show it.
fn note_suspects(archive: &Archive<'_>, run: &Run<'_>, strays: &Strays) -> Result<(), Error> {
    let added = Vec::from_iter(
        strays.added.iter().filter_map(|entry| Some((&entry.name, entry.kind.file()?.content()?))),
    );
    for (name, suspect) in
        suspects_among(added.iter().map(|(name, content)| (*name, content)), &[], archive, run)?
    {
        let content = &added[added.partition_point(|(other, _)| **other < name)].1;
        let seen = suspect
            .original
            .kind
            .file()
            .and_then(|was| Seen::new(was, &name, content.size, (0, content.tags.pieces())));
        run.noticed.borrow_mut().seen.extend(seen.filter(|_| suspect.is_sure));
    }
    Ok(())
}

/// Sets aside what should not be in `.unimac`, and fills the gaps from the state folder and the copies.
fn mend_records(
    archive: &Archive<'_>,
    copies: &[Place],
    dry_run: bool,
    tally: &mut Tally<'_>,
) -> Result<(), Error> {
    let Archive { records, manifest, request, .. } = archive;
    let Some(folder) = &records.own else { return Ok(()) };
    if dry_run {
        return archive.audit(tally);
    }
    let strays = records.tidy(folder, manifest)?;
    if !strays.is_empty() {
        let places = if copies.is_empty() { archive.other_places() } else { copies.into() };
        let sites = places.iter().filter_map(|place| Site::open(place, None, Intent::Read).ok());
        let others = Vec::from_iter(
            sites.map(|site| request.records(&site, manifest.header.tree, Some(manifest))),
        );
        records.or_warn(records.restore_description());
        records.settle(manifest, None, &Vec::from_iter(&others));
    }
    let findings = strays
        .iter()
        .filter_map(|(stray, settled)| Some(Finding { settled: *settled, ..stray.finding()? }));
    findings.for_each(|finding| tally.tell(finding));
    Ok(())
}
