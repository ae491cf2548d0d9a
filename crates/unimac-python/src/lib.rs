//! `unimac._native`. The package in `python/` exports its public part, and has its type stubs.

mod algorithm;
mod argument;
mod batch;
#[allow(unsafe_code)]
mod buffer;
mod channel;
mod command;
mod error;
#[allow(unsafe_code)]
mod fork;
mod hctr2;
mod key;
mod ssh;
mod stream;
mod tree;

// CPython aligns an object to two words, and PyO3 does not check. Expanded keys need more, so they
// are kept behind a pointer.
const _: () = {
    type Classes = (
        algorithm::Algorithm,
        channel::Receiver,
        channel::Sender,
        hctr2::Hctr2,
        key::Key,
        ssh::PacketMac,
        stream::Stream,
        tree::Tree,
        tree::TreeFile,
    );
    assert!(align_of::<Classes>() <= 2 * size_of::<usize>());
};

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        algorithm::{Algorithm, algorithms, backend},
        channel::{Receiver, Sender, channel},
        command::command,
        error::{MismatchError, ReplayedError, StaleError},
        hctr2::Hctr2,
        key::{Key, mac, random_nonce},
        ssh::PacketMac,
        stream::Stream,
        tree::{
            Tree, TreeFile, accept, copy, diff, export, health, is_key_text, keep, keep_list,
            keygen, log, parity, parity_state, prune, read_batch, repair, restore, scrub, status,
            tag, verify,
        },
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const SSH_NAMES: &[&str] = unimac::ssh::NAMES;
    #[pymodule_export]
    const SSH_KEY_LEN: usize = unimac::ssh::KEY_LEN;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // Only `Key.verify_batch` has more to say.
        module.getattr("MismatchError")?.setattr("valid", ())?;
        crate::fork::watch()
    }
}
