//! One copy of a tagged tree: opening it, planning for it, and committing.

use std::sync::Arc;

use jiff::Timestamp;

use super::lines::{self, Scope};
use super::{Source, ancestry, placing};
use crate::engine::noticed::{Bad, Badness};
use crate::engine::report::Report;
use crate::engine::tally::Tally;
use crate::error::{Error, ErrorKind};
use crate::manifest::{self, GenerationId, Manifest};
use crate::model::clock;
use crate::model::entry::Entry;
use crate::model::filter::Filter;
use crate::model::finding::{Cause, Finding, Problem};
use crate::model::name::Name;
use crate::parity::Parity;
use crate::parity::intake::Intake;
use crate::parity::update::keep_current;
use crate::records::Records;
use crate::records::folder::{PLACE, RecordFolder};
use crate::records::history::Origin;
use crate::records::places::Reach;
use crate::run::archive::{Request, TreeOptions};
use crate::run::lost;
use crate::run::site::Site;
use crate::source::place::Place;
use crate::transfer::inventory::{Distrust, Inventory, Status, Workplace};
use crate::transfer::outcome::{Copied, LineResult, Outcome};
use crate::transfer::plan::{Extras, Plan, Replaces, Rules, plan};
use crate::transfer::writer::{Commitment, Writer};

pub struct Copy<'a> {
    site: Site,
    folder: RecordFolder,
    pub records: Records<'a>,
    /// What it holds, as far as a manifest says.
    own: Option<Manifest>,
    /// Its manifest is no earlier state of the source's, and `--force` overrules that.
    is_overruled: bool,
    /// Its folder has records that are not this place's, or not under this key.
    is_untidy: bool,
    distrust: Distrust,
    filter: Filter,
    began: Timestamp,
}

impl<'a> Copy<'a> {
    pub fn open(place: &Place, source: &Source<'a>) -> Result<Self, Error> {
        let (archive, options) = (source.archive, source.options);
        let (request, manifest) = (archive.request, &archive.manifest);
        let mut site =
            placing::open(place, &archive.site, Some(&archive.records), options, request)?;
        let records = request.records(&site, manifest.header.tree, Some(manifest));
        let (own, is_overruled) = match held(&site, request) {
            Ok(None) => (None, false),
            Ok(Some((own, id))) => match ancestry::check(&own, id, &records, archive, place) {
                Ok(()) => (Some(own), false),
                Err(_) if options.force => {
                    (Some(own).filter(|own| own.header.tree == manifest.header.tree), true)
                }
                Err(error) => return Err(error),
            },
            Err(error) if options.force && error.kind().is_inauthentic() => (None, true),
            Err(error) => return Err(error),
        };
        let tags = own.as_ref().is_some_and(|own| {
            own.seal.is_none() || own.header.scheme() != manifest.header.scheme()
        });
        let is_asked =
            |line: Result<Entry, _>| line.is_ok_and(|it| source.run.filter.includes(&it));
        if tags
            && !source.run.asked.is_empty()
            && !own.iter().flat_map(Manifest::entries).all(is_asked)
        {
            let why = "its files are tagged with another key, algorithm or piece size; copy all that it holds";
            return Err(ErrorKind::Usage.because(format!("cannot copy a part to {place}: {why}")));
        }
        let folder = site.to_write(own.as_ref())?;
        let is_untidy = tags || !records.is_established() && folder.has(PLACE);
        let unfinished = records.unfinished();
        // If its manifest has been lost or put back, its files may be of any generation.
        let has_gone_back = own.as_ref().is_some_and(|own| {
            !site.has_manifest() || records.standing(own.generation()).was.is_some()
        });
        let distrust = Distrust {
            contents: unfinished.is_none() || has_gone_back,
            unfinished: unfinished.unwrap_or_default(),
            damaged: records.checks().bad.into_keys().collect(),
            tags,
        };
        if !options.dry_run {
            site.check_writable()?;
            records.establish()?;
            site.lock()?;
        }
        let filter = Filter { manifest: site.inside.clone(), ..source.run.filter.clone() };
        Ok(Self {
            site,
            folder,
            records,
            own,
            is_overruled,
            is_untidy,
            distrust,
            filter,
            began: clock::now(),
        })
    }

