//! A place whose manifest is damaged or gone: which tree it held, and where there is a spare.

use super::archive::Request;
use super::site::Site;
use crate::engine::judge::cause;
use crate::error::{Error, ErrorKind, Flaw};
use crate::manifest::{self, Header, Manifest, TreeId, first_difference, tree_claimed};
use crate::model::entry::{Entry, Kind};
use crate::model::escape::printable;
use crate::model::finding::Cause;
use crate::records::folder::{PLACE, SPARE};
use crate::source::local::Access;

/// The spares that a manifest of `tree` at `site` has, with where each is.
pub fn spares(
    site: &Site,
    tree: TreeId,
    request: Request<'_>,
) -> impl Iterator<Item = (Manifest, String)> + use<> {
    let records = request.records(site, Some(tree), None);
    let last = || records.state.as_ref()?.last_at(&records.here.as_ref()?.manifest);
    let mut spares = Vec::from_iter(records.spares(last().map_or(records.id(), |last| last.place)));
    let released = records.state.iter().filter_map(|state| state.released().spares(tree).next());
    spares.extend(released.map(|spare| (spare, "the state folder".into())));
    spares.sort_by_key(|(spare, _)| std::cmp::Reverse(spare.header.generation));
    spares.into_iter()
}

/// The tree that was at `site`, going by its folder, the state folder, or what is left of its manifest.
pub fn tree_at(site: &Site, request: Request<'_>) -> Option<TreeId> {
    let of_spare = || {
        let text = site.own_folder()?.read(SPARE).ok()??;
        manifest::open(text.reader(), None, request.key, &"").ok()?.header.tree
    };
    remembered(site, request).or_else(of_spare).or_else(|| tree_claimed(site.input_again()?))
}

/// What the state folder says was last written here, unless this is plainly other data.
fn remembered(site: &Site, request: Request<'_>) -> Option<TreeId> {
    let (state, here) = request.state().zip(site.here())?;
    let last = state.last_at(&here.manifest);
    if let Some((last, is)) =
        last.as_ref().zip(here.birthmark).filter(|(last, _)| last.birthmark.is_some())
    {
        return Some(last.tree).filter(|_| last.birthmark == Some(is));
    }
    let tree = last.map(|last| last.tree).or_else(|| state.released().tree_at(&here.manifest))?;
    let source = site.root.source(Access::default());
    let may_be_there = |Entry { name, kind, .. }: Entry| match (kind, source.describe(&name)) {
        (Kind::File(was), Ok((Kind::File(is), _))) => {
            cause(&was, &is).map_or(was.size == is.size, |cause| cause == Cause::Damaged)
        }
        _ => false,
    };
    let spare = spares(site, tree, request).next();
    Some(tree).filter(|_| {
        site.has_manifest()
            || spare.is_none_or(|spare| spare.0.entries().flatten().any(may_be_there))
    })
}

/// Refuses a place that has no manifest, but had one. To take its files as they are would record any
/// damage in them as good.
pub fn refuse_if_lost(site: &Site, request: Request<'_>) -> Result<(), Error> {
    let has_records = site.own_folder().is_some_and(|own| own.has(PLACE) || own.has(SPARE));
    if site.has_manifest() || !has_records && remembered(site, request).is_none() {
        return Ok(());
    }
    let why = format!(
        "{} has lost its manifest, so damage in it would be recorded as good; `unimac repair` restores it",
        site.data
    );
    Err(with_spare(ErrorKind::LostManifest.because(why), site, request))
}

/// Adds what there is to say of a spare to the `error` that a manifest was refused with.
pub fn explain(error: Error, site: &Site, request: Request<'_>) -> Error {
    match (error.kind(), Flaw::of(&error)) {
        (ErrorKind::NoManifest, _) | (_, Some(Flaw::Damaged | Flaw::Foreign)) => {
            with_spare(error, site, request)
        }
        _ => error,
    }
}

fn with_spare(error: Error, site: &Site, request: Request<'_>) -> Error {
    let spare = tree_at(site, request).and_then(|tree| spares(site, tree, request).next());
    let Some((spare, place)) = spare else { return error };
    let Header { label, created, generation, .. } = &spare.header;
    let difference = site.input_again().and_then(|input| first_difference(input, &spare));
    error.with_line(format_args!(
        "{}A spare (\"{}\", generation {}, of {created}) is in {place}.",
        difference
            .map(|place| format!("It first differs from the spare {place}.\n"))
            .unwrap_or_default(),
        printable(label),
        generation.unwrap_or_default(),
    ))
}
