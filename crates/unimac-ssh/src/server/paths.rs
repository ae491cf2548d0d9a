//! From the path of a URL to a folder that is open, and a name below it.
//!
//! This is the only code that a client can hand a path. All else takes a [`Name`], which has no `..`,
//! to a store that follows no link.

use std::io;
use std::path::{self, Component, Path, PathBuf};
use std::sync::OnceLock;

use unimac_files::internal::{Target, Trouble, open_folder, words_of};
use unimac_files::{Name, printable};

use crate::names;
use crate::wire::{Base, Reply};

const MOST_BASES: usize = 64;

pub struct Bases {
    /// The root as it was given, and without links. It is then the only base.
    root: Option<[PathBuf; 2]>,
    open: [OnceLock<(PathBuf, Box<dyn Target>)>; MOST_BASES],
}

impl Bases {
    pub fn new(root: Option<&Path>) -> io::Result<Self> {
        let mut bases = Self { root: None, open: [const { OnceLock::new() }; _] };
        if let Some(root) = root {
            let opened = root.canonicalize().and_then(|real| bases.add(&real).map(|_| real));
            let explain = |error| format!("cannot serve {}: {}", printable(root), words_of(&error));
            let real = opened.map_err(|error| io::Error::other(explain(error)))?;
            bases.root = Some([path::absolute(root)?, real]);
        }
        Ok(bases)
    }

    pub fn get(&self, base: Base) -> io::Result<&dyn Target> {
        let open = self.open.get(usize::from(base)).and_then(OnceLock::get);
        open.map(|(_, store)| &**store).ok_or_else(|| io::Error::other("no such folder is open"))
    }

    fn add(&self, folder: &Path) -> io::Result<Base> {
        let suits = |slot: &OnceLock<(PathBuf, _)>| slot.get().is_none_or(|open| open.0 == folder);
        let index = self.open.iter().position(suits);
        let index = index.ok_or_else(|| io::Error::other("too many folders are open"))?;
        if self.open[index].get().is_none() {
            _ = self.open[index].set((folder.into(), open_folder(folder)?));
        }
        Ok(index as Base)
    }

    pub fn open(&self, path: &str) -> io::Result<Reply> {
        let at_home =
            path.strip_prefix("/~").filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let at_home = at_home.map(|rest| Path::new(rest.trim_start_matches('/')));
        let (base, name) = match &self.root {
            Some(roots) => {
                let inside =
                    || roots.iter().find_map(|root| Path::new(path).strip_prefix(root).ok());
                let why = "the server allows only what is in its --root; a path that begins with /~/ starts there";
                (0, name_of(at_home.or_else(inside).ok_or_else(|| Trouble::Denied.error(why))?)?)
            }
            None => {
                let home = || std::env::home_dir().ok_or(io::ErrorKind::NotFound);
                let path =
                    at_home.map_or(Ok(path.into()), |rest| home().map(|home| home.join(rest)))?;
                let path = path.canonicalize().unwrap_or(path);
                let folder = path.ancestors().find(|folder| folder.is_dir());
                let folder = folder.ok_or(io::ErrorKind::NotFound)?;
                (self.add(folder)?, name_of(path.strip_prefix(folder).map_err(io::Error::other)?)?)
            }
        };
        let found = match self.get(base)?.describe(&name) {
            Err(error) if Trouble::of(&error) == Trouble::Absent => None,
            found => Some(found?.into()),
        };
        Ok(Reply::Opened { base, name, found })
    }
}

fn name_of(path: &Path) -> io::Result<Name> {
    path.components().try_fold(Name::default(), |name, component| match component {
        Component::Normal(component) => names::join(&name, component.as_encoded_bytes()),
        _ => Err(Trouble::Denied.error("a path may not have .. in it")),
    })
}
