//! The header that `tag` is to write.

use unimac::Status;

use super::options::{Accept, TagOptions};
use crate::engine::report::Observer;
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::{Header, is_allowed, is_piece_size};
use crate::model::escape::printable;
use crate::run::root::Root;
use crate::run::site::Site;
use crate::source::place::Place;

/// Each setting as the options have it, else as the old manifest does, else the default.
pub fn header(
    site: &Site,
    old: Option<&Header>,
    key: &MasterKey,
    options: &TagOptions<'_>,
) -> Result<Header, Error> {
    let first = Header::first(key, site.base_name())?;
    let old = old.map_or_else(|| first.clone(), Header::next);
    let header = Header {
        algorithm: options.algorithm.unwrap_or(old.algorithm),
        created: old.created,
        label: options.label.clone().unwrap_or(old.label),
        modes: options.modes.unwrap_or(old.modes),
        excludes: options.excludes.clone().unwrap_or(old.excludes),
        tree: old.tree.or(first.tree),
        generation: old.generation.or(first.generation),
        piece_size: options.piece_size.or(old.piece_size).or(first.piece_size),
        follow_links: options.follow_links.unwrap_or(old.follow_links),
        ..first
    };
    let (algorithm, bits) = (header.algorithm, 8 * header.algorithm.tag_len());
    let refusal = if !is_allowed(algorithm) {
        format!("{algorithm} has tags of {bits} bits, and a manifest needs 128 or more")
    } else if header.label.is_empty() {
        "the label cannot be empty".into()
    } else if let Some(format) = options.format.filter(|&format| format != header.format) {
        format!(
            "format {format} cannot be written; this release reads formats 1 and 2, and writes 2"
        )
    } else if let Some(size) = header.piece_size.filter(|&size| !is_piece_size(size)) {
        format!(
            "a piece cannot have {size} bytes: give a power of two from 64 KiB to 1 GiB, such as 8MiB"
        )
    } else if options.modes == Some(true)
        && matches!(&site.root, Root::Remote(store) if !store.abilities().keeps_entries)
    {
        format!("{} keeps no permission bits", site.data)
    } else {
        return Ok(header);
    };
    Err(ErrorKind::Usage.because(refusal))
}

/// Whether `new` is worth writing for its settings alone. Format 1 is converted by any update, and by
/// itself only if that is asked for.
pub fn are_new(old: &Header, new: &Header, options: &TagOptions<'_>) -> bool {
    let Header { format, tree, piece_size, .. } = *old;
    let is_asked = options.format.is_some() || options.piece_size.is_some();
    !old.has_settings_of(&if format == 1 && !is_asked {
        Header { format, tree, piece_size, ..new.clone() }
    } else {
        new.clone()
    })
}

/// Points out what is allowed, but is more often a slip.
pub fn warn(
    site: &Site,
    old: Option<&Header>,
    new: &Header,
    options: &TagOptions<'_>,
    observer: &dyn Observer,
) {
    if options.accept == Accept::Everything
        && !site.has_manifest()
        && site.manifest != Place::Standard
    {
        observer
            .warning(&format!("there is no {} to update, so nothing is checked", site.manifest));
    }
    if let Some(algorithm) = options.algorithm.filter(|a| a.status() == Status::Legacy) {
        observer.warning(&format!("{algorithm} is superseded, and not for new use"));
    }
    for pattern in old.iter().flat_map(|old| &old.excludes) {
        if !new.excludes.is_empty() && !new.excludes.contains(pattern) {
            observer.warning(&format!(
                "the new excludes replace the old, and drop {}",
                printable(pattern)
            ));
        }
    }
    // A shell completes `photos/cache`, or `/home/me/photos/cache`, where `/cache` is meant.
    let patterns = options.excludes.iter().flatten();
    for pattern in patterns.filter(|pattern| pattern.trim_end_matches('/').contains('/')) {
        let path = std::path::Path::new(pattern);
        let is_from_inside = !path.is_absolute() && site.name_of(".".as_ref()).is_some();
        if let Some(name) = site.name_of(path).filter(|name| !is_from_inside && !name.is_root())
            && name.as_bytes() != pattern.trim_matches('/').as_bytes()
        {
            let (pattern, data) = (printable(pattern), &site.data);
            observer
                .warning(&format!("{pattern} is taken relative to {data}; did you mean /{name}?"));
        }
    }
}
