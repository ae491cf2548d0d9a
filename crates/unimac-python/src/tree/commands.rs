//! One function for each command: its arguments in, and the fields of its report out.

use std::num::NonZero;
use std::path::PathBuf;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use unimac_files::{
    Accept, AcceptOptions, CopyOptions, MasterKey, RepairOptions, ScrubOptions, TagOptions,
    TreeOptions, VerifyOptions,
};

use super::call::{Call, KeySource, Time};
use super::cluster::Cluster;
use super::raise;
use super::report::{self, Fields};
use super::run::run;
use crate::algorithm::Algorithm;
use crate::argument::{Argument, refuse, wrong_type};

#[pyfunction]
pub fn keygen(py: Python<'_>, file: Argument<PathBuf>) -> PyResult<()> {
    py.detach(|| MasterKey::generate()?.save(&file.0)).map_err(raise)
}

#[pyfunction]
pub fn tag(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let new_key = call.get::<Option<KeySource>>("new_key_file")?;
    let mut options = TagOptions::default();
    options.accept = match (call.get("update")?, call.get("add")?) {
        (false, false) => Accept::Nothing,
        (false, true) => Accept::Added,
        (true, false) => Accept::Everything,
        (true, true) => return Err(PyValueError::new_err("give `update` or `add`, not both")),
    };
    options.manifest = call.optional_place("manifest")?;
    options.force = call.get("force")?;
    options.algorithm = call.get::<Option<Algorithm>>("algorithm")?.map(|algorithm| algorithm.0);
    options.label = call.get("label")?;
    options.excludes = call.list("excludes")?;
    options.modes = call.get("modes")?;
    options.threads = call.get("threads")?;
    options.format = call.get("format")?;
    options.piece_size = call.get("piece_size")?;
    options.follow_links = call.get("follow_links")?;
    options.expect_label = call.get("expect_label")?;
    options.state = call.get("state")?;
    options.parity = call.get("parity")?;
    options.check_list = call.get("check_list")?;
    let cluster = Cluster::of(&call, &path, [&key].into_iter().chain(&new_key), false)?;
    let (report, findings) = run(&call, cluster.as_ref(), |observer| {
        let (key, new_key) = (key.load()?, new_key.as_ref().map(KeySource::load).transpose()?);
        let mut options = options;
        options.new_key = new_key.as_ref();
        options.workers = cluster.as_ref().map(|cluster| cluster as _);
        unimac_files::tag(&path, &key, &options, observer)
    })?;
    report::fields(call.py(), &report, &findings)
}

#[pyfunction]
pub fn verify(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let TreeOptions { manifest, label, only, threads, state, .. } = call.tree_options()?;
    let mut options = VerifyOptions::default();
    (options.manifest, options.label, options.only) = (manifest, label, only);
    (options.threads, options.state) = (threads, state);
    options.cached = call.is_cached()?;
    options.salvage = call.get("salvage")?;
    options.latest = call.get("latest")?;
    options.against = call.optional_place("against")?;
    let (is_tar, cluster) = (call.get("tar")?, Cluster::of(&call, &path, [&key], !options.cached)?);
    if cluster.is_some() && is_tar {
        let why = "an archive is read as one stream, so `reader` does not go with `tar`";
        return Err(PyValueError::new_err(why));
    }
    let check = if is_tar { unimac_files::verify_tar } else { unimac_files::verify };
    options.workers = cluster.as_ref().map(|cluster| cluster as _);
    let (report, findings) =
        run(&call, cluster.as_ref(), |observer| check(&path, &key.load()?, &options, observer))?;
    report::fields(call.py(), &report, &findings)
}

#[pyfunction]
pub fn status(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let options = call.tree_options()?;
    let (report, findings) =
        run(&call, None, |observer| unimac_files::status(&path, &key.load()?, &options, observer))?;
    report::fields(call.py(), &report, &findings)
}

#[pyfunction]
pub fn accept(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let mut options = AcceptOptions::default();
    options.tree = call.tree_options()?;
    options.edited = call.get("edited")?;
    options.missing = call.get("missing")?;
    options.damaged = call.get("damaged")?;
    options.force = call.get("force")?;
    options.dry_run = call.get("dry_run")?;
    let (report, findings) =
        run(&call, None, |observer| unimac_files::accept(&path, &key.load()?, &options, observer))?;
    report::fields(call.py(), &report, &findings)
}

#[pyfunction]
pub fn scrub(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let mut options = ScrubOptions::default();
    options.tree = call.tree_options()?;
    options.time = call.get::<Option<Time>>("time")?.map(|time| time.0);
    options.bytes = call.get::<Option<NonZero<u64>>>("bytes")?.map(NonZero::get);
    options.rate = call.get("rate")?;
    options.sample = call.get("sample")?;
    options.against = call.optional_place("against")?;
    let (report, findings) =
        run(&call, None, |observer| unimac_files::scrub(&path, &key.load()?, &options, observer))?;
    report::scrub_fields(call.py(), &report, &findings)
}

#[pyfunction]
pub fn copy(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let copies = call.places("copies")?;
    let mut options = CopyOptions::default();
    options.tree = call.tree_options()?;
    options.delete = call.get("delete")?;
    options.storage_class = call.get("storage_class")?;
    options.force = call.get("force")?;
    options.dry_run = call.get("dry_run")?;
    let (report, findings) = run(&call, None, |observer| {
        unimac_files::copy(&path, &copies, &key.load()?, &options, observer)
    })?;
    report::copy_fields(call.py(), &report, &findings)
}

#[pyfunction]
pub fn repair(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let copies = call.places("copies")?;
    let mut options = RepairOptions::default();
    options.tree = call.tree_options()?;
    options.edited = call.get("edited")?;
    options.dry_run = call.get("dry_run")?;
    let (report, findings) = run(&call, None, |observer| {
        unimac_files::repair(&path, &copies, &key.load()?, &options, observer)
    })?;
    report::fields(call.py(), &report, &findings)
}

#[pyfunction]
pub fn diff(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (old, new) = (call.place("old")?, call.place("new")?);
    let key = call.get::<KeySource>("key_file")?;
    let (report, findings) =
        run(&call, None, |observer| unimac_files::diff(&old, &new, &key.load()?, observer))?;
    report::fields(call.py(), &report, &findings)
}

#[pyfunction]
pub fn export(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (py, output) = (call.py(), call.object("output")?);
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let (mut options, mut list) = (call.tree_options()?, Vec::new());
    options.cached = call.is_cached()?;
    let write =
        output.getattr("write").map_err(|_| wrong_type(&output, "a binary file for `output`"))?;
    let write = |bytes: &[u8]| write.call1((PyBytes::new(py, bytes),));
    // A file that is closed, or open for text or for reading, should fail before hours of work.
    write(b"").map_err(|error| refuse(py, error, "output: "))?;
    let (report, findings) = run(&call, None, |observer| {
        unimac_files::export(&path, &key.load()?, &options, &mut list, observer)
    })?;
    // An unbuffered file may take only a part. An object that gives no count has taken it all.
    let mut rest = &list[..];
    while !rest.is_empty() {
        match write(rest)?.extract().unwrap_or(rest.len()) {
            0 => return Err(PyOSError::new_err("`output` takes no more of the list")),
            taken => rest = rest.get(taken..).unwrap_or_default(),
        }
    }
    report::fields(py, &report, &findings)
}
