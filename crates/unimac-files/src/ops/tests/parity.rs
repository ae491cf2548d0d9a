//! Parity on a tree in memory. Groups have 256 KiB here, and shards 4 KiB.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;

use super::{Collector, PIECE};
use crate::engine::report::Verdict::{self, Differs, Intact};
use crate::key::master::MasterKey;
use crate::model::entry::Kind;
use crate::model::finding::Finding;
use crate::model::name::Name;
use crate::model::time::Time;
use crate::ops::accept::{AcceptOptions, accept};
use crate::ops::copy::copy;
use crate::ops::parity::{ParityOptions, ParityReport, parity, parity_state};
use crate::ops::repair::repair;
use crate::ops::restore::{When, restore};
use crate::ops::scrub::{ScrubOptions, scrub};
use crate::ops::tag::{TagOptions, tag};
use crate::ops::verify::verify;
use crate::parity::coverage::ParityState;
use crate::source::memory::{File, Memory};

const KIB: usize = 1 << 10;
/// Twelve make two groups, each of which has 15 recovery shards at 20%.
const PHOTO: usize = 50_000;

fn name(path: &str) -> Name {
    Name::parse(path.as_bytes()).unwrap()
}

fn key(number: u8) -> MasterKey {
    MasterKey::parse(format!("unimac-key-1:{number:064}").as_bytes()).unwrap()
}

fn tagging<'a>(parity: Option<u8>) -> TagOptions<'a> {
    TagOptions { piece_size: Some(PIECE as u64), parity, ..TagOptions::default() }
}

struct Shelf {
    memory: Memory,
    key: MasterKey,
}

impl Shelf {
    fn untagged(photos: usize) -> Self {
        let shelf = Self { memory: Memory::default(), key: key(1) };
        (0..photos).for_each(|i| shelf.add(&format!("p{i:02}"), PHOTO));
        shelf
    }

    fn new() -> Self {
        let shelf = Self::untagged(12);
        assert!(tag(&shelf.memory.place(), &shelf.key, &tagging(None), &()).unwrap().written);
        assert_eq!(shelf.parity(Some(20)).written, 2);
        shelf
    }

    /// Of all that it has, `.unimac` too.
    fn twin(&self) -> Self {
        let (memory, disk) = (Memory::default(), self.memory.disk());
        memory.disk().nodes = disk.nodes.clone();
        memory.disk().manifest = disk.manifest.clone();
        Self { memory, key: key(1) }
    }

    fn add(&self, path: &str, len: usize) {
        let seed = path.bytes().fold(len as u64, |seed, byte| seed * 131 + u64::from(byte));
        let mut bytes = vec![0; len];
        Rng::with_seed(seed).fill(&mut bytes);
        let time = Time { seconds: (seed % 100_000) as i64 * 10, nanos: 1 };
        self.memory.disk().nodes.insert(name(path), Kind::File(File::new(bytes, time)));
    }

    fn change(&self, name: &Name, change: impl FnOnce(&mut File)) {
        match self.memory.disk().nodes.get_mut(name) {
            Some(Kind::File(file)) => change(file),
            _ => panic!("no {name}"),
        }
    }

    fn rot(&self, path: &str, range: Range<usize>) {
        self.change(&name(path), |file| file.bytes[range].iter_mut().for_each(|it| *it = !*it));
    }

    fn remove(&self, path: &str) -> Kind<File> {
        self.memory.disk().nodes.remove(&name(path)).unwrap()
    }

    fn tree(&self) -> BTreeMap<Name, Kind<File>> {
        self.memory.disk().tree()
    }

    /// The files of its parity, with their bytes.
    fn files(&self) -> BTreeMap<Name, Vec<u8>> {
        let nodes = self.memory.disk().nodes.clone().into_iter();
        let ours = nodes.filter(|(path, _)| path.is_within(&name(".unimac/parity")));
        ours.filter_map(|(path, kind)| Some((path, kind.file()?.bytes.clone()))).collect()
    }

    fn groups(&self) -> Vec<Name> {
        self.files().into_keys().filter(|name| name.base().len() == 32).collect()
    }

