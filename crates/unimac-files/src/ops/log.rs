//! `log`: the generations of a tree, and the versions of its files.

use std::collections::{BTreeMap, HashMap};

use crate::engine::report::{Observer, Report, Verdict};
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::Manifest;
use crate::manifest::block::Blocks;
use crate::manifest::undo::restored;
use crate::model::clock::date;
use crate::model::entry::{Content, Tags};
use crate::model::filter::Parts;
use crate::model::name::Name;
use crate::records::history::HistoryRecord;
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::site::{Intent, Site};
use crate::source::place::Place;
use crate::transfer::donors::catalogue;

/// The past of a tree.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Log {
    /// It has the header of the place's manifest.
    pub report: Report,
    /// Oldest first, as far back as the history goes. If parts were asked for, only those in which one
    /// of their files came, changed or went.
    pub generations: Vec<Generation>,
    /// Those of the files in the parts that were asked for, by name, and then oldest first.
    pub versions: Vec<Version>,
}

/// One state of a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Generation {
    /// Its number.
    pub generation: u64,
    /// When it was written, as `2026-12-25T09:00:00Z`.
    pub created: String,
    /// Where it was written. Unknown if it is from before the history, and then so are its changes.
    pub machine: Option<String>,
    /// How many paths it has.
    pub paths: u64,
    /// The sum of its files' sizes.
    pub bytes: u64,
    /// Paths that the generation before did not have. A move counts as one added and one removed.
    pub added: u64,
    /// Paths whose content, time, type or mode it has changed.
    pub changed: u64,
    /// Paths that it no longer has.
    pub removed: u64,
}

/// One content that a name has had.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Version {
    /// The file's name.
    pub name: Name,
    /// The first generation that has it.
    pub first: u64,
    /// The last one.
    pub last: u64,
    /// In bytes.
    pub size: u64,
    /// Its modification time, as `2026-12-25T09:00:00Z`.
    pub time: Option<String>,
    /// The files that should hold it, in this place and in the known ones that are there. None is read.
    pub kept: Vec<String>,
}

/// Lists the generations of a tree. With `only`, also the versions of the files there.
pub fn log(
    data: &Place,
    key: &MasterKey,
    options: &TreeOptions,
    observer: &dyn Observer,
) -> Result<Log, Error> {
    let archive = Archive::open("log", data, Intent::Read, Request { key, options, observer })?;
    let run = archive.run()?;
    let newest = archive
        .records
        .generation_of(&archive.manifest)
        .unwrap_or_else(|| archive.manifest.clone());
    let asked = if archive.site.is_tree { run.asked.clone() } else { vec![Name::default()] };
    let mut versions = Versions::new(&newest, &asked)?;
    let bare = |generation, created: &str, (paths, bytes)| Generation {
        generation,
        created: created.into(),
        machine: None,
        paths,
        bytes,
        added: 0,
        changed: 0,
        removed: 0,
    };
    let mut oldest = Some(bare(
        newest.generation().number,
        &newest.header.created,
        (newest.paths, newest.bytes),
    ));
    let mut generations = Vec::new();
    for step in archive.records.ancestry(newest.generation()) {
        let HistoryRecord { id, created, machine, paths, bytes, changes, parent, .. } = &step.value;
        let (added, changed, removed) = (changes.added, changes.changed, changes.removed);
        generations.push(Generation {
            machine: Some(machine.clone()),
            added,
            changed,
            removed,
            ..bare(id.number, created, (*paths, *bytes))
        });
        let Some((parent, top)) =
            parent.as_ref().and_then(|up| Some((up.id.number, up.top.as_ref()?)))
        else {
            oldest = None;
            break;
        };
        oldest = Some(bare(parent, &top.created, (top.paths, top.bytes)));
        for block in Blocks::new(&step.lines).take_while(|_| !asked.is_empty()) {
            let block = block?;
            if versions.parts.contains(&block.name) {
                let name = block.name.clone();
                let line =
                    restored(block).map(|block| top.layout.parse_block(&block)).transpose()?;
                versions.step_back(
                    name,
                    line.and_then(|line| line.kind.file().cloned()),
                    (id.number, parent),
                );
            }
        }
    }
    generations.extend(oldest);
    generations.reverse();
    let versions = versions.finish(generations[0].generation, &archive);
    if let Some(part) =
        run.asked.iter().find(|part| !versions.iter().any(|version| version.name.is_within(part)))
    {
        return Err(ErrorKind::NotRecorded.because(format!("no generation has a file at {part}")));
    } else if !run.asked.is_empty() {
        let numbers = Vec::from_iter(generations.iter().map(|generation| generation.generation));
        let after =
            |last: u64| numbers.get(numbers.partition_point(|&number| number <= last)).copied();
        let touched: std::collections::HashSet<_> =
            versions.iter().flat_map(|v| after(v.last).into_iter().chain([v.first])).collect();
        generations.retain(|generation| touched.contains(&generation.generation));
    }
    Ok(Log {
        report: Report { verdict: Verdict::Intact, ..run.tally().report },
        generations,
        versions,
    })
}

