//! The last word of each command. Damage comes at the very end, where the eye lands.

use indicatif::BinaryBytes;
use serde_json::{Value, json};
use unimac_files::{AcceptOptions, Cause, Header, Place, Report, ScrubReport, Verdict, printable};

use super::json::{self, members};
use super::lines::{Line, Tone, count, moves};
use super::seen::MOST_NAMED;
use super::{Conclusion, Counts, Seen, Verb};
use crate::arguments::Tag;

pub fn counts(Report { unchanged, changed, missing, added, unreadable, .. }: &Report) -> String {
    format!(
        "{unchanged} unchanged, {changed} changed, {missing} missing, {added} added, {unreadable} unreadable"
    )
}

/// Those that are not zero.
pub fn listed(counts: &[(u64, &str)]) -> String {
    let counts = counts.iter().filter(|(number, _)| *number > 0);
    Vec::from_iter(counts.map(|(number, word)| format!("{number} {word}"))).join(", ")
}

/// Reckons each move as one, under its cause.
pub fn kinds(counts: Counts, report: &Report, counted: impl Fn(bool) -> bool) -> String {
    let moved = |causes: &[Option<Cause>]| {
        report
            .moves
            .iter()
            .filter(|moved| counted(moved.settled) && causes.contains(&moved.cause))
            .count() as u64
    };
    listed(&[
        (counts.added, "added"),
        (moved(&[Some(Cause::Intact), None]), "moved"),
        (counts.changed + moved(&[Some(Cause::Edited)]), "changed"),
        (counts.missing, "missing"),
        (counts.damaged + moved(&[Some(Cause::Damaged)]), "damaged"),
        (counts.unreadable, "unreadable"),
        (counts.unwritable, "unwritable"),
    ])
}

pub fn tone(verdict: Verdict) -> Tone {
    if verdict == Verdict::Intact { Tone::Good } else { Tone::Bad }
}

/// What is worth knowing of a place, whatever the run has found.
pub fn remarks(report: &Report) -> impl Iterator<Item = Line> {
    let behind = (report.behind > 0)
        .then(|| format!("this place is {} behind the newest", count(report.behind, "generation")));
    let cached = report
        .cache_caveat
        .as_ref()
        .map(|why| format!("what was read may not have come from a disk: {why}"));
    behind.into_iter().chain(cached).map(|text| Line::new(Tone::Notice, text))
}

/// Why a run fails although no path has a finding.
pub fn lacking(report: &Report) -> Option<Line> {
    let lacks = Some(report.header.lacks())
        .filter(|&lacks| lacks > 0 && report.verdict == Verdict::Differs)?;
    let text = format!(
        "PARTIAL: {} lacks {} that it should have; `unimac copy` to it again",
        report.manifest,
        count(lacks, "path")
    );
    Some(Line::new(Tone::Bad, text).alarming(true))
}

/// Adds what every command ends with.
pub fn ending(report: Report, seen: &Seen, mut lines: Vec<Line>, members: Value) -> Conclusion {
    if report.not_kept > 0 {
        let paths = count(report.not_kept, "path");
        lines.push(Line::plain(format_args!(
            "not kept here: {paths}, since this store has no folders or links"
        )));
    }
    lines.extend(remarks(&report));
    let moved =
        report.moves.iter().filter(|moved| moved.cause == Some(Cause::Damaged) && !moved.settled);
    let names = seen.damaged.iter().cloned().chain(moved.clone().map(|moved| moved.to.to_string()));
    let total = seen.open.damaged + moved.count() as u64;
    lines.extend(names.take(MOST_NAMED).map(|name| Line::labelled(Tone::Damage, "DAMAGED", name)));
    if let Some(more) = total.checked_sub(MOST_NAMED as u64).filter(|&more| more > 0) {
        lines.push(Line::labelled(Tone::Damage, "DAMAGED", format_args!("and {more} more")));
    }
    if total > 0 && report.authenticated {
        lines.push(Line::plain(
            "That is damage, and no edit. `unimac repair` mends it from your copies.",
        ));
    }
    Conclusion { report, lines, members: self::members(members) }
}

pub fn built_on(header: &Header, words: &str) -> String {
    let generation =
        header.generation.map(|number| format!(", generation {number}")).unwrap_or_default();
    let excludes = String::from_iter(
        header.excludes.iter().map(|glob| format!(", excluding {}", printable(glob))),
    );
    format!(
        "{words:<11} \"{}\" of {}{generation}{excludes}",
        printable(&header.label),
        printable(&header.created)
    )
}

