//! A store that has a program at its far end, where a round trip is dear and a download dearer.

use std::io;
use std::ops::Range;

use crate::key::challenge::Challenge;
use crate::model::entry::{Facts, PieceTag};
use crate::model::name::Name;

/// Waits for the far side's tags. They are as many as the pieces that it was asked about.
pub type Awaited<'a> = Box<dyn FnOnce() -> io::Result<Vec<PieceTag>> + 'a>;

/// What such a store can do besides. Each call that takes a list gives one result for each item, in
/// order, and waits for no answer before it asks the next question.
///
/// Closing one of its drafts does not wait either, so a failure may show only when the draft is next
/// used. A large draft that a lost connection has left is taken up where it ends.
pub trait Far: Sync {
    /// Asks for the response to `challenge` over `range` of a file, read from the far side's disk.
    fn challenge(
        &self,
        file: (&Name, &Facts),
        range: Range<u64>,
        piece_size: u64,
        challenge: Challenge,
    ) -> Awaited<'_>;

    /// Whether each of these closed drafts holds, on the disk, the bytes that it was given.
    fn read_back(&self, drafts: &[&Name]) -> Vec<io::Result<bool>>;

    /// As [`Target::rename`](super::Target::rename).
    fn rename_all(&self, moves: &[(&Name, &Name)]) -> Vec<io::Result<()>>;

    /// As [`Target::make_folder`](super::Target::make_folder), and gives each its mode.
    fn make_folders(&self, folders: &[(&Name, Option<u16>)]) -> Vec<io::Result<()>>;
}
