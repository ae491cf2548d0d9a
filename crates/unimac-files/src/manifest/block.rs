//! A manifest's entries as text. To compare, copy or undo them takes no knowledge of their format.

use std::io::{self, BufRead};

use super::spool::{SPOOL, Text, TextReader};
use super::{PIECE_LINE, word};
use crate::error::{Context, Error};
use crate::model::escape::unescape;
use crate::model::join::Named;
use crate::model::name::Name;

/// The lines of one path, each with its line feed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    pub name: Name,
    pub text: Vec<u8>,
}

impl Named for Block {
    fn name(&self) -> &Name {
        &self.name
    }
}

impl Block {
    /// Its first line, without the line feed, and the `piece` lines.
    pub fn split(&self) -> (&[u8], &[u8]) {
        let end = memchr::memchr(b'\n', &self.text).unwrap_or(self.text.len());
        (&self.text[..end], self.text.get(end + 1..).unwrap_or_default())
    }
}

/// The blocks of a text that has been checked.
pub struct Blocks(TextReader);

impl Blocks {
    pub fn new(text: &Text) -> Self {
        Self(text.reader())
    }

    fn block(&mut self) -> io::Result<Option<Block>> {
        let mut text = Vec::with_capacity(128);
        self.0.read_until(b'\n', &mut text)?;
        let Some(line) = text.strip_suffix(b"\n") else { return Ok(None) };
        let name = name_in(line).ok_or(io::ErrorKind::InvalidData)?;
        // No other line of a manifest's entries begins with this letter.
        while let buffered @ [b'p', ..] = self.0.fill_buf()? {
            let whole = buffered.as_chunks::<PIECE_LINE>().0.iter();
            let len = PIECE_LINE * whole.take_while(|line| line[0] == b'p').count();
            text.extend(&buffered[..len]);
            self.0.consume(len);
            if len == 0 {
                self.0.read_until(b'\n', &mut text)?;
            }
        }
        Ok(Some(Block { name, text }))
    }
}

fn name_in(mut line: &[u8]) -> Option<Name> {
    let field = match word(&mut line) {
        b"link" => word(&mut line),
        _ => &line[memchr::memrchr(b' ', line).map_or(0, |space| space + 1)..],
    };
    if field == b"." { Some(Name::default()) } else { Name::parse(&unescape(field)?) }
}

impl Iterator for Blocks {
    type Item = Result<Block, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.block().cannot("read", SPOOL).transpose()
    }
}
