//! `OSSL_PARAM`, as OSSL_PARAM(3) describes it.

use std::ffi::{CStr, c_char, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::slice;

use crate::error::Error;

const INTEGER: c_uint = 1;
pub const UNSIGNED_INTEGER: c_uint = 2;
pub const UTF8_STRING: c_uint = 4;
pub const OCTET_STRING: c_uint = 5;
pub const UTF8_PTR: c_uint = 6;

/// Its methods are safe because a `&Param` from OpenSSL is taken to be well formed: `key` is a
/// string, and `data` is null or has `data_size` bytes.
#[repr(C)]
pub struct Param {
    key: *const c_char,
    data_type: c_uint,
    data: *mut c_void,
    data_size: usize,
    return_size: usize,
}

/// # Safety
/// `array` is null, or is well formed and terminated, and does not change during `'a`.
pub unsafe fn each<'a>(array: *const Param) -> impl Iterator<Item = &'a Param> {
    // SAFETY: no element is read after the terminator.
    (0..).map_while(move |i| unsafe { array.wrapping_add(i).as_ref() }.filter(|p| !p.key.is_null()))
}

/// # Safety
/// As [`each`], and the array and its data are writable.
pub unsafe fn each_mut<'a>(array: *mut Param) -> impl Iterator<Item = &'a mut Param> {
    // SAFETY: no element is read after the terminator, and each is handed out once.
    (0..).map_while(move |i| unsafe { array.wrapping_add(i).as_mut() }.filter(|p| !p.key.is_null()))
}

/// # Safety
/// `data` is null, or has `len` bytes that do not change during `'a`.
pub unsafe fn bytes<'a>(data: *const u8, len: usize) -> Result<&'a [u8], Error> {
    match len {
        0 => Ok(&[]),
        _ if data.is_null() || isize::try_from(len).is_err() => Err(Error::Buffer),
        // SAFETY: it is not null, so the caller vouches for it.
        _ => Ok(unsafe { slice::from_raw_parts(data, len) }),
    }
}

impl Param {
    pub const END: Self =
        Self { key: null(), data_type: 0, data: null_mut(), data_size: 0, return_size: 0 };

    /// An entry in a list of the parameters that can be set or got.
    pub const fn descriptor(key: &'static CStr, data_type: c_uint) -> Self {
        let data_size = if data_type == UNSIGNED_INTEGER { size_of::<usize>() } else { 0 };
        Self { key: key.as_ptr(), data_type, data_size, ..Self::END }
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        // SAFETY: only the terminator has no key, and `each` never yields it.
        unsafe { CStr::from_ptr(self.key) }.to_bytes()
    }

    /// The bytes of a string of either type.
    pub fn get(&self, data_type: c_uint) -> Result<&[u8], Error> {
        if self.data_type != data_type {
            return Err(self.malformed());
        }
        if data_type == UTF8_STRING && self.data_size == 0 && !self.data.is_null() {
            // SAFETY: text of size 0 ends in a NUL. The default provider relies on that too.
            return Ok(unsafe { CStr::from_ptr(self.data.cast()) }.to_bytes());
        }
        // SAFETY: `data` is null or has `data_size` bytes.
        unsafe { bytes(self.data.cast(), self.data_size) }
    }

    /// Answers a request for an integer of any width, signed or not.
    pub fn set_integer(&mut self, value: usize) -> Result<(), Error> {
        // Every answer that this provider gives fits one signed byte.
        let (INTEGER | UNSIGNED_INTEGER, Ok(value)) = (self.data_type, i8::try_from(value)) else {
            return Err(self.malformed());
        };
        self.return_size = size_of::<usize>();
        if !self.data.is_null() {
            let last = self.data_size.checked_sub(1).ok_or_else(|| self.malformed())?;
            let lowest = if cfg!(target_endian = "big") { last } else { 0 };
            // SAFETY: both writes are within `data_size` bytes.
            unsafe {
                self.data.cast::<i8>().write_bytes(0, self.data_size);
                self.data.cast::<i8>().add(lowest).write(value);
            }
            self.return_size = self.data_size;
        }
        Ok(())
    }

    pub fn set_text(&mut self, text: &'static CStr) -> Result<(), Error> {
        if self.data_type != UTF8_PTR {
            return Err(self.malformed());
        }
        self.return_size = text.count_bytes();
        if !self.data.is_null() {
            // SAFETY: for this type, `data` points to a pointer whatever `data_size` says.
            unsafe { self.data.cast::<*const c_char>().write_unaligned(text.as_ptr()) };
        }
        Ok(())
    }

    fn malformed(&self) -> Error {
        Error::Parameter(String::from_utf8_lossy(self.name()).into())
    }
}
