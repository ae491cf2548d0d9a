//! What is known about a tree: its history, its places, and what has been set aside.
//! `docs/formats.md` describes the files.
//!
//! The same records lie in two folders. A place's `.unimac` travels with it, so that a new machine
//! knows what the old one did. The state folder has the trusted machine's own copy, which is what
//! defeats a replay of old ones. Either may be missing, and a record that does not authenticate is
//! never believed.

pub mod audit;
pub mod checks;
pub mod envelope;
pub mod events;
pub mod folder;
pub mod history;
pub mod identity;
pub mod old;
pub mod parity;
pub mod places;
mod share;
mod spare;
pub mod sums;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::sync::Arc;

use envelope::{Envelope, Record, Unfit, json_lines, values_in};
use folder::{FOLLOWS, RecordFolder, UNFINISHED};
use history::{Origin, path_for};
use identity::{Here, Identity, PlaceId, Proof};
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::engine::report::Observer;
use crate::error::Error;
use crate::manifest::Manifest;
use crate::manifest::spool::Text;
use crate::model::name::Name;
use crate::model::text::Id;
use crate::state::State;

/// The records of one tree, as one place sees them.
pub struct Records<'a> {
    pub envelope: Envelope<'a>,
    /// The place's `.unimac`, which need not be there yet. A single file has none, nor has a tree
    /// whose manifest is kept elsewhere.
    pub own: Option<RecordFolder>,
    /// The state folder's copy.
    mirror: Option<RecordFolder>,
    pub state: Option<State<'a>>,
    /// `None` for a stream.
    pub here: Option<Here>,
    pub fresh_digests: Arc<sums::digests::Fresh>,
    identity: Cell<Identity>,
    /// The place that this one says it is. A clone says what its original does.
    claimed: Option<PlaceId>,
    observer: &'a dyn Observer,
    warned: RefCell<HashSet<String>>,
}

impl<'a> Records<'a> {
    /// Reads only who the place is, and writes nothing.
    pub fn open(
        envelope: Envelope<'a>,
        (here, own): (Option<Here>, Option<RecordFolder>),
        has_manifest: bool,
        state: Option<State<'a>>,
        observer: &'a dyn Observer,
    ) -> Self {
        let mirror =
            state.as_ref().zip(envelope.tree).and_then(|(state, tree)| state.records_of(tree));
        let identity = Cell::new(Identity { id: Id([0; 16]), proof: Proof::Derived });
        let (own, claimed, warned) =
            (own.filter(|_| envelope.tree.is_some()), None, RefCell::default());
        let fresh_digests = Arc::default();
        let mut records = Self {
            envelope,
            own,
            mirror,
            state,
            here,
            fresh_digests,
            identity,
            claimed,
            observer,
            warned,
        };
        records.identify(has_manifest);
        records
    }

    fn folders(&self) -> impl DoubleEndedIterator<Item = &RecordFolder> {
        self.own.iter().chain(&self.mirror)
    }

    /// Whether anything that a run notes will be remembered.
    pub fn can_remember(&self) -> bool {
        self.is_established() || self.mirror.is_some()
    }

    fn warn(&self, message: String) {
        if self.warned.borrow_mut().insert(message.clone()) {
            self.observer.warning(&message);
        }
    }

    /// For what a run can do without.
    pub fn or_warn<T>(&self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.warn(error.to_string())).ok()
    }

    pub fn warn_of(&self, folder: &RecordFolder, path: &str, why: &Unfit) {
        // Those are a change of keys that has not reached this place, and `copy` deals with them.
        if !matches!(why, Unfit::OtherKey) {
            self.warn(format!("the record {} {why}, so it is not used", folder.shown(path)));
        }
    }

    fn load<T: DeserializeOwned>(&self, folder: &RecordFolder, path: &str) -> Option<Record<T>> {
        folder.load(self.envelope, path).map_err(|why| self.warn_of(folder, path, &why)).ok()?
    }

    fn sealed_text(&self, folder: &RecordFolder, path: &str) -> Option<Text> {
        let check = |text: Text| self.envelope.open::<IgnoredAny>(path, &text).map(|_| text);
        let text = folder.read(path).and_then(|text| text.map(check).transpose());
        text.map_err(|why| self.warn_of(folder, path, &why)).ok()?
    }

    /// What must be on the disk before `manifest` is: the way back from it.
    pub fn prepare(&self, manifest: &Manifest, origin: Origin<'_>) -> Result<(), Error> {
        self.establish().and_then(|()| self.note_step(manifest, origin))
    }

    /// What follows from the place's holding `manifest`. It can be done again at any time, so a run
    /// that is killed before it, or has no room for it, leaves only work for the next.
    pub fn settle(&self, manifest: &Manifest, is_origin: Option<bool>, others: &[&Records<'_>]) {
        self.or_warn(self.establish());
        if self.is_unknown() {
            return;
        }
        self.or_warn(self.note_holding(manifest, is_origin));
        self.or_warn(self.learn_from(others));
        self.keep_spares(manifest);
        self.or_warn(self.update_sums(manifest, self.sums_setting(others), others));
        if let Some(own) = &self.own {
            let outdated = own.list(FOLLOWS).unwrap_or_default().into_iter();
            outdated
                .filter(|path| *path != path_for(manifest))
                .for_each(|path| _ = own.remove(&path));
        }
        if let Some((state, (here, tree))) =
            self.state.as_ref().zip(self.here.as_ref().zip(self.envelope.tree))
        {
            self.or_warn(state.note_place(here, tree, self.id()));
        }
    }

    /// The names that a run was about to change when it was killed, in order. `None` if there was such a
    /// run, and its names are lost.
    pub fn unfinished(&self) -> Option<Vec<Name>> {
        match self
            .own
            .as_ref()
            .map_or(Ok(None), |own| own.load::<IgnoredAny>(self.envelope, UNFINISHED))
        {
            Ok(Some(record)) => values_in(&record.lines).collect::<Result<_, _>>().ok(),
            Ok(None) => Some(Vec::new()),
            Err(_) => None,
        }
    }

    /// Says which names the manifest may be wrong about. With none, it is right again.
    pub fn note_unfinished<'n>(&self, names: impl Iterator<Item = &'n Name>) -> Result<(), Error> {
        let Some(own) = &self.own else { return Ok(()) };
        match json_lines(names)? {
            lines if lines.len() == 0 => own.remove(UNFINISHED),
            lines => own.write(UNFINISHED, &self.envelope.seal(UNFINISHED, &self.id(), &lines)?),
        }
    }

    fn released_checks(&self) -> Option<checks::Checks> {
        self.state.as_ref()?.released().checks(
            &self.here.as_ref()?.address,
            self.envelope.tree?,
            &[],
        )
    }

    /// Where a scrub of `parts` had come to, by a state folder of version 1.
    pub fn released_round(&self, parts: &[Name]) -> Option<checks::Round> {
        let checks = self.state.as_ref()?.released().checks(
            &self.here.as_ref()?.address,
            self.envelope.tree?,
            parts,
        )?;
        checks.round(parts).cloned()
    }

    fn released_newest(&self) -> Option<u64> {
        self.state.as_ref()?.released().spares(self.envelope.tree?).next()?.header.generation
    }
}