    /// How many bytes of its files have been read since this was last asked.
    fn read(&self) -> usize {
        self.memory.disk().reads.drain(..).map(|(_, it)| (it.end - it.start) as usize).sum()
    }

    fn parity(&self, percent: Option<u8>) -> ParityReport {
        let options = ParityOptions { percent, ..ParityOptions::default() };
        parity(&self.memory.place(), &self.key, &options, &()).unwrap()
    }

    fn state(&self) -> ParityState {
        parity_state(&self.memory.place(), &self.key, &Default::default(), &()).unwrap()
    }

    fn accept(&self) {
        let options = AcceptOptions { edited: true, missing: true, ..AcceptOptions::default() };
        _ = accept(&self.memory.place(), &self.key, &options, &());
    }

    fn repair_from(&self, copies: &[&Self]) -> (Verdict, Vec<Finding>) {
        let (copies, ear) = (copies.iter().map(|it| it.memory.place()), Collector::new(u64::MAX));
        let copies = Vec::from_iter(copies);
        let report = repair(&self.memory.place(), &copies, &self.key, &Default::default(), &ear);
        (report.unwrap().verdict, ear.findings.into_inner().unwrap())
    }

    fn repair(&self) -> Verdict {
        self.repair_from(&[]).0
    }

    fn scrub(&self, bytes: Option<u64>) -> Verdict {
        let options = ScrubOptions { bytes, ..ScrubOptions::default() };
        scrub(&self.memory.place(), &self.key, &options, &()).unwrap().report.verdict
    }

    fn verify(&self) -> Verdict {
        verify(&self.memory.place(), &self.key, &Default::default(), &()).unwrap().verdict
    }

    /// `repair` must undo `harm`, with no copy.
    #[track_caller]
    fn survives(&self, harm: impl FnOnce(&Self)) {
        let before = self.tree();
        harm(self);
        assert!(self.tree() != before);
        let (verdict, findings) = self.repair_from(&[]);
        assert!(verdict == Intact && self.tree() == before, "{findings:?}");
    }
}

#[test]
fn each_kind_of_loss_is_mended() {
    let shelf = Shelf::new();
    shelf.survives(|it| it.rot("p03", 100..40_000));
    shelf.survives(|it| (0..12).for_each(|i| it.rot(&format!("p{i:02}"), 49_999..50_000)));
    shelf.survives(|it| it.change(&name("p07"), |file| file.bytes.truncate(10_000)));
    shelf.survives(|it| ["p00", "p11"].into_iter().for_each(|path| _ = it.remove(path)));
    // Whole, these three are more than their group could make good.
    shelf.survives(|it| {
        for path in ["p01", "p02", "p04"] {
            it.change(&name(path), |file| file.bad_byte = Some(20_000));
        }
    });
    assert_eq!(shelf.verify(), Intact);
}

#[test]
fn members_help_under_names_that_are_not_accepted_yet() {
    let shelf = Shelf::new();
    for i in 1..5 {
        let file = shelf.remove(&format!("p0{i}"));
        shelf.memory.disk().nodes.insert(name(&format!("moved{i}")), file);
    }
    let before = shelf.tree();
    shelf.rot("p00", 0..1);
    _ = shelf.repair();
    assert!(shelf.tree() == before);
}

#[test]
fn what_is_beyond_it_is_named_and_left_until_a_damaged_copy_makes_up_the_rest() {
    let (shelf, before) = (Shelf::new(), Shelf::new().tree());
    let copy = shelf.twin();
    _ = copy.parity(Some(0));
    for path in ["p00", "p01"] {
        shelf.rot(path, 0..40_000);
        copy.rot(path, 24_000..50_000);
    }
    let damaged = shelf.tree();
    let (verdict, findings) = shelf.repair_from(&[]);
    assert!(verdict == Differs && shelf.tree() == damaged);
    let detail = findings[0].detail.as_deref().unwrap();
    assert!(
        detail.ends_with("short of 5 shards to rebuild bytes 0 to 40960, 49152 to 50000"),
        "{detail}"
    );
    assert!(shelf.repair_from(&[&copy]).0 == Intact && shelf.tree() == before);
}

