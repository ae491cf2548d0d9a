//! The file of one group. `docs/parity.md` defines it.
//!
//! ```text
//! description, zeros up to a whole sector | recovery shards | description | its length
//! ```
//!
//! A description is a [`Roster`], and then the tag of every shard. Each of the two has a seal.

use std::ops::Range;

use hmac::Mac;

use super::PARITY;
use crate::key::master::MasterKey;
use crate::manifest::TreeId;
use crate::model::entry::PieceTag;
use crate::model::text::Id;
use crate::records::envelope::{Envelope, Unfit};
use crate::source::salvage::{OpenFile, SECTOR};

const MAGIC: &[u8; 16] = b"unimac-parity 1\n";
/// The bytes of a roster before its members, of one member, and of the file's last field.
const HEAD: usize = 56;
const MEMBER: usize = 20;
const FOOT: usize = 4;
pub const SEAL: usize = 32;
/// Far more than a group is given. It bounds what is read before a seal has been checked.
const MOST_MEMBERS: usize = 1 << 20;

pub type Seal = [u8; SEAL];

/// What a seal is of. This is the first byte that it takes in.
#[derive(Clone, Copy)]
pub enum Sealed {
    Roster = b'r' as isize,
    Tags = b't' as isize,
    Index = b'i' as isize,
}

impl Sealed {
    fn begin(self, key: &MasterKey, parts: &[&[u8]]) -> impl Mac {
        let mac = key.parity_seal().chain_update([self as u8]);
        parts.iter().fold(mac, |mac, part| mac.chain_update(part))
    }

    pub fn seal(self, key: &MasterKey, parts: &[&[u8]]) -> Seal {
        self.begin(key, parts).finalize().into_bytes()[..].try_into().expect("it is SHA-256")
    }

    pub fn check(self, key: &MasterKey, parts: &[&[u8]], seal: &[u8]) -> Result<(), Unfit> {
        self.begin(key, parts).verify_slice(seal).map_err(|_| Unfit::Damaged)
    }
}

/// A piece of some file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Member {
    pub tag: PieceTag,
    pub len: u32,
}

/// How a group is cut up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The bytes in a shard.
    pub shard: usize,
    /// How many shards there are of each kind.
    pub data: usize,
    pub recovery: usize,
}

/// What a group protects, and how well.
pub struct Roster {
    tree: TreeId,
    /// A later group has a higher one.
    pub serial: u64,
    pub percent: u8,
    pub shape: Shape,
    /// In the order in which they are packed.
    pub members: Vec<Member>,
    pub seal: Seal,
}

fn number(bytes: &[u8]) -> u32 {
    u32::from_le_bytes(bytes[..4].try_into().expect("it has four bytes"))
}

impl Roster {
    pub fn new(
        (key, tree): (&MasterKey, TreeId),
        (serial, percent): (u64, u8),
        shape: Shape,
        members: Vec<Member>,
    ) -> Self {
        let unsealed = Self { tree, serial, percent, shape, members, seal: [0; SEAL] };
        let bytes = unsealed.to_bytes();
        Self { seal: Sealed::Roster.seal(key, &[&bytes[..bytes.len() - SEAL]]), ..unsealed }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [&MAGIC[..], &self.tree.0.0, &self.serial.to_le_bytes()].concat();
        let Shape { shard, recovery, .. } = self.shape;
        for number in [self.percent.into(), shard, recovery, self.members.len()] {
            bytes.extend((number as u32).to_le_bytes());
        }
        for Member { tag, len } in &self.members {
            bytes.extend(tag);
            bytes.extend(len.to_le_bytes());
        }
        bytes.extend(self.seal);
        bytes
    }

    /// The length of the roster that begins with `bytes`, by its own word.
    fn claimed_len(bytes: &[u8]) -> Result<usize, Unfit> {
        let head = bytes.get(..HEAD).filter(|head| head.starts_with(MAGIC));
        match number(&head.ok_or(Unfit::Foreign)?[52..]) as usize {
            members @ 1..=MOST_MEMBERS => Ok(HEAD + members * MEMBER + SEAL),
            _ => Err(Unfit::Damaged),
        }
    }

