//! The library's errors as exceptions.

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use unimac::Error;

pyo3::create_exception!(
    unimac,
    MismatchError,
    PyValueError,
    "Something does not verify: a tag is wrong, or a tree or its manifest has changed."
);
pyo3::create_exception!(
    unimac,
    ReplayedError,
    MismatchError,
    "A channel has taken this packet before."
);
pyo3::create_exception!(
    unimac,
    StaleError,
    MismatchError,
    "The packet is too old for its channel to tell whether it has been taken."
);

pub fn raise(error: Error) -> PyErr {
    match error {
        // Whoever sent the tag chose its length, so a wrong one is a forgery and not a bug.
        Error::Mismatch | Error::TagLength { .. } => MismatchError::new_err(error.to_string()),
        Error::Replayed => ReplayedError::new_err(error.to_string()),
        Error::Stale => StaleError::new_err(error.to_string()),
        Error::Random => PyOSError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}
