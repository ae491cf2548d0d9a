//! The lines that describe one path.

use std::{fmt, io};

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::block::Block;
use super::header::Header;
use super::spool::SPOOL;
use super::{PIECE_LINE, hex, number, value, word};
use crate::error::{Context, Error};
use crate::model::entry::{Content, Entry, Kind, PieceTag, Special, Tags, piece_count};
use crate::model::escape::{Escaped, unescape};
use crate::model::name::Name;
use crate::model::time::Time;

/// What the header says of the form of the entries.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Layout {
    pub modes: bool,
    /// `None` in format 1.
    pub piece_size: Option<u64>,
    /// Of the nonce and the tag in format 1, if the algorithm is known.
    #[serde(skip)]
    pub lengths: Option<(usize, usize)>,
}

/// The part of a line that is wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    Type,
    Mode,
    Size,
    Time,
    Nonce,
    Tag,
    Path,
    Target,
    /// The line ends before its last fields.
    Rest,
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Layout {
    pub fn of(header: &Header) -> Self {
        let lengths = Some((header.algorithm.nonce_len(), header.algorithm.tag_len()));
        Self { modes: header.modes, piece_size: header.piece_size, lengths }
    }

    /// An entry, with the tag of its first piece alone.
    pub fn parse(self, line: &[u8]) -> Result<Entry, Field> {
        self.parse_fields(line).map_err(|field| {
            let words = line.split(|&byte| byte == b' ').count();
            let is_short = words < self.fields(word(&mut &*line)).count();
            if is_short && field != Field::Type { Field::Rest } else { field }
        })
    }

    fn parse_fields(self, mut line: &[u8]) -> Result<Entry, Field> {
        let line = &mut line;
        let type_word = word(line);
        let kind: Kind<()> = match type_word {
            b"file" => Kind::File(()),
            b"dir" => Kind::Dir,
            b"link" => Kind::Link(Vec::new()),
            b"fifo" => Kind::Special(Special::Fifo),
            b"socket" => Kind::Special(Special::Socket),
            b"char" => Kind::Special(Special::Char),
            b"block" => Kind::Special(Special::Block),
            _ => return Err(Field::Type),
        };
        let mode = (self.modes && type_word != b"link")
            .then(|| number(word(line), 8).and_then(|mode| mode.try_into().ok()).ok_or(Field::Mode))
            .transpose()?;
        let content = kind.file().map(|()| self.content(line)).transpose()?;
        let name = match word(line) {
            b"." if content.is_some() => Name::default(),
            name => (unescape(name).and_then(|name| Name::parse(&name)))
                .filter(|name| !name.is_root())
                .ok_or(Field::Path)?,
        };
        let (kind, last) = match kind.with(|()| content).expect("a file has its content") {
            Kind::Link(_) => {
                (Kind::Link(unescape(word(line)).ok_or(Field::Target)?.into()), Field::Target)
            }
            kind => (kind, Field::Path),
        };
        if line.is_empty() { Ok(Entry { name, kind, mode }) } else { Err(last) }
    }

    fn content(self, line: &mut &[u8]) -> Result<Content, Field> {
        let size = number(word(line), 10).ok_or(Field::Size)?;
        if self.piece_size.is_none() {
            let (nonce_len, tag_len) = self.lengths.unzip();
            let nonce = bytes(word(line), nonce_len).ok_or(Field::Nonce)?;
            let tag = bytes(word(line), tag_len).ok_or(Field::Tag)?;
            return Ok(Content { size, time: None, tags: Tags::Whole { nonce, tag } });
        }
        let time = match word(line) {
            b"-" => None,
            field => Some(Time::parse(field).ok_or(Field::Time)?),
        };
        Ok(Content {
            size,
            time,
            tags: Tags::Pieces(smallvec![hex(word(line)).ok_or(Field::Tag)?]),
        })
    }

    /// A whole entry, from lines that have been checked.
    pub fn parse_block(self, block: &Block) -> Result<Entry, Error> {
        let (line, pieces) = block.split();
        let parse = || {
            let mut entry = self.parse(line)?;
            if let Kind::File(Content { tags: Tags::Pieces(tags), .. }) = &mut entry.kind {
                tags.reserve_exact(pieces.len() / PIECE_LINE);
                for line in pieces.as_chunks::<PIECE_LINE>().0 {
                    tags.push(parse_piece(&line[..PIECE_LINE - 1])?);
                }
            }
            Ok(entry)
        };
        parse()
            .map_err(|_: Field| io::Error::from(io::ErrorKind::InvalidData))
            .cannot("read", SPOOL)
    }

    /// How many `piece` lines follow the entry's own.
    pub fn further_pieces(self, entry: &Entry) -> u64 {
        let file = entry.kind.file().zip(self.piece_size);
        file.map_or(0, |(content, piece_size)| piece_count(content.size, piece_size) - 1)
    }

    /// The fields of a line that begins with `type_word`.
    pub fn fields(self, type_word: &[u8]) -> impl Iterator<Item = Field> {
        use Field::{Mode, Nonce, Path, Size, Tag, Target, Time, Type};

        let fields: &[Field] = match type_word {
            b"file" if self.piece_size.is_some() => &[Type, Mode, Size, Time, Tag, Path],
            b"file" => &[Type, Mode, Size, Nonce, Tag, Path],
            b"piece" => &[Type, Tag],
            b"link" => &[Type, Path, Target],
            _ => &[Type, Mode, Path],
        };
        fields.iter().copied().filter(move |&field| self.modes || field != Mode)
    }
}

pub fn parse_piece(line: &[u8]) -> Result<PieceTag, Field> {
    hex(value(line, "piece").ok_or(Field::Type)?).ok_or(Field::Tag)
}

fn bytes(field: &[u8], len: Option<usize>) -> Option<SmallVec<[u8; 16]>> {
    let digits = if field == b"-" { &[] } else { field };
    let mut bytes = SmallVec::from_elem(0, digits.len() / 2);
    let fits = len.is_none_or(|len| len == bytes.len());
    (fits && base16ct::lower::decode(digits, &mut bytes).is_ok()).then_some(bytes)
}

/// An entry's own line, without those of its further pieces.
pub struct Line<'a>(pub &'a Entry, pub Layout);

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(Entry { name, kind, mode }, layout) = self;
        f.write_str(kind.word())?;
        if layout.modes && !matches!(kind, Kind::Link(_)) {
            // A store may keep no permission bits, and yet be given a new path.
            write!(f, " {:04o}", mode.unwrap_or(if kind.is_dir() { 0o755 } else { 0o644 }))?;
        }
        if let Kind::File(Content { size, time, tags }) = kind {
            match (tags, time) {
                (Tags::Whole { nonce, tag }, _) => {
                    let none = if nonce.is_empty() { "-" } else { "" };
                    write!(f, " {size} {none}{} {}", Hex(nonce), Hex(tag))?;
                }
                (Tags::Pieces(tags), Some(time)) => write!(f, " {size} {time} {}", Hex(&tags[0]))?,
                (Tags::Pieces(tags), None) => write!(f, " {size} - {}", Hex(&tags[0]))?,
            }
        }
        write!(f, " {}", Escaped::field(if name.is_root() { b"." } else { name.as_bytes() }))?;
        if let Kind::Link(target) = kind {
            write!(f, " {}", Escaped::field(target))?;
        }
        Ok(())
    }
}

/// At most 32 bytes in hex, written in one call.
pub struct Hex<'a>(pub &'a [u8]);

impl fmt::Display for Hex<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(base16ct::lower::encode_str(self.0, &mut [0; 64]).map_err(|_| fmt::Error)?)
    }
}
