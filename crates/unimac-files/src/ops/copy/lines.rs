//! The lines that a copy is to hold, and the manifest of those that it does.

use std::collections::BTreeSet;

use super::Source;
use crate::error::Error;
use crate::manifest::{Follows, Header, Manifest, Writer};
use crate::model::entry::Entry;
use crate::model::filter::{Filter, Parts};
use crate::model::join::{Named, join};
use crate::model::name::Name;
use crate::transfer::outcome::{LineResult, Outcome};

/// Those of the source's manifest, and the links that its own file system could not hold.
pub fn wanted<'a>(source: &'a Source<'_>) -> impl Iterator<Item = Result<Entry, Error>> + 'a {
    let manifest = &source.archive.manifest;
    let whole = source
        .whole
        .iter()
        .filter(|_| manifest.header.follows.is_some() && manifest.header.is_complete());
    let others = whole
        .flat_map(Manifest::entries)
        .filter(|line| !line.as_ref().is_ok_and(|line| line.kind.file().is_some()));
    join(manifest.entries(), others)
        .map(|both| both.map(|(own, other)| own.or(other).expect("one side is there")))
}

/// What the copy had before, and what the run has looked at.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub own: Option<&'a Manifest>,
    pub filter: &'a Filter,
}

/// A copy that has all of the generation `whole`, and nothing else, gets that very manifest. Any other
/// says that it follows it.
pub fn manifest(
    source: &Source<'_>,
    whole: Option<&Manifest>,
    outcome: &Outcome,
    scope: Scope<'_>,
) -> Result<Manifest, Error> {
    let (theirs, Scope { own, filter }) = (&source.archive.manifest, scope);
    let inventory = &outcome.plan.inventory;
    let is_untouched = inventory.wanted.is_empty()
        && inventory.lapsed.is_empty()
        && !outcome.is_gone.contains(&true);
    if let Some(own) = own.filter(|own| is_untouched && own.seal == theirs.seal) {
        return Ok(own.clone());
    }
    let (base, lines) = (whole.unwrap_or(theirs), || outcome.lines(wanted(source), own, filter));
    let asked =
        if filter.only.names().is_empty() { theirs.header.parts() } else { filter.only.names() };
    // A part that is refreshed does not make up for what an earlier run has left undone.
    let lacked = own.filter(|own| own.header.lacks() > 0 && !source.options.force);
    let earlier = own.filter(|own| own.header.lacks() == 0).or(lacked);
    let due = if lacked.is_some() { parts(asked, lacked) } else { asked.into() };
    let chosen = Filter { only: Parts::new(due), ..Filter::default() };
    let (mut is_same, mut is_partial, mut lacks) =
        (true, !base.header.is_complete(), base.header.lacks());
    for both in join(base.entries(), lines()) {
        let both = both?;
        is_same &= both.0 == both.1;
        let is_lacking = both
            .0
            .as_ref()
            .is_some_and(|line| both.1.as_ref().is_none_or(|held| !has_all_of(held, line)));
        if is_lacking && outcome.result_of(both.name()) != Some(LineResult::Impossible) {
            is_partial = true;
            lacks += u64::from(chosen.checks(both.name()));
        }
    }
    if is_same {
        return Ok(base.clone());
    }
    let was_complete =
        |own: &Manifest| own.generation() == base.generation() && own.header.is_complete();
    is_partial &= whole.is_some()
        || !own.is_some_and(was_complete)
        || outcome.results.contains(&LineResult::Failed);
    let follows = Follows {
        seal: base.generation().seal,
        partial: is_partial.then_some(lacks),
        only: if is_partial { parts(asked, earlier) } else { Vec::new() },
    };
    let mut writer = Writer::new(
        &Header { follows: Some(follows), ..base.header.clone() },
        source.archive.request.key,
    )?;
    lines().try_for_each(|line| writer.push(&line?))?;
    writer.finish()
}

fn has_all_of(held: &Entry, line: &Entry) -> bool {
    held.kind.with(|content| Some(content.tags.clone()))
        == line.kind.with(|content| Some(content.tags.clone()))
}

/// The parts that are chosen for a copy add up, and a copy of the whole tree stays one.
fn parts(asked: &[Name], own: Option<&Manifest>) -> Vec<Name> {
    let before = own.map_or(&[][..], |own| own.header.parts());
    let was_whole = own.is_some() && before.is_empty();
    let all = BTreeSet::from_iter(before.iter().chain(asked).cloned());
    let all = Parts::new(all.into_iter().collect());
    if asked.is_empty() || was_whole || all.names().iter().any(Name::is_root) {
        Vec::new()
    } else {
        all.names().into()
    }
}
