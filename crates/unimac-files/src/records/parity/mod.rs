//! The folder `.unimac/parity`: a file for each [group], an index of them, and the percentage.

pub mod group;

use std::collections::HashMap;

use group::{Roster, SEAL, Sealed};
use serde::{Deserialize, Serialize};

use super::envelope::{Envelope, Unfit, claim};
use super::folder::RecordFolder;
use crate::error::Error;
use crate::manifest::MAX_LEN;
use crate::model::entry::{Facts, Kind};
use crate::model::text::Id;
use crate::source::Reader;
use crate::source::local::is_litter;
use crate::source::salvage::OpenFile;

pub const PARITY: &str = "parity";
pub const SETTING: &str = "parity/percent";
const INDEX: &str = "parity/index";
pub const MOST_PERCENT: u8 = 100;

#[derive(Serialize, Deserialize)]
struct Setting {
    percent: u8,
}

pub struct Group {
    pub roster: Roster,
    /// Of its file.
    pub facts: Facts,
}

/// The parity that a place has.
#[derive(Default)]
pub struct Catalogue {
    /// 0 if it is to have none.
    pub percent: u8,
    /// The latest first.
    pub groups: Vec<Group>,
    /// Those that the index has, and the folder does not.
    pub gone: Vec<Roster>,
    pub index_len: u64,
    /// Whether the percentage has its record, and whether the index lists just these groups.
    pub has_setting: bool,
    pub has_index: bool,
    /// The place was given parity, and nothing here says so any more.
    pub is_lost: bool,
    /// The paths of what a killed run has left.
    pub drafts: Vec<String>,
}

pub fn is_group(path: &str) -> bool {
    let base = path.strip_prefix(PARITY).and_then(|rest| rest.strip_prefix('/'));
    base.is_some_and(|base| Id::<16>::parse(base.as_bytes()).is_some())
}

/// Whether `path` is one of the files here that are not text.
pub fn is_binary(path: &str) -> bool {
    path == INDEX || is_group(path)
}

impl RecordFolder {
    /// Reads the index, and the roster of each group that is not in it. What is unfit is passed over.
    pub fn parity(&self, envelope: Envelope<'_>) -> Result<Catalogue, Error> {
        let (mut catalogue, mut files) = (Catalogue::default(), HashMap::new());
        for (base, found) in self.children(PARITY)? {
            let (Ok(base), Ok((Kind::File(facts), _))) = (str::from_utf8(&base), found) else {
                continue;
            };
            let path = format!("{PARITY}/{base}");
            catalogue.drafts.extend(is_litter(&self.name(&path)).then(|| path.clone()));
            files.insert(path, facts);
        }
        if files.is_empty() {
            return Ok(catalogue);
        }
        let mut reader = self.target.reader();
        let index = files.get(INDEX).map(|facts| self.read_index(&mut *reader, facts, envelope));
        catalogue.index_len = files.get(INDEX).map_or(0, |facts| facts.size);
        catalogue.has_index = matches!(index, Some(Ok(_)));
        for roster in index.into_iter().flatten().flatten() {
            match files.remove(&roster.path()) {
                Some(facts) => catalogue.groups.push(Group { roster, facts }),
                None => catalogue.gone.push(roster),
            }
        }
        let indexed = catalogue.groups.len();
        for (path, facts) in files.into_iter().filter(|(path, _)| is_group(path)) {
            let roster = self.read_roster(&mut *reader, &path, &facts, envelope);
            catalogue.groups.extend(roster.map(|roster| Group { roster, facts }));
        }
        catalogue.has_index &= catalogue.gone.is_empty() && indexed == catalogue.groups.len();
        catalogue.groups.sort_by_key(|Group { roster, .. }| (!roster.serial, roster.seal));

        let text = self.read(SETTING).ok().flatten();
        let sealed = text.as_ref().and_then(|text| envelope.open::<Setting>(SETTING, text).ok());
        catalogue.has_setting = sealed.is_some();
        let of_groups = catalogue.groups.first().map(|group| group.roster.percent);
        // After a change of keys nothing here is sealed. To forge this would only get a place parity.
        let claimed = || claim::<Setting>(text.as_ref()?).map(|setting| setting.percent);
        let percent = sealed.map(|record| record.value.percent).or(of_groups).or_else(claimed);
        catalogue.percent = percent.unwrap_or(0).min(MOST_PERCENT);
        Ok(catalogue)
    }

