//! Downloading, with several chunks on their way at once.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use unimac_files::Name;
use unimac_files::internal::{Chunk, Facts, Fault, Reader, Take, Trouble};

use super::link::Pending;
use super::tree::Tree;
use crate::wire::{CHUNK, Cause, Reply};

/// The chunks that all downloads together keep on their way, and the most that one does.
const ALL_AHEAD: usize = 64;
const MOST_AHEAD: usize = 16;

/// The chunks of a range of one file, in order.
pub struct Chunks<'a> {
    tree: &'a Tree,
    file: (&'a Name, &'a Facts),
    /// What has not been asked for yet.
    rest: Range<u64>,
    /// With their lengths.
    asked: VecDeque<(Pending, u64)>,
}

impl<'a> Chunks<'a> {
    pub fn new(tree: &'a Tree, file: (&'a Name, &'a Facts), range: Range<u64>) -> Self {
        tree.session.downloads.fetch_add(1, Relaxed);
        Self { tree, file, rest: range, asked: VecDeque::new() }
    }

    /// Gives `take` the next chunk, and says whether there was one.
    pub fn next(&mut self, take: &mut Take<'_>) -> Result<bool, Fault> {
        let ahead = (ALL_AHEAD / self.tree.session.downloads.load(Relaxed)).clamp(1, MOST_AHEAD);
        while !self.rest.is_empty() && self.asked.len() < ahead {
            let (start, len) =
                (self.rest.start, (self.rest.end - self.rest.start).min(CHUNK as u64));
            let pending = self.tree.ask_for_bytes(self.file.0, self.file.1, start..start + len);
            self.asked.push_back((pending.map_err(Fault::File)?, len));
            self.rest.start += len;
        }
        let Some((pending, len)) = self.asked.pop_front() else { return Ok(false) };
        let chunk = match &pending.frame().map_err(Fault::File)?.message {
            Reply::Failed(failure) if failure.cause == Cause::Changed => {
                return Err(Fault::Changed);
            }
            Reply::Hole => Chunk::Zeros(len),
            _ => {
                let bytes = pending.reply().and_then(|it| self.tree.bytes(it, len as usize));
                Chunk::Data(bytes.map_err(fault)?)
            }
        };
        take(chunk).map(|()| true)
    }
}

fn fault(error: io::Error) -> Fault {
    if Trouble::of(&error) == Trouble::Broken { Fault::Bytes(error) } else { Fault::File(error) }
}

impl Drop for Chunks<'_> {
    fn drop(&mut self) {
        self.tree.session.downloads.fetch_sub(1, Relaxed);
    }
}

/// The server checks for each chunk that the file is still the one that was described.
pub struct Download<'a>(pub &'a Tree);

impl Reader for Download<'_> {
    fn read(
        &mut self,
        name: &Name,
        facts: &Facts,
        range: Range<u64>,
        take: &mut Take<'_>,
    ) -> Result<(), Fault> {
        let mut chunks = Chunks::new(self.0, (name, facts), range);
        while chunks.next(take)? {}
        Ok(())
    }
}
