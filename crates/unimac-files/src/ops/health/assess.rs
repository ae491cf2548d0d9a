//! From a survey of the places to what is said of them.

use super::concern::{Concern, ConcernKind, count};
use super::survey::{Known, Lineage, Survey};
use super::{Health, PlaceHealth, Policy, coverage};
use crate::engine::noticed::Badness;
use crate::engine::report::Report;
use crate::error::{Error, ErrorKind};
use crate::manifest::Manifest;
use crate::model::clock;
use crate::model::name::Name;
use crate::run::archive::Request;
use crate::run::parts::first_unrecorded;

pub fn assess(survey: &Survey<'_>, policy: Policy) -> Result<Health, Error> {
    let archive = &survey.archive;
    let in_line = survey.places.iter().filter(|place| place.lineage != Lineage::Forked);
    let newest = in_line.map(|place| place.holding.generation.number).max().unwrap_or(0);
    let places = Vec::from_iter(survey.places.iter().map(|it| describe(it, newest, policy)));
    let home = &places[0];

    let mut concerns = Vec::new();
    for (i, (known, place)) in survey.places.iter().zip(&places).enumerate() {
        concerns.extend(of_damage(known, place, home));
        concerns.extend(of_parity(known, place, archive.request));
        concerns.extend(survey.remains.contains(&known.holding.address).then(|| {
            let message = format!("{} has no usable manifest, and no records", place.path);
            let concern = Concern::new(ConcernKind::Damaged, Some(place.id.clone()), message);
            concern.remedy("to make it a copy again", &["copy", &home.path, &place.path, "--force"])
        }));
        concerns.extend(of_lineage(place, home));
        concerns.extend(of_list(known, place, home));
        concerns.extend(place.is_overdue.then(|| overdue(place, home)));
        concerns.extend(of_gaps(known, place, &places));
        concerns.extend(of_parts(place, home, &archive.manifest));
        concerns.extend(places[..i].iter().find(|other| other.disk == place.disk).map(|other| {
            let what = format!("is on one disk with {}, so the two count as one copy", other.path);
            about(ConcernKind::SharedDisk, place, &what)
        }));
    }
    concerns.extend((places.len() == 1).then(|| {
        about(ConcernKind::NoCopy, home, "has no known copy")
            .remedy("to make one, or take one up again", &["copy", &home.path, "COPY"])
    }));
    let coverage = coverage::count(survey, policy.copies)?;
    let short = coverage.by_copies.iter().take(policy.copies).sum();
    if short > 0 {
        let have = format!("{} {}", count(short, "file"), if short == 1 { "has" } else { "have" });
        let concern = match policy.copies {
            1 => Concern::new(ConcernKind::FewCopies, None, format!("{have} no good copy")),
            copies => {
                let message = format!("{have} fewer than {copies} good copies");
                Concern::new(ConcernKind::FewCopies, None, message)
                    .remedy("with more of the places plugged in", &["keep", &home.path])
                    .remedy("to add a place", &["copy", &home.path, "NEW-PLACE"])
            }
        };
        concerns.push(concern.naming(&coverage.short));
    }

    let report = Report {
        behind: home.behind,
        bytes: archive.manifest.bytes,
        damaged: places.iter().map(|place| place.damaged).sum(),
        ..Report::new(archive.site.manifest.clone(), archive.manifest.header.clone())
    };
    let (by_copies, time) = (coverage.by_copies, clock::now());
    let health = Health { report, places, concerns: Vec::new(), by_copies, short, policy, time };
    Ok(health.with(concerns))
}

