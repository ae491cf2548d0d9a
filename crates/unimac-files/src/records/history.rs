//! How each generation came from the one before, and the way back.

use serde::{Deserialize, Serialize};

use super::Records;
use super::envelope::Record;
use super::folder::{FOLLOWS, HISTORY};
use super::identity::PlaceId;
use crate::error::{Error, ErrorKind};
use crate::key::Scheme;
use crate::key::master::MasterKey;
use crate::manifest::block::Blocks;
use crate::manifest::spool::Text;
use crate::manifest::undo::{Changes, rebuild, restored, undo_between};
use crate::manifest::{GenerationId, Layout, Manifest};
use crate::model::clock;
use crate::model::entry::Entry;
use crate::model::filter::Parts;
use crate::model::name::Name;
use crate::model::text::Id;

/// The record of one manifest. Its further lines are the way back to its parent.
#[derive(Serialize, Deserialize)]
pub struct HistoryRecord {
    pub id: GenerationId,
    pub created: String,
    /// Where it was made.
    pub machine: String,
    pub place: PlaceId,
    pub paths: u64,
    pub bytes: u64,
    pub changes: Changes,
    pub parent: Option<Parent>,
}

#[derive(Serialize, Deserialize)]
pub struct Parent {
    pub id: GenerationId,
    /// `None` if its manifest was not at hand, so that there is no way back to it.
    pub top: Option<Top>,
}

/// What a manifest has besides its entries.
#[derive(Serialize, Deserialize)]
pub struct Top {
    pub header: String,
    pub created: String,
    pub scheme: String,
    pub layout: Layout,
    pub paths: u64,
    pub bytes: u64,
}

/// What a manifest was made from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Nothing,
    Generation(&'a Manifest),
    /// A generation whose manifest is not at hand.
    Named(GenerationId),
}

fn short(seal: Id<32>) -> String {
    seal.to_string()[..16].into()
}

fn path_of(id: GenerationId) -> String {
    format!("{HISTORY}/{:06}-{}", id.number, short(id.seal))
}

/// A manifest that only follows a generation is no part of the history, and its record goes with it.
pub(super) fn path_for(manifest: &Manifest) -> String {
    match manifest.header.follows {
        Some(_) => format!("{FOLLOWS}/{}", short(Id(manifest.seal.unwrap_or_default()))),
        None => path_of(manifest.generation()),
    }
}

impl HistoryRecord {
    /// Whether its parent's tags are of `scheme`.
    pub fn parent_has(&self, scheme: Scheme) -> bool {
        self.parent
            .as_ref()
            .and_then(|parent| parent.top.as_ref())
            .is_some_and(|top| top.scheme == scheme.to_string())
    }
}

impl Record<HistoryRecord> {
    /// The lines of its parent that it has changed or removed.
    pub fn dropped(&self) -> impl Iterator<Item = Result<Entry, Error>> + use<> {
        let layout =
            self.value.parent.as_ref().and_then(|parent| Some(parent.top.as_ref()?.layout));
        Blocks::new(&self.lines).filter_map(move |block| match block.map(restored) {
            Ok(block) => Some(layout?.parse_block(&block?)),
            Err(error) => Some(Err(error)),
        })
    }
}

