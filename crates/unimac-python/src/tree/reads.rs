//! Verified reads. `python/unimac/_reads.py` makes a Python file of these.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use pyo3::exceptions::{PyFileNotFoundError, PyValueError};
use pyo3::prelude::*;
use unimac_files::{Error, Name, TreeOptions, printable};

use super::call::{Call, KeySource};
use super::raise;
use super::run::run;
use crate::argument::Argument;
use crate::buffer::BufferMut;
use crate::fork::Lock;

#[pyclass(frozen, module = "unimac._native")]
pub struct Tree(unimac_files::Tree);

#[pymethods]
impl Tree {
    #[new]
    fn new(call: Call<'_>) -> PyResult<Self> {
        let (path, key) = (call.place("path")?, call.get::<KeySource>("key")?);
        let mut options = TreeOptions::default();
        options.manifest = call.optional_place("manifest")?;
        options.label = call.get("label")?;
        let open = || unimac_files::Tree::new(&path, &key.load()?, &options);
        Ok(Self(run(&call, None, |_| open())?.0))
    }

    fn files(&self) -> Vec<&[u8]> {
        self.0.files().map(Name::as_bytes).collect()
    }

    fn open(&self, py: Python<'_>, name: Argument<PathBuf>) -> PyResult<TreeFile> {
        let parts = name.0.iter().filter(|part| *part != ".").map(|part| part.as_encoded_bytes());
        let recorded =
            Name::new(Vec::from_iter(parts).join(&b'/')).filter(|_| name.0.is_relative());
        let recorded = recorded.ok_or_else(|| {
            let why = format!("{} is not a name inside the tree", printable(&name.0));
            PyFileNotFoundError::new_err(why)
        })?;
        let file = py.detach(|| self.0.open(&recorded)).map_err(raise)?;
        Ok(TreeFile { size: file.size(), file: Lock::new(file) })
    }
}

#[pyclass(frozen, module = "unimac._native")]
pub struct TreeFile {
    #[pyo3(get)]
    size: u64,
    file: Lock<unimac_files::TreeFile>,
}

#[pymethods]
impl TreeFile {
    /// Reads no further than the end of a piece.
    fn readinto(&self, py: Python<'_>, mut buffer: BufferMut<'_>) -> PyResult<usize> {
        let (file, buffer) = (&mut *self.file.lock(py)?, buffer.bytes());
        let read = py.detach(|| file.read(buffer));
        read.map_err(|error| error.downcast::<Error>().map_or_else(PyErr::from, raise))
    }

    fn seek(&self, py: Python<'_>, offset: i64, whence: u8) -> PyResult<u64> {
        let before_start = || io::Error::other("cannot seek to before the start of the file");
        let to = match whence {
            0 => SeekFrom::Start(offset.try_into().map_err(|_| before_start())?),
            1 => SeekFrom::Current(offset),
            2 => SeekFrom::End(offset),
            _ => return Err(PyValueError::new_err("whence must be 0, 1 or 2")),
        };
        Ok(self.file.lock(py)?.seek(to).map_err(|_| before_start())?)
    }
}
