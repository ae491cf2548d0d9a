//! What is known of every place. Each has two records in `checks/`: what it holds, which the commands
//! that write keep, and what has been found there. So a long scrub cannot undo an `accept`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Records;
use super::checks::Checks;
use super::folder::{CHECKS, RecordFolder};
use super::identity::PlaceId;
use crate::error::Error;
use crate::manifest::{GenerationId, Manifest};
use crate::model::clock;
use crate::model::name::Name;
use crate::model::text::Id;
use crate::source::place::{Address, Place, Remotes};

const HOLDS: &str = ".holds";
const FOUND: &str = ".found";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Holding {
    pub written: Timestamp,
    /// The machine on which the addresses hold.
    pub machine: String,
    pub address: Address,
    pub manifest: Address,
    /// Where its disk was mounted, unless that is the system's own.
    pub mount: Option<Address>,
    pub generation: GenerationId,
    pub is_complete: bool,
    /// The parts that were chosen for it, and how many of their paths it lacks.
    pub parts: Vec<Name>,
    pub lacks: u64,
    /// Its generation was made here, and not copied here.
    pub is_origin: bool,
    /// It is no place any more.
    pub is_forgotten: bool,
    /// If it is partial: the files in its parts that it lacks, unless they are too many.
    #[serde(default)]
    pub lacking: Option<Vec<Name>>,
    #[serde(default)]
    disk: Option<String>,
    /// The percentage of parity that it was given, so that the loss of all of it is noticed.
    #[serde(default)]
    parity: u8,
}

impl Holding {
    /// Places that have the same one would be lost together. For a URL it is the bucket or the host.
    pub fn disk(&self) -> String {
        let address = self.address.to_string();
        let host = |rest: &str| {
            let host = rest.split('/').next()?.rsplit('@').next()?;
            let with_port = host.rsplit_once(':').filter(|_| !host.ends_with(']'));
            Some(with_port.map_or(host, |(host, _)| host).to_ascii_lowercase())
        };
        let of_url = || address.split_once("://").and_then(|(_, rest)| host(rest));
        let of_path = || {
            format!(
                "{}, {}",
                self.machine,
                self.mount.as_ref().map_or("/".into(), Address::to_string)
            )
        };
        self.disk.clone().or_else(of_url).unwrap_or_else(of_path)
    }
}

/// What both records of a place begin with. Of two versions, the later one wins.
#[derive(Deserialize)]
pub(super) struct Dated {
    pub written: Timestamp,
}

/// The time for a record that replaces one of `previous`, even if this machine's clock is behind.
pub fn after(previous: Timestamp) -> Timestamp {
    clock::now().max(previous.saturating_add(SignedDuration::from_nanos(1)).unwrap_or(previous))
}

/// Which of the two folders a run may write to.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    StateOnly,
    Everywhere,
}

