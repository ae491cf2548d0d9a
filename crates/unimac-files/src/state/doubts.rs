//! Files that were called edited at a time when the tree's times meant little.
//!
//! Once the intact files' new times are sealed, nothing in the tree shows any more that these files
//! may be damaged. So they are remembered, and `accept --edited` goes on asking for their names.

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
    pub fn load(state: &'a State<'a>, place: &[u8], tree: TreeId) -> Self {
        let parse = |line: &str| {
            let (size, time) = line.strip_prefix("doubt ")?.split_once(' ')?;
            let (seconds, nanos) = time.split_once('.')?;
            Some((
                size.parse().ok()?,
                Time { seconds: seconds.parse().ok()?, nanos: nanos.parse().ok()? },
            ))
        };
        let path = state.file("doubts", &[place, &tree.0]);
        let files = state.load(&path, |text| text.lines().map(parse).collect()).unwrap_or_default();
        Self { state, path, files }
    }

    pub fn replace(&self, files: &BTreeSet<Doubt>) {
        if files.is_empty() {
            _ = fs::remove_file(&self.path);
        } else if *files != self.files {
            let lines = files.iter().map(|(size, time)| format!("doubt {size} {time}\n"));
            self.state.or_warn(self.state.store(&self.path, &String::from_iter(lines)));
        }
    }
}
