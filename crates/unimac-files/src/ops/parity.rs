//! `parity`: let a place mend itself.

use crate::engine::report::{Observer, Report};
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::parity::Parity;
use crate::parity::coverage::ParityState;
use crate::parity::update::Updated;
use crate::records::parity::MOST_PERCENT;
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::site::{Intent, Site};
use crate::source::place::Place;

const USUAL_PERCENT: u8 = 5;

/// How much [`parity`] to keep. Begin with the default, and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ParityOptions {
    /// The state folder, and the number of threads. Parity is for a whole place, so `only` must be empty.
    pub tree: TreeOptions,
    /// As a percentage of the data, up to 100. By default what the place has already, and else 5.
    /// With 0, the parity is removed.
    pub percent: Option<u8>,
}

/// What [`parity`] has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the verdict says whether all is protected"]
pub struct ParityReport {
    /// Its `bytes` are those that got new parity. Its findings are the files that could not get any.
    pub report: Report,
    /// What the place has now.
    pub state: ParityState,
    /// How many groups were written.
    pub written: u64,
    /// How many were removed.
    pub removed: u64,
}

/// Gives a place Reed–Solomon parity, or brings what it has up to date.
///
/// From then on [`accept`](crate::accept), [`copy`](crate::copy) and [`restore`](crate::restore) keep it
/// current, [`scrub`](crate::scrub) checks it, and [`repair`](crate::repair) mends from it. Only what has no
/// parity yet is read, so a run that was stopped is resumed. A piece that does not match the manifest is
/// a finding, and is left out.
pub fn parity(
    data: &Place,
    key: &MasterKey,
    options: &ParityOptions,
    observer: &dyn Observer,
) -> Result<ParityReport, Error> {
    options.percent.map_or(Ok(()), check_percent)?;
    if !options.tree.only.is_empty() {
        return Err(ErrorKind::Usage.because("parity is for a whole place, and not for a part"));
    }
    let request = Request { key, options: &options.tree, observer };
    let archive = Archive::open("parity", data, Intent::Write, request)?;
    Site::refuse_users_folder(&archive.manifest, data)?;
    let parity = open(&archive)?.ok_or_else(|| no_folder(data))?;
    archive.refuse_unfinished()?;
    let (run, mut updated) = (archive.run()?, Updated::default());
    let report = run.report(|tally| {
        let present = Some(parity.catalogue.percent).filter(|&percent| percent > 0);
        let percent = options.percent.or(present).unwrap_or(USUAL_PERCENT);
        archive.records.establish()?;
        updated = parity.change_to(percent, &archive.site, &archive.records)?;
        tally.report.bytes = updated.bytes;
        updated.findings.drain(..).for_each(|finding| tally.tell(finding));
        Ok(())
    })?;
    let Updated { state, written, removed, .. } = updated;
    Ok(ParityReport { report, state, written, removed })
}

/// Says how much parity a place has, and how much that protects. It reads no content, and writes nothing.
pub fn parity_state(
    data: &Place,
    key: &MasterKey,
    options: &TreeOptions,
    observer: &dyn Observer,
) -> Result<ParityState, Error> {
    state_of(&Archive::open("parity", data, Intent::Read, Request { key, options, observer })?)
}

/// [`parity_state`], of a place that is open.
pub fn state_of(archive: &Archive<'_>) -> Result<ParityState, Error> {
    open(archive)?.map_or(Ok(ParityState::none(archive.manifest.bytes)), |parity| parity.state())
}

fn open<'a>(archive: &'a Archive<'a>) -> Result<Option<Parity<'a>>, Error> {
    let Archive { site, records, manifest, request, .. } = archive;
    Parity::open(site, records, manifest, request.options.threads, request.observer)
}

pub fn check_percent(percent: u8) -> Result<(), Error> {
    let why = || ErrorKind::Usage.because(format!("parity can be at most {MOST_PERCENT}%"));
    if percent > MOST_PERCENT { Err(why()) } else { Ok(()) }
}

pub fn no_folder(data: &Place) -> Error {
    ErrorKind::Usage.because(format!(
        "parity is kept in the .unimac of a folder that has its manifest in it, and {data} is no such folder"
    ))
}
