//! The disks of a household, the bays that they are plugged into, and the photos on them.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use crate::model::entry::Kind;
use crate::model::name::Name;
use crate::model::time::Time;
use crate::source::memory::{File, Memory};
use crate::source::place::{Place, Store, remote};
use crate::source::{Slot, Target};

pub const PHOTO: usize = 64;

/// Which disk is at each address. A `Remotes` is a plain function, so this cannot be a test's own.
static PLUGGED: Mutex<BTreeMap<String, Memory>> = Mutex::new(BTreeMap::new());

/// An address with a suffix, and whatever disk is there when it is opened.
struct MountPoint {
    address: String,
    url: String,
}

pub fn bay(address: &str) -> Place {
    remote(Arc::new(MountPoint { address: address.into(), url: address.into() }))
}

pub fn plug(address: &str, disk: Option<&Memory>) {
    let mut plugged = PLUGGED.lock().unwrap();
    plugged.remove(address);
    plugged.extend(disk.map(|disk| (address.into(), disk.clone())));
}

impl MountPoint {
    fn disk(&self) -> io::Result<Memory> {
        Ok(PLUGGED.lock().unwrap().get(&self.address).cloned().ok_or(io::ErrorKind::NotFound)?)
    }
}

impl Store for MountPoint {
    fn url(&self) -> &str {
        &self.url
    }

    fn with_suffix(&self, suffix: &str) -> Arc<dyn Store> {
        Arc::new(Self { address: self.address.clone(), url: format!("{}{suffix}", self.url) })
    }

    fn tree(&self) -> io::Result<Arc<dyn Target>> {
        Ok(Arc::new(self.disk()?))
    }

    fn slot(&self) -> io::Result<Box<dyn Slot>> {
        let disk = self.disk()?;
        let manifest = disk.disk().manifest.clone();
        Ok(Box::new((disk, manifest)))
    }
}

pub fn name(path: &str) -> Name {
    Name::parse(path.as_bytes()).unwrap()
}

/// It begins with its number, by which it is known under any name.
pub fn photo(number: u64) -> Vec<u8> {
    let mut bytes = vec![0; PHOTO];
    fastrand::Rng::with_seed(number).fill(&mut bytes);
    bytes[..8].copy_from_slice(&number.to_le_bytes());
    bytes
}

pub fn put(disk: &Memory, name: &Name, bytes: Vec<u8>, seconds: i64) {
    let nodes = &mut disk.disk().nodes;
    nodes.extend(name.folders().map(|folder| (folder, Kind::Dir)));
    nodes.insert(name.clone(), Kind::File(File::new(bytes, Time { seconds, nanos: 123_456_789 })));
}

pub fn files(disk: &Memory) -> BTreeMap<Name, Vec<u8>> {
    let nodes = disk.disk().tree().into_iter();
    nodes.filter_map(|(name, kind)| Some((name, kind.file()?.bytes.clone()))).collect()
}

pub fn rot(disk: &Memory, name: &Name) {
    let mut disk = disk.disk();
    let Some(Kind::File(file)) = disk.nodes.get_mut(name) else { panic!("{name} is no file") };
    file.bytes[PHOTO / 2] = file.bytes[PHOTO / 2].wrapping_add(1);
}
