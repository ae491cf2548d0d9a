//! Refusing arguments. The package promises a `ValueError` for every bad one, and Python's
//! conventions ask for a `TypeError` or an `OverflowError` for some. Those get a class that is both.

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;

pyo3::import_exception!(unimac._errors, ArgumentTypeError);
pyo3::import_exception!(unimac._errors, ArgumentOverflowError);

/// An argument that PyO3 converts, with its refusals made into `ValueError`s.
pub struct Argument<T>(pub T);

impl<'a, 'py, T: FromPyObject<'a, 'py>> FromPyObject<'a, 'py> for Argument<T> {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        object.extract().map(Self).map_err(|error: T::Error| refuse(object.py(), error.into(), ""))
    }
}

impl Argument<i128> {
    /// The number, if it fits. `what` names it in the refusal.
    pub fn unsigned<T: TryFrom<i128>>(self, what: &str) -> PyResult<T> {
        let (value, bits) = (self.0, 8 * size_of::<T>());
        value.try_into().map_err(|_| {
            let why = format!("the {what} is {value}, but must fit {bits} bits, unsigned");
            PyValueError::new_err(why)
        })
    }
}

/// A conversion's `error` as a `ValueError` too, with `prefix` before its words.
#[cold]
pub fn refuse(py: Python<'_>, error: PyErr, prefix: &str) -> PyErr {
    let message = format!("{prefix}{}", error.value(py));
    if error.is_instance_of::<PyTypeError>(py) {
        ArgumentTypeError::new_err(message)
    } else if error.is_instance_of::<PyOverflowError>(py) {
        ArgumentOverflowError::new_err(message)
    } else if error.get_type(py).is(py.get_type::<PyValueError>()) {
        PyValueError::new_err(message)
    } else {
        error
    }
}

#[cold]
pub fn wrong_type(found: &Bound<'_, PyAny>, expected: &str) -> PyErr {
    match found.get_type().name() {
        Ok(name) => ArgumentTypeError::new_err(format!("expected {expected}, not {name}")),
        Err(error) => error,
    }
}
