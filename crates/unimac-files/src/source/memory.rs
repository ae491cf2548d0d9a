//! A tree in memory, with faults on demand, for the tests of the engine.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use super::local::draft_name;
use super::place::{MANIFEST, Place, Store, remote};
use super::{
    Abilities, Attributes, Child, Draft, Fault, Holds, Over, Reader, Slot, Source, Take, Target,
    in_the_way, overtaken,
};
use crate::key::Chunk;
use crate::model::entry::{Described, Facts, Kind};
use crate::model::filter::OWN_FOLDER;
use crate::model::name::Name;
use crate::model::time::Time;
use crate::model::trouble::Trouble;

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub time: Time,
    /// The offset of a byte that cannot be read.
    pub bad_byte: Option<u64>,
    /// So many more reads will find it changed.
    pub restless: u32,
}

impl File {
    pub fn new(bytes: Vec<u8>, time: Time) -> Self {
        Self { bytes, time, bad_byte: None, restless: 0 }
    }
}

#[derive(Default)]
pub struct Disk {
    pub nodes: BTreeMap<Name, Kind<File>>,
    pub manifest: Option<Vec<u8>>,
    /// A folder that cannot be listed.
    pub closed: Option<Name>,
    /// Every read so far.
    pub reads: Vec<(Name, Range<u64>)>,
    /// The first bytes of each file that has been read from its start, whatever its name was.
    pub read_starts: Vec<[u8; 8]>,
    /// What is written has its first byte flipped.
    pub corrupts: bool,
    /// So has each of unimac's own files.
    pub spoils_puts: bool,
    /// Like a bucket, it keeps only files, with no times, and a draft is named as it is closed.
    pub is_bucket: bool,
    /// After so many more changes it takes none, which to the store is the same as a killed run.
    pub changes_left: Option<u64>,
    /// How many bytes have been written to drafts.
    pub written: u64,
}

impl Disk {
    /// Its nodes, without unimac's own folder.
    pub fn tree(&self) -> BTreeMap<Name, Kind<File>> {
        let own = Name::default().join(OWN_FOLDER.as_bytes());
        self.nodes
            .iter()
            .filter(|(name, _)| !name.is_within(&own))
            .map(|(a, b)| (a.clone(), b.clone()))
            .collect()
    }

    fn change(&mut self) -> io::Result<&mut Self> {
        let left = self.changes_left.map(|left| left.checked_sub(1));
        self.changes_left =
            left.map(|left| left.ok_or(Trouble::Away.error("killed"))).transpose()?;
        Ok(self)
    }

    /// The manifest is listed with no folder, but it can be described, renamed and removed.
    fn manifest_at(&self, name: &Name) -> Option<Kind<File>> {
        let text = self.manifest.as_ref().filter(|_| name.as_bytes() == MANIFEST.as_bytes())?;
        Some(Kind::File(File::new(text.clone(), Time { seconds: 0, nanos: 0 })))
    }

    fn describe(&self, name: &Name) -> io::Result<Described> {
        let has_keys = || self.below(name).next().is_some();
        let facts = |file: &File| {
            let time = Some(file.time).filter(|_| !self.is_bucket);
            Some(Facts { size: file.bytes.len() as u64, time, ..Facts::default() })
        };
        match self.nodes.get(name).or(self.manifest_at(name).as_ref()) {
            Some(node) => Ok((node.with(facts).unwrap(), None)),
            None if name.is_root() || self.is_bucket && has_keys() => Ok((Kind::Dir, None)),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn below<'a>(&'a self, folder: &'a Name) -> impl Iterator<Item = &'a Name> {
        let names = self.nodes.range(folder.clone()..).map(|(name, _)| name);
        names.take_while(|name| name.is_within(folder)).filter(move |name| *name != folder)
    }

    /// Fails unless the folder of `name` is there.
    fn insert(&mut self, name: &Name, node: Kind<File>) -> io::Result<()> {
        if !self.is_bucket && !self.describe(&name.parent())?.0.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        } else if self.nodes.get(name).is_some_and(Kind::is_dir) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        self.nodes.insert(name.clone(), node);
        Ok(())
    }
}

#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<Disk>>);

impl Memory {
    pub fn bucket() -> Self {
        Self(Arc::new(Mutex::new(Disk { is_bucket: true, ..Disk::default() })))
    }

