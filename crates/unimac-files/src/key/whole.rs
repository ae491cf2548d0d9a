//! Checking the tag of a whole file, in format 1: the algorithm's own tag, under a random nonce.
//!
//! The tag that is computed here is only ever compared. Letting it out would reuse the nonce.

use unimac::{Key, Mac, Stream};

use super::Chunk;
use crate::model::entry::Tags;

pub struct Whole<'a> {
    recorded: &'a Tags,
    tag: &'a [u8],
    pub stream: Stream<&'a Key>,
}

impl<'a> Whole<'a> {
    /// `None` unless `recorded` is a tag of format 1 that fits `key`.
    pub fn new(key: &'a Key, recorded: &'a Tags) -> Option<Self> {
        let Tags::Whole { nonce, tag } = recorded else { return None };
        Some(Self { recorded, tag, stream: key.start(nonce).ok()? })
    }

    pub fn update(&mut self, chunk: Chunk<'_>) {
        chunk.slices().for_each(|bytes| self.stream.update(bytes));
    }

    /// The recorded tags, if they are right.
    pub fn finish(self) -> Option<Tags> {
        self.stream.verify(self.tag).is_ok().then(|| self.recorded.clone())
    }
}
