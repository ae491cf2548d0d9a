//! Checking a manifest's seal. Until that has passed, nothing in it is shown or acted on, but for
//! the digits of its version and key id.

use std::fmt::Display;
use std::io::{BufRead, BufReader, BufWriter, Read, Seek, Write};

use hmac::{Hmac, Mac};
use sha2::Sha256;
use tempfile::SpooledTempFile;
use unimac::Algorithm;

use super::lines::{LineError, Lines, decoded};
use super::{
    Entry, FIRST_LINE, Header, IN_MEMORY, Kind, MAX_LEN, MAX_LINE_LEN, SPOOL, is_allowed, spool,
    word,
};
use crate::error::{Context, cannot};
use crate::escape::unescape;
use crate::filter::Filter;
use crate::name::MAX_DEPTH;
use crate::{Error, ErrorKind, KeyId, MasterKey, Name, Place, printable};

/// A manifest whose seal has been checked. There is no other way to get at one.
pub struct Sealed {
    pub header: Header,
    /// The sum of its files' sizes.
    pub bytes: u64,
    pub entries: Entries,
}

impl Sealed {
    /// `len` is the length of `input`, where that is known beforehand.
    pub fn open(
        input: impl Read,
        len: Option<u64>,
        key: &MasterKey,
        place: &Place,
    ) -> Result<Self, Error> {
        let lines = Lines::new(decoded(input).cannot("read the manifest", place)?);
        let mut parser = Parser { lines, seal: key.seal(), place };
        if len.is_some_and(|len| len > MAX_LEN) {
            return Err(parser.refusal(LineError::LongText));
        }
        parser.version()?;
        let name = parser.field("algorithm")?;
        let (theirs, ours) = (KeyId(parser.hex("key-id")?), key.id());
        if theirs == ours {
            return parser.after_key_id(&name, ours);
        } else if len.is_none_or(|len| len > IN_MEMORY as u64) {
            return Err(wrong_key(place, theirs, key));
        }
        // A small one is worth reading on: if the seal is good with our id in that line, the key is
        // right and the line is not.
        let damaged = parser.altered("gives the wrong key id");
        Err(parser
            .after_key_id(&name, ours)
            .map_or_else(|_| wrong_key(place, theirs, key), |_| damaged))
    }
}

fn wrong_key(place: &Place, needed: KeyId, key: &MasterKey) -> Error {
    let origin = key.file().map_or("this key".into(), |file| printable(file).to_string());
    ErrorKind::WrongKey.because(format!(
        "the manifest {place} was made with another key: it needs key {needed}, and {origin} is {}",
        key.id()
    ))
}

fn bad(place: &Place, what: impl Display) -> Error {
    ErrorKind::BadManifest.because(format!("the manifest {place} {what}"))
}

struct Parser<'a, R> {
    lines: Lines<R>,
    /// Has taken in every line before the current one.
    seal: Hmac<Sha256>,
    place: &'a Place,
}

