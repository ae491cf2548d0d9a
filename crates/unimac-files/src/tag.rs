use std::num::NonZero;

use unimac::{Algorithm, Status};

use crate::compare::Comparison;
use crate::filter::Filter;
use crate::job::Plan;
use crate::manifest::{Writer, is_allowed};
use crate::remote::Reader;
use crate::store::Store;
use crate::walk::Root;
use crate::{Error, ErrorKind, Header, MasterKey, Observer, Place, Report, Verdict, printable};

/// Which differences from an existing manifest [`tag`] takes into a new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Accept {
    /// None.
    #[default]
    Nothing,
    /// Added paths, provided that there is no other difference.
    Added,
    /// All.
    Everything,
}

/// How to [`tag`]. Begin with the default, and set what differs. A setting that is left at `None`
/// is taken from the existing manifest.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct TagOptions<'a> {
    /// By default `MANIFEST.unimac` in a folder, `FILE.unimac` beside a file, and standard output
    /// for a stream.
    pub manifest: Option<Place>,
    /// Which differences from the existing manifest to accept.
    pub accept: Accept,
    /// Replace a manifest that does not authenticate, and forget its settings. Also go on without a
    /// manifest where [`Accept::Added`] or a new key needs one to check against.
    pub force: bool,
    /// At first, `lemac-tree`. Its tags must have 128 bits or more.
    pub algorithm: Option<Algorithm>,
    /// At first, the base name of the data.
    pub label: Option<String>,
    /// Patterns of paths to leave out. At first, none.
    pub excludes: Option<Vec<String>>,
    /// Whether to seal permission bits. At first, no.
    pub modes: Option<bool>,
    /// The key of the new manifest, if that is not the key of the existing one.
    pub new_key: Option<&'a MasterKey>,
    /// By default, one for each core. With one, files are read strictly in order.
    pub threads: Option<NonZero<usize>>,
    /// Reads the files in place of this machine's threads. No part of the stable interface.
    #[doc(hidden)]
    pub reader: Option<&'a dyn Reader>,
}

/// Whether [`tag`] would find a manifest to check against.
pub fn has_manifest(data: &Place, options: &TagOptions<'_>) -> Result<bool, Error> {
    Ok(locate(data, options)?.1.exists())
}

fn locate(data: &Place, options: &TagOptions<'_>) -> Result<(Root, Store), Error> {
    let root = Root::open(data)?;
    let store = Store::new(data, &root, options.manifest.as_ref(), "/dev/stdout")?;
    Ok((root, store))
}

/// Writes the manifest of a tree, a file or a stream.
///
/// If there is one already, the data is checked against it on the same read. Nothing is written if
/// a difference is not accepted, if a path is unreadable, or if there is nothing new to say.
pub fn tag(
    data: &Place,
    key: &MasterKey,
    options: &TagOptions<'_>,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    let new_key = options.new_key.unwrap_or(key);
    [key].into_iter().chain(options.new_key).for_each(|key| key.warn_if_inside(data, observer));
    let (root, store) = locate(data, options)?;
    let file = if let Root::File(path) = &root { Some(path.as_path()) } else { None };
    store.check_target([file, key.file(), new_key.file()].into_iter().flatten())?;

    // Both promise a check, and whoever holds the storage can delete a manifest.
    let checks = options.accept == Accept::Added || options.new_key.is_some();
    if checks && !store.exists() && !options.force {
        return Err(store.absent());
    }

    let sealed = match store.exists().then(|| store.open(key)) {
        Some(Err(error)) if error.kind().is_inauthentic() && options.force => None,
        opened => opened.transpose()?,
    };
    let old = sealed.as_ref().map(|sealed| sealed.header.clone());
    let header = header(&root, old.as_ref(), new_key, options)?;
    let new_settings = old
        .as_ref()
        .is_none_or(|old| *old != Header { created: old.created.clone(), ..header.clone() });
    let accept = if old.is_some() { options.accept } else { Accept::Everything };
    warn(&store, old.as_ref(), &header, options, observer);
    if new_settings {
        store.check_writable()?;
    }
    if let Some(sealed) = &sealed {
        observer.opened(&sealed.header, sealed.bytes);
    }

    let keyed = |header: &Header| (header.key_id, header.algorithm);
    let mut writer = Writer::new(&header, new_key)?;
    let comparison = Comparison {
        data,
        root: &root,
        filter: &Filter::new(&header.excludes, store.name_within(&root), Vec::new())?,
        sealed: sealed.map(|sealed| sealed.entries),
        modes: header.modes,
        keys: &[key, new_key],
        plan: Plan { check: keyed(old.as_ref().unwrap_or(&header)), tag: keyed(&header) },
        accept,
        writer: (new_settings || accept != Accept::Nothing).then_some(&mut writer),
        threads: options.threads,
        remote: options.reader,
        observer,
    };
    let mut report = Report::new(store.place.clone(), old.unwrap_or_else(|| header.clone()));
    comparison.run(&mut report)?;

    let differences = report.changed + report.missing + report.added;
    if report.verdict == Verdict::Intact && (new_settings || differences > 0) {
        store.replace(&mut writer.finish()?)?;
        (report.header, report.written) = (header, true);
    }
    Ok(report)
}

/// Points out what is allowed, but is more often a slip.
fn warn(
    store: &Store,
    old: Option<&Header>,
    new: &Header,
    options: &TagOptions<'_>,
    observer: &dyn Observer,
) {
    if options.accept == Accept::Everything && !store.exists() && store.place != Place::Standard {
        observer.warning(&format!("there is no {} to update, so nothing is checked", store.place));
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
}

/// Each setting as the options have it, else as the old manifest does, else the default.
fn header(
    root: &Root,
    old: Option<&Header>,
    key: &MasterKey,
    options: &TagOptions<'_>,
) -> Result<Header, Error> {
    let base_name = || match root {
        Root::Tree(_, path) | Root::File(path) => {
            path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
        }
        Root::Stream => "stream".into(),
    };
    let header = Header {
        algorithm: options
            .algorithm
            .or(old.map(|old| old.algorithm))
            .unwrap_or(Algorithm::all()[0]),
        key_id: key.id(),
        created: format!("{:.0}", jiff::Timestamp::now()),
        label: options
            .label
            .as_ref()
            .or(old.map(|old| &old.label))
            .cloned()
            .unwrap_or_else(base_name),
        modes: options.modes.or(old.map(|old| old.modes)).unwrap_or(false),
        excludes: options
            .excludes
            .as_ref()
            .or(old.map(|old| &old.excludes))
            .cloned()
            .unwrap_or_default(),
    };
    if !is_allowed(header.algorithm) {
        let (name, bits) = (header.algorithm, 8 * header.algorithm.tag_len());
        Err(ErrorKind::Usage
            .because(format!("{name} has tags of {bits} bits, and a manifest needs 128 or more")))
    } else if header.label.is_empty() {
        Err(ErrorKind::Usage.because("the label cannot be empty"))
    } else {
        Ok(header)
    }
}
