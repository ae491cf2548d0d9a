//! `log`, `restore` and `prune`.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use unimac_files::{Generation, PruneOptions, RestoreOptions, Version, When};

use super::call::{Age, Call, KeySource};
use super::raise;
use super::report::{self, Fields, copy_members};
use super::run::run;

#[pyfunction]
pub fn log(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let (py, options) = (call.py(), call.tree_options()?);
    let (log, _) =
        run(&call, None, |observer| unimac_files::log(&path, &key.load()?, &options, observer))?;
    let generation = |generation: &Generation| {
        let fields = PyDict::new(py);
        copy_members!(fields, generation; generation, created, machine, paths, bytes, added, changed, removed);
        Ok(fields)
    };
    let version = |version: &Version| {
        let fields = PyDict::new(py);
        fields.set_item("path", version.name.as_bytes())?;
        copy_members!(fields, version; first, last, size, time, kept);
        Ok(fields)
    };
    let fields = report::fields(py, &log.report, &[])?;
    fields.set_item(
        "generations",
        log.generations.iter().map(generation).collect::<PyResult<Vec<_>>>()?,
    )?;
    fields.set_item("versions", log.versions.iter().map(version).collect::<PyResult<Vec<_>>>()?)?;
    Ok(fields)
}

#[pyfunction]
pub fn restore(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, to, key) =
        (call.place("path")?, call.place("to")?, call.get::<KeySource>("key_file")?);
    let at: When = call.get::<String>("at")?.parse().map_err(raise)?;
    let old_key = call.get::<Option<KeySource>>("old_key_file")?;
    let mut options = RestoreOptions::default();
    options.tree = call.tree_options()?;
    options.from = call.places("copies")?;
    options.dry_run = call.get("dry_run")?;
    let (restored, findings) = run(&call, None, |observer| {
        let (mut options, old_key) = (options, old_key.as_ref().map(KeySource::load).transpose()?);
        options.old_key = old_key.as_ref();
        unimac_files::restore(&path, at, &to, &key.load()?, &options, observer)
    })?;
    report::copied_fields(call.py(), &restored, &findings)
}

#[pyfunction]
pub fn prune(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let Age(older_than) = call.get("older_than")?;
    let mut options = PruneOptions::default();
    options.tree = call.tree_options()?;
    options.dry_run = call.get("dry_run")?;
    let (pruned, findings) = run(&call, None, |observer| {
        unimac_files::prune(&path, older_than, &key.load()?, &options, observer)
    })?;
    let fields = report::fields(call.py(), &pruned.report, &findings)?;
    let files = pruned.files.iter().map(|file| {
        (file.name.as_bytes(), file.size, file.needed_for.as_ref().map(|name| name.as_bytes()))
    });
    fields.set_item("files", Vec::from_iter(files))?;
    copy_members!(fields, pruned; younger);
    Ok(fields)
}
