//! Running a job that Ctrl-C can stop.
//!
//! Python handles signals only on its main thread. So the job gets a thread of its own, and the
//! caller's thread waits for it, looks for signals and reports progress.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use std::{panic, thread};

use pyo3::prelude::*;
use unimac_files::{Error, Finding, Observer};

use super::call::Call;
use super::cluster::Cluster;
use super::raise;

const INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Watch {
    findings: Mutex<Vec<Finding>>,
    warnings: Mutex<Vec<String>>,
    /// The bytes that `progress` has not been told of.
    untold: AtomicU64,
    cancelled: AtomicBool,
}

impl Observer for Watch {
    fn found(&self, finding: Finding) {
        self.findings.lock().expect("no holder panics").push(finding);
    }

    fn warning(&self, message: &str) {
        self.warnings.lock().expect("no holder panics").push(message.into());
    }

    fn progress(&self, bytes: u64) {
        self.untold.fetch_add(bytes, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}

/// Runs `job` to its end, or until a signal handler, the call's `progress` or the `cluster` raises.
/// Either way the job has stopped by the time this returns, and its warnings have been issued.
pub fn run<T: Send>(
    call: &Call<'_>,
    cluster: Option<&Cluster>,
    job: impl Send + FnOnce(&dyn Observer) -> Result<T, Error>,
) -> PyResult<(T, Vec<Finding>)> {
    let (py, progress, watch) = (call.py(), call.progress()?, Watch::default());
    let tell = || match (&progress, watch.untold.swap(0, Relaxed)) {
        (Some(progress), bytes @ 1..) => progress.call1((bytes,)).map(drop),
        _ => Ok(()),
    };
    let result = thread::scope(|scope| {
        let (running, mut ended) = channel::<()>();
        let worker = thread::Builder::new().spawn_scoped(scope, || {
            let _running = running;
            job(&watch)
        })?;
        let (mut heard, mut is_running) = (Ok(()), true);
        while heard.is_ok() && is_running {
            // A receiver is `Send` but not `Sync`, so only a unique reference may leave the GIL.
            let unique = &mut ended;
            let waited = py.detach(move || unique.recv_timeout(INTERVAL));
            is_running = waited == Err(RecvTimeoutError::Timeout);
            heard = py.check_signals().and_then(|()| tell());
        }
        if heard.is_err() {
            watch.cancelled.store(true, Relaxed);
            cluster.iter().for_each(|cluster| cluster.cancel(py));
        }
        let result =
            py.detach(|| worker.join()).unwrap_or_else(|cause| panic::resume_unwind(cause));
        let failure = cluster.and_then(Cluster::take_failure);
        heard.and(failure.map_or(Ok(()), Err)).and_then(|()| result.map_err(raise))
    });
    let warned = warn(py, watch.warnings.into_inner().expect("no holder panics"));
    let outcome = result?;
    warned.map(|()| (outcome, watch.findings.into_inner().expect("no holder panics")))
}

/// They are blamed on the caller of the public function.
fn warn(py: Python<'_>, messages: Vec<String>) -> PyResult<()> {
    let warn = py.import("warnings")?.getattr("warn")?;
    messages.into_iter().try_for_each(|message| warn.call1((message, py.None(), 2)).map(drop))
}
