//! The kept `SHA256SUMS`, for those who have no key.
//!
//! It is made from the manifest and from [`digests`] that are filed by tag, so a file that is renamed or
//! copied is never hashed again. The record [`SUMS`] says that a place keeps one, and vouches for it.

pub mod digests;
pub mod sign;

use std::io::{self, BufRead};

use digests::{Digests, Fingerprint};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Records;
use super::envelope::{Envelope, Unfit};
use super::folder::RecordFolder;
use crate::error::{Context, Error};
use crate::lists::gnu_line;
use crate::manifest::Manifest;
use crate::manifest::spool::{SPOOL, Spooling, Text};
use crate::model::text::Id;
use crate::source::place::Address;

pub const LIST: &str = "SHA256SUMS";
pub const SIGNATURE: &str = "SHA256SUMS.sig";
pub const SUMS: &str = "sums";
pub const DIGESTS: &str = "sums-by-tag";
pub const ALL: [&str; 4] = [LIST, SIGNATURE, SUMS, DIGESTS];

/// What the owner has asked for. It spreads from place to place, and the later one wins.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub written: Timestamp,
    pub is_kept: bool,
    /// The file of the SSH key that signs the list.
    pub signer: Option<Address>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sums {
    pub setting: Setting,
    /// The seal of the manifest that the list is of. `None` while it is being replaced.
    manifest: Option<Id<32>>,
    /// The SHA-256 of each text that the list or the signature may have, the newest list's first.
    texts: Vec<Id<32>>,
    /// Those of the texts before, which an append-only server still has.
    superseded: Vec<Id<32>>,
    pub listed: u64,
    /// Files that have never been read intact since the list was begun.
    unlisted: u64,
    signature: Option<String>,
}

impl Sums {
    /// Why the list is not all that it should be for `manifest`, if so.
    pub fn flaw(&self, manifest: &Manifest) -> Option<String> {
        match () {
            () if !self.setting.is_kept => None,
            () if self.manifest != manifest.seal.map(Id) => Some("is out of date".into()),
            () if self.unlisted > 0 => {
                Some(format!("is out of date: it lacks {} of the files", self.unlisted))
            }
            () if self.setting.signer.is_some() && self.signature.is_none() => {
                Some("is not signed".into())
            }
            () => None,
        }
    }
}

fn sha256(text: &Text) -> io::Result<Id<32>> {
    let (mut hash, mut text) = (Sha256::new(), text.reader());
    while let part @ [_, ..] = text.fill_buf()? {
        let len = part.len();
        hash.update(part);
        text.consume(len);
    }
    Ok(Id(hash.finalize().into()))
}

impl RecordFolder {
    pub fn sums(&self, envelope: Envelope<'_>) -> Option<Sums> {
        Some(self.load(envelope, SUMS).ok()??.value)
    }

    /// For the audit: whether unimac wrote `text` as the list or its signature.
    pub(super) fn has_written(
        &self,
        envelope: Envelope<'_>,
        text: &Text,
        is_superseded: bool,
    ) -> Result<bool, Unfit> {
        let (sums, digest) = (self.sums(envelope).ok_or(Unfit::Foreign)?, sha256(text)?);
        Ok(sums.texts.contains(&digest) || is_superseded && sums.superseded.contains(&digest))
    }
}

impl Records<'_> {
    pub fn sums(&self) -> Option<Sums> {
        self.own.as_ref()?.sums(self.envelope)
    }

    /// Whether [`update_sums`](Self::update_sums) would have nothing to do.
    pub fn has_sums(&self, manifest: &Manifest, setting: Option<&Setting>) -> bool {
        let is_there = |path| self.own.as_ref().is_some_and(|own| own.has(path));
        let is_done = |sums: Sums| {
            Some(&sums.setting) == setting
                && sums.flaw(manifest).is_none()
                && [LIST, DIGESTS].iter().all(|path| is_there(path) == sums.setting.is_kept)
                && is_there(SIGNATURE) == sums.signature.is_some()
        };
        setting.is_none() || self.sums().is_some_and(is_done)
    }

    /// The latest that this place or any of `others` has.
    pub fn sums_setting(&self, others: &[&Records<'_>]) -> Option<Setting> {
        let all = others.iter().map(|other| other.sums()).chain([self.sums()]).flatten();
        all.map(|sums| sums.setting).max_by_key(|setting| setting.written)
    }

    /// Brings the list up to `manifest`, which this place has, if one is kept. It reads only the files
    /// whose digests neither it, nor `others`, nor this run has.
    pub fn update_sums(
        &self,
        manifest: &Manifest,
        setting: Option<Setting>,
        others: &[&Records<'_>],
    ) -> Result<(), Error> {
        let own = self.own.as_ref().filter(|_| self.is_established());
        let Some((own, setting)) = own.zip(setting) else { return Ok(()) };
        if self.has_sums(manifest, Some(&setting)) {
            return Ok(());
        }
        let (earlier, mut superseded) =
            self.sums().map(|sums| (sums.texts, sums.superseded)).unwrap_or_default();
        superseded.extend(earlier.iter().filter(|_| own.target.far().is_some()));
        let mut sums = Sums {
            setting,
            manifest: None,
            texts: Vec::new(),
            superseded,
            listed: 0,
            unlisted: 0,
            signature: None,
        };
        if !sums.setting.is_kept {
            [SIGNATURE, LIST, DIGESTS].iter().try_for_each(|path| own.remove(path))?;
            return own.store(self.envelope, SUMS, &sums);
        }
        let mut digests = Digests::known(self, others);
        digests.complete(self, own, manifest)?;
        digests.save(self, own, manifest)?;
        let list = sums.list(manifest, &digests)?;
        sums.texts.push(sha256(&list).cannot("read", SPOOL)?);
        if let Some(key) = &sums.setting.signer {
            let is_of_it = |other: &Sums| {
                other.setting == sums.setting && other.texts.first() == sums.texts.first()
            };
            let all = others.iter().map(|other| other.sums()).chain([self.sums()]).flatten();
            let made = all.filter(is_of_it).find_map(|other| other.signature);
            sums.signature = made.or_else(|| self.or_warn(sign::sign(&list, key)));
        }
        let signature = sums.signature.clone().map(|text| Text::from(text.into_bytes()));
        sums.texts.extend(signature.iter().flat_map(sha256));

        // Wherever a kill comes, the record vouches for what is there, and says that it is out of date.
        own.store(
            self.envelope,
            SUMS,
            &Sums { texts: [&sums.texts[..], &earlier].concat(), ..sums.clone() },
        )?;
        own.remove(SIGNATURE)?;
        own.write(LIST, &list)?;
        signature.iter().try_for_each(|signature| own.write(SIGNATURE, signature))?;
        own.store(self.envelope, SUMS, &Sums { manifest: manifest.seal.map(Id), ..sums })
    }
}

impl Sums {
    /// `sha256sum` passes over a line that begins with `#`.
    fn list(&mut self, manifest: &Manifest, digests: &Digests) -> Result<Text, Error> {
        let mut out = Spooling::new();
        for line in manifest.entries() {
            let line = line?;
            match line.kind.file().map(|content| digests.get(Fingerprint::of(&content.tags))) {
                Some(Some(digest)) => {
                    self.listed += 1;
                    out.write(&gnu_line(&digest.0, line.name.as_bytes()))?;
                }
                Some(None) => {
                    self.unlisted += 1;
                    out.write(format!("# OUT OF DATE, lacks the file {}\n", line.name).as_bytes())?;
                }
                None => {}
            }
        }
        out.finish()
    }
}
