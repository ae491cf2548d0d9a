//! A folder of records in any store: a place's `.unimac`, or a part of the state folder.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::envelope::{Envelope, MAX_JSON, Record, Unfit};
use super::parity::PARITY;
use super::sums;
use crate::error::{Context, Error};
use crate::manifest::MAX_LEN;
use crate::manifest::spool::{Spooling, Text};
use crate::model::entry::{Facts, Kind};
use crate::model::filter::OWN_FOLDER;
use crate::model::name::Name;
use crate::model::trouble::{Trouble, absent_as_none};
use crate::source::local::is_litter;
use crate::source::lone::LONE_FOLDER;
use crate::source::pool::Pool;
use crate::source::{Child, Target, read_all};

pub const README: &str = "README.txt";
pub const PLACE: &str = "place";
pub const SPARE: &str = "spare-manifest";
pub const UNFINISHED: &str = "unfinished";
pub const HISTORY: &str = "history";
pub const FOLLOWS: &str = "follows";
pub const CHECKS: &str = "checks";
pub const OLD: &str = "old";
pub const OLD_LISTS: &str = "old-lists";
/// Where an append-only server keeps the manifests and records that a client has replaced: each under
/// its path in the tree, in a folder of its own.
pub const SUPERSEDED: &str = "superseded";

/// How many records of a far place are read or written at once.
pub const AT_ONCE: usize = 16;

/// Paths in it are text that unimac has chosen, relative to it.
#[derive(Clone)]
pub struct RecordFolder {
    pub target: Arc<dyn Target>,
    pub root: Name,
    /// What the user calls the target.
    pub place: String,
}

impl RecordFolder {
    pub fn new(target: Arc<dyn Target>, root: &str, place: String) -> Self {
        Self { target, root: Name::default().join(root.as_bytes()), place }
    }

    /// The `.unimac` of the tree `target`.
    pub fn in_tree(target: Arc<dyn Target>, place: String) -> Self {
        Self::new(target, OWN_FOLDER, place)
    }

    pub fn name(&self, path: &str) -> Name {
        self.root.join(path.as_bytes())
    }

    pub fn shown(&self, path: &str) -> String {
        self.show(&self.name(path))
    }

    /// A name in the target, for people.
    pub fn show(&self, name: &Name) -> String {
        match self.target.describe(&Name::default()) {
            Ok((Kind::Dir, _)) => format!("{}/{name}", self.place.trim_end_matches('/')),
            _ if name.is_root() => self.place.clone(),
            // A single file has the folder beside it.
            _ => format!("{}{}", self.place, name.to_string().replacen(OWN_FOLDER, LONE_FOLDER, 1)),
        }
    }

    pub fn has(&self, path: &str) -> bool {
        self.target.describe(&self.name(path)).is_ok()
    }

    /// Whether it has nothing in it but names that unimac gives.
    pub fn is_ours(&self) -> bool {
        let known =
            [README, PLACE, SPARE, UNFINISHED, HISTORY, FOLLOWS, CHECKS, OLD, OLD_LISTS, PARITY];
        let is_known = |name: &[u8]| {
            known
                .iter()
                .chain([&SUPERSEDED])
                .chain(&sums::ALL)
                .any(|known| known.as_bytes() == name)
                || is_litter(&self.root.join(name))
        };
        self.target
            .list(&self.root)
            .is_ok_and(|children| children.iter().all(|(name, _)| is_known(name)))
    }

    /// What one of its folders holds, if it is there.
    pub fn children(&self, folder: &str) -> Result<Vec<Child>, Error> {
        let listed = match self.target.list(&self.name(folder)) {
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => Ok(None),
            listed => absent_as_none(listed),
        };
        Ok(listed.cannot("read", self.shown(folder))?.unwrap_or_default())
    }

    /// The paths of the files in one of its folders, sorted, but for drafts.
    pub fn list(&self, folder: &str) -> Result<Vec<String>, Error> {
        let children = self.children(folder)?.into_iter();
        let files = children.filter(|(_, found)| matches!(found, Ok((Kind::File(_), _))));
        let is_ours =
            |name: &String| !name.starts_with('.') && name.bytes().all(|b| b.is_ascii_graphic());
        let names =
            files.filter_map(|(name, _)| String::from_utf8(name.into()).ok()).filter(is_ours);
        let mut paths = Vec::from_iter(names.map(|name| format!("{folder}/{name}")));
        paths.sort();
        Ok(paths)
    }

