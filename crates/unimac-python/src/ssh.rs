//! UMAC for SSH packets. `python/unimac/ssh.py` exports this.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use unimac::{Error, ssh};

use crate::argument::Argument;
use crate::buffer::{Buffer, sized};
use crate::error::raise;
use crate::fork::Lock;

/// The MAC of one direction of a connection, from one key exchange to the next. It takes one of
/// `NAMES`, and a key of `KEY_LEN` bytes.
#[pyclass(frozen, module = "unimac.ssh")]
pub struct PacketMac(Box<Lock<ssh::PacketMac>>);

#[pymethods]
impl PacketMac {
    #[new]
    fn new(name: Argument<&str>, key: Buffer<'_>) -> PyResult<Self> {
        let Argument(name) = name;
        let mac = ssh::PacketMac::new(name, &key).map_err(|error| match error {
            Error::UnknownAlgorithm => PyValueError::new_err(format!(
                "unknown MAC {name:?}; there are {}",
                ssh::NAMES.join(", ")
            )),
            _ => raise(error),
        })?;
        Ok(Self(Box::new(Lock::new(mac))))
    }

    /// The length of a tag in bytes.
    #[getter]
    fn tag_len(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.0.lock(py)?.tag_len())
    }

    /// If so, a packet is its clear length field and then its ciphertext. If not, it is the
    /// unencrypted packet, from its length field through its padding.
    #[getter]
    fn is_encrypt_then_mac(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.0.lock(py)?.is_encrypt_then_mac())
    }

    /// The tag of a packet, which does not include its sequence number. That number is the nonce:
    /// it may wrap to 0, but one that repeats or goes back raises `ValueError`.
    fn tag<'py>(
        &self,
        py: Python<'py>,
        sequence: Argument<i128>,
        packet: Buffer<'_>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let (sequence, packet) = (sequence.unsigned("sequence number")?, &*packet);
        let tag = {
            let mac = &mut *self.0.lock(py)?;
            sized(py, packet.len(), || mac.tag(sequence, &[packet]))
        };
        Ok(PyBytes::new(py, &tag.map_err(raise)?))
    }

    /// Raises `MismatchError` unless the tag is right for the number that the receiver has counted to.
    fn verify(
        &self,
        py: Python<'_>,
        sequence: Argument<i128>,
        packet: Buffer<'_>,
        tag: Buffer<'_>,
    ) -> PyResult<()> {
        let (sequence, packet, tag, mac) =
            (sequence.unsigned("sequence number")?, &*packet, &*tag, &*self.0.lock(py)?);
        sized(py, packet.len(), || mac.verify(sequence, &[packet], tag)).map_err(raise)
    }
}
