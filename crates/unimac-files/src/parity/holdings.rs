//! The pieces that a manifest records, to be found by their tags.

use crate::error::Error;
use crate::manifest::Manifest;
use crate::model::entry::{Entry, Kind, PieceTag, piece_bytes};
use crate::model::name::Name;
use crate::records::parity::group::Member;

/// One piece of one file.
#[derive(Clone, Copy)]
pub struct Held {
    pub member: Member,
    /// Which file it is in, and which of that file's pieces it is.
    pub file: u32,
    pub number: u32,
}

/// A piece is known by its position in `pieces`. Of those with the same tag, the first stands for all.
pub struct Holdings {
    pub files: Vec<Name>,
    /// In the manifest's order, without the empty ones.
    pub pieces: Vec<Held>,
    pub piece_size: u64,
    by_tag: Vec<u32>,
}

impl Holdings {
    pub fn of(manifest: &Manifest) -> Result<Self, Error> {
        let piece_size = manifest.header.scheme().piece_size.expect("the format is 2");
        let (mut files, mut pieces) = (Vec::new(), Vec::new());
        for entry in manifest.entries() {
            let Entry { name, kind: Kind::File(content), .. } = entry? else { continue };
            for (i, &tag) in (0..).zip(content.tags.pieces()).filter(|_| content.size > 0) {
                let range = piece_bytes(i..i + 1, content.size, piece_size);
                let member = Member { tag, len: (range.end - range.start) as u32 };
                pieces.push(Held { member, file: files.len() as u32, number: i as u32 });
            }
            files.push(name);
        }
        let mut by_tag = Vec::from_iter(0..pieces.len() as u32);
        by_tag.sort_unstable_by_key(|&i| (u128::from_be_bytes(pieces[i as usize].member.tag), i));
        Ok(Self { files, pieces, piece_size, by_tag })
    }

    /// All the pieces that have `tag`, in order.
    pub fn with_tag(&self, tag: PieceTag) -> impl Iterator<Item = usize> {
        let number = u128::from_be_bytes;
        let tag_of = move |&i: &u32| number(self.pieces[i as usize].member.tag);
        let first = self.by_tag.partition_point(|i| tag_of(i) < number(tag));
        let same = self.by_tag[first..].iter().take_while(move |i| tag_of(i) == number(tag));
        same.map(|&i| i as usize)
    }

    /// The piece that stands for `member`, unless the manifest no longer has one.
    pub fn find(&self, member: &Member) -> Option<usize> {
        self.with_tag(member.tag).next()
    }

    /// For each piece, the one that stands for it.
    pub fn firsts(&self) -> Vec<u32> {
        let mut firsts = vec![0; self.pieces.len()];
        let tag_of = |i: u32| self.pieces[i as usize].member.tag;
        for same in self.by_tag.chunk_by(|&a, &b| tag_of(a) == tag_of(b)) {
            same.iter().for_each(|&i| firsts[i as usize] = same[0]);
        }
        firsts
    }
}
