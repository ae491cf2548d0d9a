//! Other processes that act in the middle of a run.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::Once;
use std::time::{Duration, Instant};

use rustix::fs::inotify::WatchFlags;
use unimac_files::{Accept, MasterKey, Observer, TagOptions, Verdict, VerifyOptions};

use super::{Stage, Watch};
use crate::{MANIFEST, Run, Scene, noise};

#[test]
fn a_folder_swapped_for_a_link_leads_nowhere() {
    const REPLACED: &str = "(it or a folder above it was replaced during the run)";
    // With one batch of padding `sub` has been listed when it is swapped, and with two it has not.
    for (batches, unreadable) in [(1, &["sub/twin1", "sub/twin2"][..]), (2, &["sub"])] {
        let stage = Stage::new();
        stage.pad(batches);
        let lines: Vec<_> =
            unreadable.iter().map(|name| format!("unreadable {name} {REPLACED}")).collect();
        let findings: Vec<_> =
            ["changed a"].into_iter().chain(lines.iter().map(String::as_str)).collect();
        for (verb, status) in
            [("tag --update --threads 1", 2), ("tag --update --threads 3", 2), ("verify", 1)]
        {
            let swap =
                |_: &mut _| _ = stage.shell("mv tree/sub . && ln -s ../outside tree/sub").is(0);
            stage.hold(&format!("{verb} tree"), swap).is(status).finds(&findings);
            stage.is_old();
            stage.shell("rm tree/sub && mv sub tree").is(0);
        }
    }
}

#[test]
fn a_listed_file_that_is_removed_or_swapped_is_unreadable() {
    let stage = Stage::new();
    stage.pad(1);
    let swap = "cd tree && rm a b sub/twin1 && mkfifo b && ln -s ../../outside/twin1 sub/twin1";
    stage.hold("tag tree --update", |_| _ = stage.shell(swap).is(0)).is(2).finds(&[
        "unreadable a (No such file or directory)",
        "unreadable b (it changed while it was read)",
        "unreadable sub/twin1 (it or a folder above it was replaced during the run)",
    ]);
    stage.is_old();
}

#[test]
fn a_file_cut_while_the_command_reads_it_is_named() {
    let stage = Stage::new();
    let file = File::create(stage.path("tree/large")).unwrap();
    file.set_len(1 << 40).unwrap();
    let reading = Watch::new(&stage.path("tree/large"), WatchFlags::ACCESS);
    let mut child = stage.spawn("tag tree --update");
    while !reading.fired() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    file.set_len(5).unwrap();
    let run = Run::from(child.wait_with_output().unwrap());
    run.is(2).says("unreadable  large  (it changed while it was read)");
    stage.is_old();
}

/// Acts when the first bytes have been read, which only a caller of the library can time.
struct AfterFirstRead<F>(Once, F);

impl<F: Fn() + Sync> Observer for AfterFirstRead<F> {
    fn progress(&self, _: u64) {
        self.0.call_once(&self.1);
    }
}

#[test]
fn a_file_that_grows_shrinks_or_is_rewritten_is_neither_sealed_nor_passed() {
    let changes: [fn(&File, u64); 3] = [
        |file, len| file.write_all_at(b"more", len).unwrap(),
        |file, len| file.set_len(len - 1).unwrap(),
        |file, _| file.write_all_at(b"same size", 0).unwrap(),
    ];
    let mut update = TagOptions::default();
    update.accept = Accept::Everything;
    for (len, change) in [100, 17_000, 1_200_000].into_iter().flat_map(|l| changes.map(|c| (l, c)))
    {
        let scene = Scene::new();
        let (path, key) = (scene.path("file"), MasterKey::read(&scene.path("key")).unwrap());
        let restored = || {
            scene.write("file", noise(len));
            let file = File::options().write(true).open(&path).unwrap();
            // Or a coarse clock could give the change the same time.
            file.set_modified(std::time::UNIX_EPOCH).unwrap();
            AfterFirstRead(Once::new(), move || change(&file, len as u64))
        };
        restored();
        scene.run("tag file").is(0);
        let (old, data) = (scene.read("file.unimac"), (&path).into());
        let report = unimac_files::tag(&data, &key, &update, &restored()).unwrap();
        assert_eq!((report.verdict, report.unreadable), (Verdict::Incomplete, 1));
        assert_eq!(scene.read("file.unimac"), old);
        // A small file was read in one call, before the change, and was then as sealed.
        let verdict = if len == 100 { Verdict::Intact } else { Verdict::Incomplete };
        let report = unimac_files::verify(&data, &key, &VerifyOptions::default(), &restored());
        assert_eq!(report.unwrap().verdict, verdict);
    }
}

#[test]
fn killed_in_the_walk_and_at_times_spread_over_a_run() {
    let stage = Stage::new();
    let start = Instant::now();
    stage.run("tag tree --update").is(0);
    let whole = start.elapsed();
    for step in 0..40 {
        stage.write(MANIFEST, &stage.old);
        let mut child = stage.spawn("tag tree --update");
        std::thread::sleep(whole.min(Duration::from_millis(100)) * step / 32);
        child.kill().unwrap();
        let finished = child.wait().unwrap().success();
        assert!(stage.was_replaced_by_killed_run().0 || !finished);
    }
    stage.pad(1);
    assert_eq!(stage.hold("tag tree --update", |child| child.kill().unwrap()).status, None);
    stage.is_old();
}

#[test]
fn the_slower_of_two_runs_gives_way() {
    let stage = Stage::new();
    stage.pad(1);
    let overtake = |_: &mut _| _ = stage.run("tag tree --update --label quick").is(0);
    stage.hold("tag tree --update --label slow", overtake).is(2).says("another run");
    assert!(stage.was_replaced());
    stage.run("verify tree --label quick").is(0);
}

#[test]
fn runs_at_once_do_not_mix() {
    let stage = Stage::new();
    for _ in 0..5 {
        fs::write(stage.path(MANIFEST), &stage.old).unwrap();
        let start = |i| stage.spawn(&format!("tag tree --update --label {i} --exclude .unimac-*"));
        let children: Vec<_> = (0..6).map(start).collect();
        let runs: Vec<Run> =
            children.into_iter().map(|c| c.wait_with_output().unwrap().into()).collect();
        assert!(stage.was_replaced());
        let report = stage.run("verify tree --json").json();
        let winner: usize = report["label"].as_str().unwrap().parse().unwrap();
        assert_eq!(runs[winner].status, Some(0));
        for run in runs.into_iter().filter(|run| run.status != Some(0)) {
            run.is(2).says("another run");
        }
    }
}

#[test]
fn a_lock_on_the_folder_is_not_waited_for_without_end() {
    let stage = Stage::new();
    // As under `flock tree unimac tag tree`.
    let folder = File::open(stage.path("tree")).unwrap();
    folder.lock().unwrap();
    stage.shell("timeout 300 $U tag tree --update").is(0);
    assert!(stage.was_replaced());
}

#[test]
fn a_run_in_progress_shows_no_file_of_its_own() {
    let stage = Stage::new();
    let created = Watch::new(&stage.path("tree"), WatchFlags::CREATE);
    stage.run("tag tree --label new").is(1);
    // Where the file system has no nameless files, the test for room to write needs a name.
    let flags = rustix::fs::OFlags::TMPFILE | rustix::fs::OFlags::WRONLY;
    let has_nameless = rustix::fs::open(stage.path("tree"), flags, 0o600.into()).is_ok();
    assert_eq!(created.fired(), !has_nameless);
}
