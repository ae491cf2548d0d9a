//! The last word of `copy`, `repair`, `diff` and `export`.

use indicatif::BinaryBytes;
use serde_json::{Value, json};
use unimac_files::{Copied, CopyReport, RepairOptions, Report, Verdict};

use super::json::{self, members};
use super::lines::{Line, Tone, count, moves};
use super::summary::{counts, ending, kinds, listed, tone};
use super::{Ending, Seen, Verb};

pub fn copy(CopyReport { report, copies, .. }: CopyReport, seen: &Seen) -> Ending {
    let mut lines = Vec::from_iter(copies.iter().flat_map(copied));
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
    let object = |Copied { place, report, copied, deleted, kept, read_back, .. }: &Copied| {
        let mut object = members(
            json!({ "path": place.to_string(), "copied": copied, "deleted": deleted, "kept": kept, "read_back": read_back }),
        );
        object.extend(json::outcome(report));
        object.insert("unwritable".into(), report.unwritable.into());
        Value::Object(object)
    };
    ending(report, seen, lines, json!({ "copies": Vec::from_iter(copies.iter().map(object)) }))
}

fn copied(Copied { place, report, copied, deleted, kept, read_back, .. }: &Copied) -> Vec<Line> {
    let (word, size) = (
        if report.verdict == Verdict::Intact { "OK" } else { "INCOMPLETE" },
        BinaryBytes(report.bytes),
    );
    let failed = report.changed + report.unreadable + report.unwritable;
    let others =
        listed(&[(report.unchanged, "there already"), (*deleted, "deleted"), (failed, "failed")]);
    let comma = if others.is_empty() { "" } else { ", " };
    let how = if *read_back { "and read back" } else { "to cold storage and not read back" };
    let text = format!("{word} {place}: {copied} copied {how}, {size}{comma}{others}");
    let remarks = [
        (*kept, "that the source no longer has; --delete removes what is recorded"),
        (report.added, "that no manifest records, and that are left alone"),
        (report.not_kept, "not kept here, since it has no such folders or links"),
    ];
    let remarks = remarks.into_iter().filter(|(number, _)| *number > 0);
    let remarks = remarks
        .map(|(number, what)| Line::plain(format_args!("  {} {what}", count(number, "path"))));
    [Line::new(tone(report.verdict), text)].into_iter().chain(remarks).collect()
}

pub fn repair(report: Report, seen: &Seen, options: &RepairOptions) -> Ending {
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
    if seen.open.changed > 0 && !options.edited {
        lines.push(Line::plain(
            "--edited also undoes edits, and `unimac accept --edited` keeps them.",
        ));
    }
    let members = members(json!({ "settled": report.settled, "unwritable": report.unwritable }));
    Ending { report, lines, members }
}

pub fn diff(report: Report, seen: &Seen) -> Ending {
    let mut lines = moves(&report, Verb::Diff);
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
    Ending { report, lines, members }
}

pub fn export(report: Report, seen: &Seen) -> Ending {
    let text = match report.verdict {
        Verdict::Intact => {
            format!("OK, {}: listed {}", BinaryBytes(report.bytes), count(report.listed, "file"))
        }
        _ => format!("NO LIST: {}", counts(&report)),
    };
    let (lines, members) =
        (vec![Line::new(tone(report.verdict), text)], json!({ "listed": report.listed }));
    ending(report, seen, lines, members)
}
