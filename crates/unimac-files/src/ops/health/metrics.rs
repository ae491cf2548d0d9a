//! Prometheus's text exposition format, version 0.0.4.

use std::fmt::Write;

use super::survey::Lineage;
use super::{Health, PlaceHealth};
use crate::engine::report::Verdict;
use crate::model::escape::printable;

type Gauge = (&'static str, &'static str, fn(&PlaceHealth) -> Option<u64>);

const OF_PLACES: [Gauge; 8] = [
    ("present", "Whether the place was there.", |it| Some(it.is_present().into())),
    ("complete", "Whether it is no partial copy.", |it| Some(it.is_complete.into())),
    ("behind_generations", "How far it is behind the newest place.", |it| Some(it.behind)),
    ("diverged", "Whether it has forked or gone back.", |it| {
        Some(matches!(it.lineage, Lineage::Forked | Lineage::GoneBack).into())
    }),
    ("checked_timestamp_seconds", "Every piece has been read since; 0 if never.", |it| {
        it.checked.unwrap_or_default().as_second().try_into().ok()
    }),
    ("overdue", "Whether that is too long ago.", |it| Some(it.is_overdue.into())),
    ("damaged_files", "Files that are known to be damaged or gone.", |it| Some(it.damaged)),
    ("set_aside_bytes", "The most that prune can free.", |it| it.set_aside),
];

fn quoted(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
}

impl Health {
    /// In Prometheus's text format, as the node exporter's textfile collector takes it.
    pub fn metrics(&self) -> String {
        let (header, mut text) = (&self.report.header, String::new());
        let archive = format!("archive={}", quoted(&printable(&header.label).to_string()));
        let mut gauge = |name: &str, help: &str, samples: Vec<(String, u64)>| {
            _ = writeln!(text, "# HELP unimac_{name} {help}\n# TYPE unimac_{name} gauge");
            for (labels, value) in samples {
                _ = writeln!(text, "unimac_{name}{{{archive}{labels}}} {value}");
            }
        };
        let is_healthy = self.report.verdict == Verdict::Intact;
        let time = self.time.as_second().unsigned_abs();
        for (name, help, value) in [
            ("healthy", "Whether nothing needs attention.", is_healthy.into()),
            ("report_timestamp_seconds", "When this was written.", time),
            ("generation", "The manifest's generation.", header.generation.unwrap_or(0)),
            ("files", "Recorded files.", self.files()),
            ("bytes", "Their total size.", self.report.bytes),
            ("short_files", "Files with fewer good copies than were asked for.", self.short),
        ] {
            gauge(name, help, vec![(String::new(), value)]);
        }
        for (name, help, value) in OF_PLACES {
            let sample = |it: &PlaceHealth| {
                Some((
                    format!(",place=\"{}\",path={}", it.short_id(), quoted(&it.path)),
                    value(it)?,
                ))
            };
            gauge(&format!("place_{name}"), help, self.places.iter().filter_map(sample).collect());
        }
        text
    }
}
