//! Finding where missing files have gone, in n log n.
//!
//! The surest evidence is used first, so that a file which has moved and is damaged is paired with
//! its own line, and not left to pass for a new one.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::judge::{bad_pieces, cause};
use crate::model::entry::{Content, Entry, Facts, Kind, PieceTag, Tags};
use crate::model::finding::{Cause, Finding, FolderMove, Move, Problem};
use crate::model::name::{Name, below};
use crate::model::time::Time;

/// What is known of a file that is not in the manifest.
#[derive(Clone, Debug, PartialEq)]
pub struct Unrecorded {
    pub facts: Facts,
    /// Unless it was not read.
    pub tags: Option<Tags>,
}

impl Unrecorded {
    /// Unless it was not read.
    pub fn content(&self) -> Option<Content> {
        Some(Content { size: self.facts.size, time: self.facts.time, tags: self.tags.clone()? })
    }
}

/// The paths that are on one side only, each side in order.
#[derive(Default)]
pub struct Strays {
    pub missing: Vec<Entry>,
    pub added: Vec<Entry<Unrecorded>>,
    /// The folders that are recorded and not there.
    pub gone: HashSet<Name>,
}

/// One of the [`Strays`], by its index.
#[derive(Clone, Copy)]
pub enum Stray {
    Missing(usize),
    Added(usize),
}

pub struct Moves<'a> {
    strays: &'a Strays,
    /// For each added path, the missing one that it was.
    pub origin: Vec<Option<usize>>,
    /// For each missing path, whether it has turned up.
    pub has_moved: Vec<bool>,
    /// Where each folder has gone.
    folders: HashMap<&'a [u8], &'a [u8]>,
}

/// A file of either side.
#[derive(Clone, Copy)]
struct File<'a> {
    index: usize,
    base: &'a [u8],
    size: u64,
    time: Option<Time>,
    tags: Option<&'a [PieceTag]>,
    /// The start of the first tag. With it, a sort seldom has to fetch the tags from memory.
    prefix: u64,
}

/// What a file may have in common with the one that it was, besides its size and time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark<'a> {
    Base(&'a [u8]),
    Piece(usize, &'a PieceTag),
    /// Only for a guess about a file that was not read.
    Nothing,
}

/// Stands for the time of a file that has none.
const NO_TIME: i128 = i128::MIN;

impl Strays {
    fn missing_files(&self) -> impl Iterator<Item = File<'_>> {
        (0..self.missing.len()).filter_map(|index| self.missing_file(index))
    }

    fn missing_file(&self, index: usize) -> Option<File<'_>> {
        let entry = &self.missing[index];
        let Content { size, time, tags } = entry.kind.file()?;
        Some(File::new(index, &entry.name, *size, *time, Some(tags)))
    }

    fn added_files(&self) -> impl Iterator<Item = File<'_>> {
        self.added.iter().enumerate().filter_map(|(index, entry)| {
            let Unrecorded { facts, tags } = entry.kind.file()?;
            Some(File::new(index, &entry.name, facts.size, facts.time, tags.as_ref()))
        })
    }

    /// The added files that have not been read, and could be a missing one, or what is left of it.
    pub fn worth_reading(&self) -> Vec<(usize, Name, Facts)> {
        let sizes: HashSet<u64> = self.missing_files().map(|file| file.size).collect();
        let times = BTreeSet::from_iter(
            self.missing_files().filter_map(|file| Some(file.time?.in_nanos())),
        );
        let has_time =
            |time: Time| time.matching().any(|range| times.range(range).next().is_some());
        let unread = self.added_files().filter(|file| file.tags.is_none());
        let with_facts = |File { index, .. }| {
            let Entry { name, kind, .. } = &self.added[index];
            Some((index, name.clone(), kind.file()?.facts.clone()))
        };
        unread
            .filter(|file| sizes.contains(&file.size) || file.time.is_some_and(has_time))
            .filter_map(with_facts)
            .collect()
    }

    pub fn moves(&self) -> Moves<'_> {
        let (origin, has_moved) = (vec![None; self.added.len()], vec![false; self.missing.len()]);
        let mut moves = Moves { strays: self, origin, has_moved, folders: HashMap::new() };
        if self.added.is_empty() || self.missing.is_empty() {
            return moves;
        }
        let (any, only) = (|_: &File<'_>, _: &File<'_>| true, true);
        // Files that are like no other show where their folders have gone, and with them the rest.
        moves.pair_by(|file| file.content(), only, any);
        let is_unread = |_: &File<'_>, added: &File<'_>| added.tags.is_none();
        moves.pair_by(|file| Some((file.size, file.time, file.base)), only, is_unread);
        moves.follow_folders();

        moves.pair_by(|file| Some((file.content()?, file.time, file.base)), !only, any);
        moves.follow_folders();
        moves.pair_by(|file| Some((file.content()?, file.time)), !only, any);
        moves.pair_by(|file| Some((file.content()?, file.base)), !only, any);
        moves.pair_by(|file| file.content(), !only, any);
        moves.pair_by_time();

        // Many packers give all their files one round time, so that alone is no sign of a move.
        let has_cause = |missing: &File<'_>, added: &File<'_>| {
            missing
                .time
                .zip(added.time)
                .is_some_and(|(was, is)| !was.matches(is) || was.is_precise())
        };
        moves.pair_by(|file| Some((file.base, file.size)), !only, has_cause);
        moves.pair_by(|file| Some(file.base), !only, has_cause);
        moves.follow_folders();
        moves
    }
}

