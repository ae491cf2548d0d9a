//! What differs between operating systems. Each module offers the same names.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::*;

use crate::manifest::Kind;

/// A name in a folder, with its kind and permission bits.
pub type Child = (Vec<u8>, std::io::Result<(Kind<()>, Option<u16>)>);

const TEMPORARY_PREFIX: &str = ".unimac-";
