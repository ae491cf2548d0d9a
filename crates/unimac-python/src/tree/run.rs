//! Running a job that Ctrl-C can stop.
//!
//! Python handles signals only on its main thread. So the job gets a thread of its own, and the
//! caller's thread waits for it and looks for signals.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use std::{panic, thread};

use pyo3::prelude::*;
use unimac_files::internal::{Job, Reading, Schemes, Workers};
use unimac_files::{Error, Finding, Observer, Report};

use super::{raise, remote};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Heard {
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
struct Watch {
    heard: Mutex<Heard>,
    cancelled: AtomicBool,
}

impl Observer for Watch {
    fn found(&self, finding: Finding) {
        self.heard.lock().expect("no holder panics").findings.push(finding);
    }

    fn warning(&self, message: &str) {
        self.heard.lock().expect("no holder panics").warnings.push(message.into());
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}

/// A Python object with `width`, `read(schemes, jobs)` and `cancel()`.
struct Cluster {
    object: Py<PyAny>,
    width: usize,
    /// The first exception that `read` has raised.
    failure: Mutex<Option<PyErr>>,
}

impl Cluster {
    /// Ends the calls of `read` that other threads are waiting in.
    fn cancel(&self, py: Python<'_>) {
        _ = self.object.call_method0(py, "cancel");
    }
}

impl Workers for Cluster {
    fn width(&self) -> usize {
        self.width
    }

    fn read(
        &self,
        schemes: Schemes,
        jobs: &[Job],
    ) -> Result<Vec<Reading>, Box<dyn std::error::Error + Send + Sync>> {
        Python::attach(|py| {
            remote::ask(self.object.bind(py), schemes, jobs).map_err(|error| {
                self.failure.lock().expect("no holder panics").get_or_insert(error);
                self.cancel(py);
                "the cluster has failed".into()
            })
        })
    }
}

/// Runs `job` to its end, or until a signal handler or the `cluster` raises. Either way the job has
/// stopped by the time this returns.
pub fn run<'py>(
    py: Python<'py>,
    cluster: Option<Bound<'py, PyAny>>,
    job: impl Send + FnOnce(&dyn Observer, Option<&dyn Workers>) -> Result<Report, Error>,
) -> PyResult<(Report, Heard)> {
    let bind = |object: Bound<'_, PyAny>| -> PyResult<_> {
        let width = object.getattr("width")?.extract()?;
        Ok(Cluster { object: object.unbind(), width, failure: Mutex::default() })
    };
    let (watch, cluster) = (Watch::default(), cluster.map(bind).transpose()?);
    let report = thread::scope(|scope| {
        let (running, mut ended) = channel::<()>();
        let worker = thread::Builder::new().spawn_scoped(scope, || {
            let _running = running;
            job(&watch, cluster.as_ref().map(|cluster| cluster as _))
        })?;
        let mut signalled = Ok(());
        while signalled.is_ok() {
            // A receiver is `Send` but not `Sync`, so only a unique reference may leave the GIL.
            let unique = &mut ended;
            match py.detach(move || unique.recv_timeout(SIGNAL_INTERVAL)) {
                Err(RecvTimeoutError::Timeout) => signalled = py.check_signals(),
                _ => break,
            }
        }
        if signalled.is_err() {
            watch.cancelled.store(true, Relaxed);
            cluster.iter().for_each(|cluster| cluster.cancel(py));
        }
        let result =
            py.detach(|| worker.join()).unwrap_or_else(|cause| panic::resume_unwind(cause));
        let failure =
            cluster.as_ref().and_then(|c| c.failure.lock().expect("no holder panics").take());
        signalled.and(failure.map_or(Ok(()), Err)).and_then(|()| result.map_err(raise))
    })?;
    Ok((report, watch.heard.into_inner().expect("no holder panics")))
}