    /// A private copy of a file, unless there is none.
    pub fn read(&self, path: &str) -> Result<Option<Text>, Unfit> {
        match self.target.describe(&self.name(path)) {
            Ok((Kind::File(facts), _)) => self.read_file(path, &facts).map(Some),
            Ok(_) => Err(Unfit::Foreign),
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => Ok(None),
            Err(error) if Trouble::of(&error) == Trouble::Absent => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub fn read_file(&self, path: &str, facts: &Facts) -> Result<Text, Unfit> {
        let grows =
            [SPARE, UNFINISHED, HISTORY, FOLLOWS, OLD_LISTS, SUPERSEDED, sums::LIST, sums::DIGESTS]
                .iter()
                .any(|p| path.starts_with(p));
        if facts.size > if grows { MAX_LEN } else { MAX_JSON } {
            return Err(Unfit::TooLarge);
        }
        let mut copy = Copying(Spooling::new());
        read_all(&*self.target, &self.name(path), facts, &mut copy)?;
        let text = copy.0.finish().map_err(io::Error::other)?;
        // Other programs read those two, and need their very bytes.
        let is_exact = path.ends_with(sums::LIST) || path.ends_with(sums::SIGNATURE);
        Ok(if is_exact { text } else { with_unix_lines(text)? })
    }

    pub fn load<T: DeserializeOwned>(
        &self,
        envelope: Envelope<'_>,
        path: &str,
    ) -> Result<Option<Record<T>>, Unfit> {
        self.read(path)?.map(|text| envelope.open(path, &text)).transpose()
    }

    /// Makes the folder `path`, and those above it.
    pub fn make(&self, path: &str) -> io::Result<()> {
        let name = self.name(path);
        let mut folders = name.folders().chain([name.clone()]);
        match self.target.far() {
            Some(far) => {
                let folders = Vec::from_iter(folders);
                far.make_folders(&Vec::from_iter(folders.iter().map(|it| (it, None))))
                    .into_iter()
                    .collect()
            }
            None if !self.target.abilities().keeps_entries => Ok(()),
            None => folders.try_for_each(|folder| self.target.make_folder(&folder)),
        }
    }

    /// Whole or not at all, and durably.
    pub fn put(&self, path: &str, text: &Text) -> io::Result<()> {
        let put = || self.target.put(&self.name(path), &mut text.clone(), text.len());
        match put() {
            Err(error) if Trouble::of(&error) == Trouble::Absent => self
                .make(path.rsplit_once('/').map_or("", |(folder, _)| folder))
                .and_then(|()| put()),
            result => result,
        }
    }

    pub fn write(&self, path: &str, text: &Text) -> Result<(), Error> {
        self.put(path, text).cannot("write", self.shown(path))
    }

    /// Does `work` for each item: side by side, where each call to the store is mostly waiting.
    pub fn for_all<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let threads = if self.target.abilities().prefers_long_reads { AT_ONCE } else { 1 };
        match Pool::new(threads.min(items.len().max(1))).get() {
            Some(pool) => pool.install(|| items.par_iter().with_max_len(1).map(&work).collect()),
            None => items.iter().map(work).collect(),
        }
    }

    pub fn write_all(&self, files: &[(String, Text)]) -> Result<(), Error> {
        self.for_all(files, |(path, text)| self.write(path, text)).into_iter().collect()
    }

    pub fn store(
        &self,
        envelope: Envelope<'_>,
        path: &str,
        value: &impl Serialize,
    ) -> Result<(), Error> {
        self.write(path, &envelope.seal(path, value, &Text::default())?)
    }

    pub fn remove(&self, path: &str) -> Result<(), Error> {
        let removed = absent_as_none(self.target.remove(&self.name(path), false));
        removed.map(drop).cannot("remove", self.shown(path))
    }
}

/// Undoes what Git or an editor on Windows does to a text. No record has a carriage return of its own.
fn with_unix_lines(text: Text) -> io::Result<Text> {
    const MARK: &[u8] = "\u{feff}".as_bytes();

    let start = text.part(0..text.len().min(512)).to_vec()?;
    if !start.starts_with(MARK) && !start.contains(&b'\r') {
        return Ok(text);
    }
    let skipped = if start.starts_with(MARK) { MARK.len() as u64 } else { 0 };
    let (mut input, mut out) = (text.part(skipped..text.len()).reader(), Spooling::new());
    let mut line = Vec::new();
    while input.by_ref().take(MAX_JSON).read_until(b'\n', &mut line)? > 0 {
        if line.ends_with(b"\r\n") {
            line.remove(line.len() - 2);
        }
        out.write(&std::mem::take(&mut line)).map_err(io::Error::other)?;
    }
    out.finish().map_err(io::Error::other)
}

/// Every file here is text, so one that is not is refused at its first bytes, however large it is.
struct Copying(Spooling);

impl Write for Copying {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if memchr::memchr(0, bytes).is_some() {
            return Err(io::Error::other(if self.0.len == 0 {
                Unfit::Foreign
            } else {
                Unfit::Damaged
            }));
        }
        self.0.write(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