    fn workplace<'s>(&'s self, source: &'s Source<'_>) -> Workplace<'s> {
        let (hasher, observer, is_dry_run) =
            (&source.run.hasher, source.run.observer, source.options.dry_run);
        Workplace { folder: &self.folder, records: &self.records, hasher, observer, is_dry_run }
    }

    pub fn plan(&self, source: &Source<'_>) -> Result<Plan, Error> {
        let (header, options) = (&source.archive.manifest.header, source.options);
        let own = (self.own.as_ref(), &self.distrust);
        let near = matches!(source.run.site.data, Place::Path(_)).then_some(&*source.run.source);
        let inventory = Inventory::take_against(
            self.workplace(source),
            near,
            lines::wanted(source),
            own,
            &self.filter,
        )?;
        // What a partial copy lacks has not been deleted, and nor has anything before generation 2.
        let knows_deletions =
            header.is_complete() && (header.generation != Some(1) || self.is_overruled);
        let extras = match (knows_deletions, options.delete || self.is_overruled) {
            (false, _) => Extras::Untouched,
            (true, false) => Extras::Kept,
            (true, true) => Extras::Deleted,
        };
        if options.delete
            && !knows_deletions
            && inventory.present.iter().any(|other| other.status == Status::Recorded)
        {
            let place = &self.site.data;
            source.run.observer.warning(&format!(
                "nothing is deleted from {place}, since the source holds only a part of the tree"
            ));
        }
        Ok(plan(
            inventory,
            Rules {
                extras,
                replaces: if options.force { Replaces::Anything } else { Replaces::Recorded },
            },
        ))
    }

    pub fn begin<'s>(&'s self, plan: Plan, source: &'s Source<'_>) -> Result<Writer<'s>, Error> {
        let manifests = source.whole.iter().chain(&self.own).chain([&source.archive.manifest]);
        let manifest_len = manifests.map(|manifest| manifest.text().len()).max().unwrap_or(0);
        let commitment = Commitment { unfinished: Some(&self.distrust.unfinished), manifest_len };
        let mode_of = |name: &Name| source.run.source.describe(name).ok()?.1;
        Writer::begin(self.workplace(source), plan, Some(commitment), &mode_of)
    }

    /// What makes the copy's parity of the bytes that it is sent. If room is short, its files come first.
    pub fn intake(&self, plan: &Plan, source: &Source<'_>) -> Option<Arc<Intake>> {
        let (manifest, bytes) = (&source.archive.manifest, plan.bytes_to_write());
        let (threads, observer) = (source.options.tree.threads, source.run.observer);
        let open =
            || Parity::in_use(&self.site, &self.records, manifest, threads, observer).ok()?;
        let parity = (bytes > 0).then(open)??;
        let percent = parity.catalogue.percent;
        let needed = bytes + bytes / 100 * u64::from(percent + 1);
        let has_room = self.folder.target.room().is_none_or(|room| room > needed);
        has_room.then(|| parity.intake(percent, Some(manifest)).ok())?
    }

    /// Gives the copy a manifest of what it has now. `index` says which of the copies it is.
    pub fn commit(
        &mut self,
        mut outcome: Outcome,
        source: &Source<'_>,
        index: usize,
    ) -> Result<Copied, Error> {
        let (archive, observer) = (source.archive, source.run.observer);
        let own = self.own.as_ref().filter(|_| !self.distrust.tags);
        let of_own = || {
            self.records
                .generation_of(own.filter(|own| own.generation() == archive.manifest.generation())?)
        };
        let whole = source.whole.clone().or_else(of_own);
        let new =
            lines::manifest(source, whole.as_ref(), &outcome, Scope { own, filter: &self.filter })?;
        let is_news =
            !self.site.has_manifest() || self.own.as_ref().is_none_or(|own| own.seal != new.seal);
        let damage = self.damage_left(&outcome);
        outcome.findings.extend(damage.iter().map(|name| {
            let finding =
                Finding { cause: Some(Cause::Damaged), ..Finding::new(Problem::Changed, name) };
            finding.with_detail("an earlier check found it bad, and the source cannot replace it")
        }));
        self.warn_of_changes(&outcome, source);
        let mut report = Report::new(self.site.manifest.clone(), new.header.clone());
        report.cache_caveat = self.folder.target.abilities().cache_caveat;
        if !source.options.dry_run {
            if observer.is_cancelled() {
                return Err(Error::cancelled());
            }
            let has_leftovers = !self.distrust.unfinished.is_empty();
            if self.is_untidy || has_leftovers {
                self.records.or_warn(self.records.tidy(&self.folder, &new));
            }
            self.write_manifest(&new, is_news, whole.as_ref(), source)?;
            self.remember(&new, is_news, &outcome, damage, source)?;
            report.written = is_news;
            let threads = source.options.tree.threads;
            keep_current(&self.site, &self.records, &new, threads, observer);
        }
        let mut tally = Tally::new(report, observer);
        // What this run has failed at has findings of its own.
        if !outcome.results.contains(&LineResult::Failed) {
            tally.demand_all_chosen();
        }
        Ok(Copied {
            read_back: self.reads_back(),
            ..outcome.report(&self.site.data, tally, Some(index))
        })
    }

    fn reads_back(&self) -> bool {
        !self.folder.target.is_cold(&Name::default())
    }

    fn write_manifest(
        &mut self,
        new: &Manifest,
        is_news: bool,
        whole: Option<&Manifest>,
        source: &Source<'_>,
    ) -> Result<(), Error> {
        // Without the history, a later run could not tell that this is an earlier state.
        self.records.or_warn(self.records.learn_from(&[&source.archive.records]));
        if new.header.follows.is_some() && (is_news || !self.records.is_prepared(new)) {
            self.records.or_warn(
                self.records.prepare(
                    new,
                    whole.map_or(Origin::Named(new.generation()), Origin::Generation),
                ),
            );
        }
        if !is_news {
            return Ok(());
        } else if self.is_overruled && self.site.has_manifest() {
            self.site.discard_manifest(self.records.envelope, source.run.observer)?;
        }
        self.site.replace(new)
    }

    fn remember(
        &self,
        new: &Manifest,
        is_news: bool,
        outcome: &Outcome,
        damage: Vec<Name>,
        source: &Source<'_>,
    ) -> Result<(), Error> {
        let is_open = |name: &&Name| !self.filter.checks(name) || outcome.is_hopeless(name);
        self.records.note_unfinished(self.distrust.unfinished.iter().filter(is_open))?;
        self.records.update_checks(Reach::Everywhere, |checks| {
            checks.bad.retain(|name, _| is_open(&name) || damage.contains(name));
            damage.iter().for_each(|name| checks.add_bad(name, Bad::whole(Badness::Damaged)));
            let renamed = outcome.wanted().filter(|(_, result)| *result == LineResult::Moved);
            renamed.for_each(|(line, _)| checks.note_renamed(&line.name));
            let has_read_all = self.reads_back()
                && !outcome.plan.inventory.has_trusted
                && (self.own.is_none() || source.run.asked.is_empty());
            checks.checked = checks.checked.max(has_read_all.then_some(self.began));
        });
        let origin = &source.archive;
        // A source that is read-only still has the state folder, and its copies, to remember for it.
        origin.records.introduce(&origin.manifest);
        self.records.settle(new, is_news.then_some(false), &[&origin.records]);
        _ = origin.records.learn_from(&[&self.records]);
        Ok(())
    }

    /// The files that are known to be damaged, and are still there.
    fn damage_left(&self, outcome: &Outcome) -> Vec<Name> {
        let checks = self.records.checks();
        let is_bad = |name: &&Name| {
            outcome
                .present(name)
                .is_some_and(|(present, is_there)| is_there && present.status != Status::Recorded)
        };
        checks.damaged().filter(is_bad).cloned().collect()
    }

    /// Somebody may have worked in the copy, and must learn where that work has gone.
    fn warn_of_changes(&self, outcome: &Outcome, source: &Source<'_>) {
        let present = outcome.plan.inventory.present.iter().zip(&outcome.is_aside);
        let is_edit = |name: &Name| {
            !self.distrust.damaged.contains(name)
                && outcome.result_of(name).is_some_and(|result| result != LineResult::Failed)
        };
        let mut changed = present.filter(|(present, is_aside)| {
            **is_aside && present.status == Status::Changed && is_edit(&present.name)
        });
        if let Some(((first, _), old)) = changed.next().zip(outcome.old.as_ref()) {
            let others = Some(changed.count())
                .filter(|&count| count > 0)
                .map(|count| format!(" and {count} more"));
            source.run.observer.warning(&format!(
                "{}{} had been changed in {}; what was there is kept in {old}",
                first.name,
                others.unwrap_or_default(),
                self.site.data,
            ));
        }
    }
}

/// The manifest of a copy, or its spare if that is gone, and the generation that it says it has.
fn held(site: &Site, request: Request<'_>) -> Result<Option<(Manifest, GenerationId)>, Error> {
    let options = TreeOptions { label: None, ..request.options.clone() };
    let request = Request { options: &options, ..request };
    let own = match site.has_manifest().then(|| request.manifest(site)) {
        Some(Err(error)) if error.kind() == ErrorKind::WrongKey => {
            // The source may have changed keys since. Then its history knows this manifest's seal.
            let claimed = manifest::open_unchecked(site.input()?.0, request.key, &site.manifest);
            return claimed.map(Some).map_err(|_| error);
        }
        Some(read) => Some(read?),
        None => {
            let tree = site
                .own_folder()
                .filter(|own| own.has(PLACE))
                .and_then(|_| lost::tree_at(site, request));
            tree.and_then(|tree| lost::spares(site, tree, request).next()).map(|(spare, _)| spare)
        }
    };
    Ok(own.map(|own| (own.generation(), own)).map(|(id, own)| (own, id)))
}
