//! `verify --tar`: check the members of an archive, in whatever order they come.
//!
//! A piece's tag depends on nothing but the piece. So the members are tagged as they pass, and are
//! sorted and judged at the end, when it is also known whether they lie in a top folder.

mod input;
mod pass;
mod records;

use std::collections::BTreeMap;
use std::io;

use input::Input;
use pass::{Held, Pass, Tagged};

use super::VerifyOptions;
use crate::engine::Hasher;
use crate::engine::job::{Job, Reading, Schemes};
use crate::engine::merge::Merge;
use crate::engine::moves::Strays;
use crate::engine::report::{Observer, Report, Verdict};
use crate::engine::tally::Tally;
use crate::error::{Context, Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::Header;
use crate::model::entry::{Found, Tags};
use crate::model::finding::{Finding, Problem};
use crate::model::name::{Name, below};
use crate::run::Run;
use crate::run::archive::{Archive, Request};
use crate::run::root::Root;
use crate::run::site::{Intent, Site};
use crate::source::Fault;
use crate::source::place::{MANIFEST, Place};

/// Checks a tar archive against the manifest that `options` names, or else the one inside it.
///
/// The members may lie in `./` or in one top folder. One that appears twice is a failure, and so is
/// an archive that tar programs would not all unpack alike. Memory grows with the number of members,
/// and the findings come at the end.
pub fn verify_tar(
    archive: &Place,
    key: &MasterKey,
    options: &VerifyOptions<'_>,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    if options.manifest.as_ref() == Some(archive) {
        return Err(ErrorKind::Usage.because("an archive cannot be its own manifest"));
    }
    let mut input = Input::open(archive, options.manifest.is_none())?;
    let request = Request { key, options: &options.tree(), observer };
    let (opened, held) = match &options.manifest {
        Some(manifest) => (super::open(site(archive, manifest)?, options, request)?, None),
        None => open_inside(&mut input, archive, options, request)?,
    };
    let run = opened.run()?;
    let mut tally = run.tally();
    tally.report.authenticated = run.manifest().seal.is_some();
    tally.run(|tally| {
        let mut held = held.map_or_else(|| read(&mut input, &run), Ok)?;
        let top = match &held.manifest {
            Some((name, _)) => name.parent(),
            None => top_folder(&held.members, &run)?,
        };
        if run.asked.is_empty() && !options.salvage {
            std::mem::take(&mut held.records).audit(&top, &held.members, &opened, tally)?;
        }
        let (members, faults) = seen_from(&top, held, &run);
        judge(&run, members, tally)?;
        faults.into_iter().for_each(|fault| tally.tell(fault));
        if run.asked.is_empty() && !options.salvage {
            tally.demand_all_chosen();
        }
        let is_idle = tally.report.unchanged == 0 && tally.verdict() == Verdict::Intact;
        match run.asked.first().filter(|_| is_idle) {
            Some(part) => Err(ErrorKind::Usage.because(format!("nothing to check at {part}"))),
            None => Ok(()),
        }
    })
}

fn site(archive: &Place, manifest: &Place) -> Result<Site, Error> {
    let mut site = Site::at(Root::Stream, archive, Some(manifest), Intent::Read)?;
    site.is_tree = true;
    Ok(site)
}

/// The manifest may be the last member. So the others are tagged with the default settings, and what
/// the archive holds is returned if those turn out to be the manifest's.
fn open_inside<'a>(
    input: &mut Input,
    archive: &Place,
    options: &VerifyOptions<'_>,
    request: Request<'a>,
) -> Result<(Archive<'a>, Option<Held>), Error> {
    let Request { key, observer, .. } = request;
    let usual = Header::first(key, String::new())?.scheme();
    let hasher = Hasher::new(&[key], Schemes { check: usual, fresh: usual }, 1)?;
    let mut pass = Pass::new(&hasher, observer);
    pass.seeks_manifest = true;
    let held = pass.over(input.bytes().cannot("read", archive)?, archive)?;
    let Some((name, copy)) = &held.manifest else {
        let fault = held.faults.iter().rfind(|fault| fault.name.is_root());
        let why = fault.and_then(|fault| Some(format!(": {}", fault.detail.as_ref()?)));
        let why =
            format!("no {MANIFEST} was found at the top of {archive}{}", why.unwrap_or_default());
        return Err(ErrorKind::NoManifest.because(why));
    };
    let mut site = site(archive, &copy.path().into())?;
    site.manifest = format!("{name} in {archive}").into();
    site.inside = Name::parse(MANIFEST.as_bytes());
    let opened = super::open(site, options, request)?;
    match opened.manifest.header.scheme() == usual {
        true => Ok((opened, Some(held))),
        false if input.can_repeat() => Ok((opened, None)),
        false => Err(ErrorKind::Usage.because(format!(
            "{name} has another format, algorithm or piece size than the default, and a pipe cannot \
             be read again; take it out of the archive, and name it with -m"
        ))),
    }
}

