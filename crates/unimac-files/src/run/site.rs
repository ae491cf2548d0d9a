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
use crate::model::filter::OWN_FOLDER;
use crate::model::name::Name;
use crate::model::trouble::{Trouble, absent_as_none};
use crate::records::envelope::Envelope;
use crate::records::folder::RecordFolder;
use crate::records::identity::Here;
use crate::records::old::{Item, SetAside};
use crate::source::absent::Absent;
use crate::source::local::Access;
use crate::source::local::slot::LocalSlot;
use crate::source::local::spelling;
use crate::source::local::sys::Folder;
use crate::source::lone::Lone;
use crate::source::place::{Address, MANIFEST, Place, folder_of, remote};
use crate::source::stream::StandardSlot;
use crate::source::{Holds, Lock, Slot, Target};

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Read,
    /// The files and the manifest, and not from the system's cache.
    ReadFromDisk,
    /// A manifest on a standard stream is then to go to standard output.
    Write,
    /// The manifest is gone through several times, and written anew.
    Edit,
}

impl Intent {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Edit)
    }
}

pub struct Site {
    pub data: Place,
    pub root: Root,
    pub is_tree: bool,
    pub intent: Intent,
    pub manifest: Place,
    /// The manifest's own name in the tree, if it lies there.
    pub inside: Option<Name>,
    slot: Box<dyn Slot>,
    lock: Option<Lock>,
    is_named: bool,
    /// The manifest's absolute path without links, if it has one.
    real: Option<PathBuf>,
}

impl Site {
    pub fn open(data: &Place, named: Option<&Place>, intent: Intent) -> Result<Self, Error> {
        Self::at(Root::open(data)?, data, named, intent)
    }

    /// A tree with its manifest in the usual place, that is about to be written to.
    pub fn locked(data: &Place) -> Result<Self, Error> {
        let mut site = Self::open(data, None, Intent::Write)?;
        site.lock().map(|()| site)
    }

    /// A folder that a dry run would have made.
    pub fn absent(data: &Place) -> Result<Self, Error> {
        let manifest =
            if let Place::Path(path) = data { path.join(MANIFEST).into() } else { data.clone() };
        let (root, slot, inside) =
            (Root::Remote(Arc::new(Absent)), Box::new(Absent), Name::parse(MANIFEST.as_bytes()));
        let (data, intent) = (data.clone(), Intent::Read);
        Ok(Self {
            data,
            root,
            is_tree: true,
            intent,
            manifest,
            inside,
            slot,
            lock: None,
            is_named: false,
            real: None,
        })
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
        Ok(Self { data, root, is_tree, intent, manifest, inside, slot, lock: None, is_named, real })
    }

    /// Looks anew at what is in the manifest's place.
    fn reopen(&mut self) -> Result<(), Error> {
        let root = std::mem::replace(&mut self.root, Root::Stream);
        let anew = Self::at(
            root,
            &self.data,
            Some(&self.manifest).filter(|_| self.is_named),
            self.intent,
        )?;
        *self = Self { lock: self.lock.take(), ..anew };
        Ok(())
    }

    /// Keeps other runs from writing to the place, if it has a `.unimac`, for as long as this lasts.
    pub fn lock(&mut self) -> Result<(), Error> {
        let tree =
            self.root.target(Access::default()).filter(|_| self.is_tree && self.lock.is_none());
        match tree.map(|tree| tree.lock(&Name::default().join(OWN_FOLDER.as_bytes()))) {
            Some(Ok(Some(lock))) => {
                self.lock = Some(lock);
                // Whoever had the lock may have written a manifest.
                self.reopen()
            }
            Some(Err(error)) if Trouble::of(&error) == Trouble::Taken => {
                Err(ErrorKind::Io.because(format!("another run is writing to {}", self.data)))
            }
            _ => Ok(()),
        }
    }

    /// Sets aside a manifest that is not to be built on, or whatever is in its place.
    pub fn discard_manifest(
        &mut self,
        envelope: Envelope<'_>,
        observer: &dyn Observer,
    ) -> Result<(), Error> {
        self.demand_replaceable()?;
        let is_file = self.slot.holds() == Holds::File;
        let Some(folder) = self.own_folder().filter(|_| is_file) else {
            return self.keep_beside(observer);
        };
        let name = Name::default().join(MANIFEST.as_bytes());
        let facts = folder.target.describe(&name).cannot("read", &self.manifest)?.0.file().cloned();
        let (size, time) =
            (facts.as_ref().map(|facts| facts.size), facts.and_then(|facts| facts.time));
        let aside = SetAside::new(folder, None)?;
        aside.write_list(
            envelope,
            [Item { name: name.clone(), size, time, tags: None, recorded: None }].into_iter(),
        )?;
        aside.take(&name).cannot("set aside", &self.manifest)?;
        observer.note(&format!(
            "the manifest that was in {} is kept in {}",
            self.data,
            aside.shown()
        ));
        self.reopen()
    }

    /// Unless the data is a stream.
    pub fn address(&self) -> Option<Address> {
        match (&self.root, &self.data) {
            (Root::Local(root), _) => Some(Address::new(&root.path)),
            (Root::Remote(_), Place::Remote(store)) => Some(Address::new(store.0.url())),
            _ => None,
        }
    }