impl<R: BufRead> Parser<'_, R> {
    fn advance(&mut self) -> Result<(), Error> {
        self.lines.advance().map(drop).map_err(|error| self.refusal(error))
    }

    /// Counts the current line towards the seal, and moves on.
    fn accept(&mut self) -> Result<(), Error> {
        self.seal.update(self.lines.line());
        self.seal.update(b"\n");
        self.advance()
    }

    fn refusal(&self, error: LineError) -> Error {
        match error {
            LineError::Io(error) => cannot("read the manifest", self.place, &error),
            LineError::LongLine => {
                self.altered(format!("is longer than the limit of {} MiB", MAX_LINE_LEN >> 20))
            }
            LineError::LongText => {
                bad(self.place, format!("is larger than the limit of {} GiB", MAX_LEN >> 30))
            }
        }
    }

    fn altered(&self, what: impl Display) -> Error {
        bad(self.place, format!("has been altered or damaged: line {} {what}", self.lines.number))
    }

    fn unexpected(&self, what: impl Display) -> Error {
        match self.lines.line() {
            b"" => bad(self.place, "has been altered or cut short: it ends before its seal"),
            _ => self.altered(what),
        }
    }

    fn version(&mut self) -> Result<(), Error> {
        self.advance()?;
        let line = self.lines.line();
        let version = line
            .strip_prefix(b"unimac-manifest ")
            .and_then(|v| str::from_utf8(v).ok()?.parse::<u32>().ok());
        match version {
            _ if line == FIRST_LINE.as_bytes() => self.accept(),
            _ if line.is_empty() => Err(bad(self.place, "is empty")),
            Some(version @ (0 | 2..)) => Err(bad(
                self.place,
                format!("has format version {version}, and this release reads version 1"),
            )),
            _ => Err(bad(
                self.place,
                format!("is altered or not a manifest: it must begin `{FIRST_LINE}`"),
            )),
        }
    }

    fn value(&self, name: &str) -> Option<&[u8]> {
        let mut line = self.lines.line();
        (word(&mut line) == name.as_bytes()).then_some(line)
    }

    fn field(&mut self, name: &str) -> Result<String, Error> {
        let text = self.value(name).and_then(|value| String::from_utf8(unescape(value)?).ok());
        let text = text.ok_or_else(|| self.unexpected(format!("should give the {name}")))?;
        self.accept()?;
        Ok(text)
    }

    fn hex<const N: usize>(&self, name: &str) -> Result<[u8; N], Error> {
        let bytes =
            self.value(name).and_then(|hex| base16ct::lower::decode_vec(hex).ok()?.try_into().ok());
        bytes.ok_or_else(|| {
            self.unexpected(format!("should give the {name} in {} hex digits", 2 * N))
        })
    }

    /// Takes the current line to give `key_id`, and goes on to the end.
    fn after_key_id(mut self, algorithm_name: &str, key_id: KeyId) -> Result<Sealed, Error> {
        let place = self.place;
        self.seal.update(format!("key-id {key_id}\n").as_bytes());
        self.advance()?;
        let algorithm = algorithm_name.parse().ok().filter(|&algorithm| is_allowed(algorithm));
        let (created, label) = (self.field("created")?, self.field("label")?);
        let modes = self.lines.line() == b"modes";
        if modes {
            self.accept()?;
        }
        let excludes = self.excludes()?;
        let (spool, bytes) = self.entries(modes, algorithm)?;
        self.check_seal()?;

        let algorithm = algorithm.ok_or_else(|| {
            let name = printable(algorithm_name);
            bad(place, format!("uses {name}, which this release does not know"))
        })?;
        Filter::new(&excludes, None, Vec::new())
            .map_err(|error| bad(place, format!("is not understood: {error}")))?;
        let header = Header { algorithm, key_id, created, label, modes, excludes };
        let entries = Entries { lines: Lines::new(BufReader::new(spool)), modes };
        Ok(Sealed { header, bytes, entries })
    }

    fn excludes(&mut self) -> Result<Vec<String>, Error> {
        let (mut excludes, mut len) = (Vec::new(), 0);
        while self.value("exclude").is_some() {
            // These stay in memory, so together they get the limit of one line.
            len += self.lines.line().len();
            if len > MAX_LINE_LEN {
                return Err(self.refusal(LineError::LongLine));
            }
            excludes.push(self.field("exclude")?);
        }
        Ok(excludes)
    }

    /// Checks the entries and copies them to a spool. Also returns the sum of their sizes.
    fn entries(
        &mut self,
        modes: bool,
        algorithm: Option<Algorithm>,
    ) -> Result<(SpooledTempFile, u64), Error> {
        let mut copy = BufWriter::with_capacity(64 << 10, spool());
        let (mut previous, mut bytes) = (None::<Name>, 0_u64);
        while self.value("seal").is_none() {
            let entry = Entry::parse(self.lines.line(), modes).ok_or_else(|| {
                self.unexpected(format!(
                    "is not an entry with a relative path of at most {MAX_DEPTH} levels"
                ))
            })?;
            if previous.is_some_and(|previous| previous >= entry.name) {
                return Err(self.altered("repeats a path or is out of order"));
            }
            if let Kind::File(content) = entry.kind {
                let lengths = (content.nonce.len(), content.tag.len());
                if algorithm.is_some_and(|known| lengths != (known.nonce_len(), known.tag_len())) {
                    return Err(self.altered("has a nonce or tag of the wrong length"));
                }
                bytes = bytes.saturating_add(content.size);
            }
            previous = Some(entry.name);
            copy.write_all(self.lines.line())
                .and_then(|()| copy.write_all(b"\n"))
                .cannot("write", SPOOL)?;
            self.accept()?;
        }
        copy.rewind().cannot("write", SPOOL)?;
        Ok((copy.into_parts().0, bytes))
    }

    fn check_seal(mut self) -> Result<(), Error> {
        let claimed: [u8; 32] = self.hex("seal")?;
        self.advance()?;
        if !self.lines.line().is_empty() {
            return Err(self.altered("comes after the seal"));
        }
        let mismatch =
            |_| bad(self.place, "has been altered: its seal does not match its contents");
        self.seal.verify(&claimed.into()).map_err(mismatch)
    }
}

/// The entries of a [`Sealed`] manifest, in order.
pub struct Entries {
    lines: Lines<BufReader<SpooledTempFile>>,
    modes: bool,
}

impl Iterator for Entries {
    type Item = Result<Entry, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = match self.lines.advance() {
            Ok(b"") => return None,
            Ok(line) => {
                Entry::parse(line, self.modes).ok_or(std::io::ErrorKind::InvalidData.into())
            }
            Err(LineError::Io(error)) => Err(error),
            Err(_) => Err(std::io::ErrorKind::InvalidData.into()),
        };
        Some(entry.cannot("read", SPOOL))
    }
}
