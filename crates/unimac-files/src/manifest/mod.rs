//! The manifest, whose format `docs/formats.md` defines.

mod entry;
mod header;
mod lines;
mod read;
mod write;

#[cfg(unix)]
pub use entry::Special;
pub use entry::{Content, Entry, Kind};
pub use header::{Header, is_allowed};
pub use read::{Entries, Sealed};
pub use write::Writer;

use tempfile::SpooledTempFile;

const FIRST_LINE: &str = "unimac-manifest 1";

/// The most bytes in a manifest: about a hundred million files.
const MAX_LEN: u64 = 16 << 30;
/// The most bytes in a line, together with the blank lines before it.
const MAX_LINE_LEN: usize = 1 << 20;

const IN_MEMORY: usize = 16 << 20;

/// A private copy of a manifest: in memory while it is small, then in a temporary file that has no
/// name. So memory does not grow with the tree, and nobody can change a manifest after its check.
fn spool() -> SpooledTempFile {
    SpooledTempFile::new(IN_MEMORY)
}

const SPOOL: &str = "the working copy of the manifest (in the temporary folder)";

/// Splits off the text before the first space, or takes it all.
fn word<'a>(line: &mut &'a [u8]) -> &'a [u8] {
    let end = line.iter().position(|&byte| byte == b' ').unwrap_or(line.len());
    let word = &line[..end];
    *line = line.get(end + 1..).unwrap_or_default();
    word
}
