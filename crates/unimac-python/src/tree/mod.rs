//! Tagging and verifying trees. `python/unimac/_tree.py` gives these calls their public form.

mod remote;
mod run;

use std::num::NonZero;
use std::path::PathBuf;

use pyo3::exceptions::{PyFileNotFoundError, PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use unimac_files::{Accept, Error, ErrorKind, MasterKey, Place, Report, TagOptions, VerifyOptions};

pub use remote::read_batch;
use run::{Heard, run};

use crate::algorithm::Algorithm;
use crate::error::MismatchError;

fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        kind if kind.is_inauthentic() => MismatchError::new_err(message),
        ErrorKind::NoKey | ErrorKind::NoManifest => PyFileNotFoundError::new_err(message),
        ErrorKind::BadKey | ErrorKind::SpecialFile | ErrorKind::Usage => {
            PyValueError::new_err(message)
        }
        _ => PyOSError::new_err(message),
    }
}

#[pyfunction]
pub fn keygen(py: Python<'_>, file: PathBuf) -> PyResult<()> {
    py.detach(|| MasterKey::generate()?.save(&file)).map_err(raise)
}

#[pyfunction]
#[allow(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
pub fn tag<'py>(
    py: Python<'py>,
    path: PathBuf,
    key: Option<PathBuf>,
    manifest: Option<PathBuf>,
    update: bool,
    add: bool,
    force: bool,
    algorithm: Option<Algorithm>,
    label: Option<String>,
    excludes: Option<Vec<String>>,
    modes: Option<bool>,
    new_key: Option<PathBuf>,
    threads: Option<NonZero<usize>>,
    cluster: Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let accept = match (update, add) {
        (false, false) => Accept::Nothing,
        (false, true) => Accept::Added,
        (true, false) => Accept::Everything,
        (true, true) => return Err(PyValueError::new_err("give `update` or `add`, not both")),
    };
    let outcome = run(py, cluster, |observer, workers| {
        let key = MasterKey::find(key.as_deref())?;
        let new_key = new_key.as_deref().map(MasterKey::read).transpose()?;
        let mut options = TagOptions::default();
        options.manifest = manifest.map(Into::into);
        options.accept = accept;
        options.force = force;
        options.algorithm = algorithm.map(|algorithm| algorithm.0);
        options.label = label;
        options.excludes = excludes;
        options.modes = modes;
        options.new_key = new_key.as_ref();
        options.threads = threads;
        options.workers = workers;
        unimac_files::tag(&path.into(), &key, &options, observer)
    })?;
    fields(py, outcome)
}

#[pyfunction]
#[allow(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
pub fn verify<'py>(
    py: Python<'py>,
    path: PathBuf,
    key: Option<PathBuf>,
    manifest: Option<PathBuf>,
    label: Option<String>,
    only: Vec<PathBuf>,
    threads: Option<NonZero<usize>>,
    cluster: Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let outcome = run(py, cluster, |observer, workers| {
        let mut options = VerifyOptions::default();
        options.manifest = manifest.map(Into::into);
        options.label = label;
        options.only = only;
        options.threads = threads;
        options.workers = workers;
        unimac_files::verify(&path.into(), &MasterKey::find(key.as_deref())?, &options, observer)
    })?;
    fields(py, outcome)
}

/// The fields of Python's `Report`.
fn fields(
    py: Python<'_>,
    (report, Heard { findings, warnings }): (Report, Heard),
) -> PyResult<Bound<'_, PyDict>> {
    let findings = findings.iter().map(|f| (f.problem.to_string(), f.name.as_bytes(), &f.detail));
    let fields = PyDict::new(py);
    fields.set_item("verdict", report.verdict.to_string())?;
    fields.set_item("warnings", warnings)?;
    fields.set_item("findings", Vec::from_iter(findings))?;
    if let Place::Path(path) = report.manifest {
        fields.set_item("manifest", path)?;
    }
    fields.set_item("written", report.written)?;
    fields.set_item("unchanged", report.unchanged)?;
    fields.set_item("changed", report.changed)?;
    fields.set_item("missing", report.missing)?;
    fields.set_item("added", report.added)?;
    fields.set_item("unreadable", report.unreadable)?;
    fields.set_item("bytes", report.bytes)?;
    fields.set_item("algorithm", report.header.algorithm.name())?;
    fields.set_item("key_id", report.header.key_id.to_string())?;
    fields.set_item("label", report.header.label)?;
    fields.set_item("created", report.header.created)?;
    fields.set_item("excludes", report.header.excludes)?;
    fields.set_item("modes", report.header.modes)?;
    Ok(fields)
}
