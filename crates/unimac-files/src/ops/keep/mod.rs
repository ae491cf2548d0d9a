//! `keep`: accept, copy, scrub and mend, on every place that is there.
//!
//! It is the other commands, run in turn. Between them it takes a new survey of the places, so it
//! decides by what they have recorded, and a run that is stopped anywhere leaves nothing to undo.

mod listener;
mod present;
mod shifts;
mod steps;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::Path;
use std::time::{Duration, Instant};

use present::{PresentPlace, present_places};

use crate::engine::report::{Observer, Report, Verdict};
use crate::error::{Error, ErrorKind, Flaw};
use crate::key::master::MasterKey;
use crate::model::name::Name;
use crate::model::text::Id;
use crate::ops::health::assess::assess;
use crate::ops::health::concern::{Concern, ConcernKind};
use crate::ops::health::survey::{Lineage, Survey, address_of};
use crate::ops::health::{Health, Policy};
use crate::ops::repair::mend_own_files;
use crate::run::archive::{Request, TreeOptions};
use crate::source::local::sys::os_name;
use crate::source::place::Place;
use crate::state::digest;

/// How to [`keep`]. Begin with the default, and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct KeepOptions {
    /// The manifest, the state folder, and how to reach places that have URLs.
    pub tree: TreeOptions,
    /// What counts as healthy.
    pub policy: Policy,
    /// Stop scrubbing so long after the start. The other steps are always finished. With zero nothing
    /// is scrubbed, and with no limit each place finishes its round.
    pub time: Option<Duration>,
    /// Scrub no more than this in each place.
    pub bytes: Option<u64>,
    /// The most bytes to read in a second, in all.
    pub rate: Option<NonZero<u64>>,
    /// Also accept edits, unless they and the missing files are suspiciously many.
    pub edited: bool,
    /// Also accept that paths are gone, with the same proviso, and set them aside in the copies.
    pub missing: bool,
    /// Also mend the place that is named, and not only its copies.
    pub mend: bool,
}

/// What [`keep`] has done, and how the archive stands now.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the verdict says whether anything needs attention"]
pub struct KeepReport {
    /// With this run's own concerns. Its report has the counts of what was accepted.
    pub health: Health,
    /// For each of its places, in the same order.
    pub work: Vec<Work>,
}

/// What one run has done in one place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// Paths that were written or renamed, to bring it up to date.
    pub copied: u64,
    /// Bytes that were checked.
    pub scrubbed: u64,
    /// Paths that were put right.
    pub mended: u64,
}

/// Does the routine: records what is new in `data`, refreshes its copies, scrubs, and mends.
///
/// The copies are the known places that are there, and `copies`, which are made if they are not known.
/// A known place that is away is left alone. It is an error only if `data` itself cannot be opened, or
/// the run is cancelled. Whatever else goes wrong is a concern, and the other steps are still done.
pub fn keep(
    data: &Place,
    copies: &[Place],
    key: &MasterKey,
    options: &KeepOptions,
    observer: &dyn Observer,
) -> Result<KeepReport, Error> {
    let keeper = Keeper { data, copies, key, options, observer, began: Instant::now() };
    let mut done = Results::default();
    let survey = match keeper.survey() {
        Err(error) if options.mend && has_lost_manifest(&error) => {
            let listener = listener::Listener::new(observer, None);
            done.work_in(data).mended =
                mend_own_files(data, key, &options.tree, &listener)?.settled;
            keeper.survey()?
        }
        survey => survey?,
    };
    let _lock = lock(&survey)?;
    let is_sound = survey.places[0].lineage != Lineage::GoneBack;
    survey.share();
    let is_new = |copy: &&Place| {
        let address = address_of(copy);
        survey.places.iter().all(|known| known.holding.address != address)
    };
    let new = Vec::from_iter(copies.iter().filter(is_new).cloned());
    let mut at = present_places(&survey, options.missing);
    drop(survey);

    if is_sound {
        let has_changed = keeper.mend_all(&at, &mut done)? | keeper.accept(&at, &mut done)?;
        keeper.look_again(&mut at, has_changed)?;
        let has_copied = keeper.copy(&at, &new, &mut done)?;
        keeper.look_again(&mut at, has_copied)?;
    }
    if options.time != Some(Duration::ZERO) {
        let has_found = keeper.scrub(&at, &mut done)?;
        keeper.look_again(&mut at, has_found)?;
        if has_found && keeper.mend_all(&at, &mut done)? && done.is_home_mended && is_sound {
            // What was not accepted may have been put back since.
            keeper.accept(&at, &mut done)?;
        }
    }
    let survey = keeper.survey()?;
    survey.share();
    survey.take_up_list();
    Ok(done.conclude(assess(&survey, options.policy)?))
}