fn read(input: &mut Input, run: &Run<'_>) -> Result<Held, Error> {
    let mut pass = Pass::new(&run.hasher, run.observer);
    pass.seeks_manifest = run.site.inside.is_some();
    for entry in run.manifest().entries().take_while(|_| run.header.format == 1) {
        let entry = entry?;
        pass.lines.extend(entry.kind.file().map(|content| (entry.name.clone(), content.clone())));
    }
    pass.over(input.bytes().cannot("read", &run.site.data)?, &run.site.data)
}

/// The top folder with the most members, if the manifest fits better there. Else the root.
fn top_folder(members: &BTreeMap<Name, Tagged>, run: &Run<'_>) -> Result<Name, Error> {
    let mut tops = Vec::<(&Name, usize)>::new();
    for name in members.keys().filter(|name| !name.is_root()) {
        match tops.last_mut() {
            Some((top, count)) if name.is_within(top) => *count += 1,
            _ => tops.push((name, 0)),
        }
    }
    let is_folder = |name: &Name| members[name].0.0.is_dir();
    let fullest = tops.iter().filter(|(top, _)| is_folder(top)).max_by_key(|(_, count)| count);
    let Some(&(top, _)) = fullest else { return Ok(Name::default()) };
    let (mut inside, mut outside) = (0_u64, 0);
    for entry in run.manifest().entries() {
        let name = entry?.name;
        inside += u64::from(members.contains_key(&top.join(name.as_bytes())));
        outside += u64::from(members.contains_key(&name));
    }
    let is_excluded = |name: &Name| run.filter.excludes.matches(name, is_folder(name));
    let is_alone = tops.iter().all(|&(other, _)| other == top || is_excluded(other));
    Ok(if inside > outside || outside == 0 && is_alone { top.clone() } else { Name::default() })
}

/// The members that the run looks at and the archive's faults, named from the tree's root at `top`.
fn seen_from(top: &Name, held: Held, run: &Run<'_>) -> (BTreeMap<Name, Tagged>, Vec<Finding>) {
    let Held { members, mut faults, .. } = held;
    let in_tree = |name: &Name| below(name.as_bytes(), top.as_bytes()).and_then(Name::parse);
    for fault in &mut faults {
        fault.name = in_tree(&fault.name).unwrap_or(fault.name.clone());
    }
    let is_seen = |name: &Name, is_folder| {
        let mut folders = name.ancestors().filter_map(Name::parse);
        run.filter.checks(name)
            && run.filter.visits(name, Some(is_folder))
            && folders.all(|folder| run.filter.visits(&folder, Some(true)))
    };
    let mut seen = BTreeMap::new();
    for (name, member) in members.into_iter().filter(|(name, _)| !name.is_root() && name != top) {
        let is_folder = member.0.0.is_dir();
        match in_tree(&name) {
            Some(name) if is_seen(&name, is_folder) => _ = seen.insert(name, member),
            None if name.parent().is_root() && !run.filter.excludes.matches(&name, is_folder) => {
                let why = format!("it lies beside the top folder {top}");
                faults.push(Finding::new(Problem::Added, &name).with_detail(why));
            }
            _ => {}
        }
    }
    (seen, faults)
}

fn judge(
    run: &Run<'_>,
    members: BTreeMap<Name, Tagged>,
    tally: &mut Tally<'_>,
) -> Result<(), Error> {
    let found = members.iter().map(|(name, (described, _))| Found {
        name: name.clone(),
        described: Some(described.clone()),
        error: None,
    });
    let mut strays = Strays::default();
    for pair in Merge::new(found, Some(run.manifest().entries()), &run.filter) {
        let pair = pair?;
        let reading = pair.facts().map(|facts| {
            let (job, tags) = (Job::new(pair.name(), facts), members[pair.name()].1.clone());
            let fresh = tags.clone().filter(|_| pair.recorded.is_none());
            match (&tags, pair.content()) {
                (Some(Tags::Whole { .. }), Some(recorded))
                    if tags.as_ref() != Some(&recorded.tags) =>
                {
                    Reading::failed(
                        &job,
                        Fault::File(io::Error::other(
                            "format 1 cannot check a hard link in an archive",
                        )),
                    )
                }
                _ => Reading { checked: tags, fresh, ..Reading::of(&job) },
            }
        });
        if !run.passes_over(&pair) {
            let mut judgement = run.judge(&run.filter).judge(&pair, reading);
            judgement.bytes *= u64::from(pair.recorded.is_some());
            super::collect(run, &mut strays, &pair, &judgement);
            tally.add(&pair, &mut judgement, false);
        }
    }
    tally.add_moves(&strays, &strays.moves(), run.header.piece_size.unwrap_or(1), |_| true);
    Ok(())
}
