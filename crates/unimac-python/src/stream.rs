//! Messages that arrive in parts.

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use rayon::{ThreadBuilder, ThreadPoolBuilder};
use unimac::{Algorithm, Key, SharedNonce, Tag};

use crate::argument::Argument;
use crate::buffer::{Buffer, sized};
use crate::error::raise;
use crate::fork::Lock;

/// A thread takes about as long to start as the fastest MACs take for this many bytes.
const LEAST_SHARE: usize = 2 << 20;

/// A message in progress, from `Key.start`. It works like a `hashlib` object, except that taking
/// its tag ends it: the tags of a message and of a longer one would share a nonce.
///
/// Threads may share it. Each `update` is added whole.
#[pyclass(frozen, module = "unimac")]
pub struct Stream {
    algorithm: Algorithm,
    state: Lock<State>,
}

struct State {
    stream: unimac::Stream<Arc<Key>>,
    ended: bool,
    /// Once it has been copied.
    nonce: Option<SharedNonce>,
}

impl State {
    fn open(&mut self) -> PyResult<&mut unimac::Stream<Arc<Key>>> {
        let why = "the message has ended; start another, with a new nonce";
        if self.ended { Err(PyValueError::new_err(why)) } else { Ok(&mut self.stream) }
    }
}

impl Stream {
    pub fn new(key: &Arc<Key>, nonce: &[u8]) -> PyResult<Self> {
        let stream = unimac::Stream::new(key.clone(), nonce).map_err(raise)?;
        let state = Lock::new(State { stream, ended: false, nonce: None });
        Ok(Self { algorithm: key.algorithm(), state })
    }

    /// Ends the message, and gives its tag unless that would repeat a nonce.
    fn tag(&self, py: Python<'_>) -> PyResult<Tag> {
        let mut state = self.state.lock(py)?;
        state.ended = true;
        let tag = state.stream.duplicate().finish();
        let why = "a copy of this stream has tagged another message with the same nonce; start each \
                   message with a new nonce";
        let is_allowed =
            state.nonce.as_ref().is_none_or(|nonce| nonce.allows(self.algorithm, &tag));
        if is_allowed { Ok(tag) } else { Err(PyValueError::new_err(why)) }
    }
}

#[pymethods]
impl Stream {
    /// Adds to the message. How it is cut into parts does not change its tag.
    fn update(&self, py: Python<'_>, data: Buffer<'_>) -> PyResult<()> {
        let mut state = self.state.lock(py)?;
        let (stream, data) = (state.open()?, &*data);
        sized(py, data.len(), || stream.update(data));
        Ok(())
    }

    /// `update`, on up to `threads` threads, or one for each core. The tag is the same. It uses one
    /// thread if the data is short, or if the algorithm cannot be shared out.
    #[pyo3(signature = (data, *, threads = None))]
    fn update_parallel(
        &self,
        py: Python<'_>,
        data: Buffer<'_>,
        threads: Option<Argument<NonZero<usize>>>,
    ) -> PyResult<()> {
        let mut state = self.state.lock(py)?;
        let (stream, data) = (state.open()?, &*data);
        sized(py, data.len(), || {
            let shares = if stream.is_parallel() { data.len() / LEAST_SHARE } else { 1 };
            let cores = || thread::available_parallelism().map_or(1, NonZero::get);
            let threads = match shares {
                0 | 1 => 1,
                _ => shares.min(threads.map_or_else(cores, |threads| threads.0.get())),
            };
            if threads == 1 {
                stream.update(data);
                return Ok(());
            }
            // A pool that outlived the call would have no threads in the child of a `fork`.
            let pool = ThreadPoolBuilder::new().num_threads(threads);
            pool.build_scoped(ThreadBuilder::run, |pool| {
                pool.install(|| stream.update_parallel(data))
            })
        })
        .map_err(|error| PyOSError::new_err(format!("cannot start a thread: {error}")))
    }

    /// Ends the message, and returns its tag.
    fn digest<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.tag(py)?))
    }

    /// Ends the message, and returns its tag in lower-case hex.
    fn hexdigest(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.tag(py)?.to_string())
    }

    /// Ends the message, and checks its tag as `Key.verify` does.
    fn verify(&self, py: Python<'_>, tag: Buffer<'_>) -> PyResult<()> {
        let mut state = self.state.lock(py)?;
        state.ended = true;
        state.stream.duplicate().verify(&tag).map_err(raise)
    }

    /// A copy of the message so far, with the same nonce. Where a repeated nonce does harm, the
    /// copies give only one tag between them: `digest` raises `ValueError` for another message.
    fn copy(&self, py: Python<'_>) -> PyResult<Self> {
        let State { stream, ended, nonce } = &mut *self.state.lock(py)?;
        let nonce = Some(nonce.get_or_insert_default().clone());
        let state = State { stream: stream.duplicate(), ended: *ended, nonce };
        Ok(Self { algorithm: self.algorithm, state: Lock::new(state) })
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
