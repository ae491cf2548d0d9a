//! Packets that cannot be forged, reflected or replayed.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use unimac::Key;
use unimac::channel::Role;

use crate::algorithm::Algorithm;
use crate::argument::Argument;
use crate::buffer::{Buffer, sized};
use crate::error::raise;
use crate::fork::Lock;

/// One end of a channel: its sender and its receiver. It does not encrypt, or agree on keys.
///
/// Both ends give the same algorithm, the same `secret` of 16 random bytes or more, and the same
/// `session` of 16 bytes or more. One has the `role` "initiator", and the other "responder".
///
/// The session is public, and must be new each time that either end starts. The usual way: each
/// end sends 16 random bytes, and the session is the initiator's followed by the responder's.
#[pyfunction]
pub fn channel(
    algorithm: Algorithm,
    secret: Buffer<'_>,
    session: Buffer<'_>,
    role: Argument<&str>,
) -> PyResult<(Sender, Receiver)> {
    let role = match role.0 {
        "initiator" => Role::Initiator,
        "responder" => Role::Responder,
        _ => return Err(PyValueError::new_err("the role must be 'initiator' or 'responder'")),
    };
    let (sender, receiver) =
        unimac::channel::with_algorithm(algorithm.0, &secret, &session, role).map_err(raise)?;
    let overhead = sender.overhead();
    let sender = Sender { sender: Box::new(Lock::new(sender)), overhead };
    Ok((sender, Receiver(Box::new(Lock::new(receiver)))))
}

/// The half of a `channel` that makes packets. Threads may share it.
///
/// A second one would repeat nonces. So it cannot be copied or pickled, and it raises `ValueError`
/// in the child of a `fork`.
#[pyclass(frozen, module = "unimac")]
pub struct Sender {
    sender: Box<Lock<unimac::channel::Sender<Key>>>,
    /// How many bytes longer a packet is than its payload.
    #[pyo3(get)]
    overhead: usize,
}

#[pymethods]
impl Sender {
    /// The next packet: a counter, the payload and a tag.
    fn wrap<'py>(&self, py: Python<'py>, payload: Buffer<'_>) -> PyResult<Bound<'py, PyBytes>> {
        let payload = &*payload;
        PyBytes::new_with(py, payload.len() + self.overhead, |packet| {
            let sender = &mut *self.sender.lock(py)?;
            sized(py, payload.len(), || sender.wrap(payload, packet).map(drop)).map_err(raise)
        })
    }

    fn __reduce__(&self) -> PyResult<()> {
        Err(PyTypeError::new_err("cannot copy or pickle a sender: two would repeat nonces"))
    }
}

/// The half of a `channel` that checks packets. Threads may share it.
///
/// A second one would take each packet again. So it cannot be copied or pickled, and it raises
/// `ValueError` in the child of a `fork`.
#[pyclass(frozen, module = "unimac")]
pub struct Receiver(Box<Lock<unimac::channel::Receiver<Key>>>);

#[pymethods]
impl Receiver {
    /// The payload of a packet. Packets may be lost, or come out of order.
    ///
    /// One that is forged, reflected or of another session raises `MismatchError`. So do its
    /// subclasses: `ReplayedError` if it has been taken before, and `StaleError` if it is 2,048 or
    /// more behind the newest. A packet that is refused changes nothing, so drop it and go on.
    fn unwrap<'py>(&self, py: Python<'py>, packet: Buffer<'_>) -> PyResult<Bound<'py, PyBytes>> {
        let packet = &*packet;
        let payload = {
            let receiver = &mut *self.0.lock(py)?;
            sized(py, packet.len(), || receiver.unwrap(packet))
        };
        Ok(PyBytes::new(py, payload.map_err(raise)?))
    }

    fn __reduce__(&self) -> PyResult<()> {
        Err(PyTypeError::new_err("cannot copy or pickle a receiver: two would take a packet twice"))
    }
}
