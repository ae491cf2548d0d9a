//! Random lives of an archive, in which **what has rotted is never recorded unless it was named**.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::{Collector, PIECE, World};
use crate::engine::report::Verdict;
use crate::key::Chunk;
use crate::key::piece::PieceKey;
use crate::model::entry::{Entry, Kind, Tags};
use crate::model::name::Name;
use crate::ops::accept::{AcceptOptions, accept};
use crate::ops::scrub::{ScrubOptions, scrub};
use crate::ops::status::status;
use crate::ops::verify::verify;
use crate::run::archive::TreeOptions;
use crate::source::memory::File;

struct History {
    world: World,
    key: PieceKey,
    state: tempfile::TempDir,
    /// The tags of all that has rotted, and has not been let in.
    rotten: HashSet<Tags>,
}

impl History {
    fn new(seed: u64) -> Self {
        let world = World::new(seed);
        let key = PieceKey::new(&world.key, unimac::Algorithm::all()[0], PIECE as u64).unwrap();
        Self { world, key, state: tempfile::tempdir().unwrap(), rotten: HashSet::new() }
    }

    fn tags(&self, bytes: &[u8]) -> Tags {
        let mut pieces = self.key.start(bytes.len() as u64);
        pieces.update(Chunk::Data(bytes));
        pieces.finish()
    }

    fn lines(&self) -> BTreeMap<Name, Entry> {
        self.world
            .manifest()
            .entries()
            .map(Result::unwrap)
            .map(|entry| (entry.name.clone(), entry))
            .collect()
    }

    /// Rot can be known only of what was recorded with the time that it still has.
    fn rot(&mut self) {
        let (lines, before) = (self.lines(), self.world.tree.disk().nodes.clone());
        let Some(bytes) = self.world.rot() else { return };
        let nodes = self.world.tree.disk().nodes.clone();
        let (name, file) = before
            .iter()
            .find(|(name, kind)| nodes[name] != **kind)
            .map(|(n, k)| (n, k.file().unwrap()))
            .unwrap();
        let is_sealed = |entry: &Entry| {
            entry
                .kind
                .file()
                .is_some_and(|c| c.time == Some(file.time) && c.tags == self.tags(&file.bytes))
        };
        match lines.get(name).is_some_and(is_sealed)
            || lines.values().any(|e| is_sealed(e) && !nodes.contains_key(&e.name))
        {
            true => _ = self.rotten.insert(self.tags(&bytes)),
            false => self.world.tree.disk().nodes = before,
        }
    }

    fn change(&mut self) {
        let (lines, before) = (self.lines(), self.world.tree.disk().nodes.clone());
        match self.world.rng.u8(..12) {
            0..2 => self.world.add(),
            2 => self.world.edit(),
            3 => self.world.touch(),
            4..7 => return self.rot(),
            7 => self.world.delete(),
            _ => self.world.rename(|name| !lines.contains_key(name)),
        }
        // To touch a rotten file is to call its damage an edit.
        let is_touched = |file: &File| {
            self.rotten.contains(&self.tags(&file.bytes))
                && !before.values().any(|old| old.file() == Some(file))
        };
        if self.world.tree.disk().nodes.values().filter_map(Kind::file).any(is_touched) {
            self.world.tree.disk().nodes = before;
        }
    }

