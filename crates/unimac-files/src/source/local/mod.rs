//! A folder or a file on this machine.

mod ahead;
mod change;
mod disk;
mod draft;
mod file;
mod opened;
mod reader;
mod refusal;
pub mod slot;
pub mod spelling;
mod storage;
pub mod sys;
mod target;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::fs;
use std::io;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::prelude::*;

#[cfg(test)]
pub use draft::draft_name;
pub use draft::{draft_of, is_litter};
pub use file::create_whole;
use reader::LocalReader;
use storage::Storages;
use sys::Folder;

use super::place::folder_of;
use super::pool::Pool;
use super::{Abilities, Child, Reader, Source};
use crate::model::entry::{Described, Kind};
use crate::model::name::{Name, below};

/// A folder's entries are described by several threads if it has this many, or if the first is slow.
const WIDE: usize = 4096;
const SLOW: Duration = Duration::from_micros(500);
/// From this length on, a path is found from the last folder that was listed, and not from the root.
const LONG_PATH: usize = 1024;

/// How to read a tree.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub follow_links: bool,
    pub from_disk: bool,
    pub threads: Option<NonZero<usize>>,
}

/// A tree that has been opened. It stays the same tree, whatever then happens to its path.
#[derive(Clone)]
pub struct Root {
    /// The tree, or the folder that holds the single file.
    pub folder: Arc<Folder>,
    /// The single file's name there.
    file: Option<Box<[u8]>>,
    /// Absolute, and free of links.
    pub path: PathBuf,
}

impl Root {
    /// `None` if `path` is neither a file nor a folder.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_dir() && !metadata.is_file() {
            return Ok(None);
        }
        let path = fs::canonicalize(path)?;
        let (folder, file) = match path.file_name().filter(|_| metadata.is_file()) {
            Some(name) => (Folder::reach(folder_of(&path))?, Some(name.as_encoded_bytes().into())),
            None => (Folder::open(&path)?, None),
        };
        Ok(Some(Self { folder: Arc::new(folder), file, path }))
    }

    /// A single file that need not be there.
    pub fn file(path: &Path) -> io::Result<Self> {
        let name = path.file_name().ok_or(io::ErrorKind::InvalidFilename)?;
        let folder = fs::canonicalize(folder_of(path))?;
        let file = Some(name.as_encoded_bytes().into());
        Ok(Self { folder: Arc::new(Folder::reach(&folder)?), file, path: folder.join(name) })
    }

    pub fn is_tree(&self) -> bool {
        self.file.is_none()
    }

    /// The path of the folder that holds `name`, and its last component.
    fn locate<'a>(&'a self, name: &'a Name) -> (&'a [u8], &'a [u8]) {
        let file = self.file.as_deref().filter(|_| name.is_root());
        file.map_or_else(|| name.split_last(), |file| (&[], file))
    }
}

/// The folder at `path` as a store that reads from the disk, and follows no link.
pub fn open_folder(path: &Path) -> io::Result<Box<dyn super::Target>> {
    let root = Root::open(path)?.filter(Root::is_tree).ok_or(io::ErrorKind::NotADirectory)?;
    Ok(Box::new(Local::new(root, Access { from_disk: true, ..Access::default() })))
}

pub struct Local {
    root: Root,
    access: Access,
    storages: Storages,
    readers: usize,
    max_readers: usize,
    describers: Pool,
    deep: Mutex<Cursor>,
    written: change::Written,
    /// The files whose times did not take.
    lost_times: AtomicU64,
}

impl Local {
    pub fn new(root: Root, access: Access) -> Self {
        let (storages, max_readers) = (Storages::new(&root.folder), sys::max_threads());
        let readers = access
            .threads
            .map_or_else(|| storages.root.readers(access.from_disk), NonZero::get)
            .min(1 << 16);
        let describers = Pool::new(readers.min(64));
        let (deep, written, lost_times) = Default::default();
        Self { root, access, storages, readers, max_readers, describers, deep, written, lost_times }
    }

