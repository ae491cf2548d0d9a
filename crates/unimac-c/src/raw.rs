//! From C's pointers to Rust's references. What can be checked is an error; the rest is the
//! header's promise: a pointer that is not null is valid, for as many bytes as its length says.

use std::ffi::{CStr, c_char};
use std::ptr::{self, NonNull};

use crate::status::{Failure, Result};

/// A pointer and a length that could be a slice. Null is allowed with length 0.
#[inline(always)]
pub fn span(data: *const u8, len: usize) -> Result<NonNull<[u8]>> {
    let start = match NonNull::new(data.cast_mut()) {
        _ if isize::try_from(len).is_err() => return Err(Failure::LENGTH),
        Some(start) => start,
        None if len == 0 => NonNull::dangling(),
        None => return Err(Failure::NULL),
    };
    Ok(NonNull::slice_from_raw_parts(start, len))
}

/// # Safety
/// `data` is null, or has `len` bytes that nothing writes during `'a`.
#[inline(always)]
pub unsafe fn bytes<'a>(data: *const u8, len: usize) -> Result<&'a [u8]> {
    // SAFETY: `span` rules out null and impossible lengths; the caller vouches for the rest.
    Ok(unsafe { span(data, len)?.as_ref() })
}

/// # Safety
/// `data` is null, or has `len` bytes that nothing else uses during `'a`.
pub unsafe fn bytes_mut<'a>(data: *mut u8, len: usize) -> Result<&'a mut [u8]> {
    // SAFETY: as in `bytes`.
    Ok(unsafe { span(data, len)?.as_mut() })
}

/// A buffer to change, and another to read meanwhile.
///
/// # Safety
/// As [`bytes_mut`] and [`bytes`], except that the two are checked against each other.
pub unsafe fn disjoint<'a>(
    data: *mut u8,
    len: usize,
    other: *const u8,
    other_len: usize,
) -> Result<(&'a mut [u8], &'a [u8])> {
    let (mut data, other) = (span(data, len)?, span(other, other_len)?);
    let (a, b) = (data.addr().get(), other.addr().get());
    if a.max(b) < a.saturating_add(len).min(b.saturating_add(other_len)) {
        return Err(Failure::OVERLAP);
    }
    // SAFETY: they share no byte, and the caller vouches for the rest.
    Ok(unsafe { (data.as_mut(), other.as_ref()) })
}

/// Writes a whole tag or nonce. No reference to `out` is made, so it may be uninitialised, or
/// overlap an input that has been read.
///
/// # Safety
/// `out` is writable.
#[inline(always)]
pub unsafe fn write(out: NonNull<[u8]>, value: &[u8]) -> Result {
    if out.len() != value.len() {
        return Err(Failure::TAG_LENGTH);
    }
    // SAFETY: `len` is the length of both, and `value` is the library's own memory.
    let copy = |len| unsafe { ptr::copy_nonoverlapping(value.as_ptr(), out.as_ptr().cast(), len) };
    // A constant length makes one move of what would be a call.
    match value.len() {
        8 => copy(8),
        16 => copy(16),
        len => copy(len),
    }
    Ok(())
}

/// # Safety
/// `name` is null, or ends in a NUL and does not change during `'a`.
pub unsafe fn name<'a>(name: *const c_char) -> Result<&'a str> {
    if name.is_null() {
        return Err(Failure::NULL);
    }
    // SAFETY: it is not null, so it is a string.
    unsafe { CStr::from_ptr(name) }.to_str().map_err(|_| Failure::ALGORITHM)
}

/// The `T **out` of a constructor. A box has the layout of a pointer, and `None` that of null.
pub type Out<'a, T> = Option<&'a mut std::mem::MaybeUninit<Option<Box<T>>>>;

/// Stores a new object in `out`, or null if it cannot be made.
pub fn construct<T>(out: Out<'_, T>, make: impl FnOnce() -> Result<T>) -> Result {
    let out = out.ok_or(Failure::NULL)?.write(None);
    *out = Some(Box::new(make()?));
    Ok(())
}
