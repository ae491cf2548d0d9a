//! Which place this is. A clone has the same files as its original, and must not pass for it.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Records;
use super::envelope::{Unfit, claim};
use super::folder::{PLACE, README, RecordFolder};
use super::places::Reach;
use crate::error::{Context, Error, ErrorKind};
use crate::model::text::Id;
use crate::model::trouble::Trouble;
use crate::source::place::Address;
use crate::state::digest;

pub const README_TEXT: &str = include_str!("README.txt");

pub type PlaceId = Id<16>;

/// Where a place is, as this machine sees it.
#[derive(Clone)]
pub struct Here {
    pub address: Address,
    pub manifest: Address,
    pub mount: Option<Address>,
    /// That of the tree's own folder.
    pub birthmark: Option<String>,
}

/// The record `place`.
#[derive(Serialize, Deserialize)]
pub(super) struct Place {
    id: PlaceId,
    address: Address,
    /// That of the folder `.unimac`.
    birthmark: Option<String>,
    /// The SHA-256 of the `README.txt` beside it.
    pub readme: Id<32>,
}

#[derive(Clone, Copy)]
pub(super) struct Identity {
    pub id: PlaceId,
    pub proof: Proof,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Proof {
    /// The place's own record names it.
    Recorded,
    /// It had this id before its record was lost, or was sealed under another key.
    Remembered,
    /// The id follows from where the place is.
    Derived,
    /// The place went away before it could say, so nothing may be noted of it.
    Unknown,
}

pub(super) fn readme_digest(text: &[u8]) -> Id<32> {
    Id(Sha256::digest(text).into())
}

impl Records<'_> {
    pub fn id(&self) -> PlaceId {
        self.identity.get().id
    }

    /// Whether the place has a `.unimac` that was made for it.
    pub fn is_established(&self) -> bool {
        self.identity.get().proof == Proof::Recorded
    }

    /// Whether the connection to the place was lost before it could say which one it is.
    pub fn is_unknown(&self) -> bool {
        self.identity.get().proof == Proof::Unknown
    }

    /// Also finds which place this one claims to be.
    pub(super) fn identify(&mut self, has_manifest: bool) {
        let Some((here, tree)) = self.here.as_ref().zip(self.envelope.tree) else { return };
        let text = match self.own.as_ref().map(|own| own.read(PLACE)) {
            Some(Err(Unfit::Unreadable(error))) if Trouble::of(&error) == Trouble::Away => {
                return self.identity.set(Identity { id: self.id(), proof: Proof::Unknown });
            }
            read => read.and_then(|read| read.ok()?),
        };
        let opened = text.as_ref().map(|text| self.envelope.open::<Place>(PLACE, text));
        let is_here = |place: &Place| {
            let birthmark = self.own.as_ref().and_then(|own| own.target.birthmark(&own.root));
            let marks = place.birthmark.as_ref().zip(birthmark);
            marks.map_or(place.address == here.address, |(was, is)| *was == is)
        };
        let remembered = || match &text {
            Some(text) => {
                let is_ours = !matches!(opened, Some(Err(Unfit::OtherTree)));
                let is_known = |place: &Place| is_ours && self.places().contains_key(&place.id);
                claim::<Place>(text).filter(is_here).filter(is_known).map(|place| place.id)
            }
            None => {
                let last = self.state.as_ref()?.last_at(&here.manifest)?;
                let is_same_folder = last.birthmark.is_some() && last.birthmark == here.birthmark;
                (has_manifest && self.own.is_some() && last.tree == tree && is_same_folder)
                    .then_some(last.place)
            }
        };
        let derived = || {
            let birthmark = here.birthmark.as_deref().unwrap_or_default();
            Id(digest(&[&tree.0.0, here.address.to_string().as_bytes(), birthmark.as_bytes()]))
        };
        let place = opened.iter().flatten().next().map(|record| &record.value);
        let identity = match place.filter(|place| is_here(place)) {
            Some(place) => Identity { id: place.id, proof: Proof::Recorded },
            None => match remembered() {
                Some(id) => Identity { id, proof: Proof::Remembered },
                None => Identity { id: derived(), proof: Proof::Derived },
            },
        };
        self.claimed = place.map(|place| place.id).or(Some(identity.id));
        self.identity.set(identity);
    }

    /// The place stays the one that it was in the `old` records, which are under another key.
    pub fn succeeding(self, old: &Records<'_>) -> Self {
        if old.is_established() {
            self.identity.set(Identity { id: old.id(), proof: Proof::Remembered });
        }
        self
    }

    /// Gives the place its folder and its id, unless it has them or keeps its manifest elsewhere.
    pub fn establish(&self) -> Result<(), Error> {
        let Some((own, here)) = self.own.as_ref().zip(self.here.as_ref()) else { return Ok(()) };
        let before = self.identity.get();
        if before.proof == Proof::Recorded {
            return Ok(());
        } else if self.is_unknown() {
            return Err(ErrorKind::Io.because(format!("{} no longer answers", own.place)));
        }
        let checks = self.checks();
        let id = if before.proof == Proof::Remembered { before.id } else { Id::random()? };
        self.describe_place(own, id, &here.address)?;
        self.identity.set(Identity { id, proof: Proof::Recorded });
        if id != before.id {
            self.forget(before.id)?;
            // Another disk may have been at the same address, so only what calls for care carries over.
            self.update_checks(Reach::Everywhere, |new| {
                *new = super::checks::Checks { checked: None, ..checks };
                new.rounds.iter_mut().for_each(|round| round.began = None);
            });
        }
        Ok(())
    }

    /// Writes `place` and the `README.txt` again.
    pub fn restore_description(&self) -> Result<(), Error> {
        let place = self.own.as_ref().zip(self.here.as_ref()).filter(|_| self.is_established());
        place.map_or(Ok(()), |(own, here)| self.describe_place(own, self.id(), &here.address))
    }

    fn describe_place(
        &self,
        own: &RecordFolder,
        id: PlaceId,
        address: &Address,
    ) -> Result<(), Error> {
        own.make("").cannot("create", own.shown(""))?;
        own.write(README, &README_TEXT.as_bytes().to_vec().into())?;
        let (birthmark, readme) =
            (own.target.birthmark(&own.root), readme_digest(README_TEXT.as_bytes()));
        own.store(self.envelope, PLACE, &Place { id, address: address.clone(), birthmark, readme })
    }
}
