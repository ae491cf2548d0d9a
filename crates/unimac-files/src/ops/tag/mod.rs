//! `tag`: read everything, and write a manifest if what differs has been accepted.

mod check_list;
mod options;
mod parity;
mod settings;

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use check_list::CheckList;
pub use options::{Accept, TagOptions};

use super::accept::review::Review;
use super::verify;
use crate::engine::consent::Consent;
use crate::engine::job::{Job, Notes};
use crate::engine::judge::Judgement;
use crate::engine::merge::Pair;
use crate::engine::moves::Strays;
use crate::engine::plan::{Purpose, plan};
use crate::engine::report::{Observer, Report, Verdict};
use crate::engine::tally::Tally;
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::{Manifest, Writer};
use crate::model::clock;
use crate::model::filter::OWN_FOLDER;
use crate::parity::intake::Intake;
use crate::records::places::Reach;
use crate::run::archive::{Archive, Request, TreeOptions, demand_format_2};
use crate::run::commit::commit;
use crate::run::enclosing::enclosing;
use crate::run::site::{Intent, Site};
use crate::run::{Run, Survey, lost};
use crate::source::place::Place;

/// Whether [`tag`] would find a manifest to check against.
pub fn has_manifest(data: &Place, options: &TagOptions<'_>) -> Result<bool, Error> {
    Ok(Site::open(data, options.manifest.as_ref(), Intent::Write)?.has_manifest())
}

/// Writes the manifest of a tree, a file or a stream.
///
/// If there is one already, the data is checked against it on the same read. What is taken to be damage
/// is never recorded, and keeps its old line. Nothing is written if any other difference is not
/// accepted, if a path is unreadable, or if there is nothing new to say.
pub fn tag(
    data: &Place,
    key: &MasterKey,
    options: &TagOptions<'_>,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    options.parity.map_or(Ok(()), super::parity::check_percent)?;
    let (label, threads, state) =
        (options.expect_label.clone(), options.threads, options.state.clone());
    let tree =
        TreeOptions { label, threads, state, no_latest: options.force, ..TreeOptions::default() };
    let old = Request { key, options: &tree, observer };
    let request = Request { key: options.new_key.unwrap_or(key), ..old };
    let job = Tag { options, request, intake: OnceCell::new() };
    let mut site = Site::open(data, options.manifest.as_ref(), Intent::Write)?;
    site.check_target(&[key, job.request.key])?;
    site.lock()?;

    // These options promise a check against the old manifest. If they worked without one, whoever
    // holds the storage could skip the check by deleting it.
    let checks = options.accept == Accept::Added || options.new_key.is_some();
    let may_replace = options.expect_label.is_none() && options.force;
    if !site.has_manifest() && (may_replace || options.expect_label.is_none() && !checks) {
        (!options.force).then(|| lost::refuse_if_lost(&site, old)).transpose()?;
        return job.first(site, false);
    }
    match old.manifest(&site) {
        Ok(manifest) => {
            let archive = Archive::new(site, manifest, old).current()?;
            let report = job.again(&archive)?;
            if options.parity.is_some() && !report.written {
                demand_format_2("parity", &archive.manifest, &archive.site.manifest)?;
                job.protect(&archive.site, &archive.records, &archive.manifest)?;
            }
            Ok(report)
        }
        Err(error) if error.kind().is_inauthentic() && may_replace => job.first(site, true),
        Err(error) => Err(error),
    }
}

struct Tag<'a> {
    options: &'a TagOptions<'a>,
    /// With the key of the manifest to be written.
    request: Request<'a>,
    /// What makes parity of the bytes that are read, if that was asked for.
    intake: OnceCell<Arc<Intake>>,
}

