//! `prune`: free what was set aside. It is the only command that destroys anything.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::engine::Queued;
use crate::engine::job::Job;
use crate::engine::report::{Observer, Report};
use crate::error::{Context, Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::Manifest;
use crate::model::clock;
use crate::model::entry::{Content, Entry, Kind, PieceTag, Tags};
use crate::model::name::Name;
use crate::model::trouble::absent_as_none;
use crate::parity::Parity;
use crate::records::old::{Item, OldRun};
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::lost;
use crate::run::site::{Intent, Site};
use crate::source::place::Place;
use crate::transfer::inventory::Workplace;
use crate::transfer::staging::unwritable;

/// How to [`prune`]. Begin with the default, and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PruneOptions {
    /// The manifest and the state folder. With `only`, just what was set aside from those parts.
    pub tree: TreeOptions,
    /// Only say what would be freed.
    pub dry_run: bool,
}

/// What [`prune`] has freed, and what it has not.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the verdict says whether all could be removed"]
pub struct PruneReport {
    /// Its `bytes` are those that were freed.
    pub report: Report,
    /// All that was old enough, oldest first.
    pub files: Vec<Pruned>,
    /// The bytes of what was set aside too lately.
    pub younger: u64,
}

/// A file in `.unimac/old` that was old enough to go.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// Its name in the place.
    pub name: Name,
    /// In bytes.
    pub size: u64,
    /// If it stays: a recorded file that is not good in this place, and that it may be needed for.
    pub needed_for: Option<Name>,
}

/// Removes what was set aside in a place more than `older_than` ago.
///
/// A file stays if it may be a version of one that the archive still records, or if parity needs it to
/// mend one, unless that is read now and found good in this place.
pub fn prune(
    data: &Place,
    older_than: Duration,
    key: &MasterKey,
    options: &PruneOptions,
    observer: &dyn Observer,
) -> Result<PruneReport, Error> {
    let intent = if options.dry_run { Intent::Read } else { Intent::Write };
    let archive =
        Archive::open("prune", data, intent, Request { key, options: &options.tree, observer })?;
    let (run, records) = (archive.run()?, &archive.records);
    let folder = archive.site.to_write(Some(&archive.manifest))?;
    let place = Workplace {
        folder: &folder,
        records,
        hasher: &run.hasher,
        observer,
        is_dry_run: options.dry_run,
    };
    let (now, scheme) = (clock::now(), archive.manifest.header.scheme());
    let (mut runs, mut files, mut younger) = (Vec::<(OldRun, Vec<Item>)>::new(), Vec::new(), 0);
    for old in
        folder.old_runs(records.envelope, |path, why| records.warn_of(&folder, path, &why))?
    {
        let items = old.items(scheme).collect::<Result<Vec<_>, _>>()?;
        match Duration::try_from(now.duration_since(old.list.value.time)).unwrap_or_default()
            >= older_than
        {
            true => runs.push((old, items)),
            false => younger += items.iter().filter_map(|item| item.size).sum::<u64>(),
        }
    }
    let report = run.report(|tally| {
        let due =
            runs.iter().flat_map(|(_, items)| items).filter(|item| run.filter.checks(&item.name));
        let at_risk = AtRisk::find(&archive, place, due)?;
        for (old, items) in &runs {
            let (mut left, mut freed) = (HashSet::new(), Vec::new());
            for item in items.iter().take_while(|_| !observer.is_cancelled()) {
                let (name, size) = (folder.old_name(&old.run, &item.name), item.size.unwrap_or(0));
                let needed_for = at_risk.needing(item).cloned();
                let goes = needed_for.is_none() && run.filter.checks(&item.name);
                match absent_as_none(folder.target.describe(&name)).map(|found| found.is_some()) {
                    Ok(false) => freed.push(name),
                    _ if !run.filter.checks(&item.name) => _ = left.insert(&item.name),
                    found => match found.and_then(|_| {
                        if goes && !options.dry_run {
                            folder.target.remove(&name, false)
                        } else {
                            Ok(())
                        }
                    }) {
                        Ok(()) => {
                            if goes {
                                freed.push(name.clone())
                            } else {
                                _ = left.insert(&item.name)
                            }
                            tally.report.bytes += if goes { size } else { 0 };
                            files.push(Pruned { name, size, needed_for });
                        }
                        Err(error) => {
                            left.insert(&item.name);
                            tally.tell(unwritable(&name, &error));
                        }
                    },
                }
            }
            if observer.is_cancelled() {
                return Err(Error::cancelled());
            } else if !options.dry_run && !freed.is_empty() {
                // The list goes last, so that a kill leaves no file that it does not name.
                folder.remove_emptied(freed.iter());
                folder.target.sync().cannot("sync", data)?;
                let lines = old.lines().collect::<Result<Vec<_>, _>>()?.into_iter();
                folder.write_list(
                    records.envelope,
                    (&old.run, &old.list.value),
                    lines.filter(|item| left.contains(&item.name)),
                )?;
            }
        }
        Ok(())
    })?;
    Ok(PruneReport { report, files, younger })
}

