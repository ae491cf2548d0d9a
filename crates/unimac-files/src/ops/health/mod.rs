//! `health`: how current, how whole and how lately checked each place is. It reads no content.
//!
//! A [`survey`] finds the places. To [`assess`] it gives a [`Health`], with the [`coverage`] of the files
//! and a list of [concerns](concern), which can be shown as a [`page`] or as [`metrics`].

pub mod assess;
pub mod concern;
mod coverage;
mod metrics;
mod page;
pub mod survey;

use std::time::Duration;

use concern::Concern;
use jiff::Timestamp;
use survey::{Known, Lineage, Survey, address_of};

use crate::engine::report::{Observer, Report, Verdict};
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::model::clock;
use crate::model::name::Name;
use crate::records::events::Event;
use crate::run::archive::{Request, TreeOptions};
use crate::source::place::Place;

/// So many digits of a place's id are shown, and are enough to name it.
const SHORT_ID: usize = 8;

/// What is asked of an archive. Begin with the default, and set what differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// Every piece in every place is to have been read within this time. By default 90 days.
    pub max_age: Duration,
    /// Every file is to have so many good copies, on different disks. By default 1.
    pub copies: usize,
}

impl Default for Policy {
    fn default() -> Self {
        Self { max_age: Duration::from_secs(90 * 24 * 3600), copies: 1 }
    }
}

/// How to judge [`health`]. Begin with the default, and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct HealthOptions {
    /// The manifest, the state folder, and how to reach places that have URLs.
    pub tree: TreeOptions,
    /// What counts as healthy.
    pub policy: Policy,
    /// Places to retire first, each by its address or by at least eight digits of its id.
    pub forget: Vec<Place>,
}

/// The state of an archive in all its places.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the verdict says whether the archive is healthy"]
pub struct Health {
    /// Its verdict is the worst of the concerns'. Its `bytes` are those that the manifest records.
    pub report: Report,
    /// The one that was named comes first.
    pub places: Vec<PlaceHealth>,
    /// The worst comes first.
    pub concerns: Vec<Concern>,
    /// How many files have no good copy, how many have one, and so on. Places on one disk count once.
    pub by_copies: Vec<u64>,
    /// How many files have fewer than the policy asks for.
    pub short: u64,
    /// What it was judged by.
    pub policy: Policy,
    time: Timestamp,
}

/// What is known of one place.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlaceHealth {
    /// In hex. Two disks that take turns at one path have different ones.
    pub id: String,
    /// Where it is, or was last.
    pub path: String,
    /// Why it is taken to be away, if it is.
    pub absence: Option<String>,
    /// The one that it holds, or follows.
    pub generation: u64,
    /// By how many generations it is behind the newest place.
    pub behind: u64,
    /// How it stands to the place that was named.
    pub lineage: Lineage,
    /// False for a partial copy.
    pub is_complete: bool,
    /// The parts that were chosen for it. There are none if that is the whole tree.
    pub parts: Vec<Name>,
    checked: Option<Timestamp>,
    /// Some piece of it has not been read within the policy's time.
    pub is_overdue: bool,
    /// How many of its files are known to be damaged or gone.
    pub damaged: u64,
    /// Places that have the same one would be lost together.
    pub disk: String,
    /// The bytes in its `.unimac/old`, which is the most that `prune` can free. `None` if it is away.
    pub set_aside: Option<u64>,
    /// Its checks and findings, oldest first.
    pub events: Vec<Event>,
}

impl PlaceHealth {
    /// Whether it was there.
    pub fn is_present(&self) -> bool {
        self.absence.is_none()
    }

    /// When its least recently read piece was last read, as `2026-12-25T09:00:00Z`.
    pub fn checked(&self) -> Option<String> {
        self.checked.map(clock::date)
    }

    /// As much of its id as is needed to name it.
    pub fn short_id(&self) -> &str {
        &self.id[..SHORT_ID]
    }

    /// What it holds, in a few words.
    pub fn holds(&self) -> String {
        let how = match (self.lineage, self.behind) {
            (Lineage::Follows, 0) => "current".into(),
            (Lineage::Follows, behind) => format!("{behind} behind"),
            (lineage, _) => lineage.to_string(),
        };
        if self.is_complete { how } else { how + ", partial" }
    }
}

impl Health {
    /// How many files the archive has.
    pub fn files(&self) -> u64 {
        self.by_copies.iter().sum()
    }

    /// The fewest good copies that any file has. `None` if there is no file.
    pub fn least_copies(&self) -> Option<usize> {
        self.by_copies.iter().position(|&files| files > 0)
    }

    /// With more concerns, and the verdict that follows from them all.
    pub(crate) fn with(mut self, concerns: Vec<Concern>) -> Self {
        self.concerns.extend(concerns);
        self.concerns.sort_by_key(|concern| (concern.verdict == Verdict::Intact, concern.kind));
        let verdicts = self.concerns.iter().map(|concern| concern.verdict);
        self.report.verdict = verdicts.fold(Verdict::Intact, Verdict::or_worse);
        self
    }
}

/// Tells the state of every known place of an archive, whether it is there or not.
///
/// It goes by the records and the manifests, so it knows only the damage that some command has found.
/// It writes into no place, unless one is to be forgotten.
pub fn health(
    data: &Place,
    key: &MasterKey,
    options: &HealthOptions,
    observer: &dyn Observer,
) -> Result<Health, Error> {
    let survey =
        || Survey::take("health", data, &[], Request { key, options: &options.tree, observer });
    if !options.forget.is_empty() {
        forget(&survey()?, &options.forget)?;
    }
    assess::assess(&survey()?, options.policy)
}

fn forget(survey: &Survey<'_>, places: &[Place]) -> Result<(), Error> {
    let meant =
        places.iter().map(|place| meant_by(place, survey)).collect::<Result<Vec<_>, _>>()?;
    let records = &survey.archive.records;
    for Known { id, holding, .. } in meant {
        records.retire(*id, holding.clone())?;
        let note =
            format!("forgot the place {id} at {}; its files are not touched", holding.address);
        survey.archive.request.observer.note(&note);
    }
    survey.share();
    Ok(())
}

fn meant_by<'s, 'a>(place: &Place, survey: &'s Survey<'a>) -> Result<&'s Known<'a>, Error> {
    let (address, digits) = (address_of(place), place.to_string().to_lowercase());
    let is_meant = |known: &&Known<'_>| {
        known.holding.address == address
            || digits.len() >= SHORT_ID && known.id.to_string().starts_with(&digits)
    };
    let why = match Vec::from_iter(survey.places.iter().filter(is_meant))[..] {
        [known] if known.id != survey.places[0].id => return Ok(known),
        [_] => "it is the place that you have named; run this on another one",
        [] => "no such place is known; `unimac health` lists them",
        _ => "several disks take turns there; give the id that `unimac health` shows",
    };
    Err(ErrorKind::Usage.because(format!("cannot forget {place}: {why}")))
}
