//! A `unimac.dask.Reader` as the engine's workers.

use std::sync::Mutex;

use pyo3::prelude::*;
use unimac_files::Place;
use unimac_files::internal::{Job, Reading, Schemes, Workers};

use super::call::{Call, KeySource};
use super::remote;
use crate::argument::wrong_type;

/// A Python object with `width`, `read(schemes, jobs, from_disk)` and `cancel()`.
pub struct Cluster {
    object: Py<PyAny>,
    width: usize,
    from_disk: bool,
    /// The first exception that `read` has raised.
    failure: Mutex<Option<PyErr>>,
}

impl Cluster {
    /// The cluster of the call's `reader`, if it has one, ready to read the tree at `path`.
    pub fn of<'a>(
        call: &Call<'_>,
        path: &Place,
        keys: impl IntoIterator<Item = &'a KeySource>,
        from_disk: bool,
    ) -> PyResult<Option<Self>> {
        let Some(reader) = call.get::<Option<Bound<'_, PyAny>>>("reader")? else { return Ok(None) };
        let bind =
            reader.getattr("_bind").map_err(|_| wrong_type(&reader, "a unimac.dask.Reader"))?;
        let key_files = Vec::from_iter(keys.into_iter().map(KeySource::file));
        let object = match path {
            Place::Path(path) => bind.call1((path, key_files)),
            _ => bind.call1((call.object("path")?, key_files)),
        }?;
        let width = object.getattr("width")?.extract()?;
        Ok(Some(Self { object: object.unbind(), width, from_disk, failure: Mutex::default() }))
    }

    pub fn take_failure(&self) -> Option<PyErr> {
        self.failure.lock().expect("no holder panics").take()
    }

    /// Ends the calls of `read` that other threads are waiting in.
    pub fn cancel(&self, py: Python<'_>) {
        _ = self.object.call_method0(py, "cancel");
    }
}

impl Workers for Cluster {
    fn width(&self) -> usize {
        self.width
    }

    fn read(
        &self,
        schemes: Schemes,
        jobs: &[Job],
    ) -> Result<Vec<Reading>, Box<dyn std::error::Error + Send + Sync>> {
        Python::attach(|py| {
            remote::ask(self.object.bind(py), schemes, jobs, self.from_disk).map_err(|error| {
                self.failure.lock().expect("no holder panics").get_or_insert(error);
                self.cancel(py);
                "the cluster has failed".into()
            })
        })
    }
}
