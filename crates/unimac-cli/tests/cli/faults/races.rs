//! Other processes that act in the middle of a run.

use std::fs::File;
use std::num::NonZero;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant, UNIX_EPOCH};

use rustix::fs::inotify::WatchFlags;
use unimac_files::{Accept, Finding, MasterKey, Observer, TagOptions, Verdict};

use super::{Stage, Watch};
use crate::{MANIFEST, Run, Scene, noise};

/// Acts after reads, which only a caller of the library can time, and keeps the findings.
struct Meddler<F> {
    act: F,
    times: AtomicU32,
    findings: Mutex<Vec<String>>,
}

impl<F: Fn() + Sync> Observer for Meddler<F> {
    fn progress(&self, _: u64) {
        if self.times.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
            (self.act)();
        }
    }

    fn found(&self, Finding { problem, name, detail, .. }: Finding) {
        let detail = detail.map(|detail| format!(" ({detail})")).unwrap_or_default();
        self.findings.lock().unwrap().push(format!("{problem} {name}{detail}"));
    }
}

/// Updates the manifest of `path` on one thread, which does `act` after each of its first reads.
fn update_with(
    scene: &Scene,
    path: &str,
    times: u32,
    act: impl Fn() + Sync,
) -> (Verdict, Vec<String>) {
    let mut options = TagOptions::default();
    (options.accept, options.threads) = (Accept::Everything, NonZero::new(1));
    let key = MasterKey::read(&scene.path("key")).unwrap();
    let meddler = Meddler { act, times: times.into(), findings: Mutex::default() };
    let report = unimac_files::tag(&scene.path(path).into(), &key, &options, &meddler).unwrap();
    (report.verdict, meddler.findings.into_inner().unwrap())
}

const REPLACED: &str = "(it or a folder above it was replaced during the run)";

#[test]
fn a_folder_swapped_for_a_link_leads_nowhere() {
    let stage = Stage::new();
    let swap = || _ = stage.shell("mv tree/sub . && ln -s ../outside tree/sub").is(0);
    let (verdict, findings) = update_with(&stage, "tree", 1, swap);
    // The walk may or may not have listed it by then.
    let unreadable = |names: &[&str]| {
        Vec::from_iter(names.iter().map(|name| format!("unreadable {name} {REPLACED}")))
    };
    assert!(
        [unreadable(&["sub"]), unreadable(&["sub/twin1", "sub/twin2"])]
            .contains(&findings[1..].into()),
        "{findings:?}"
    );
    assert_eq!(verdict, Verdict::Incomplete);
    stage.is_old();
}

#[test]
fn a_listed_file_that_is_removed_or_swapped_is_unreadable() {
    for (swap, why) in [
        ("true", "(No such file or directory)"),
        ("mkfifo b", "(it changed while it was read)"),
        ("mkdir b", "(it changed while it was read)"),
        ("ln -s ../outside/twin1 b", REPLACED),
    ] {
        let stage = Stage::new();
        let swap = || _ = stage.shell(&format!("cd tree && rm b && {swap}")).is(0);
        let findings = vec!["changed a".into(), format!("unreadable b {why}")];
        assert_eq!(update_with(&stage, "tree", 1, swap), (Verdict::Incomplete, findings));
        stage.is_old();
    }
}

