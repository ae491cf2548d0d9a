//! Reading the parity itself, to find damage in it.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::holdings::Holdings;
use super::{Parity, code};
use crate::engine::report::Observer;
use crate::engine::tally::Tally;
use crate::error::Error;
use crate::model::finding::{Cause, Finding, Problem};
use crate::model::trouble::Trouble;
use crate::records::Records;
use crate::records::parity::{Group, PARITY};
use crate::records::places::Reach;
use crate::run::archive::Archive;
use crate::source::salvage::OpenFile;
use crate::source::{Fault, Reader};

/// All of the groups, as a share for [`Parity::check`].
pub const ALL: Range<f64> = 0.0..f64::INFINITY;

impl Parity<'_> {
    /// Reads the groups that are known to be damaged, and a `share` of the others. Each has a fixed
    /// position between 0 and 1, so a scrub that goes on by shares comes to each once in a round.
    pub fn check(&mut self, share: Range<f64>) -> Result<Vec<Finding>, Error> {
        let (mut findings, mut damaged) = (self.missing()?, BTreeSet::new());
        let mut reader = self.folder.target.reader();
        for group in &self.catalogue.groups {
            let (path, [a, b, c, d, ..]) = (group.roster.path(), group.roster.seal);
            let position = f64::from(u32::from_be_bytes([a, b, c, d])) / 2f64.powi(32);
            if !share.contains(&position) && !self.damaged.contains(&path) {
                continue;
            } else if self.observer.is_cancelled() {
                return Err(Error::cancelled());
            }
            let finding = self.examine(&mut *reader, group);
            self.observer.progress(group.roster.file_len() as u64);
            if let Some(finding) = finding {
                // The audit tells of a file that cannot even say what it is.
                let roster =
                    self.folder.read_roster(&mut *reader, &path, &group.facts, self.envelope);
                damaged
                    .extend(finding.trouble.is_none_or(|it| it == Trouble::Broken).then_some(path));
                findings.extend(roster.is_ok().then_some(finding));
            }
        }
        self.damaged = damaged;
        findings.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(findings)
    }

    /// Notes what [`check`](Self::check) has found, so that the next update replaces it.
    pub fn remember(&self, records: &Records<'_>, reach: Reach) {
        let paths = self.catalogue.groups.iter().map(|group| group.roster.path());
        let damaged = paths.filter(|path| self.damaged.contains(path)).collect();
        records.update_checks(reach, |checks| checks.bad_parity = damaged);
    }

    /// A group that has merely been replaced is in the index too, if the run was then killed.
    fn missing(&self) -> Result<Vec<Finding>, Error> {
        let missing = |path: &str| Finding::new(Problem::Missing, &self.folder.name(path));
        if self.catalogue.is_lost {
            return Ok(vec![missing(PARITY).with_detail("all of the parity")]);
        } else if self.catalogue.gone.is_empty() {
            return Ok(Vec::new());
        }
        let members = self.catalogue.groups.iter().flat_map(|group| &group.roster.members);
        let (kept, holdings) = (
            HashSet::<_>::from_iter(members.map(|member| member.tag)),
            Holdings::of(self.manifest)?,
        );
        let missed = self.catalogue.gone.iter().filter(|roster| {
            roster.members.iter().any(|it| !kept.contains(&it.tag) && holdings.find(it).is_some())
        });
        Ok(missed.map(|roster| missing(&roster.path()).with_detail("parity")).collect())
    }

    fn examine(&self, reader: &mut dyn Reader, Group { roster, facts }: &Group) -> Option<Finding> {
        let (name, key) = (&self.folder.name(&roster.path()), self.envelope.key);
        let damaged = |what: &str| {
            let finding = Finding::new(Problem::Changed, name);
            Some(Finding { cause: Some(Cause::Damaged), ..finding }.with_detail(what))
        };
        if facts.size != roster.file_len() as u64 {
            return damaged("parity, of the wrong length");
        }
        let mut file = vec![0; roster.file_len()];
        match (OpenFile { reader, name, facts }).read(0, &mut file) {
            Ok(()) => {}
            // Another run has just replaced it.
            Err(Fault::File(error)) if Trouble::of(&error) == Trouble::Absent => return None,
            Err(fault) => return Some(Finding::unreadable(name, &fault.into())),
        }
        let Some(tags) = roster.tags(&file, key) else {
            return damaged("parity, in both of its descriptions");
        };
        let (shape, recovery) = (roster.shape, roster.recovery());
        let found = code::tags(&file[recovery.clone()], shape, &self.shard_key, 1);
        let [head, tail] = roster.ends(tags, key);
        match found.iter().zip(&tags[shape.data..]).filter(|(is, was)| is != was).count() {
            0 if file[..recovery.start] == head && file[recovery.end..] == tail => None,
            0 => damaged("parity, in one of its two descriptions"),
            bad => damaged(&format!("parity, in {bad} of its {} shards", shape.recovery)),
        }
    }
}

/// Passes on the damage in a `share` of a place's parity, if it has any.
pub fn report<'a>(
    archive: &'a Archive<'a>,
    share: Range<f64>,
    observer: &'a dyn Observer,
    tally: &mut Tally<'_>,
) -> Result<Option<Parity<'a>>, Error> {
    let Archive { site, records, manifest, .. } = archive;
    // The audit tells of a folder that cannot be read.
    let mut parity = Parity::in_use(site, records, manifest, None, observer).unwrap_or(None);
    let findings = parity.as_mut().map(|parity| parity.check(share)).transpose()?;
    findings.into_iter().flatten().for_each(|finding| tally.tell(finding));
    Ok(parity)
}
