//! What a user means by a part of a tree.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::site::Site;
use crate::error::{Error, ErrorKind};
use crate::manifest::Manifest;
use crate::model::escape::printable;
use crate::model::name::Name;
use crate::source::Source;
use crate::source::place::{Place, folder_of};

/// A path is taken as relative to the tree. If the tree has nothing there, it is taken as a shell
/// completes it: absolute, or relative to the working directory.
pub fn resolve(
    only: &[PathBuf],
    site: &Site,
    source: &dyn Source,
    manifest: Option<&Manifest>,
) -> Result<Vec<Name>, Error> {
    let data = &site.data;
    if !only.is_empty() && !site.is_tree {
        return Err(ErrorKind::Usage
            .because(format!("{data} is not a folder, so it has no parts to check")));
    }
    let is_known = |name: &Name| {
        let mut recorded =
            manifest.into_iter().flat_map(Manifest::blocks).flatten().map(|block| block.name);
        source.describe(name).is_ok()
            || recorded.find(|recorded| recorded >= name).as_ref() == Some(name)
    };
    let resolve = |part: &PathBuf| match (Name::from_path(part), completed(part, site)) {
        (Some(inner), Some(outer)) if inner != outer && !is_known(&inner) => Ok(outer),
        (Some(name), _) | (None, Some(name)) => Ok(name),
        (None, None) => Err(ErrorKind::Usage.because(format!(
            "cannot check only {}: give a path inside {data}, or one relative to it",
            printable(part)
        ))),
    };
    only.iter().map(resolve).collect()
}

/// The last component may be a link in the tree, which is then what is meant.
pub fn completed(part: &Path, site: &Site) -> Option<Name> {
    if let Place::Remote(store) = &site.data
        && let Ok(rest) = part.strip_prefix(store.0.url())
    {
        return Name::from_path(rest);
    }
    let in_folder =
        || Some(site.name_of(folder_of(part))?.join(part.file_name()?.as_encoded_bytes()));
    in_folder().or_else(|| site.name_of(part))
}

/// The first of `parts` that `manifest` has no line for.
pub fn first_unrecorded<'a>(parts: &'a [Name], manifest: &Manifest) -> Option<&'a Name> {
    let mut unseen = BTreeSet::from_iter(parts.iter().filter(|part| !part.is_root()));
    let mut names = manifest.blocks().flatten().map(|block| block.name);
    while !unseen.is_empty() && names.next().map(|name| unseen.remove(&name)).is_some() {}
    unseen.pop_first()
}
