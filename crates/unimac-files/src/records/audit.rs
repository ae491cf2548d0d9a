//! Seeing to it that `.unimac` is no hiding place.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde::de::IgnoredAny;

use super::Records;
use super::envelope::{Envelope, Unfit};
use super::folder::{
    CHECKS, FOLLOWS, HISTORY, OLD, OLD_LISTS, PLACE, README, RecordFolder, SPARE, SUPERSEDED,
    UNFINISHED,
};
use super::identity::{Place, README_TEXT, readme_digest};
use super::old::{Item, List, SetAside};
use super::parity::{PARITY, SETTING, is_binary};
use super::sums::{LIST, SIGNATURE};
use crate::engine::walk_all;
use crate::error::{Context, Error};
use crate::manifest::{self, Manifest};
use crate::model::entry::{Facts, Found, Kind};
use crate::model::filter::{Filter, OWN_FOLDER, Parts};
use crate::model::finding::{Finding, Problem};
use crate::model::name::{Name, below};
use crate::source::local::is_litter;
use crate::source::place::MANIFEST;

/// Something in `.unimac` that should not be there as it is.
pub struct Stray {
    pub name: Name,
    pub kind: Option<Kind<Facts>>,
    pub what: StrayKind,
}

pub enum StrayKind {
    /// A run that was killed has left it, or one that is under way.
    Leftover,
    Unfit(Unfit),
}

impl fmt::Display for Stray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.what {
            StrayKind::Leftover if self.name.base() == UNFINISHED.as_bytes() => f.write_str(
                "a `copy` or `restore` to this place has not finished; run it again, unless it is still under way",
            ),
            StrayKind::Leftover => write!(f, "{} is left from a run that has not finished", self.name),
            StrayKind::Unfit(why) => write!(f, "{} {why}", self.name),
        }
    }
}

impl Stray {
    /// `None` for a leftover, which is no failure.
    pub fn finding(&self) -> Option<Finding> {
        let StrayKind::Unfit(why) = &self.what else { return None };
        Some(match why {
            Unfit::Unreadable(error) => Finding::unreadable(&self.name, error),
            Unfit::Foreign => {
                Finding::new(Problem::Added, &self.name).with_detail(format_args!("it {why}"))
            }
            _ => Finding::new(Problem::Changed, &self.name).with_detail(format_args!("it {why}")),
        })
    }
}

struct Audit<'a> {
    folder: &'a RecordFolder,
    envelope: Envelope<'a>,
    manifest: &'a Manifest,
    /// What the lists say is in `old/`, with the size of each file, and the runs' folders.
    listed: HashMap<Name, Option<u64>>,
}

/// All in `folder` that unimac did not put there, or that has changed since, in order.
///
/// `unread` counts as in the folder too, but has only names and sizes, so no record can be among it.
pub fn audit(
    folder: &RecordFolder,
    envelope: Envelope<'_>,
    manifest: &Manifest,
    unread: Vec<(Name, Kind<Facts>)>,
) -> Result<Vec<Stray>, Error> {
    let mut audit = Audit { folder, envelope, manifest, listed: HashMap::new() };
    // The walk meets whatever keeps a list from being read.
    for run in folder.old_runs(envelope, |_, _| {}).into_iter().flatten() {
        audit.listed.insert(folder.name(&format!("{OLD}/{}", run.run)), None);
        for item in run.items(manifest.header.scheme()) {
            let Item { name, size, .. } = item?;
            audit.listed.insert(folder.old_name(&run.run, &name), size);
        }
    }
    let (excludes, only) = (manifest.excludes.clone(), Parts::new(vec![folder.root.clone()]));
    let filter = Filter { excludes, only, enters_own_folder: true, ..Filter::default() };
    let (mut strays, mut found) = (Vec::new(), Vec::new());
    let walked = walk_all(&*folder.target, &filter, |Found { name, described, error }| {
        let kind = described.map(|(kind, _)| kind);
        match error {
            Some(error) => {
                strays.push(Stray { name, kind, what: StrayKind::Unfit(Unfit::Unreadable(error)) })
            }
            None => found.extend(kind.map(|kind| (name, kind))),
        }
    });
    let verdicts = folder.for_all(&found, |(name, kind)| audit.judge(name, kind));
    let judged = found.into_iter().zip(verdicts);
    strays
        .extend(judged.filter_map(|((name, kind), what)| {
            Some(Stray { name, kind: Some(kind), what: what? })
        }));
    for (name, kind) in unread {
        let what = audit.judge(&name, &kind).map(|what| match what {
            StrayKind::Unfit(_) => StrayKind::Unfit(Unfit::Foreign),
            leftover => leftover,
        });
        let what = what.filter(|_| !filter.excludes.covers(&name, kind.is_dir()));
        strays.extend(what.map(|what| Stray { name, kind: Some(kind), what }));
    }
    strays.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    walked.cannot("read", folder.shown("")).map(|()| strays)
}

/// The folder in `old/` that `name` is, or lies in.
fn run_of(folder: &RecordFolder, name: &Name) -> Option<Name> {
    let old = folder.name(OLD);
    let run = name.components().nth(old.components().count()).filter(|_| name.is_within(&old))?;
    Some(old.join(run))
}

/// What a file in `superseded/` must pass for.
fn superseded(path: &str) -> Option<&str> {
    let was = path.strip_prefix(SUPERSEDED)?.strip_prefix('/')?.split_once('/')?.1;
    if was == MANIFEST { Some(SPARE) } else { was.strip_prefix(OWN_FOLDER)?.strip_prefix('/') }
}

