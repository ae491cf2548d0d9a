//! Messages that arrive in pieces.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyBytes;
use unimac::{Algorithm, Key, Tag};

use crate::buffer::{Buffer, sized};
use crate::error::raise;

/// A message in progress, from `Key.start`. It works like a `hashlib` object, except that taking
/// its tag ends it: the tags of a message and of a longer one would share a nonce.
///
/// Threads may share it. Each `update` is added whole.
#[pyclass(frozen, module = "unimac")]
pub struct Stream {
    algorithm: Algorithm,
    state: Mutex<State>,
}

struct State {
    stream: unimac::Stream<Arc<Key>>,
    ended: bool,
}

impl Stream {
    pub fn new(key: &Arc<Key>, nonce: &[u8]) -> PyResult<Self> {
        let stream = unimac::Stream::new(key.clone(), nonce).map_err(raise)?;
        Ok(Self { algorithm: key.algorithm(), state: Mutex::new(State { stream, ended: false }) })
    }

    /// Lets go of the GIL if it has to wait, since the holder of the lock may be waiting for that.
    fn lock(&self, py: Python<'_>) -> MutexGuard<'_, State> {
        self.state.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the message, and gives a copy of it to consume, so that it can be asked again.
    fn end(&self, py: Python<'_>) -> unimac::Stream<Arc<Key>> {
        let mut state = self.lock(py);
        state.ended = true;
        state.stream.duplicate()
    }

    fn finish(&self, py: Python<'_>) -> Tag {
        self.end(py).finish()
    }
}

#[pymethods]
impl Stream {
    /// Adds to the message. How it is cut into pieces does not change its tag.
    fn update(&self, py: Python<'_>, data: Buffer<'_>) -> PyResult<()> {
        let (State { stream, ended }, data) = (&mut *self.lock(py), &*data);
        if *ended {
            return Err(PyValueError::new_err(
                "the message has ended; start another, with a new nonce",
            ));
        }
        sized(py, data.len(), || stream.update(data));
        Ok(())
    }

    /// Ends the message, and returns its tag.
    fn digest<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.finish(py))
    }

    /// Ends the message, and returns its tag in lower-case hex.
    fn hexdigest(&self, py: Python<'_>) -> String {
        self.finish(py).to_string()
    }

    /// Ends the message, and checks its tag as `Key.verify` does.
    fn verify(&self, py: Python<'_>, tag: Buffer<'_>) -> PyResult<()> {
        self.end(py).verify(&tag).map_err(raise)
    }

    /// A copy of the message so far, with the same nonce. To release the tags of two different
    /// continuations is to use that nonce twice.
    fn copy(&self, py: Python<'_>) -> Self {
        let State { stream, ended } = &*self.lock(py);
        let state = State { stream: stream.duplicate(), ended: *ended };
        Self { algorithm: self.algorithm, state: Mutex::new(state) }
    }

    /// The algorithm's name.
    #[getter]
    fn name(&self) -> &'static str {
        self.algorithm.name()
    }

    /// The length in bytes of the tag.
    #[getter]
    fn digest_size(&self) -> usize {
        self.algorithm.tag_len()
    }

    fn __repr__(&self) -> String {
        format!("<unimac.Stream of {}>", self.algorithm)
    }
}
