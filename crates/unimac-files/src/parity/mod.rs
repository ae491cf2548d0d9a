//! Reed–Solomon parity, with which a place mends itself. `docs/parity.md` describes it.
//!
//! The pieces that a manifest records are its [`holdings`]. Set against the groups that the place
//! has, they give its [`coverage`], from which [`layout`] plans the groups that [`update`] writes.
//! [`check`] reads the groups back, and [`rebuild`] gets lost pieces out of one.
//!
//! Nothing here writes to a file of the user's. A rebuilt piece is offered to `repair` as a copy's is,
//! and is used only if it has the manifest's tag.

pub mod check;
mod code;
pub mod coverage;
mod gather;
mod holdings;
pub mod intake;
mod layout;
mod make;
pub mod rebuild;
pub mod update;

use std::collections::BTreeSet;
use std::num::NonZero;
use std::sync::Mutex;

use crate::engine::report::Observer;
use crate::engine::threads::Threads;
use crate::error::Error;
use crate::key::piece::PieceKey;
use crate::manifest::Manifest;
use crate::model::name::Name;
use crate::records::Records;
use crate::records::checks::Checks;
use crate::records::envelope::Envelope;
use crate::records::folder::RecordFolder;
use crate::records::parity::Catalogue;
use crate::run::site::Site;

/// A group is held in memory, and has whole pieces.
pub const MOST_PIECE_SIZE: u64 = 64 << 20;
/// Each needs a few megabytes.
const MOST_THREADS: usize = 16;

/// The parity of one place.
pub struct Parity<'a> {
    /// It reads from the disk.
    folder: RecordFolder,
    envelope: Envelope<'a>,
    manifest: &'a Manifest,
    /// The generation that the manifest follows, if it is that of a copy which lacks some of it.
    whole: Option<Manifest>,
    pub catalogue: Catalogue,
    /// The paths of the groups that are known to be damaged.
    damaged: BTreeSet<String>,
    /// The files that are known to be damaged or gone, if there are groups that may mend them.
    awaiting: BTreeSet<Name>,
    shard_key: PieceKey,
    /// How many threads may compute.
    threads: usize,
    observer: &'a dyn Observer,
}

impl<'a> Parity<'a> {
    /// `None` for a place that has no `.unimac` to keep parity in.
    pub fn open(
        site: &Site,
        records: &Records<'a>,
        manifest: &'a Manifest,
        threads: Option<NonZero<usize>>,
        observer: &'a dyn Observer,
    ) -> Result<Option<Self>, Error> {
        if records.own.is_none() || manifest.header.format == 1 {
            return Ok(None);
        }
        let (folder, envelope) = (site.to_write(Some(manifest))?, records.envelope);
        let mut catalogue = folder.parity(envelope)?;
        if catalogue.percent == 0 {
            catalogue.percent = records.parity_percent();
            catalogue.is_lost = catalogue.percent > 0;
        }
        let has_groups = !catalogue.groups.is_empty();
        let checks = if has_groups { records.checks() } else { Checks::default() };
        let (awaiting, damaged) = (checks.damaged().cloned().collect(), checks.bad_parity);
        let is_partial = has_groups && !manifest.header.is_complete();
        let whole = is_partial.then(|| records.generation_of(manifest)).flatten();
        let shard_key = PieceKey::for_shards(envelope.key, manifest.header.scheme().algorithm)?;
        let threads = threads.or(std::thread::available_parallelism().ok());
        let threads = threads.map_or(1, NonZero::get).min(MOST_THREADS);
        Ok(Some(Self {
            folder,
            envelope,
            manifest,
            whole,
            catalogue,
            damaged,
            awaiting,
            shard_key,
            threads,
            observer,
        }))
    }

    /// `None` also for a place that has not been given parity.
    pub fn in_use(
        site: &Site,
        records: &Records<'a>,
        manifest: &'a Manifest,
        threads: Option<NonZero<usize>>,
        observer: &'a dyn Observer,
    ) -> Result<Option<Self>, Error> {
        let parity = Self::open(site, records, manifest, threads, observer)?;
        Ok(parity.filter(|parity| parity.catalogue.percent > 0))
    }

    /// Looks anew at what the folder has.
    pub fn reload(&mut self) -> Result<(), Error> {
        let percent = self.catalogue.percent;
        self.catalogue = Catalogue { percent, ..self.folder.parity(self.envelope)? };
        Ok(())
    }

    pub fn has_file(&self, name: &Name) -> bool {
        self.folder.target.describe(name).is_ok()
    }
}

/// Has up to `threads` threads take `items` in order, each with tools of its own.
fn share_out<T, S>(
    threads: usize,
    items: impl ExactSizeIterator<Item = T> + Send,
    tools: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) + Sync,
) {
    let (threads, queue) = (threads.min(items.len()), Mutex::new(items));
    let next = || queue.lock().expect("no holder panics").next();
    let worker = || {
        let mut tools = tools();
        std::iter::from_fn(next).for_each(|item| work(&mut tools, item));
    };
    std::thread::scope(|scope| {
        let mut others = Threads::new(scope);
        // If no thread can be started, this one does all the work.
        (1..threads).for_each(|_| _ = others.start(worker));
        worker();
    });
}