pub fn tag(report: Report, seen: &Seen, arguments: &Tag) -> Conclusion {
    let has_list = arguments.check_list.is_some();
    let (Report { manifest, unchanged, changed, missing, added, unreadable, .. }, counts) =
        (&report, counts(&report));
    let line = |text: String| Line::new(tone(report.verdict), text);
    let mut lines = match report.verdict {
        Verdict::Intact if !report.written => vec![line(format!("nothing has changed: {counts}"))],
        Verdict::Intact if seen.all.total() == 0 => {
            let (paths, size) = (count(unchanged + added, "path"), BinaryBytes(report.bytes));
            vec![line(format!("wrote {manifest}: {paths}, {size}"))]
        }
        Verdict::Intact => vec![line(format!("wrote {manifest}: {counts}"))],
        _ if report.written => {
            vec![line(format!("wrote {manifest}, and held the damage back: {counts}"))]
        }
        Verdict::Differs if seen.header.is_none() && has_list => vec![
            line(format!("NOT TAGGED: by the list, {changed} changed and {missing} missing")),
            Line::plain("Get those files from a copy, or use a list that leaves them out."),
        ],
        Verdict::Differs => {
            let flag = if changed + missing == 0 { "--add" } else { "--update" };
            let advice = match arguments.update {
                true => {
                    "`unimac accept --edited --missing` says what is held back, and why.".into()
                }
                false => format!("If these differences are yours, {flag} accepts them."),
            };
            let is_due = seen.header.is_some() && !has_list && report.damaged == 0;
            let advice = is_due.then(|| Line::plain(advice));
            Vec::from_iter([line(format!("NOT TAGGED: {counts}"))].into_iter().chain(advice))
        }
        Verdict::Incomplete => vec![line(format!("NOT TAGGED: {unreadable} unreadable"))],
    };
    let others = match report.unlisted {
        0 => String::new(),
        others => format!(", and does not name {others} more"),
    };
    let agreed = count(report.listed, "file");
    lines.extend(has_list.then(|| Line::plain(format!("the list agrees with {agreed}{others}"))));
    let words = if report.written { "built on" } else { "against" };
    lines.extend(seen.header.iter().map(|header| Line::plain(built_on(header, words))));
    lines.extend(moves(&report, Verb::Tag));
    let members = json!({ "built_on": seen.header.as_ref().map(json::header), "listed": report.listed, "unlisted": report.unlisted });
    ending(report, seen, lines, members)
}

pub fn verify(report: Report, seen: &Seen, is_part: bool) -> Conclusion {
    let (size, counts) = (BinaryBytes(report.bytes), counts(&report));
    let text = match report.verdict {
        _ if !report.authenticated => format!("UNAUTHENTICATED: {counts}"),
        Verdict::Intact if is_part => format!("OK in the part checked, {size}: {counts}"),
        Verdict::Intact => format!("OK, {size}: {counts}"),
        Verdict::Differs => format!("FAILED: {counts}"),
        Verdict::Incomplete => format!("INCOMPLETE: {counts}"),
    };
    let mut lines = vec![Line::new(tone(report.verdict), text)];
    lines.extend(moves(&report, Verb::Verify));
    lines.extend(lacking(&report));
    let members = json!({ "authenticated": report.authenticated });
    ending(report, seen, lines, members)
}

pub fn status(report: Report, seen: &Seen) -> Conclusion {
    let mut lines = moves(&report, Verb::Status);
    let (paths, differences) =
        (count(report.unchanged, "path"), kinds(seen.open, &report, |_| true));
    lines.push(match report.verdict {
        Verdict::Intact => {
            Line::new(Tone::Good, format_args!("no difference in name, size or time: {paths}"))
        }
        _ => Line::new(
            Tone::Notice,
            format_args!("DIFFERS: {differences}; {} as recorded", report.unchanged),
        ),
    });
    lines.push(Line::plain(match report.moves.is_empty() {
        true => "No content was read; `unimac scrub` and `unimac verify` find damage.",
        false => "No content was read, so the moves are guesses from name, size and time.",
    }));
    ending(report, seen, lines, json!({}))
}

