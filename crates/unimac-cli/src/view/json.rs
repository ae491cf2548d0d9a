//! A run as one JSON object. Findings are printed as they come, so that a million need no memory.

use serde_json::{Map, Value, json};
use unimac_files::{Finding, Header, Report, printable};

use super::{Conclusion, Seen};
use crate::output::Output;
use crate::status::{Failure, Status};

const OPENING: &str = "{\"findings\":[";

pub fn members(value: Value) -> Map<String, Value> {
    if let Value::Object(members) = value { members } else { Map::new() }
}

pub fn finding(
    output: &mut Output,
    finding: &Finding,
    (path, copy): (&str, Option<String>),
    settles: bool,
    is_first: bool,
) {
    let ranges = finding
        .ranges
        .as_ref()
        .map(|ranges| Vec::from_iter(ranges.iter().map(|r| [r.start, r.end])));
    let mut object = json!({
        "problem": finding.problem.to_string(),
        "path": path,
        "detail": finding.detail,
        "cause": finding.cause.map(|cause| cause.to_string()),
        "ranges": ranges,
    });
    if let Some(copy) = copy {
        object["copy"] = copy.into();
    }
    if settles {
        object["settled"] = finding.settled.into();
    }
    output.text(format_args!("{}\n{object}", if is_first { OPENING } else { "," }));
}

pub fn close(
    output: &mut Output,
    seen: &Seen,
    status: Status,
    result: &Result<Conclusion, Failure>,
    is_interrupted: bool,
) {
    output.text(format_args!("{}],", if seen.all.total() == 0 { OPENING } else { "\n" }));
    let mut rest = members(json!({ "ok": status == Status::Success, "status": status.code() }));
    match result {
        Ok(Conclusion { report, members, .. }) => {
            output.text("\"moves\":[");
            for (i, moved) in report.moves.iter().enumerate() {
                let cause = moved.cause.map(|cause| cause.to_string());
                let object = json!({ "from": moved.from.to_string(), "to": moved.to.to_string(), "cause": cause });
                output.text(format_args!("{}\n{object}", if i == 0 { "" } else { "," }));
            }
            output.text("],");
            rest.extend(outcome(report).into_iter().chain(members.clone()));
        }
        Err(failure) => {
            rest.insert("error".into(), failure.message.clone().into());
            rest.extend(
                seen.header.iter().map(|header| ("complete".into(), header.is_complete().into())),
            );
            rest.extend(is_interrupted.then(|| so_far(seen)).into_iter().flatten());
        }
    }
    output.line(&Value::Object(rest).to_string()[1..]);
}

pub fn outcome(report: &Report) -> Map<String, Value> {
    let mut outcome = members(json!({
        "verdict": report.verdict.to_string(),
        "manifest": report.manifest.to_string(),
        "written": report.written,
        "behind": report.behind,
        "cache_caveat": report.cache_caveat,
    }));
    outcome.extend(header(&report.header).into_iter().chain(counts(report)));
    outcome
}

pub fn header(header: &Header) -> Map<String, Value> {
    members(json!({
        "algorithm": header.algorithm.name(),
        "key_id": header.key_id.to_string(),
        "created": printable(&header.created).to_string(),
        "label": printable(&header.label).to_string(),
        "modes": header.modes,
        "excludes": header.excludes.iter().map(|glob| printable(glob).to_string()).collect::<Vec<_>>(),
        "format": header.format,
        "tree": header.tree.map(|tree| tree.to_string()),
        "generation": header.generation,
        "piece_size": header.piece_size,
        "follow_links": header.follow_links,
        "complete": header.is_complete(),
    }))
}

fn counts(report: &Report) -> Map<String, Value> {
    members(json!({
        "unchanged": report.unchanged,
        "changed": report.changed,
        "missing": report.missing,
        "added": report.added,
        "unreadable": report.unreadable,
        "bytes": report.bytes,
        "damaged": report.damaged,
        "not_kept": report.not_kept,
    }))
}

/// A run that is stuck has only its findings to go by.
fn so_far(Seen { so_far, all, .. }: &Seen) -> Map<String, Value> {
    let found = json!({
        "unchanged": 0,
        "changed": all.changed + all.damaged,
        "missing": all.missing,
        "added": all.added,
        "unreadable": all.unreadable,
    });
    so_far.as_ref().map_or_else(|| members(found), counts)
}
