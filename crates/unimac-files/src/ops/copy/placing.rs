//! Refusing a place where a copy would do harm, or would not be where the user thinks.

use std::fs;
use std::path::{Path, PathBuf};

use super::CopyOptions;
use crate::error::{Context, Error, ErrorKind};
use crate::model::escape::printable;
use crate::model::name::Name;
use crate::model::trouble::absent_as_none;
use crate::records::Records;
use crate::run::archive::Request;
use crate::run::mounts::unmounted_above;
use crate::run::root::Root;
use crate::run::site::{Intent, Site};
use crate::source::local::spelling;
use crate::source::place::{Address, MANIFEST, Place, remote};

/// Where the copies are to be. None may lie inside the source or another copy, or the reverse.
pub fn places(source: &Site, copies: &[Place]) -> Result<Vec<Place>, Error> {
    let places = Vec::from_iter(copies.iter().map(|copy| source.within(copy)));
    let holds = |outer: &Place, inner: &Place| match (outer, inner) {
        (Place::Path(outer), Place::Path(inner)) => {
            spelling::name_within(&spelling::resolved(outer), &spelling::resolved(inner)).is_some()
        }
        (Place::Remote(outer), Place::Remote(inner)) => outer.name_of(inner).is_some(),
        _ => false,
    };
    for (i, copy) in places.iter().enumerate() {
        if let Some(other) =
            places[..i].iter().chain([&source.data]).find(|o| holds(o, copy) || holds(copy, o))
        {
            return Err(ErrorKind::Usage.because(format!(
                "cannot copy to {copy}: it and {other} lie one inside the other"
            )));
        }
    }
    Ok(places)
}

/// Opens a copy of `source`, whose `records` know of other places, and makes its folder if need be.
pub fn open(
    place: &Place,
    source: &Site,
    records: Option<&Records<'_>>,
    options: &CopyOptions,
    request: Request<'_>,
) -> Result<Site, Error> {
    if let Place::Path(path) = place {
        if !options.force && !path.join(MANIFEST).exists() {
            refuse_unmounted(path, records, request)?;
        }
        if source.is_tree && !path.exists() {
            refuse_address(path)?;
            if options.dry_run {
                return Site::absent(place);
            }
            fs::create_dir_all(path).cannot("create", place)?;
            inherit_mode(path, source);
        }
    }
    let mut site =
        Site::at(Root::open_to_write(place, !source.is_tree)?, place, None, Intent::Write)?;
    if site.is_tree != source.is_tree {
        let why = "one of the two is a file, and the other a folder";
        return Err(ErrorKind::Usage.because(format!("cannot copy to {place}: {why}")));
    }
    if !options.force && site.is_tree && !site.has_manifest() {
        refuse_vanished(place, records)?;
    }
    if options.dry_run { Ok(site) } else { site.lock().map(|()| site) }
}

/// An empty mount point would take the whole copy, and fill the system's disk.
pub fn refuse_unmounted(
    path: &Path,
    records: Option<&Records<'_>>,
    request: Request<'_>,
) -> Result<(), Error> {
    let (real, state) = (spelling::resolved(path), request.state());
    let of_places = records
        .into_iter()
        .flat_map(|records| records.places().into_values())
        .filter_map(|place| place.mount);
    let known = state
        .iter()
        .flat_map(|state| state.mounts())
        .chain(of_places)
        .filter_map(|mount| mount.path());
    let known: Vec<PathBuf> =
        known.chain(state.as_ref().and_then(|state| state.released().mount_of(&real))).collect();
    let Some(mount) = unmounted_above(&real, &known) else { return Ok(()) };
    let way_on = if real.exists() {
        "add --force".into()
    } else {
        format!("make the folder {} first", printable(path))
    };
    Err(ErrorKind::Usage.because(format!(
        "cannot write to {}: no disk is mounted at {}.\nIf the files are to go on the disk that holds that folder, {way_on}.",
        printable(path),
        printable(&mount),
    )))
}

/// The mounts of a far machine cannot be seen. But if the folder of a known place has gone, its disk
/// is most likely not mounted.
fn refuse_vanished(place: &Place, records: Option<&Records<'_>>) -> Result<(), Error> {
    let (Place::Remote(store), Some(records)) = (place, records) else { return Ok(()) };
    let address = Address::new(store.0.url());
    if !records.places().values().any(|known| known.address == address) {
        return Ok(());
    }
    // Opened as a tree, a folder that is not there would pass for an empty one.
    let target = store.0.file().cannot("read", place)?;
    if target.far().is_none()
        || absent_as_none(target.describe(&Name::default())).cannot("read", place)?.is_some()
    {
        return Ok(());
    }
    Err(ErrorKind::Usage.because(format!(
        "cannot write to {place}: a copy was there, and its folder is not. Mount its disk.\n\
         If a new copy is to go there, make the folder first, or add --force."
    )))
}

/// Such as `nas:/photos`, `gs://bucket` or `s3:/bucket`.
fn refuse_address(path: &Path) -> Result<(), Error> {
    let first = Path::new(path.iter().next().unwrap_or_default());
    if cfg!(unix) && first.as_os_str().as_encoded_bytes().contains(&b':') && !first.exists() {
        return Err(ErrorKind::Usage.because(format!(
            "cannot copy to {}: a copy is a folder on this machine, ssh://HOST/PATH, or s3://BUCKET/PREFIX. \
             For a folder with this name, put ./ before it",
            printable(path)
        )));
    }
    Ok(())
}

/// The copy of a private folder must be private too.
#[cfg_attr(not(unix), allow(unused_variables))]
fn inherit_mode(path: &Path, source: &Site) {
    #[cfg(unix)]
    if let Some(Ok(folder)) = source.root.folder().map(fs::metadata) {
        use std::os::unix::fs::PermissionsExt;
        let mode = folder.permissions().mode() & 0o777 | 0o700;
        _ = fs::set_permissions(path, PermissionsExt::from_mode(mode));
    }
}

pub fn set_storage_class(places: &mut [Place], class: &str) -> Result<(), Error> {
    let mut is_used = false;
    for place in places {
        if let Place::Remote(store) = place
            && let Some(classed) = store.0.in_storage_class(class)
        {
            (*place, is_used) = (remote(classed), true);
        }
    }
    let why = "a storage class needs a name like STANDARD_IA, and a copy that is in a bucket";
    is_used.then_some(()).ok_or_else(|| ErrorKind::Usage.because(why))
}
