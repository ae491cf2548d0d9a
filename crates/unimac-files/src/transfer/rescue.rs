//! The last resort for a piece that no donor has whole: parity, and then its bad versions together.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use super::combine::{MOST_VERSIONS, combine};
use super::donors::{Needs, Piece, Provenance, Sources, Supply};
use crate::engine::report::Observer;
use crate::engine::walk_all;
use crate::error::Error;
use crate::key::piece::PieceKey;
use crate::manifest::Manifest;
use crate::model::entry::{Content, Entry, Facts, PieceTag, Tags, piece_bytes};
use crate::model::filter::Filter;
use crate::model::name::Name;
use crate::parity::MOST_PIECE_SIZE;
use crate::parity::rebuild::Rebuild;
use crate::records::envelope::Envelope;
use crate::records::folder::RecordFolder;
use crate::records::parity::Group;
use crate::records::parity::group::Member;
use crate::source::salvage::OpenFile;

/// Rebuilt pieces wait for their files until there are this many bytes of later ones.
const MOST_KEPT: usize = 96 << 20;
/// A member that has moved is looked for under no more names than this.
const MOST_NAMES: usize = 16;

/// Why parity could not give a piece.
#[derive(Clone)]
pub struct Loss {
    /// Its bytes that are not known to be right, counted from its start.
    pub bytes: Vec<Range<usize>>,
    /// How many shards its group is short of.
    pub shortfall: usize,
}

impl Loss {
    /// For a piece that begins at `start` in its file.
    pub fn in_words(&self, start: u64) -> String {
        let stretch =
            |it: &Range<usize>| format!("{} to {}", start + it.start as u64, start + it.end as u64);
        let first = Vec::from_iter(self.bytes.iter().take(3).map(stretch)).join(", ");
        let more = if self.bytes.len() > 3 { " and more" } else { "" };
        format!("; parity is short of {} shards to rebuild bytes {first}{more}", self.shortfall)
    }
}

#[derive(Default)]
struct Results {
    pieces: HashMap<PieceTag, Vec<u8>>,
    /// Those pieces, the oldest first, and the sum of their lengths.
    order: VecDeque<PieceTag>,
    kept: usize,
    /// By the group and the piece.
    losses: HashMap<(usize, PieceTag), Option<Loss>>,
}

pub struct Rescue<'a> {
    folder: &'a RecordFolder,
    manifest: &'a Manifest,
    envelope: Envelope<'a>,
    /// Those of the pieces, and of the shards.
    keys: (&'a PieceKey, PieceKey),
    observer: &'a dyn Observer,
    /// The groups that have a piece which is wanted, the latest first, and which have each.
    groups: Vec<Group>,
    wanted: HashMap<PieceTag, Vec<usize>>,
    /// The lines that have members of those, and for each member a line and the number of its piece.
    lines: Vec<Entry>,
    homes: HashMap<PieceTag, (usize, u64)>,
    /// The files in the place that may be those lines under other names, by their sizes.
    lookalikes: OnceLock<HashMap<u64, Vec<(Name, Facts)>>>,
    /// It is held throughout a rescue, so that memory has only one group at a time.
    results: Mutex<Results>,
}

impl<'a> Rescue<'a> {
    /// Adds to `needs` what it may ask the donors for.
    pub fn new(
        sources: &'a Sources,
        needs: &mut Needs<'a>,
        key: &'a PieceKey,
        observer: &'a dyn Observer,
    ) -> Result<Self, Error> {
        let (folder, manifest) = (sources.folder(), sources.manifest());
        let envelope = Envelope { key: needs.key, tree: manifest.header.tree };
        let mut groups = folder.parity(envelope).map(|parity| parity.groups).unwrap_or_default();
        groups.retain(|group| group.roster.members.iter().any(|it| needs.pieces.contains(&it.tag)));
        let (mut wanted, mut members) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        for (i, group) in groups.iter().enumerate() {
            for Member { tag, .. } in &group.roster.members {
                needs.pieces.contains(tag).then(|| wanted.entry(*tag).or_default().push(i));
                members.insert(*tag);
            }
        }
        needs.pieces.extend(&members);
        let (mut lines, mut homes) = (Vec::new(), HashMap::new());
        for line in manifest.entries().take_while(|_| !groups.is_empty()) {
            let (line, before) = (line?, homes.len());
            let tags = (0..).zip(line.kind.file().map_or(&[][..], |content| content.tags.pieces()));
            homes.extend(
                tags.filter(|(_, tag)| members.remove(*tag))
                    .map(|(i, tag)| (*tag, (lines.len(), i))),
            );
            lines.extend((homes.len() > before).then_some(line));
        }
        let keys = (key, PieceKey::for_shards(envelope.key, manifest.header.scheme().algorithm)?);
        let (lookalikes, results) = Default::default();
        Ok(Self {
            folder,
            manifest,
            envelope,
            keys,
            observer,
            groups,
            wanted,
            lines,
            homes,
            lookalikes,
            results,
        })
    }

