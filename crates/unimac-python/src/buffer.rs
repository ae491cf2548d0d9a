//! Using any contiguous buffer where it lies.

use std::ffi::c_int;
use std::ops::Deref;
use std::slice;

use pyo3::exceptions::PyValueError;
use pyo3::ffi;
use pyo3::marker::Ungil;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::wrong_type;

/// From this many bytes on, other threads run during a call. Below it the call takes a few
/// microseconds, whereas winning the GIL back from a busy thread takes five milliseconds.
const LARGE: usize = 64 << 10;

/// Runs `work` on `len` bytes, without the GIL if they are many.
#[inline]
pub fn sized<T: Ungil>(py: Python<'_>, len: usize, work: impl Ungil + FnOnce() -> T) -> T {
    if len < LARGE { work() } else { py.detach(work) }
}

/// A bytes-like argument.
pub enum Buffer<'a> {
    /// The common case, which needs no call into the interpreter.
    Bytes(&'a [u8]),
    Exported(View<'a>),
}

/// PyO3's own view asks for strides, which `ctypes` arrays and scalars do not give. This one asks,
/// as `hashlib` does, for plain bytes in C order.
pub struct View<'py> {
    /// Boxed, since an exporter may point into it.
    raw: Box<ffi::Py_buffer>,
    _attached: Python<'py>,
}

impl<'py> View<'py> {
    fn new(object: &Bound<'py, PyAny>, flags: c_int) -> PyResult<Self> {
        let py = object.py();
        let mut raw = Box::new(ffi::Py_buffer::new());
        // SAFETY: the thread is attached, and both pointers are live.
        if unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut *raw, flags) } == 0 {
            return Ok(Self { raw, _attached: py });
        }
        let refusal = PyErr::fetch(py);
        // SAFETY: likewise.
        Err(match unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) } {
            0 => wrong_type(object, "a bytes-like object"),
            _ if flags == ffi::PyBUF_WRITABLE => PyValueError::new_err(format!(
                "expected a writable, contiguous buffer such as a bytearray: {}",
                refusal.value(py)
            )),
            _ => PyValueError::new_err(format!("cannot use the buffer: {}", refusal.value(py))),
        })
    }
}

impl Drop for View<'_> {
    fn drop(&mut self) {
        // SAFETY: the view was filled, is released once, and cannot leave its attached thread.
        unsafe { ffi::PyBuffer_Release(&mut *self.raw) }
    }
}

impl<'a, 'py: 'a> FromPyObject<'a, 'py> for Buffer<'a> {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        if object.is_exact_instance_of::<PyBytes>() {
            return Ok(Self::Bytes(object.extract()?));
        }
        View::new(&object, ffi::PyBUF_SIMPLE).map(Self::Exported)
    }
}

impl Deref for Buffer<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Exported(View { raw, .. }) if raw.len <= 0 => &[],
            // SAFETY: while the view is held, the exporter neither frees nor resizes these bytes.
            // Python has no way to stop another thread writing to them, which is the caller's race,
            // as with `hashlib`. No branch or address here depends on them, so it spoils only the
            // result.
            Self::Exported(View { raw, .. }) => unsafe {
                slice::from_raw_parts(raw.buf.cast(), raw.len.cast_unsigned())
            },
        }
    }
}

/// A bytes-like argument that is changed in place.
pub struct BufferMut<'py>(View<'py>);

impl<'py> FromPyObject<'_, 'py> for BufferMut<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        View::new(&object, ffi::PyBUF_WRITABLE).map(Self)
    }
}

impl BufferMut<'_> {
    /// Its bytes, unless they overlap `other`, the call's one other buffer.
    pub fn apart_from(&mut self, other: &[u8]) -> PyResult<&mut [u8]> {
        let (start, other) = (self.0.raw.buf.cast::<u8>(), other.as_ptr_range());
        let Ok(len @ 1..) = usize::try_from(self.0.raw.len) else { return Ok(&mut []) };
        if start.addr().max(other.start.addr()) < (start.addr() + len).min(other.end.addr()) {
            return Err(PyValueError::new_err("the tweak overlaps the data"));
        }
        // SAFETY: as for `Buffer`. The view is writable, and this call has no other to these bytes.
        Ok(unsafe { slice::from_raw_parts_mut(start, len) })
    }
}