impl<'a> File<'a> {
    fn new(
        index: usize,
        name: &'a Name,
        size: u64,
        time: Option<Time>,
        tags: Option<&'a Tags>,
    ) -> Self {
        let tags = tags.map(Tags::pieces);
        let first = tags.and_then(|tags| tags.as_flattened().first_chunk());
        let prefix = first.map_or(0, |&first| u64::from_be_bytes(first));
        Self { index, base: name.base(), size, time, tags, prefix }
    }

    /// A key that is the same for files with the same bytes, unless this one was not read.
    fn content(&self) -> Option<(u64, u64, &'a [PieceTag])> {
        Some((self.size, self.prefix, self.tags?))
    }

    fn marks(self) -> impl Iterator<Item = Mark<'a>> {
        let pieces = self.tags.filter(|tags| tags.len() > 1).unwrap_or_default();
        let pieces = pieces.iter().enumerate().map(|(place, tag)| Mark::Piece(place, tag));
        [Mark::Base(self.base)].into_iter().chain(pieces)
    }

    fn keys(self) -> impl Iterator<Item = (u64, Mark<'a>, i128, usize)> {
        let time = self.time.map_or(NO_TIME, Time::in_nanos);
        let marks = self.marks().chain(self.time.map(|_| Mark::Nothing));
        marks.map(move |mark| (self.size, mark, time, self.index))
    }

    /// A file in `index` with this one's size and time, and one of its marks.
    fn find_in(self, index: &BTreeSet<(u64, Mark<'a>, i128, usize)>) -> Option<usize> {
        let guess = (self.tags.is_none() && self.time.is_some()).then_some(Mark::Nothing);
        let untimed = NO_TIME..=if self.time.is_some() { NO_TIME } else { i128::MAX };
        let first = |mark, from, to| {
            index.range((self.size, mark, from, 0)..=(self.size, mark, to, usize::MAX)).next()
        };
        self.marks()
            .chain(guess)
            .filter(|&mark| first(mark, NO_TIME, i128::MAX).is_some())
            .find_map(|mark| {
                let mut times =
                    self.time.into_iter().flat_map(Time::matching).chain([untimed.clone()]);
                times.find_map(|times| Some(first(mark, *times.start(), *times.end())?.3))
            })
    }
}

impl<'a> Moves<'a> {
    /// Overrules what the added path was paired with.
    pub fn pair_anew(&mut self, missing: usize, added: usize) {
        if let Some(before) = self.origin[added].take().filter(|&before| before != missing) {
            self.has_moved[before] = self.origin.contains(&Some(before));
        }
        self.pair(missing, added);
    }

    fn pair(&mut self, missing: usize, added: usize) {
        (self.has_moved[missing], self.origin[added]) = (true, Some(missing));
    }

