//! The one rule for telling new content from damage that has moved. It does no I/O.
//!
//! Content that was never recorded is compared with every file that is recorded or was lately dropped,
//! under any name. It is **suspect**
//!
//! - if it has that file's time, and its size or less, unless that file is found intact; or
//! - if it is damage to that file which a check has already seen.
//!
//! A time that a crowd of files shares is no evidence, unless few of them also have the size.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::model::entry::{Content, Entry, Tags};
use crate::model::name::Name;
use crate::model::text::Id;
use crate::model::time::Time;

/// Packers and build tools give all their files one time.
const CROWD: usize = 100;

/// A file that could not be told from a damaged one, by its size and time, which a move keeps and
/// another edit does not.
pub type Doubt = (u64, Time);

/// What a check has found in the place of a recorded file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seen {
    /// The size and the first tag of what is recorded.
    of: (u64, Id<16>),
    name: Name,
    size: u64,
    /// The number and the tag of its first wrong piece, if one was read.
    piece: Option<(usize, Id<16>)>,
}

fn mark(content: &Content) -> Option<(u64, Id<16>)> {
    Some((content.size, Id(*content.tags.pieces().first()?)))
}

impl Seen {
    /// `tags` are those of the `size` bytes at `name`, from piece `first` on.
    pub fn new(
        recorded: &Content,
        name: &Name,
        size: u64,
        (first, tags): (usize, &[[u8; 16]]),
    ) -> Option<Self> {
        let mut pieces = (first..).zip(tags).filter(|_| size > 0);
        let piece = pieces.find(|&(i, tag)| recorded.tags.pieces().get(i) != Some(tag));
        Some(Self {
            of: mark(recorded)?,
            name: name.clone(),
            size,
            piece: piece.map(|(i, tag)| (i, Id(*tag))),
        })
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Whether it is what `name` holds.
    pub fn is(&self, name: &Name, size: u64, tags: &[[u8; 16]]) -> bool {
        size == self.size
            && self.piece.map_or(*name == self.name, |(i, tag)| tags.get(i) == Some(&tag.0))
    }
}

/// A file that is taken to be damaged.
pub struct Suspect {
    /// The line of the file that it was.
    pub original: Rc<Entry>,
    /// Other files that it may as well have been.
    others: Vec<Rc<Entry>>,
    /// There are none of those, and no other content has as good a claim to be that file.
    pub is_sure: bool,
    /// A check has seen this damage before.
    pub is_known: bool,
}

impl Suspect {
    /// Of all the files that it may have been.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.others.iter().chain([&self.original]).map(|line| &line.name)
    }
}

/// The files that share something, as long as they are no crowd.
#[derive(Default)]
struct Sharers {
    count: usize,
    /// Each with whether it is still recorded.
    originals: Vec<(Rc<Entry>, bool)>,
}

impl Sharers {
    fn add(&mut self, original: &Rc<Entry>, is_recorded: bool) {
        self.count += 1;
        self.originals.push((original.clone(), is_recorded));
        if self.count >= CROWD {
            self.originals.clear();
        }
    }
}

/// The files that share one time.
#[derive(Default)]
struct SameTime {
    all: Sharers,
    by_size: HashMap<u64, Sharers>,
}

pub struct Inquiry<'a> {
    new: Vec<(&'a Name, &'a Content)>,
    /// The contents of `new` that no line has.
    unknown: HashSet<&'a Tags>,
    moments: BTreeMap<i128, SameTime>,
    /// For each of `new`, the file whose known damage it is, and that file's line once it is found.
    damage_to: Vec<Option<(u64, Id<16>)>>,
    lines: HashMap<(u64, Id<16>), Option<Rc<Entry>>>,
    /// The contents that some new file may be damage to, and the recorded names that should have them.
    holders: HashMap<Tags, Vec<Rc<Entry>>>,
}

impl<'a> Inquiry<'a> {
    pub fn new(new: Vec<(&'a Name, &'a Content)>, seen: &[Seen]) -> Self {
        let mut moments = BTreeMap::<_, SameTime>::new();
        for (size, time) in
            new.iter().filter_map(|(_, content)| Some((content.size, content.time?)))
        {
            let moment = moments.entry(time.in_nanos()).or_default();
            moment.all.count += 1;
            moment.by_size.entry(size).or_default().count += 1;
        }
        let mut by_size = HashMap::<u64, Vec<&Seen>>::new();
        seen.iter().for_each(|seen| by_size.entry(seen.size).or_default().push(seen));
        let damage_to = Vec::from_iter(new.iter().map(|(name, Content { size, tags, .. })| {
            Some(by_size.get(size)?.iter().find(|seen| seen.is(name, *size, tags.pieces()))?.of)
        }));
        let lines = damage_to.iter().flatten().map(|&of| (of, None)).collect();
        let unknown = new.iter().map(|(_, content)| &content.tags).collect();
        Self { new, unknown, moments, damage_to, lines, holders: HashMap::new() }
    }

