//! Showing a run of `tag` or `verify`: progress, findings and the last word, as text or JSON.

use std::fmt::Display;
use std::io::IsTerminal;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{BinaryBytes, ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use unimac_files::{Accept, Finding, Header, Observer, Problem, Report, Verdict, printable};

use crate::arguments::Common;
use crate::output::{Output, note};
use crate::status::{Failure, Status};

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Tag(Accept),
    Verify,
    VerifyPart,
}

pub struct View<'a> {
    verb: Verb,
    arguments: &'a Common,
    bar: Option<ProgressBar>,
    /// A difference has been found and not accepted, which outranks any trouble that ends the run.
    differs: AtomicBool,
    /// With the number of findings printed so far.
    output: Mutex<(&'a mut Output, u64)>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .expect("the templates are constant")
        .progress_chars("=> ")
}

impl<'a> View<'a> {
    pub fn new(verb: Verb, arguments: &'a Common, output: &'a mut Output) -> Self {
        let bar = (!arguments.quiet && std::io::stderr().is_terminal()).then(|| {
            ProgressBar::no_length().with_style(style("{spinner} {bytes} read, {bytes_per_sec}"))
        });
        Self { verb, arguments, bar, differs: false.into(), output: Mutex::new((output, 0)) }
    }

    fn print(&self, print: impl FnOnce(&mut Output, &mut u64)) {
        let (output, findings) = &mut *self.output.lock().unwrap();
        match &self.bar {
            Some(bar) => bar.suspend(|| print(output, findings)),
            None => print(output, findings),
        }
    }

    /// Says something on standard error, clear of the progress bar.
    pub fn note(&self, message: impl Display) {
        self.print(|_, _| note(message));
    }

    pub fn close(mut self, result: Result<Report, Failure>) -> Status {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
        let status = match &result {
            Ok(report) => match report.verdict {
                Verdict::Intact => Status::Success,
                Verdict::Differs => Status::Inauthentic,
                Verdict::Incomplete => Status::Trouble,
            },
            Err(_) if *self.differs.get_mut() => Status::Inauthentic,
            Err(failure) => failure.status,
        };
        self.print(|output, findings| match &result {
            _ if self.arguments.json => {
                // Findings were printed as they came, so that a million of them need no memory.
                let members = summary_json(status, &result).to_string();
                let opening = if *findings == 0 { JSON_OPENING } else { "\n" };
                output.line(format_args!("{opening}],{}", &members[1..]));
            }
            Ok(report) if !self.arguments.quiet => output.line(self.summary(report, *findings)),
            _ => {}
        });
        status.max(result.map_or_else(Failure::report, |_| status))
    }

    fn summary(&self, report: &Report, findings: u64) -> String {
        let Report { manifest, unchanged, changed, missing, added, unreadable, .. } = report;
        let size = BinaryBytes(report.bytes);
        let counts = format!(
            "{unchanged} unchanged, {changed} changed, {missing} missing, {added} added, {unreadable} unreadable"
        );
        match (self.verb, report.verdict) {
            (Verb::Tag(_), Verdict::Intact) if !report.written => {
                format!("nothing has changed: {counts}")
            }
            (Verb::Tag(_), Verdict::Intact) if findings == 0 => {
                let paths = unchanged + added;
                format!(
                    "wrote {manifest}: {paths} path{}, {size}",
                    if paths == 1 { "" } else { "s" }
                )
            }
            (Verb::Tag(_), Verdict::Intact) => format!("wrote {manifest}: {counts}"),
            (Verb::Tag(_), Verdict::Differs) => {
                let flag = if changed + missing == 0 { "--add" } else { "--update" };
                format!(
                    "NOT TAGGED: {counts}\nIf these differences are yours, {flag} accepts them."
                )
            }
            (Verb::Tag(_), Verdict::Incomplete) => format!("NOT TAGGED: {unreadable} unreadable"),
            (Verb::Verify, Verdict::Intact) => format!("OK, {size}: {counts}"),
            (Verb::VerifyPart, Verdict::Intact) => {
                format!("OK in the part checked, {size}: {counts}")
            }
            (_, Verdict::Differs) => format!("FAILED: {counts}"),
            (_, Verdict::Incomplete) => format!("INCOMPLETE: {counts}"),
        }
    }
}

const JSON_OPENING: &str = "{\"findings\":[";

fn summary_json(status: Status, result: &Result<Report, Failure>) -> Value {
    let report = match result {
        Ok(report) => report,
        Err(failure) => {
            return json!({ "ok": false, "status": status.code(), "error": failure.message });
        }
    };
    let header = &report.header;
    json!({
        "ok": status == Status::Success,
        "status": status.code(),
        "verdict": report.verdict.to_string(),
        "manifest": report.manifest.to_string(),
        "written": report.written,
        "algorithm": header.algorithm.name(),
        "key_id": header.key_id.to_string(),
        "created": printable(&header.created).to_string(),
        "label": printable(&header.label).to_string(),
        "modes": header.modes,
        "excludes": header.excludes.iter().map(|glob| printable(glob).to_string()).collect::<Vec<_>>(),
        "unchanged": report.unchanged,
        "changed": report.changed,
        "missing": report.missing,
        "added": report.added,
        "unreadable": report.unreadable,
        "bytes": report.bytes,
    })
}

impl Observer for View<'_> {
    fn opened(&self, header: &Header, bytes: u64) {
        if !matches!(self.verb, Verb::Tag(_)) && !self.arguments.quiet && !self.arguments.json {
            self.print(|output, _| {
                output.line(format_args!("label       {}", printable(&header.label)));
                output.line(format_args!(
                    "tagged      {} with {}",
                    printable(&header.created),
                    header.algorithm
                ));
                header
                    .excludes
                    .iter()
                    .for_each(|glob| output.line(format_args!("exclude     {}", printable(glob))));
            });
        }
        if let Some(bar) = self.bar.as_ref().filter(|_| self.verb == Verb::Verify) {
            bar.set_style(style(
                "[{wide_bar}] {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left",
            ));
            bar.set_length(bytes);
        }
    }

    fn warning(&self, message: &str) {
        self.note(format_args!("warning: {message}"));
    }

    fn progress(&self, bytes: u64) {
        if let Some(bar) = &self.bar {
            bar.inc(bytes);
        }
    }

    fn found(&self, Finding { problem, name, detail, .. }: Finding) {
        let harmless = matches!(
            (self.verb, problem),
            (_, Problem::Unreadable)
                | (Verb::Tag(Accept::Everything), _)
                | (Verb::Tag(Accept::Added), Problem::Added)
        );
        self.differs.fetch_or(!harmless, Ordering::Relaxed);
        let path = if name.as_bytes().is_empty() {
            self.arguments.path.to_string()
        } else {
            name.to_string()
        };
        self.print(|output, findings| {
            if self.arguments.json {
                let finding =
                    json!({ "problem": problem.to_string(), "path": path, "detail": detail });
                output.text(format_args!(
                    "{}\n{finding}",
                    if *findings == 0 { JSON_OPENING } else { "," }
                ));
            } else {
                let detail = detail.map(|detail| format!("  ({detail})")).unwrap_or_default();
                output.line(format_args!("{problem:<11} {path}{detail}"));
            }
            *findings += 1;
        });
    }
}