impl Records<'_> {
    fn latest<T: DeserializeOwned>(&self, path: &str, written: fn(&T) -> Timestamp) -> Option<T> {
        let versions = self.folders().filter_map(|folder| self.load::<T>(folder, path));
        versions.map(|record| record.value).max_by_key(written)
    }

    fn holding(&self, id: PlaceId) -> Option<Holding> {
        self.latest(&format!("{CHECKS}/{id}{HOLDS}"), |holding: &Holding| holding.written)
    }

    /// Every place that is known, this one included.
    pub fn places(&self) -> BTreeMap<PlaceId, Holding> {
        self.holdings().into_iter().filter(|(_, holding)| !holding.is_forgotten).collect()
    }

    /// Also those that have been forgotten.
    pub fn holdings(&self) -> BTreeMap<PlaceId, Holding> {
        let paths = self.folders().flat_map(|folder| self.or_warn(folder.list(CHECKS))).flatten();
        let id = |path: String| Id::parse(path[CHECKS.len() + 1..].strip_suffix(HOLDS)?.as_bytes());
        let ids = BTreeSet::from_iter(paths.filter_map(id));
        ids.into_iter().filter_map(|id| Some((id, self.holding(id)?))).collect()
    }

    /// The other places that are known, and may be there now. Folders come before URLs.
    pub fn other_places(&self, remotes: Option<Remotes>) -> Vec<Place> {
        let addresses =
            BTreeSet::from_iter(self.places().into_values().map(|holding| holding.address));
        let others = addresses
            .into_iter()
            .filter(|address| self.here.as_ref().is_none_or(|here| here.address != *address));
        let mut places = Vec::from_iter(others.filter_map(|address| address.place(remotes)));
        places.retain(|place| !matches!(place, Place::Path(path) if !path.exists()));
        places.sort_by_key(|place| !matches!(place, Place::Path(_)));
        places
    }

    /// Makes the place known, as far as it can be written to, unless it is.
    pub fn introduce(&self, manifest: &Manifest) {
        _ = self.establish();
        if self
            .holding(self.id())
            .is_none_or(|known| known.generation.number <= manifest.generation().number)
        {
            _ = self.note_holding(manifest, None);
        }
    }

    pub fn checks_of(&self, id: PlaceId) -> Option<Checks> {
        self.latest(&format!("{CHECKS}/{id}{FOUND}"), |checks: &Checks| checks.written)
    }

    /// What has been found in this place.
    pub fn checks(&self) -> Checks {
        self.checks_of(self.id()).or_else(|| self.released_checks()).unwrap_or_default()
    }

    /// Fails only if it can be written nowhere.
    fn publish(&self, path: &str, value: &impl Serialize, reach: Reach) -> Result<(), Error> {
        let own = self.own.iter().filter(|_| reach == Reach::Everywhere && self.is_established());
        let store = |folder: &RecordFolder| folder.store(self.envelope, path, value);
        let results =
            Vec::from_iter(own.chain(self.mirror.iter().filter(|_| !self.is_unknown())).map(store));
        results.into_iter().reduce(Result::or).unwrap_or(Ok(()))
    }

    pub fn save_checks(&self, checks: &mut Checks, reach: Reach) -> Result<(), Error> {
        checks.written = after(checks.written);
        checks.log_changes_since(self.checks_of(self.id()).unwrap_or_default());
        self.publish(&format!("{CHECKS}/{}{FOUND}", self.id()), checks, reach)
    }

    /// Nothing is written unless `change` changes something. A run can do without, so it only warns.
    pub fn update_checks(&self, reach: Reach, change: impl FnOnce(&mut Checks)) {
        let before = self.checks();
        let mut checks = before.clone();
        change(&mut checks);
        if checks != before {
            self.or_warn(self.save_checks(&mut checks, reach));
        }
    }

    /// Notes that this place holds `manifest`. If `is_origin` is `None`, that stays as it was.
    pub(super) fn note_holding(
        &self,
        manifest: &Manifest,
        is_origin: Option<bool>,
    ) -> Result<(), Error> {
        let known = self.holding(self.id());
        let Some(now) = self.holding_now(manifest, known.as_ref()) else { return Ok(()) };
        let now = Holding { is_origin: is_origin.unwrap_or(now.is_origin), ..now };
        if known.as_ref() == Some(&now) { Ok(()) } else { self.save_holding(self.id(), now) }
    }

    /// What would be noted of this place, which has `manifest`, after what is `known`.
    pub fn holding_now(&self, manifest: &Manifest, known: Option<&Holding>) -> Option<Holding> {
        let here = self.here.clone()?;
        Some(Holding {
            written: known.map(|known| known.written).unwrap_or_default(),
            machine: clock::machine(),
            address: here.address,
            manifest: here.manifest,
            mount: here.mount,
            generation: manifest.generation(),
            is_complete: manifest.header.is_complete(),
            parts: manifest.header.parts().into(),
            lacks: manifest.header.lacks(),
            is_origin: known.is_some_and(|known| known.is_origin),
            is_forgotten: false,
            lacking: self.lacking(manifest),
            disk: self.own.as_ref().and_then(|own| own.target.disk()),
            parity: known.map_or(0, |known| known.parity),
        })
    }

    pub fn parity_percent(&self) -> u8 {
        self.holding(self.id()).map_or(0, |holding| holding.parity)
    }

    pub fn note_parity(&self, manifest: &Manifest, percent: u8) -> Result<(), Error> {
        let known = self.holding(self.id()).or_else(|| self.holding_now(manifest, None));
        let changed = known.filter(|known| known.parity != percent);
        changed.map_or(Ok(()), |it| self.save_holding(self.id(), Holding { parity: percent, ..it }))
    }

    fn save_holding(&self, id: PlaceId, holding: Holding) -> Result<(), Error> {
        let holding = Holding { written: after(holding.written), ..holding };
        self.publish(&format!("{CHECKS}/{id}{HOLDS}"), &holding, Reach::Everywhere)
    }

    pub fn forget(&self, id: PlaceId) -> Result<(), Error> {
        let known = self.holding(id).filter(|holding| !holding.is_forgotten);
        known.map_or(Ok(()), |holding| self.retire(id, holding))
    }

    /// As [`forget`](Self::forget), also for a place that only another one knows of.
    pub fn retire(&self, id: PlaceId, holding: Holding) -> Result<(), Error> {
        self.save_holding(id, Holding { is_forgotten: true, ..holding })
    }

    /// How `held`, the generation that this place has, stands to what is known.
    pub fn standing(&self, held: GenerationId) -> Standing {
        let places = self.places();
        let own = places.get(&self.id()).filter(|_| self.is_established());
        let is_here = |holding: &Holding| {
            self.here.as_ref().is_some_and(|here| here.manifest == holding.manifest)
        };
        // Disks take turns at one address. But a place that has never been here must not stand in
        // for the one that it is a clone of, or for one where changes were made.
        let displaced = places.iter().filter(|&(&id, holding)| {
            !own.is_some_and(is_here)
                && is_here(holding)
                && (holding.is_origin || self.claimed == Some(id))
        });
        let expected = own.into_iter().chain(displaced.map(|(_, holding)| holding));
        let numbers = places.values().map(|holding| holding.generation.number);
        Standing {
            was: expected
                .filter(|h| h.generation.number > held.number)
                .max_by_key(|h| h.generation.number)
                .cloned(),
            newest: numbers.chain(self.released_newest()).max(),
            is_origin: own.is_some_and(|holding| holding.is_origin),
        }
    }
}

pub struct Standing {
    /// What was here before, if the place has gone back.
    pub was: Option<Holding>,
    /// The highest generation in any place, if any is known.
    pub newest: Option<u64>,
    pub is_origin: bool,
}