    pub fn set_percent(&self, envelope: Envelope<'_>, percent: u8) -> Result<(), Error> {
        self.store(envelope, SETTING, &Setting { percent })
    }

    /// The percentage goes last, so that the next run makes good what a killed one has removed.
    pub fn remove_parity(&self) -> Result<(), Error> {
        let paths = self.list(PARITY)?;
        let groups = paths.iter().map(String::as_str).filter(|path| is_group(path));
        [INDEX]
            .into_iter()
            .chain(groups)
            .chain([SETTING])
            .try_for_each(|path| self.remove(path))?;
        _ = self.target.remove(&self.name(PARITY), true);
        Ok(())
    }

    pub fn read_roster(
        &self,
        reader: &mut dyn Reader,
        path: &str,
        facts: &Facts,
        envelope: Envelope<'_>,
    ) -> Result<Roster, Unfit> {
        let mut file = OpenFile { reader, name: &self.name(path), facts };
        Roster::read(&mut file, path, envelope)
    }

    fn read_index(
        &self,
        reader: &mut dyn Reader,
        facts: &Facts,
        envelope: Envelope<'_>,
    ) -> Result<Vec<Roster>, Unfit> {
        /// More than any roster. No more than this is read of a file that is no index.
        const STRIDE: u64 = 32 << 20;

        if facts.size > MAX_LEN {
            return Err(Unfit::TooLarge);
        }
        let mut file = OpenFile { reader, name: &self.name(INDEX), facts };
        let (mut rosters, mut at, mut bytes) = (Vec::new(), 0, Vec::new());
        loop {
            bytes.resize((facts.size - at).min(STRIDE) as usize, 0);
            file.read(at, &mut bytes).map_err(|fault| Unfit::Unreadable(fault.into()))?;
            let (mut rest, before) = (&bytes[..], rosters.len());
            while let Ok(roster) = Roster::parse(&mut &*rest, envelope) {
                rest = &rest[roster.len()..];
                at += roster.len() as u64;
                rosters.push(roster);
            }
            if facts.size - at == rest.len() as u64 && rest.len() == SEAL {
                let seals = Vec::from_iter(rosters.iter().map(|roster| &roster.seal[..]));
                return Sealed::Index.check(envelope.key, &seals, rest).map(|()| rosters);
            } else if rosters.len() == before {
                return Err(Unfit::Damaged);
            }
        }
    }

    pub fn write_index(
        &self,
        envelope: Envelope<'_>,
        catalogue: &mut Catalogue,
    ) -> Result<(), Error> {
        let (groups, mut bytes) = (&catalogue.groups, Vec::new());
        groups.iter().for_each(|group| bytes.extend(group.roster.to_bytes()));
        let seals = Vec::from_iter(groups.iter().map(|group| &group.roster.seal[..]));
        bytes.extend(Sealed::Index.seal(envelope.key, &seals));
        let len = bytes.len() as u64;
        self.write(INDEX, &bytes.into())?;
        (catalogue.index_len, catalogue.has_index, catalogue.gone) = (len, true, Vec::new());
        Ok(())
    }

    /// Whether unimac has written this [binary](is_binary) file. A group that is damaged may still be
    /// of use, so it passes as long as it can say what it is.
    pub fn check_binary(
        &self,
        envelope: Envelope<'_>,
        path: &str,
        facts: &Facts,
    ) -> Result<(), Unfit> {
        let mut reader = self.target.reader();
        match path {
            INDEX => self.read_index(&mut *reader, facts, envelope).map(drop),
            _ => self.read_roster(&mut *reader, path, facts, envelope).map(drop),
        }
    }
}
