//! Showing a run: progress, findings and the last word, as text or JSON.

pub mod history;
mod json;
pub mod keeping;
mod lines;
pub mod parity;
mod progress;
mod seen;
pub mod summary;
pub mod transfers;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use lines::Line;
use progress::Progress;
use seen::{Counts, Seen};
use serde_json::{Map, Value};
use unimac_files::{Finding, Header, Name, Observer, Place, Report};

use crate::arguments::Shared;
use crate::interrupt;
use crate::output::{Output, note};
use crate::status::{Failure, Status};

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Tag,
    Verify,
    Salvage,
    Status,
    Accept,
    Scrub,
    Copy,
    Repair,
    Diff,
    Export,
    Log,
    Restore,
    Prune,
    Keep,
    KeepList,
    Health,
    Parity,
}

/// How a run that came to its end is shown.
pub struct Conclusion {
    pub report: Report,
    pub lines: Vec<Line>,
    /// The JSON members that only this command has.
    pub members: Map<String, Value>,
}

pub struct View {
    verb: Verb,
    quiet: bool,
    json: bool,
    /// What to call a single file, whose name in its manifest is empty.
    path: String,
    progress: Option<Progress>,
    /// Where the copies are, for the findings about them.
    pub copies: OnceLock<Vec<Place>>,
    is_interrupted: Arc<AtomicBool>,
    screen: Mutex<(Output, Seen)>,
    is_closed: AtomicBool,
}

impl View {
    pub fn new(verb: Verb, arguments: &Shared, path: &Place, output: Output) -> Arc<Self> {
        let &Shared { quiet, json, .. } = arguments;
        let progress = Progress::new().filter(|_| {
            !quiet && !matches!(verb, Verb::Status | Verb::Diff | Verb::Log | Verb::Health)
        });
        let (copies, is_interrupted, is_closed) = Default::default();
        let (path, screen) = (path.to_string(), Mutex::new((output, Seen::default())));
        let view = Arc::new(Self {
            verb,
            quiet,
            json,
            path,
            progress,
            copies,
            is_interrupted,
            screen,
            is_closed,
        });
        let watched = Arc::downgrade(&view);
        interrupt::watch(&view.is_interrupted, move || {
            if let Some(view) = watched.upgrade() {
                // If it is the output that is stuck, there is no way to close it.
                let is_free = view.screen.try_lock().is_ok();
                let status =
                    if is_free { view.close(Err(Failure::trouble(""))) } else { Status::Trouble };
                std::process::exit(status.code().into());
            }
        });
        view
    }

    fn screen(&self) -> MutexGuard<'_, (Output, Seen)> {
        self.screen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn print(&self, print: impl FnOnce(&mut Output, &mut Seen)) {
        match (&mut *self.screen(), &self.progress) {
            _ if self.is_closed.load(Relaxed) => {}
            ((output, seen), Some(Progress { bar, .. })) => bar.suspend(|| print(output, seen)),
            ((output, seen), None) => print(output, seen),
        }
    }

    pub fn seen(&self) -> Seen {
        self.screen().1.clone()
    }

    pub fn ends_within(&self, time: Option<Duration>) {
        self.progress.iter().zip(time).for_each(|(progress, time)| progress.ends_within(time));
    }

    fn show(&self, name: &Name) -> String {
        if name.as_bytes().is_empty() { self.path.clone() } else { name.to_string() }
    }

    pub fn close(&self, mut result: Result<Conclusion, Failure>) -> Status {
        self.progress.iter().for_each(|progress| progress.bar.finish_and_clear());
        let (output, seen) = &mut *self.screen();
        let is_interrupted = self.is_cancelled() && result.is_err();
        if let Some(failure) = result.as_mut().err().filter(|_| is_interrupted) {
            failure.message = "interrupted".into();
        }
        let status = seen.status(&result);
        if self.is_closed.swap(true, Relaxed) {
            return status;
        }
        match &result {
            _ if self.json => json::close(output, seen, status, &result, is_interrupted),
            Ok(ending) => {
                let shown = ending.lines.iter().filter(|line| !self.quiet || line.is_alarming());
                shown.for_each(|line| line.print(output));
            }
            Err(_) if is_interrupted && !self.quiet => summary::interrupted(seen).print(output),
            Err(_) => {}
        }
        let status = status.max(result.map_or_else(Failure::report, |_| status));
        status.max(Status::of_output(output.close()))
    }
}

impl Observer for View {
    fn opened(&self, header: &Header, bytes: u64) {
        self.print(|output, seen| {
            seen.header = Some(header.clone());
            match self.verb {
                _ if self.quiet || self.json => {}
                // Its first line of output is promised, so only a terminal is told this early.
                Verb::Tag if self.progress.is_some() => {
                    note(summary::built_on(header, "building on"))
                }
                Verb::Tag => lines::partial(header).iter().for_each(|line| line.print(output)),
                _ => lines::header(header).iter().for_each(|line| line.print(output)),
            }
        });
        if self.verb == Verb::Tag {
            self.expects(bytes);
        }
    }

    fn expects(&self, bytes: u64) {
        self.progress.iter().for_each(|progress| progress.expects(bytes));
    }

    fn warning(&self, message: &str) {
        self.note(&format!("warning: {message}"));
    }

    fn note(&self, message: &str) {
        self.print(|_, _| note(message));
    }

    fn progress(&self, bytes: u64) {
        self.progress.iter().for_each(|progress| progress.bar.inc(bytes));
    }

    fn found(&self, finding: Finding) {
        let path = self.show(&finding.name);
        let settles = matches!(self.verb, Verb::Tag | Verb::Accept | Verb::Repair);
        let copy = finding.copy.and_then(|index| Some(self.copies.get()?.get(index)?.to_string()));
        let in_full = copy.as_ref().map_or(path.clone(), |copy| format!("{copy}/{}", finding.name));
        self.print(|output, seen| {
            if self.json {
                json::finding(output, &finding, (&path, copy), settles, seen.all.total() == 0);
            } else if self.verb == Verb::Keep {
                // Its summary names the first few.
            } else if self.verb == Verb::Tag || !(finding.moved || finding.settled && self.quiet) {
                lines::finding(&finding, &in_full, self.verb).print(output);
            }
            seen.add(&finding, &in_full);
        });
    }

    fn is_cancelled(&self) -> bool {
        self.is_interrupted.load(Relaxed)
    }

    fn stopped(&self, report: &Report) {
        self.screen().1.so_far = Some(report.clone());
    }
}
