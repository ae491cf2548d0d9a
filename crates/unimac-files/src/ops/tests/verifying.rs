//! `verify` and `tag` against a comparison of the two trees' bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::ops::Range;

use super::{Collector, PIECE, World};
use crate::engine::report::Verdict;
use crate::error::ErrorKind;
use crate::model::entry::Kind;
use crate::model::finding::{Cause, Problem};
use crate::model::name::Name;
use crate::ops::tag::{Accept, TagOptions, tag};
use crate::ops::verify::{VerifyOptions, verify};
use crate::source::memory::{Disk, File};

type Expected = (Problem, Name, Option<Cause>, Option<Vec<Range<u64>>>);

fn file_model(name: &Name, old: &File, new: &File) -> Vec<Expected> {
    let same_size = old.bytes.len() == new.bytes.len();
    let cause = Some(if old.time == new.time { Cause::Damaged } else { Cause::Edited });
    let changed = |ranges| (Problem::Changed, name.clone(), cause, ranges);
    let unreadable = |ranges| (Problem::Unreadable, name.clone(), None, ranges);
    let pieces =
        (0..new.bytes.len()).step_by(PIECE).map(|start| start..new.bytes.len().min(start + PIECE));
    let (gaps, read): (Vec<_>, Vec<_>) =
        pieces.partition(|piece| new.bad_byte.is_some_and(|at| piece.contains(&(at as usize))));
    let wide = |pieces: Vec<Range<usize>>| {
        Some(Vec::from_iter(pieces.iter().map(|p| p.start as u64..p.end as u64)))
    };
    if !same_size {
        vec![changed(None)]
    } else if new.restless > 2 {
        vec![unreadable(None)]
    } else {
        let bad = Vec::from_iter(
            read.into_iter().filter(|piece| old.bytes[piece.clone()] != new.bytes[piece.clone()]),
        );
        let difference = (!bad.is_empty()).then(|| changed(wide(bad)));
        difference.into_iter().chain((!gaps.is_empty()).then(|| unreadable(wide(gaps)))).collect()
    }
}

fn model(old: &BTreeMap<Name, Kind<File>>, disk: &Disk) -> Vec<Expected> {
    let (new, closed) = (disk.tree(), &disk.closed);
    let is_hidden = |name: &&Name| {
        closed.as_ref().is_some_and(|closed| name.is_within(closed) && *name != closed)
    };
    let names = BTreeSet::from_iter(old.keys().chain(new.keys()).filter(|name| !is_hidden(name)));
    let of = |name: &Name| {
        let plain = |problem| (problem, name.clone(), None, None);
        let mut expected = match (old.get(name), new.get(name)) {
            (Some(Kind::File(old)), Some(Kind::File(new))) => file_model(name, old, new),
            (old, new) if old == new => vec![],
            (None, _) => vec![plain(Problem::Added)],
            (_, None) => vec![plain(Problem::Missing)],
            _ => vec![plain(Problem::Changed)],
        };
        expected.extend((closed.as_ref() == Some(name)).then(|| plain(Problem::Unreadable)));
        expected
    };
    names.into_iter().flat_map(of).collect()
}

#[test]
fn verify_finds_what_the_model_does_and_an_update_seals_it() {
    for seed in 0..200 {
        let mut world = World::new(seed);
        let old = world.tree.disk().tree();
        for _ in 0..world.rng.usize(..7) {
            match world.rng.u8(..16) {
                0..2 => world.add(),
                2..4 => world.edit(),
                4..6 => world.touch(),
                6..9 => _ = world.rot(),
                9..11 => world.delete(),
                11..13 => world.rename(|name| !old.contains_key(name)),
                13..15 => world.with_file(|file, rng| {
                    file.bad_byte = Some(rng.u64(..file.bytes.len() as u64))
                }),
                _ => world.with_file(|file, _| file.restless = if seed % 50 == 0 { 9 } else { 1 }),
            }
        }
        world.tree.disk().closed = world.pick(Kind::is_dir).filter(|_| seed % 7 == 0);
        let expected = model(&old, &world.tree.disk());

        let (place, ear, threads) =
            (world.tree.place(), Collector::new(u64::MAX), NonZero::new(world.rng.usize(1..5)));
        let report =
            verify(&place, &world.key, &VerifyOptions { threads, ..Default::default() }, &ear)
                .unwrap();
        let findings = ear.findings.into_inner().unwrap().into_iter();
        assert_eq!(
            Vec::from_iter(findings.map(|f| (f.problem, f.name, f.cause, f.ranges))),
            expected,
            "seed {seed}"
        );
        assert_eq!(report.verdict == Verdict::Intact, expected.is_empty());

        let update =
            TagOptions { accept: Accept::Everything, force: true, threads, ..Default::default() };
        let before = world.tree.disk().manifest.clone();
        match tag(&place, &world.key, &update, &()).unwrap().verdict {
            Verdict::Intact => assert_eq!(
                verify(&place, &world.key, &Default::default(), &()).unwrap().verdict,
                Verdict::Intact
            ),
            Verdict::Incomplete => assert_eq!(world.tree.disk().manifest, before),
            // The rest is recorded, and what is suspect still differs.
            Verdict::Differs => {
                let report = verify(&place, &world.key, &Default::default(), &()).unwrap();
                assert_eq!(report.verdict, Verdict::Differs, "seed {seed}");
            }
        }
    }
}

