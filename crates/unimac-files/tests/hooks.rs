//! What only a caller of the library can see: observers and remote readers. The command's tests
//! cover the rest.

use std::fs;
use std::num::NonZero;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::Duration;

use tempfile::TempDir;
use unimac_files::internal::{self, Job, Reading, Schemes, Tags, read_batch};
use unimac_files::{
    Error, ErrorKind, Header, MasterKey, Observer, Report, TagOptions, Verdict, VerifyOptions, tag,
    verify,
};

/// Two files of 5 and 6 bytes.
fn scene() -> (TempDir, MasterKey) {
    let tree = tempfile::tempdir().unwrap();
    fs::write(tree.path().join("a"), "alpha").unwrap();
    fs::write(tree.path().join("b"), "bravo!").unwrap();
    (tree, MasterKey::generate().unwrap())
}

struct Workers<F>(F);

impl<F: Fn(Schemes, &[Job]) -> Vec<Reading> + Sync> internal::Workers for Workers<F> {
    fn width(&self) -> usize {
        1
    }

    fn read(
        &self,
        plan: Schemes,
        jobs: &[Job],
    ) -> Result<Vec<Reading>, Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.0(plan, jobs))
    }
}

fn tag_with(
    tree: &TempDir,
    key: &MasterKey,
    workers: &dyn internal::Workers,
) -> Result<Report, Error> {
    let mut options = TagOptions::default();
    options.workers = Some(workers);
    tag(&tree.path().into(), key, &options, &())
}

#[test]
fn workers_get_the_files_that_need_reading_and_no_others() {
    let (tree, key) = scene();
    let asked = Mutex::new(Vec::new());
    let workers = Workers(|plan, jobs: &[Job]| {
        let describe = |job: &Job| format!("{} {} {}", job.name, job.check, job.fresh);
        asked.lock().unwrap().extend(jobs.iter().map(describe));
        read_batch(&tree.path().into(), &[&key], plan, jobs, false).unwrap()
    });
    let verdict = || tag_with(&tree, &key, &workers).unwrap().verdict;
    assert_eq!(verdict(), Verdict::Intact);
    fs::write(tree.path().join("c"), "").unwrap();
    assert_eq!(verdict(), Verdict::Differs);
    ["a", "b"].iter().for_each(|name| fs::remove_file(tree.path().join(name)).unwrap());
    assert_eq!(verdict(), Verdict::Differs);
    asked.lock().unwrap().chunks_mut(2).for_each(<[_]>::sort);
    assert_eq!(
        *asked.lock().unwrap(),
        ["a false true", "b false true", "a true false", "b true false"]
    );
}

#[test]
fn answers_that_do_not_fit_leave_no_manifest() {
    let spoilers: [fn(&mut Vec<Reading>); 3] = [
        |readings| readings.truncate(readings.len() - 1),
        |readings| readings[0].fresh = None,
        |readings| readings[0].fresh = Some(Tags::Pieces(vec![[0; 16]; 2].into())),
    ];
    for spoil in spoilers {
        let (tree, key) = scene();
        let workers = Workers(|plan, jobs: &[Job]| {
            let mut outcomes = read_batch(&tree.path().into(), &[&key], plan, jobs, false).unwrap();
            spoil(&mut outcomes);
            outcomes
        });
        assert!(tag_with(&tree, &key, &workers).unwrap_err().to_string().contains("do not fit"));
        assert!(!tree.path().join("MANIFEST.unimac").exists());
    }
}

#[derive(Default)]
struct Meter {
    total: AtomicU64,
    read: AtomicU64,
    cancels: bool,
}

impl Observer for Meter {
    fn opened(&self, _: &Header, bytes: u64) {
        self.total.store(bytes, Relaxed);
    }

    fn progress(&self, bytes: u64) {
        self.read.fetch_add(bytes, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.cancels && self.read.load(Relaxed) > 0
    }
}

#[test]
fn a_file_of_another_size_is_not_read() {
    let (tree, key) = scene();
    let data = tree.path().into();
    assert_eq!(tag(&data, &key, &TagOptions::default(), &()).unwrap().bytes, 11);
    fs::write(tree.path().join("b"), "longer than before").unwrap();
    let edited = fs::File::options().write(true).open(tree.path().join("b")).unwrap();
    edited.set_modified(std::time::UNIX_EPOCH).unwrap();
    let meter = Meter::default();
    let report = verify(&data, &key, &VerifyOptions::default(), &meter).unwrap();
    assert_eq!((report.changed, meter.total.into_inner(), meter.read.into_inner()), (1, 11, 5));
}

#[test]
fn a_cancelled_run_stops_reading_and_writes_nothing() {
    let (tree, key) = scene();
    let mut options = TagOptions::default();
    options.threads = NonZero::new(1);
    let meter = Meter { cancels: true, ..Meter::default() };
    let error = tag(&tree.path().into(), &key, &options, &meter).unwrap_err();
    assert_eq!((error.kind(), meter.read.into_inner()), (ErrorKind::Cancelled, 5));
    assert!(!tree.path().join("MANIFEST.unimac").exists());
}

/// A thread that outlived its run could meet an unloaded library, and looks like a leak.
#[test]
fn readers_have_ended_when_a_run_returns() {
    static ALIVE: AtomicU64 = AtomicU64::new(0);
    struct SlowToEnd;
    impl Drop for SlowToEnd {
        fn drop(&mut self) {
            thread::sleep(Duration::from_millis(200));
            ALIVE.fetch_sub(1, Relaxed);
        }
    }
    thread_local!(static MARK: SlowToEnd = {
        ALIVE.fetch_add(1, Relaxed);
        SlowToEnd
    });
    struct Marker(ThreadId, AtomicU64);
    impl Observer for Marker {
        fn progress(&self, bytes: u64) {
            if thread::current().id() != self.0 {
                MARK.with(|_| self.1.fetch_add(bytes, Relaxed));
            }
        }
    }

    let ((tree, key), marker) = (scene(), Marker(thread::current().id(), AtomicU64::new(0)));
    assert!(tag(&tree.path().into(), &key, &TagOptions::default(), &marker).unwrap().written);
    assert_eq!((marker.1.into_inner(), ALIVE.load(Relaxed)), (11, 0));
}
