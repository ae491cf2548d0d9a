//! Asking for a tree's records before they are needed.

use std::io;

use unimac_files::Name;
use unimac_files::internal::{Child, Described, Facts, Kind, MANIFEST};

use super::tree::{SHORT_LISTING, Tree};
use crate::names::{self, OWN_FOLDER};
use crate::wire::{CHUNK, Question};

/// The folders that nearly every command looks into.
const USUAL: [&str; 5] =
    [".unimac", ".unimac/checks", ".unimac/history", ".unimac/follows", ".unimac/old-lists"];
/// The files that are fetched from a folder that nobody has listed yet, and from one that is listed.
const FEW: usize = 32;
const MANY: usize = 1024;
const MOST_BYTES: u64 = 2 << 20;

/// The manifest, `.unimac`, and the small things in that.
pub fn is_record(name: &Name) -> bool {
    let mut parts = names::components(name);
    match parts.next() {
        Some(OWN_FOLDER) => !matches!(parts.next(), Some(b"old" | b"parity")),
        first => first == Some(MANIFEST.as_bytes()),
    }
}

impl Tree {
    /// Gets in two round trips what would otherwise take dozens.
    pub(super) fn foresee_records(&self) -> io::Result<()> {
        let name = |path: &str| names::join(&Name::default(), path.as_bytes());
        let (own, manifest) = (name(USUAL[0])?, name(MANIFEST)?);
        self.recall(&Name::default(), Question::Birthmark)?;
        self.recall(&own, Question::Birthmark)?;
        self.recall(&own, Question::Describe)?;
        self.recall(&manifest, Question::Describe)?;
        for folder in USUAL {
            self.recall(&name(folder)?, |folder| Question::List { folder, most: SHORT_LISTING })?;
        }
        if let Ok((Kind::File(facts), _)) = self.describe_record(&manifest) {
            self.foresee_content(&manifest, &facts);
        }
        for folder in USUAL {
            _ = self.list_records(&name(folder)?, FEW);
        }
        Ok(())
    }

    fn foresee_content(&self, name: &Name, facts: &Facts) {
        if (1..=CHUNK as u64).contains(&facts.size) {
            _ = self.ask_for_bytes(name, facts, 0..facts.size);
        }
    }

    /// Lists a folder of records, and asks for its files if there are no more than `most`.
    fn list_records(&self, folder: &Name, most: usize) -> io::Result<Vec<Child>> {
        let (children, mut bytes) = (self.children(folder)?, 0_u64);
        for (name, found) in children.iter().filter(|_| children.len() <= most) {
            if let Ok((Kind::File(facts), _)) = found {
                bytes += facts.size.min(CHUNK as u64);
                if bytes <= MOST_BYTES {
                    self.foresee_content(&names::join(folder, name)?, facts);
                }
            }
        }
        Ok(children)
    }

    pub(super) fn list_all_records(&self, folder: &Name) -> io::Result<Vec<Child>> {
        self.list_records(folder, MANY)
    }

    /// One listing answers for all the names in a folder, also for those that it lacks.
    pub(super) fn describe_record(&self, name: &Name) -> io::Result<Described> {
        let (folder, last) = names::split(name);
        if !is_record(&folder) {
            return self.entry(&self.recall(name, Question::Describe)?);
        }
        let child = self.children(&folder)?.into_iter().find(|child| *child.0 == *last);
        child.map_or_else(|| Err(io::ErrorKind::NotFound.into()), |child| child.1)
    }
}
