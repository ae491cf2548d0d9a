//! The last word of `copy`, `repair`, `diff` and `export`.

use indicatif::BinaryBytes;
use serde_json::{Map, Value, json};
use unimac_files::{Action, Copied, CopyReport, RepairOptions, Report, Verdict};

use super::json::{self, members};
use super::lines::{Line, Tone, count, moves, partial};
use super::summary::{counts, ending, kinds, lacking, listed, remarks, tone};
use super::{Conclusion, Seen, Verb};

pub fn copy(
    CopyReport { report, copies, .. }: CopyReport,
    seen: &Seen,
    dry_run: bool,
) -> Conclusion {
    let mut lines = Vec::from_iter(
        copies.iter().flat_map(|copy| copied(copy, dry_run)).chain(lacking(&report)),
    );
    let in_source = listed(&[
        (report.added, "added"),
        (report.changed, "changed"),
        (report.missing, "missing"),
        (report.unreadable, "unreadable"),
    ]);
    if !in_source.is_empty() {
        lines.push(Line::new(
            Tone::Bad,
            format_args!("NOT COPIED, since the source is not as recorded: {in_source}"),
        ));
        lines.push(Line::plain("If you made these changes, `unimac accept` records them."));
    }
    let object = |copy: &Copied| {
        let mut object = counts_of(copy);
        object.extend(json::outcome(&copy.report));
        Value::Object(object)
    };
    ending(report, seen, lines, json!({ "copies": Vec::from_iter(copies.iter().map(object)) }))
}

/// The members that say what a run has done to one place.
pub fn counts_of(copy: &Copied) -> Map<String, Value> {
    let action = |action: &Action| match action {
        Action::Rename { from, to } => {
            json!({ "action": action.to_string(), "path": to.to_string(), "from": from.to_string() })
        }
        _ => json!({ "action": action.to_string(), "path": action.name().to_string() }),
    };
    members(json!({
        "path": copy.place.to_string(), "copied": copy.copied, "renamed": copy.renamed, "deleted": copy.deleted,
        "kept": copy.kept, "set_aside": copy.set_aside, "old": copy.old, "read_back": copy.read_back,
        "unwritable": copy.report.unwritable, "plan": Vec::from_iter(copy.actions.iter().map(action)), "error": copy.error.as_ref().map(ToString::to_string),
    }))
}

/// The plan of a dry run.
pub fn actions(copy: &Copied) -> impl Iterator<Item = Line> {
    copy.actions.iter().map(|action| match action {
        Action::Rename { from, to } => {
            Line::labelled(Tone::Plain, action, format_args!("{from} -> {to}"))
        }
        _ => Line::labelled(Tone::Plain, action, action.name()),
    })
}

pub fn set_aside(copy: &Copied) -> Option<Line> {
    let files = count(copy.set_aside, "file");
    Some(Line::plain(format_args!(
        "  {files} set aside in {}, until `unimac prune`",
        copy.old.as_ref()?
    )))
}

fn copied(copy: &Copied, dry_run: bool) -> Vec<Line> {
    let Copied { place, report, copied, renamed, deleted, kept, .. } = copy;
    if let Some(error) = &copy.error {
        return vec![Line::new(Tone::Bad, format_args!("FAILED {place}: {error}")).alarming(true)];
    }
    let is_whole = report.verdict == Verdict::Intact && report.header.lacks() == 0;
    let word = if dry_run {
        "dry run for"
    } else if is_whole {
        "OK"
    } else {
        "INCOMPLETE"
    };
    let failed = report.changed + report.unreadable + report.unwritable;
    let others = listed(&[
        (*renamed, "renamed"),
        (report.unchanged, "there already"),
        (*deleted, "deleted"),
        (failed, "failed"),
    ]);
    let comma = if others.is_empty() { "" } else { ", " };
    let how = match copy.read_back {
        _ if dry_run => "to copy",
        true => "copied and read back",
        false => "copied to cold storage and not read back",
    };
    let text =
        format!("{word} {place}: {copied} {how}, {}{comma}{others}", BinaryBytes(report.bytes));
    let counts = [
        (*kept, "that the source no longer has; --delete sets aside what is recorded"),
        (report.added, "that no manifest records, and that are left alone"),
        (report.not_kept, "not kept here, since it has no such folders or links"),
    ];
    let counts = counts.into_iter().filter(|(number, _)| *number > 0);
    let counts = counts
        .map(|(number, what)| Line::plain(format_args!("  {} {what}", count(number, "path"))));
    let summary = Line::new(if is_whole { Tone::Good } else { Tone::Bad }, text);
    actions(copy)
        .chain([summary])
        .chain(set_aside(copy))
        .chain(counts)
        .chain(partial(&report.header))
        .chain(remarks(report))
        .collect()
}

pub fn repair(report: Report, seen: &Seen, options: &RepairOptions) -> Conclusion {
    let mut lines = moves(&report, Verb::Repair);
    let (mended, left) =
        (kinds(seen.settled, &report, |_| false), kinds(seen.open, &report, |_| true));
    if seen.all.total() == 0 {
        lines.push(Line::new(
            Tone::Good,
            format_args!("nothing to mend in {}", BinaryBytes(report.bytes)),
        ));
    }
    lines.extend(
        (!mended.is_empty()).then(|| Line::new(Tone::Good, format_args!("mended: {mended}"))),
    );
    let word = if options.dry_run { "dry run, nothing written" } else { "NOT MENDED" };
    lines.extend((!left.is_empty()).then(|| Line::new(Tone::Bad, format_args!("{word}: {left}"))));
    if !report.moves.is_empty() {
        lines.push(Line::plain(
            "What has moved is left where it is. Run `unimac accept`, and then repair again.",
        ));
    }
    if seen.open.damaged + seen.open.missing > 0 && !options.dry_run {
        lines.push(Line::plain("Plug in another copy, or name one with --from, and run it again."));
    }
    if seen.open.changed > 0 && !options.edited {
        lines.push(Line::plain(
            "--edited also undoes edits, and `unimac accept --edited` keeps them.",
        ));
    }
    lines.extend(remarks(&report));
    let members = members(json!({ "settled": report.settled, "unwritable": report.unwritable }));
    Conclusion { report, lines, members }
}

pub fn diff(report: Report, seen: &Seen) -> Conclusion {
    let mut lines =
        Vec::from_iter(partial(&report.header).into_iter().chain(moves(&report, Verb::Diff)));
    let (same, differences) =
        (count(report.unchanged, "path"), kinds(seen.open, &report, |_| true));
    let times = if report.retimed > 0 {
        format!(", {} of them with other times", report.retimed)
    } else {
        String::new()
    };
    lines.push(match report.verdict {
        Verdict::Intact => Line::new(Tone::Good, format_args!("the same: {same}{times}")),
        _ => Line::new(
            Tone::Notice,
            format_args!("DIFFERENT: {differences}; {same} the same{times}"),
        ),
    });
    let members = members(json!({ "retimed": report.retimed }));
    Conclusion { report, lines, members }
}

pub fn export(report: Report, seen: &Seen) -> Conclusion {
    let text = match report.verdict {
        Verdict::Intact => {
            format!("OK, {}: listed {}", BinaryBytes(report.bytes), count(report.listed, "file"))
        }
        _ => format!("NO LIST: {}", counts(&report)),
    };
    let lines =
        Vec::from_iter([Line::new(tone(report.verdict), text)].into_iter().chain(lacking(&report)));
    let members = json!({ "listed": report.listed });
    ending(report, seen, lines, members)
}
