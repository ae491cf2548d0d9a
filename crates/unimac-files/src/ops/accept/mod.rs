//! `accept`: record what is new or has moved, and read only that.
//!
//! It surveys the whole tree, pairs what has moved, asks [`Consent`] about each difference, and
//! copies the manifest with those edits. A line that it has no edit for is not touched.

pub mod review;
mod ruling;

use std::cell::LazyCell;
use std::collections::HashSet;

use review::Review;

use crate::engine::consent::Consent;
use crate::engine::merge::Pair;
use crate::engine::plan::{Purpose, plan};
use crate::engine::report::{Observer, Report};
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::{Header, Manifest};
use crate::model::filter::{Filter, Parts};
use crate::parity::update::keep_current;
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::commit::commit;
use crate::run::site::Intent;
use crate::source::place::Place;

/// What to [`accept`] besides added paths, intact moves and the new times of intact files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AcceptOptions {
    /// The manifest, the parts to accept, and the state folder.
    pub tree: TreeOptions,
    /// Files whose content and time have both changed, and new types, link targets and modes.
    pub edited: bool,
    /// Paths that are gone. They are dropped from the manifest.
    pub missing: bool,
    /// Files that are taken to be damaged. It needs `only`, and reads every file in those parts. It
    /// takes a file only if that is itself one of the parts, or an earlier run has reported it.
    pub damaged: bool,
    /// Adopt a place that has gone back, or that a killed `copy` has left unfinished. With `missing`,
    /// also accept an empty tree, which is otherwise taken for a disk that is not mounted if its
    /// manifest lies elsewhere.
    pub force: bool,
    /// Only say what would be accepted.
    pub dry_run: bool,
    /// Nobody is watching, so accept neither edits nor losses if they are suspiciously many.
    pub(crate) is_wary: bool,
}

/// Brings a manifest up to date, as far as `options` allow.
///
/// A file with its recorded size and time is not read. What is not accepted keeps its line and
/// makes the verdict [`Differs`](crate::Verdict::Differs), while the rest is still written.
/// Differences are reported at the end, when it is known which are accepted.
pub fn accept(
    data: &Place,
    key: &MasterKey,
    options: &AcceptOptions,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    let AcceptOptions { ref tree, edited, missing, damaged, force, dry_run, is_wary } = *options;
    let tree = TreeOptions { no_latest: force || tree.no_latest, ..tree.clone() };
    let intent = if dry_run { Intent::Read } else { Intent::Edit };
    let archive = Archive::open("accept", data, intent, Request { key, options: &tree, observer })?;
    let (run, records) = (archive.run()?, &archive.records);
    let named = !tree.only.is_empty() || !archive.site.is_tree;
    let consent = Consent { added: true, times: true, edited, missing, damaged, named };
    if damaged && !named {
        let why =
            "--damaged records damage as good, so it needs --only with the files that you mean";
        return Err(ErrorKind::Usage.because(why));
    }
    if !dry_run {
        archive.site.check_writable()?;
    }
    if !force {
        archive.refuse_unfinished()?;
        missing.then(|| run.refuse_empty_tree()).transpose()?;
    }
    let (journal, mut engine) = (run.journal(records.state.as_ref()), run.engine());
    engine.notes = journal.as_ref().map(|journal| journal as _);

    run.report(|tally| {
        // The whole tree, since a part may hold only one end of a move.
        let filter = Filter { only: Parts::default(), ..run.filter.clone() };
        let purpose = Purpose { trusts_times: !damaged, consent, retags: false };
        let keeps_list = !dry_run && records.sums().is_some_and(|sums| sums.setting.is_kept);
        let recorded = LazyCell::new(|| sizes_and_times(&archive.manifest));
        let plan = |pair: &Pair| {
            let job = plan(pair, purpose)
                .filter(|_| run.filter.checks(pair.name()) && !pair.is_litter())?;
            // What has a recorded size and time has probably moved, and then its digest is known.
            let is_new =
                || !recorded.contains(&(job.facts.size, job.facts.time.map(|it| it.seconds)));
            Some(if keeps_list && job.fresh && is_new() {
                records.fresh_digests.tap(job)
            } else {
                job
            })
        };
        let mut review = Review::new(&archive, &run, consent).wary(is_wary);
        let survey = run.survey(&engine, &filter, plan, |pair, judgement| {
            review.add(pair, judgement, tally);
            Ok(())
        })?;
        let mut decisions = review.conclude(&engine, tally)?;
        survey.check(tally, data)?;
        if dry_run {
            return Ok(());
        } else if observer.is_cancelled() {
            return Err(Error::cancelled());
        }
        let (old, edits) = (&archive.manifest, std::mem::take(&mut decisions.edits));
        // Damage that is held back must be known before the lines that show it can go.
        records.establish()?;
        decisions.remember(&archive, &run, false);
        let held = if edits.is_empty() && archive.standing.was.is_none() {
            records.settle(old, None, &[]);
            old.clone()
        } else {
            if archive.behind() > 0 && archive.standing.was.is_none() {
                observer.warning(&format!(
                    "{data} was behind the newest generation that is known, so its history now forks"
                ));
            }
            // A place that has gone back must not give a number to a second generation.
            let newest = archive.standing.newest.filter(|_| archive.standing.was.is_some());
            let next = old.header.next();
            let header =
                Header { generation: next.generation.max(newest.map(|number| number + 1)), ..next };
            let held = commit(&archive.site, records, Some(old), old.edited(&header, key, edits)?)?;
            (tally.report.header, tally.report.written, tally.report.behind) =
                (held.header.clone(), true, 0);
            held
        };
        decisions.remember(&archive, &run, true);
        force.then(|| records.note_unfinished([].into_iter())).transpose()?;
        journal.iter().for_each(|journal| journal.discard());
        keep_current(&archive.site, records, &held, tree.threads, observer);
        Ok(())
    })
}

fn sizes_and_times(manifest: &Manifest) -> HashSet<(u64, Option<i64>)> {
    let lines = manifest.entries().flatten();
    lines
        .filter_map(|line| line.kind.file().map(|it| (it.size, it.time.map(|it| it.seconds))))
        .collect()
}
