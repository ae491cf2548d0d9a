//! Keys, nonces and whole messages.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use unimac::{Mac, Nonce};

use crate::algorithm::Algorithm;
use crate::argument::Argument;
use crate::batch;
use crate::buffer::{Buffer, sized};
use crate::error::raise;
use crate::stream::Stream;

/// A secret, uniformly random key, expanded once for one algorithm. Threads may share it.
///
/// Never tag two messages under one key and nonce. Keep to one length of nonce: UMAC and VMAC pad
/// theirs with zeros. An algorithm that takes no nonce is given b"".
#[pyclass(frozen, module = "unimac")]
pub struct Key(Arc<unimac::Key>);

#[pymethods]
impl Key {
    #[new]
    fn new(algorithm: Algorithm, key: Buffer<'_>) -> PyResult<Self> {
        Ok(Self(Arc::new(unimac::Key::new(algorithm.0, &key).map_err(raise)?)))
    }

    /// The algorithm that the key is for.
    #[getter]
    fn algorithm(&self) -> Algorithm {
        Algorithm(self.0.algorithm())
    }

    /// The tag of a message.
    fn tag<'py>(
        &self,
        py: Python<'py>,
        nonce: Buffer<'_>,
        data: Buffer<'_>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let (nonce, data) = (&*nonce, &*data);
        let tag = sized(py, data.len(), || self.0.tag(nonce, data)).map_err(raise)?;
        Ok(PyBytes::new(py, &tag))
    }

    /// Raises `MismatchError` unless the tag is right. It is compared in constant time, and only
    /// at its full length.
    fn verify(
        &self,
        py: Python<'_>,
        nonce: Buffer<'_>,
        data: Buffer<'_>,
        tag: Buffer<'_>,
    ) -> PyResult<()> {
        let (nonce, data, tag) = (&*nonce, &*data, &*tag);
        sized(py, data.len(), || self.0.verify(nonce, data, tag)).map_err(raise)
    }

    /// The tag of each `(nonce, data)` in `packets`. Short packets take less time than with a call
    /// for each.
    fn tag_batch<'py>(&self, packets: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        batch::tag(&self.0, packets)
    }

    /// Raises `MismatchError` unless each `(nonce, data)` in `packets` has its right tag in `tags`.
    /// The error's `valid` is a list that says which have.
    fn verify_batch(&self, packets: &Bound<'_, PyAny>, tags: &Bound<'_, PyAny>) -> PyResult<()> {
        batch::verify(&self.0, packets, tags)
    }

    /// Begins a message that arrives in parts.
    fn start(&self, nonce: Buffer<'_>) -> PyResult<Stream> {
        Stream::new(&self.0, &nonce)
    }

    fn __repr__(&self) -> String {
        format!("<unimac.Key for {}>", self.0.algorithm())
    }
}

/// The tag of one message. To tag several under one key, `Key` is faster. To check one, use
/// `Key.verify`: `==` does not take constant time.
#[pyfunction]
pub fn mac<'py>(
    py: Python<'py>,
    algorithm: Algorithm,
    key: Buffer<'_>,
    nonce: Buffer<'_>,
    data: Buffer<'_>,
) -> PyResult<Bound<'py, PyBytes>> {
    Key::new(algorithm, key)?.tag(py, nonce, data)
}

/// Asks the operating system for a nonce of 12 to 16 bytes, or of none; safe across `fork`.
///
/// Shorter ones would soon repeat, and raise `ValueError`: count instead.
#[pyfunction]
pub fn random_nonce(py: Python<'_>, length: Argument<i128>) -> PyResult<Bound<'_, PyBytes>> {
    Ok(PyBytes::new(py, &Nonce::random(length.unsigned("length")?).map_err(raise)?))
}
