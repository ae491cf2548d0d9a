//! `copy` and `repair` on random trees.

use super::{Collector, World};
use crate::engine::report::{Observer, Verdict};
use crate::model::entry::Kind;
use crate::model::finding::Cause;
use crate::ops::copy::{CopyOptions, copy};
use crate::ops::repair::{RepairOptions, repair};
use crate::ops::tag::{Accept, TagOptions, tag};
use crate::ops::verify::verify;
use crate::source::memory::Memory;

fn verdict(world: &World, tree: &Memory) -> Verdict {
    verify(&tree.place(), &world.key, &Default::default(), &()).unwrap().verdict
}

#[test]
fn a_copy_always_verifies_and_ends_up_as_its_source() {
    for seed in 0..60 {
        let (mut world, other) = (World::new(seed), Memory::default());
        for _ in 0..4 {
            let options = CopyOptions { delete: world.rng.bool(), ..Default::default() };
            let run = |patience| {
                copy(
                    &world.tree.place(),
                    &[other.place()],
                    &world.key,
                    &options,
                    &Collector::new(patience),
                )
            };
            _ = run(seed % 50);
            let report = run(u64::MAX).unwrap().report;
            assert_eq!(verdict(&world, &other), Verdict::Intact, "seed {seed}");
            if options.delete {
                assert_eq!(report.verdict, Verdict::Intact, "seed {seed}");
                assert!(other.disk().tree() == world.tree.disk().tree(), "seed {seed}");
                assert_eq!(other.disk().manifest, world.tree.disk().manifest);
            }
            for _ in 0..5 {
                [World::add, World::edit, World::touch, World::delete, |world: &mut World| {
                    world.rename(|_| true)
                }][world.rng.usize(..5)](&mut world);
                let update = TagOptions { accept: Accept::Everything, ..Default::default() };
                let report = tag(&world.tree.place(), &world.key, &update, &()).unwrap();
                assert_eq!(report.verdict, Verdict::Intact, "seed {seed}");
            }
        }
    }
}

#[test]
fn a_target_that_corrupts_what_is_written_is_caught() {
    let (world, bad, ear) = (World::new(3), Memory::default(), Collector::new(u64::MAX));
    bad.disk().corrupts = true;
    let report = copy(
        &world.tree.place(),
        &[Memory::default().place(), bad.place()],
        &world.key,
        &Default::default(),
        &ear,
    )
    .unwrap();
    assert_eq!(
        Vec::from_iter(report.copies.iter().map(|copy| copy.report.verdict)),
        [Verdict::Intact, Verdict::Differs]
    );
    let findings = ear.findings.into_inner().unwrap();
    assert!(
        !findings.is_empty()
            && findings.iter().all(|f| (f.copy, f.cause) == (Some(1), Some(Cause::Damaged)))
    );
    assert!(bad.disk().tree().values().filter_map(Kind::file).all(|file| file.bytes.is_empty()));
    let report = verify(&bad.place(), &world.key, &Default::default(), &()).unwrap();
    assert!(report.verdict == Verdict::Differs && report.changed == 0 && report.header.lacks() > 0);
}

#[test]
fn a_file_that_is_edited_in_a_copy_during_the_run_is_not_lost() {
    /// Acts when the copy has been surveyed, and nothing written yet.
    struct Editor<'a>(&'a Memory);

    impl Observer for Editor<'_> {
        fn expects(&self, _: u64) {
            let mut disk = self.0.disk();
            for name in disk.tree().keys() {
                if let Some(Kind::File(file)) = disk.nodes.get_mut(name) {
                    (file.bytes, file.time.seconds) = (b"work".into(), 1);
                }
            }
        }
    }

    for (seed, change) in (0..20).zip([World::edit, World::delete].iter().cycle()) {
        let (mut world, other) = (World::new(seed), Memory::default());
        let options = CopyOptions { delete: true, ..Default::default() };
        let (source, copies) = (world.tree.place(), [other.place()]);
        _ = copy(&source, &copies, &world.key, &options, &()).unwrap();
        change(&mut world);
        let update = TagOptions { accept: Accept::Everything, force: true, ..Default::default() };
        _ = tag(&source, &world.key, &update, &()).unwrap();

        let files = || Vec::from_iter(other.disk().nodes.values().filter_map(Kind::file).cloned());
        let count = other.disk().tree().values().filter_map(Kind::file).count();
        _ = copy(&source, &copies, &world.key, &options, &Editor(&other)).unwrap();
        assert_eq!(
            files().iter().filter(|file| file.bytes == b"work").count(),
            count,
            "seed {seed}"
        );
    }
}

#[test]
fn repair_brings_back_the_recorded_tree() {
    for seed in 0..100 {
        let (mut world, good) = (World::new(seed), Memory::default());
        good.disk().nodes = world.tree.disk().tree();
        for _ in 0..5 {
            match world.rng.u8(..4) {
                0 => _ = world.rot(),
                1 => world.edit(),
                2 => world.delete(),
                _ => world.with_file(|file, rng| {
                    file.bad_byte = Some(rng.u64(..file.bytes.len() as u64))
                }),
            }
        }
        let options = RepairOptions { edited: true, ..Default::default() };
        let report =
            repair(&world.tree.place(), &[good.place()], &world.key, &options, &()).unwrap();
        assert_eq!(
            [report.verdict, verdict(&world, &world.tree)],
            [Verdict::Intact; 2],
            "seed {seed}"
        );
    }
}
