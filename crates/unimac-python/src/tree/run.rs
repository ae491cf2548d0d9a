//! Running a job that Ctrl-C can stop.
//!
//! Python handles signals only on its main thread. So the job gets a thread of its own, and the
//! caller's thread waits for it, looks for signals, and makes the job's calls into Python.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;
use std::{panic, thread};

use pyo3::prelude::*;
use unimac_files::internal::{Job, Outcome, Plan, Reader};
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

/// Files to be read, and where to send the outcomes.
type Request = (Plan, Vec<Job>, Sender<Vec<Outcome>>);

/// The job's line to the caller's thread. It hangs up when the job ends.
struct Line(Sender<Request>);

impl Reader for Line {
    fn read(
        &self,
        plan: Plan,
        jobs: &[Job],
    ) -> Result<Vec<Outcome>, Box<dyn std::error::Error + Send + Sync>> {
        let (reply, outcomes) = channel();
        self.0.send((plan, jobs.to_vec(), reply))?;
        Ok(outcomes.recv()?)
    }
}

/// Runs `job` to its end, or until a signal handler or `read` raises. Either way the job has
/// stopped by the time this returns. With `read`, that Python function gets the files read.
pub fn run<'py>(
    py: Python<'py>,
    read: Option<Bound<'py, PyAny>>,
    job: impl Send + FnOnce(&dyn Observer, Option<&dyn Reader>) -> Result<Report, Error>,
) -> PyResult<(Report, Heard)> {
    let (watch, is_remote) = (Watch::default(), read.is_some());
    let report = thread::scope(|scope| {
        let (sender, requests) = channel();
        let worker = thread::Builder::new().spawn_scoped(scope, || {
            let line = Line(sender);
            job(&watch, is_remote.then_some(&line))
        })?;
        let served = serve(py, requests, read);
        watch.cancelled.store(served.is_err(), Relaxed);
        let result =
            py.detach(|| worker.join()).unwrap_or_else(|cause| panic::resume_unwind(cause));
        served.and_then(|()| result.map_err(raise))
    })?;
    Ok((report, watch.heard.into_inner().expect("no holder panics")))
}

fn serve(
    py: Python<'_>,
    mut requests: Receiver<Request>,
    read: Option<Bound<'_, PyAny>>,
) -> PyResult<()> {
    loop {
        // A receiver is `Send` but not `Sync`, so only a unique reference may leave the GIL.
        let unique = &mut requests;
        match (py.detach(move || unique.recv_timeout(SIGNAL_INTERVAL)), &read) {
            (Err(RecvTimeoutError::Disconnected), _) => return Ok(()),
            (Ok((plan, jobs, reply)), Some(read)) => {
                drop(reply.send(remote::ask(read, plan, jobs)?))
            }
            _ => {}
        }
        py.check_signals()?;
    }
}
