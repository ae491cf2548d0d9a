//! Which pieces are fully protected, and which groups have had their day.

use std::collections::HashSet;

use super::Parity;
use super::holdings::Holdings;
use crate::error::Error;
use crate::model::entry::PieceTag;
use crate::records::parity::Group;

/// How much parity a place has, and how much of its data that protects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParityState {
    /// What the place is to have, as a percentage of its data. 0 if it has no parity.
    pub percent: u8,
    /// The total size of the files that its manifest records.
    pub bytes: u64,
    /// How many of those bytes are in a group that has that percentage, has lost no member from the
    /// manifest, and is not known to be damaged.
    pub protected: u64,
    /// How many groups there are.
    pub groups: u64,
    /// The bytes that the parity takes up.
    pub size: u64,
    /// Whether there is nothing to write or to remove.
    pub is_current: bool,
}

/// A group as a manifest sees it.
pub struct Standing {
    /// The pieces that it has and that are still recorded.
    pub pieces: Vec<usize>,
    /// It is all that a new one would be, and no later group has taken over any of its members.
    pub is_sound: bool,
}

pub struct Coverage {
    /// One for each group.
    pub groups: Vec<Standing>,
    /// For each piece that stands for its tag, whether it is in a sound group.
    pub is_covered: Vec<bool>,
}

impl Parity<'_> {
    pub(super) fn coverage(&self, holdings: &Holdings) -> Coverage {
        let mut is_covered = vec![false; holdings.pieces.len()];
        let judge = |Group { roster, facts }: &Group| {
            let pieces = Vec::from_iter(roster.members.iter().filter_map(|it| holdings.find(it)));
            let is_sound = pieces.len() == roster.members.len()
                && roster.percent == self.catalogue.percent
                && facts.size == roster.file_len() as u64
                && !self.damaged.contains(&roster.path())
                && !pieces.iter().any(|&piece| is_covered[piece]);
            pieces.iter().for_each(|&piece| is_covered[piece] |= is_sound);
            Standing { pieces, is_sound }
        };
        Coverage { groups: self.catalogue.groups.iter().map(judge).collect(), is_covered }
    }

    /// The members of each group that has outlived one of them in the manifest. To mend the others,
    /// it needs that one from among what was set aside.
    pub fn held_over(&self) -> Result<Vec<HashSet<PieceTag>>, Error> {
        let holdings = Holdings::of(self.manifest)?;
        let groups = self.catalogue.groups.iter().map(|group| &group.roster.members);
        let held = groups.filter(|members| members.iter().any(|it| holdings.find(it).is_none()));
        Ok(held.map(|members| members.iter().map(|it| it.tag).collect()).collect())
    }

    /// It reads no content.
    pub fn state(&self) -> Result<ParityState, Error> {
        match self.catalogue.percent {
            0 => Ok(ParityState::none(self.manifest.bytes)),
            _ => Ok(self.state_of(&Holdings::of(self.manifest)?)),
        }
    }

    pub(super) fn state_of(&self, holdings: &Holdings) -> ParityState {
        let Coverage { groups, is_covered } = self.coverage(holdings);
        let pieces = holdings.pieces.iter().zip(holdings.firsts());
        let covered = pieces.filter(|&(_, first)| is_covered[first as usize]);
        let protected = covered.map(|(held, _)| u64::from(held.member.len)).sum();
        ParityState {
            percent: self.catalogue.percent,
            bytes: self.manifest.bytes,
            protected,
            groups: groups.len() as u64,
            size: self.catalogue.index_len
                + self.catalogue.groups.iter().map(|it| it.facts.size).sum::<u64>(),
            is_current: protected == self.manifest.bytes && groups.iter().all(|it| it.is_sound),
        }
    }
}

impl ParityState {
    pub(crate) fn none(bytes: u64) -> Self {
        Self { bytes, is_current: true, ..Self::default() }
    }
}