    fn unpaired_added(&self) -> Vec<File<'a>> {
        self.strays.added_files().filter(|file| self.origin[file.index].is_none()).collect()
    }

    /// Pairs the files that have equal keys and `fit`, in order. With `only`, just where a key has
    /// one file on each side.
    fn pair_by<K: Ord>(
        &mut self,
        key: impl Fn(&File<'a>) -> Option<K>,
        only: bool,
        fit: impl Fn(&File<'a>, &File<'a>) -> bool,
    ) {
        let sorted = |mut files: Vec<File<'a>>| {
            files.retain(|file| key(file).is_some());
            files.sort_unstable_by_key(|file| (key(file), file.index));
            files
        };
        let added = sorted(self.unpaired_added());
        if added.is_empty() {
            return;
        }
        let missing =
            sorted(self.strays.missing_files().filter(|f| !self.has_moved[f.index]).collect());
        let mut groups = missing.chunk_by(|a, b| key(a) == key(b)).peekable();
        for added in added.chunk_by(|a, b| key(a) == key(b)) {
            while groups.next_if(|group| key(&group[0]) < key(&added[0])).is_some() {}
            let missing =
                groups.next_if(|group| key(&group[0]) == key(&added[0])).unwrap_or_default();
            if !only || (missing.len(), added.len()) == (1, 1) {
                let pairs =
                    missing.iter().zip(added).filter(|(missing, added)| fit(missing, added));
                pairs.for_each(|(missing, added)| self.pair(missing.index, added.index));
            }
        }
    }

    /// Pairs files by size and time, and their base name or some piece.
    fn pair_by_time(&mut self) {
        let (strays, added) = (self.strays, self.unpaired_added());
        let sizes: HashSet<u64> = added.iter().map(|file| file.size).collect();
        let alike = || strays.missing_files().filter(|file| sizes.contains(&file.size));
        let mut index = alike().filter(|f| !self.has_moved[f.index]).flat_map(File::keys).collect();
        for file in added {
            if let Some(missing) = file.find_in(&index).and_then(|found| strays.missing_file(found))
            {
                missing.keys().for_each(|key| _ = index.remove(&key));
                self.pair(missing.index, file.index);
            }
        }
        // A file may have been moved to two places, and be intact in only one.
        let contents: HashSet<_> = alike().map(|file| file.tags).collect();
        let mut added = self.unpaired_added();
        added.retain(|file| {
            file.tags.is_some() && file.time.is_some() && !contents.contains(&file.tags)
        });
        if !added.is_empty() {
            index = alike().filter(|file| file.time.is_some()).flat_map(File::keys).collect();
            for file in added {
                file.find_in(&index).into_iter().for_each(|missing| self.pair(missing, file.index));
            }
        }
    }

    /// Lets the pairs so far vote on where each folder has gone, and pairs what went with it.
    fn follow_folders(&mut self) {
        let Strays { missing, added, gone } = self.strays;
        let mut votes = HashMap::<_, u64>::new();
        for (from, to) in self.pairs().map(|(from, to)| (&missing[from].name, &added[to].name)) {
            // Each level for which the rest of the two paths is the same.
            let rest = |name: &'a Name, folder: &[u8]| &name.as_bytes()[folder.len()..];
            let levels = from.ancestors().zip(to.ancestors());
            let levels = levels.take_while(|&(old, new)| rest(from, old) == rest(to, new));
            levels.for_each(|level| *votes.entry(level).or_default() += 1);
        }
        let mut votes = Vec::from_iter(votes);
        votes.retain(|((old, new), _)| {
            old != new && Name::parse(old).is_some_and(|old| gone.contains(&old))
        });
        votes.sort_unstable_by_key(|&(level, count)| (count, level));
        self.folders = votes.into_iter().map(|(level, _)| level).collect();

        for (from, entry) in missing.iter().enumerate() {
            if !self.has_moved[from]
                && let Some(name) = self.destination(&entry.name, entry.kind.is_dir())
                && let Ok(to) = added.binary_search_by(|added| added.name.cmp(&name))
                && self.origin[to].is_none()
                && entry.kind.with(|_| Some(())) == added[to].kind.with(|_| Some(()))
            {
                self.pair(from, to);
            }
        }
    }

    /// The nearest folder above `name` that has moved, and where to.
    fn moved_folder(&self, name: &Name) -> Option<(&'a [u8], &'a [u8])> {
        name.ancestors()
            .find_map(|folder| self.folders.get_key_value(folder))
            .map(|(a, b)| (*a, *b))
    }

    /// Where `name` would be if it had moved with its folder, or as a folder.
    fn destination(&self, name: &Name, is_folder: bool) -> Option<Name> {
        if let Some(own) = self.folders.get(name.as_bytes()).filter(|_| is_folder) {
            return Name::parse(own);
        }
        let (old, new) = self.moved_folder(name)?;
        Some(Name::parse(new)?.join(below(name.as_bytes(), old)?))
    }

    /// The indices of each missing path and of the added one that it became, by the latter's order.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<'_, 'a> {
        self.origin.iter().enumerate().filter_map(|(to, from)| Some(((*from)?, to)))
    }

    /// A finding for each path, in order.
    pub fn findings(&self) -> impl Iterator<Item = (Stray, Finding)> + use<'_, 'a> {
        let Strays { missing, added, .. } = self.strays;
        let (mut from, mut to) = (0, 0);
        std::iter::from_fn(move || match (missing.get(from), added.get(to)) {
            (Some(entry), other) if other.is_none_or(|other| entry.name < other.name) => {
                from += 1;
                let moved = self.has_moved[from - 1];
                Some((
                    Stray::Missing(from - 1),
                    Finding { moved, ..Finding::new(Problem::Missing, &entry.name) },
                ))
            }
            (_, entry) => {
                let finding = Finding::new(Problem::Added, &entry?.name);
                to += 1;
                Some((
                    Stray::Added(to - 1),
                    Finding { moved: self.origin[to - 1].is_some(), ..finding },
                ))
            }
        })
    }

    /// The move of a pair, if it is a file's.
    pub fn describe(&self, (from, to): (usize, usize), piece_size: u64) -> Option<Move> {
        let (from, to) = (&self.strays.missing[from], &self.strays.added[to]);
        let (Kind::File(recorded), Kind::File(seen)) = (&from.kind, &to.kind) else { return None };
        let by_time = cause(recorded, &seen.facts);
        let (cause, ranges) = match &seen.tags {
            Some(tags) if (seen.facts.size, tags) == (recorded.size, &recorded.tags) => {
                (Some(Cause::Intact), None)
            }
            Some(tags) => {
                let all = 0..seen.facts.size;
                (
                    by_time,
                    Some(bad_pieces(recorded, (seen.facts.size, tags.pieces()), &all, piece_size)),
                )
            }
            None if seen.facts.size != recorded.size => (by_time, None),
            None => (by_time.filter(|&cause| cause == Cause::Edited), None),
        };
        let with_folder = self.destination(&from.name, false).as_ref() == Some(&to.name);
        let (from, to) = (from.name.clone(), to.name.clone());
        Some(Move { from, to, cause, ranges, with_folder, settled: false })
    }

    /// The folders that have moved, but for those that only went along with one above them.
    pub fn folders(&self, moves: &[Move]) -> Vec<FolderMove> {
        let mut files = HashMap::<_, u64>::new();
        for moved in moves.iter().filter(|moved| moved.with_folder) {
            *files.entry(self.moved_folder(&moved.from)).or_default() += 1;
        }
        let mut tops = std::collections::BTreeMap::<_, u64>::new();
        for (folder, count) in files {
            let names = |(old, new)| Name::parse(old).zip(Name::parse(new));
            let mut top = folder.and_then(names);
            while let Some((old, new)) = &top
                && self.destination(old, false).as_ref() == Some(new)
            {
                top = self.moved_folder(old).and_then(names);
            }
            top.into_iter().for_each(|top| *tops.entry(top).or_default() += count);
        }
        tops.into_iter().map(|((from, to), files)| FolderMove { from, to, files }).collect()
    }
}
