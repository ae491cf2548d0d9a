//! `restore`: the tree, or a part of it, as it was at an earlier generation.

use std::fs;
use std::path::Component;
use std::str::FromStr;
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use super::copy::placing::refuse_unmounted;
use crate::engine::job::Schemes;
use crate::engine::report::{Observer, Report, Verdict};
use crate::engine::tally::Tally;
use crate::engine::{Hasher, threads_for};
use crate::error::{Context, Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::{Header, Manifest, Writer};
use crate::model::filter::{Filter, OWN_FOLDER, Parts};
use crate::model::name::Name;
use crate::parity::update::keep_current;
use crate::records::folder::PLACE;
use crate::records::places::Reach;
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::commit::commit;
use crate::run::enclosing::enclosing;
use crate::run::parts;
use crate::run::root::Root;
use crate::run::site::{Intent, Site};
use crate::source::local::{Access, spelling};
use crate::source::place::Place;
use crate::transfer::assemble::carry_out;
use crate::transfer::donors::Sources;
use crate::transfer::inventory::{Distrust, Inventory, Workplace};
use crate::transfer::outcome::{Copied, LineResult, Outcome};
use crate::transfer::plan::{Extras, Replaces, Rules, plan};
use crate::transfer::writer::Commitment;

/// Which generation is meant. As text it is a number, a day such as `2026-12-25`, which means that day's
/// end, or a time such as `2026-12-25T09:00:00Z`. Without an offset, those are in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum When {
    /// The one with this number.
    Generation(u64),
    /// The one that was current at this time.
    Time(SystemTime),
}

impl FromStr for When {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let civil = match text.parse::<Date>() {
            Ok(day) if !text.contains(':') => Some(day.at(23, 59, 59, 0)),
            _ => text.parse::<DateTime>().ok(),
        };
        let time = text.parse::<Timestamp>().ok().or_else(|| Offset::UTC.to_timestamp(civil?).ok());
        let why = "give a generation's number, a day such as 2026-12-25, or a time such as 2026-12-25T09:00:00Z";
        text.parse()
            .ok()
            .map(Self::Generation)
            .or(time.and_then(|time| time.try_into().ok()).map(Self::Time))
            .ok_or_else(|| ErrorKind::Usage.because(why))
    }
}

/// How to [`restore`]. Begin with the default, and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RestoreOptions<'a> {
    /// The manifest, the parts to restore, and the state folder.
    pub tree: TreeOptions,
    /// Copies to take pieces from. By default, the other known places that are there.
    pub from: Vec<Place>,
    /// The key of that generation, if the key has been changed since.
    pub old_key: Option<&'a MasterKey>,
    /// Only say what would be done.
    pub dry_run: bool,
}

/// Makes `to` hold the tree at `data` as it was `at` some generation.
///
/// Each piece is taken from wherever it is right, as [`repair`](crate::repair) does, and whatever is
/// replaced is set aside. If `to` is `data` itself, recorded paths that the generation did not have are
/// set aside too, and the result is a new generation. The report's header is that of the generation
/// that was restored, or else of the new one.
pub fn restore(
    data: &Place,
    at: When,
    to: &Place,
    key: &MasterKey,
    options: &RestoreOptions<'_>,
    observer: &dyn Observer,
) -> Result<Copied, Error> {
    let request = Request { key, options: &options.tree, observer };
    let is_in_place = match (data, to) {
        (Place::Path(a), Place::Path(b)) => {
            spelling::is_same(&spelling::resolved(a), &spelling::resolved(b))
        }
        _ => data == to,
    };
    let intent = if is_in_place && !options.dry_run { Intent::Write } else { Intent::Read };
    let archive = Archive::open("restore", data, intent, request)?;
    archive.demand_same_kind()?;
    observer.opened(&archive.manifest.header, archive.manifest.bytes);
    let keys = Vec::from_iter(options.old_key.into_iter().chain([key]));
    let then = generation_at(&archive, at, &keys)?;
    let source = archive.site.root.source(Access::default());
    let asked = parts::resolve(&options.tree.only, &archive.site, &*source, Some(&then))?;
    if let Some(part) = parts::first_unrecorded(&asked, &then)
        .filter(|part| !is_in_place || source.describe(part).is_err())
    {
        let why = format!(
            "generation {} has nothing at {part}; `unimac log --only` says which have",
            then.generation().number
        );
        return Err(ErrorKind::NotRecorded.because(why));
    }
    let scheme = then.header.scheme();
    let hasher = Hasher::new(
        &keys,
        Schemes { check: scheme, fresh: scheme },
        threads_for(&*source, options.tree.threads),
    )?;
    let filter =
        Filter { excludes: then.excludes.clone(), only: Parts::new(asked), ..Filter::default() };
    let job = Restore {
        sources: Sources::new(&archive, &options.from)?,
        archive: &archive,
        then,
        hasher,
        filter,
        dry_run: options.dry_run,
    };
    if is_in_place { job.in_place() } else { job.elsewhere(&archive.site.within(to)) }
}