impl Audit<'_> {
    fn judge(&self, name: &Name, kind: &Kind<Facts>) -> Option<StrayKind> {
        let path = below(name.as_bytes(), self.folder.root.as_bytes())?;
        let path = str::from_utf8(path).unwrap_or("?");
        let fit_if = |is_ours: bool| if is_ours { Ok(()) } else { Err(Unfit::Foreign) };
        let fitness = match (kind, run_of(self.folder, name)) {
            (Kind::Dir, Some(run)) => fit_if(self.listed.contains_key(&run)),
            (Kind::Dir, None) if path.split('/').next() == Some(SUPERSEDED) => Ok(()),
            (Kind::Dir, None) => {
                fit_if(["", HISTORY, FOLLOWS, CHECKS, OLD, OLD_LISTS, PARITY].contains(&path))
            }
            (_, Some(_)) if self.listed.get(name) == Some(&kind.file().map(|facts| facts.size)) => {
                Ok(())
            }
            _ if is_litter(name) => return Some(StrayKind::Leftover),
            (Kind::File(facts), None) if is_binary(path) => {
                self.folder.check_binary(self.envelope, path, facts)
            }
            (Kind::File(facts), None) => self.check_file(path, facts),
            _ => Err(Unfit::Foreign),
        };
        fitness.map_or_else(
            |why| Some(StrayKind::Unfit(why)),
            |()| (path == UNFINISHED).then_some(StrayKind::Leftover),
        )
    }

    fn check_file(&self, path: &str, facts: &Facts) -> Result<(), Unfit> {
        let text = self.folder.read_file(path, facts)?;
        let (is_superseded, path) = superseded(path).map_or((false, path), |was| (true, was));
        let is_intact = match path {
            README => {
                let place = || self.folder.load::<Place>(self.envelope, PLACE).ok()?;
                let text = text.to_vec()?;
                text == README_TEXT.as_bytes()
                    || place().is_some_and(|p| p.value.readme == readme_digest(&text))
            }
            LIST | SIGNATURE => self.folder.has_written(self.envelope, &text, is_superseded)?,
            SPARE => {
                let is_sealed =
                    || manifest::open(text.reader(), None, self.envelope.key, &"").is_ok();
                text.is_same_as(&self.manifest.text())? || is_sealed()
            }
            _ if path.starts_with(OLD_LISTS) => {
                Envelope { tree: None, ..self.envelope }.open::<List>(path, &text).map(|_| true)?
            }
            _ => self.envelope.open::<IgnoredAny>(path, &text).map(|_| true)?,
        };
        if is_intact { Ok(()) } else { Err(Unfit::Damaged) }
    }
}

impl Records<'_> {
    /// Makes `folder` pass its audit, and loses nothing: a stray in a run's folder is put on that run's
    /// list, and any other is set aside. Says for each stray whether it has been dealt with.
    pub fn tidy(
        &self,
        folder: &RecordFolder,
        manifest: &Manifest,
    ) -> Result<Vec<(Stray, bool)>, Error> {
        let scheme = manifest.header.scheme();
        let aside = SetAside::new(folder.clone(), Some(scheme))?;
        let strays = audit(folder, self.envelope, manifest, Vec::new())?;
        let (mut moved, mut adopted) = (Vec::new(), BTreeMap::<String, Vec<Item>>::new());
        for Stray { name, kind, .. } in
            strays.iter().filter(|stray| matches!(stray.what, StrayKind::Unfit(_)))
        {
            let Some(kind) = kind.as_ref().filter(|kind| !kind.is_dir()) else { continue };
            let (size, time) =
                (kind.file().map(|facts| facts.size), kind.file().and_then(|facts| facts.time));
            let item = |name| Item { name, size, time, tags: None, recorded: None };
            let in_run = run_of(folder, name).filter(|run| run != name).and_then(|run| {
                let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'-';
                let own =
                    Some(run.base()).filter(|own| own.len() < 64 && own.iter().all(is_plain))?;
                Some((
                    String::from_utf8(own.into()).ok()?,
                    Name::parse(below(name.as_bytes(), run.as_bytes())?)?,
                ))
            });
            match in_run {
                Some((run, name)) => adopted.entry(run).or_default().push(item(name)),
                None => moved.push(item(name.clone())),
            }
        }
        if !moved.is_empty() {
            // A place that had parity is to have it again, under a new key too.
            let has_setting = moved.iter().any(|item| item.name == folder.name(SETTING));
            let percent = if has_setting { folder.parity(self.envelope)?.percent } else { 0 };
            aside.write_list(self.envelope, moved.iter().cloned())?;
            moved.iter().for_each(|item| _ = aside.take(&item.name));
            (percent > 0).then(|| folder.set_percent(self.envelope, percent)).transpose()?;
        }
        for old in folder.old_runs(self.envelope, |_, _| {})? {
            if let Some(items) = adopted.get_mut(&old.run) {
                items.splice(..0, old.items(scheme).collect::<Result<Vec<_>, _>>()?);
            }
        }
        for (run, items) in adopted {
            folder.write_list(self.envelope, (&run, &aside.list), items.into_iter())?;
        }
        for Stray { name, kind, .. } in strays.iter().rev() {
            let is_folder = kind.as_ref().is_some_and(Kind::is_dir);
            if is_folder || is_litter(name) {
                _ = folder.target.remove(name, is_folder);
            }
        }
        let left = if strays.is_empty() {
            Vec::new()
        } else {
            audit(folder, self.envelope, manifest, Vec::new())?
        };
        let is_gone =
            |stray: &Stray| left.binary_search_by(|other| other.name.cmp(&stray.name)).is_err();
        Ok(strays
            .into_iter()
            .map(|stray| (is_gone(&stray), stray))
            .map(|(gone, stray)| (stray, gone))
            .collect())
    }
}
