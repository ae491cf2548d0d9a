//! The functions of provider-base(7): loading, and listing algorithms and reasons.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null;

use unimac::Algorithm;

use crate::abi::{Dispatch, Item, OP_MAC, Offer, dispatch_table};
use crate::error::Reason;
use crate::mac::IMPLEMENTATIONS;
use crate::names;
use crate::param::{self, Param, UNSIGNED_INTEGER, UTF8_PTR};
use crate::upcalls::Core;

const VERSION: &CStr =
    match CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes()) {
        Ok(version) => version,
        Err(_) => unreachable!(),
    };

/// One loaded instance. It owns all that it allocates, since OpenSSL may unload the module.
#[repr(C)]
struct Provider {
    /// First, because `mac` takes a pointer to the provider as one to this.
    core: Core,
    offers: Vec<Offer>,
    /// The names and descriptions that `offers` point into.
    texts: Vec<CString>,
}

impl Provider {
    fn new(core: Core) -> Self {
        let mut provider = Self { core, offers: Vec::new(), texts: Vec::new() };
        for (algorithm, table) in Algorithm::all().iter().zip(IMPLEMENTATIONS) {
            let description = provider.keep(format!("{algorithm} ({})", algorithm.status()));
            for name in names::of(algorithm) {
                let names = provider.keep(name);
                let (properties, implementation) = (c"provider=unimac".as_ptr(), table.as_ptr());
                provider.offers.push(Offer { names, properties, implementation, description });
            }
        }
        provider.offers.push(Offer::END);
        provider
    }

    /// A C string that lasts as long as the provider.
    fn keep(&mut self, text: String) -> *const c_char {
        self.texts.push(CString::new(text).unwrap_or_default());
        self.texts[self.texts.len() - 1].as_ptr()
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
    // SAFETY: they are OpenSSL's arguments.
    let Some(core) = (unsafe { Core::new(handle, upcalls) }) else { return 0 };
    core.guard(|| {
        provider.write(Box::new(Provider::new(core)));
        functions.write(FUNCTIONS.as_ptr());
        Ok(())
    })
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
