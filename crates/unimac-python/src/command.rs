//! The `unimac` command, which `python/unimac/__main__.py` starts.

use std::ffi::OsString;
use std::io::{self, Write};
use std::panic;

use pyo3::prelude::*;

/// The status of a Rust program that panics. A traceback would give 1, which means "not intact".
const PANICKED: u8 = 101;

/// Runs the command, and returns its exit status. It takes over the process's signals for good.
#[pyfunction]
pub fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = panic::catch_unwind(|| unimac_cli::main(arguments)).unwrap_or(PANICKED);
        _ = io::stdout().flush();
        status
    })
}