    /// Unless the manifest is a stream.
    pub fn here(&self) -> Option<Here> {
        let manifest = match &self.manifest {
            Place::Path(_) => Address::new(self.real.as_ref()?),
            Place::Remote(store) => Address::new(store.0.url()),
            Place::Standard => return None,
        };
        let mut folders = self.root.folder().into_iter().flat_map(Path::ancestors);
        let mount =
            folders.find(|folder| folder.parent().is_some() && spelling::is_mount_point(folder));
        let tree = self.root.target(Access::default()).filter(|_| self.is_tree);
        Some(Here {
            address: self.address().unwrap_or_else(|| manifest.clone()),
            manifest,
            mount: mount.map(Address::new),
            birthmark: tree.and_then(|tree| tree.birthmark(&Name::default())),
        })
    }

    /// Whether the manifest is the tree's own `MANIFEST.unimac`.
    pub fn has_usual_manifest(&self) -> bool {
        self.inside.as_ref().is_some_and(|name| name.as_bytes() == MANIFEST.as_bytes())
    }

    /// The tree's `.unimac`, unless it is a single file or its manifest is kept elsewhere.
    pub fn own_folder(&self) -> Option<RecordFolder> {
        let has_one = self.is_tree && self.has_usual_manifest();
        let tree = self.root.target(Access::default()).filter(|_| has_one)?;
        Some(RecordFolder::in_tree(tree, self.data.to_string()))
    }

    /// For a command that needs the name `.unimac`.
    pub fn refuse_users_folder(manifest: &Manifest, data: &Place) -> Result<(), Error> {
        let why = format!(
            "unimac needs the name {OWN_FOLDER} for its records, and {data} has a {OWN_FOLDER} of yours"
        );
        let refusal =
            || ErrorKind::Usage.because(format!("{why}; rename that, and run `unimac accept`"));
        if manifest.has_own_folder { Err(refusal()) } else { Ok(()) }
    }

    /// The place as something to write to, with the folder in which it sets files aside. It reads
    /// from the disk.
    pub fn to_write(&self, manifest: Option<&Manifest>) -> Result<RecordFolder, Error> {
        let data = &self.data;
        manifest.iter().try_for_each(|manifest| Self::refuse_users_folder(manifest, data))?;
        let follow_links = manifest.is_some_and(|manifest| manifest.header.follow_links);
        let access = Access { from_disk: true, follow_links, threads: None };
        let lone = |folder: Place, file: &[u8]| {
            let folder = Root::open(&folder)?.target(access).expect("it is no stream");
            Ok::<Arc<dyn Target>, Error>(Arc::new(Lone {
                folder,
                file: Name::default().join(file),
            }))
        };
        let target = match (&self.root, data) {
            (Root::Local(root), _) if !self.is_tree => lone(
                folder_of(&root.path).into(),
                root.path.file_name().unwrap_or_default().as_encoded_bytes(),
            )?,
            (_, Place::Remote(store)) if !self.is_tree && store.0.parent().is_some() => {
                lone(remote(store.0.parent().expect("it has one")), self.base_name().as_bytes())?
            }
            (root, _) => root
                .target(access)
                .ok_or_else(|| ErrorKind::Usage.because("a stream cannot be written to"))?,
        };
        Ok(RecordFolder::in_tree(target, data.to_string()))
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
        match self.intent {
            Intent::Edit => manifest::open_to_edit(input, len, key, &self.manifest),
            _ => manifest::open(input, len, key, &self.manifest),
        }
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

    /// Refuses to put a manifest in the place of anything but a manifest. What has the very name that
    /// manifests are given may be one that is damaged beyond recognition.
    pub fn demand_replaceable(&self) -> Result<(), Error> {
        let is_spelt_as_ours = |real: &PathBuf| {
            real.file_name().is_some_and(|name| spelling::as_listed(folder_of(real), name) == name)
        };
        let is_in_usual_place = !self.is_named && self.real.as_ref().is_none_or(is_spelt_as_ours);
        match is_in_usual_place
            || self.slot.holds() == Holds::File && resembles_a_manifest(&self.start()?)
        {
            true => Ok(()),
            false => Err(self.refusal("that file is not a manifest, and is never replaced by one")),
        }
    }

    /// Gives what is in the manifest's place another name beside it.
    fn keep_beside(&mut self, observer: &dyn Observer) -> Result<(), Error> {
        let name = self.slot.set_aside().cannot("write the manifest", &self.manifest)?;
        let (place, name) = (&self.manifest, printable(&name));
        observer.note(&format!("what was at {place} is kept as {name}"));
        Ok(())
    }

    pub fn check_writable(&self) -> Result<(), Error> {
        let checked = self.slot.check_writable().cannot("write the manifest", &self.manifest);
        checked.map_err(|error| error.with_kind(ErrorKind::ManifestPlace))
    }

    pub fn replace(&self, manifest: &Manifest) -> Result<(), Error> {
        let text = manifest.text();
        self.slot
            .replace(&mut text.clone(), text.len())
            .cannot("write the manifest", &self.manifest)
    }
}
