//! Telling damage from another file that only has the same time, once the good bytes are at hand.

use crate::model::entry::{Entry, Facts};
use crate::run::Run;
use crate::transfer::donors::{Needs, Piece, Sources};

/// Whether the file that is there, with `facts`, begins nothing like the one that `line` records.
pub fn is_stranger(
    line: &Entry,
    facts: &Facts,
    run: &Run<'_>,
    (sources, needs): (&Sources, &Needs<'_>),
) -> Option<bool> {
    let (name, content, key) = (&line.name, line.kind.file()?, run.hasher.piece_key()?);
    let (range, tag) = (0..content.size.min(run.piece_size()), content.tags.pieces().first()?);
    let (piece, mut good) = (Piece { name, content, range, tag }, Vec::new());
    sources.donors(needs).iter().find_map(|donor| {
        donor.supply().find(&piece, &mut good, &mut |bytes| key.tag(bytes) == *tag)
    })?;
    let (range, mut own) = (0..facts.size.min(piece.range.end), Vec::new());
    let mut take = |chunk: crate::key::Chunk<'_>| {
        chunk.slices().for_each(|bytes| own.extend(bytes));
        Ok(())
    };
    run.source.reader().read(name, facts, range, &mut take).ok()?;
    Some(is_unlike(&own, &good))
}

/// A disk that loses bytes gives zeros or ones for them, and otherwise leaves most as they were.
fn is_unlike(own: &[u8], good: &[u8]) -> bool {
    let is_foreign = |&(own, good): &(&u8, &u8)| own != good && ![0, 0xff].contains(own);
    2 * own.iter().zip(good).filter(is_foreign).count() > own.len()
}

#[test]
fn flips_cuts_and_blanks_leave_a_likeness() {
    for own in [&b"photp"[..], b"pho", b"", b"\0\0\0\0o", b"\xff\xff\xff\xff\xff", b"phXX"] {
        assert!(!is_unlike(own, b"photo"));
    }
    assert!(is_unlike(b"phXXX", b"photo"));
}