/// The versions of some files, found from the newest generation backwards.
struct Versions {
    parts: Parts,
    /// Those whose first generation has not been met yet, each with its last.
    open: BTreeMap<Name, (Content, u64)>,
    closed: Vec<(Version, Content)>,
}

impl Versions {
    fn new(newest: &Manifest, asked: &[Name]) -> Result<Self, Error> {
        let mut versions =
            Self { parts: Parts::new(asked.into()), open: BTreeMap::new(), closed: Vec::new() };
        for line in newest.entries().take_while(|_| !asked.is_empty()) {
            let line = line?;
            let content = line.kind.file().filter(|_| versions.parts.contains(&line.name));
            versions.open.extend(
                content.map(|content| {
                    (line.name.clone(), (content.clone(), newest.generation().number))
                }),
            );
        }
        Ok(versions)
    }

    /// In the `parent` of `generation`, `name` had the content `before`.
    fn step_back(&mut self, name: Name, before: Option<Content>, (generation, parent): (u64, u64)) {
        if self.open.get(&name).map(|open| &open.0.tags)
            != before.as_ref().map(|content| &content.tags)
        {
            self.close(&name, generation);
            self.open.extend(before.map(|content| (name, (content, parent))));
        }
    }

    fn close(&mut self, name: &Name, first: u64) {
        let Some((content, last)) = self.open.remove(name) else { return };
        let Content { size, time, .. } = content;
        let time = time.and_then(|time| jiff::Timestamp::from_second(time.seconds).ok()).map(date);
        self.closed.push((
            Version { name: name.clone(), first, last, size, time, kept: Vec::new() },
            content,
        ));
    }

    fn finish(mut self, oldest: u64, archive: &Archive<'_>) -> Vec<Version> {
        Vec::from_iter(self.open.keys().cloned()).iter().for_each(|name| self.close(name, oldest));
        let mut kept = HashMap::<Tags, Vec<String>>::from_iter(
            self.closed.iter().map(|(_, content)| (content.tags.clone(), Vec::new())),
        );
        // What was set aside under another key has no tags to go by.
        let untagged =
            HashMap::<_, _>::from_iter(self.closed.iter().filter_map(|(version, it)| {
                Some(((&version.name, it.size, it.time?.seconds), &it.tags))
            }));
        let (key, scheme, is_due) =
            (archive.request.key, archive.manifest.header.scheme(), !kept.is_empty());
        let mut look_in = |site: &Site, manifest: Option<&Manifest>| {
            let Ok(folder) = site.to_write(None) else { return };
            catalogue((manifest, Some(&folder)), key, scheme, |file| {
                let alike = || untagged.get(&(file.was, file.size, file.time?.seconds)).copied();
                let holders = file
                    .tags
                    .or_else(|| alike().filter(|_| file.recorded.is_none()))
                    .and_then(|tags| kept.get_mut(tags))
                    .filter(|_| folder.target.describe(&file.name).is_ok());
                holders.into_iter().for_each(|holders| holders.push(folder.show(&file.name)));
            });
        };
        if is_due {
            look_in(&archive.site, Some(&archive.manifest));
            for site in archive
                .other_places()
                .iter()
                .filter_map(|place| Site::open(place, None, Intent::Read).ok())
            {
                look_in(&site, site.read_manifest(key).ok().as_ref());
            }
        }
        self.closed.sort_by(|(a, _), (b, _)| (&a.name, a.first).cmp(&(&b.name, b.first)));
        self.closed
            .into_iter()
            .map(|(version, content)| Version { kept: kept[&content.tags].clone(), ..version })
            .collect()
    }
}
