//! Files that `accept` could not tell from damaged ones.
//!
//! What spoke against such a file, be it a tree full of new times or the line of its double, may be
//! gone by the next run. So it is remembered, and `accept` goes on asking for its name. The record
//! belongs to the tree, wherever that is mounted.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::State;
use crate::manifest::TreeId;
use crate::model::time::Time;

/// A file is known by its size and time, which a move keeps and another edit does not.
pub type Doubt = (u64, Time);

pub struct Doubts<'a> {
    state: &'a State<'a>,
    path: PathBuf,
    pub files: BTreeSet<Doubt>,
}

impl<'a> Doubts<'a> {
    pub fn load(state: &'a State<'a>, tree: TreeId) -> Self {
        let parse = |line: &str| {
            let (size, time) = line.strip_prefix("doubt ")?.split_once(' ')?;
            let (seconds, nanos) = time.split_once('.')?;
            Some((
                size.parse().ok()?,
                Time { seconds: seconds.parse().ok()?, nanos: nanos.parse().ok()? },
            ))
        };
        let path = state.file("doubts", &[&tree.0]);
        let files = state.load(&path, |text| text.lines().map(parse).collect()).unwrap_or_default();
        Self { state, path, files }
    }

    /// Two files may share a size and a time, so a doubt that is both `cleared` and `raised` stays.
    pub fn update(&self, cleared: &BTreeSet<Doubt>, raised: &BTreeSet<Doubt>) {
        let files = &(&self.files - cleared) | raised;
        if files.is_empty() {
            _ = fs::remove_file(&self.path);
        } else if files != self.files {
            let lines = files.iter().map(|(size, time)| format!("doubt {size} {time}\n"));
            self.state.or_warn(self.state.store(&self.path, &String::from_iter(lines)));
        }
    }
}