/// For a place that is behind, the newest manifest. That may record again what was set aside here.
fn newest(archive: &Archive<'_>) -> Result<Option<Manifest>, Error> {
    let (Archive { site, manifest, request, .. }, own) = (archive, archive.manifest.generation());
    let Some((number, tree)) =
        archive.standing.newest.filter(|&newest| newest > own.number).zip(manifest.header.tree)
    else {
        return Ok(None);
    };
    let of_others = archive.other_places().into_iter().filter_map(|other| {
        Site::open(&other, None, Intent::Read).ok()?.read_manifest(request.key).ok()
    });
    let is_newest = |it: &Manifest| {
        it.header.tree == Some(tree) && it.header.is_complete() && it.generation().number >= number
    };
    let spares = lost::spares(site, tree, *request).map(|(spare, _)| spare);
    spares.chain(of_others).find(is_newest).map(Some).ok_or_else(|| {
        ErrorKind::Usage.because(format!(
            "{} is behind, and generation {number} may need what was set aside there; \
             plug in a place that has that generation",
            site.data
        ))
    })
}

/// The recorded files that are not good in the place, among those that some item may be a version of,
/// or shares a group of parity with.
#[derive(Default)]
struct AtRisk {
    by_content: HashMap<Tags, Name>,
    by_size: HashMap<u64, Name>,
    names: HashSet<Name>,
    /// By each member of the groups that they are in.
    by_member: HashMap<PieceTag, Name>,
}

impl AtRisk {
    fn find<'a>(
        archive: &Archive<'_>,
        place: Workplace<'_>,
        items: impl Iterator<Item = &'a Item>,
    ) -> Result<Self, Error> {
        let (mut contents, mut sizes, mut names) = (HashSet::new(), HashSet::new(), HashSet::new());
        for item in items {
            contents.extend(item.tags.iter().chain(item.recorded.iter().map(|line| &line.tags)));
            if item.tags.is_none() {
                sizes.extend(item.size);
                names.insert(&item.name);
            }
        }
        let parity = Parity::in_use(
            &archive.site,
            &archive.records,
            &archive.manifest,
            None,
            place.observer,
        )?;
        let mut groups = parity.map_or(Ok(Vec::new()), |parity| parity.held_over())?;
        let due = HashSet::<_>::from_iter(contents.iter().flat_map(|tags| tags.pieces()));
        groups.retain(|group| group.iter().any(|member| due.contains(member)));
        let members = HashSet::<_>::from_iter(groups.iter().flatten().copied());
        let is_concerned = |name: &Name, content: &Content| {
            contents.contains(&content.tags)
                || content.tags.pieces().iter().any(|piece| members.contains(piece))
                || sizes.contains(&content.size)
                || names.contains(name)
        };
        // A partial copy's manifest leaves out what the archive records and the copy lacks.
        let whole = archive
            .manifest
            .header
            .follows
            .as_ref()
            .and_then(|_| archive.records.generation_of(&archive.manifest));
        let newest = newest(archive)?;
        let manifests = [&archive.manifest].into_iter().chain(&whole).chain(&newest);
        let lines = manifests.flat_map(Manifest::entries);
        let steps = lines.filter_map(|line| match line {
            Ok(Entry { name, kind: Kind::File(content), .. }) if is_concerned(&name, &content) => {
                let facts = place
                    .folder
                    .target
                    .describe(&name)
                    .ok()
                    .and_then(|(kind, _)| kind.file().cloned());
                let job = facts
                    .filter(|facts| facts.size == content.size)
                    .map(|facts| Job::new(&name, &facts));
                Some(Ok(Queued { item: (name, content), weight: 0, job }))
            }
            line => line.err().map(Err),
        });
        let (mut good, mut others) = (HashSet::new(), Vec::new());
        place.with_engine(|engine| {
            engine.read(steps, |(name, content), reading| {
                match reading.is_some_and(|read| {
                    read.fault.is_none() && read.fresh.as_ref() == Some(&content.tags)
                }) {
                    true => _ = good.insert(content.tags),
                    false => others.push((name, content)),
                }
                Ok(())
            })
        })?;
        let mut at_risk = Self::default();
        for (name, Content { size, tags, .. }) in
            others.into_iter().filter(|(_, content)| !good.contains(&content.tags))
        {
            let has_it =
                |group: &mut HashSet<_>| tags.pieces().iter().any(|piece| group.contains(piece));
            let needed = groups.extract_if(.., has_it).flatten();
            at_risk.by_member.extend(needed.map(|member| (member, name.clone())));
            at_risk.by_content.insert(tags, name.clone());
            at_risk.by_size.insert(size, name.clone());
            at_risk.names.insert(name);
        }
        Ok(at_risk)
    }

    /// One of them that `item` may be needed for.
    fn needing(&self, item: &Item) -> Option<&Name> {
        let mut contents = item.tags.iter().chain(item.recorded.iter().map(|line| &line.tags));
        let by_guess = || {
            self.names
                .get(&item.name)
                .or(self.by_size.get(&item.size?))
                .filter(|_| item.tags.is_none())
        };
        let by_parity = |tags: &Tags| tags.pieces().iter().find_map(|it| self.by_member.get(it));
        contents
            .find_map(|tags| self.by_content.get(tags).or_else(|| by_parity(tags)))
            .or_else(by_guess)
    }
}
