//! Verified reads: files whose bytes are checked as they are read.

mod ahead;
mod file;

use std::ops::Range;
use std::sync::Arc;
use std::{fmt, io};

pub use file::TreeFile;

use crate::engine::Hasher;
use crate::error::{Error, ErrorKind, cannot};
use crate::key::Chunk;
use crate::key::master::MasterKey;
use crate::manifest::Header;
use crate::model::entry::{Content, Entry, Facts, Kind};
use crate::model::name::Name;
use crate::run::Run;
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::site::Intent;
use crate::source::buffer::{Buffer, CACHED};
use crate::source::local::sys;
use crate::source::place::Place;
use crate::source::{Fault, Source};

/// As many links in a row as Linux follows.
const MAX_LINKS: usize = 40;

/// A tagged tree whose files can be read with no trust in its storage.
///
/// It holds the manifest in memory, and is cheap to clone.
///
/// ```
/// # use unimac_files::{MasterKey, Name, Place, Tree, tag};
/// # let folder = tempfile::tempdir()?;
/// # std::fs::write(folder.path().join("notes.txt"), "hello")?;
/// # let (key, photos) = (MasterKey::generate()?, Place::from(folder.path()));
/// # tag(&photos, &key, &Default::default(), &())?;
/// let tree = Tree::new(&photos, &key, &Default::default())?;
/// let file = tree.open(&Name::new("notes.txt".into()).unwrap())?;
/// assert_eq!(std::io::read_to_string(file)?, "hello");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Tree(Arc<Shared>);

struct Shared {
    header: Header,
    entries: Vec<Entry>,
    source: Arc<dyn Source>,
    hasher: Hasher,
    piece_size: u64,
}

impl Tree {
    /// Checks the manifest's seal, and reads no file. With `only`, no other file can be opened.
    pub fn new(data: &Place, key: &MasterKey, options: &TreeOptions) -> Result<Self, Error> {
        let request = Request { key, options, observer: &() };
        let archive = Archive::open("a verified read", data, Intent::Read, request)?;
        let run = archive.run()?;
        let entries = run
            .manifest()
            .entries()
            .filter(|entry| !entry.as_ref().is_ok_and(|e| !run.filter.checks(&e.name)));
        let (entries, piece_size) = (entries.collect::<Result<_, _>>()?, run.piece_size());
        let Run { header, source, hasher, .. } = run;
        Ok(Self(Arc::new(Shared { header, entries, source, hasher, piece_size })))
    }

    /// What the manifest records besides its entries.
    pub fn header(&self) -> &Header {
        &self.0.header
    }

    /// The names of its files, in order.
    pub fn files(&self) -> impl Iterator<Item = &Name> {
        self.0.entries.iter().filter(|entry| entry.kind.file().is_some()).map(|entry| &entry.name)
    }

    /// Opens a recorded file. Recorded links are followed as the manifest has them, within the
    /// tree.
    pub fn open(&self, name: &Name) -> Result<TreeFile, Error> {
        let index = self.resolve(name).filter(|&index| self.0.entries[index].kind.file().is_some());
        let index = index.ok_or_else(|| {
            ErrorKind::NotRecorded.because(format!("the manifest has no file {name}"))
        })?;
        Ok(TreeFile::new(self.clone(), index, self.describe(self.file(index).0)?))
    }

    fn file(&self, index: usize) -> (&Name, &Content) {
        let Entry { name, kind, .. } = &self.0.entries[index];
        (name, kind.file().expect("only files are opened"))
    }

    fn find(&self, name: &Name) -> Option<usize> {
        self.0.entries.binary_search_by(|entry| entry.name.cmp(name)).ok()
    }

    fn resolve(&self, name: &Name) -> Option<usize> {
        let (mut here, mut left, mut links) =
            (Name::default(), Vec::from_iter(name.components()), 0);
        left.reverse();
        while let Some(component) = left.pop() {
            let next = match component {
                b"" | b"." => continue,
                b".." => Some(here.parent()).filter(|_| !here.is_root())?,
                component => here.join(component),
            };
            match self.find(&next).map(|index| &self.0.entries[index].kind) {
                Some(Kind::Link(target)) if target.starts_with(b"/") || links == MAX_LINKS => {
                    return None;
                }
                Some(Kind::Link(target)) => {
                    left.extend(target.rsplit(|&byte| byte == b'/'));
                    links += 1;
                }
                _ => here = next,
            }
        }
        self.find(&here)
    }

    fn describe(&self, name: &Name) -> Result<Facts, Error> {
        use io::ErrorKind::{NotADirectory, NotFound};

        match self.0.source.describe(name) {
            Ok((Kind::File(facts), _)) => Ok(facts),
            Err(error) if !matches!(error.kind(), NotFound | NotADirectory) => {
                Err(cannot("read", name, &error))
            }
            _ => Err(ErrorKind::Mismatch
                .because(format!("{name} is recorded, but is missing or no longer a file"))),
        }
    }

    /// Reads the piece that is `range` of a file into `buffer`, and says whether it is as recorded.
    fn fetch(
        &self,
        index: usize,
        facts: &Facts,
        range: &Range<u64>,
        buffer: &mut Buffer,
    ) -> Result<bool, Fault> {
        let Shared { source, hasher, piece_size, .. } = &*self.0;
        let ((name, content), len) = (self.file(index), range.end - range.start);
        if facts.size < range.end {
            return Ok(false);
        }
        if buffer.len() < len as usize {
            *buffer = Buffer::new(len as usize);
        }
        let piece = &mut buffer[..len as usize];
        let (mut reader, mut tags) =
            (source.reader(), hasher.piece_key().expect("the format is 2").start(len));
        if let Some(file) = reader.share(name, facts)? {
            // Each part is hashed as it arrives, while it is still in the CPU's cache.
            for (part, offset) in piece.chunks_mut(CACHED).zip(range.clone().step_by(CACHED)) {
                sys::read_exact_at(file, part, offset)?;
                tags.update(Chunk::Data(part));
            }
        } else {
            let mut room = piece;
            reader.read(name, facts, range.clone(), &mut |chunk| {
                chunk.slices().try_for_each(|bytes| {
                    let part = room.split_off_mut(..bytes.len()).ok_or(Fault::Changed)?;
                    part.copy_from_slice(bytes);
                    tags.update(Chunk::Data(part));
                    Ok(())
                })
            })?;
        }
        let number = (range.start / piece_size) as usize;
        Ok(Some(tags.finish().pieces()) == content.tags.pieces().get(number..=number))
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tree").field("header", self.header()).finish_non_exhaustive()
    }
}
