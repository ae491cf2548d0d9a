//! `parity`, and a place's state of it.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use unimac_files::{ParityOptions, ParityState};

use super::call::{Call, KeySource};
use super::report::{self, Fields, copy_members};
use super::run::run;

fn state_fields(py: Python<'_>, state: ParityState) -> PyResult<Fields<'_>> {
    let fields = PyDict::new(py);
    copy_members!(fields, state; percent, bytes, protected, groups, size, is_current);
    Ok(fields)
}

#[pyfunction]
pub fn parity(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let mut options = ParityOptions::default();
    (options.tree, options.percent) = (call.tree_options()?, call.get("percent")?);
    let (done, findings) =
        run(&call, None, |observer| unimac_files::parity(&path, &key.load()?, &options, observer))?;
    let fields = report::fields(call.py(), &done.report, &findings)?;
    fields.set_item("parity", state_fields(call.py(), done.state)?)?;
    fields.set_item("groups_written", done.written)?;
    fields.set_item("groups_removed", done.removed)?;
    Ok(fields)
}

#[pyfunction]
pub fn parity_state(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let options = call.tree_options()?;
    let (state, _) = run(&call, None, |observer| {
        unimac_files::parity_state(&path, &key.load()?, &options, observer)
    })?;
    state_fields(call.py(), state)
}
