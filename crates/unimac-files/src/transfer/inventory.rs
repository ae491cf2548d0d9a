//! Finding how a place differs from the lines that it is to hold. Only the differences are kept.

use std::collections::{BTreeSet, HashSet};
use std::io;

use super::file_mode;
use super::staging::Silent;
use super::twins::{Clash, Spelling, Twins};
use crate::engine::against::Against;
use crate::engine::job::Job;
use crate::engine::judge::{has_new_time, shape_difference};
use crate::engine::merge::Pair;
use crate::engine::report::Observer;
use crate::engine::{Engine, Hasher, Queued, threads_for};
use crate::error::{Context, Error};
use crate::manifest::Manifest;
use crate::model::entry::{Content, Entry, Facts, Found, Kind, Tags};
use crate::model::filter::Filter;
use crate::model::finding::{Finding, Problem};
use crate::model::join::{Named, join};
use crate::model::name::Name;
use crate::model::time::Time;
use crate::model::trouble::{Trouble, absent_as_none};
use crate::records::Records;
use crate::records::folder::RecordFolder;
use crate::source::Source;

/// A line that the place does not hold yet.
pub struct Wanted {
    pub entry: Entry,
    pub need: Need,
}

#[derive(Clone, PartialEq)]
pub enum Need {
    /// It is there, but for its time, its mode or its line.
    Attributes,
    Whole,
    /// As `Whole`, and the place takes its name for this one, which is there and is not wanted.
    InPlaceOf(Name),
    /// It cannot be had, and a finding says why.
    Hopeless,
}

/// Something in the place that is not what is wanted under its name.
pub struct Present {
    pub name: Name,
    pub kind: Kind<Body>,
    pub status: Status,
}

pub struct Body {
    pub size: u64,
    pub time: Option<Time>,
    /// What it holds, if it has been read or its line can be trusted.
    pub tags: Option<Tags>,
    /// Unless it is as its line says: how to read it, and that line's content.
    pub doubt: Option<Box<(Facts, Option<Content>)>>,
}

impl Body {
    pub fn doubted(facts: &Facts, recorded: Option<Content>) -> Self {
        Self {
            size: facts.size,
            time: facts.time,
            tags: None,
            doubt: Some(Box::new((facts.clone(), recorded))),
        }
    }
}

/// How something stands to the place's own manifest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Recorded,
    /// Its name is recorded, with something else.
    Changed,
    /// A run that was killed may have put it there.
    Unfinished,
    Unrecorded,
    /// It lies in `old/`.
    SetAside,
}

/// What a place's own manifest cannot be trusted about.
#[derive(Default)]
pub struct Distrust {
    /// In order.
    pub unfinished: Vec<Name>,
    pub damaged: BTreeSet<Name>,
    /// Any file may hold something else.
    pub contents: bool,
    /// Its tags are of another scheme, so it says only which names are the archive's.
    pub tags: bool,
}

#[derive(Default)]
pub struct Inventory {
    /// Both in order, except that what lies in `old/` comes last.
    pub wanted: Vec<Wanted>,
    pub present: Vec<Present>,
    /// Lines of the place's own manifest that nothing is left of, and that are not wanted.
    pub lapsed: Vec<Name>,
    /// Drafts that a killed run has left.
    pub litter: Vec<Name>,
    pub findings: Vec<Finding>,
    pub unchanged: u64,
    pub not_kept: u64,
    /// Whether some file was taken to be right without being read.
    pub has_trusted: bool,
}

/// A place that is about to be written to.
#[derive(Clone, Copy)]
pub struct Workplace<'a> {
    pub folder: &'a RecordFolder,
    pub records: &'a Records<'a>,
    pub hasher: &'a Hasher,
    pub observer: &'a dyn Observer,
    pub is_dry_run: bool,
}

