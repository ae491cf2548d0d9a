//! A single file as a place that can be written to. It has no folder to hold a `.unimac`, so what it
//! sets aside goes into a folder beside it.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use super::far::{Awaited, Far};
use super::{Abilities, Attributes, Child, Draft, Fault, Over, Reader, Source, Take, Target};
use crate::key::Chunk;
use crate::key::challenge::Challenge;
use crate::model::entry::{Described, Facts};
use crate::model::filter::OWN_FOLDER;
use crate::model::name::{Name, below};

/// What that folder's name adds to the file's.
pub const LONE_FOLDER: &str = ".unimac.d";

pub struct Lone {
    /// The folder that holds the file.
    pub folder: Arc<dyn Target>,
    pub file: Name,
}

impl Lone {
    /// What `name` is called in the folder. A draft has one name in both.
    fn real(&self, name: &Name) -> Name {
        match below(name.as_bytes(), OWN_FOLDER.as_bytes()) {
            Some(rest) => Name::default()
                .join(&[self.file.as_bytes(), LONE_FOLDER.as_bytes()].concat())
                .join(rest),
            None if name.is_root() => self.file.clone(),
            None => name.clone(),
        }
    }
}

impl Source for Lone {
    fn abilities(&self) -> Abilities {
        self.folder.abilities()
    }

    fn describe(&self, name: &Name) -> io::Result<Described> {
        self.folder.describe(&self.real(name))
    }

    fn list(&self, folder: &Name) -> io::Result<Vec<Child>> {
        self.folder.list(&self.real(folder))
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new((self, self.folder.reader()))
    }

    fn far(&self) -> Option<&dyn Far> {
        self.folder.far().map(|_| self as _)
    }
}

const IS_FAR: &str = "it is offered as far only if its folder is";

impl Far for Lone {
    fn challenge(
        &self,
        (name, facts): (&Name, &Facts),
        range: Range<u64>,
        piece_size: u64,
        challenge: Challenge,
    ) -> Awaited<'_> {
        let far = self.folder.far().expect(IS_FAR);
        far.challenge((&self.real(name), facts), range, piece_size, challenge)
    }

    fn read_back(&self, drafts: &[&Name]) -> Vec<io::Result<bool>> {
        self.folder.far().expect(IS_FAR).read_back(drafts)
    }

    fn rename_all(&self, moves: &[(&Name, &Name)]) -> Vec<io::Result<()>> {
        moves.iter().map(|(from, to)| self.rename(from, to)).collect()
    }

    /// A single file has no lines for folders.
    fn make_folders(&self, folders: &[(&Name, Option<u16>)]) -> Vec<io::Result<()>> {
        folders.iter().map(|(name, _)| self.make_folder(name)).collect()
    }
}

impl Reader for (&Lone, Box<dyn Reader + '_>) {
    fn read(
        &mut self,
        name: &Name,
        facts: &Facts,
        range: Range<u64>,
        take: &mut Take<'_>,
    ) -> Result<(), Fault> {
        self.1.read(&self.0.real(name), facts, range, take)
    }

    fn confirm(&mut self, facts: &Facts) -> Result<(), Fault> {
        self.1.confirm(facts)
    }

    fn attributes(&mut self, name: &Name) -> io::Result<Attributes> {
        self.1.attributes(&self.0.real(name))
    }
}

impl Target for Lone {
    fn draft(&self, name: &Name, size: u64) -> io::Result<Box<dyn Draft + '_>> {
        Ok(Box::new((self, self.folder.draft(&self.real(name), size)?)))
    }

    fn place(&self, draft: &Name, name: &Name) -> io::Result<()> {
        self.folder.place(&self.real(draft), &self.real(name))
    }

    fn rename(&self, from: &Name, to: &Name) -> io::Result<()> {
        self.folder.rename(&self.real(from), &self.real(to))
    }

    fn preserve(&self, name: &Name, to: &Name) -> io::Result<()> {
        self.folder.preserve(&self.real(name), &self.real(to))
    }

    fn put(&self, name: &Name, text: &mut dyn Read, len: u64) -> io::Result<()> {
        self.folder.put(&self.real(name), text, len)
    }

    fn is_cold(&self, name: &Name) -> bool {
        self.folder.is_cold(&self.real(name))
    }

    fn lost_times(&self) -> u64 {
        self.folder.lost_times()
    }

    fn sync(&self) -> io::Result<()> {
        self.folder.sync()
    }

    fn remove(&self, name: &Name, is_folder: bool) -> io::Result<()> {
        self.folder.remove(&self.real(name), is_folder)
    }

    fn make_folder(&self, name: &Name) -> io::Result<()> {
        self.folder.make_folder(&self.real(name))
    }

    fn adjust(&self, name: &Name, attributes: Attributes) -> io::Result<()> {
        self.folder.adjust(&self.real(name), attributes)
    }
}

impl Draft for (&Lone, Box<dyn Draft + '_>) {
    fn announce(&mut self, attributes: Attributes) {
        self.1.announce(attributes);
    }

    fn write(&mut self, chunk: Chunk<'_>) -> io::Result<()> {
        self.1.write(chunk)
    }

    fn close(self: Box<Self>, attributes: Attributes, over: &Over) -> io::Result<Name> {
        let (lone, draft) = *self;
        Ok(Some(draft.close(attributes, over)?)
            .filter(|name| *name != lone.file)
            .unwrap_or_default())
    }
}
