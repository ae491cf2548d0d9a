//! The log of a place's checks and findings, as an auditor would ask for it.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::checks::Checks;
use crate::model::clock;
use crate::model::name::Name;

/// The oldest go first.
const MOST_EVENTS: usize = 1000;
const MOST_NAMED: usize = 5;
/// Of checks that follow each other more closely than this, not every one is kept.
const SPACING: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Something that has happened to a place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    pub(crate) time: Timestamp,
    /// What it was.
    pub kind: EventKind,
    /// The machine that saw it.
    pub machine: String,
    /// How many files it is about. A check is about all, and has 0.
    pub files: u64,
    /// The first few of those.
    pub names: Vec<Name>,
}

/// The kinds of [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EventKind {
    /// A pass that read every piece has ended.
    Checked,
    /// Files were found damaged or gone.
    Found,
    /// Such files were mended, or accepted as they are.
    Resolved,
}

impl std::fmt::Display for EventKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Checked => "checked",
            Self::Found => "found",
            Self::Resolved => "resolved",
        })
    }
}

impl Event {
    /// When, as `2026-12-25T09:00:00Z`.
    pub fn time(&self) -> String {
        clock::date(self.time)
    }
}

impl Checks {
    /// Continues the log of `before` with what has changed since. So no command can forget to.
    pub(super) fn log_changes_since(&mut self, mut before: Self) {
        let mut events = std::mem::take(&mut before.events);
        let event = |kind, names: Vec<&Name>| Event {
            time: self.written,
            kind,
            machine: clock::machine(),
            files: names.len() as u64,
            names: names.into_iter().take(MOST_NAMED).cloned().collect(),
        };
        let changes = [(EventKind::Resolved, &before, &*self), (EventKind::Found, self, &before)];
        for (kind, with, without) in changes {
            let without = Vec::from_iter(without.damaged());
            let names = with.damaged().filter(|name| without.binary_search(name).is_err());
            events.extend(Some(event(kind, names.collect())).filter(|event| event.files > 0));
        }
        if self.checked > before.checked {
            if let [.., earlier, last] = &events[..]
                && [earlier.kind, last.kind] == [EventKind::Checked; 2]
                && self.written.duration_since(earlier.time) < SPACING
            {
                events.pop();
            }
            events.push(event(EventKind::Checked, Vec::new()));
        }
        events.drain(..events.len().saturating_sub(MOST_EVENTS));
        self.events = events;
    }
}
