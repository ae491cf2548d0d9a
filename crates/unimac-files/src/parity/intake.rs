//! Making groups of what `tag` or `copy` reads anyway.
//!
//! This only saves the update that follows from reading those files again. Whatever goes wrong here,
//! that update finds a piece without a group, or a group with a member that is not recorded, and sees
//! to it as at any other time.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};

use super::Parity;
use super::holdings::Holdings;
use super::layout::{ENOUGH, GROUP, weight};
use super::make::{Maker, padded, store};
use crate::engine::job::{Job, Reading, Sink, Tap};
use crate::error::Error;
use crate::key::Chunk;
use crate::key::master::MasterKey;
use crate::key::piece::PieceKey;
use crate::manifest::{Manifest, TreeId};
use crate::model::entry::PieceTag;
use crate::records::folder::RecordFolder;
use crate::records::parity::PARITY;
use crate::records::parity::group::Member;
use crate::source::Reader;

pub struct Intake {
    folder: RecordFolder,
    key: MasterKey,
    tree: TreeId,
    piece_key: PieceKey,
    shard_key: PieceKey,
    piece_size: u64,
    percent: u8,
    threads: usize,
    /// A large file has this to itself while it is read. Its last group waits here, in case the small
    /// files should be too few for one of their own.
    large: Mutex<Pack>,
    small: Mutex<Pack>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    /// The pieces to take. `None` where there is no manifest to say.
    wanted: Option<HashSet<PieceTag>>,
    taken: HashSet<PieceTag>,
    /// That of the latest group, and 0 if the place has none.
    serial: u64,
    written: Vec<String>,
    has_failed: bool,
}

/// Pieces that wait for their group.
#[derive(Default)]
struct Pack {
    members: Vec<Member>,
    bytes: Vec<u8>,
    weight: u64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}

impl Parity<'_> {
    /// For the pieces of `recorded` that have no group yet. Without a manifest, for all that is read.
    pub fn intake(&self, percent: u8, recorded: Option<&Manifest>) -> Result<Arc<Intake>, Error> {
        let scheme = self.manifest.header.scheme();
        super::update::refuse_large_pieces(scheme.piece_size)?;
        let groups = &self.catalogue.groups;
        let wanted = recorded.map(Holdings::of).transpose()?.map(|holdings| {
            let mut wanted = HashSet::from_iter(holdings.pieces.iter().map(|held| held.member.tag));
            let kept = groups.iter().filter(|group| group.roster.percent == percent);
            kept.flat_map(|group| &group.roster.members).for_each(|it| _ = wanted.remove(&it.tag));
            wanted
        });
        let serial = groups.first().map_or(0, |group| group.roster.serial);
        let (key, piece_size) = (self.envelope.key, scheme.piece_size.expect("the format is 2"));
        Ok(Arc::new(Intake {
            folder: self.folder.clone(),
            key: key.duplicate(),
            tree: self.maker().tree,
            piece_key: PieceKey::new(key, scheme.algorithm, piece_size)?,
            shard_key: PieceKey::for_shards(key, scheme.algorithm)?,
            piece_size,
            percent,
            threads: self.threads,
            large: Mutex::default(),
            small: Mutex::default(),
            ledger: Mutex::new(Ledger { wanted, serial, ..Ledger::default() }),
        }))
    }
}

impl Intake {
    /// Has the bytes of `job`, which reads a whole file, come here too.
    pub fn listen(self: &Arc<Self>, job: Job) -> Job {
        Job { tap: Some(Arc::new(Listener { intake: self.clone(), other: job.tap })), ..job }
    }

    /// Whether `member` is to go into a group now. That is said of each only once.
    fn takes(&self, member: &Member) -> bool {
        let Ledger { wanted, taken, has_failed, .. } = &mut *lock(&self.ledger);
        !*has_failed
            && match wanted {
                Some(wanted) => wanted.remove(&member.tag),
                None => taken.insert(member.tag),
            }
    }

    /// A group's worth is always held back, so that the last group is not a small one.
    fn add(&self, pack: &mut Pack, member: Member, bytes: &[u8]) {
        pack.members.push(member);
        pack.bytes.extend_from_slice(bytes);
        pack.weight += weight(member.len);
        if pack.weight >= 2 * GROUP {
            self.flush(pack, GROUP);
        }
    }

