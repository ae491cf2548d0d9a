//! Whether a copy may be refreshed: only if it has no change that the source has never had.

use std::collections::HashMap;
use std::fmt::Write;

use crate::error::{Error, ErrorKind};
use crate::manifest::{GenerationId, Manifest};
use crate::model::entry::{Entry, Tags};
use crate::model::escape::printable;
use crate::model::join::join;
use crate::model::name::Name;
use crate::records::Records;
use crate::run::archive::Archive;
use crate::source::place::Place;

const MOST_NAMED: usize = 10;

/// `copy` says that it is or follows the generation `id`, and `records` are its own.
pub fn check(
    copy: &Manifest,
    id: GenerationId,
    records: &Records<'_>,
    source: &Archive<'_>,
    place: &Place,
) -> Result<(), Error> {
    let (old, new) = (&copy.header, &source.manifest.header);
    let refusal =
        |kind: ErrorKind, why: &str| Err(kind.because(format!("cannot copy to {place}: {why}")));
    if is_ancestor(copy, id, records, source) {
        return Ok(());
    } else if copy.seal.is_none() {
        let why = format!(
            "its manifest was made with another key: it needs key {}, and this one is {}",
            old.key_id, new.key_id
        );
        return refusal(ErrorKind::WrongKey, &why);
    } else if old.tree.map_or(old.label != new.label, |tree| Some(tree) != new.tree) {
        return refusal(
            ErrorKind::Forked,
            &format!("it is another tree, \"{}\". Name another folder.", printable(&old.label)),
        );
    } else if old.tree.is_none() {
        return Ok(());
    }
    let newest = source.manifest.generation();
    let (mut steps, mut is_descendant) = (0, false);
    for parent in records.ancestry(id).map(|step| step.value.parent) {
        (steps, is_descendant) =
            (steps + 1, is_descendant || parent.is_some_and(|parent| parent.id == newest));
    }
    let (only_there, only_here) = differences(copy, source)?;
    let is_newer = is_descendant || steps == 0 && id.number > newest.number;
    let why = match is_newer {
        true => format!(
            "it is generation {}, and newer than the source, which is {}",
            id.number, newest.number
        ),
        false if only_there.is_empty() => return Ok(()),
        false if old.scheme() != new.scheme() => {
            "it was changed on its own, and its tags cannot be compared with the source's".into()
        }
        false => {
            "it was changed on its own, or the history that would show otherwise is lost".into()
        }
    };
    let (there, here) = (listed("the copy", &only_there), listed("the source", &only_here));
    let advice = match is_newer {
        true => "Copy in the other direction.",
        false => {
            "Bring what you want to keep over to the source, accept it there, and copy again. \
             Or add --force, which sets the copy's own files aside."
        }
    };
    refusal(ErrorKind::Forked, &format!("{why}.{there}{here}\n{advice}"))
}

fn is_ancestor(
    copy: &Manifest,
    id: GenerationId,
    records: &Records<'_>,
    source: &Archive<'_>,
) -> bool {
    let (mut root, mut created) =
        (source.manifest.generation(), Some(source.manifest.header.created.clone()));
    let mut steps = source.records.ancestry(root);
    while root != id {
        match steps.next().map(|step| step.value) {
            Some(step) if step.id.number > id.number && step.parent.is_some() => {
                let parent = step.parent.expect("it has one");
                (root, created) = (parent.id, parent.top.map(|top| top.created));
            }
            Some(_) => return false,
            // The history begins after the copy was written. If that was before there were histories,
            // it may have another seal than its generation and no line to say so.
            None => {
                let state = source.records.state.as_ref().zip(copy.header.tree);
                let is_that_one =
                    created.as_ref() == Some(&copy.header.created) && id.number <= root.number;
                let is_from_before =
                    copy.header.follows.is_none() && records.ancestry(id).next().is_none();
                return is_from_before
                    && copy.seal.is_some()
                    && copy.header.tree == source.manifest.header.tree
                    && (is_that_one
                        || state.is_some_and(|(state, tree)| {
                            state.released().vouches(tree, id, root)
                        }));
            }
        }
    }
    true
}

/// The copy's files whose content the source has never had, and the source's whose content the copy lacks.
fn differences(copy: &Manifest, source: &Archive<'_>) -> Result<(Vec<Name>, Vec<Name>), Error> {
    let tags = |line: &Option<Entry>| Some(line.as_ref()?.kind.file()?.tags.clone());
    let (mut there, mut here) = (HashMap::<Tags, Name>::new(), Vec::new());
    for both in join(copy.entries(), source.manifest.entries()) {
        let (old, new) = both?;
        let (old_tags, new_tags) = (tags(&old), tags(&new));
        if old_tags != new_tags {
            there.extend(old_tags.zip(old.map(|line| line.name)));
            here.extend(new_tags.zip(new.map(|line| line.name)));
        }
    }
    here.retain(|(tags, _)| !there.contains_key(tags));
    let whole = source.records.generation_of(&source.manifest);
    let dropped =
        source.records.ancestry(source.manifest.generation()).flat_map(|step| step.dropped());
    for line in
        source.manifest.entries().chain(whole.iter().flat_map(Manifest::entries)).chain(dropped)
    {
        tags(&Some(line?)).iter().for_each(|tags| _ = there.remove(tags));
    }
    let mut there = Vec::from_iter(there.into_values());
    there.sort();
    Ok((there, here.into_iter().map(|(_, name)| name).collect()))
}

fn listed(side: &str, names: &[Name]) -> String {
    let mut text =
        String::from_iter(names.first().map(|_| format!("\nOnly {side} has this version of:")));
    names.iter().take(MOST_NAMED).for_each(|name| _ = write!(text, "\n  {name}"));
    if names.len() > MOST_NAMED {
        _ = write!(text, "\n  and {} more", names.len() - MOST_NAMED);
    }
    text
}