    pub fn disk(&self) -> MutexGuard<'_, Disk> {
        self.0.lock().unwrap()
    }

    pub fn place(&self) -> Place {
        remote(Arc::new(At(self.clone(), format!("memory://{:p}", self.0))))
    }
}

impl Source for Memory {
    fn abilities(&self) -> Abilities {
        let is_disk = !self.disk().is_bucket;
        Abilities {
            readers: 3,
            max_readers: 8,
            keeps_entries: is_disk,
            hides_drafts: is_disk,
            seeks: true,
            prefers_long_reads: false,
            cache_caveat: None,
        }
    }

    fn describe(&self, name: &Name) -> io::Result<Described> {
        self.disk().describe(name)
    }

    fn list(&self, folder: &Name) -> io::Result<Vec<Child>> {
        let disk = self.disk();
        if disk.closed.as_ref() == Some(folder) {
            return Err(Trouble::Denied.error("Permission denied"));
        }
        if !disk.is_bucket {
            disk.describe(folder)?;
        }
        let depth = folder.components().count();
        let bases =
            BTreeSet::from_iter(disk.below(folder).filter_map(|name| name.components().nth(depth)));
        Ok(bases.into_iter().map(|base| (base.into(), disk.describe(&folder.join(base)))).collect())
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new(self.clone())
    }
}

impl Reader for Memory {
    fn read(
        &mut self,
        name: &Name,
        _: &Facts,
        range: Range<u64>,
        take: &mut Take<'_>,
    ) -> Result<(), Fault> {
        let mut disk = self.disk();
        disk.reads.extend(
            (!name.as_bytes().starts_with(OWN_FOLDER.as_bytes()))
                .then(|| (name.clone(), range.clone())),
        );
        let Some(Kind::File(file)) = disk.nodes.get_mut(name) else {
            return Err(Fault::File(io::ErrorKind::NotFound.into()));
        };
        if file.restless > 0 {
            file.restless -= 1;
            return Err(Fault::Changed);
        }
        let bad = file.bad_byte.filter(|bad| range.contains(bad));
        let bytes = file
            .bytes
            .get(range.start as usize..bad.unwrap_or(range.end) as usize)
            .ok_or(Fault::Changed)?
            .to_vec();
        disk.read_starts.extend(bytes.first_chunk().filter(|_| range.start == 0));
        drop(disk);
        bytes.chunks(50_000).try_for_each(|bytes| take(Chunk::Data(bytes)))?;
        bad.map_or(Ok(()), |_| Err(Fault::Bytes(Trouble::Broken.error("Input/output error"))))
    }
}

