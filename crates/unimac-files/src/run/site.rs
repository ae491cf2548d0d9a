//! A tree and the place of its manifest: finding both, reading the manifest, and replacing it.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::root::Root;
use crate::engine::report::Observer;
use crate::error::{Context, Error, ErrorKind, Flaw};
use crate::key::master::{MasterKey, is_key};
use crate::manifest::{self, Manifest, resembles_a_manifest};
use crate::model::escape::printable;
use crate::model::name::Name;
use crate::model::trouble::absent_as_none;
use crate::source::local::slot::LocalSlot;
use crate::source::local::spelling;
use crate::source::local::sys::Folder;
use crate::source::place::{MANIFEST, Place, folder_of, remote};
use crate::source::stream::StandardSlot;
use crate::source::{Holds, Slot};

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Read,
    /// Also the manifest.
    ReadFromDisk,
    /// A manifest on a standard stream is then to go to standard output.
    Write,
}

pub struct Site {
    pub data: Place,
    pub root: Root,
    pub is_tree: bool,
    pub manifest: Place,
    /// The manifest's own name in the tree, if it lies there.
    pub inside: Option<Name>,
    slot: Box<dyn Slot>,
    is_named: bool,
    /// The manifest's absolute path without links, if it has one.
    real: Option<PathBuf>,
}

impl Site {
    pub fn open(data: &Place, named: Option<&Place>, intent: Intent) -> Result<Self, Error> {
        Self::at(Root::open(data)?, data, named, intent)
    }

    pub fn at(
        root: Root,
        data: &Place,
        named: Option<&Place>,
        intent: Intent,
    ) -> Result<Self, Error> {
        let from_disk = intent == Intent::ReadFromDisk;
        let is_tree = match &root {
            Root::Remote(store) => {
                let found = absent_as_none(store.describe(&Name::default()));
                found.cannot("read", data)?.is_some_and(|(kind, _)| kind.is_dir())
            }
            root => root.folder().is_some(),
        };
        let manifest = named.cloned().unwrap_or_else(|| match data {
            Place::Path(path) if is_tree => path.join(MANIFEST).into(),
            Place::Path(path) => path.with_added_extension("unimac").into(),
            Place::Remote(store) if is_tree => remote(store.0.with_suffix(&format!("/{MANIFEST}"))),
            Place::Remote(store) => remote(store.0.with_suffix(".unimac")),
            Place::Standard => Place::Standard,
        });
        let local = |slot: LocalSlot| (slot.real.clone(), Box::new(slot) as Box<dyn Slot>);
        let opened = match (&manifest, named, &root) {
            (Place::Standard, ..) => {
                let is_input = intent != Intent::Write;
                let real = fs::canonicalize(if is_input { "/dev/stdin" } else { "/dev/stdout" });
                Ok((real.ok(), Box::new(StandardSlot { is_input }) as _))
            }
            (Place::Remote(store), ..) => store.0.slot().map(|slot| (None, slot)),
            (Place::Path(_), None, Root::Local(root)) if is_tree => {
                LocalSlot::usual(root.folder.clone(), &root.path, MANIFEST.as_bytes(), from_disk)
                    .map(local)
            }
            (Place::Path(path), None, _) => fs::canonicalize(folder_of(path)).and_then(|folder| {
                let name = path.file_name().unwrap_or_default().as_encoded_bytes();
                LocalSlot::usual(Arc::new(Folder::reach(&folder)?), &folder, name, from_disk)
                    .map(local)
            }),
            (Place::Path(path), Some(_), _) => LocalSlot::named(path, from_disk).map(local),
        };
        let (real, slot) = opened.cannot("read the manifest", &manifest)?;
        let inside = match (data, &manifest) {
            (Place::Remote(tree), Place::Remote(file)) => tree.name_of(file),
            _ => root
                .folder()
                .zip(real.as_deref())
                .and_then(|(tree, file)| spelling::name_within(tree, file)),
        };
        let (data, is_named) = (data.clone(), named.is_some());
        Ok(Self { data, root, is_tree, manifest, inside, slot, is_named, real })
    }

    /// What the state folder knows the data by, unless it is a stream.
    pub fn data_id(&self) -> Option<&[u8]> {
        match (&self.root, &self.data) {
            (Root::Local(root), _) => Some(root.path.as_os_str().as_encoded_bytes()),
            (_, Place::Remote(store)) => Some(store.0.url().as_bytes()),
            _ => None,
        }
    }

    /// What it knows the manifest's place by.
    pub fn manifest_id(&self) -> Option<&[u8]> {
        match &self.manifest {
            Place::Path(_) => Some(self.real.as_ref()?.as_os_str().as_encoded_bytes()),
            Place::Remote(store) => Some(store.0.url().as_bytes()),
            Place::Standard => None,
        }
    }

    pub fn base_name(&self) -> String {
        match (&self.root, &self.data) {
            (Root::Local(root), _) => {
                root.path.file_name().unwrap_or(root.path.as_os_str()).to_string_lossy().into()
            }
            (_, Place::Remote(store)) => {
                store.0.url().rsplit('/').next().unwrap_or_default().into()
            }
            _ => "stream".into(),
        }
    }