impl Workplace<'_> {
    /// Reading the place does not count as the run's progress.
    pub fn with_engine<R>(&self, work: impl FnOnce(&Engine<'_>) -> R) -> R {
        let (target, silent) = (&*self.folder.target, Silent(self.observer));
        let mut engine = Engine::new(target, &self.folder.place, self.hasher, &silent);
        engine.threads = threads_for(target, None);
        work(&engine)
    }
}

impl Inventory {
    /// Compares the place, which has the manifest `own`, with those of `lines` that `filter` asks for.
    pub fn take(
        place: Workplace<'_>,
        lines: impl Iterator<Item = Result<Entry, Error>>,
        own: (Option<&Manifest>, &Distrust),
        filter: &Filter,
    ) -> Result<Self, Error> {
        Self::take_against(place, None, lines, own, filter)
    }

    /// What a far place has in common with `near` is not downloaded.
    pub fn take_against(
        place: Workplace<'_>,
        near: Option<&dyn Source>,
        lines: impl Iterator<Item = Result<Entry, Error>>,
        (own, distrust): (Option<&Manifest>, &Distrust),
        filter: &Filter,
    ) -> Result<Self, Error> {
        let (target, mut inventory) = (&*place.folder.target, Self::default());
        let keeps_entries = target.abilities().keeps_entries;
        let mut twins = Twins::new(target, filter.manifest.is_some(), !place.is_dry_run);
        let (mut clashes, mut blind_spot) = (Vec::new(), None::<Name>);
        let lines = lines.filter(|line| line.as_ref().map_or(true, |line| filter.includes(line)));
        place.with_engine(|engine| {
            engine.merge(filter, own, |merge| {
                join(lines, merge).try_for_each(|both| {
                    if place.observer.is_cancelled() {
                        return Err(Error::cancelled());
                    }
                    let both = both?;
                    let name = both.name().clone();
                    let (new, pair) = both;
                    // The walk passes by the folders above a part, and whatever has their names.
                    let is_above = pair.is_none() && !filter.checks(&name);
                    let above = || absent_as_none(target.describe(&name)).ok()?;
                    let found = is_above.then(above).flatten().map(|it| Found {
                        name: name.clone(),
                        described: Some(it),
                        error: None,
                    });
                    let pair = pair.unwrap_or(Pair { recorded: None, found });
                    if let Some(error) = pair.found.as_ref().and_then(|found| found.error.as_ref())
                    {
                        let is_ours = new.is_some() || pair.recorded.is_some();
                        inventory
                            .findings
                            .extend(is_ours.then(|| Finding::unreadable(&name, error)));
                        blind_spot = Some(name.clone());
                    }
                    if blind_spot.as_ref().is_some_and(|folder| name.is_within(folder)) {
                        inventory
                            .wanted
                            .extend(new.map(|entry| Wanted { entry, need: Need::Hopeless }));
                        return Ok(());
                    }
                    let spelling = Spelling {
                        name: name.clone(),
                        is_wanted: new.is_some(),
                        is_there: pair.found.is_some(),
                    };
                    clashes.extend(twins.add(spelling).cannot("write to", &place.folder.place)?);
                    inventory.add(name, new, pair, distrust, keeps_entries);
                    Ok(())
                })
            })
        })?;
        clashes.into_iter().for_each(|clash| inventory.add_clash(clash));
        inventory.read(place, near, |_| true).map(|()| inventory)
    }

