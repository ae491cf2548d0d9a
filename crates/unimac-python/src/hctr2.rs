//! The wide-block cipher.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use unimac::Error;

use crate::argument::Argument;
use crate::buffer::{Buffer, BufferMut, sized};
use crate::error::raise;

/// A cipher whose output is as long as its input. It takes an AES key of 16, 24 or 32 bytes.
///
/// It does not authenticate: a changed ciphertext decrypts to noise, and nothing says so. Its
/// security ends at the birthday bound, where a collision gives away its hash key: stay far below
/// 2^64 blocks of 16 bytes under one key.
#[pyclass(frozen, module = "unimac")]
pub struct Hctr2(Box<unimac::Hctr2>);

type OneMessage = fn(&unimac::Hctr2, &mut [u8], &[u8]) -> Result<(), Error>;
type Sectors = fn(&unimac::Hctr2, &mut [u8], usize, u64) -> Result<(), Error>;

const NO_TWEAK: Buffer<'static> = Buffer::Bytes(b"");

impl Hctr2 {
    fn copied<'py>(
        &self,
        py: Python<'py>,
        call: OneMessage,
        data: &[u8],
        tweak: &[u8],
    ) -> PyResult<Bound<'py, PyBytes>> {
        PyBytes::new_with(py, data.len(), |out| {
            let work = || {
                out.copy_from_slice(data);
                call(&self.0, out, tweak)
            };
            sized(py, data.len(), work).map_err(raise)
        })
    }

    fn in_place(
        &self,
        py: Python<'_>,
        call: OneMessage,
        mut data: BufferMut<'_>,
        tweak: &[u8],
    ) -> PyResult<()> {
        let data = data.apart_from(tweak)?;
        sized(py, data.len(), || call(&self.0, data, tweak)).map_err(raise)
    }

    fn sectors(
        &self,
        py: Python<'_>,
        call: Sectors,
        mut data: BufferMut<'_>,
        len: Argument<i128>,
        first: Argument<i128>,
    ) -> PyResult<()> {
        let (len, first) = (len.unsigned("sector length")?, first.unsigned("sector number")?);
        let data = data.bytes();
        sized(py, data.len(), || call(&self.0, data, len, first)).map_err(raise)
    }
}

#[pymethods]
impl Hctr2 {
    #[new]
    fn new(key: Buffer<'_>) -> PyResult<Self> {
        Ok(Self(Box::new(unimac::Hctr2::new(&key).map_err(raise)?)))
    }

    /// The ciphertext of 16 bytes or more, under a tweak of any length. `data` is left as it is.
    #[pyo3(signature = (data, tweak = NO_TWEAK), text_signature = "($self, data, tweak=b'')")]
    fn encrypt<'py>(
        &self,
        py: Python<'py>,
        data: Buffer<'_>,
        tweak: Buffer<'_>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        self.copied(py, unimac::Hctr2::encrypt, &data, &tweak)
    }

    /// Undoes `encrypt`.
    #[pyo3(signature = (data, tweak = NO_TWEAK), text_signature = "($self, data, tweak=b'')")]
    fn decrypt<'py>(
        &self,
        py: Python<'py>,
        data: Buffer<'_>,
        tweak: Buffer<'_>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        self.copied(py, unimac::Hctr2::decrypt, &data, &tweak)
    }

    /// `encrypt`, over a writable buffer. After an error, it is untouched.
    #[pyo3(signature = (data, tweak = NO_TWEAK), text_signature = "($self, data, tweak=b'')")]
    fn encrypt_in_place(
        &self,
        py: Python<'_>,
        data: BufferMut<'_>,
        tweak: Buffer<'_>,
    ) -> PyResult<()> {
        self.in_place(py, unimac::Hctr2::encrypt, data, &tweak)
    }

    /// Undoes `encrypt_in_place`.
    #[pyo3(signature = (data, tweak = NO_TWEAK), text_signature = "($self, data, tweak=b'')")]
    fn decrypt_in_place(
        &self,
        py: Python<'_>,
        data: BufferMut<'_>,
        tweak: Buffer<'_>,
    ) -> PyResult<()> {
        self.in_place(py, unimac::Hctr2::decrypt, data, &tweak)
    }

    /// Encrypts a whole number of sectors. The tweak of each is its number, as 32 little-endian
    /// bytes.
    #[pyo3(signature = (data, *, sector_len, first_sector))]
    fn encrypt_sectors_in_place(
        &self,
        py: Python<'_>,
        data: BufferMut<'_>,
        sector_len: Argument<i128>,
        first_sector: Argument<i128>,
    ) -> PyResult<()> {
        self.sectors(py, unimac::Hctr2::encrypt_sectors, data, sector_len, first_sector)
    }

    /// Undoes `encrypt_sectors_in_place`.
    #[pyo3(signature = (data, *, sector_len, first_sector))]
    fn decrypt_sectors_in_place(
        &self,
        py: Python<'_>,
        data: BufferMut<'_>,
        sector_len: Argument<i128>,
        first_sector: Argument<i128>,
    ) -> PyResult<()> {
        self.sectors(py, unimac::Hctr2::decrypt_sectors, data, sector_len, first_sector)
    }
}
