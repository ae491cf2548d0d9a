//! One page of HTML that needs no network and no script.

use std::fmt::{self, Display, Formatter};

use jiff::{SignedDuration, Timestamp};

use super::concern::{Concern, count};
use super::survey::Lineage;
use super::{Health, PlaceHealth};
use crate::engine::report::Verdict;
use crate::model::clock;
use crate::model::escape::printable;
use crate::model::name::Name;
use crate::records::events::{Event, EventKind};

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"#;

/// The time line covers at least this much.
const LEAST_SPAN: SignedDuration = SignedDuration::from_hours(30 * 24);

impl Health {
    /// As one page of HTML, with each place's checks and findings on a time line.
    pub fn html(&self) -> String {
        Page(self).to_string()
    }
}

/// Whatever unimac has not written itself goes through this.
fn text(text: impl Display) -> String {
    html_escape::encode_text(&text.to_string()).into_owned()
}

fn names(names: &[Name]) -> String {
    Vec::from_iter(names.iter().map(|name| format!("<code>{}</code>", text(name)))).join(", ")
}

fn size(bytes: u64) -> String {
    match unit_prefix::NumberPrefix::binary(bytes as f64) {
        unit_prefix::NumberPrefix::Standalone(bytes) => format!("{bytes} B"),
        unit_prefix::NumberPrefix::Prefixed(prefix, size) => format!("{size:.1} {prefix}B"),
    }
}

fn day(time: Timestamp) -> impl Display {
    time.strftime("%F")
}

fn tone(is_bad: bool) -> &'static str {
    if is_bad { "bad" } else { "plain" }
}

/// Its mark, which differs in shape as well as in colour, its height on the line, and its meaning.
fn mark(kind: EventKind) -> (char, u8, &'static str) {
    match kind {
        EventKind::Checked => ('●', 20, "all was read"),
        EventKind::Found => ('▲', 10, "found damaged or gone"),
        EventKind::Resolved => ('■', 30, "mended or accepted"),
    }
}

struct Page<'a>(&'a Health);

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let health @ Health { report, policy, time, .. } = self.0;
        let label = text(printable(&report.header.label));
        writeln!(f, "{HEAD}\n<title>Health of {label}</title>")?;
        writeln!(f, "<style>\n{}</style>\n<h1>{label}</h1>", include_str!("page.css"))?;
        writeln!(
            f,
            "<p>{}, {}, generation {}. As known on {} at {}.",
            count(health.files(), "file"),
            size(report.bytes),
            report.header.generation.unwrap_or(0),
            text(printable(&clock::machine())),
            time.strftime("%F %R UTC"),
        )?;
        writeln!(
            f,
            "<p class=\"verdict {}",
            match report.verdict {
                Verdict::Intact =>
                    "good\">Healthy: no damage is known, and every place was read in time.",
                _ => "bad\">This archive needs attention.",
            }
        )?;
        if !health.concerns.is_empty() {
            writeln!(f, "<ul class=\"concerns\">")?;
            health.concerns.iter().try_for_each(|it| concern(f, it))?;
            writeln!(f, "</ul>")?;
        }

        writeln!(f, "<h2>Good copies</h2>\n<dl>")?;
        for (copies, files) in health.by_copies.iter().enumerate().filter(|(_, files)| **files > 0)
        {
            let (disks, tone) = (count(copies as u64, "disk"), tone(copies < policy.copies));
            writeln!(f, "<div><dt>On {disks}<dd class=\"{tone}\">{}</div>", count(*files, "file"))?;
        }
        writeln!(f, "</dl>\n<h2>Places</h2>\n<p>")?;
        for kind in [EventKind::Checked, EventKind::Found, EventKind::Resolved] {
            let (mark, _, meaning) = mark(kind);
            writeln!(
                f,
                "<small><span class=\"{kind}\">{mark}</span>&nbsp;{meaning}&emsp;</small>"
            )?;
        }
        let times = health.places.iter().flat_map(|place| &place.events).map(|event| event.time);
        let start = times.fold(*time - LEAST_SPAN, Timestamp::min);
        health.places.iter().try_for_each(|it| place(f, it, (start, *time)))?;
        writeln!(
            f,
            "<footer>Asked for: every file on {}, and every byte in every place read within {}. \
             Files are checked with {} under the key {}. Only damage that a check has found is known. \
             Written by unimac {}.</footer>\n</html>",
            count(policy.copies as u64, "disk"),
            match policy.max_age.as_secs() {
                seconds if seconds % 86_400 == 0 => count(seconds / 86_400, "day"),
                seconds => count(seconds, "second"),
            },
            report.header.algorithm,
            report.header.key_id,
            env!("CARGO_PKG_VERSION"),
        )
    }
}

