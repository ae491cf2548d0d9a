//! The wide-block cipher.

use std::ffi::c_int;

use unimac::Hctr2;

use crate::raw;
use crate::status::{Failure, guard};

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_hctr2_new(
    out: raw::Out<'_, Hctr2>,
    key: *const u8,
    key_len: usize,
) -> c_int {
    // SAFETY: the buffer has its length.
    guard(|| raw::construct(out, || Ok(Hctr2::new(unsafe { raw::bytes(key, key_len)? })?)))
}

#[unsafe(no_mangle)]
extern "C" fn unimac_hctr2_free(_: Option<Box<Hctr2>>) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_hctr2_encrypt(
    cipher: Option<&Hctr2>,
    data: *mut u8,
    len: usize,
    tweak: *const u8,
    tweak_len: usize,
) -> c_int {
    guard(|| {
        // SAFETY: each buffer has its length.
        let (data, tweak) = unsafe { raw::disjoint(data, len, tweak, tweak_len)? };
        Ok(cipher.ok_or(Failure::NULL)?.encrypt(data, tweak)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_hctr2_decrypt(
    cipher: Option<&Hctr2>,
    data: *mut u8,
    len: usize,
    tweak: *const u8,
    tweak_len: usize,
) -> c_int {
    guard(|| {
        // SAFETY: each buffer has its length.
        let (data, tweak) = unsafe { raw::disjoint(data, len, tweak, tweak_len)? };
        Ok(cipher.ok_or(Failure::NULL)?.decrypt(data, tweak)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_hctr2_encrypt_sectors(
    cipher: Option<&Hctr2>,
    data: *mut u8,
    len: usize,
    sector_len: usize,
    first_sector: u64,
) -> c_int {
    guard(|| {
        // SAFETY: the buffer has its length.
        let data = unsafe { raw::bytes_mut(data, len)? };
        Ok(cipher.ok_or(Failure::NULL)?.encrypt_sectors(data, sector_len, first_sector)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_hctr2_decrypt_sectors(
    cipher: Option<&Hctr2>,
    data: *mut u8,
    len: usize,
    sector_len: usize,
    first_sector: u64,
) -> c_int {
    guard(|| {
        // SAFETY: the buffer has its length.
        let data = unsafe { raw::bytes_mut(data, len)? };
        Ok(cipher.ok_or(Failure::NULL)?.decrypt_sectors(data, sector_len, first_sector)?)
    })
}