#[test]
fn an_unreadable_piece_keeps_its_error_and_one_reader_reads_in_order_once() {
    let mut world = World::new(3);
    let options =
        TagOptions { accept: Accept::Everything, threads: NonZero::new(1), ..Default::default() };
    assert_eq!(
        tag(&world.tree.place(), &world.key, &options, &()).unwrap().verdict,
        Verdict::Intact
    );
    let files =
        Vec::from_iter(
            world.tree.disk().tree().iter().filter_map(|(name, kind)| {
                Some((name.clone(), 0..kind.file()?.bytes.len() as u64))
            }),
        );
    assert!(files.len() > 2 && world.tree.disk().reads == files);

    world.with_file(|file, _| file.bad_byte = Some(0));
    let ear = Collector::new(u64::MAX);
    assert_eq!(
        tag(&world.tree.place(), &world.key, &options, &ear).unwrap().verdict,
        Verdict::Incomplete
    );
    assert_eq!(
        ear.findings.into_inner().unwrap()[0].trouble,
        Some(crate::model::trouble::Trouble::Broken)
    );
}

/// Cancels the run at its first read of the second part of a file, and has made it take a while.
struct Impatient<'a>(&'a World);

impl crate::engine::report::Observer for Impatient<'_> {
    fn progress(&self, _: u64) {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }

    fn is_cancelled(&self) -> bool {
        self.0.tree.disk().reads.iter().any(|(_, range)| range.start > 0)
    }
}

#[test]
fn a_first_tag_goes_on_from_where_it_was_stopped_unless_the_file_has_changed() {
    for (is_touched, is_damaged) in [(false, false), (true, false), (false, true)] {
        let (mut world, state) = (World::new(1), tempfile::tempdir().unwrap());
        let (name, large) =
            (Name::parse(b"large").unwrap(), File { bytes: vec![7; 9 << 20], ..world.content() });
        *world.tree.disk() =
            Disk { nodes: [(name.clone(), Kind::File(large))].into(), ..Disk::default() };
        let options = TagOptions {
            state: Some(state.path().into()),
            threads: NonZero::new(1),
            ..Default::default()
        };
        let stopped = tag(&world.tree.place(), &world.key, &options, &Impatient(&world));
        assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Cancelled);

        let work = || {
            std::fs::read_dir(state.path().join("places"))
                .unwrap()
                .map(|entry| entry.unwrap().path())
        };
        let work = || work().find(|path| path.extension().unwrap() == "work");
        let mut bytes = std::fs::read(work().unwrap()).unwrap();
        bytes[45] ^= u8::from(is_damaged);
        // With a frame that a kill has cut short.
        std::fs::write(work().unwrap(), [&bytes[..], &[1, 0, 0, 0, 1, 0, 0, 0, 9]].concat())
            .unwrap();
        if is_touched {
            world.touch();
        }
        world.tree.disk().reads.clear();
        assert!(
            tag(&world.tree.place(), &world.key, &options, &()).unwrap().written
                && work().is_none()
        );
        assert_eq!(
            world.tree.disk().reads[0].1.start,
            if is_touched || is_damaged { 0 } else { 8 << 20 }
        );
        assert_eq!(
            verify(&world.tree.place(), &world.key, &Default::default(), &()).unwrap().verdict,
            Verdict::Intact
        );
    }
}