#[test]
fn three_bad_versions_make_a_good_one_with_no_parity() {
    let shelf = Shelf::new();
    _ = shelf.parity(Some(0));
    assert!(shelf.files().is_empty() && shelf.state().percent == 0);
    let (before, copies) = (shelf.tree(), [shelf.twin(), shelf.twin()]);
    for (at, place) in [&shelf, &copies[0], &copies[1]].into_iter().enumerate() {
        place.rot("p05", at..at + 1);
    }
    assert!(shelf.repair_from(&[&copies[0], &copies[1]]).0 == Intact && shelf.tree() == before);
}

#[test]
fn damage_anywhere_in_the_parity_is_found_and_does_no_harm() {
    let original = Shelf::new();
    for (file, bytes) in original.files() {
        let len = bytes.len();
        let spots = [0, 20, 53, 60, 200, 300, 1700, 4095, 4096, len / 2].map(|at| at % len);
        let flips = spots
            .into_iter()
            .chain([1, 4, 5, 40, 1600, 1700].map(|back| len - 1 - (back - 1) % len));
        let mut harms = Vec::from_iter(flips.map(|at| {
            Box::new(move |file: &mut File| file.bytes[at] ^= 1) as Box<dyn Fn(&mut File)>
        }));
        harms.push(Box::new(move |file| file.bytes.truncate(len - 1)));
        harms.push(Box::new(|file| file.bytes.push(0)));
        harms.push(Box::new(|file| file.bad_byte = Some(30)));
        for (i, harm) in harms.iter().enumerate() {
            let shelf = original.twin();
            shelf.change(&file, harm);
            assert_ne!(shelf.scrub(None), Intact, "{file} {i}");
            assert_ne!(shelf.verify(), Intact, "{file} {i}");
            shelf.survives(|it| ["p00", "p11"].into_iter().for_each(|path| it.rot(path, 5..6)));
            assert!(shelf.scrub(None) == Intact && shelf.state() == original.state(), "{file} {i}");
        }
    }
}

#[test]
fn a_round_of_short_scrubs_comes_to_every_group_and_the_next_update_replaces_a_bad_one() {
    let original = Shelf::new();
    for group in original.groups() {
        let shelf = original.twin();
        shelf.rot(&group.to_string(), 5000..5001);
        assert!(Vec::from_iter((0..6).map(|_| shelf.scrub(Some(100_000)))).contains(&Differs));
        assert_eq!(shelf.state().protected, 6 * PHOTO as u64);
        shelf.accept();
        assert!(!shelf.groups().contains(&group) && shelf.verify() == Intact);

        let shelf = original.twin();
        shelf.remove(&group.to_string());
        assert_eq!([shelf.scrub(None), shelf.repair(), shelf.verify()], [Differs, Intact, Intact]);
    }
}

#[test]
fn the_groups_are_enough_without_the_index_and_the_percentage() {
    let shelf = Shelf::new();
    let files = shelf.files();
    shelf.survives(|it| {
        it.remove(".unimac/parity/index");
        it.remove(".unimac/parity/percent");
        it.remove("p02");
    });
    assert!(shelf.files() == files);
}

#[test]
fn parity_that_is_forged_or_another_trees_puts_no_byte_in_a_file() {
    let (shelf, other) = (Shelf::new(), Shelf::new());
    let swap = |files: BTreeMap<Name, Vec<u8>>| {
        let victim = shelf.twin();
        victim.groups().iter().for_each(|group| _ = victim.remove(&group.to_string()));
        for (name, bytes) in files {
            let file = File::new(bytes, Time { seconds: 0, nanos: 0 });
            victim.memory.disk().nodes.insert(name, Kind::File(file));
        }
        victim.rot("p00", 0..1);
        let damaged = victim.tree();
        assert!(victim.repair() == Differs && victim.tree() == damaged);
    };
    swap(other.files());
    swap(
        shelf
            .groups()
            .into_iter()
            .zip(other.groups().iter().map(|it| other.files()[it].clone()))
            .collect(),
    );
    let mut forged = shelf.files();
    for group in shelf.groups() {
        forged.get_mut(&group).unwrap()[4 * KIB..64 * KIB].iter_mut().for_each(|byte| *byte ^= 1);
    }
    swap(forged);
}