    /// Takes in one line. Those that were dropped must come before those that are recorded.
    pub fn compare(&mut self, line: Entry, is_recorded: bool) {
        let line = Rc::new(line);
        let Some(content) = line.kind.file() else { return };
        // That some other file is empty does not explain why this one is.
        if content.size > 0 {
            self.unknown.remove(&content.tags);
        }
        if let Some(wanted) = mark(content).and_then(|mark| self.lines.get_mut(&mark)) {
            *wanted = Some(line.clone());
        }
        let ranges = content.time.into_iter().flat_map(Time::matching);
        let times = BTreeSet::from_iter(
            ranges.flat_map(|range| self.moments.range(range)).map(|(&time, _)| time),
        );
        for time in times {
            let moment = self.moments.get_mut(&time).expect("it was just found");
            for sharers in
                moment.by_size.get_mut(&content.size).into_iter().chain([&mut moment.all])
            {
                sharers.add(&line, is_recorded);
                if !sharers.originals.is_empty() {
                    self.holders.entry(content.tags.clone()).or_default();
                }
            }
        }
        if let Some(holders) = self.holders.get_mut(&content.tags).filter(|_| is_recorded) {
            holders.push(line.clone());
        }
    }

    /// The lines that the new file `index` has the time of, and the size or less; the likeliest first.
    fn originals(&self, index: usize) -> impl Iterator<Item = (&(Rc<Entry>, bool), &Content)> {
        let content = self.new[index].1;
        let moment = content.time.and_then(|time| self.moments.get(&time.in_nanos()));
        let moment = moment.filter(|_| self.unknown.contains(&content.tags));
        let sharers =
            moment.into_iter().flat_map(|moment| [&moment.by_size[&content.size], &moment.all]);
        let lines = sharers.flat_map(|sharers| sharers.originals.iter().rev());
        let files = lines.filter_map(|line| Some((line, line.0.kind.file()?)));
        files.filter(move |(_, old)| content.size <= old.size && content.tags != old.tags)
    }

    /// The recorded files whose being intact would clear a new one.
    pub fn worth_reading(&self) -> Vec<&Entry> {
        let originals = (0..self.new.len()).flat_map(|index| self.originals(index));
        let contents: HashSet<_> = originals.map(|(_, content)| &content.tags).collect();
        let mut lines = Vec::from_iter(
            contents.into_iter().flat_map(|tags| &self.holders[tags]).map(|line| &**line),
        );
        lines.sort_by_key(|line| &line.name);
        lines
    }

