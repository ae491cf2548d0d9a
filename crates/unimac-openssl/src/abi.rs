//! The tables of `<openssl/core.h>`, and the numbers of `<openssl/core_dispatch.h>`.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::null;

pub const OP_MAC: c_int = 3;

/// `OSSL_FUNC_*`.
pub mod id {
    use std::ffi::c_int;

    pub const CORE_NEW_ERROR: c_int = 5;
    pub const CORE_VSET_ERROR: c_int = 7;

    pub const PROVIDER_TEARDOWN: c_int = 1024;
    pub const PROVIDER_GETTABLE_PARAMS: c_int = 1025;
    pub const PROVIDER_GET_PARAMS: c_int = 1026;
    pub const PROVIDER_QUERY_OPERATION: c_int = 1027;
    pub const PROVIDER_GET_REASON_STRINGS: c_int = 1029;

    pub const MAC_NEWCTX: c_int = 1;
    pub const MAC_DUPCTX: c_int = 2;
    pub const MAC_FREECTX: c_int = 3;
    pub const MAC_INIT: c_int = 4;
    pub const MAC_UPDATE: c_int = 5;
    pub const MAC_FINAL: c_int = 6;
    pub const MAC_GET_PARAMS: c_int = 7;
    pub const MAC_GET_CTX_PARAMS: c_int = 8;
    pub const MAC_SET_CTX_PARAMS: c_int = 9;
    pub const MAC_GETTABLE_PARAMS: c_int = 10;
    pub const MAC_GETTABLE_CTX_PARAMS: c_int = 11;
    pub const MAC_SETTABLE_CTX_PARAMS: c_int = 12;
}

/// `OSSL_DISPATCH`: a function, and the number that tells its type.
#[repr(C)]
pub struct Dispatch(pub c_int, pub *const c_void);

impl Dispatch {
    pub const END: Self = Self(0, null());

    /// # Safety
    /// `table` ends with [`Self::END`].
    pub unsafe fn find(table: *const Self, id: c_int) -> Option<*const c_void> {
        // SAFETY: no entry is read after the last.
        let entries = (0..).map(|i| unsafe { &*table.add(i) }).take_while(|entry| entry.0 != 0);
        entries.filter(|entry| entry.0 == id).map(|entry| entry.1).find(|f| !f.is_null())
    }
}

/// A terminated array of [`Dispatch`].
macro_rules! dispatch_table {
    ($($id:ident => $function:expr,)*) => {
        &[
            $($crate::abi::Dispatch($crate::abi::id::$id, $function as *const _),)*
            $crate::abi::Dispatch::END,
        ]
    };
}
pub(crate) use dispatch_table;

/// `OSSL_ALGORITHM`.
#[repr(C)]
pub struct Offer {
    pub names: *const c_char,
    pub properties: *const c_char,
    pub implementation: *const Dispatch,
    pub description: *const c_char,
}

impl Offer {
    pub const END: Self =
        Self { names: null(), properties: null(), implementation: null(), description: null() };
}

/// `OSSL_ITEM`, as a reason code and its text.
#[repr(C)]
pub struct Item(pub c_uint, pub *const c_char);
