//! The last word of `log`, `restore` and `prune`.

use indicatif::BinaryBytes;
use serde_json::json;
use unimac_files::{Copied, Generation, Log, PruneReport, Pruned, Verdict, Version, printable};

use super::Conclusion;
use super::json::members;
use super::lines::{Line, Tone, count};
use super::summary::{listed, tone};
use super::transfers::{actions, counts_of, set_aside};

pub fn log(Log { report, generations, versions, .. }: Log) -> Conclusion {
    let generation = |it: &Generation| {
        let changes =
            listed(&[(it.added, "added"), (it.changed, "changed"), (it.removed, "removed")]);
        let made = it
            .machine
            .as_ref()
            .map(|machine| format!("  {}", printable(machine)))
            .unwrap_or_default();
        let (paths, size) = (count(it.paths, "path"), BinaryBytes(it.bytes));
        let colon = if changes.is_empty() { "" } else { ": " };
        Line::plain(format_args!(
            "{:>5}  {}{made}  {paths}, {size}{colon}{changes}",
            it.generation,
            printable(&it.created)
        ))
    };
    let version = |it: &Version| {
        let span = match it.first == it.last {
            true => format!("generation {}", it.first),
            false => format!("generations {} to {}", it.first, it.last),
        };
        let time = it.time.as_ref().map(|time| format!(", of {time}")).unwrap_or_default();
        let kept = it.kept.iter().map(|path| Line::plain(format_args!("  {path}")));
        let nowhere = it
            .kept
            .is_empty()
            .then(|| Line::new(Tone::Notice, "  in none of the places that are here"));
        Vec::from_iter(
            [Line::plain(format_args!("{} in {span}: {}{time}", it.name, BinaryBytes(it.size)))]
                .into_iter()
                .chain(kept)
                .chain(nowhere),
        )
    };
    // They are what was asked for, so even --quiet prints them.
    let lines = generations.iter().map(generation).chain(versions.iter().flat_map(version));
    let lines = lines.map(|line| line.alarming(true)).collect();
    let generations = Vec::from_iter(generations.iter().map(|it| {
        json!({
            "generation": it.generation, "created": it.created, "machine": it.machine, "paths": it.paths,
            "bytes": it.bytes, "added": it.added, "changed": it.changed, "removed": it.removed,
        })
    }));
    let versions = Vec::from_iter(versions.iter().map(|it| {
        json!({ "path": it.name.to_string(), "first": it.first, "last": it.last, "size": it.size, "time": it.time, "kept": it.kept })
    }));
    Conclusion {
        report,
        lines,
        members: members(json!({ "generations": generations, "versions": versions })),
    }
}

pub fn restore(restored: Copied, dry_run: bool) -> Conclusion {
    let Copied { place, report, copied, renamed, deleted, .. } = &restored;
    let failed = report.changed + report.missing + report.unreadable + report.unwritable;
    let others = [
        (*renamed, "renamed"),
        (*deleted, "taken out"),
        (report.unchanged, "right already"),
        (failed, "failed"),
    ];
    let others =
        Some(listed(&others)).filter(|text| !text.is_empty()).map(|text| format!(", {text}"));
    let (word, how) = match report.verdict {
        _ if dry_run => ("dry run for", "to write"),
        Verdict::Intact => ("OK", "written and read back"),
        _ => ("INCOMPLETE", "written and read back"),
    };
    let text = format!(
        "{word} {place}: {copied} {how}, {}{}",
        BinaryBytes(report.bytes),
        others.unwrap_or_default()
    );
    let mut lines = Vec::from_iter(
        actions(&restored)
            .chain([Line::new(tone(report.verdict), text)])
            .chain(set_aside(&restored)),
    );
    let generation = report.header.generation.unwrap_or_default();
    lines.extend(
        report.written.then(|| {
            Line::plain(format_args!("wrote {}, generation {generation}", report.manifest))
        }),
    );
    lines.extend(
        (report.missing > 0).then(|| {
            Line::plain("Plug in another copy, or name one with --from, and run it again.")
        }),
    );
    Conclusion { members: counts_of(&restored), report: restored.report, lines }
}

pub fn prune(PruneReport { report, files, younger, .. }: PruneReport, dry_run: bool) -> Conclusion {
    let word = if dry_run { "would free" } else { "freed" };
    let line = |Pruned { name, needed_for, .. }: &Pruned| match needed_for {
        None => Line::labelled(Tone::Plain, word, name),
        Some(file) => Line::labelled(
            Tone::Notice,
            "kept",
            format_args!("{name}  ({file} is not good here, and may need it)"),
        )
        .alarming(true),
    };
    let mut lines = Vec::from_iter(files.iter().map(line));
    let freed = files.iter().filter(|file| file.needed_for.is_none()).count() as u64;
    let (size, kept) = (BinaryBytes(report.bytes), files.len() as u64 - freed);
    let text = format!(
        "{word} {size} in {}; {} was set aside more lately",
        count(freed, "file"),
        BinaryBytes(younger)
    );
    lines.push(Line::new(tone(report.verdict), text));
    lines.extend((kept > 0).then(|| {
        Line::plain(
            "What is kept can go once `unimac repair` or `unimac copy` has mended those files.",
        )
    }));
    let files = Vec::from_iter(files.iter().map(|Pruned { name, size, needed_for, .. }| {
        json!({ "path": name.to_string(), "size": size, "needed_for": needed_for.as_ref().map(ToString::to_string) })
    }));
    Conclusion {
        report,
        lines,
        members: members(
            json!({ "files": files, "freed": freed, "kept": kept, "younger": younger }),
        ),
    }
}
