//! What the library says of itself.

use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use unimac::Backend;

#[unsafe(no_mangle)]
extern "C" fn unimac_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
extern "C" fn unimac_backend() -> *const c_char {
    static NAME: LazyLock<Option<CString>> =
        LazyLock::new(|| CString::new(Backend::selected().ok()?.name()).ok());
    NAME.as_ref().map_or(std::ptr::null(), |name| name.as_ptr())
}