    /// `intact` has the names of the recorded files that have just read as they should. `arrivals` says
    /// how many files have just been found with some content that their names are not recorded with.
    pub fn suspects(
        &self,
        intact: &HashSet<Name>,
        arrivals: impl Fn(&Tags) -> usize,
    ) -> HashMap<Name, Suspect> {
        // A file may have moved. But of several with one content, one that is intact does not clear the others.
        let is_intact = |(line, is_recorded): &(Rc<Entry>, bool), tags: &Tags| {
            let holders = &self.holders[tags];
            let good = holders.iter().filter(|holder| intact.contains(&holder.name)).count()
                + arrivals(tags);
            if *is_recorded {
                intact.contains(&line.name) || good >= holders.len()
            } else {
                good > 0
            }
        };
        let original = |index: usize| {
            let known = self.damage_to[index].and_then(|of| self.lines[&of].as_ref());
            let known = known.filter(|_| self.unknown.contains(&self.new[index].1.tags));
            let by_time = || self.originals(index).find(|(line, old)| !is_intact(line, &old.tags));
            known.map(|line| (index, line, true)).or_else(|| Some((index, &by_time()?.0.0, false)))
        };
        let found = Vec::from_iter((0..self.new.len()).filter_map(original));
        // Known damage has the best claim, and then content of the very size.
        let claim = |&(index, line, is_known): &(usize, &Rc<Entry>, bool)| {
            let content = self.new[index].1;
            (
                (is_known, line.kind.file().is_some_and(|old| old.size == content.size)),
                &content.tags,
            )
        };
        let mut claims = HashMap::<_, Vec<_>>::new();
        found
            .iter()
            .for_each(|found| claims.entry(Rc::as_ptr(found.1)).or_default().push(claim(found)));
        let suspect = |found @ &(index, line, is_known): &(usize, &Rc<Entry>, bool)| {
            let (strength, tags) = claim(found);
            let first = line.kind.file().expect("only files are compared");
            let is_as_likely = |(other, old): &(&(Rc<Entry>, bool), &Content)| {
                let is_alike = old.size == first.size && old.tags != first.tags;
                !is_known && is_alike && other.1 && !is_intact(other, &old.tags)
            };
            let others = self.originals(index).filter(is_as_likely);
            let others = Vec::from_iter(others.map(|(other, _)| other.0.clone()));
            let is_best = |rival: &(_, _)| rival.1 == tags || rival.0 < strength;
            let is_sure =
                is_known || others.is_empty() && claims[&Rc::as_ptr(line)].iter().all(is_best);
            (
                self.new[index].0.clone(),
                Suspect { original: line.clone(), others, is_sure, is_known },
            )
        };
        found.iter().map(suspect).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::entry::Kind;

    /// Its name, size, second, and one byte for each piece's tag.
    type File = (&'static str, u64, i64, &'static [u8]);

    fn entry((name, size, seconds, tags): File) -> Entry {
        let tags = Tags::Pieces(tags.iter().map(|&byte| [byte; 16]).collect());
        let content = Content { size, time: Some(Time { seconds, nanos: 0 }), tags };
        Entry { name: Name::parse(name.as_bytes()).unwrap(), kind: Kind::File(content), mode: None }
    }

    fn seen(of: File, found: File) -> Seen {
        let (of, found) = (entry(of), entry(found));
        let content = found.kind.file().unwrap();
        Seen::new(of.kind.file().unwrap(), &found.name, content.size, (0, content.tags.pieces()))
            .unwrap()
    }

    #[derive(Default)]
    struct Case<'a> {
        dropped: &'a [File],
        recorded: &'a [File],
        /// The names that read as they are recorded.
        intact: &'a [&'a str],
        seen: &'a [Seen],
    }

    impl Case<'_> {
        /// Each suspect as `NEW=ORIGINAL`, with `?` if it is not sure and `!` if it is known.
        fn suspects(&self, new: &[File]) -> String {
            let new = Vec::from_iter(new.iter().copied().map(entry));
            let files = new.iter().map(|entry| (&entry.name, entry.kind.file().unwrap()));
            let mut inquiry = Inquiry::new(files.collect(), self.seen);
            self.dropped.iter().for_each(|&file| inquiry.compare(entry(file), false));
            self.recorded.iter().for_each(|&file| inquiry.compare(entry(file), true));
            let read = inquiry.worth_reading().into_iter().map(|line| line.name.clone());
            let intact = read.filter(|name| self.intact.contains(&&*name.to_string())).collect();
            let arrivals =
                |tags: &Tags| new.iter().filter(|it| it.kind.file().unwrap().tags == *tags).count();
            let found = inquiry.suspects(&intact, arrivals);
            let shown = BTreeSet::from_iter(found.iter().map(|(name, suspect)| {
                let mark =
                    if suspect.is_known { "!" } else { ["?", ""][usize::from(suspect.is_sure)] };
                let names = BTreeSet::from_iter(suspect.names().map(Name::to_string));
                format!("{name}={}{mark}", Vec::from_iter(names).join("|"))
            }));
            Vec::from_iter(shown).join(" ")
        }
    }

    const PHOTO: File = ("photo", 50, 10, b"ab");

    #[test]
    fn the_time_with_the_size_or_less_is_suspect_unless_the_file_is_intact() {
        for case in [
            Case { recorded: &[PHOTO], ..Case::default() },
            Case { dropped: &[PHOTO], ..Case::default() },
        ] {
            assert_eq!(case.suspects(&[("rotten", 50, 10, b"ax")]), "rotten=photo");
            assert_eq!(case.suspects(&[("cut", 49, 10, b"ax")]), "cut=photo");
            assert_eq!(case.suspects(&[("grown", 51, 10, b"ax"), ("later", 50, 20, b"ay")]), "");
            assert_eq!(case.suspects(&[("moved", 50, 10, b"ab")]), "");
        }
        let rotten = [("rotten", 50, 10, &b"ax"[..])];
        assert_eq!(
            Case { recorded: &[PHOTO], intact: &["photo"], ..Case::default() }.suspects(&rotten),
            ""
        );
        // A line that was dropped is no file that can be read, but its content may have a new line.
        assert_eq!(
            Case { dropped: &[PHOTO], intact: &["photo"], ..Case::default() }.suspects(&rotten),
            "rotten=photo"
        );
        let touched = [("touched", 50, 99, &b"ab"[..])];
        assert_eq!(
            Case { dropped: &[PHOTO], recorded: &touched, intact: &["touched"], seen: &[] }
                .suspects(&rotten),
            ""
        );
    }

    #[test]
    fn a_file_that_has_moved_is_intact_but_its_twin_does_not_make_it_so() {
        let (rotten, moved) = (("rotten", 50, 10, &b"ax"[..]), ("moved", 50, 10, &b"ab"[..]));
        assert_eq!(Case { recorded: &[PHOTO], ..Case::default() }.suspects(&[rotten, moved]), "");
        let twins = Case { recorded: &[PHOTO, ("twin", 50, 99, b"ab")], ..Case::default() };
        assert_eq!(twins.suspects(&[rotten, moved]), "rotten=photo");
        assert_eq!(Case { intact: &["photo"], ..twins }.suspects(&[rotten]), "");
        let twins = Case { intact: &["twin"], ..twins };
        assert_eq!(twins.suspects(&[rotten]), "rotten=photo");
        assert_eq!(twins.suspects(&[rotten, moved]), "");
    }

    #[test]
    fn recorded_content_is_never_suspect_unless_it_is_empty() {
        let case = Case {
            recorded: &[PHOTO, ("other", 7, 99, b"o"), ("empty", 0, 99, b"e")],
            ..Case::default()
        };
        assert_eq!(case.suspects(&[("copy", 7, 10, b"o")]), "");
        assert_eq!(case.suspects(&[("cut", 0, 10, b"e")]), "cut=photo");
        assert_eq!(case.suspects(&[("renamed", 0, 99, b"e")]), "renamed=other");
        assert_eq!(
            Case { recorded: &[("empty", 0, 99, b"e")], ..Case::default() }
                .suspects(&[("new", 0, 99, b"e")]),
            ""
        );
    }

    #[test]
    fn a_crowd_is_no_evidence_but_a_rare_size_in_it_is() {
        let crowd = |count| [vec![("old", 9, 10, &b"o"[..]); count], vec![PHOTO]].concat();
        let suspects =
            |count, new: &[File]| Case { recorded: &crowd(count), ..Case::default() }.suspects(new);
        assert_eq!(suspects(97, &[("cut", 20, 10, b"x")]), "cut=photo");
        assert_eq!(suspects(98, &[("cut", 20, 10, b"x")]), "");
        assert_eq!(suspects(300, &[("rotten", 50, 10, b"ax")]), "rotten=photo");
        assert_eq!(suspects(98, &[("new", 9, 10, b"n")]), "new=old");
        assert_eq!(suspects(99, &[("new", 9, 10, b"n")]), "");
        assert_eq!(suspects(0, &[("new", 50, 10, &b"nn"[..]); 99]), "");
    }

    #[test]
    fn only_the_best_claim_to_a_file_is_sure() {
        let case = Case { recorded: &[PHOTO], ..Case::default() };
        assert_eq!(case.suspects(&[("a", 50, 10, b"ax"), ("b", 50, 10, b"ax")]), "a=photo b=photo");
        assert_eq!(
            case.suspects(&[("a", 50, 10, b"ax"), ("b", 50, 10, b"ay")]),
            "a=photo? b=photo?"
        );
        assert_eq!(
            case.suspects(&[("a", 50, 10, b"ax"), ("b", 40, 10, b"ay")]),
            "a=photo b=photo?"
        );
    }

    #[test]
    fn of_two_files_that_it_may_have_been_neither_is_sure() {
        let (rotten, other) = ([("rotten", 50, 10, &b"ax"[..])], ("other", 50, 10, &b"cd"[..]));
        let both = Case { recorded: &[other, PHOTO], ..Case::default() };
        assert_eq!(both.suspects(&rotten), "rotten=other|photo?");
        assert_eq!(Case { intact: &["other"], ..both }.suspects(&rotten), "rotten=photo");
        for case in [
            Case { dropped: &[other], recorded: &[PHOTO], ..Case::default() },
            Case { recorded: &[("larger", 60, 10, b"cd"), PHOTO], ..Case::default() },
            Case { recorded: &[("twin", 50, 10, b"ab"), PHOTO], ..Case::default() },
        ] {
            assert_eq!(case.suspects(&rotten), "rotten=photo");
        }
    }

    #[test]
    fn damage_that_a_check_has_seen_is_suspect_whatever_its_time_and_name() {
        let seen = [seen(PHOTO, ("photo", 50, 10, b"ax")), seen(PHOTO, ("photo", 0, 10, b"e"))];
        let case = Case { recorded: &[PHOTO], intact: &["photo"], seen: &seen, ..Case::default() };
        assert_eq!(
            case.suspects(&[("a", 50, 77, b"ax"), ("b", 50, 77, b"zx")]),
            "a=photo! b=photo!"
        );
        assert_eq!(case.suspects(&[("photo", 50, 77, b"ay"), ("grown", 51, 77, b"ax")]), "");
        assert_eq!(
            case.suspects(&[("photo", 0, 77, b"e"), ("other", 0, 77, b"e")]),
            "photo=photo!"
        );
        let accepted = Case { recorded: &[PHOTO, ("kept", 50, 10, b"ax")], ..case };
        assert_eq!(accepted.suspects(&[("a", 50, 77, b"ax")]), "");
    }
}