    fn accept(&mut self, seed: u64) {
        let only = self.world.pick(|_| true).filter(|_| self.world.rng.u8(..3) == 0);
        let rng = &mut self.world.rng;
        let paths = Vec::from_iter(only.iter().map(|name| PathBuf::from(name.to_string())));
        let tree = TreeOptions {
            only: paths,
            state: Some(self.state.path().into()),
            ..Default::default()
        };
        let (edited, missing, damaged) =
            (rng.bool(), rng.bool(), only.is_some() && rng.u8(..3) == 0);
        let options =
            AcceptOptions { tree, edited, missing, damaged, force: true, ..Default::default() };
        // A fifth of the runs are killed.
        let ear = Collector::new(if rng.u8(..5) == 0 { rng.u64(..40) } else { u64::MAX });
        let before = self.lines();
        let result = accept(&self.world.tree.place(), &self.world.key, &options, &ear);
        let (after, nodes) = (self.lines(), self.world.tree.disk().nodes.clone());
        assert!(result.is_ok() || after == before, "seed {seed}");

        let is_named = |name: &Name| only.as_ref().is_none_or(|only| name.is_within(only));
        for (name, entry) in after.iter().filter(|(name, entry)| before.get(name) != Some(entry)) {
            let (old, new) = (before.get(name), entry.kind.file());
            if let Some(new) = new.filter(|new| self.rotten.contains(&new.tags)) {
                assert!(damaged && is_named(name), "seed {seed}: the rot in {name} is recorded");
                self.rotten.remove(&new.tags);
            }
            // A line that is replaced has only a new time, or else its kind of change was accepted.
            let tags = |entry: &Entry| entry.kind.with(|content| Some(content.tags.clone()));
            let is_retimed = old.is_some_and(|old| tags(old) == tags(entry));
            assert!(
                old.is_none() || is_named(name) && (is_retimed || edited || damaged),
                "seed {seed}: {name}"
            );
            // It says what the tree says, or else is an old line that has moved with its file.
            let on_disk = nodes[name].with(|file| Some(self.tags(&file.bytes)));
            assert!(
                tags(entry) == on_disk || before.values().any(|old| old.kind == entry.kind),
                "seed {seed}: {name}"
            );
        }
        for (name, old) in before.iter().filter(|(name, _)| !after.contains_key(name)) {
            assert!(!nodes.contains_key(name), "seed {seed}: {name} is there");
            let lives_on = |old: &Tags| {
                after.values().any(|new| new.kind.file().is_some_and(|new| new.tags == *old))
            };
            let is_lost = old.kind.file().is_some_and(|old| !lives_on(&old.tags));
            assert!(
                !is_lost || missing || edited || damaged,
                "seed {seed}: the line of {name} is lost"
            );
        }
        if only.is_none() && result.is_ok_and(|report| report.verdict == Verdict::Intact) {
            let report =
                status(&self.world.tree.place(), &self.world.key, &Default::default(), &())
                    .unwrap();
            assert_eq!(report.verdict, Verdict::Intact, "seed {seed}");
        }
    }
}

#[test]
fn rot_is_never_recorded_and_no_line_changes_unasked() {
    for seed in 0..std::env::var("UNIMAC_HISTORIES").map_or(60, |count| count.parse().unwrap()) {
        let mut history = History::new(seed);
        for _ in 0..8 {
            (0..history.world.rng.usize(..5)).for_each(|_| history.change());
            history.accept(seed);
        }
        // So whatever is still rotten is still found.
        let World { tree, key, .. } = &history.world;
        let has_rot = tree
            .disk()
            .nodes
            .values()
            .filter_map(Kind::file)
            .any(|file| history.rotten.contains(&history.tags(&file.bytes)));
        assert!(
            !has_rot
                || verify(&tree.place(), key, &Default::default(), &()).unwrap().verdict
                    == Verdict::Differs
        );
    }
}

#[test]
fn scrubs_that_are_stopped_cover_every_piece_in_each_round() {
    for seed in 0..15 {
        let History { mut world, state, .. } = History::new(seed);
        let tree = TreeOptions { state: Some(state.path().into()), ..Default::default() };
        let pieces = |world: &World| -> HashSet<(Name, u64)> {
            let nodes = world.tree.disk().tree();
            let of = |(name, kind): (Name, Kind<File>)| {
                let len = kind.file().map_or(0, |file| file.bytes.len() as u64);
                (0..len).step_by(PIECE).map(move |offset| (name.clone(), offset))
            };
            nodes.into_iter().flat_map(of).collect()
        };
        for _round in 0..2 {
            // What is there at the start of the round and stays.
            let mut due = pieces(&world);
            loop {
                let bytes = Some(world.rng.u64(1..3 * PIECE as u64));
                let ear =
                    Collector::new(if world.rng.bool() { world.rng.u64(..30) } else { u64::MAX });
                world.tree.disk().reads.clear();
                let options = ScrubOptions { tree: tree.clone(), bytes, ..Default::default() };
                let result = scrub(&world.tree.place(), &world.key, &options, &ear);
                for (name, range) in &world.tree.disk().reads {
                    due.retain(|piece| piece.0 != *name || !range.contains(&piece.1));
                }
                if result.is_ok_and(|scrub| scrub.round_complete) {
                    break;
                }
                if world.rng.bool() {
                    world.add()
                } else {
                    world.delete()
                }
                let options = AcceptOptions { missing: true, force: true, ..Default::default() };
                assert_eq!(
                    accept(&world.tree.place(), &world.key, &options, &()).unwrap().verdict,
                    Verdict::Intact
                );
                let there = pieces(&world);
                due.retain(|piece| there.contains(piece));
            }
            assert_eq!(due, HashSet::new(), "seed {seed}");
        }
    }
}