#[test]
fn a_file_that_changes_is_read_again_and_one_that_keeps_changing_is_not_sealed() {
    let changes: [fn(&File, u64); 3] = [
        |file, len| file.write_all_at(b"more", len).unwrap(),
        |file, len| file.set_len(len - 1).unwrap(),
        |file, _| file.write_all_at(b"same size", 0).unwrap(),
    ];
    for (len, format) in [(100, 2), (17_000, 1), (300_000, 2)] {
        for change in changes {
            let scene = Scene::new();
            scene.write("file", noise(len));
            match format {
                1 => scene.tag_in_format_1("file", "file.unimac"),
                _ => _ = scene.run("tag file").is(0),
            }
            let (old, clock) = (scene.read("file.unimac"), AtomicU32::new(0));
            let file = File::options().write(true).open(scene.path("file")).unwrap();
            let act = || {
                change(&file, file.metadata().unwrap().len());
                // Or a coarse clock could give the change the same time.
                let seconds = 10 * u64::from(clock.fetch_add(1, Relaxed));
                file.set_modified(UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
            };
            act();
            let (verdict, findings) = update_with(&scene, "file", u32::MAX, act);
            assert_eq!(findings.last().unwrap(), "unreadable . (it changed while it was read)");
            assert_eq!((verdict, scene.read("file.unimac")), (Verdict::Incomplete, old));
            assert_eq!(update_with(&scene, "file", 1, act).0, Verdict::Intact);
            scene.run("verify file").is(0);
        }
    }
}

#[test]
fn a_hard_link_that_is_made_during_the_read_is_no_failure() {
    let scene = Scene::new();
    scene.write("file", noise(300_000));
    scene.run("tag file").is(0);
    let link = || _ = scene.shell("sleep 0.02 && ln file second").is(0);
    assert_eq!(update_with(&scene, "file", 1, link), (Verdict::Intact, vec![]));
}

#[test]
fn the_manifest_is_written_in_the_folder_that_was_opened() {
    let scene = Scene::new();
    let swap = || _ = scene.shell("mv tree old && mkdir tree").is(0);
    assert_eq!(update_with(&scene, "tree", 1, swap).0, Verdict::Intact);
    assert!(!scene.path(MANIFEST).exists());
    scene.run("verify old").is(0);
}

#[test]
fn a_manifest_whose_inode_changes_is_still_the_same_manifest() {
    let stage = Stage::new();
    let renumber = || _ = stage.shell(&format!("cp {MANIFEST} copy && mv copy {MANIFEST}")).is(0);
    assert_eq!(update_with(&stage, "tree", 1, renumber).0, Verdict::Intact);
    assert!(stage.was_replaced());
}

#[test]
#[ignore = "needs Python"]
fn a_lease_is_waited_for() {
    let scene = Scene::tagged();
    let holder = "import fcntl, os, signal, subprocess, sys, time
file = os.open('tree/b', os.O_RDWR)
def release(*_):
    time.sleep(0.3)
    os.close(file)
    print('released', flush=True)
signal.signal(signal.SIGIO, release)
fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
sys.exit(subprocess.run([os.environ['U'], 'verify', 'tree']).returncode)";
    scene.write("holder.py", holder);
    scene.shell("python3 holder.py").is(0).says("released");
}

#[test]
fn killed_in_the_walk_and_at_times_spread_over_a_run() {
    let stage = Stage::new();
    let start = Instant::now();
    stage.run("tag tree --update").is(0);
    let whole = start.elapsed();
    for step in 0..40 {
        stage.reset();
        let mut child = stage.spawn("tag tree --update");
        std::thread::sleep(whole.min(Duration::from_millis(100)) * step / 32);
        child.kill().unwrap();
        let finished = child.wait().unwrap().success();
        assert!(stage.was_replaced_by_killed_run() || !finished);
    }
    stage.pad();
    assert_eq!(stage.hold("tag tree --update", |child| child.kill().unwrap()).status, None);
    stage.is_old();
}

#[test]
fn a_second_run_is_turned_away_and_a_manifest_that_appears_meanwhile_is_kept() {
    let stage = Stage::new();
    stage.pad();
    let other = stage.run("tag tree -m - --label other --exclude MANIFEST.unimac").is(0).out;
    let overtake = |_: &mut _| {
        stage.run("tag tree --update --label second").is(2).says("another run is writing");
        stage.write(MANIFEST, &other);
    };
    stage.hold("tag tree --update --label slow", overtake).is(2).says("another run");
    assert_eq!(stage.read(MANIFEST), other);
}

#[test]
fn runs_at_once_do_not_mix() {
    let stage = Stage::new();
    for _ in 0..5 {
        stage.reset();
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
