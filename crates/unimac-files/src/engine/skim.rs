//! Checking small files without asking for their sizes and times, which costs a third as much as
//! reading them from the cache.
//!
//! Such a file is taken to be as recorded, and read. If it then has the recorded bytes, its time does
//! not matter. If not, the reader finds that it is not the file that was described, so it is described
//! and read again, like any file that changes during a run.

use super::hash::ONE_READ;
use super::job::Reading;
use super::merge::Pair;
use super::plan::{Purpose, plan};
use crate::manifest::Manifest;
use crate::model::entry::{Facts, Found, Kind};
use crate::source::Source;

/// Other files are then described one at a time, so it pays only where most are small.
pub fn suits(manifest: &Manifest) -> bool {
    let header = &manifest.header;
    header.format > 1 && !header.modes && manifest.bytes <= manifest.paths * (ONE_READ / 2)
}

/// Gives facts to a file that [`Source::skim`] has listed without.
pub fn assume(pair: &mut Pair, source: &dyn Source) {
    if pair.facts().is_none_or(|facts| facts.size != Facts::UNASKED_SIZE) {
        return;
    }
    let small = pair.content().filter(|content| content.size <= ONE_READ);
    let assumed = small.map(|it| Facts { size: it.size, time: it.time, ..Facts::default() });
    let Some(Found { name, described, error }) = &mut pair.found else { return };
    match assumed.map_or_else(|| source.describe(name), |facts| Ok((Kind::File(facts), None))) {
        Ok(found) => *described = Some(found),
        Err(why) => (*described, *error) = (None, Some(why)),
    }
}

/// Replaces what was assumed with what the read has found, and forgets a read that would then not
/// have been made.
pub fn correct(pair: &mut Pair, reading: Reading) -> Option<Reading> {
    let Some((Kind::File(facts), _)) = pair.found.as_mut()?.described.as_mut() else { return None };
    if *facts == reading.facts {
        return Some(reading);
    }
    facts.clone_from(&reading.facts);
    plan(pair, Purpose::default()).map(|_| reading)
}
