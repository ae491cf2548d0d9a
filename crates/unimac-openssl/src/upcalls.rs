//! The way back into libcrypto: its error queue, from provider-base(7).

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::transmute;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::abi::{Dispatch, id};
use crate::error::Error;

/// It is valid while the provider is loaded, which every context of ours ensures by holding a
/// reference to its `EVP_MAC`.
#[derive(Clone, Copy)]
pub struct Core {
    handle: *const c_void,
    new_error: NewError,
    set_error: SetError,
}

type NewError = unsafe extern "C" fn(*const c_void);
/// The last argument is a `va_list`.
type SetError = unsafe extern "C" fn(*const c_void, u32, *const c_char, *mut [u64; 4]);

impl Core {
    /// # Safety
    /// The arguments are those that OpenSSL gave `OSSL_provider_init`.
    pub unsafe fn new(handle: *const c_void, upcalls: *const Dispatch) -> Option<Self> {
        // SAFETY: OpenSSL terminates its table, and these are the types that
        // <openssl/core_dispatch.h> gives those numbers.
        unsafe {
            let find = |id| Dispatch::find(upcalls, id);
            Some(Self {
                handle,
                new_error: transmute::<*const c_void, NewError>(find(id::CORE_NEW_ERROR)?),
                set_error: transmute::<*const c_void, SetError>(find(id::CORE_VSET_ERROR)?),
            })
        }
    }

    /// Runs the body of a function that returns 1 on success, and lets no panic out.
    #[inline(always)]
    pub fn guard(&self, body: impl FnOnce() -> Result<(), Error>) -> c_int {
        let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Error::Internal));
        result.map_err(|error| self.raise(&error)).is_ok().into()
    }

    #[cold]
    fn raise(&self, error: &Error) {
        let format = CString::new(error.to_string().replace('%', "%%")).unwrap_or_default();
        // SAFETY: stable Rust cannot make a `va_list`, but this format takes nothing from it. On
        // x86, ARM, POWER, RISC-V and s390x one is passed as a single pointer, to at most 32 bytes
        // that the callee may copy.
        unsafe {
            (self.new_error)(self.handle);
            (self.set_error)(self.handle, error.reason() as u32, format.as_ptr(), &mut [0; 4]);
        }
    }
}