fn describe(known: &Known<'_>, newest: u64, policy: Policy) -> PlaceHealth {
    let Known { id, holding, checks, lineage, visit } = known;
    let age = checks.checked.map(|time| clock::now().duration_since(time).unsigned_abs());
    let set_aside = visit.as_ref().ok().and_then(|visit| {
        let runs = visit.records.own.as_ref()?.old_runs(visit.records.envelope, |_, _| {}).ok()?;
        Some(runs.flat_map(|run| run.lines()).filter_map(|item| item.ok()?.size).sum())
    });
    PlaceHealth {
        id: id.to_string(),
        path: holding.address.to_string(),
        absence: visit.as_ref().err().cloned(),
        generation: holding.generation.number,
        behind: newest.saturating_sub(holding.generation.number),
        lineage: *lineage,
        is_complete: holding.is_complete,
        parts: holding.parts.clone(),
        checked: checks.checked,
        // A date that is far in the future comes from a clock that was wrong, and vouches for nothing.
        is_overdue: age.is_none_or(|age| age > policy.max_age),
        damaged: checks.damaged().count() as u64,
        disk: holding.disk(),
        set_aside,
        events: checks.events.clone(),
    }
}

fn about(kind: ConcernKind, place: &PlaceHealth, what: &str) -> Concern {
    let away = if place.is_present() { "" } else { " (away)" };
    let message = format!("{}{away} {what}", place.path);
    Concern::new(kind, Some(place.id.clone()), message)
}

/// `keep` mends a copy, but not the place that it is run on.
fn to_mend(concern: Concern, place: &PlaceHealth, home: &PlaceHealth) -> Concern {
    match place.is_present() {
        true => {
            concern.remedy("to mend it from the places that are there", &["repair", &place.path])
        }
        false => concern.remedy("once it is plugged in", &["keep", &home.path]),
    }
}

fn of_damage(known: &Known<'_>, place: &PlaceHealth, home: &PlaceHealth) -> Vec<Concern> {
    let with = |what| -> Vec<&Name> {
        known.checks.bad.iter().filter(|(_, bad)| bad.what == what).map(|(name, _)| name).collect()
    };
    let mut concerns = Vec::new();
    if let Some(Err(error)) = known.visit.as_ref().ok().map(|visit| &visit.manifest) {
        let concern =
            about(ConcernKind::Damaged, place, &format!("has no usable manifest: {error}"));
        concerns.push(match error.kind() {
            ErrorKind::WrongKey => concern.remedy("after a change of keys", &["keep", &home.path]),
            _ => to_mend(concern, place, home),
        });
    }
    if let names @ [_, ..] = &with(Badness::Damaged)[..] {
        let what = format!("has {}", count(names.len() as u64, "damaged file"));
        let concern = about(ConcernKind::Damaged, place, &what).naming(names.iter().copied());
        concerns.push(to_mend(concern, place, home));
    }
    if let names @ [_, ..] = &with(Badness::Missing)[..] {
        let what = format!("has lost {}", count(names.len() as u64, "path"));
        let concern = about(ConcernKind::Missing, place, &what).naming(names.iter().copied());
        let concern = to_mend(concern, place, home);
        concerns.push(match place.id == home.id {
            true => concern.remedy("if you deleted them", &["accept", &home.path, "--missing"]),
            false => concern,
        });
    }
    if let names @ [_, ..] = &with(Badness::Edited)[..]
        && place.id != home.id
    {
        let what =
            format!("has {} that somebody has changed there", count(names.len() as u64, "path"));
        let concern = about(ConcernKind::Unrecorded, place, &what).naming(names.iter().copied());
        concerns
            .push(concern.remedy("to set those aside, and copy them anew", &["keep", &home.path]));
    }
    concerns
}

/// Damage to parity is a failure. That some of it is out of date is a remark.
fn of_parity(known: &Known<'_>, place: &PlaceHealth, request: Request<'_>) -> Option<Concern> {
    if !known.checks.bad_parity.is_empty() {
        let concern = about(ConcernKind::Damaged, place, "has damaged parity");
        return Some(concern.remedy("to replace it", &["repair", &place.path]));
    }
    let state = known.visit.as_ref().ok()?.parity(request).filter(|it| it.protected < it.bytes)?;
    let what = format!(
        "has {} bytes that its parity does not fully protect",
        state.bytes - state.protected
    );
    let concern = about(ConcernKind::WeakParity, place, &what);
    Some(concern.remedy("with any damage mended", &["parity", &place.path]))
}

