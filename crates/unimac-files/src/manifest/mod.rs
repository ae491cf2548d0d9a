//! The manifest, whose formats `docs/formats.md` defines.

pub mod block;
mod entry;
mod header;
pub mod lines;
mod read;
mod salvage;
mod sealed;
pub mod spool;
pub mod undo;
mod write;

pub use entry::Layout;
pub use header::{Follows, Header, TreeId, is_allowed, is_piece_size};
pub use read::{open, open_to_edit, open_unchecked, resembles_a_manifest};
pub use salvage::{first_difference, salvage, tree_claimed};
pub use sealed::{Entries, GenerationId, Manifest};
pub use write::{Edit, Edits, Writer};

/// The formats that this release reads. It writes only the last.
const FORMATS: [u32; 2] = [1, 2];
/// The first line is this, a space and the format.
const MAGIC: &str = "unimac-manifest";

/// The most bytes in a manifest: about a hundred million files.
pub const MAX_LEN: u64 = 16 << 30;
/// The most bytes in a line, together with the blank lines before it.
const MAX_LINE_LEN: usize = 1 << 20;

/// The bytes in a `piece` line, with its line feed.
const PIECE_LINE: usize = "piece 0123456789abcdef0123456789abcdef\n".len();
/// A file with more pieces would alone make a manifest too large to write.
pub const MAX_PIECES: u64 = MAX_LEN / 2 / PIECE_LINE as u64;

/// Splits off the text before the first space, or takes it all.
fn word<'a>(line: &mut &'a [u8]) -> &'a [u8] {
    let end = memchr::memchr(b' ', line).unwrap_or(line.len());
    let word = &line[..end];
    *line = line.get(end + 1..).unwrap_or_default();
    word
}

/// What follows the first word of `line`, if that is `name`.
fn value<'a>(line: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let rest = line.strip_prefix(name.as_bytes())?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix(b" ") }
}

fn number(field: &[u8], radix: u32) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(field).ok()?, radix).ok()
}

fn hex<const N: usize>(field: &[u8]) -> Option<[u8; N]> {
    crate::model::text::Id::parse(field).map(|id| id.0)
}
