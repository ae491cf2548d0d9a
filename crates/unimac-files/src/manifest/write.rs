//! Writing a manifest and its seal.

use std::collections::BTreeMap;
use std::fmt::{Display, Write as _};

use hmac::{Hmac, Mac};
use sha2::Sha256;

use super::block::Block;
use super::entry::{Hex, Layout, Line};
use super::header::Header;
use super::sealed::{Manifest, is_own_folder};
use super::spool::{IN_MEMORY, Spooling};
use super::{MAX_LEN, MAX_LINE_LEN};
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::model::entry::{Entry, Kind};
use crate::model::filter::Excludes;
use crate::model::join::join;
use crate::model::name::Name;
use crate::model::time::Time;

/// A change to one line of a manifest.
pub enum Edit {
    Put(Box<Entry>),
    /// Of a file that is recorded already.
    Time(Option<Time>),
    Remove,
}

pub type Edits = BTreeMap<Name, Edit>;

/// Keeps to half the reader's limits, which leaves room for CRLF, blank lines and UTF-16.
pub struct Writer {
    header: Header,
    pub excludes: Excludes,
    out: Spooling,
    seal: Option<Hmac<Sha256>>,
    line: String,
    header_len: u64,
    paths: u64,
    bytes: u64,
    has_own_folder: bool,
}

impl Writer {
    pub fn new(header: &Header, key: &MasterKey) -> Result<Self, Error> {
        Self::start(header, Some(key.seal(header.format)), Spooling::new())
    }

    /// For a list of entries that must never pass for authentic.
    pub fn unsealed(header: &Header) -> Result<Self, Error> {
        Self::start(header, None, Spooling::new())
    }

    fn start(header: &Header, seal: Option<Hmac<Sha256>>, out: Spooling) -> Result<Self, Error> {
        let excludes =
            Excludes::new(&header.excludes).map_err(|why| ErrorKind::Usage.because(why))?;
        let (line, header_len, paths, bytes, has_own_folder) = Default::default();
        let header = header.clone();
        let mut writer =
            Self { header, excludes, out, seal, line, header_len, paths, bytes, has_own_folder };
        writer.write(writer.header.lines().join("\n"), "the label with the excludes")?;
        writer.header_len = writer.out.len;
        Ok(writer)
    }

    /// Entries must come in order.
    pub fn push(&mut self, entry: &Entry) -> Result<(), Error> {
        self.write(Line(entry, Layout::of(&self.header)), &entry.name)?;
        self.count(entry);
        let Some(content) = entry.kind.file() else { return Ok(()) };
        let mut further = content.tags.pieces().iter().skip(1);
        further.try_for_each(|tag| self.write(format_args!("piece {}", Hex(tag)), &entry.name))
    }

    /// As [`push`](Self::push), for the lines of a manifest with the same layout.
    pub fn push_block(&mut self, block: &Block) -> Result<(), Error> {
        let entry = Layout::of(&self.header).parse(block.split().0);
        entry.iter().for_each(|entry| self.count(entry));
        self.append(&block.text)
    }

    fn count(&mut self, entry: &Entry) {
        self.paths += 1;
        self.bytes = self.bytes.saturating_add(entry.kind.file().map_or(0, |content| content.size));
        self.has_own_folder |= is_own_folder(&entry.name);
    }

    fn write(&mut self, text: impl Display, what: impl Display) -> Result<(), Error> {
        let mut line = std::mem::take(&mut self.line);
        line.clear();
        writeln!(line, "{text}").expect("a string takes any text");
        if line.len() > MAX_LINE_LEN / 2 {
            return Err(ErrorKind::Usage.because(format!("too long for a manifest: {what}")));
        }
        self.append(line.as_bytes()).map(|()| self.line = line)
    }

    fn append(&mut self, text: &[u8]) -> Result<(), Error> {
        if self.out.len + text.len() as u64 > MAX_LEN / 2 {
            let why = "the tree is too large for one manifest; tag it in parts";
            return Err(ErrorKind::Usage.because(why));
        }
        self.seal.iter_mut().for_each(|seal| seal.update(text));
        self.out.write(text)
    }

    pub fn finish(self) -> Result<Manifest, Error> {
        let Self { header, excludes, mut out, paths, bytes, has_own_folder, .. } = self;
        let entries = self.header_len..out.len;
        let seal: Option<[u8; 32]> = self.seal.map(|seal| seal.finalize().into_bytes().into());
        if let Some(seal) = &seal {
            out.write(format!("seal {}\n", Hex(seal)).as_bytes())?;
        }
        let text = out.finish()?;
        Ok(Manifest { header, excludes, seal, paths, bytes, has_own_folder, text, entries })
    }
}

impl Manifest {
    /// The manifest that has `header`, and these entries but for `edits`. The layout must stay.
    pub fn edited(&self, header: &Header, key: &MasterKey, edits: Edits) -> Result<Self, Error> {
        let room = if self.text.is_in_memory() { self.text.len() as usize } else { 0 };
        let out = Spooling::in_memory_up_to(room + IN_MEMORY);
        let mut writer = Writer::start(header, Some(key.seal(header.format)), out)?;
        for both in join(self.blocks(), edits.into_iter().map(Ok)) {
            match both? {
                (Some(block), None) => writer.push_block(&block)?,
                (_, Some((_, Edit::Put(entry)))) => writer.push(&entry)?,
                (Some(block), Some((_, Edit::Time(time)))) => {
                    let mut entry = Layout::of(header).parse_block(&block)?;
                    if let Kind::File(content) = &mut entry.kind {
                        content.time = time;
                    }
                    writer.push(&entry)?;
                }
                _ => {}
            }
        }
        writer.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn writer() -> Writer {
        let key = MasterKey::generate().unwrap();
        Writer::new(&Header::first(&key, "label".into()).unwrap(), &key).unwrap()
    }

    #[test]
    fn a_line_may_have_512_kib() {
        let mut writer = writer();
        writer.write("x".repeat((512 << 10) - 1), "one").unwrap();
        let error = writer.write("x".repeat(512 << 10), "two").unwrap_err();
        assert_eq!(error.to_string(), "too long for a manifest: two");
    }

    #[test]
    fn the_lines_may_have_8_gib() {
        let mut writer = writer();
        writer.out.len = (8 << 30) - 4;
        writer.write("one", "").unwrap();
        assert!(writer.write("", "").unwrap_err().to_string().contains("tag it in parts"));
    }
}
