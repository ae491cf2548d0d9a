use std::num::NonZero;
use std::path::PathBuf;

use crate::compare::Comparison;
use crate::filter::Filter;
use crate::job::Plan;
use crate::manifest::Sealed;
use crate::remote::Reader;
use crate::store::Store;
use crate::walk::Root;
use crate::{Accept, Error, ErrorKind, MasterKey, Name, Observer, Place, Report, printable};

/// How to [`verify`]. Begin with the default, and set what differs.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct VerifyOptions<'a> {
    /// By default `MANIFEST.unimac` in a folder, and `FILE.unimac` beside a file.
    pub manifest: Option<Place>,
    /// The label that the manifest must have.
    pub label: Option<String>,
    /// The parts of the tree to check, relative to it. By default, all of it.
    pub only: Vec<PathBuf>,
    /// By default, one for each core. With one, files are read strictly in order.
    pub threads: Option<NonZero<usize>>,
    /// Reads the files in place of this machine's threads. No part of the stable interface.
    #[doc(hidden)]
    pub reader: Option<&'a dyn Reader>,
}

/// Checks a tree, a file or a stream against its manifest.
///
/// A manifest that does not authenticate is an error. Data that differs from it is a [`Report`]
/// with that verdict, and the observer hears of each path.
pub fn verify(
    data: &Place,
    key: &MasterKey,
    options: &VerifyOptions<'_>,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    let only = options.only.iter().map(|part| {
        let outside = || {
            format!(
                "cannot check only {}: give a path inside {data}, relative to it",
                printable(part)
            )
        };
        Name::from_path(part).ok_or_else(|| ErrorKind::Usage.because(outside()))
    });
    let only = only.collect::<Result<Vec<_>, _>>()?;
    key.warn_if_inside(data, observer);
    let root = Root::open(data)?;
    if !only.is_empty() && !matches!(root, Root::Tree(..)) {
        return Err(ErrorKind::Usage
            .because(format!("{data} is not a folder, so it has no parts to check")));
    }
    let store = Store::new(data, &root, options.manifest.as_ref(), "/dev/stdin")?;
    if (data, &store.place) == (&Place::Standard, &Place::Standard) {
        return Err(ErrorKind::NoManifest
            .because("the data is on standard input, so its manifest must be a file"));
    }

    let Sealed { header, bytes, entries } = store.open(key)?;
    if let Some(label) = options.label.as_ref().filter(|&label| *label != header.label) {
        return Err(ErrorKind::WrongLabel.because(format!(
            "the manifest {} is for \"{}\" of {}, not for \"{}\"",
            store.place,
            printable(&header.label),
            printable(&header.created),
            printable(label),
        )));
    }
    observer.opened(&header, bytes);

    let keyed = (header.key_id, header.algorithm);
    let comparison = Comparison {
        data,
        root: &root,
        filter: &Filter::new(&header.excludes, store.name_within(&root), only)?,
        sealed: Some(entries),
        modes: header.modes,
        keys: &[key],
        plan: Plan { check: keyed, tag: keyed },
        accept: Accept::Nothing,
        writer: None,
        threads: options.threads,
        remote: options.reader,
        observer,
    };
    let mut report = Report::new(store.place, header);
    comparison.run(&mut report)?;
    Ok(report)
}