fn of_lineage(place: &PlaceHealth, home: &PlaceHealth) -> Option<Concern> {
    let (there, here, number) = (&*place.path, &*home.path, place.generation);
    Some(match place.lineage {
        Lineage::Follows => return None,
        Lineage::Ahead => {
            let what = format!("has generation {number}, and {here} only {}", home.generation);
            about(ConcernKind::Ahead, place, &what)
                .remedy("to bring its changes over", &["copy", there, here])
        }
        Lineage::Forked => about(ConcernKind::Forked, place, "was changed on its own")
            .remedy("to see which files to bring over", &["diff", here, there])
            .remedy("then, to set its own aside", &["copy", here, there, "--force"]),
        Lineage::GoneBack => {
            let what = format!("has gone back to generation {number}");
            let concern = about(ConcernKind::GoneBack, place, &what);
            match place.id == home.id {
                true => to_mend(concern, place, home)
                    .remedy("if you put it back yourself", &["accept", here, "--force"]),
                false => concern.remedy("to bring it up to date", &["keep", here]),
            }
        }
    })
}

fn of_gaps(known: &Known<'_>, place: &PlaceHealth, all: &[PlaceHealth]) -> Option<Concern> {
    let lacks = Some(known.holding.lacks).filter(|&lacks| lacks > 0)?;
    let what = format!("lacks {} that it should have", count(lacks, "path"));
    let concern = about(ConcernKind::Lacking, place, &what);
    let concern = concern.naming(known.holding.lacking.iter().flatten());
    // `keep` fills the gaps of a copy, but copies nothing to the place that it is run on.
    let donor = all.iter().find(|other| place.id == all[0].id && other.is_complete);
    Some(match donor {
        Some(donor) => concern.remedy("to fetch them", &["copy", &donor.path, &place.path]),
        None => concern,
    })
}

/// A partial copy whose parts have all been renamed or deleted would never be refreshed again.
fn of_parts(place: &PlaceHealth, home: &PlaceHealth, manifest: &Manifest) -> Option<Concern> {
    let is_gone = |part| first_unrecorded(std::slice::from_ref(part), manifest).is_some();
    let is_stranded =
        place.id != home.id && !place.parts.is_empty() && place.parts.iter().all(is_gone);
    is_stranded.then(|| {
        about(ConcernKind::Lacking, place, "is for parts that the archive no longer has")
            .naming(&place.parts)
            .remedy("to give it another", &["copy", &home.path, &place.path, "--only", "PART"])
            .remedy("to retire it", &["health", &home.path, "--forget", place.short_id()])
    })
}

fn of_list(known: &Known<'_>, place: &PlaceHealth, home: &PlaceHealth) -> Option<Concern> {
    let visit = known.visit.as_ref().ok()?;
    let flaw = visit.records.sums()?.flaw(visit.manifest.as_ref().ok()?)?;
    let message = format!("{}/.unimac/SHA256SUMS {flaw}", place.path);
    let concern = Concern::new(ConcernKind::StaleList, Some(place.id.clone()), message);
    Some(concern.remedy("with any damage mended, and any SSH key at hand", &["keep", &home.path]))
}

fn overdue(place: &PlaceHealth, home: &PlaceHealth) -> Concern {
    let what = match place.checked {
        None => "has never been read through".into(),
        Some(time) => format!("has not been read through since {}", time.strftime("%F")),
    };
    let concern = about(ConcernKind::Overdue, place, &what);
    match place.is_present() {
        true => concern.remedy("to finish its round now", &["scrub", &place.path]),
        false => concern.remedy("once it is plugged in", &["keep", &home.path]).remedy(
            "if it is gone for good",
            &["health", &home.path, "--forget", place.short_id()],
        ),
    }
}