/// The manifest of the generation that is meant, rebuilt in one pass and checked by its own seal.
fn generation_at(archive: &Archive<'_>, at: When, keys: &[&MasterKey]) -> Result<Manifest, Error> {
    let (records, data) = (&archive.records, &archive.site.data);
    let missing =
        |why: &str| ErrorKind::NotRecorded.because(format!("the history of {data} {why}"));
    let newest = records
        .generation_of(&archive.manifest)
        .ok_or_else(|| missing("is lost; restore from a complete place"))?;
    let is_reached = |number: u64, created: &str| match at {
        When::Generation(wanted) => number <= wanted,
        When::Time(time) => created
            .parse::<Timestamp>()
            .is_ok_and(|created| Timestamp::try_from(time).is_ok_and(|time| created <= time)),
    };
    let (mut number, mut created) = (newest.generation().number, newest.header.created.clone());
    let (mut ancestry, mut steps) = (records.ancestry(newest.generation()), Vec::new());
    while !is_reached(number, &created) {
        let step = ancestry.next();
        let Some((id, top)) = step
            .as_ref()
            .and_then(|step| step.value.parent.as_ref())
            .and_then(|up| Some((up.id, up.top.as_ref()?)))
        else {
            return Err(missing(&format!("goes back only to generation {number}, of {created}")));
        };
        (number, created) = (id.number, top.created.clone());
        steps.extend(step);
    }
    match at {
        When::Generation(wanted) if wanted != number => {
            Err(missing(&format!("has no generation {wanted}; `unimac log` lists them")))
        }
        _ if number == 0 => Err(missing(
            "has only a manifest of format 1 for that time, which has no pieces to find",
        )),
        _ if steps.is_empty() => Ok(newest),
        _ => records.go_back(&newest, steps, keys).map_err(|error| match error.kind() {
            ErrorKind::WrongKey => missing(&format!("needs --old-key: {error}")),
            _ => error,
        }),
    }
}

struct Restore<'a> {
    archive: &'a Archive<'a>,
    sources: Sources,
    /// The generation to restore.
    then: Manifest,
    hasher: Hasher,
    filter: Filter,
    dry_run: bool,
}

