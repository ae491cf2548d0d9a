//! The place of a manifest on the far side.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use unimac_files::Name;
use unimac_files::internal::{Facts, Holds, Kind, Slot, Source, Trouble};

use super::reader::Chunks;
use super::tree::Tree;
use crate::names;
use crate::wire::{Change, Over};

pub struct Manifest {
    folder: Arc<Tree>,
    name: Name,
    /// What was there when the run began.
    found: Option<Kind<Facts>>,
}

impl Manifest {
    pub fn find(folder: Arc<Tree>, name: &str) -> io::Result<Self> {
        let name = names::join(&Name::default(), name.as_bytes())?;
        let found = match folder.describe(&name) {
            Err(error) if Trouble::of(&error) == Trouble::Absent => None,
            found => Some(found?.0),
        };
        Ok(Self { folder, name, found })
    }

    fn facts(&self) -> Option<&Facts> {
        self.found.as_ref()?.file()
    }
}

impl Slot for Manifest {
    fn holds(&self) -> Holds {
        match self.found {
            None => Holds::Nothing,
            Some(Kind::File(_)) => Holds::File,
            Some(_) => Holds::Other,
        }
    }

    fn open(&self) -> io::Result<(Box<dyn Read + '_>, Option<u64>)> {
        let facts = self.facts().ok_or(io::ErrorKind::NotFound)?;
        let chunks = Chunks::new(&self.folder, (&self.name, facts), 0..facts.size);
        Ok((Box::new(Text { chunks, unread: VecDeque::new() }), Some(facts.size)))
    }

    fn check_writable(&self) -> io::Result<()> {
        self.folder.make_root()?;
        // A name of its own, so that it spoils no draft of a run that is under way.
        let probe = names::join(&Name::default(), &[self.name.as_bytes(), b" probe"].concat())?;
        let begin = |[name]: [Name; 1]| Change::Write { name, offset: 0, zeros: 0, close: None };
        let begun = self.folder.start([&probe], &[], begin)?;
        let discarded = self.folder.start([&probe], &[], |[name]| Change::Discard(name))?;
        begun.done().and(discarded.done())
    }

    fn replace(&self, text: &mut dyn Read, len: u64) -> io::Result<()> {
        self.folder.put_over(&self.name, (text, len), Over::just(self.facts()))
    }
}

struct Text<'a> {
    chunks: Chunks<'a>,
    unread: VecDeque<u8>,
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            self.chunks.next(&mut |chunk| {
                chunk.slices().for_each(|bytes| self.unread.extend(bytes));
                Ok(())
            })?;
        }
        self.unread.read(buffer)
    }
}
