//! The functions of provider-base(7): loading, listing algorithms and reporting errors.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null;

use unimac::Algorithm;

use crate::abi::{Dispatch, Item, OP_MAC, Offer, dispatch_table, id};
use crate::error::{Error, Reason};
use crate::mac::IMPLEMENTATIONS;
use crate::param::{self, Param, UNSIGNED_INTEGER, UTF8_PTR};

const VERSION: &CStr =
    match CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes()) {
        Ok(version) => version,
        Err(_) => unreachable!(),
    };

/// One loaded instance. It owns all that it allocates, since OpenSSL may unload the module.
pub struct Provider {
    pub core: Core,
    offers: Vec<Offer>,
    /// The names and descriptions that `offers` point into.
    _texts: Vec<[CString; 2]>,
}

/// The way back into libcrypto. It is valid while the provider is loaded, which every context of
/// ours ensures by holding a reference to its `EVP_MAC`.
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

impl Provider {
    fn new(core: Core) -> Self {
        let texts = Vec::from_iter(Algorithm::all().iter().map(|algorithm| {
            let description = format!("{algorithm} ({})", algorithm.status());
            [algorithm.name().to_uppercase(), description]
                .map(|s| CString::new(s).unwrap_or_default())
        }));
        let offers = texts.iter().zip(IMPLEMENTATIONS).map(|([name, description], table)| Offer {
            names: name.as_ptr(),
            properties: c"provider=unimac".as_ptr(),
            implementation: table.as_ptr(),
            description: description.as_ptr(),
        });
        Self { core, offers: offers.chain([Offer::END]).collect(), _texts: texts }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn OSSL_provider_init(
    handle: *const c_void,
    upcalls: *const Dispatch,
    functions: &mut MaybeUninit<*const Dispatch>,
    provider: &mut MaybeUninit<Box<Provider>>,
) -> c_int {
    const FUNCTIONS: &[Dispatch] = dispatch_table! {
        PROVIDER_TEARDOWN => teardown,
        PROVIDER_GETTABLE_PARAMS => gettable_params,
        PROVIDER_GET_PARAMS => get_params,
        PROVIDER_QUERY_OPERATION => query_operation,
        PROVIDER_GET_REASON_STRINGS => get_reason_strings,
    };
    // SAFETY: OpenSSL terminates its table.
    let found =
        [id::CORE_NEW_ERROR, id::CORE_VSET_ERROR].map(|id| unsafe { Dispatch::find(upcalls, id) });
    let [Some(new_error), Some(set_error)] = found else { return 0 };
    // SAFETY: these are the types that <openssl/core_dispatch.h> gives those numbers.
    let core = unsafe {
        Core {
            handle,
            new_error: transmute::<*const c_void, NewError>(new_error),
            set_error: transmute::<*const c_void, SetError>(set_error),
        }
    };
    functions.write(FUNCTIONS.as_ptr());
    provider.write(Box::new(Provider::new(core)));
    1
}

extern "C" fn teardown(_: Box<Provider>) {}

extern "C" fn query_operation(
    provider: &Provider,
    operation: c_int,
    no_store: &mut MaybeUninit<c_int>,
) -> *const Offer {
    no_store.write(0);
    if operation == OP_MAC { provider.offers.as_ptr() } else { null() }
}

extern "C" fn gettable_params(_: &Provider) -> *const Param {
    const GETTABLE: &[Param] = &[
        Param::descriptor(c"name", UTF8_PTR),
        Param::descriptor(c"version", UTF8_PTR),
        Param::descriptor(c"buildinfo", UTF8_PTR),
        Param::descriptor(c"status", UNSIGNED_INTEGER),
        Param::END,
    ];
    GETTABLE.as_ptr()
}

unsafe extern "C" fn get_params(provider: &Provider, params: *mut Param) -> c_int {
    provider.core.guard(|| {
        // SAFETY: the caller passes null or an array.
        unsafe { param::each_mut(params) }.try_for_each(|param| match param.name() {
            b"name" => param.set_text(c"unimac"),
            b"version" | b"buildinfo" => param.set_text(VERSION),
            b"status" => param.set_integer(1),
            _ => Ok(()),
        })
    })
}

extern "C" fn get_reason_strings(_: &Provider) -> *const Item {
    const fn item(reason: Reason) -> Item {
        Item(reason as u32, reason.text().as_ptr())
    }
    const REASONS: &[Item] =
        &[item(Reason::Argument), item(Reason::Order), item(Reason::Internal), Item(0, null())];
    REASONS.as_ptr()
}
