//! The lines of text for a header, a finding and a move.

use std::fmt::Display;
use std::ops::Range;

use anstyle::{AnsiColor, Style};
use unimac_files::{Cause, Finding, Header, Move, Problem, Report, printable};

use super::Verb;
use crate::output::Output;

/// What a line means to the reader, which a terminal shows in colour.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Good,
    /// A difference that is probably the user's own doing.
    Notice,
    Bad,
    Damage,
}

pub struct Line {
    tone: Tone,
    text: String,
    /// It is printed also with `--quiet`.
    is_alarming: bool,
}

impl Line {
    pub fn new(tone: Tone, text: impl Display) -> Self {
        Self { tone, text: text.to_string(), is_alarming: false }
    }

    pub fn plain(text: impl Display) -> Self {
        Self::new(Tone::Plain, text)
    }

    /// With `word` in a column of its own.
    pub fn labelled(tone: Tone, word: impl Display, text: impl Display) -> Self {
        Self::new(tone, format_args!("{word:<11} {text}"))
    }

    pub fn alarming(self, is_alarming: bool) -> Self {
        Self { is_alarming, ..self }
    }

    pub fn is_alarming(&self) -> bool {
        self.is_alarming
    }

    pub fn print(&self, output: &mut Output) {
        let style = match self.tone {
            _ if !output.has_colour => Style::new(),
            Tone::Plain => Style::new(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Notice => AnsiColor::Yellow.on_default(),
            Tone::Bad => AnsiColor::Red.on_default(),
            Tone::Damage => AnsiColor::BrightWhite.on(AnsiColor::Red).bold(),
        };
        output.line(format_args!("{style}{}{style:#}", self.text));
    }
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn header(header: &Header) -> Vec<Line> {
    let line = |word, text: String| Line::labelled(Tone::Plain, word, text);
    let mut lines = vec![
        line("label", printable(&header.label).to_string()),
        line("tagged", format!("{} with {}", printable(&header.created), header.algorithm)),
    ];
    lines.extend(header.excludes.iter().map(|glob| line("exclude", printable(glob).to_string())));
    lines.extend(partial(header));
    lines
}

/// That a copy lacks some of its generation, if it does.
pub fn partial(header: &Header) -> Option<Line> {
    let parts = Vec::from_iter(header.parts().iter().map(ToString::to_string)).join(", ");
    let (generation, lacks) = (header.generation.unwrap_or_default(), header.lacks());
    let text = match (lacks, parts.is_empty()) {
        (0, true) => format!("this copy has only a part of generation {generation}"),
        (0, false) => format!("this copy has only {parts} of generation {generation}"),
        _ => format!(
            "this copy lacks {} of generation {generation} that it should have",
            count(lacks, "path")
        ),
    };
    (!header.is_complete())
        .then(|| Line::labelled(if lacks > 0 { Tone::Bad } else { Tone::Notice }, "partial", text))
}

pub fn finding(finding: &Finding, path: &str, verb: Verb) -> Line {
    let tone = match (finding.problem, finding.cause) {
        _ if finding.settled && verb == Verb::Repair => Tone::Good,
        (_, Some(Cause::Damaged)) => Tone::Damage,
        _ if finding.settled => Tone::Good,
        (Problem::Added, _) | (_, Some(Cause::Edited)) => Tone::Notice,
        _ => Tone::Bad,
    };
    // Of a missing file, the detail has the bytes.
    let ranges = finding.ranges.as_deref().filter(|_| finding.problem != Problem::Missing);
    let remarks = [finding.detail.clone(), why(finding.cause, ranges)];
    let remarks =
        String::from_iter(remarks.into_iter().flatten().map(|remark| format!("  ({remark})")));
    let fate = match (verb, finding.settled, finding.problem) {
        (Verb::Repair, true, Problem::Added) => "  [set aside]",
        (Verb::Repair, true, _) => "  [mended]",
        (_, _, Problem::Unreadable) => "",
        (verb, settled, _) => fate(verb == Verb::Accept && !settled),
    };
    Line::labelled(tone, finding.problem, format_args!("{path}{remarks}{fate}"))
}

fn fate(is_refused: bool) -> &'static str {
    if is_refused { "  [not accepted]" } else { "" }
}

/// The cause, and the bad bytes in at most a few runs.
fn why(cause: Option<Cause>, ranges: Option<&[Range<u64>]>) -> Option<String> {
    const MOST: usize = 3;
    let runs = ranges.unwrap_or_default().chunk_by(|a, b| a.end == b.start);
    let runs =
        Vec::from_iter(runs.map(|run| format!("{} to {}", run[0].start, run[run.len() - 1].end)));
    let more = runs.len().checked_sub(MOST + 1).map(|more| format!(" and {} more", more + 1));
    let bytes =
        format!("bytes {}{}", runs[..runs.len().min(MOST)].join(", "), more.unwrap_or_default());
    match (cause, runs.is_empty()) {
        (Some(Cause::Damaged), false) => Some(format!("damaged: {bytes}")),
        (Some(cause), _) => Some(cause.to_string()),
        (None, false) => Some(bytes),
        (None, true) => None,
    }
}

/// One line for each folder that has moved, and then one for each file that did not just go along.
pub fn moves(report: &Report, verb: Verb) -> Vec<Line> {
    let word = if verb == Verb::Status { "moved?" } else { "moved" };
    let tone = if verb == Verb::Accept { Tone::Good } else { Tone::Notice };
    // The others print both ends of a move, or accept it.
    let is_a_difference = matches!(verb, Verb::Status | Verb::Diff | Verb::Repair);
    let folders = report.folder_moves.iter().map(|folder| {
        let files = count(folder.files, "file");
        Line::labelled(tone, word, format_args!("{}/ -> {}/  ({files})", folder.from, folder.to))
    });
    let is_plain = |moved: &Move| match moved.cause {
        Some(Cause::Intact) => true,
        None => verb == Verb::Status,
        Some(_) => false,
    };
    let files =
        report.moves.iter().filter(|moved| !(moved.with_folder && is_plain(moved))).map(|moved| {
            let why =
                why(moved.cause, moved.ranges.as_deref()).unwrap_or_else(|| "not read".into());
            let why = if is_plain(moved) { String::new() } else { format!("  ({why})") };
            let is_refused = verb == Verb::Accept && !moved.settled;
            let tone = if moved.cause == Some(Cause::Damaged) {
                Tone::Damage
            } else if is_refused {
                Tone::Notice
            } else {
                tone
            };
            let line = Line::labelled(
                tone,
                word,
                format_args!("{} -> {}{why}{}", moved.from, moved.to, fate(is_refused)),
            );
            line.alarming(!is_plain(moved) && !moved.settled || is_a_difference)
        });
    folders.map(|line| line.alarming(is_a_difference)).chain(files).collect()
}
