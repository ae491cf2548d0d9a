//! The line that describes one path.

use std::fmt;

use base16ct::HexDisplay;
use smallvec::SmallVec;

use super::word;
use crate::Name;
use crate::escape::{Escaped, unescape};

/// `C` is what is known of a file's bytes: nothing yet, for an entry that comes from the walk.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry<C = Content> {
    pub name: Name,
    pub kind: Kind<C>,
    /// Permission bits, if they are sealed. A link has none.
    pub mode: Option<u16>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind<C = Content> {
    File(C),
    Dir,
    /// With its target.
    Link(Vec<u8>),
    Special(Special),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Special {
    Fifo,
    Socket,
    Char,
    Block,
}

/// What a manifest says of a file's bytes. None of it is secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    /// In bytes.
    pub size: u64,
    /// Empty if the algorithm takes none.
    pub nonce: SmallVec<[u8; 16]>,
    /// The algorithm's own tag of the bytes.
    pub tag: SmallVec<[u8; 16]>,
}

impl Content {
    /// Copies the nonce and the tag.
    pub fn new(size: u64, nonce: &[u8], tag: &[u8]) -> Self {
        Self { size, nonce: nonce.into(), tag: tag.into() }
    }
}

impl<C> Kind<C> {
    pub fn word(&self) -> &'static str {
        match self {
            Self::File(_) => "file",
            Self::Dir => "dir",
            Self::Link(_) => "link",
            Self::Special(Special::Fifo) => "fifo",
            Self::Special(Special::Socket) => "socket",
            Self::Special(Special::Char) => "char",
            Self::Special(Special::Block) => "block",
        }
    }
}

impl Entry<()> {
    /// The entry to seal, unless it is a file and has no content.
    pub fn with_content(self, content: Option<Content>) -> Option<Entry> {
        let kind = match self.kind {
            Kind::File(()) => Kind::File(content?),
            Kind::Dir => Kind::Dir,
            Kind::Link(target) => Kind::Link(target),
            Kind::Special(special) => Kind::Special(special),
        };
        Some(Entry { name: self.name, kind, mode: self.mode })
    }
}

impl Entry {
    pub(super) fn parse(mut line: &[u8], modes: bool) -> Option<Self> {
        let line = &mut line;
        let type_word = word(line);
        let mode = if modes && type_word != b"link" {
            Some(number(word(line), 8)?.try_into().ok()?)
        } else {
            None
        };
        let mut kind = match type_word {
            b"file" => {
                let size = number(word(line), 10)?;
                Kind::File(Content { size, nonce: hex(word(line))?, tag: hex(word(line))? })
            }
            b"dir" => Kind::Dir,
            b"link" => Kind::Link(Vec::new()),
            b"fifo" => Kind::Special(Special::Fifo),
            b"socket" => Kind::Special(Special::Socket),
            b"char" => Kind::Special(Special::Char),
            b"block" => Kind::Special(Special::Block),
            _ => return None,
        };
        let name = match word(line) {
            b"." if type_word == b"file" => Name::default(),
            name => Name::new(unescape(name)?).filter(|name| !name.is_root())?,
        };
        if let Kind::Link(target) = &mut kind {
            *target = unescape(word(line))?;
        }
        line.is_empty().then_some(Self { name, kind, mode })
    }
}

fn number(field: &[u8], radix: u32) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(field).ok()?, radix).ok()
}

fn hex(field: &[u8]) -> Option<SmallVec<[u8; 16]>> {
    let digits = if field == b"-" { &[] } else { field };
    let mut bytes = SmallVec::from_elem(0, digits.len() / 2);
    base16ct::lower::decode(digits, &mut bytes).is_ok().then_some(bytes)
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.word())?;
        if let Some(mode) = self.mode {
            write!(f, " {mode:04o}")?;
        }
        if let Kind::File(Content { size, nonce, tag }) = &self.kind {
            let none = if nonce.is_empty() { "-" } else { "" };
            write!(f, " {size} {none}{:x} {:x}", HexDisplay(nonce), HexDisplay(tag))?;
        }
        write!(
            f,
            " {}",
            Escaped::field(if self.name.is_root() { b"." } else { self.name.as_bytes() })
        )?;
        if let Kind::Link(target) = &self.kind {
            write!(f, " {}", Escaped::field(target))?;
        }
        Ok(())
    }
}
