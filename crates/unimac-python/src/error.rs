//! The library's errors as exceptions.

use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyType};
use unimac::Error;

pyo3::create_exception!(
    unimac,
    MismatchError,
    PyValueError,
    "Something does not verify: a tag is wrong, or a tree or its manifest has changed."
);

pub fn raise(error: Error) -> PyErr {
    match error {
        // Whoever sent the tag chose its length, so a wrong one is a forgery and not a bug.
        Error::Mismatch | Error::TagLength { .. } => MismatchError::new_err(error.to_string()),
        Error::Random => PyOSError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// Narrows an argument. PyO3 would raise `OverflowError`, which is not a `ValueError`.
pub fn unsigned<T: TryFrom<i128>>(value: i128, what: &str) -> PyResult<T> {
    let bits = 8 * size_of::<T>();
    let refusal = |_| {
        PyValueError::new_err(format!("the {what} is {value}, but must fit {bits} bits, unsigned"))
    };
    value.try_into().map_err(refusal)
}

/// A `TypeError`, as Python's conventions ask, that is also the `ValueError` which this package
/// promises for every bad argument.
#[cold]
pub fn wrong_type(found: &Bound<'_, PyAny>, expected: &str) -> PyErr {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = found.py();
    let make = || -> PyResult<PyErr> {
        let class = CLASS.get_or_try_init(py, || -> PyResult<_> {
            let bases = (py.get_type::<PyTypeError>(), py.get_type::<PyValueError>());
            let members = PyDict::new(py);
            members.set_item("__module__", "unimac")?;
            Ok(py.get_type::<PyType>().call1(("ArgumentTypeError", bases, members))?.extract()?)
        })?;
        let message = format!("expected {expected}, not {}", found.get_type().name()?);
        Ok(PyErr::from_type(class.bind(py).clone(), message))
    };
    make().unwrap_or_else(|error| error)
}
