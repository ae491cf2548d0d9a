//! Listing a tree in the order of a manifest.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use crate::error::Context;
use crate::filter::Filter;
use crate::manifest::{Entry, Kind};
use crate::name::{MAX_DEPTH, below};
use crate::sys::{Child, Folder};
use crate::{Error, ErrorKind, Name, Place};

/// The data to tag or verify. Paths are absolute and free of links.
pub enum Root {
    Tree(Folder, PathBuf),
    File(PathBuf),
    Stream,
}

impl Root {
    pub fn open(data: &Place) -> Result<Self, Error> {
        let Place::Path(path) = data else { return Ok(Self::Stream) };
        let metadata = fs::metadata(path).cannot("read", data)?;
        if !metadata.is_dir() && !metadata.is_file() {
            return Err(
                ErrorKind::SpecialFile.because(format!("{data} is neither a file nor a folder"))
            );
        }
        let real = fs::canonicalize(path).cannot("read", data)?;
        Ok(if metadata.is_dir() {
            Self::Tree(Folder::open(&real).cannot("read", data)?, real)
        } else {
            Self::File(real)
        })
    }
}

/// Opens things in a tree. It keeps one folder open, the last one used, however deep that is.
pub struct Cursor<'a> {
    root: &'a Folder,
    here: Option<(Vec<u8>, Folder)>,
}

impl<'a> Cursor<'a> {
    pub fn new(root: &'a Folder) -> Self {
        Self { root, here: None }
    }

    fn folder(&mut self, path: &[u8]) -> io::Result<&Folder> {
        if path.is_empty() {
            return Ok(self.root);
        }
        let here = match self.here.take() {
            Some((at, folder)) if at == path => (at, folder),
            Some((at, folder)) => match below(path, &at) {
                Some(rest) => (path.into(), folder.descend(rest)?),
                None => (path.into(), self.root.descend(path)?),
            },
            None => (path.into(), self.root.descend(path)?),
        };
        Ok(&self.here.insert(here).1)
    }

    pub fn open_file(&mut self, name: &Name) -> io::Result<File> {
        let (parent, last) = name.split_last();
        self.folder(parent)?.open_file(last)
    }
}

/// What the walk found at a name.
pub struct Found {
    pub name: Name,
    /// Unless it could not even be described.
    pub entry: Option<(Kind<()>, Option<u16>)>,
    /// Why it could not be described, or why a folder could not be listed.
    pub error: Option<io::Error>,
}

impl Found {
    pub fn into_entry(self) -> Option<Entry<()>> {
        self.entry.map(|(kind, mode)| Entry { name: self.name, kind, mode })
    }
}

pub struct Walk<'a> {
    cursor: Option<Cursor<'a>>,
    filter: &'a Filter,
    modes: bool,
    /// The root, if it is a single file that has not been reported yet.
    file: Option<Found>,
    /// The folder being listed, and what is left of it and of each ancestor, last first.
    folder: Name,
    left: Vec<Vec<Child>>,
}

impl<'a> Walk<'a> {
    pub fn new(root: &'a Root, filter: &'a Filter, modes: bool) -> io::Result<Self> {
        let mut walk = Self {
            cursor: None,
            filter,
            modes,
            file: None,
            folder: Name::default(),
            left: Vec::new(),
        };
        let mode = match root {
            Root::Tree(folder, _) => {
                walk.cursor = Some(Cursor::new(folder));
                walk.enter(&Name::default())?;
                return Ok(walk);
            }
            Root::File(path) if modes => Some(crate::sys::mode(&fs::metadata(path)?)),
            Root::Stream if modes => {
                return Err(io::Error::other("a stream has no permission bits"));
            }
            _ => None,
        };
        walk.file =
            Some(Found { name: Name::default(), entry: Some((Kind::File(()), mode)), error: None });
        Ok(walk)
    }

    fn enter(&mut self, name: &Name) -> io::Result<()> {
        let cursor = self.cursor.as_mut().expect("only a tree has folders");
        let mut children = cursor.folder(name.as_bytes())?.list(self.modes)?;
        if self.left.len() == MAX_DEPTH && !children.is_empty() {
            return Err(io::Error::other(format!("the tree is more than {MAX_DEPTH} levels deep")));
        }
        children.sort_unstable_by(|a, b| b.0.cmp(&a.0));
        // A folder that changes while it is listed can give a name twice.
        children.dedup_by(|a, b| a.0 == b.0);
        self.left.push(children);
        self.folder = name.clone();
        Ok(())
    }
}

impl Iterator for Walk<'_> {
    type Item = Found;

    fn next(&mut self) -> Option<Found> {
        while let Some(children) = self.left.last_mut() {
            let Some((last, described)) = children.pop() else {
                self.left.pop();
                self.folder.pop();
                continue;
            };
            let name = self.folder.join(&last);
            let is_folder = matches!(described, Ok((Kind::Dir, _)));
            if !self.filter.visits(&name, described.is_ok().then_some(is_folder)) {
                continue;
            }
            let (entry, error) = match described {
                Ok(entry) => (Some(entry), if is_folder { self.enter(&name).err() } else { None }),
                Err(error) => (None, Some(error)),
            };
            if error.is_some() || self.filter.checks(&name) {
                return Some(Found { name, entry, error });
            }
        }
        self.file.take()
    }
}