fn concern(f: &mut Formatter<'_>, concern: &Concern) -> fmt::Result {
    let (tone, colon) = (
        tone(concern.verdict != Verdict::Intact),
        if concern.names.is_empty() { "" } else { ": " },
    );
    write!(f, "<li><b class=\"{tone}\">{}</b> {}", concern.kind, text(&concern.message))?;
    writeln!(f, "{colon}{}", names(&concern.names))?;
    let mut remedies = concern.remedies.iter();
    remedies
        .try_for_each(|it| writeln!(f, "<br><small>{}:</small> <code>{}</code>", it.when, text(it)))
}

fn place(f: &mut Formatter<'_>, it: &PlaceHealth, span: (Timestamp, Timestamp)) -> fmt::Result {
    let presence = if it.is_present() { "present" } else { "away" };
    writeln!(
        f,
        "<section>\n<h3>{} <small>{}, {presence}</small></h3>",
        text(&it.path),
        it.short_id()
    )?;
    let parts = if it.parts.is_empty() { String::new() } else { format!(": {}", names(&it.parts)) };
    let checked = it.checked.map_or("never".into(), |time| day(time).to_string());
    let has_diverged = matches!(it.lineage, Lineage::Forked | Lineage::GoneBack);
    writeln!(f, "<dl>")?;
    for (term, value, is_bad) in [
        ("Generation", format!("{}, {}{parts}", it.generation, it.holds()), has_diverged),
        ("All read since", checked + if it.is_overdue { ", overdue" } else { "" }, it.is_overdue),
        ("Known damage", count(it.damaged, "file"), it.damaged > 0),
        ("Set aside", it.set_aside.map_or("not known".into(), size), false),
    ] {
        writeln!(f, "<div><dt>{term}<dd class=\"{}\">{value}</div>", tone(is_bad))?;
    }
    writeln!(f, "</dl>")?;
    time_line(f, &it.events, span)?;
    writeln!(
        f,
        "<details><summary>Log: {}</summary>\n<table>",
        count(it.events.len() as u64, "event")
    )?;
    for event in it.events.iter().rev() {
        let more = if event.files > event.names.len() as u64 { ", …" } else { "" };
        let files = match event.files {
            0 => String::new(),
            files => format!(": {}, {}{more}", count(files, "file"), names(&event.names)),
        };
        let (time, machine) = (event.time.strftime("%F %R"), text(printable(&event.machine)));
        writeln!(f, "<tr><td>{time}<td>{}{files} <small>{machine}</small>", mark(event.kind).2)?;
    }
    writeln!(f, "</table></details>\n</section>")
}

/// The log below it says the same in words.
fn time_line(f: &mut Formatter<'_>, events: &[Event], span: (Timestamp, Timestamp)) -> fmt::Result {
    let (start, end) = span;
    writeln!(f, r#"<svg aria-hidden="true"><line x1="0" x2="100%" y1="16" y2="16"/>"#)?;
    for event in events {
        let share = event.time.duration_since(start).div_duration_f64(end.duration_since(start));
        let (x, (mark, y, _)) = (1.0 + 98.0 * share.min(1.0), mark(event.kind));
        let (kind, day) = (event.kind, day(event.time));
        writeln!(
            f,
            r#"<text class="{kind}" x="{x:.2}%" y="{y}">{mark}<title>{day}</title></text>"#
        )?;
    }
    writeln!(
        f,
        r#"</svg><div class="axis"><span>{}</span><span>{}</span></div>"#,
        day(start),
        day(end)
    )
}