#[test]
fn a_change_costs_only_its_own_groups() {
    let shelf = Shelf::new();
    shelf.add("video", 600 * KIB);
    shelf.accept();
    let (files, groups) = (shelf.files(), shelf.groups());
    assert_eq!(groups.len(), 4);
    let file = shelf.remove("p03");
    shelf.memory.disk().nodes.insert(name("renamed"), file);
    shelf.accept();
    assert!(shelf.files() == files);

    shelf.read();
    shelf.add("new", 3000);
    shelf.accept();
    assert!(shelf.read() <= 6 * PHOTO + 3 * 3000);
    assert_eq!(shelf.groups().iter().filter(|it| groups.contains(it)).count(), 3);
    shelf.remove("video");
    shelf.accept();
    assert!(shelf.read() == 0 && shelf.groups().len() == 2 && shelf.state().is_current);
}

#[test]
fn a_rotten_member_keeps_its_old_group_when_a_neighbour_goes() {
    let shelf = Shelf::new();
    shelf.remove("p01");
    shelf.survives(|it| {
        it.rot("p02", 7..8);
        it.accept();
        let (state, files) = (it.state(), it.files());
        assert!(!state.is_current && state.bytes - state.protected == PHOTO as u64);
        it.accept();
        assert!(it.files() == files);
    });
    assert!(shelf.state().is_current);
}

#[test]
fn a_copy_keeps_the_group_of_a_file_that_it_has_lost_and_the_source_cannot_give() {
    let (shelf, place) = (Shelf::new(), Shelf::untagged(0));
    let (before, places) = (shelf.tree(), [place.memory.place()]);
    let send = || copy(&shelf.memory.place(), &places, &shelf.key, &Default::default(), &());
    _ = send().unwrap();
    _ = place.parity(Some(20));
    place.remove("p03");
    shelf.rot("p03", 0..PHOTO);
    // It is after a killed run that the line of a missing file is dropped.
    assert!((1..9).any(|changes| {
        place.memory.disk().changes_left = Some(changes);
        _ = send();
        place.memory.disk().changes_left = None;
        !send().unwrap().copies[0].report.header.is_complete()
    }));
    let (at, options) = (When::Generation(1), Default::default());
    _ = restore(&places[0], at, &places[0], &place.key, &options, &()).unwrap();
    assert!(place.tree() == before);
}

#[test]
fn damage_gets_no_parity() {
    let shelf = Shelf::new();
    _ = shelf.parity(Some(0));
    shelf.rot("p04", 0..1);
    let ParityReport { report, state, .. } = shelf.parity(None);
    assert_eq!((report.verdict, state.percent, state.protected), (Differs, 5, 11 * PHOTO as u64));
    shelf.rot("p04", 0..1);
    assert!(shelf.parity(None).state.is_current);
}

#[test]
fn killed_at_any_change_it_is_no_less_protected_and_the_next_run_goes_on() {
    let original = Shelf::new();
    original.add("p055", 9000);
    original.remove("p09");
    let runs: [&dyn Fn(&Shelf); 2] = [&Shelf::accept, &|shelf| {
        let options = ParityOptions { percent: Some(30), ..ParityOptions::default() };
        _ = parity(&shelf.memory.place(), &shelf.key, &options, &());
    }];
    for run in runs {
        for changes in 0.. {
            let shelf = original.twin();
            shelf.memory.disk().changes_left = Some(changes);
            run(&shelf);
            let is_finished = shelf.memory.disk().changes_left.take() > Some(0);
            let victim = shelf.twin();
            ["p00", "p11"].into_iter().for_each(|path| victim.rot(path, 0..1));
            _ = victim.repair();
            assert!(
                shelf.tree().iter().all(|(name, file)| victim.tree()[name] == *file),
                "{changes}"
            );
            shelf.accept();
            assert!(shelf.state().is_current && shelf.verify() == Intact, "{changes}");
            if is_finished {
                break;
            }
        }
    }
}