    /// Fills `bytes` with `piece`, which has been checked against its tag. The first of `supplies` is
    /// that of the place itself.
    pub fn find(
        &self,
        piece: &Piece<'_>,
        supplies: &mut [Box<dyn Supply + '_>],
        bytes: &mut Vec<u8>,
    ) -> Result<Provenance, Option<Loss>> {
        // The zeros of a sparse file are to be holes again.
        let own = self.folder.target.describe(piece.name).ok();
        let is_sparse = own.is_some_and(|(kind, _)| kind.file().is_some_and(|facts| facts.sparse));
        let from = Provenance { mode: None, is_sparse };
        let mut results = self.results.lock().expect("no holder panics");
        let (mut is_right, mut loss) = (|bytes: &[u8]| self.keys.0.tag(bytes) == *piece.tag, None);
        for &group in self.wanted.get(piece.tag).into_iter().flatten() {
            let attempt = (group, *piece.tag);
            if !results.pieces.contains_key(piece.tag) && !results.losses.contains_key(&attempt) {
                self.rebuild(group, piece.tag, supplies, &mut results);
            }
            if let Some(rebuilt) = results.pieces.get(piece.tag).filter(|it| is_right(it)) {
                bytes.clone_from(rebuilt);
                return Ok(from);
            }
            loss = loss.or(results.losses.entry(attempt).or_default().clone());
        }
        let mut versions = Vec::<Vec<u8>>::new();
        let mut collect = |version: &[u8]| {
            let is_new = versions.len() < MOST_VERSIONS && versions.iter().all(|it| it != version);
            versions.extend(is_new.then(|| version.to_vec()));
            versions.len() == MOST_VERSIONS
        };
        if piece.range.end - piece.range.start <= MOST_PIECE_SIZE {
            supplies.iter_mut().any(|supply| supply.remains(piece, bytes, &mut collect));
        }
        if combine(&versions, bytes, &mut is_right) { Ok(from) } else { Err(loss) }
    }

    /// Keeps the pieces that are wanted of a group, or else why they are lost.
    fn rebuild(
        &self,
        index: usize,
        asked: &PieceTag,
        supplies: &mut [Box<dyn Supply + '_>],
        results: &mut Results,
    ) {
        let group = &self.groups[index];
        let Some(mut rebuild) = Rebuild::new(self.folder, group, (self.envelope.key, &self.keys.1))
        else {
            return;
        };
        let mut members = Vec::from_iter(group.roster.spans().map(|(member, span)| {
            MemberToRebuild { member, span, has_version: false, is_whole: false }
        }));
        // The nearest first, and no further than it must: the place, what has moved in it, the copies.
        let (mut bytes, mut whole_at_home) = (Vec::new(), None);
        for step in 0..=supplies.len() {
            for sought in members.iter_mut().take_while(|_| !self.observer.is_cancelled()) {
                let is_settled = sought.is_whole || rebuild.lost(&sought.span).is_empty();
                if step > 0 && (is_settled || rebuild.shortfall() == 0) {
                    continue;
                }
                let (member, is_absent) = (sought.member, !sought.has_version);
                let mut offer = |version: &[u8]| {
                    sought.is_whole = self.keys.0.tag(version) == member.tag;
                    rebuild.offer(&sought.span, version, sought.is_whole || !sought.has_version);
                    sought.has_version = true;
                    sought.is_whole
                };
                self.with_piece(member, |piece| match step {
                    1 if !is_absent => false,
                    1 => self.moved(piece, &mut bytes, &mut offer),
                    _ => supplies[step.saturating_sub(1)].remains(piece, &mut bytes, &mut offer),
                });
            }
            whole_at_home
                .get_or_insert_with(|| Vec::from_iter(members.iter().map(|it| it.is_whole)));
        }
        rebuild.complete();

        while results.kept > MOST_KEPT
            && let Some(oldest) = results.order.pop_front()
        {
            results.kept -= results.pieces.remove(&oldest).map_or(0, |bytes| bytes.len());
        }
        let room = results.kept + MOST_KEPT;
        for (MemberToRebuild { member: Member { tag, .. }, span, .. }, is_at_home) in
            members.iter().zip(whole_at_home.unwrap_or_default())
        {
            let is_due = tag == asked || !is_at_home && results.kept < room;
            if !is_due || !self.wanted.contains_key(tag) || results.pieces.contains_key(tag) {
                continue;
            } else if self.keys.0.tag(rebuild.bytes(span)) == *tag {
                results.pieces.insert(*tag, rebuild.bytes(span).to_vec());
                results.order.push_back(*tag);
                results.kept += span.len();
            } else {
                let loss = Loss { bytes: rebuild.lost(span), shortfall: rebuild.shortfall() };
                results.losses.insert((index, *tag), Some(loss));
            }
        }
    }

    /// Gives `ask` a member as a piece to look for. One that is no longer recorded has only its tag.
    fn with_piece(&self, Member { tag, len }: Member, ask: impl FnOnce(&Piece<'_>) -> bool) {
        let piece_size = self.manifest.header.scheme().piece_size.expect("the format is 2");
        let tags = Tags::Pieces([tag].into());
        let nameless = (Name::default(), Content { size: len.into(), time: None, tags });
        let home = self.homes.get(&tag).and_then(|&(line, i)| {
            let Entry { name, kind, .. } = &self.lines[line];
            Some((name, kind.file()?, i))
        });
        let (name, content, i) = home.unwrap_or((&nameless.0, &nameless.1, 0));
        let range = piece_bytes(i..i + 1, content.size, piece_size);
        ask(&Piece { name, content, range, tag: &tag });
    }

    /// As [`Supply::remains`], from files that have been moved and not yet accepted.
    fn moved(
        &self,
        piece: &Piece<'_>,
        bytes: &mut Vec<u8>,
        is_right: &mut dyn FnMut(&[u8]) -> bool,
    ) -> bool {
        let target = &*self.folder.target;
        let lookalikes = self.lookalikes.get_or_init(|| {
            let sizes = self.lines.iter().filter_map(|line| line.kind.file());
            let mut files = HashMap::from_iter(sizes.map(|content| (content.size, Vec::new())));
            let filter = Filter { excludes: self.manifest.excludes.clone(), ..Filter::default() };
            _ = walk_all(target, &filter, |found| {
                if let Some((facts, same)) =
                    found.facts().and_then(|it| Some((it, files.get_mut(&it.size)?)))
                {
                    same.push((found.name.clone(), facts.clone()));
                }
            });
            files
        });
        let has_time = |(_, facts): &&(Name, Facts)| {
            facts.time.zip(piece.content.time).is_none_or(|(is, was)| is.matches(was))
        };
        let alike = lookalikes.get(&piece.content.size).into_iter().flatten().filter(has_time);
        let namesakes = alike.clone().filter(|(name, _)| name.base() == piece.name.base());
        let others = alike.filter(|(name, _)| name.base() != piece.name.base());
        let mut reader = target.reader();
        bytes.resize((piece.range.end - piece.range.start) as usize, 0);
        namesakes.chain(others).take(MOST_NAMES).any(|(name, facts)| {
            let mut file = OpenFile { reader: &mut *reader, name, facts };
            file.salvage(piece.range.start, bytes) && is_right(bytes)
        })
    }
}

/// A member of the group that is being rebuilt.
struct MemberToRebuild {
    member: Member,
    span: Range<usize>,
    has_version: bool,
    is_whole: bool,
}
