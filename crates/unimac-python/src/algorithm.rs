//! The table of algorithms.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyRange, PyString};
use unimac::{Backend, Lengths};

use crate::argument::wrong_type;
use crate::error::raise;

/// What is known of a MAC. Get one from `algorithms()`, or by its name.
#[pyclass(frozen, eq, module = "unimac")]
#[derive(Clone, Copy, PartialEq)]
pub struct Algorithm(pub unimac::Algorithm);

/// Wherever an algorithm is asked for, its name will do.
impl FromPyObject<'_, '_> for Algorithm {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(name) = object.cast::<PyString>() {
            let name = name.to_str()?;
            return name.parse().map(Self).map_err(|_| {
                let known = Vec::from_iter(unimac::Algorithm::all().iter().map(|row| row.name()));
                PyValueError::new_err(format!(
                    "unknown algorithm {name:?}; there are {}",
                    known.join(", ")
                ))
            });
        }
        let algorithm =
            object.cast::<Self>().map_err(|_| wrong_type(&object, "an algorithm's name"))?;
        Ok(*algorithm.get())
    }
}

#[pymethods]
impl Algorithm {
    #[new]
    fn new(name: Self) -> Self {
        name
    }

    /// Its name, in lower case.
    #[getter]
    fn name(&self) -> &'static str {
        self.0.name()
    }

    /// How much scrutiny it has had: "standard", "published", "unreviewed" or "legacy".
    #[getter]
    fn status(&self) -> String {
        self.0.status().to_string()
    }

    /// The length in bytes to give a new key.
    #[getter]
    fn key_len(&self) -> usize {
        self.0.key_len()
    }

    /// The length in bytes to give a random nonce; zero if it takes none.
    #[getter]
    fn nonce_len(&self) -> usize {
        self.0.nonce_len()
    }

    /// The length in bytes of its tag.
    #[getter]
    fn tag_len(&self) -> usize {
        self.0.tag_len()
    }

    /// The key lengths that it accepts.
    #[getter]
    fn key_lengths<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyRange>> {
        range(py, self.0.key_lengths())
    }

    /// The nonce lengths that it accepts.
    #[getter]
    fn nonce_lengths<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyRange>> {
        range(py, self.0.nonce_lengths())
    }

    /// The chance that one forgery succeeds, in words.
    #[getter]
    fn forgery_bound(&self) -> &'static str {
        self.0.forgery_bound()
    }

    /// What a repeated nonce costs, in words.
    #[getter]
    fn nonce_reuse(&self) -> &'static str {
        self.0.nonce_reuse()
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        PyString::new(py, self.name()).hash()
    }

    fn __getnewargs__(&self) -> (&'static str,) {
        (self.name(),)
    }

    fn __repr__(&self) -> String {
        format!("unimac.Algorithm('{}')", self.0)
    }
}

fn range(py: Python<'_>, lengths: Lengths) -> PyResult<Bound<'_, PyRange>> {
    let start = lengths.min() as isize;
    let stop = lengths.max().map_or(isize::MAX, |max| max as isize + 1);
    PyRange::new_with_step(py, start, stop, lengths.step() as isize)
}

/// Every algorithm. The first is the one to use unless there is a reason not to.
#[pyfunction]
pub fn algorithms() -> Vec<Algorithm> {
    unimac::Algorithm::all().iter().copied().map(Algorithm).collect()
}

/// The name of the CPU instructions in use: the fastest, unless `UNIMAC_BACKEND` names others.
#[pyfunction]
pub fn backend() -> PyResult<&'static str> {
    Backend::selected().map(Backend::name).map_err(raise)
}