    /// Where the data is in `copy`. A single file goes into a folder under its own name.
    pub fn within(&self, copy: &Place) -> Place {
        match (copy, &self.root) {
            (Place::Path(folder), root) if !self.is_tree && folder.is_dir() => match root {
                Root::Local(root) => folder.join(root.path.file_name().unwrap_or_default()).into(),
                _ => folder.join(self.base_name()).into(),
            },
            _ => copy.clone(),
        }
    }

    /// The name in the tree of a file on this machine, if it is there.
    pub fn name_of(&self, path: &Path) -> Option<Name> {
        let Root::Local(root) = &self.root else { return None };
        spelling::name_within(&root.path, &spelling::resolved(path))
    }

    pub fn warn_if_inside(&self, key: &MasterKey, observer: &dyn Observer) {
        if let Some(file) = key.file().filter(|file| self.name_of(file).is_some()) {
            observer.warning(&format!(
                "the key {} is inside {}; whoever can read it there can forge the manifest",
                printable(file),
                self.data
            ));
        }
    }

    /// The manifest's usual name, if another manifest is in use.
    pub fn unused_usual_name(&self) -> Option<Name> {
        Name::parse(MANIFEST.as_bytes()).filter(|_| self.is_named && self.is_tree)
    }

    pub fn has_manifest(&self) -> bool {
        self.slot.holds() != Holds::Nothing
    }

    /// The manifest's bytes, and their number if that is known.
    pub fn input(&self) -> Result<(Box<dyn Read + '_>, Option<u64>), Error> {
        let place = &self.manifest;
        match self.slot.holds() {
            Holds::Nothing => Err(ErrorKind::NoManifest.because(format!("no manifest at {place}"))),
            Holds::Other => {
                Err(Flaw::Foreign.because(format!("the manifest {place} is not a regular file")))
            }
            Holds::File | Holds::Stream => self.slot.open().cannot("read the manifest", place),
        }
    }

    /// The manifest's bytes once more, if it is a file.
    pub fn input_again(&self) -> Option<Box<dyn Read + '_>> {
        Some((self.slot.holds() == Holds::File).then(|| self.slot.open().ok())??.0)
    }

    pub fn read_manifest(&self, key: &MasterKey) -> Result<Manifest, Error> {
        let (input, len) = self.input()?;
        manifest::open(input, len, key, &self.manifest)
    }

    fn refusal(&self, why: &str) -> Error {
        ErrorKind::ManifestPlace
            .because(format!("cannot write the manifest {}: {why}", self.manifest))
    }

    fn start(&self) -> Result<Vec<u8>, Error> {
        let mut start = Vec::with_capacity(8192);
        let read = self.input()?.0.take(4096).read_to_end(&mut start);
        read.cannot("read the manifest", &self.manifest).map(|_| start)
    }

    /// Refuses a place where a manifest would destroy the data or a key.
    pub fn check_target(&self, keys: &[&MasterKey]) -> Result<(), Error> {
        let data = if let Root::Local(root) = &self.root { Some(root.path.clone()) } else { None };
        let keys = keys.iter().filter_map(|key| fs::canonicalize(key.file()?).ok());
        let is_manifest =
            |path: PathBuf| self.real.as_ref().is_some_and(|real| spelling::is_same(real, &path));
        match self.slot.holds() {
            Holds::Stream => Err(self.refusal("it is not a regular file")),
            Holds::File if self.data == self.manifest || keys.chain(data).any(is_manifest) => {
                Err(self.refusal("that file is the data or a key"))
            }
            Holds::File if is_key(&zeroize::Zeroizing::new(self.start()?)) => {
                Err(self.refusal("that file is a key"))
            }
            _ => Ok(()),
        }
    }

    /// Sees to it that writing a manifest destroys nothing but a manifest. What has the very name
    /// that manifests are given may be one that is damaged beyond recognition, so it is moved aside.
    pub fn make_way(&mut self, observer: &dyn Observer) -> Result<(), Error> {
        if self.slot.holds() == Holds::File && resembles_a_manifest(&self.start()?) {
            return Ok(());
        }
        let is_spelt_as_ours = |real: &PathBuf| {
            real.file_name().is_some_and(|name| spelling::as_listed(folder_of(real), name) == name)
        };
        if self.is_named || !self.real.as_ref().is_some_and(is_spelt_as_ours) {
            return Err(self.refusal("that file is not a manifest, and is never replaced by one"));
        }
        let name = self.slot.set_aside().cannot("write the manifest", &self.manifest)?;
        let (place, name) = (&self.manifest, printable(&name));
        observer
            .warning(&format!("{place} does not look like a manifest, so it is kept as {name}"));
        Ok(())
    }

    pub fn check_writable(&self) -> Result<(), Error> {
        let checked = self.slot.check_writable().cannot("write the manifest", &self.manifest);
        checked.map_err(|error| error.with_kind(ErrorKind::ManifestPlace))
    }

    pub fn replace(&self, manifest: &Manifest) -> Result<(), Error> {
        let (mut text, len) = manifest.text();
        self.slot.replace(&mut text, len).cannot("write the manifest", &self.manifest)
    }
}