pub fn accept(report: Report, seen: &Seen, options: &AcceptOptions) -> Conclusion {
    let mut lines = moves(&report, Verb::Accept);
    let taken = [
        kinds(seen.settled, &report, |settled| settled),
        listed(&[(report.retimed, "with a new time")]),
    ];
    let taken = Vec::from_iter(taken.into_iter().filter(|words| !words.is_empty())).join(", ");
    let (manifest, generation) = (&report.manifest, report.header.generation.unwrap_or_default());
    lines.push(match (report.written, taken.is_empty()) {
        (false, false) if options.dry_run => {
            Line::plain(format_args!("dry run, nothing written; it would accept: {taken}"))
        }
        (false, _) => {
            Line::plain("nothing to accept; files with their recorded size and time were not read")
        }
        (true, true) => Line::plain(format_args!("wrote {manifest}, generation {generation}")),
        (true, false) => Line::new(
            Tone::Good,
            format_args!("wrote {manifest}, generation {generation}: {taken}"),
        ),
    });
    if report.written && seen.settled.damaged > 0 {
        lines.push(Line::plain(
            "That damage is now recorded as good. `unimac restore` can still get the old version.",
        ));
    }
    let left = kinds(seen.open, &report, |settled| !settled);
    if !left.is_empty() {
        lines.push(Line::new(Tone::Bad, format_args!("NOT ACCEPTED: {left}")));
        let has_edits =
            report.moves.iter().any(|moved| !moved.settled && moved.cause == Some(Cause::Edited));
        let flags = [
            (!options.edited && (seen.open.changed > 0 || has_edits), "--edited"),
            (!options.missing && seen.open.missing > 0, "--missing"),
        ];
        let flags =
            Vec::from_iter(flags.into_iter().filter_map(|(applies, flag)| applies.then_some(flag)));
        let advice = format!(
            "If you made these changes, add {}; --only picks out paths.",
            flags.join(" and ")
        );
        lines.extend((!flags.is_empty()).then(|| Line::plain(advice)));
    }
    let members = json!({ "settled": report.settled, "retimed": report.retimed });
    ending(report, seen, lines, members)
}

pub fn scrub(scrub: ScrubReport, seen: &Seen, path: &Place) -> Conclusion {
    let ScrubReport {
        report,
        read,
        total,
        round_bytes,
        round_complete,
        last_round,
        sampled,
        confidence,
        ..
    } = scrub;
    let (size, all) = (BinaryBytes(read), BinaryBytes(total));
    let mut lines = vec![match report.verdict {
        Verdict::Intact => Line::new(Tone::Good, format_args!("OK: this run checked {size}")),
        verdict => {
            let word = if verdict == Verdict::Differs { "FAILED" } else { "INCOMPLETE" };
            let found = kinds(seen.open, &report, |_| true);
            // With --quiet this is all that a mail from cron says, so it names the tree.
            Line::new(Tone::Bad, format_args!("{word}: {found} in {path}; this run checked {size}"))
                .alarming(true)
        }
    }];
    let last = last_round
        .as_ref()
        .map_or("no round has ended yet".into(), |time| format!("the last round ended {time}"));
    lines.push(Line::plain(match sampled.zip(confidence) {
        Some(_) if read >= total => "The sample was all that there is.".into(),
        // Rounded down, since it is a promise.
        Some((pieces, chance)) => format!(
            "A sample of {}, out of {all}, finds damage to 1% of the data with a chance of at least {:.1}%.",
            count(pieces, "piece"),
            ((1000.0 * chance).floor() / 10.0).min(99.9),
        ),
        None if !round_complete && round_bytes >= total && report.verdict != Verdict::Intact => {
            "the round has ended, but does not count, since not all could be read".into()
        }
        None if round_complete => format!("round complete: all {all} have been checked, and the next scrub begins anew"),
        None => {
            let percent = (1000.0 * round_bytes as f64 / total.max(1) as f64).floor() / 10.0;
            format!("round at {percent:.1}%: {} of {all}; {last}", BinaryBytes(round_bytes))
        }
    }));
    let added = count(report.added, "added path");
    lines.extend((report.added > 0).then(|| {
        Line::plain(format_args!("passed over {added}; `unimac accept` records what is new"))
    }));
    let members = json!({
        "round_complete": round_complete,
        "read": read,
        "round_bytes": round_bytes,
        "total": total,
        "last_round": last_round,
        "sampled": sampled,
        "confidence": confidence,
    });
    let mut ending = ending(report, seen, lines, members);
    // The last line then says how to mend it.
    let advice = ending.lines.pop_if(|_| ending.report.damaged > 0);
    ending.lines.extend(advice.map(|line| line.alarming(true)));
    ending
}

pub(super) fn interrupted(seen: &Seen) -> Line {
    let found = || count(seen.all.total(), "finding");
    Line::new(
        Tone::Bad,
        format_args!("INTERRUPTED: {} so far", seen.so_far.as_ref().map_or_else(found, counts)),
    )
}