    fn folder(&self, path: &[u8]) -> io::Result<Arc<Folder>> {
        match path.len() {
            ..LONG_PATH => Cursor::default().go(&self.root.folder, path).cloned(),
            _ => self.deep.lock().expect("no holder panics").go(&self.root.folder, path).cloned(),
        }
    }

    fn describe_in(&self, folder: &Folder, name: &[u8]) -> io::Result<Described> {
        match folder.describe(name)? {
            link @ (Kind::Link(_), _) if self.access.follow_links => {
                Ok(folder.describe_linked_file(name)?.unwrap_or(link))
            }
            described => Ok(described),
        }
    }

    fn describe_all(&self, folder: &Folder, mut names: Vec<Box<[u8]>>) -> Vec<Child> {
        let describe = |name: Box<[u8]>| {
            let described = self.describe_in(folder, &name);
            (name, described)
        };
        let (mut children, start) = (Vec::with_capacity(names.len()), Instant::now());
        children.extend(names.pop().map(describe));
        let is_worth_sharing = names.len()
            >= if self.storages.root.is_far || start.elapsed() > SLOW { 8 } else { WIDE };
        match is_worth_sharing.then(|| self.describers.get()).flatten() {
            Some(pool) => pool.install(|| {
                children.par_extend(names.into_par_iter().with_max_len(64).map(describe))
            }),
            None => children.extend(names.into_iter().map(describe)),
        }
        children
    }
}

impl Source for Local {
    fn abilities(&self) -> Abilities {
        Abilities {
            readers: self.readers,
            max_readers: self.max_readers,
            keeps_entries: true,
            seeks: true,
            prefers_long_reads: false,
            hides_drafts: true,
            cache_caveat: self.access.from_disk.then(|| self.storages.cache_caveat()).flatten(),
        }
    }

    fn describe(&self, name: &Name) -> io::Result<Described> {
        if name.is_root() && self.root.is_tree() {
            return Ok((Kind::Dir, None));
        }
        let (parent, last) = self.root.locate(name);
        self.describe_in(&*self.folder(parent)?, last)
    }

    fn list(&self, name: &Name) -> io::Result<Vec<Child>> {
        let folder = self.folder(name.as_bytes())?;
        Ok(self.describe_all(&folder, folder.names()?))
    }

    #[cfg(unix)]
    fn skim(&self, name: &Name) -> io::Result<Vec<Child>> {
        use crate::model::entry::Facts;

        if self.storages.root.is_far {
            return self.list(name);
        }
        let folder = self.folder(name.as_bytes())?;
        let (files, others): (Vec<_>, _) = folder.entries()?.into_iter().partition(|it| it.1);
        let mut children = self.describe_all(&folder, others.into_iter().map(|it| it.0).collect());
        let unasked = Facts { size: Facts::UNASKED_SIZE, ..Facts::default() };
        children
            .extend(files.into_iter().map(|it| (it.0, Ok((Kind::File(unasked.clone()), None)))));
        Ok(children)
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new(LocalReader::new(self))
    }
}

/// Finds folders in a tree. It keeps one open, the last one used, however deep that is.
#[derive(Default)]
struct Cursor(Option<(Vec<u8>, Arc<Folder>)>);

impl Cursor {
    fn go<'a>(&'a mut self, root: &'a Arc<Folder>, path: &[u8]) -> io::Result<&'a Arc<Folder>> {
        if path.is_empty() {
            return Ok(root);
        }
        let here = match self.0.take() {
            Some(here) if here.0 == path => here,
            here => {
                let nearby =
                    here.as_ref().and_then(|(at, folder)| Some((folder, below(path, at)?)));
                let (from, rest) = nearby.unwrap_or((root, path));
                (path.into(), Arc::new(from.descend(rest)?))
            }
        };
        Ok(&self.0.insert(here).1)
    }
}