    /// Makes a group of the first members, until they weigh `least` or there are no more.
    fn flush(&self, pack: &mut Pack, least: u64) {
        let (mut count, mut len, mut sum) = (0, 0, 0);
        while let Some(member) = pack.members.get(count).filter(|_| sum < least) {
            (count, len, sum) = (count + 1, len + member.len as usize, sum + weight(member.len));
        }
        let serial = {
            let serial = &mut lock(&self.ledger).serial;
            *serial += 1;
            *serial
        };
        // The padding takes the place of the next member's first bytes for a moment.
        let filled = pack.bytes.len();
        pack.bytes.resize(filled.max(padded(len)), 0);
        let displaced = pack.bytes[len..padded(len)].to_vec();
        let Self { key, shard_key, tree, percent, threads, .. } = self;
        let maker = Maker { key, shard_key, tree: *tree, percent: *percent, threads: *threads };
        let (roster, file) =
            maker.make(serial, pack.members.drain(..count).collect(), &mut pack.bytes);
        pack.bytes[len..padded(len)].copy_from_slice(&displaced);
        pack.bytes.truncate(filled);
        pack.bytes.drain(..len);
        pack.weight -= sum;

        let is_stored =
            self.folder.make(PARITY).is_ok() && store(&self.folder, &roster, &file).is_ok();
        let mut ledger = lock(&self.ledger);
        ledger.has_failed |= !is_stored;
        ledger.written.extend(is_stored.then(|| roster.path()));
    }

    fn merge(&self, from: &mut Pack, to: &mut Pack) {
        let Pack { members, bytes, .. } = std::mem::take(from);
        members.into_iter().fold(&bytes[..], |rest, member| {
            let (piece, rest) = rest.split_at(member.len as usize);
            self.add(to, member, piece);
            rest
        });
    }

    /// Writes what it has held back. If that is too little, the update adds it to another group.
    pub fn finish(&self) {
        let (mut large, mut small) = (lock(&self.large), lock(&self.small));
        if large.weight < ENOUGH {
            self.merge(&mut large, &mut small);
        } else if small.weight < ENOUGH {
            self.merge(&mut small, &mut large);
        }
        for pack in [&mut *large, &mut *small] {
            if pack.weight >= ENOUGH || pack.weight > 0 && lock(&self.ledger).serial == 0 {
                self.flush(pack, u64::MAX);
            }
            *pack = Pack::default();
        }
    }

    /// For a first `tag` that has written no manifest.
    pub fn discard(&self) {
        lock(&self.ledger).written.drain(..).for_each(|path| _ = self.folder.remove(&path));
        for folder in [&self.folder.name(PARITY), &self.folder.root] {
            _ = self.folder.target.remove(folder, true);
        }
    }
}

struct Listener {
    intake: Arc<Intake>,
    other: Option<Arc<dyn Tap>>,
}

impl Tap for Listener {
    fn begin(&self, job: &Job) -> Box<dyn Sink + '_> {
        let (intake, left) = (&*self.intake, job.facts.size);
        let mut large = (left >= ENOUGH).then(|| lock(&intake.large));
        match &mut large {
            Some(last) if last.weight >= ENOUGH => intake.flush(last, u64::MAX),
            Some(last) => intake.merge(last, &mut lock(&intake.small)),
            None => {}
        }
        let other = self.other.as_ref().map(|tap| tap.begin(job));
        let piece = Vec::with_capacity(left.min(intake.piece_size) as usize);
        Box::new(Cutter { intake, large, left, piece, other })
    }
}

/// Cuts one file into its pieces.
struct Cutter<'a> {
    intake: &'a Intake,
    large: Option<MutexGuard<'a, Pack>>,
    /// The bytes of the file from the start of `piece` on.
    left: u64,
    piece: Vec<u8>,
    other: Option<Box<dyn Sink + 'a>>,
}

impl Cutter<'_> {
    fn hand_in(&mut self) {
        let (intake, piece) = (self.intake, &self.piece);
        let member = Member { tag: intake.piece_key.tag(piece), len: piece.len() as u32 };
        match &mut self.large {
            _ if !intake.takes(&member) => {}
            Some(pack) => {
                (pack.weight >= GROUP && self.left >= ENOUGH).then(|| intake.flush(pack, u64::MAX));
                intake.add(pack, member, piece);
            }
            None => intake.add(&mut lock(&intake.small), member, piece),
        }
        self.left -= piece.len() as u64;
        self.piece.clear();
    }
}

impl Sink for Cutter<'_> {
    fn write(&mut self, chunk: Chunk<'_>) {
        self.other.iter_mut().for_each(|other| other.write(chunk));
        for mut bytes in chunk.slices() {
            while !bytes.is_empty() && self.left > 0 {
                let len = self.left.min(self.intake.piece_size) as usize;
                let (now, later) = bytes.split_at(bytes.len().min(len - self.piece.len()));
                self.piece.extend_from_slice(now);
                (self.piece.len() == len).then(|| self.hand_in());
                bytes = later;
            }
        }
    }

    fn inquire(&mut self, reader: &mut dyn Reader) {
        self.other.iter_mut().for_each(|other| other.inquire(reader));
    }

    fn end(self: Box<Self>, reading: &Reading) {
        self.other.into_iter().for_each(|other| other.end(reading));
    }
}
