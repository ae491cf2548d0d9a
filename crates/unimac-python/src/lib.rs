//! `unimac._native`. The package in `python/` exports its public part, and has its type stubs.

mod algorithm;
#[allow(unsafe_code)]
mod buffer;
mod error;
mod key;
mod stream;
mod tree;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        algorithm::{Algorithm, algorithms, backend},
        error::MismatchError,
        key::{Key, mac, random_nonce},
        stream::Stream,
        tree::{keygen, read_batch, tag, verify},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
