//! Spare manifests, from which `repair` restores one that is damaged or gone.

use super::Records;
use super::folder::{RecordFolder, SPARE};
use super::identity::PlaceId;
use crate::key::Chunk;
use crate::manifest::spool::IN_MEMORY;
use crate::manifest::{self, Manifest};
use crate::model::entry::Kind;

/// A manifest's last line, its seal, lies within so many bytes of its end.
const ENDING: u64 = 128;

impl Records<'_> {
    fn spare_paths(&self, id: PlaceId) -> impl Iterator<Item = (&RecordFolder, String)> {
        let own = self.own.iter().map(|own| (own, SPARE.into()));
        own.chain(self.mirror.iter().map(move |mirror| (mirror, format!("{SPARE}-{id}"))))
    }

    /// The state folder gets a large one only if the place cannot have it.
    pub(super) fn keep_spares(&self, manifest: &Manifest) {
        let text = manifest.text();
        let is_small = text.len() <= IN_MEMORY as u64;
        let mut is_kept = false;
        for (folder, path) in self.spare_paths(self.id()) {
            let written = match is_kept && !is_small {
                true => folder.remove(&path),
                false if has_ending_of(folder, &path, manifest) => Ok(()),
                false => folder.write(&path, &text),
            };
            is_kept = self.or_warn(written).is_some();
        }
    }

    /// The good spares of the manifest, with where they are. The state folder knows this place as `id`.
    pub fn spares(&self, id: PlaceId) -> impl Iterator<Item = (Manifest, String)> {
        let spares = self.spare_paths(id).filter_map(|(folder, path)| {
            let spare =
                manifest::open(folder.read(&path).ok()??.reader(), None, self.envelope.key, &"")
                    .ok()?;
            Some((spare, folder.shown(&path)))
        });
        spares.filter(|(spare, _)| spare.header.tree == self.envelope.tree)
    }
}

/// Whether the file has the manifest's length and seal. An audit looks at the rest.
fn has_ending_of(folder: &RecordFolder, path: &str, manifest: &Manifest) -> bool {
    let (name, text) = (folder.name(path), manifest.text());
    let Ok((Kind::File(facts), _)) = folder.target.describe(&name) else { return false };
    let (range, mut ending) = (text.len().saturating_sub(ENDING)..text.len(), Vec::<u8>::new());
    let mut take = |chunk: Chunk<'_>| {
        chunk.slices().for_each(|bytes| ending.extend(bytes));
        Ok(())
    };
    facts.size == text.len()
        && folder.target.reader().read(&name, &facts, range.clone(), &mut take).is_ok()
        && text.part(range).to_vec().is_ok_and(|ours| ours == ending)
}
