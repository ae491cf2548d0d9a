//! Counting each file's good copies, from the manifests and the history alone.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::concern::MOST_NAMED;
use super::survey::{Known, Lineage, Survey};
use crate::engine::noticed::MOST_BAD;
use crate::error::Error;
use crate::manifest::Manifest;
use crate::model::entry::{Entry, Tags};
use crate::model::filter::Parts;
use crate::model::join::join;
use crate::model::name::Name;

pub struct Coverage {
    /// How many files have no good copy, how many have one, and so on.
    pub by_copies: Vec<u64>,
    /// The first few that have too few.
    pub short: Vec<Name>,
}

/// What one place is known to hold.
struct Contents {
    manifest: Manifest,
    parts: Parts,
    /// Lines of that manifest that do not count.
    except: BTreeSet<Name>,
}

fn tags(line: &Entry) -> Option<&Tags> {
    line.kind.file().map(|content| &content.tags)
}

pub fn count(survey: &Survey<'_>, wanted: usize) -> Result<Coverage, Error> {
    let archive = &survey.archive;
    let whole = archive.records.generation_of(&archive.manifest);
    let whole = whole.as_ref().unwrap_or(&archive.manifest);
    let is_file = |text: &[u8]| text.starts_with(b"file ");
    let names = || whole.blocks().flatten().filter(|it| is_file(&it.text)).map(|it| it.name);
    let files = names().count();

    let mut disks = BTreeMap::<String, Vec<bool>>::new();
    for place in &survey.places {
        if let Some(contents) = Contents::of(place, whole, survey) {
            let held = disks.entry(place.holding.disk()).or_insert_with(|| vec![false; files]);
            contents.mark(whole, held)?;
        }
    }
    let copies = |file: usize| disks.values().filter(|held| held[file]).count();
    let mut by_copies = vec![0; disks.len() + 1];
    (0..files).for_each(|file| by_copies[copies(file)] += 1);
    let short = by_copies.iter().take(wanted).sum::<u64>().min(MOST_NAMED as u64) as usize;
    let short = names().enumerate().filter(|(file, _)| copies(*file) < wanted).take(short);
    Ok(Coverage { short: short.map(|(_, name)| name).collect(), by_copies })
}

impl Contents {
    /// `None` if nothing can be said for it.
    fn of(place: &Known<'_>, whole: &Manifest, survey: &Survey<'_>) -> Option<Self> {
        let (holding, archive) = (&place.holding, &survey.archive);
        let mut except = BTreeSet::from_iter(place.checks.bad.keys().cloned());
        // Beyond so many, not all the damage that was found has been remembered.
        if except.len() >= MOST_BAD || survey.remains.contains(&holding.address) {
            return None;
        }
        if let Ok(visit) = &place.visit {
            except.extend(visit.records.unfinished()?);
            let manifest = visit.manifest.clone().ok()?;
            return Some(Self { manifest, parts: Parts::default(), except });
        }
        if !holding.is_complete {
            except.extend(holding.lacking.clone()?);
        }
        let (theirs, ours) = (holding.generation, whole.generation());
        let steps = |from, to: u64| {
            archive.records.ancestry(from).take_while(move |step| step.value.id.number > to)
        };
        let manifest = match place.lineage {
            _ if theirs == ours => whole.clone(),
            Lineage::Follows => {
                let (steps, key) = (steps(ours, theirs.number).collect(), archive.request.key);
                let earlier = archive.records.go_back(whole, steps, &[key]).ok();
                earlier.filter(|earlier| earlier.generation() == theirs)?
            }
            Lineage::Ahead => {
                let steps = Vec::from_iter(steps(theirs, ours.number));
                let parent = steps.last()?.value.parent.as_ref()?;
                for line in steps.iter().flat_map(|step| step.dropped()) {
                    except.insert(line.ok()?.name);
                }
                Some(whole.clone()).filter(|_| parent.id == ours)?
            }
            Lineage::Forked | Lineage::GoneBack => return None,
        };
        Some(Self { manifest, parts: Parts::new(holding.parts.clone()), except })
    }

    /// Sets the flag of each file of `whole` whose content it has, under that name or an earlier one.
    fn mark(&self, whole: &Manifest, held: &mut [bool]) -> Result<(), Error> {
        let is_same = self.manifest.seal == whole.seal;
        if is_same && self.except.is_empty() && self.parts.names().is_empty() {
            held.fill(true);
            return Ok(());
        }
        let counts =
            |line: &Entry| self.parts.contains(&line.name) && !self.except.contains(&line.name);
        let theirs = self.manifest.entries().filter(|line| line.as_ref().map_or(true, counts));
        let (mut flags, mut elsewhere) = (held.iter_mut(), HashSet::new());
        for both in join(whole.entries(), theirs) {
            let (ours, theirs) = both?;
            let (ours, theirs) = (ours.as_ref().and_then(tags), theirs.as_ref().and_then(tags));
            if let Some(flag) = ours.and_then(|_| flags.next()) {
                *flag |= ours == theirs;
            }
            elsewhere.extend(theirs.filter(|_| ours != theirs).cloned());
        }
        if !elsewhere.is_empty() {
            let mut flags = held.iter_mut();
            for line in whole.entries() {
                if let Some((tags, flag)) = tags(&line?).and_then(|it| Some((it, flags.next()?))) {
                    *flag |= elsewhere.contains(tags);
                }
            }
        }
        Ok(())
    }
}
