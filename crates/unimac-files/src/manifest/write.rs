//! Writing a manifest and its seal.

use std::fmt::{Display, Write as _};
use std::io::{BufWriter, Seek, Write};

use hmac::{Hmac, Mac};
use sha2::Sha256;
use tempfile::SpooledTempFile;

use super::{Entry, Header, MAX_LEN, MAX_LINE_LEN, SPOOL, spool};
use crate::error::Context;
use crate::{Error, ErrorKind, MasterKey};

/// Keeps to half the reader's limits, which leaves room for CRLF, blank lines and UTF-16.
pub struct Writer {
    out: BufWriter<SpooledTempFile>,
    seal: Hmac<Sha256>,
    line: String,
    len: u64,
}

impl Writer {
    pub fn new(header: &Header, key: &MasterKey) -> Result<Self, Error> {
        let out = BufWriter::with_capacity(64 << 10, spool());
        let mut writer = Self { out, seal: key.seal(), line: String::new(), len: 0 };
        writer.write(header.lines().join("\n"), "the label with the excludes")?;
        Ok(writer)
    }

    /// Entries must come in order.
    pub fn push(&mut self, entry: &Entry) -> Result<(), Error> {
        self.write(entry, &entry.name)
    }

    fn write(&mut self, line: impl Display, what: impl Display) -> Result<(), Error> {
        self.line.clear();
        writeln!(self.line, "{line}").expect("a string takes any text");
        self.len += self.line.len() as u64;
        if self.line.len() > MAX_LINE_LEN / 2 {
            return Err(ErrorKind::Usage.because(format!("too long for a manifest: {what}")));
        } else if self.len > MAX_LEN / 2 {
            return Err(
                ErrorKind::Usage.because("the tree is too large for one manifest; tag it in parts")
            );
        }
        self.seal.update(self.line.as_bytes());
        self.out.write_all(self.line.as_bytes()).cannot("write", SPOOL)
    }

    /// The whole manifest, ready to be read.
    pub fn finish(mut self) -> Result<SpooledTempFile, Error> {
        let seal = self.seal.finalize().into_bytes();
        let written = writeln!(self.out, "seal {:x}", base16ct::HexDisplay(&seal));
        written.and_then(|()| self.out.rewind()).cannot("write", SPOOL)?;
        Ok(self.out.into_parts().0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn writer() -> Writer {
        let seal = MasterKey::generate().unwrap().seal();
        Writer { out: BufWriter::new(spool()), seal, line: String::new(), len: 0 }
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
        let mut writer = Writer { len: (8 << 30) - 4, ..writer() };
        writer.write("one", "").unwrap();
        assert!(writer.write("", "").unwrap_err().to_string().contains("tag it in parts"));
    }
}
