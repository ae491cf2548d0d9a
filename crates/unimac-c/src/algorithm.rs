//! The library's table of algorithms, laid out for C.

use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use unimac::Algorithm;

use crate::raw;

/// `unimac_algorithm`. C never allocates one, so fields may be added at the end.
#[repr(C)]
struct Row {
    name: Text,
    status: Text,
    forgery_bound: Text,
    nonce_reuse: Text,
    key_len: usize,
    nonce_len: usize,
    tag_len: usize,
    key_lengths: Lengths,
    nonce_lengths: Lengths,
}

/// `unimac_lengths`.
#[repr(C)]
struct Lengths {
    min: usize,
    max: usize,
    step: usize,
}

/// A C string that is never freed.
#[repr(transparent)]
struct Text(*const c_char);

// SAFETY: the string never changes.
unsafe impl Send for Text {}
// SAFETY: likewise.
unsafe impl Sync for Text {}

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| Algorithm::all().iter().map(row).collect());

fn row(algorithm: &Algorithm) -> Row {
    let text = |text: &str| Text(CString::new(text).unwrap_or_default().into_raw());
    Row {
        name: text(algorithm.name()),
        status: text(&algorithm.status().to_string()),
        forgery_bound: text(algorithm.forgery_bound()),
        nonce_reuse: text(algorithm.nonce_reuse()),
        key_len: algorithm.key_len(),
        nonce_len: algorithm.nonce_len(),
        tag_len: algorithm.tag_len(),
        key_lengths: lengths(algorithm.key_lengths()),
        nonce_lengths: lengths(algorithm.nonce_lengths()),
    }
}

fn lengths(lengths: unimac::Lengths) -> Lengths {
    Lengths { min: lengths.min(), max: lengths.max().unwrap_or(usize::MAX), step: lengths.step() }
}

#[unsafe(no_mangle)]
extern "C" fn unimac_algorithm_at(index: usize) -> Option<&'static Row> {
    ROWS.get(index)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_algorithm_named(name: *const c_char) -> Option<&'static Row> {
    // SAFETY: the header asks for a string.
    let name = unsafe { raw::name(name) }.ok()?;
    ROWS.get(Algorithm::all().iter().position(|row| row.name() == name)?)
}