    fn add(
        &mut self,
        name: Name,
        new: Option<Entry>,
        pair: Pair,
        distrust: &Distrust,
        keeps_entries: bool,
    ) {
        let is_unfinished = distrust.unfinished.binary_search(&name).is_ok()
            || distrust.tags && pair.recorded.is_some();
        if new.is_none() && pair.found.is_some() && pair.is_litter() {
            return self.litter.push(name);
        }
        let Pair { recorded: old, found } = pair;
        let found = found.and_then(|found| found.described);
        let is_doubted = is_unfinished || distrust.contents || distrust.damaged.contains(&name);
        let recorded = old.as_ref().and_then(|old| old.kind.file()).filter(|_| !distrust.tags);
        let body = |facts: &Facts| match recorded {
            Some(line) if !is_doubted && line.size == facts.size && !has_new_time(line, facts) => {
                Some(Body {
                    size: line.size,
                    time: line.time,
                    tags: Some(line.tags.clone()),
                    doubt: None,
                })
            }
            _ => Some(Body::doubted(facts, recorded.cloned())),
        };
        let kind = found.as_ref().and_then(|(kind, _)| kind.with(body));
        let fits = |line: &Entry, kind: &Kind<Body>| {
            let tags = line.kind.file().map(|content| &content.tags);
            shape_difference(line, kind, None).is_none()
                && tags == kind.file().map(|body| body.tags.as_ref()).unwrap_or(None)
        };
        match (new, &kind) {
            (Some(new), None | Some(Kind::Dir))
                if !keeps_entries
                    && new.kind.file().is_none()
                    && (kind.is_none() || new.kind.is_dir()) =>
            {
                return self.not_kept += 1;
            }
            (Some(entry), Some(kind)) if fits(&entry, kind) => {
                self.has_trusted |= kind.file().is_some();
                let time = |line: &Entry| line.kind.file().map(|content| content.time);
                let mode = |line: &Entry| line.mode.map(file_mode);
                match old
                    .is_some_and(|old| (time(&old), mode(&old)) == (time(&entry), mode(&entry)))
                {
                    true => self.unchanged += 1,
                    false => self.wanted.push(Wanted { entry, need: Need::Attributes }),
                }
                return;
            }
            (Some(entry), kind) => {
                self.lapsed.extend(
                    (kind.is_none() && is_unfinished && old.is_some()).then(|| name.clone()),
                );
                self.wanted.push(Wanted { entry, need: Need::Whole });
            }
            (None, None) => self.lapsed.push(name.clone()),
            (None, Some(kind)) => self.has_trusted |= kind.file().is_some() && old.is_some(),
        }
        let Some(kind) = kind else { return };
        let status = match &old {
            Some(old) if fits(old, &kind) => Status::Recorded,
            _ if is_unfinished => Status::Unfinished,
            Some(_) => Status::Changed,
            None => Status::Unrecorded,
        };
        self.present.push(Present { name, kind, status });
    }

    /// Which of the wanted lines is that of `name`.
    pub fn position(&self, name: &Name) -> Option<usize> {
        self.wanted.binary_search_by(|wanted| wanted.entry.name.cmp(name)).ok()
    }

    fn add_clash(&mut self, Clash { name, other }: Clash) {
        let Some(index) = self.position(&name) else { return };
        self.wanted[index].need = match other.is_wanted {
            false => Need::InPlaceOf(other.name),
            true => {
                let why = format!("here it is one name with {}; rename one of them", other.name);
                self.findings.push(Finding::new(Problem::Unwritable, &name).with_detail(why));
                Need::Hopeless
            }
        };
    }

    /// Adds the files in `old/` that are read now, and have content that is wanted.
    pub fn read_old(&mut self, place: Workplace<'_>) -> Result<(), Error> {
        self.read(place, None, |status| status == Status::SetAside)
    }

