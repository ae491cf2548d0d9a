//! Putting one group together from whatever is left of its members, and filling in the rest.

use std::ops::Range;

use super::{MOST_THREADS, code};
use crate::key::master::MasterKey;
use crate::key::piece::PieceKey;
use crate::model::entry::PieceTag;
use crate::records::folder::RecordFolder;
use crate::records::parity::Group;
use crate::records::parity::group::Shape;
use crate::source::buffer::Buffer;
use crate::source::salvage::OpenFile;

/// A group in memory. Its tags say which shards are right, so any version of a member may be offered.
pub struct Rebuild<'a> {
    shape: Shape,
    key: &'a PieceKey,
    threads: usize,
    data: Buffer,
    recovery: Vec<u8>,
    /// For the data shards, and then the recovery shards.
    tags: Vec<PieceTag>,
    is_good: Vec<bool>,
}

impl<'a> Rebuild<'a> {
    /// With none of its data yet. `None` if the tags of its shards are lost.
    pub fn new(
        folder: &RecordFolder,
        Group { roster, facts }: &Group,
        (master, key): (&MasterKey, &'a PieceKey),
    ) -> Option<Self> {
        let (shape, name) = (roster.shape, &folder.name(&roster.path()));
        let mut file = vec![0; roster.file_len()];
        OpenFile { reader: &mut *folder.target.reader(), name, facts }.salvage(0, &mut file);
        let threads =
            std::thread::available_parallelism().map_or(1, |it| it.get().min(MOST_THREADS));
        let tags = roster.tags(&file, master)?.to_vec();
        file.truncate(roster.recovery().end);
        file.drain(..roster.recovery().start);
        let found = code::tags(&file, shape, key, threads);
        let mut is_good = vec![false; shape.data];
        is_good.extend(found.iter().zip(&tags[shape.data..]).map(|(is, was)| is == was));
        let data = Buffer::new(shape.data * shape.shard);
        Some(Self { shape, key, threads, data, recovery: file, tags, is_good })
    }

    fn shards_of(&self, span: &Range<usize>) -> Range<usize> {
        span.start / self.shape.shard..span.end.div_ceil(self.shape.shard)
    }

    /// The part of `span` that lies in `shard`.
    fn within(&self, shard: usize, span: &Range<usize>) -> Range<usize> {
        (shard * self.shape.shard).max(span.start)..((shard + 1) * self.shape.shard).min(span.end)
    }

    /// Takes a version of the member at `span`, in each shard that is not right yet and becomes so. If it
    /// is the `best` so far, it is taken in the others too, since a neighbour may be what they lack.
    pub fn offer(&mut self, span: &Range<usize>, version: &[u8], is_best: bool) {
        let mut before = Vec::new();
        for shard in self.shards_of(span) {
            if self.is_good[shard] {
                continue;
            }
            let part = self.within(shard, span);
            (!is_best).then(|| self.data[part.clone()].clone_into(&mut before));
            self.data[part.clone()]
                .copy_from_slice(&version[part.start - span.start..][..part.len()]);
            let bytes = &self.data[shard * self.shape.shard..][..self.shape.shard];
            self.is_good[shard] = self.key.tag(bytes) == self.tags[shard];
            if !self.is_good[shard] && !is_best {
                self.data[part].copy_from_slice(&before);
            }
        }
    }

    /// The bytes of the member at `span` that are not known to be right, counted from its start.
    pub fn lost(&self, span: &Range<usize>) -> Vec<Range<usize>> {
        let mut lost = Vec::<Range<usize>>::new();
        for shard in self.shards_of(span).filter(|&shard| !self.is_good[shard]) {
            let Range { start, end } = self.within(shard, span);
            let joined = lost.pop_if(|last| last.end == start - span.start);
            lost.push(joined.map_or(start - span.start, |last| last.start)..end - span.start);
        }
        lost
    }

    /// How many more shards must be right before the others can be computed.
    pub fn shortfall(&self) -> usize {
        self.shape.data.saturating_sub(self.is_good.iter().filter(|is_good| **is_good).count())
    }

    /// Computes the shards that are not right, if it can.
    pub fn complete(&mut self) {
        if self.shortfall() == 0 && self.is_good[..self.shape.data].contains(&false) {
            code::decode(self.shape, &mut self.data, &self.recovery, &self.is_good, self.threads);
            self.is_good[..self.shape.data].fill(true);
        }
    }

    pub fn bytes(&self, span: &Range<usize>) -> &[u8] {
        &self.data[span.clone()]
    }
}
