//! The SHA-256 of each content, filed by its tags.
//!
//! A digest is made only on a read that also makes the tags, and is filed under those. So a damaged
//! file cannot lend its digest to a line of the manifest.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::DIGESTS;
use crate::engine::job::{Job, Reading, Schemes, Sink, Tap};
use crate::engine::{Engine, Hasher, Queued, threads_for};
use crate::error::Error;
use crate::key::Chunk;
use crate::manifest::Manifest;
use crate::model::entry::{Entry, Tags};
use crate::model::text::Id;
use crate::records::Records;
use crate::records::envelope::{json_lines, values_in};
use crate::records::folder::RecordFolder;
use crate::state::digest;

/// Stands for all the tags of a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fingerprint(Id<16>);

impl Fingerprint {
    pub fn of(tags: &Tags) -> Self {
        Self(Id(digest(&[tags.pieces().as_flattened()])))
    }
}

type Filed = (Fingerprint, Id<32>);

/// The digests that this run has made.
#[derive(Default)]
pub struct Fresh(Mutex<Vec<Filed>>);

impl Fresh {
    /// `job`, which reads a whole file, is to make its digest too.
    pub fn tap(self: &Arc<Self>, job: Job) -> Job {
        Job { tap: Some(self.clone()), ..job }
    }

    fn take(&self) -> Vec<Filed> {
        std::mem::take(&mut self.0.lock().expect("no holder panics"))
    }
}

impl Tap for Fresh {
    fn begin(&self, _: &Job) -> Box<dyn Sink + '_> {
        Box::new((self, Sha256::new()))
    }
}

impl Sink for (&Fresh, Sha256) {
    fn write(&mut self, chunk: Chunk<'_>) {
        chunk.slices().for_each(|bytes| self.1.update(bytes));
    }

    fn end(self: Box<Self>, reading: &Reading) {
        let (fresh, hash) = *self;
        let tags = reading.fresh.as_ref().or(reading.checked.as_ref());
        let tags = tags.filter(|_| reading.fault.is_none());
        let filed = tags.map(|tags| (Fingerprint::of(tags), Id(hash.finalize().into())));
        fresh.0.lock().expect("no holder panics").extend(filed);
    }
}

/// In order.
pub struct Digests(Vec<Filed>);

impl Digests {
    /// All that a place and `others` have on record, and that this run has made.
    pub fn known(records: &Records<'_>, others: &[&Records<'_>]) -> Self {
        let mut digests = Self(Vec::new());
        for own in others.iter().flat_map(|other| &other.own).chain(&records.own) {
            let record = own.load::<()>(records.envelope, DIGESTS).ok().flatten();
            let filed = record.into_iter().flat_map(|it| values_in::<Filed>(&it.lines)).flatten();
            let news = Vec::from_iter(filed.filter(|filed| digests.get(filed.0).is_none()));
            digests.add(news);
        }
        digests.add(records.fresh_digests.take());
        digests
    }

    fn add(&mut self, mut news: Vec<Filed>) {
        if news.len() > self.0.len() {
            std::mem::swap(&mut news, &mut self.0);
        }
        self.0.append(&mut news);
        self.0.sort_unstable();
        self.0.dedup();
    }

    fn position(&self, print: Fingerprint) -> Option<usize> {
        self.0.binary_search_by_key(&print, |filed| filed.0).ok()
    }

    pub fn get(&self, print: Fingerprint) -> Option<Id<32>> {
        Some(self.0[self.position(print)?].1)
    }

    /// Reads the files of `manifest` that it has no digest for.
    pub(super) fn complete(
        &mut self,
        records: &Records<'_>,
        own: &RecordFolder,
        manifest: &Manifest,
    ) -> Result<(), Error> {
        let (tree, scheme) = (&*own.target, manifest.header.scheme());
        let schemes = Schemes { check: scheme, fresh: scheme };
        let hasher = Hasher::new(&[records.envelope.key], schemes, threads_for(tree, None))?;
        let step = |Entry { name, kind, .. }: Entry| {
            let content = kind.file().filter(|it| self.get(Fingerprint::of(&it.tags)).is_none())?;
            let facts = tree.describe(&name).ok()?.0.file()?.clone();
            let job = records.fresh_digests.tap(Job::new(&name, &facts));
            (facts.size == content.size).then_some(Queued { item: (), weight: 0, job: Some(job) })
        };
        let steps = manifest.entries().filter_map(|line| line.map(step).transpose());
        Engine::new(tree, &own.place, &hasher, records.observer).read(steps, |(), _| Ok(()))?;
        self.add(records.fresh_digests.take());
        Ok(())
    }

    /// Puts those on record that `manifest` needs.
    pub(super) fn save(
        &self,
        records: &Records<'_>,
        own: &RecordFolder,
        manifest: &Manifest,
    ) -> Result<(), Error> {
        let mut is_needed = vec![false; self.0.len()];
        for line in manifest.entries() {
            let position =
                line?.kind.file().and_then(|it| self.position(Fingerprint::of(&it.tags)));
            position.into_iter().for_each(|position| is_needed[position] = true);
        }
        let needed = self.0.iter().zip(is_needed).filter(|(_, is_needed)| *is_needed);
        let lines = json_lines(needed.map(|(filed, _)| filed))?;
        own.write(DIGESTS, &records.envelope.seal(DIGESTS, &(), &lines)?)
    }
}