impl Target for Memory {
    fn draft(&self, name: &Name, _: u64) -> io::Result<Box<dyn Draft + '_>> {
        let own = name.parent().join(draft_name(name.base()).as_bytes());
        let draft = if self.disk().is_bucket { name.clone() } else { own };
        Ok(Box::new((self.clone(), draft, Vec::new())))
    }

    fn place(&self, draft: &Name, name: &Name) -> io::Result<()> {
        let mut disk = self.disk();
        let file = disk.change()?.nodes.remove(draft).ok_or(io::ErrorKind::NotFound)?;
        disk.insert(name, file)
    }

    fn rename(&self, from: &Name, to: &Name) -> io::Result<()> {
        self.preserve(from, to)?;
        let mut disk = self.disk();
        // In a bucket these are two steps.
        if disk.is_bucket { disk.change()? } else { &mut *disk }.nodes.remove(from);
        disk.manifest.take_if(|_| from.as_bytes() == MANIFEST.as_bytes());
        Ok(())
    }

    fn preserve(&self, name: &Name, to: &Name) -> io::Result<()> {
        let mut disk = self.disk();
        let node = disk.change()?.nodes.get(name).cloned().or_else(|| disk.manifest_at(name));
        let node = node.ok_or(io::ErrorKind::NotFound)?;
        if disk.nodes.contains_key(to) { Err(in_the_way()) } else { disk.insert(to, node) }
    }

    fn put(&self, name: &Name, text: &mut dyn Read, _: u64) -> io::Result<()> {
        let mut file = File::new(Vec::new(), Time { seconds: 0, nanos: 0 });
        text.read_to_end(&mut file.bytes)?;
        file.bytes.iter_mut().take(self.disk().spoils_puts.into()).for_each(|byte| *byte ^= 1);
        self.disk().change()?.insert(name, Kind::File(file))
    }

    fn disk(&self) -> Option<String> {
        Some(format!("{:p}", self.0))
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    fn remove(&self, name: &Name, is_folder: bool) -> io::Result<()> {
        let mut disk = self.disk();
        if disk.change()?.is_bucket && is_folder {
            return Ok(());
        } else if !disk.is_bucket && disk.below(name).next().is_some() {
            return Err(io::ErrorKind::DirectoryNotEmpty.into());
        }
        let manifest = disk.manifest.take_if(|_| name.as_bytes() == MANIFEST.as_bytes());
        disk.nodes
            .remove(name)
            .map(drop)
            .or(manifest.map(drop))
            .ok_or(io::ErrorKind::NotFound.into())
    }

    fn make_folder(&self, name: &Name) -> io::Result<()> {
        let mut disk = self.disk();
        match disk.nodes.get(name) {
            None => disk.change()?.insert(name, Kind::Dir),
            Some(Kind::Dir) => Ok(()),
            Some(_) => Err(in_the_way()),
        }
    }

    fn make_link(&self, name: &Name, target: &[u8]) -> io::Result<()> {
        self.disk().change()?.insert(name, Kind::Link(target.into()))
    }

    fn adjust(&self, name: &Name, attributes: Attributes) -> io::Result<()> {
        if let Some(Kind::File(file)) = self.disk().change()?.nodes.get_mut(name) {
            file.time = attributes.time.unwrap_or(file.time);
        }
        Ok(())
    }
}

impl Draft for (Memory, Name, Vec<u8>) {
    fn write(&mut self, chunk: Chunk<'_>) -> io::Result<()> {
        chunk.slices().for_each(|bytes| self.2.extend(bytes));
        Ok(())
    }

    fn close(self: Box<Self>, attributes: Attributes, over: &Over) -> io::Result<Name> {
        let (memory, name, mut bytes) = *self;
        let mut disk = memory.disk();
        if disk.is_bucket && matches!(over, Over::Nothing) && disk.nodes.contains_key(&name) {
            return Err(in_the_way());
        }
        disk.written += bytes.len() as u64;
        bytes.iter_mut().take(disk.corrupts.into()).for_each(|byte| *byte ^= 1);
        let time = attributes.time.unwrap_or(Time { seconds: 0, nanos: 0 });
        disk.change()?.insert(&name, Kind::File(File::new(bytes, time))).map(|()| name)
    }
}

struct At(Memory, String);

impl Store for At {
    fn url(&self) -> &str {
        &self.1
    }

    fn with_suffix(&self, suffix: &str) -> Arc<dyn Store> {
        Arc::new(Self(self.0.clone(), format!("{}{suffix}", self.1)))
    }

    fn tree(&self) -> io::Result<Arc<dyn Target>> {
        Ok(Arc::new(self.0.clone()))
    }

    fn slot(&self) -> io::Result<Box<dyn Slot>> {
        Ok(Box::new((self.0.clone(), self.0.disk().manifest.clone())))
    }
}

impl Slot for (Memory, Option<Vec<u8>>) {
    fn holds(&self) -> Holds {
        if self.1.is_some() { Holds::File } else { Holds::Nothing }
    }

    fn open(&self) -> io::Result<(Box<dyn Read + '_>, Option<u64>)> {
        Ok((Box::new(self.1.as_deref().unwrap_or_default()), None))
    }

    fn check_writable(&self) -> io::Result<()> {
        Ok(())
    }

    fn replace(&self, text: &mut dyn Read, _: u64) -> io::Result<()> {
        let mut disk = self.0.disk();
        if disk.change()?.manifest != self.1 {
            return Err(overtaken());
        }
        disk.manifest = Some(io::read_to_string(text)?.into());
        Ok(())
    }
}