    /// Takes a roster off the front of `bytes`.
    pub fn parse(bytes: &mut &[u8], envelope: Envelope<'_>) -> Result<Self, Unfit> {
        let all = bytes.split_off(..Self::claimed_len(bytes)?).ok_or(Unfit::Damaged)?;
        let (body, seal) = all.split_last_chunk::<SEAL>().expect("its length counts the seal");
        Sealed::Roster.check(envelope.key, &[body], seal).map_err(|_| Unfit::OtherKey)?;
        let tree = TreeId(Id(body[16..32].try_into().expect("it has 16 bytes")));
        if envelope.tree.is_some_and(|ours| ours != tree) {
            return Err(Unfit::OtherTree);
        }
        let members = Vec::from_iter(body[HEAD..].chunks(MEMBER).map(|member| Member {
            tag: member[..16].try_into().expect("it has 16 bytes"),
            len: number(&member[16..]),
        }));
        let [percent, shard, recovery] = [40, 44, 48].map(|at| number(&body[at..]) as usize);
        let len = members.iter().map(|member| member.len as usize).sum::<usize>();
        Ok(Self {
            tree,
            serial: u64::from_le_bytes(body[32..40].try_into().expect("it has 8 bytes")),
            percent: percent as u8,
            shape: Shape { shard, data: len.div_ceil(shard), recovery },
            members,
            seal: *seal,
        })
    }

    /// From either end of the file whose path is `path`.
    pub fn read(
        file: &mut OpenFile<'_>,
        path: &str,
        envelope: Envelope<'_>,
    ) -> Result<Self, Unfit> {
        let at = |file: &mut OpenFile<'_>, start| {
            let mut bytes = vec![0; HEAD];
            file.salvage(start, &mut bytes);
            bytes.resize(Self::claimed_len(&bytes)?, 0);
            file.salvage(start, &mut bytes);
            let roster = Self::parse(&mut &bytes[..], envelope)?;
            if roster.path() == path { Ok(roster) } else { Err(Unfit::Renamed) }
        };
        at(file, 0).or_else(|why| {
            let (mut foot, end) = ([0; FOOT], file.facts.size.saturating_sub(FOOT as u64));
            file.salvage(end, &mut foot);
            at(file, end.saturating_sub(number(&foot).into())).map_err(|_| why)
        })
    }

    /// In `.unimac`. A group is named by its seal.
    pub fn path(&self) -> String {
        format!("{PARITY}/{:x}", base16ct::HexDisplay(&self.seal[..16]))
    }

    /// Each member, with where it lies among the data shards.
    pub fn spans(&self) -> impl Iterator<Item = (Member, Range<usize>)> {
        self.members.iter().scan(0, |end, &member| {
            let start = std::mem::replace(end, *end + member.len as usize);
            Some((member, start..*end))
        })
    }

    /// In bytes, as it is stored.
    pub fn len(&self) -> usize {
        HEAD + self.members.len() * MEMBER + SEAL
    }

    fn description_len(&self) -> usize {
        self.len() + (self.shape.data + self.shape.recovery) * size_of::<PieceTag>() + SEAL
    }

    /// Where the recovery shards are in the file.
    pub fn recovery(&self) -> Range<usize> {
        let start = self.description_len().next_multiple_of(SECTOR);
        start..start + self.shape.recovery * self.shape.shard
    }

    pub fn file_len(&self) -> usize {
        self.recovery().end + self.description_len() + FOOT
    }

    /// The bytes that the file has before its recovery shards, and after them.
    pub fn ends(&self, tags: &[PieceTag], key: &MasterKey) -> [Vec<u8>; 2] {
        let tags = tags.as_flattened();
        let seal = Sealed::Tags.seal(key, &[&self.seal, tags]);
        let mut head = [&self.to_bytes(), tags, &seal].concat();
        let tail = [&head[..], &(head.len() as u32).to_le_bytes()].concat();
        head.resize(self.recovery().start, 0);
        [head, tail]
    }

    /// The tags of the data shards and then of the recovery shards, from either end of `file`, which
    /// has [`file_len`](Self::file_len) bytes.
    pub fn tags<'f>(&self, file: &'f [u8], key: &MasterKey) -> Option<&'f [PieceTag]> {
        [0, self.recovery().end].into_iter().find_map(|start| {
            let sealed = &file[start + self.len()..start + self.description_len()];
            let (tags, seal) = sealed.split_at(sealed.len() - SEAL);
            Sealed::Tags.check(key, &[&self.seal, tags], seal).ok().map(|()| tags.as_chunks().0)
        })
    }
}
