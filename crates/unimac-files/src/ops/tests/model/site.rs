//! A place as its owner sees it, in memory or in a real folder.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::walk_all;
use crate::key::Chunk;
use crate::key::master::MasterKey;
use crate::model::entry::{Entry, Facts, Kind};
use crate::model::filter::Filter;
use crate::model::name::Name;
use crate::model::time::Time;
use crate::run::root::Root;
use crate::run::site::{self, Intent};
use crate::source::local::{Access, is_litter};
use crate::source::memory::Memory;
use crate::source::place::{MANIFEST, Place};
use crate::source::{Attributes, Over, Target, read_all};

pub struct Site {
    pub place: Place,
    pub store: Arc<dyn Target>,
    memory: Option<Memory>,
    _folder: Option<tempfile::TempDir>,
}

/// A life syncs thousands of times, which costs nothing in memory.
pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

pub fn name(path: &str) -> Name {
    Name::parse(path.as_bytes()).unwrap()
}

impl Site {
    pub fn in_memory(is_bucket: bool) -> Self {
        let memory = if is_bucket { Memory::bucket() } else { Memory::default() };
        Self {
            place: memory.place(),
            store: Arc::new(memory.clone()),
            memory: Some(memory),
            _folder: None,
        }
    }

    #[cfg_attr(not(unix), allow(dead_code))]
    pub fn in_folder() -> Self {
        let folder = scratch();
        let place = Place::from(folder.path());
        let store = Root::open(&place).unwrap().target(Access::default()).unwrap();
        Self { place, store, memory: None, _folder: Some(folder) }
    }

    /// The next run is killed after it has changed this place so many times.
    pub fn doom(&self, changes: u64) {
        self.memory.iter().for_each(|memory| memory.disk().changes_left = Some(changes));
    }

    pub fn revive(&self) {
        self.memory.iter().for_each(|memory| memory.disk().changes_left = None);
    }

    pub fn all(&self, enters_own_folder: bool) -> BTreeMap<Name, Kind<Facts>> {
        let (filter, mut all) = (
            Filter { manifest: Some(name(MANIFEST)), enters_own_folder, ..Filter::default() },
            BTreeMap::new(),
        );
        walk_all(&*self.store, &filter, |found| {
            _ = all.insert(found.name, found.described.unwrap().0)
        })
        .unwrap();
        all.retain(|name, _| !is_litter(name));
        all
    }

    pub fn read(&self, name: &Name, facts: &Facts) -> Vec<u8> {
        let mut bytes = Vec::new();
        read_all(&*self.store, name, facts, &mut bytes).map(|()| bytes).unwrap()
    }

    /// Those of its files, and of those that it has set aside.
    pub fn contents(&self) -> impl Iterator<Item = Vec<u8>> {
        let is_data =
            |path: &Name| !path.is_within(&name(".unimac")) || path.is_within(&name(".unimac/old"));
        self.all(true)
            .into_iter()
            .filter(move |(name, _)| is_data(name))
            .filter_map(|(name, kind)| Some(self.read(&name, kind.file()?)))
    }

    pub fn lines(&self, key: &MasterKey) -> BTreeMap<Name, Entry> {
        let manifest =
            site::Site::open(&self.place, None, Intent::Read).unwrap().read_manifest(key).ok();
        manifest
            .iter()
            .flat_map(|manifest| manifest.entries())
            .flatten()
            .map(|line| (line.name.clone(), line))
            .collect()
    }

    /// Whether it has paths that its manifest does not record.
    pub fn has_strangers(&self, key: &MasterKey) -> bool {
        let lines = self.lines(key);
        self.all(false).keys().any(|name| !lines.contains_key(name))
    }

    pub fn write(&self, name: &Name, bytes: &[u8], time: Option<Time>) {
        let mut draft = self.store.draft(name, bytes.len() as u64).unwrap();
        draft.write(Chunk::Data(bytes)).unwrap();
        let draft = draft.close(Attributes { time, mode: None }, &Over::Anything).unwrap();
        self.store.place(&draft, name).unwrap();
    }

    /// With all that is below it, drafts too.
    pub fn remove(&self, top: &Name) {
        let Ok((kind, _)) = self.store.describe(top) else { return };
        let children = if kind.is_dir() { self.store.list(top).unwrap() } else { Vec::new() };
        children.iter().for_each(|(child, _)| self.remove(&top.join(child)));
        self.store.remove(top, kind.is_dir()).unwrap();
    }

    pub fn lose_manifest(&self) {
        self.remove(&name(MANIFEST));
    }

    pub fn rename(&self, from: &Name, to: &Name) {
        if self.store.describe(from).unwrap().0.is_dir() {
            self.store.make_folder(to).unwrap();
            self.store
                .list(from)
                .unwrap()
                .iter()
                .for_each(|(child, _)| self.rename(&from.join(child), &to.join(child)));
            self.store.remove(from, true).unwrap();
        } else {
            self.store.rename(from, to).unwrap();
        }
    }
}
