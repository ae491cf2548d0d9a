//! Finding the tagged tree that a path lies in.

use std::iter::successors;
use std::path::{self, Path, PathBuf};

use super::archive::Request;
use super::site::{Intent, Site};
use super::{lost, parts};
use crate::error::{Error, ErrorKind};
use crate::model::name::Name;
use crate::source::local::spelling;
use crate::source::place::{MANIFEST, Place, folder_of, remote};

/// The folders that hold `place`, nearest first, each with the way down from it.
fn folders_above(place: &Place, is_tree: bool) -> impl Iterator<Item = (Site, Name)> {
    let (path, folders): (PathBuf, Vec<Place>) = match place {
        Place::Path(path) => {
            // A tree that follows links records a linked file where the link is.
            let link = (!is_tree).then(|| spelling::resolved(folder_of(path)));
            let real = spelling::resolved(path);
            let folders =
                link.iter().flat_map(|link| link.ancestors()).chain(real.ancestors().skip(1));
            (path.clone(), folders.map(Place::from).collect())
        }
        Place::Remote(store) => (
            store.0.url().into(),
            successors(store.0.parent(), |up| up.parent()).map(remote).collect(),
        ),
        Place::Standard => Default::default(),
    };
    let sites =
        folders.into_iter().filter_map(|folder| Site::open(&folder, None, Intent::Read).ok());
    sites
        .filter_map(move |site| Some((parts::completed(&path, &site)?, site)))
        .map(|(part, site)| (site, part))
}

/// Whether the tree at `above` has a manifest that does not leave `part` out.
fn covers(above: &Site, part: &Name, is_tree: bool, request: Request<'_>) -> bool {
    above.has_manifest()
        && !above
            .read_manifest(request.key)
            .is_ok_and(|manifest| manifest.excludes.covers(part, is_tree))
}

/// The tagged tree that `place` is a part of, if it has no manifest of its own, and its name there.
pub fn enclosing(place: &Place, is_tree: bool, request: Request<'_>) -> Option<(Place, Name)> {
    let has_own = Site::open(place, None, Intent::Read).is_ok_and(|site| site.has_manifest());
    let mut above = folders_above(place, is_tree).take_while(|_| !has_own);
    above
        .find(|(above, part)| covers(above, part, is_tree, request))
        .map(|(above, part)| (above.data, part))
}

/// Refuses a source whose files have tags, though it has no manifest of its own. Taking it as it is
/// would record any damage in it as good.
pub fn refuse_part(site: &Site, request: Request<'_>) -> Result<(), Error> {
    for (above, part) in folders_above(&site.data, site.is_tree) {
        if covers(&above, &part, site.is_tree, request) {
            let (data, tree) = (&site.data, &above.data);
            let why = format!(
                "{data} is a part of the tagged tree {tree}; copy that, with --only {part}"
            );
            return Err(ErrorKind::Usage.because(why));
        } else if let Err(error) = lost::refuse_if_lost(&above, request) {
            let spare = lost::tree_at(&above, request)
                .and_then(|tree| lost::spares(&above, tree, request).next());
            if spare
                .is_none_or(|(spare, _)| spare.blocks().flatten().any(|block| block.name == part))
            {
                return Err(error);
            }
        }
    }
    Ok(())
}

/// The nearest folder with a manifest above a path that has none of its own, and the way down from it.
/// It goes by the path's spelling, and not through links: the storage would choose where those lead.
pub fn tree_above(path: &Path) -> Option<(PathBuf, PathBuf)> {
    let is_there = |path: PathBuf| path.symlink_metadata().is_ok();
    let own = if path.is_dir() { path.join(MANIFEST) } else { path.with_added_extension("unimac") };
    if is_there(own) || path.file_name().is_some_and(|name| name == MANIFEST) {
        return None;
    }
    let nearest = |path: &Path| {
        let folders = path.ancestors().take_while(|path| !path.ends_with("..")).skip(1);
        let tree = folders
            .filter(|folder| *folder != "")
            .find(|folder| is_there(folder.join(MANIFEST)))?;
        Some((tree.into(), path.strip_prefix(tree).ok()?.into()))
    };
    nearest(path).or_else(|| nearest(&path::absolute(path).ok()?))
}