impl Records<'_> {
    fn step_at(&self, path: &str) -> Option<Record<HistoryRecord>> {
        // The state folder is the nearer of the two.
        self.folders().rev().find_map(|folder| self.load(folder, path))
    }

    /// The record of the generation `id`, and those of its ancestors, as far back as they go.
    pub fn ancestry(&self, id: GenerationId) -> impl Iterator<Item = Record<HistoryRecord>> {
        let mut next = Some(id);
        std::iter::from_fn(move || {
            let id = next.take()?;
            let step = self.step_at(&path_of(id)).filter(|step| step.value.id == id)?;
            next = step
                .value
                .parent
                .as_ref()
                .map(|parent| parent.id)
                .filter(|up| up.number < id.number);
            Some(step)
        })
    }

    /// Writes the record of `manifest`.
    pub(super) fn note_step(&self, manifest: &Manifest, origin: Origin<'_>) -> Result<(), Error> {
        let (lines, changes, parent) = match origin {
            Origin::Nothing => {
                (Text::default(), Changes { added: manifest.paths, ..Changes::default() }, None)
            }
            Origin::Named(id) => {
                (Text::default(), Changes::default(), Some(Parent { id, top: None }))
            }
            Origin::Generation(parent) => {
                let (lines, changes) = undo_between(parent, manifest)?;
                let top = Top {
                    header: parent.header_text()?,
                    created: parent.header.created.clone(),
                    scheme: parent.header.scheme().to_string(),
                    layout: Layout::of(&parent.header),
                    paths: parent.paths,
                    bytes: parent.bytes,
                };
                (lines, changes, Some(Parent { id: parent.generation(), top: Some(top) }))
            }
        };
        let step = HistoryRecord {
            id: manifest.generation(),
            created: manifest.header.created.clone(),
            machine: clock::machine(),
            place: self.id(),
            paths: manifest.paths,
            bytes: manifest.bytes,
            changes,
            parent,
        };
        let path = path_for(manifest);
        let text = self.envelope.seal(&path, &step, &lines)?;
        let is_shared = manifest.header.follows.is_none() || self.own.is_none();
        self.mirror
            .iter()
            .filter(|_| is_shared)
            .for_each(|mirror| _ = self.or_warn(mirror.write(&path, &text)));
        self.own.as_ref().map_or(Ok(()), |own| own.write(&path, &text))
    }

    /// Whether [`prepare`](Self::prepare) has been done for `manifest`, and its record is still good.
    pub fn is_prepared(&self, manifest: &Manifest) -> bool {
        self.step_at(&path_for(manifest)).is_some()
    }

    /// The generation that `manifest` is or follows, if the way to it has not been lost.
    pub fn generation_of(&self, manifest: &Manifest) -> Option<Manifest> {
        if manifest.header.follows.is_none() {
            return Some(manifest.clone());
        }
        let has_way = |step: &Record<HistoryRecord>| {
            step.value.parent.as_ref().is_some_and(|up| up.top.is_some())
        };
        let step = self.step_at(&path_for(manifest)).filter(has_way)?;
        self.or_warn(self.go_back(manifest, vec![step], &[self.envelope.key]))
    }

    /// The files that were chosen for a partial copy and that it lacks, unless they are too many.
    pub(super) fn lacking(&self, manifest: &Manifest) -> Option<Vec<Name>> {
        const MOST: usize = 1000;
        let step =
            (!manifest.header.is_complete()).then(|| self.step_at(&path_for(manifest)))??;
        step.value.parent.as_ref()?.top.as_ref()?;
        let chosen = Parts::new(manifest.header.parts().into());
        let is_lacking = |line: &Entry| line.kind.file().is_some() && chosen.contains(&line.name);
        let lines = step.dropped().filter(|line| line.as_ref().map_or(true, is_lacking));
        let names = lines.take(MOST + 1).map(|line| Some(line.ok()?.name));
        names.collect::<Option<Vec<_>>>().filter(|names| names.len() <= MOST)
    }

    /// The parent of the last of `steps`, the first of which is that of `manifest`. It is checked by
    /// its own seal, under one of `keys`.
    pub fn go_back(
        &self,
        manifest: &Manifest,
        steps: Vec<Record<HistoryRecord>>,
        keys: &[&MasterKey],
    ) -> Result<Manifest, Error> {
        let undos = Vec::from_iter(steps.iter().map(|step| step.lines.clone()));
        let parents =
            steps.into_iter().map(|step| step.value.parent.and_then(|p| Some((p.id, p.top?))));
        let Some((id, top)) =
            parents.collect::<Option<Vec<_>>>().and_then(|mut parents| parents.pop())
        else {
            return Err(
                ErrorKind::NotRecorded.because("the history has no way back to that generation")
            );
        };
        let key = keys.iter().find(|key| top.header.contains(&format!("\nkey-id {}\n", key.id())));
        let name = format!("of generation {}", id.number);
        rebuild(manifest, &undos, (&top.header, id.seal), key.unwrap_or(&self.envelope.key), &name)
    }
}
