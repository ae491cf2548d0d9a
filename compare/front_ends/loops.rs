//! The Rust call that the front ends are timed against. It has the shape of those in `loops.c`.

use std::ffi::{CStr, c_char};
use std::hint::black_box;
use std::time::Instant;

use unimac::{Key, Mac};

/// # Safety
/// `name` is a string, and `data` has `len` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn rust_loop(
    name: *const c_char,
    data: *const u8,
    len: usize,
    calls: usize,
) -> f64 {
    // SAFETY: the caller's promise.
    let (name, data) = unsafe { (CStr::from_ptr(name), std::slice::from_raw_parts(data, len)) };
    let key = Key::new(name.to_str().unwrap().parse().unwrap(), &[7; 16]).unwrap();
    let nonces: [[u8; 16]; 256] = std::array::from_fn(|i| [i as u8; 16]);
    let nonce_len = key.algorithm().nonce_len();

    let start = Instant::now();
    for i in 0..calls {
        assert!(black_box(&key.tag(&nonces[i % 256][..nonce_len], black_box(data))).is_ok());
    }
    start.elapsed().as_secs_f64()
}