    /// Reads those files of unknown content that may be of use, in the tree and in `old/`.
    fn read(
        &mut self,
        place: Workplace<'_>,
        near: Option<&dyn Source>,
        among: fn(Status) -> bool,
    ) -> Result<(), Error> {
        let contents = || {
            self.wanted
                .iter()
                .filter(|wanted| wanted.need != Need::Attributes)
                .filter_map(|w| w.entry.kind.file())
        };
        let (sizes, old): (HashSet<u64>, _) =
            (contents().map(|content| content.size).collect(), in_old(place, contents)?);
        self.present.extend(old);
        let is_of_use = |present: &Present| {
            let Body { size, tags: None, doubt: Some(doubt), .. } = present.kind.file()? else {
                return None;
            };
            let wanted =
                self.position(&present.name).and_then(|index| self.wanted[index].entry.kind.file());
            let is_due = match present.status {
                Status::Unrecorded => wanted.is_some_and(|content| content.size == *size),
                Status::Unfinished if doubt.1.as_ref().is_some_and(|line| line.size == *size) => {
                    true
                }
                _ => sizes.contains(size),
            };
            (is_due && among(present.status)).then(|| Job::new(&present.name, &doubt.0))
        };
        let mut readings = Vec::new();
        let jobs = self
            .present
            .iter()
            .enumerate()
            .filter_map(|(item, present)| Some((item, is_of_use(present)?)));
        let steps = jobs.map(|(item, job)| Ok(Queued { item, weight: 0, job: Some(job) }));
        let target = &*place.folder.target;
        let against =
            near.and_then(|near| Against::new(target, near, place.hasher, place.observer));
        place.with_engine(|engine| {
            let engine = engine.with_workers(against.as_ref().map(|against| against as _));
            engine.read(steps, |index, reading| {
                let tags = reading.map(|read| {
                    read.fault.map_or(Ok(read.fresh), |fault| Err(io::Error::from(fault)))
                });
                readings.extend(tags.map(|tags| (index, tags)));
                Ok(())
            })
        })?;
        let mut is_right = vec![false; self.present.len()];
        for (index, tags) in readings {
            let wanted = self.position(&self.present[index].name);
            let Present { name, kind: Kind::File(body), status } = &mut self.present[index] else {
                continue;
            };
            match (tags, wanted.map(|index| &mut self.wanted[index])) {
                (Ok(tags), wanted) => {
                    body.tags = tags;
                    let holds = |content: Option<&Content>| {
                        content.is_some_and(|c| Some(&c.tags) == body.tags.as_ref())
                    };
                    if let Some(wanted) = wanted.filter(|wanted| holds(wanted.entry.kind.file())) {
                        (wanted.need, is_right[index]) = (Need::Attributes, true);
                    } else if holds(body.doubt.as_ref().and_then(|doubt| doubt.1.as_ref())) {
                        (*status, body.doubt) = (Status::Recorded, None);
                    }
                }
                (Err(error), Some(wanted)) if Trouble::of(&error) != Trouble::Broken => {
                    self.findings.push(Finding::unreadable(name, &error));
                    wanted.need = Need::Hopeless;
                }
                (Err(_), _) => {}
            }
        }
        let mut is_right = is_right.into_iter();
        self.present.retain(|_| is_right.next() == Some(false));
        Ok(())
    }
}

/// The files in `old/` that have some of `contents`, going by the lists.
fn in_old<'a, C: Iterator<Item = &'a Content>>(
    place: Workplace<'_>,
    contents: impl Fn() -> C,
) -> Result<Vec<Present>, Error> {
    let Workplace { folder, records, hasher, .. } = place;
    let (mut found, mut wanted) = (Vec::new(), None::<HashSet<&Tags>>);
    if contents().next().is_none() {
        return Ok(found);
    }
    for old in folder.old_runs(records.envelope, |path, why| records.warn_of(folder, path, &why))? {
        let wanted =
            wanted.get_or_insert_with(|| contents().map(|content| &content.tags).collect());
        for item in old.items(hasher.schemes.fresh) {
            let item = item?;
            let name = folder.old_name(&old.run, &item.name);
            if item.tags.is_some_and(|tags| wanted.contains(&tags))
                && let Ok((Kind::File(facts), _)) = folder.target.describe(&name)
            {
                found.push(Present {
                    name,
                    kind: Kind::File(Body::doubted(&facts, None)),
                    status: Status::SetAside,
                });
            }
        }
    }
    Ok(found)
}
