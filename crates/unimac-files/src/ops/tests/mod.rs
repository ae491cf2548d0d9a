//! The commands on a tree in memory, against plain models, with seeded random trees and changes.

mod copying;
mod histories;
mod model;
mod parity;
mod reading;
mod verifying;
mod year;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;

use crate::engine::report::Observer;
use crate::key::master::MasterKey;
use crate::manifest::{self, Manifest};
use crate::model::entry::Kind;
use crate::model::finding::Finding;
use crate::model::name::Name;
use crate::model::time::Time;
use crate::ops::tag::{TagOptions, tag};
use crate::source::memory::{File, Memory};

const PIECE: usize = 64 << 10;

/// Keeps the findings, and cancels the run once it has been asked `patience` times.
struct Collector {
    findings: Mutex<Vec<Finding>>,
    patience: AtomicU64,
}

impl Collector {
    fn new(patience: u64) -> Self {
        Self { findings: Mutex::default(), patience: patience.into() }
    }
}

impl Observer for Collector {
    fn found(&self, finding: Finding) {
        self.findings.lock().unwrap().push(finding);
    }

    fn is_cancelled(&self) -> bool {
        self.patience.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err()
    }
}

/// A tree and a clock. Its few names and sizes make for many near misses.
struct World {
    rng: Rng,
    key: MasterKey,
    tree: Memory,
    clock: i64,
}

impl World {
    fn new(seed: u64) -> Self {
        let (rng, key) = (
            Rng::with_seed(seed),
            MasterKey::parse(format!("unimac-key-1:{seed:064}").as_bytes()).unwrap(),
        );
        let mut world = Self { rng, key, tree: Memory::default(), clock: 1000 };
        (0..world.rng.usize(1..25)).for_each(|_| world.add());
        let options = TagOptions { piece_size: Some(PIECE as u64), ..TagOptions::default() };
        assert!(tag(&world.tree.place(), &world.key, &options, &()).unwrap().written);
        world.tree.disk().reads.clear();
        world
    }

    fn manifest(&self) -> Manifest {
        manifest::open(self.tree.disk().manifest.as_deref().unwrap(), None, &self.key, &"m")
            .unwrap()
    }

    fn now(&mut self) -> Time {
        self.clock += 10;
        Time { seconds: self.clock, nanos: 123_456_789 }
    }

    fn pick(&mut self, wanted: impl Fn(&Kind<File>) -> bool) -> Option<Name> {
        let names = Vec::from_iter(
            self.tree.disk().tree().into_iter().filter(|node| wanted(&node.1)).map(|node| node.0),
        );
        self.rng.choice(names)
    }

    fn pick_file(&mut self) -> Option<Name> {
        self.pick(|kind| kind.file().is_some_and(|file| !file.bytes.is_empty()))
    }

    /// A name that is free, in a folder that is there.
    fn free_name(&mut self, base: Option<&[u8]>) -> Option<Name> {
        let folder = self.pick(Kind::is_dir).filter(|_| self.rng.u8(..4) > 0).unwrap_or_default();
        let own = self.rng.choice(["a", "a.b", "a b", "b", "c", "d", "e", "f"]).unwrap();
        Some(folder.join(base.unwrap_or(own.as_bytes())))
            .filter(|name| !self.tree.disk().nodes.contains_key(name))
    }

    fn content(&mut self) -> File {
        let mut bytes = vec![0; self.rng.choice([0, 9, 9, 9, 300, PIECE, 2 * PIECE + 1]).unwrap()];
        // A third of the files have twins.
        Rng::with_seed(if self.rng.u8(..3) == 0 { 0 } else { self.rng.u64(..) }).fill(&mut bytes);
        File { bytes, time: self.now(), bad_byte: None, restless: 0 }
    }

    fn add(&mut self) {
        let kind = match self.rng.u8(..10) {
            0..3 => Kind::Dir,
            3 => Kind::Link(vec![self.rng.u8(b'a'..b'd')]),
            _ => Kind::File(self.content()),
        };
        if let Some(name) = self.free_name(None) {
            self.tree.disk().nodes.insert(name, kind);
        }
    }

    fn with_file(&mut self, change: impl FnOnce(&mut File, &mut Rng)) {
        if let Some(name) = self.pick_file()
            && let Some(Kind::File(file)) = self.tree.disk().nodes.get_mut(&name)
        {
            change(file, &mut self.rng);
        }
    }

    fn edit(&mut self) {
        let new = self.content();
        self.with_file(|file, _| *file = new);
    }

    fn touch(&mut self) {
        let now = self.now();
        self.with_file(|file, _| file.time = now);
    }

    /// Returns the rotten bytes.
    fn rot(&mut self) -> Option<Vec<u8>> {
        let mut rotten = None;
        self.with_file(|file, rng| {
            let at = rng.usize(..file.bytes.len());
            file.bytes[at] ^= rng.u8(1..);
            rotten = Some(file.bytes.clone());
        });
        rotten
    }

    fn delete(&mut self) {
        if let Some(gone) = self.pick(|_| true) {
            self.tree.disk().nodes.retain(|name, _| !name.is_within(&gone));
        }
    }

    /// Moves a path with all that is below it, to a name for which `is_free` holds.
    fn rename(&mut self, is_free: impl Fn(&Name) -> bool) {
        let Some(from) = self.pick(|_| true) else { return };
        let base = self.rng.bool().then(|| from.base());
        let Some(to) = self.free_name(base).filter(|to| !to.is_within(&from) && is_free(to)) else {
            return;
        };
        let nodes = &mut self.tree.disk().nodes;
        let moved = Vec::from_iter(nodes.extract_if(.., |name, _| name.is_within(&from)));
        let rest = |name: &Name| {
            crate::model::name::below(name.as_bytes(), from.as_bytes()).unwrap().to_vec()
        };
        nodes.extend(moved.into_iter().map(|(name, kind)| (to.join(&rest(&name)), kind)));
    }
}
