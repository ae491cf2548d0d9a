//! The last word of `keep`, `health` and `export --keep`.

use indicatif::BinaryBytes;
use serde_json::{Map, Value, json};
use unimac_files::{
    Concern, ConcernKind, Event, Health, KeepReport, Name, Place, PlaceHealth, Report, Verdict,
    Work, printable,
};

use super::Conclusion;
use super::json::members;
use super::lines::{Line, Tone, count};
use super::summary::{listed, tone};

/// A `document` is printed in the place of the table.
pub fn health(health: Health, document: Option<String>) -> Conclusion {
    let row = |it: &PlaceHealth| {
        let checked = it.checked().map_or("never".into(), |time| time[..10].to_owned());
        vec![
            it.path.clone(),
            it.short_id().into(),
            if it.is_present() { "yes" } else { "no" }.into(),
            it.holds(),
            checked,
            it.damaged.to_string(),
            it.set_aside.map_or("?".into(), |bytes| BinaryBytes(bytes).to_string()),
        ]
    };
    let head = ["place", "id", "here", "holds", "read since", "damaged", "set aside"];
    let rows = [head.map(String::from).into()].into_iter().chain(health.places.iter().map(row));
    let lines = match document {
        Some(text) => vec![Line::plain(text.trim_end()).alarming(true)],
        None => table(rows.collect()).chain(concerns(&health)).chain([verdict(&health)]).collect(),
    };
    Conclusion { members: state(&health), lines, report: health.report }
}

pub fn keep(KeepReport { health, work, .. }: KeepReport) -> Conclusion {
    let report = &health.report;
    let row = |(it, work): (&PlaceHealth, &Work)| {
        let mut done = vec![listed(&[(work.copied, "copied"), (work.mended, "mended")])];
        done.extend((work.scrubbed > 0).then(|| format!("{} checked", BinaryBytes(work.scrubbed))));
        done.retain(|text| !text.is_empty());
        let (word, what) = match &it.absence {
            Some(why) => ("away", why.clone()),
            None if done.is_empty() => ("kept", "nothing to do".into()),
            None => ("kept", done.join(", ")),
        };
        Line::labelled(Tone::Plain, word, format_args!("{}: {}; {what}", it.path, it.holds()))
    };
    let accepted = report.written.then(|| {
        let (moved, generation) =
            (report.moves.len() as u64, report.header.generation.unwrap_or(0));
        let changes = match report.settled.saturating_sub(moved) {
            0 => "new times".into(),
            changes => count(changes, "change"),
        };
        Line::labelled(
            Tone::Plain,
            "accepted",
            format_args!("{changes}, as generation {generation}"),
        )
    });
    let rows = health.places.iter().zip(&work).map(row);
    let lines = concerns(&health).chain(accepted).chain(rows).chain([verdict(&health)]).collect();
    let mut members = state(&health);
    for (place, work) in members["places"].as_array_mut().into_iter().flatten().zip(work) {
        place["work"] =
            json!({ "copied": work.copied, "scrubbed": work.scrubbed, "mended": work.mended });
    }
    Conclusion { members, lines, report: health.report }
}

pub fn list(report: Report, place: &Place, has_stopped: bool) -> Conclusion {
    let word = if report.verdict == Verdict::Intact { "OK" } else { "INCOMPLETE" };
    let text = match has_stopped {
        true => "OK: no list is kept any more".into(),
        false => {
            format!("{word}: {place}/.unimac/SHA256SUMS lists {}", count(report.listed, "file"))
        }
    };
    let copies = Line::plain("Each copy follows at its next `unimac keep` or `unimac copy`.");
    let lines = vec![Line::new(tone(report.verdict), text), copies];
    Conclusion { members: members(json!({ "listed": report.listed })), lines, report }
}

fn table(rows: Vec<Vec<String>>) -> impl Iterator<Item = Line> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths = Vec::from_iter((0..rows[0].len()).filter_map(width));
    rows.into_iter().map(move |row| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        Line::plain(String::from_iter(cells).trim_end())
    })
}

fn concerns(health: &Health) -> impl Iterator<Item = Line> {
    health.concerns.iter().flat_map(
        |Concern { kind, verdict, message, names, remedies, .. }| {
            let tone = match kind {
                _ if *verdict == Verdict::Intact => Tone::Notice,
                ConcernKind::Suspicious | ConcernKind::Damaged => Tone::Damage,
                _ => Tone::Bad,
            };
            let below = |text: String| Line::labelled(Tone::Plain, "", text);
            let mut lines = vec![Line::labelled(tone, kind, message.replace('\n', " "))];
            lines.extend(
                (!names.is_empty()).then(|| below(format!("such as {}", texts(names).join(", ")))),
            );
            lines.extend(remedies.iter().map(|remedy| below(format!("{}: {remedy}", remedy.when))));
            lines.into_iter().map(|line| line.alarming(*verdict != Verdict::Intact))
        },
    )
}

fn verdict(health: &Health) -> Line {
    let report = &health.report;
    let word = match report.verdict {
        Verdict::Intact => "OK",
        Verdict::Differs => "FAILED",
        Verdict::Incomplete => "INCOMPLETE",
    };
    let copies = match health.least_copies() {
        None => String::new(),
        Some(0) => format!(", {} of them with no good copy", health.by_copies[0]),
        Some(least) => format!(", each good on at least {}", count(least as u64, "disk")),
    };
    let (label, files) = (printable(&report.header.label), count(health.files(), "file"));
    let remarks = match (report.verdict, health.concerns.len()) {
        (Verdict::Intact, remarks @ 1..) => {
            format!("; see {} above", count(remarks as u64, "remark"))
        }
        _ => String::new(),
    };
    let text = format!("{word} {label}: {files}, {}{copies}{remarks}", BinaryBytes(report.bytes));
    Line::new(tone(report.verdict), text)
}

fn texts(names: &[Name]) -> Vec<String> {
    names.iter().map(Name::to_string).collect()
}

fn state(health: &Health) -> Map<String, Value> {
    let event = |it: &Event| {
        json!({
            "time": it.time(), "kind": it.kind.to_string(), "machine": it.machine, "files": it.files,
            "paths": texts(&it.names),
        })
    };
    let places = health.places.iter().map(|it| {
        json!({
            "id": it.id, "path": it.path, "present": it.is_present(), "behind": it.behind,
            "complete": it.is_complete, "checked": it.checked(), "damaged": it.damaged,
            "overdue": it.is_overdue, "generation": it.generation, "lineage": it.lineage.to_string(),
            "parts": texts(&it.parts), "disk": it.disk, "set_aside": it.set_aside,
            "absence": it.absence, "events": Vec::from_iter(it.events.iter().map(event)),
        })
    });
    let concerns = health.concerns.iter().map(|it| {
        let remedies =
            it.remedies.iter().map(|it| json!({ "when": it.when, "arguments": it.arguments }));
        json!({
            "kind": it.kind.to_string(), "ok": it.verdict == Verdict::Intact, "place": it.place,
            "message": it.message, "paths": texts(&it.names), "remedies": Vec::from_iter(remedies),
        })
    });
    members(json!({
        "places": Vec::from_iter(places), "concerns": Vec::from_iter(concerns),
        "files": health.files(), "by_copies": health.by_copies, "short": health.short,
    }))
}
