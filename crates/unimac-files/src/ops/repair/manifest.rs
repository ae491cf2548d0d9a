//! Opening a tree for `repair`, and first putting back a manifest that is damaged, gone or outdated.

use crate::error::{Error, ErrorKind, Flaw};
use crate::manifest::{Manifest, TreeId};
use crate::model::finding::{Finding, Problem};
use crate::run::archive::{Archive, Request, demand_format_2};
use crate::run::lost;
use crate::run::root::Root;
use crate::run::site::{Intent, Site};
use crate::source::place::Place;

/// Also gives the finding about the manifest, if that had to be put back.
pub fn open<'a>(
    data: &Place,
    copies: &[Place],
    dry_run: bool,
    request: Request<'a>,
) -> Result<(Archive<'a>, Option<Finding>), Error> {
    // A single file may be the very thing that is missing. In a store its name then looks like an
    // empty folder's, and only the manifest tells that it is a file's.
    let site_of = |is_file| {
        Site::at(
            Root::open_to_write(data, is_file)?,
            data,
            request.options.manifest.as_ref(),
            Intent::ReadFromDisk,
        )
    };
    let mut site = site_of(false)?;
    if site.is_tree && !site.has_manifest() {
        site = Some(site_of(true)?).filter(Site::has_manifest).unwrap_or(site);
    }
    if !dry_run {
        site.lock()?;
    }
    let (mut site, tree, error) = match request.manifest(&site) {
        Ok(manifest) => {
            demand_format_2("repair", &manifest, &site.manifest)?;
            let site = if site.is_tree && manifest.is_of_a_file() { site_of(true)? } else { site };
            let archive = Archive::new(site, manifest, request);
            match archive.refuse_gone_back() {
                Ok(()) => return Ok((archive, None)),
                Err(error) => (archive.site, archive.manifest.header.tree, error),
            }
        }
        Err(error)
            if error.kind() == ErrorKind::NoManifest
                || Flaw::of(&error).is_some_and(|flaw| flaw != Flaw::Newer) =>
        {
            let tree = lost::tree_at(&site, request);
            (site, tree, error)
        }
        Err(error) => return Err(error),
    };
    let Some((manifest, origin)) = replacement(&site, tree, copies, request) else {
        return Err(error);
    };
    request.check_label(&manifest, &site.manifest)?;
    let problem = if site.has_manifest() { Problem::Changed } else { Problem::Missing };
    let finding = Finding {
        settled: !dry_run,
        ..Finding::new(problem, &site.inside.clone().unwrap_or_default())
    };
    let generation = manifest.generation().number;
    let records = request.records(&site, manifest.header.tree, Some(&manifest));
    if !dry_run {
        if site.has_manifest() {
            site.discard_manifest(records.envelope, request.observer)?;
        }
        site.replace(&manifest)?;
    }
    let finding =
        finding.with_detail(format_args!("the manifest; generation {generation} is in {origin}"));
    Ok((Archive::new(site, manifest, request), Some(finding)))
}

/// A manifest that is no older than the last that the place is known to have had: a spare, or else
/// that of a copy.
fn replacement(
    site: &Site,
    tree: Option<TreeId>,
    copies: &[Place],
    request: Request<'_>,
) -> Option<(Manifest, String)> {
    let spares = tree.into_iter().flat_map(|tree| lost::spares(site, tree, request));
    let known = || request.records(site, tree, None).other_places(request.options.remotes);
    // A folder that was never a place has no manifest to lose.
    let places =
        std::iter::once_with(|| if copies.is_empty() { known() } else { copies.into() }).flatten();
    let of_copies = places.filter(|_| tree.is_some() || site.has_manifest()).filter_map(|copy| {
        let other = Site::open(&site.within(&copy), None, Intent::Read).ok()?;
        let manifest = other
            .read_manifest(request.key)
            .ok()
            .filter(|it| it.header.format == 2 && it.header.follows.is_none())?;
        Some((manifest, other.data.to_string()))
            .filter(|(manifest, _)| tree.is_none() || manifest.header.tree == tree)
    });
    let is_current = |(manifest, _): &(Manifest, String)| {
        request.options.no_latest
            || request
                .records(site, manifest.header.tree, Some(manifest))
                .standing(manifest.generation())
                .was
                .is_none()
    };
    spares
        .chain(of_copies)
        .filter(|(manifest, _)| manifest.is_of_a_file() != site.is_tree)
        .find(is_current)
}
