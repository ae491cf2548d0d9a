//! What was last written at an address, for when nothing there says so any more.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{State, digest};
use crate::error::Error;
use crate::manifest::TreeId;
use crate::model::text::Id;
use crate::records::envelope::Envelope;
use crate::records::identity::{Here, PlaceId};
use crate::source::place::Address;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Last {
    pub tree: TreeId,
    pub place: PlaceId,
    /// That of the tree's folder. One that was made anew has another.
    pub birthmark: Option<String>,
}

impl State<'_> {
    fn path_for(&self, subject: &str) -> String {
        Id(digest(&[subject.as_bytes(), &self.key.id().0])).to_string()
    }

    fn recall<T: DeserializeOwned>(&self, subject: &str) -> Option<T> {
        let envelope = Envelope { key: self.key, tree: None };
        Some(
            self.folder
                .exists()
                .then(|| self.part("addresses").ok())??
                .load(envelope, &self.path_for(subject))
                .ok()??
                .value,
        )
    }

    fn remember<T: Serialize + DeserializeOwned + PartialEq>(
        &self,
        subject: &str,
        value: T,
    ) -> Result<(), Error> {
        if self.recall(subject).as_ref() == Some(&value) {
            return Ok(());
        }
        self.part("addresses")?.store(
            Envelope { key: self.key, tree: None },
            &self.path_for(subject),
            &value,
        )
    }

    /// The place whose manifest was last written at `manifest`.
    pub fn last_at(&self, manifest: &Address) -> Option<Last> {
        self.recall(&manifest.to_string())
    }

    /// Where the disks have been mounted that places were on.
    pub fn mounts(&self) -> BTreeSet<Address> {
        self.recall("mounts").unwrap_or_default()
    }

    pub fn note_place(&self, here: &Here, tree: TreeId, place: PlaceId) -> Result<(), Error> {
        self.remember(
            &here.manifest.to_string(),
            Last { tree, place, birthmark: here.birthmark.clone() },
        )?;
        let Some(mount) = &here.mount else { return Ok(()) };
        self.remember(
            "mounts",
            BTreeSet::from_iter(self.mounts().into_iter().chain([mount.clone()])),
        )
    }
}
