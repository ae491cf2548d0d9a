//! File trees. `python/unimac/_tree.py` gives these calls their public form.

mod call;
mod cluster;
mod commands;
mod history;
mod keeping;
mod protection;
mod reads;
mod remote;
mod report;
mod run;

use pyo3::exceptions::{PyFileNotFoundError, PyOSError, PyValueError};
use pyo3::prelude::*;
use unimac_files::{Error, ErrorKind};

pub use call::is_key_text;
pub use commands::{accept, copy, diff, export, keygen, repair, scrub, status, tag, verify};
pub use history::{log, prune, restore};
pub use keeping::{health, keep, keep_list};
pub use protection::{parity, parity_state};
pub use reads::{Tree, TreeFile};
pub use remote::read_batch;

use crate::error::MismatchError;

fn raise(error: Error) -> PyErr {
    use ErrorKind::{
        BadKey, Forked, LostManifest, NoKey, NoManifest, NotRecorded, OldFormat, SpecialFile, Usage,
    };

    let message = error.to_string();
    match error.kind() {
        kind if kind.is_inauthentic() => MismatchError::new_err(message),
        NoKey | NoManifest | LostManifest | NotRecorded => PyFileNotFoundError::new_err(message),
        BadKey | Forked | OldFormat | SpecialFile | Usage => PyValueError::new_err(message),
        _ => PyOSError::new_err(message),
    }
}
