//! How far a scrub has come round a tree in one place, and what it has found bad there.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::{State, saving_interval};
use crate::manifest::TreeId;
use crate::model::escape::{Escaped, unescape};
use crate::model::name::Name;
use crate::source::local::sys;

/// More bad pieces than this are still reported, and are found again in the next round.
const MOST_BAD: usize = 10_000;

/// A path, and the offset of one of its pieces. By name, so that it outlasts changes to the manifest.
pub type Spot = (Name, u64);

#[derive(Default)]
pub struct Progress {
    /// All before this has been checked in this round.
    pub next: Spot,
    /// When the last round ended.
    pub last_ended: Option<String>,
    pub bad: BTreeSet<Spot>,
}

pub struct Round<'a> {
    state: &'a State<'a>,
    path: PathBuf,
    _lock: File,
    started: Instant,
    saved: Instant,
    pub progress: Progress,
}

impl<'a> Round<'a> {
    /// `None` if another scrub of the same parts is running.
    pub fn open(
        state: &'a State<'a>,
        place: &[u8],
        tree: TreeId,
        parts: &[Name],
    ) -> io::Result<Option<Self>> {
        let subject =
            Vec::from_iter([place, &tree.0].into_iter().chain(parts.iter().map(Name::as_bytes)));
        let (path, lock) = (state.file("round", &subject), state.file("lock", &subject));
        state.prepare(&lock)?;
        let lock = File::create(lock)?;
        if !sys::lock(&lock, Duration::from_secs(1)).unwrap_or(true) {
            return Ok(None);
        }
        let (progress, now) = (state.load(&path, parse).unwrap_or_default(), Instant::now());
        let mut round = Self { state, path, _lock: lock, started: now, saved: now, progress };
        // To find out now, and not after hours, whether that can be done.
        round.save().map(|()| Some(round))
    }

    pub fn add_bad(&mut self, spot: Spot) {
        if self.progress.bad.len() < MOST_BAD && spot.0.as_bytes().len() <= 4096 {
            self.progress.bad.insert(spot);
        }
    }

    pub fn save_if_due(&mut self) -> io::Result<()> {
        let now = Instant::now();
        if now - self.saved >= saving_interval(now - self.started) { self.save() } else { Ok(()) }
    }

    pub fn save(&mut self) -> io::Result<()> {
        let Progress { next, last_ended, bad } = &self.progress;
        let mut lines = String::from_iter(last_ended.iter().map(|time| format!("ended {time}\n")));
        for (word, (name, offset)) in
            [("next", next)].into_iter().chain(bad.iter().map(|bad| ("bad", bad)))
        {
            writeln!(lines, "{word} {offset} /{}", Escaped::field(name.as_bytes()))
                .expect("it is a string");
        }
        self.saved = Instant::now();
        self.state.store(&self.path, &lines)
    }
}

fn parse(text: &str) -> Option<Progress> {
    let spot = |fields: &str| {
        let (offset, name) = fields.split_once(" /")?;
        Some((Name::parse(&unescape(name.as_bytes())?)?, offset.parse().ok()?))
    };
    let mut progress = Progress::default();
    for line in text.lines() {
        match line.split_once(' ')? {
            ("ended", time) => progress.last_ended = Some(time.into()),
            ("next", fields) => progress.next = spot(fields)?,
            ("bad", fields) => _ = progress.bad.insert(spot(fields)?),
            _ => return None,
        }
    }
    Some(progress)
}