impl Tag<'_> {
    /// Reads the whole tree, checks any list on the way, and gives `each` the judgements.
    fn survey(
        &self,
        run: &Run<'_>,
        (consent, notes): (Consent, Option<&dyn Notes>),
        tally: &mut Tally<'_>,
        mut each: impl FnMut(Pair, Judgement, &mut Tally<'_>) -> Result<(), Error>,
    ) -> Result<Survey, Error> {
        let purpose = Purpose {
            trusts_times: false,
            consent,
            retags: run.hasher.schemes.check != run.hasher.schemes.fresh,
        };
        let list = RefCell::new(
            self.options.check_list.as_ref().map(|path| CheckList::read(path, run)).transpose()?,
        );
        let plan = |pair: &Pair| match &mut *list.borrow_mut() {
            _ if pair.is_litter() => None,
            Some(list) => list.plan(pair, plan(pair, purpose)),
            None => plan(pair, purpose),
        };
        // What is new can be compared with what is recorded only by the old scheme's tags.
        let compares = purpose.retags && run.hasher.schemes.check.piece_size.is_some();
        let plan = |pair: &Pair| plan(pair).map(|job| Job { check: job.check || compares, ..job });
        let listen =
            |job| self.intake.get().into_iter().fold(job, |job, intake| intake.listen(job));
        let plan = |pair: &Pair| plan(pair).map(listen);
        let mut engine = run.engine();
        (engine.workers, engine.notes) = (self.options.workers, notes);
        let survey = run.survey(&engine, &run.filter, plan, |pair, judgement| {
            list.borrow_mut()
                .iter_mut()
                .filter(|_| !pair.is_litter())
                .for_each(|list| list.judge(&pair, tally));
            each(pair, judgement, tally)
        })?;
        self.intake.get().iter().for_each(|intake| intake.finish());
        list.take().into_iter().for_each(|list| list.finish(run, tally));
        if survey.is_all_excluded {
            run.observer
                .warning("the excludes leave out everything, so the manifest protects nothing");
        }
        if run.observer.is_cancelled() { Err(Error::cancelled()) } else { Ok(survey) }
    }

    /// A new tree, in the place of whatever manifest is there if it `replaces` that.
    fn first(&self, mut site: Site, replaces: bool) -> Result<Report, Error> {
        let (Request { key, observer, .. }, began) = (self.request, clock::now());
        let header = settings::header(&site, None, key, self.options)?;
        let mut writer = Writer::new(&header, key)?;
        let empty = Writer::new(&header, key)?.finish()?;
        settings::warn(&site, None, &header, self.options, observer);
        let is_nested = site.is_tree && site.has_usual_manifest();
        if let Some((tree, _)) =
            is_nested.then(|| enclosing(&site.data, true, self.request)).flatten()
        {
            observer.warning(&format!(
                "{} lies in the tagged tree {tree}, and now becomes an archive of its own; \
                 exclude it from that tree, or its changing records will fail the checks there",
                site.data
            ));
        }
        replaces.then(|| site.demand_replaceable()).transpose()?;
        site.check_writable()?;
        let records = self.request.records(&site, header.tree, Some(&empty));
        let has_old_folder = records.own.as_ref().is_some_and(|own| own.has(""));
        if has_old_folder
            && !self.options.force
            && !records.own.as_ref().is_some_and(|own| own.is_ours())
        {
            let why = format!(
                "unimac needs the name {OWN_FOLDER} for its records, and {} has one of yours; rename that",
                site.data
            );
            return Err(ErrorKind::Usage.because(why));
        }
        _ = self.intake((&site, &records), &empty, None)?.map(|intake| self.intake.set(intake));
        let run = Run::new(&site, None, (header, empty.excludes.clone()), self.request, None)?;
        let journal = run.journal(records.state.as_ref());
        let report = run.report(|tally| {
            let notes = journal.as_ref().map(|journal| journal as _);
            let survey = self.survey(&run, (Consent::EVERYTHING, notes), tally, |pair, mut judgement, tally| {
                if pair.is_litter() {
                    observer.warning(&format!("{} is a temporary file of unimac's, and is not recorded; delete it", pair.name()));
                    return Ok(());
                }
                // In a first manifest it is no news that a path is added.
                tally.report.added += judgement.difference.take().iter().len() as u64;
                tally.add(&pair, &mut judgement, true);
                judgement.entry(&pair, false, true).filter(|_| tally.verdict() == Verdict::Intact).map_or(Ok(()), |entry| writer.push(&entry))
            })?;
            if let Some(link) = survey.links.hide_most().filter(|_| self.options.follow_links.is_none()) {
                return Err(ErrorKind::Usage.because(format!(
                    "most of the content of {} is behind links such as {link}, which lead out of it. Give \
                     --follow-links to record that content, or --no-follow-links to record only the links",
                    site.data
                )));
            }
            survey.links.warn(observer);
            Ok(())
        });
        drop(run);
        if !report.as_ref().is_ok_and(|report| report.verdict == Verdict::Intact) {
            self.intake.get().iter().for_each(|intake| intake.discard());
        }
        let mut report = report?;
        if report.verdict == Verdict::Intact {
            if replaces {
                site.discard_manifest(records.envelope, observer)?;
            }
            let new = writer.finish()?;
            records
                .own
                .iter()
                .filter(|_| has_old_folder)
                .for_each(|own| _ = records.or_warn(records.tidy(own, &new)));
            let held = commit(&site, &records, None, new)?;
            records.update_checks(Reach::Everywhere, |checks| checks.checked = Some(began));
            journal.iter().for_each(|journal| journal.discard());
            report.written = true;
            self.protect(&site, &records, &held)?;
        }
        Ok(report)
    }

    fn again(&self, archive: &Archive<'_>) -> Result<Report, Error> {
        let (Archive { site, manifest: old, .. }, Request { key, observer, .. }) =
            (archive, self.request);
        let header = settings::header(site, Some(&old.header), key, self.options)?;
        let mut writer = Writer::new(&header, key)?;
        settings::warn(site, Some(&old.header), &header, self.options, observer);
        observer.opened(&old.header, old.bytes);
        let has_new_settings = settings::are_new(&old.header, &header, self.options);
        // Format 1 has no times, nor has a stream, so there nothing but the user's word can tell an edit.
        let named = old.header.format == 1 || !site.is_tree;
        let consent = match self.options.accept {
            Accept::Nothing => Consent::default(),
            Accept::Added => Consent { added: true, ..Consent::default() },
            Accept::Everything => Consent { damaged: false, named, ..Consent::EVERYTHING },
        };
        let may_write = has_new_settings || self.options.accept != Accept::Nothing;
        let header = if may_write { header } else { old.header.clone() };
        let run = Run::new(
            site,
            Some(old),
            (header, writer.excludes.clone()),
            self.request,
            Some(archive.request.key),
        )?;
        if run.hasher.schemes.check == run.hasher.schemes.fresh && old.header.format > 1 {
            let intake = self.intake((site, &archive.records), old, Some(old))?;
            _ = intake.map(|intake| self.intake.set(intake));
        }
        if !may_write {
            return run.report(|tally| self.only_check(&run, tally));
        }
        site.check_writable().and_then(|()| archive.refuse_unfinished())?;
        (consent.missing && !self.options.force).then(|| run.refuse_empty_tree()).transpose()?;
        let retags = run.hasher.schemes.check != run.hasher.schemes.fresh;
        let writes_anew = has_new_settings || retags;
        run.report(|tally| {
            let mut review = Review::new(archive, &run, consent).at_once();
            let survey =
                self.survey(&run, (consent, None), tally, |pair, mut judgement, tally| {
                    // A path has no entry only if it is gone, or if the verdict keeps the manifest unwritten.
                    let entry = writes_anew
                        .then(|| judgement.entry(&pair, retags, consent.times))
                        .flatten();
                    if let Some(read) =
                        judgement.reading.as_mut().filter(|_| retags && old.header.format > 1)
                    {
                        read.fresh.clone_from(&read.checked);
                    }
                    review.add(pair, judgement, tally);
                    entry.map_or(Ok(()), |entry| writer.push(&entry))
                })?;
            survey.links.warn(observer);
            let mut decisions = review.conclude(&run.engine(), tally)?;
            // With no more than damage held back, the rest can still be recorded.
            let holds_back = self.options.accept == Accept::Everything
                && self.options.check_list.is_none()
                && !writes_anew
                && tally.report.unreadable == 0;
            decisions.remember(archive, &run, false);
            if (tally.verdict() == Verdict::Intact || holds_back)
                && (has_new_settings || !decisions.edits.is_empty())
            {
                let edits = std::mem::take(&mut decisions.edits);
                let new = if writes_anew {
                    writer.finish()?
                } else {
                    old.edited(&run.header, key, edits)?
                };
                (tally.report.header, tally.report.written) =
                    (self.replace(archive, new)?.header, true);
                (key.id() == old.header.key_id).then(|| decisions.remember(archive, &run, true));
            } else {
                tally.report.retimed = 0;
            }
            Ok(())
        })
    }

    fn only_check(&self, run: &Run<'_>, tally: &mut Tally<'_>) -> Result<(), Error> {
        let mut strays = Strays::default();
        let survey =
            self.survey(run, (Consent::default(), None), tally, |pair, mut judgement, tally| {
                verify::collect(run, &mut strays, &pair, &judgement);
                tally.add(&pair, &mut judgement, false);
                Ok(())
            })?;
        survey.links.warn(run.observer);
        verify::find_moves(run, &run.engine(), strays, tally)
    }

    /// A new key, or a first tree id, needs records of its own.
    fn replace(&self, archive: &Archive<'_>, new: Manifest) -> Result<Manifest, Error> {
        let Archive { site, manifest: old, .. } = archive;
        if (old.header.key_id, archive.records.envelope.tree)
            == (new.header.key_id, new.header.tree)
        {
            let held = commit(site, &archive.records, Some(old), new)?;
            return self.protect(site, &archive.records, &held).map(|()| held);
        }
        // The way back goes by the old key's records, and the place keeps its id under the new key.
        let parent = archive.records.generation_of(old).filter(|_| old.header.is_complete());
        let records =
            self.request.records(site, new.header.tree, Some(old)).succeeding(&archive.records);
        let held = commit(site, &records, Some(parent.as_ref().unwrap_or(old)), new)?;
        records.or_warn(records.take_over(&archive.records));
        records.own.iter().for_each(|own| _ = records.or_warn(records.tidy(own, &held)));
        records.or_warn(records.update_sums(&held, records.sums_setting(&[]), &[]));
        self.protect(site, &records, &held).map(|()| held)
    }
}