fn has_lost_manifest(error: &Error) -> bool {
    error.kind() == ErrorKind::NoManifest || Flaw::of(error).is_some_and(|it| it != Flaw::Newer)
}

/// Without a state folder there are only the places' own locks, which each step takes.
fn lock(Survey { archive, places, .. }: &Survey<'_>) -> Result<Option<std::fs::File>, Error> {
    let Some(state) = &archive.records.state else { return Ok(None) };
    let name = Id(digest(&[b"keep", &places[0].holding.address.bytes()]));
    let busy = format!("another `keep` of {} is running", archive.site.data);
    state.lock_scrub(name).map_err(|()| ErrorKind::Io.because(busy))
}

struct Keeper<'a> {
    data: &'a Place,
    copies: &'a [Place],
    key: &'a MasterKey,
    options: &'a KeepOptions,
    observer: &'a dyn Observer,
    began: Instant,
}

impl Keeper<'_> {
    fn survey(&self) -> Result<Survey<'_>, Error> {
        let request =
            Request { key: self.key, options: &self.options.tree, observer: self.observer };
        Survey::take("keep", self.data, self.copies, request)
    }

    fn look_again(&self, at: &mut Vec<PresentPlace>, has_changed: bool) -> Result<(), Error> {
        if has_changed {
            *at = present_places(&self.survey()?, self.options.missing);
        }
        Ok(())
    }

    /// The options for some parts of one place.
    fn tree_for(&self, stop: &PresentPlace, parts: &[Name]) -> TreeOptions {
        let parts = parts.iter().filter(|part| !part.is_root());
        let only = parts.map(|part| Path::new(&os_name(part.as_bytes())).into()).collect();
        let tree = TreeOptions { only, ..self.options.tree.clone() };
        if stop.is_home { tree } else { TreeOptions { manifest: None, label: None, ..tree } }
    }
}

/// What the steps have to say, beyond what they have left in the records.
#[derive(Default)]
struct Results {
    /// By the address of each place, since a new copy has no id yet.
    work: BTreeMap<String, Work>,
    concerns: Vec<Concern>,
    /// Of the last `accept`.
    refused: Vec<Concern>,
    accepted: Option<Report>,
    is_home_mended: bool,
}

impl Results {
    fn work_in(&mut self, place: &Place) -> &mut Work {
        self.work.entry(address_of(place).to_string()).or_default()
    }

    fn conclude(mut self, mut health: Health) -> KeepReport {
        let home = Some(health.places[0].id.clone());
        let is_present = |id: &Option<String>| {
            health.places.iter().any(|place| Some(&place.id) == id.as_ref() && place.is_present())
        };
        let has_refused = self.refused.iter().any(|it| it.kind != ConcernKind::Failed);
        health
            .concerns
            .retain(|it| !(has_refused && it.kind == ConcernKind::Missing && it.place == home));
        for concern in health.concerns.iter_mut().filter(|concern| is_present(&concern.place)) {
            // To `health` these are remarks. Here they mean that a place was not brought up to date.
            if matches!(
                concern.kind,
                ConcernKind::Forked | ConcernKind::Ahead | ConcernKind::Lacking
            ) {
                concern.verdict = Verdict::Incomplete;
            }
        }
        if let Some(Report {
            written,
            unchanged,
            changed,
            missing,
            added,
            settled,
            moves,
            folder_moves,
            ..
        }) = self.accepted
        {
            health.report = Report {
                written,
                unchanged,
                changed,
                missing,
                added,
                settled,
                moves,
                folder_moves,
                ..health.report
            };
        }
        let work = health.places.iter().map(|place| {
            place.is_present().then(|| self.work.remove(&place.path)).flatten().unwrap_or_default()
        });
        let work = work.collect();
        self.concerns.append(&mut self.refused);
        KeepReport { health: health.with(self.concerns), work }
    }
}