impl Restore<'_> {
    /// Whatever is there is read, since a restore is asked for when the files cannot be trusted.
    fn carry_out(
        &self,
        place: Workplace<'_>,
        own: Option<&Manifest>,
        filter: &Filter,
        commitment: Option<Commitment<'_>>,
    ) -> Result<Outcome, Error> {
        let unfinished = commitment
            .as_ref()
            .and_then(|commitment| commitment.unfinished)
            .unwrap_or_default()
            .into();
        let distrust = Distrust { contents: true, unfinished, ..Distrust::default() };
        let inventory = Inventory::take(place, self.then.entries(), (own, &distrust), filter)?;
        let plan = plan(inventory, Rules { replaces: Replaces::Anything, extras: Extras::Deleted });
        place.observer.expects(plan.bytes_to_write());
        carry_out(place, plan, &self.sources, commitment)
    }

    fn in_place(&self) -> Result<Copied, Error> {
        let Archive { site, manifest: now, records, request, .. } = self.archive;
        if now.header.scheme() != self.then.header.scheme() {
            let why = "that generation has another key, algorithm or piece size; restore it to another folder";
            return Err(
                ErrorKind::Usage.because(format!("cannot restore {} in place: {why}", site.data))
            );
        } else if !self.dry_run {
            site.check_writable().and_then(|()| records.establish())?;
        }
        // What the tree leaves out now must not come back as lines that no check would find.
        let filter = Filter {
            excludes: now.excludes.clone(),
            manifest: site.inside.clone(),
            ..self.filter.clone()
        };
        let place = Workplace {
            folder: self.sources.folder(),
            records,
            hasher: &self.hasher,
            observer: request.observer,
            is_dry_run: self.dry_run,
        };
        let unfinished = records.unfinished().unwrap_or_default();
        let manifest_len = now.text().len().max(self.then.text().len());
        let outcome = self.carry_out(
            place,
            Some(now),
            &filter,
            Some(Commitment { unfinished: Some(&unfinished), manifest_len }),
        )?;
        let mut report = Report::new(site.manifest.clone(), now.header.clone());
        if !self.dry_run {
            let mut writer = Writer::new(&now.header.next(), request.key)?;
            outcome
                .lines(self.then.entries(), Some(now), &filter)
                .try_for_each(|line| writer.push(&line?))?;
            let new = writer.finish()?;
            report.written = !new.blocks().flatten().eq(now.blocks().flatten());
            let held =
                if report.written { commit(site, records, Some(now), new)? } else { now.clone() };
            report.header = held.header.clone();
            records.note_unfinished(
                unfinished.iter().filter(|name| !filter.checks(name) || outcome.is_hopeless(name)),
            )?;
            records.update_checks(Reach::Everywhere, |checks| {
                let renamed = outcome.wanted().filter(|(_, result)| *result == LineResult::Moved);
                renamed.for_each(|(line, _)| checks.note_renamed(&line.name));
                checks.bad.retain(|name, _| {
                    !filter.checks(name) || outcome.result_of(name) == Some(LineResult::Failed)
                });
            });
            keep_current(site, records, &held, request.options.threads, request.observer);
        }
        Ok(outcome.report(&site.data, Tally::new(report, request.observer), None))
    }

    /// The result is plain files, and no place that is looked after. A whole tree gets its manifest.
    fn elsewhere(&self, to: &Place) -> Result<Copied, Error> {
        let Archive { site: from, request, .. } = self.archive;
        let is_own = |part: Component<'_>| part.as_os_str() == OWN_FOLDER;
        let mut site = match to {
            Place::Path(path) if spelling::resolved(path).components().any(is_own) => {
                let why = format!("cannot restore to {to}: {OWN_FOLDER} is for unimac's own use");
                return Err(ErrorKind::Usage.because(why));
            }
            Place::Path(path) if from.is_tree && !path.exists() => {
                refuse_unmounted(path, Some(&self.archive.records), *request)?;
                match self.dry_run {
                    true => Site::absent(to)?,
                    false => fs::create_dir_all(path)
                        .cannot("create", to)
                        .and_then(|()| Site::locked(to))?,
                }
            }
            Place::Standard => {
                return Err(ErrorKind::Usage
                    .because("restore needs a folder to write to, and not a stream"));
            }
            _ => Site::at(Root::open_to_write(to, !from.is_tree)?, to, None, Intent::Write)?,
        };
        let folder = site.to_write(None)?;
        let own = site.has_manifest().then(|| site.read_manifest(request.key)).transpose()?;
        let is_other = own.as_ref().is_some_and(|own| {
            own.header.tree != self.then.header.tree
                || own.header.scheme() != self.then.header.scheme()
        });
        if site.is_tree != from.is_tree || is_other || folder.has(PLACE) {
            let why = "it is a place of its own, or of another kind; name a new folder, or restore that place itself";
            return Err(ErrorKind::Usage.because(format!("cannot restore to {to}: {why}")));
        }
        site.lock()?;
        let filter = Filter { manifest: site.inside.clone(), ..self.filter.clone() };
        let place = Workplace {
            folder: &folder,
            records: &self.archive.records,
            hasher: &self.hasher,
            observer: request.observer,
            is_dry_run: self.dry_run,
        };
        let outcome = self.carry_out(place, own.as_ref(), &filter, None)?;
        let header: Header = self.then.header.clone();
        let mut restored = outcome.report(
            to,
            Tally::new(Report::new(site.manifest.clone(), header), request.observer),
            None,
        );
        let is_whole = restored.report.verdict == Verdict::Intact
            && filter.only.names().iter().all(Name::is_root);
        if is_whole && !self.dry_run && enclosing(to, site.is_tree, *request).is_none() {
            site.replace(&self.then)?;
            restored.report.written = true;
        }
        Ok(restored)
    }
}