#[test]
fn a_first_run_resumes() {
    let shelf = Shelf::untagged(48);
    assert!(tag(&shelf.memory.place(), &shelf.key, &tagging(None), &()).unwrap().written);
    shelf.memory.disk().changes_left = Some(6);
    assert!(parity(&shelf.memory.place(), &shelf.key, &Default::default(), &()).is_err());
    shelf.memory.disk().changes_left = None;
    let (done, _) = (shelf.state().protected as usize, shelf.read());
    assert!(done > 0 && shelf.parity(None).state.is_current);
    assert_eq!(shelf.read(), 48 * PHOTO - done);
}

#[test]
fn a_group_that_is_not_written_right_replaces_nothing() {
    let shelf = Shelf::new();
    let groups = shelf.groups();
    shelf.memory.disk().spoils_puts = true;
    let options = ParityOptions { percent: Some(30), ..ParityOptions::default() };
    let error = parity(&shelf.memory.place(), &shelf.key, &options, &()).unwrap_err();
    assert!(error.to_string().contains("cannot read back") && shelf.groups() == groups, "{error}");
}

#[test]
fn tag_and_copy_make_it_of_what_they_read() {
    for (photos, videos) in [(1, &[][..]), (30, &[]), (1, &[700]), (13, &[250, 900]), (0, &[300])] {
        let fill = |shelf: &Shelf| {
            videos.iter().for_each(|kib| shelf.add(&format!("v{kib}"), kib * KIB + 1));
            (0..photos).for_each(|i| shelf.add(&format!("p{i:02}"), PHOTO));
        };
        let shelf = Shelf::untagged(0);
        fill(&shelf);
        assert!(tag(&shelf.memory.place(), &shelf.key, &tagging(Some(5)), &()).unwrap().written);
        let state = shelf.state();
        assert!(state.is_current && shelf.read() as u64 == state.bytes, "{photos} {videos:?}");

        let (source, place) = (Shelf::untagged(0), Shelf::untagged(0));
        let send = || {
            copy(&source.memory.place(), &[place.memory.place()], &key(1), &Default::default(), &())
        };
        assert!(tag(&source.memory.place(), &source.key, &tagging(None), &()).unwrap().written);
        assert_eq!(send().unwrap().report.verdict, Intact);
        _ = place.parity(None);
        fill(&source);
        source.accept();
        source.read();
        assert_eq!(send().unwrap().report.verdict, Intact);
        // The copy is read back under the names of its drafts, which are not counted.
        assert_eq!([source.read() as u64, place.read() as u64], [state.bytes, 0]);
        assert!(place.state().is_current && source.state().percent == 0);
        let first = place.tree().into_keys().next().unwrap().to_string();
        [shelf, place].iter().for_each(|it| it.survives(|it| it.rot(&first, 9..10)));
    }
}

#[test]
fn it_outlasts_a_change_of_keys_in_the_source_and_in_a_copy() {
    let (mut shelf, mut place, new) = (Shelf::new(), Shelf::untagged(0), key(2));
    let places = [place.memory.place()];
    _ = copy(&shelf.memory.place(), &places, &shelf.key, &Default::default(), &()).unwrap();
    _ = place.parity(Some(10));
    let options = TagOptions { new_key: Some(&new), ..TagOptions::default() };
    assert!(tag(&shelf.memory.place(), &shelf.key, &options, &()).unwrap().written);
    _ = copy(&shelf.memory.place(), &places, &new, &Default::default(), &()).unwrap();
    (shelf.key, place.key) = (key(2), key(2));
    for (it, percent) in [(shelf, 20), (place, 10)] {
        assert!(it.state().is_current && it.state().percent == percent && it.verify() == Intact);
        it.survives(|it| it.rot("p00", 0..1));
    }
}
