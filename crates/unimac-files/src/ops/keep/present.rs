//! What `keep` must know of a place that is there. It is plain data, so no place is held open.

use jiff::Timestamp;

use crate::error::ErrorKind;
use crate::manifest::Manifest;
use crate::model::name::Name;
use crate::ops::health::survey::{Known, Lineage, Survey};
use crate::run::parts::first_unrecorded;
use crate::source::local::Access;
use crate::source::place::Place;

pub struct PresentPlace {
    pub id: String,
    pub place: Place,
    /// It is the place that was named, and that the others are copies of.
    pub is_home: bool,
    /// The disk on this side that its scrub keeps busy.
    pub disk: String,
    /// The place to check it against, so that it need not be downloaded.
    pub against: Option<Place>,
    pub checked: Option<Timestamp>,
    pub lineage: Lineage,
    /// Its manifest is damaged or gone.
    pub needs_manifest: bool,
    /// Its manifest can be used, so it can be scrubbed.
    pub is_readable: bool,
    /// The parts to copy to it, unless it has all that it should. None stand for the whole tree.
    pub wants: Option<Vec<Name>>,
    /// The paths that are known to be damaged or gone.
    pub damaged: Vec<Name>,
}

/// With `deletes`, a copy that keeps deleted files is not up to date.
pub fn present_places(survey: &Survey<'_>, deletes: bool) -> Vec<PresentPlace> {
    let (home, ours) = (survey.places[0].id, &survey.archive.manifest);
    let setting = survey.archive.records.sums_setting(&[]);
    let stop = |known @ Known { id, holding, checks, lineage, visit }: &Known<'_>| {
        let visit = visit.as_ref().ok()?;
        let flaw = visit.manifest.as_ref().err().map(|error| error.kind());
        let has_sums =
            || visit.manifest.as_ref().is_ok_and(|it| visit.records.has_sums(it, setting.as_ref()));
        let has_parity = || visit.parity(survey.archive.request).is_none_or(|it| it.is_current);
        let is_due = *id != home
            && *lineage != Lineage::Ahead
            && !(is_current(known, ours, deletes) && has_sums() && has_parity());
        let is_far = visit.site.root.source(Access::default()).far().is_some();
        let against = Some(survey.archive.site.data.clone())
            .filter(|near| is_far && matches!(near, Place::Path(_)));
        Some(PresentPlace {
            id: id.to_string(),
            place: visit.site.data.clone(),
            is_home: *id == home,
            disk: if against.is_some() { &survey.places[0].holding } else { holding }.disk(),
            against,
            checked: checks.checked,
            lineage: *lineage,
            needs_manifest: matches!(flaw, Some(ErrorKind::BadManifest | ErrorKind::NoManifest)),
            is_readable: flaw.is_none() && *lineage != Lineage::GoneBack,
            wants: is_due.then(|| still_recorded(&holding.parts, ours)).flatten(),
            damaged: checks.damaged().cloned().collect(),
        })
    };
    survey.places.iter().filter_map(stop).collect()
}

/// By the records, so a night with nothing new lists no copy. What they do not know, the scrub finds.
fn is_current(known: &Known<'_>, ours: &Manifest, deletes: bool) -> bool {
    let Ok(visit) = &known.visit else { return false };
    let has_all = |theirs: &Manifest| {
        let has_chosen = known.holding.lacking.as_ref().is_some_and(Vec::is_empty);
        match theirs.header.is_complete() {
            _ if theirs.seal == ours.seal => true,
            true => !deletes,
            false => has_chosen && theirs.header.lacks() == 0,
        }
    };
    visit.manifest.as_ref().is_ok_and(|it| it.generation() == ours.generation() && has_all(it))
        && known.lineage == Lineage::Follows
        && known.checks.bad.is_empty()
        && visit.records.is_established()
        && visit.records.unfinished().is_some_and(|names| names.is_empty())
}

/// `None` if all the parts that were chosen have since been renamed or deleted.
fn still_recorded(chosen: &[Name], manifest: &Manifest) -> Option<Vec<Name>> {
    let mut parts = chosen.to_vec();
    while let Some(gone) = first_unrecorded(&parts, manifest).cloned() {
        parts.retain(|part| *part != gone);
    }
    Some(parts).filter(|parts| chosen.is_empty() || !parts.is_empty())
}
