//! Using any contiguous buffer where it lies.

use std::ffi::{CStr, c_int};
use std::ops::Deref;
use std::slice;

use pyo3::exceptions::PyValueError;
use pyo3::ffi;
use pyo3::marker::Ungil;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::argument::{ArgumentTypeError, wrong_type};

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
    /// Refuses a buffer of Python objects: its bytes are pointers, which mean nothing to a tag and
    /// crash the interpreter once they are overwritten.
    fn new(object: &Bound<'py, PyAny>, flags: c_int) -> PyResult<Self> {
        let (view, holds_objects) =
            match Self::get(object, flags | ffi::PyBUF_ND | ffi::PyBUF_FORMAT) {
                Ok(view) => {
                    let holds_objects = names_an_object(view.format());
                    (view, holds_objects)
                }
                // NumPy has no format for some of its types, such as dates, and gives only their bytes.
                Err(_) => {
                    let view =
                        Self::get(object, flags).map_err(|why| refusal(object, flags, &why))?;
                    let answer =
                        object.getattr("dtype").and_then(|dtype| dtype.getattr("hasobject"));
                    (view, answer.map_or(Ok(false), |answer| answer.is_truthy())?)
                }
            };
        if holds_objects {
            let why = "the buffer holds Python objects, so its bytes are only their addresses";
            return Err(ArgumentTypeError::new_err(why));
        }
        Ok(view)
    }

    fn get(object: &Bound<'py, PyAny>, flags: c_int) -> PyResult<Self> {
        let mut raw = Box::new(ffi::Py_buffer::new());
        // SAFETY: the thread is attached, and both pointers are live.
        match unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut *raw, flags) } {
            0 => Ok(Self { raw, _attached: object.py() }),
            _ => Err(PyErr::fetch(object.py())),
        }
    }

    fn format(&self) -> &[u8] {
        if self.raw.format.is_null() {
            return b"B";
        }
        // SAFETY: a format is a C string, which lasts as long as its view.
        unsafe { CStr::from_ptr(self.raw.format) }.to_bytes()
    }
}

/// In a format of PEP 3118, `O` is an object at any depth, unless it is in a field's `:name:`.
fn names_an_object(format: &[u8]) -> bool {
    format.split(|&byte| byte == b':').step_by(2).any(|codes| codes.contains(&b'O'))
}

#[cold]
fn refusal(object: &Bound<'_, PyAny>, flags: c_int, why: &PyErr) -> PyErr {
    let why = why.value(object.py());
    // SAFETY: the thread is attached, and the object is live.
    match unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) } {
        0 => wrong_type(object, "a bytes-like object"),
        _ if flags == ffi::PyBUF_WRITABLE => PyValueError::new_err(format!(
            "expected a writable, contiguous buffer such as a bytearray: {why}"
        )),
        _ => PyValueError::new_err(format!("cannot use the buffer: {why}")),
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
    /// Its bytes, in a call that has no other buffer.
    pub fn bytes(&mut self) -> &mut [u8] {
        let Ok(len @ 1..) = usize::try_from(self.0.raw.len) else { return &mut [] };
        // SAFETY: as for `Buffer`. The view is writable, and this call has no other to these bytes.
        unsafe { slice::from_raw_parts_mut(self.0.raw.buf.cast(), len) }
    }

    /// Its bytes, unless they overlap `other`, the call's one other buffer.
    pub fn apart_from(&mut self, other: &[u8]) -> PyResult<&mut [u8]> {
        let (start, other) = (self.0.raw.buf.addr(), other.as_ptr_range());
        let end = start + self.0.raw.len.max(0).cast_unsigned();
        if start.max(other.start.addr()) < end.min(other.end.addr()) {
            return Err(PyValueError::new_err("the tweak overlaps the data"));
        }
        Ok(self.bytes())
    }
}
