//! Checking a manifest's seal. Until that has passed, nothing in it is shown or acted on, but for
//! the digits of its format and key id.

use std::fmt::Display;
use std::io::{BufRead, Read};

use hmac::{Hmac, Mac};
use sha2::Sha256;

use super::entry::{Field, Hex, Layout, parse_piece};
use super::header::{Follows, Header, TreeId, is_allowed, is_piece_size};
use super::lines::{LineError, Lines, decoded};
use super::sealed::{GenerationId, Manifest, is_own_folder};
use super::spool::{IN_MEMORY, Spooling};
use super::{FORMATS, MAGIC, MAX_LEN, MAX_LINE_LEN, PIECE_LINE, hex, number, value};
use crate::error::{Context, Error, ErrorKind, Flaw, cannot};
use crate::key::master::{KeyId, MasterKey};
use crate::model::escape::{printable, unescape};
use crate::model::filter::Excludes;
use crate::model::name::{MAX_DEPTH, Name};
use crate::model::text::Id;

/// `len` is the length of `input`, where that is known beforehand. `place` is for messages.
pub fn open(
    input: impl Read,
    len: Option<u64>,
    key: &MasterKey,
    place: &dyn Display,
) -> Result<Manifest, Error> {
    read(Parser::new(input, key, place, Spooling::new())?, len, key)
}

/// As [`open`], for a run that goes through it several times and writes it anew. That is quicker,
/// and spares the disk, if all but the largest manifests stay in memory.
pub fn open_to_edit(
    input: impl Read,
    len: Option<u64>,
    key: &MasterKey,
    place: &dyn Display,
) -> Result<Manifest, Error> {
    read(Parser::new(input, key, place, Spooling::in_memory_up_to(256 << 20))?, len, key)
}

/// What a manifest under another key claims, with the generation that it claims to be. It has no
/// seal, and nothing in it may be believed.
pub fn open_unchecked(
    input: impl Read,
    key: &MasterKey,
    place: &dyn Display,
) -> Result<(Manifest, GenerationId), Error> {
    let parser = Parser { checks: false, ..Parser::new(input, key, place, Spooling::new())? };
    let claimed = read(parser, None, key)?;
    Ok((Manifest { seal: None, ..claimed.clone() }, claimed.generation()))
}

fn read(mut parser: Parser<'_>, len: Option<u64>, key: &MasterKey) -> Result<Manifest, Error> {
    let place = parser.place;
    if len.is_some_and(|len| len > MAX_LEN) {
        return Err(parser.refusal(LineError::LongText));
    }
    let format = parser.format()?;
    if FORMATS.contains(&format) {
        return parser.after_format(format, key, len);
    }
    // One flipped bit makes a 3 of a 1 or a 2. If the rest passes as the last format, it was that.
    let damaged = parser.altered("gives the wrong format");
    let mut rest = Spooling::new();
    while rest.len < IN_MEMORY as u64 && parser.advance().is_ok() && !parser.line().is_empty() {
        rest.write(&[parser.line(), b"\n"].concat())?;
    }
    let rest = rest.finish()?;
    let passes_as = |format| {
        let text = format!("{MAGIC} {format}\n");
        let mut input = text.as_bytes().chain(rest.clone());
        open(&mut input as &mut dyn Read, None, key, place).is_ok()
    };
    Err(match FORMATS.into_iter().any(passes_as) {
        true => damaged,
        false => Flaw::Newer.because(format!(
            "the manifest {place} has format version {format}, and this release reads 1 and 2"
        )),
    })
}

/// Whether a file that begins with `start` is a manifest, however damaged, or is empty.
pub fn resembles_a_manifest(start: &[u8]) -> bool {
    let text = Vec::from_iter(start.iter().copied().filter(|&byte| byte != 0));
    let has = |words: &str| memchr::memmem::find(&text, words.as_bytes()).is_some();
    let first_line = text.iter().position(u8::is_ascii_alphabetic).map(|start| &text[start..]);
    first_line.is_some_and(|line| line.starts_with(MAGIC.as_bytes()))
        || MAGIC.as_bytes().starts_with(start)
        || has("algorithm ") && has("key-id ") && has("created ")
}

pub(super) fn wrong_key(place: &dyn Display, needed: KeyId, key: &MasterKey) -> Error {
    let origin = key.file().map_or("this key".into(), |file| printable(file).to_string());
    ErrorKind::WrongKey.because(format!(
        "the manifest {place} was made with another key: it needs key {needed}, and {origin} is {}",
        key.id()
    ))
}

/// Whether two key ids are so alike that one must be the other, damaged.
pub(super) fn is_nearly(a: KeyId, b: KeyId) -> bool {
    a.0.iter().zip(b.0).filter(|&(&a, b)| a != b).count() <= 2
}

/// A sign that mail or an editor has changed a line in a way that canonical lines do not undo.
fn mishap(line: &[u8]) -> Option<&'static str> {
    if line.ends_with(b"=") && (72..=76).contains(&line.len()) {
        Some("ends in `=`, as if mail had left it in quoted-printable")
    } else if !line.is_ascii() && str::from_utf8(line).is_err() {
        Some("is not UTF-8, so it is damaged or was saved in a Windows code page")
    } else {
        None
    }
}

struct Parser<'a> {
    lines: Lines<Box<dyn BufRead + 'a>>,
    /// Whether the key and the seal must be right.
    checks: bool,
    /// These two have taken in every line before the current one.
    seal: Hmac<Sha256>,
    copy: Spooling,
    place: &'a dyn Display,
    /// The first line that shows a [`mishap`], which may explain a refusal.
    mishap: Option<(u64, &'static str)>,
}

impl<'a> Parser<'a> {
    fn new(
        input: impl Read + 'a,
        key: &MasterKey,
        place: &'a dyn Display,
        copy: Spooling,
    ) -> Result<Self, Error> {
        let lines = Lines::new(Box::new(decoded(input).cannot("read the manifest", place)?) as _);
        Ok(Self { lines, checks: true, seal: key.seal(1), copy, place, mishap: None })
    }

    fn line(&self) -> &[u8] {
        self.lines.line()
    }

    fn advance(&mut self) -> Result<(), Error> {
        self.lines.advance().map(drop).map_err(|error| self.refusal(error))?;
        self.mishap = self.mishap.or_else(|| Some((self.lines.number, mishap(self.line())?)));
        Ok(())
    }

    /// Counts the current line towards the seal, and moves on.
    fn accept(&mut self) -> Result<(), Error> {
        self.take_in().and_then(|()| self.advance())
    }

    fn take_in(&mut self) -> Result<(), Error> {
        [self.lines.line(), b"\n"].into_iter().try_for_each(|text| {
            self.seal.update(text);
            self.copy.write(text)
        })
    }

    fn flawed(&self, flaw: Flaw, what: impl Display) -> Error {
        let mishap = self.mishap.filter(|_| flaw == Flaw::Damaged);
        let hint = mishap.map(|(line, sign)| format!("; line {line} {sign}")).unwrap_or_default();
        flaw.because(format!("the manifest {} {what}{hint}", self.place))
    }

    fn refusal(&self, error: LineError) -> Error {
        match error {
            LineError::Io(error) => cannot("read the manifest", self.place, &error),
            LineError::LongLine => {
                self.altered(format!("is longer than the limit of {} MiB", MAX_LINE_LEN >> 20))
            }
            LineError::LongText => self.flawed(
                Flaw::Damaged,
                format!("is larger than the limit of {} GiB", MAX_LEN >> 30),
            ),
        }
    }

    fn altered(&self, what: impl Display) -> Error {
        let number = self.lines.number;
        self.flawed(Flaw::Damaged, format!("has been altered or damaged: line {number} {what}"))
    }

    fn unexpected(&self, what: impl Display) -> Error {
        match self.line() {
            b"" => {
                self.flawed(Flaw::Damaged, "has been altered or cut short: it ends before its seal")
            }
            _ => self.altered(what),
        }
    }

    fn format(&mut self) -> Result<u32, Error> {
        self.advance()?;
        let digits = value(self.line(), MAGIC).unwrap_or_default();
        let format = number(digits, 10).and_then(|format| u32::try_from(format).ok());
        if let Some(format) = format.filter(|format| format.to_string().as_bytes() == digits) {
            return Ok(format);
        } else if self.line().is_empty() {
            return Err(self.flawed(Flaw::Damaged, "is empty"));
        }
        let mut start = self.line().to_vec();
        for _ in 0..3 {
            start.extend(self.lines.advance().unwrap_or_default());
        }
        let flaw = if resembles_a_manifest(&start) { Flaw::Damaged } else { Flaw::Foreign };
        let what = format!("is altered or not a manifest: line 1 must be `{MAGIC}` and its format");
        Err(self.flawed(flaw, what))
    }

    /// The value of the current line, which must be the header's line `name`.
    fn peek<T>(&self, name: &str, parse: impl Fn(&[u8]) -> Option<T>) -> Result<T, Error> {
        let parsed = value(self.line(), name).and_then(&parse);
        parsed.ok_or_else(|| {
            let lower = value(&self.line().to_ascii_lowercase(), name).and_then(&parse);
            let case = if lower.is_some() { " in lower case" } else { "" };
            self.unexpected(format!("should give the {name}{case}"))
        })
    }

    fn field<T>(&mut self, name: &str, parse: impl Fn(&[u8]) -> Option<T>) -> Result<T, Error> {
        let value = self.peek(name, parse)?;
        self.accept().map(|()| value)
    }

    fn flag(&mut self, name: &str) -> Result<bool, Error> {
        if self.line() == name.as_bytes() { self.accept().map(|()| true) } else { Ok(false) }
    }

    fn after_format(
        mut self,
        format: u32,
        key: &MasterKey,
        len: Option<u64>,
    ) -> Result<Manifest, Error> {
        self.seal = key.seal(format);
        self.accept()?;
        let algorithm = (self.lines.number, self.field("algorithm", text)?);
        let (theirs, ours) = (KeyId(self.peek("key-id", hex)?), key.id());
        if theirs == ours || !self.checks {
            self.accept()?;
            return self.after_key_id(format, algorithm, theirs);
        }
        let (place, damaged) = (self.place, self.altered("gives the wrong key id"));
        // A small one is worth reading on: if the seal is good with our id in that line, the key is
        // right and the line is not.
        let passes = || {
            self.seal.update(format!("key-id {ours}\n").as_bytes());
            self.advance().and_then(|()| self.after_key_id(format, algorithm, ours)).is_ok()
        };
        let is_small = len.is_some_and(|len| len <= IN_MEMORY as u64);
        match is_nearly(theirs, ours) || is_small && passes() {
            true => Err(damaged),
            false => Err(wrong_key(place, theirs, key)),
        }
    }

    fn after_key_id(
        mut self,
        format: u32,
        (algorithm_line, algorithm_name): (u64, String),
        key_id: KeyId,
    ) -> Result<Manifest, Error> {
        let (created, label) = (self.field("created", text)?, self.field("label", text)?);
        let (mut tree, mut generation, mut piece_size) = (None, None, None);
        if format == 2 {
            tree = Some(TreeId(self.field("tree", Id::parse)?));
            generation = Some(self.field("generation", |v| number(v, 10).filter(|&n| n > 0))?);
            let size = |value: &[u8]| number(value, 10).filter(|&size| is_piece_size(size));
            piece_size = Some(self.field("piece-size", size)?);
        }
        let modes = self.flag("modes")?;
        let follow_links = format == 2 && self.flag("follow-links")?;
        let follows = if format == 2 { self.follows()? } else { None };
        let patterns = self.repeated("exclude", text)?;

        let algorithm = algorithm_name.parse().ok().filter(|&algorithm| is_allowed(algorithm));
        let lengths =
            algorithm.map(|known: unimac::Algorithm| (known.nonce_len(), known.tag_len()));
        let start = self.copy.len;
        let (paths, bytes, has_own_folder) = self.entries(Layout { modes, piece_size, lengths })?;
        let entries = start..self.copy.len;
        let seal = self.check_seal(algorithm.is_none().then_some(algorithm_line))?;

        let algorithm = algorithm.ok_or_else(|| {
            let name = printable(&algorithm_name);
            self.flawed(Flaw::Newer, format!("uses {name}, which this release does not know"))
        })?;
        let excludes = Excludes::new(&patterns)
            .map_err(|why| self.flawed(Flaw::Newer, format!("is not understood: {why}")))?;
        let header = Header {
            algorithm,
            key_id,
            created,
            label,
            modes,
            excludes: patterns,
            format,
            tree,
            generation,
            piece_size,
            follow_links,
            follows,
        };
        let (seal, text) = (Some(seal), self.copy.finish()?);
        Ok(Manifest { header, excludes, seal, paths, bytes, has_own_folder, text, entries })
    }

    fn follows(&mut self) -> Result<Option<Follows>, Error> {
        if value(self.line(), "follows").is_none() {
            return Ok(None);
        }
        let seal = self.field("follows", Id::parse)?;
        let is_partial = value(self.line(), "partial").is_some();
        let partial = is_partial.then(|| self.field("partial", |v| number(v, 10))).transpose()?;
        let only = self.repeated("only", |field| Name::parse(&unescape(field)?))?;
        Ok(Some(Follows { seal, partial, only }))
    }

    fn repeated<T>(&mut self, name: &str, parse: fn(&[u8]) -> Option<T>) -> Result<Vec<T>, Error> {
        let (mut values, mut len) = (Vec::new(), 0);
        while value(self.line(), name).is_some() {
            // These stay in memory, so together they get the limit of one line.
            len += self.line().len();
            if len > MAX_LINE_LEN {
                return Err(self.refusal(LineError::LongLine));
            }
            values.push(self.field(name, parse)?);
        }
        Ok(values)
    }

    /// Checks the entries. Returns their number, the sum of their sizes, and whether one is `.unimac`.
    fn entries(&mut self, layout: Layout) -> Result<(u64, u64, bool), Error> {
        let (mut previous, mut paths, mut bytes, mut has_own_folder) =
            (None::<Name>, 0, 0_u64, false);
        while value(self.line(), "seal").is_none() {
            let entry = layout.parse(self.line()).map_err(|field| self.bad_field(field))?;
            if previous.is_some_and(|previous| previous >= entry.name) {
                let what = "repeats a path, or its path is out of order with the one above";
                return Err(self.altered(what));
            }
            let (line, mut left) = (self.lines.number, layout.further_pieces(&entry));
            loop {
                left -= self.accept_with_pieces(left)?;
                if left == 0 {
                    break;
                }
                parse_piece(self.line()).map_err(|field| match field {
                    Field::Type => self.unexpected(format!(
                        "should be a piece of the file on line {line}, going by the size there"
                    )),
                    field => self.bad_field(field),
                })?;
                left -= 1;
            }
            paths += 1;
            bytes = bytes.saturating_add(entry.kind.file().map_or(0, |content| content.size));
            has_own_folder |= is_own_folder(&entry.name);
            previous = Some(entry.name);
        }
        Ok((paths, bytes, has_own_folder))
    }

    /// Accepts the current line, and up to `most` canonical `piece` lines after it, which it counts.
    /// Those are nearly all of a large archive's manifest, so they are taken a buffer at a time.
    fn accept_with_pieces(&mut self, most: u64) -> Result<u64, Error> {
        self.take_in()?;
        let is_piece = |line: &[u8; PIECE_LINE]| {
            let is_digit = |all, byte: &u8| all & matches!(byte, b'0'..=b'9' | b'a'..=b'f');
            let digits = line.strip_prefix(b"piece ").and_then(|rest| rest.strip_suffix(b"\n"));
            digits.is_some_and(|digits| digits.iter().fold(true, is_digit))
        };
        let (seal, copy) = (&mut self.seal, &mut self.copy);
        let count = self.lines.take_run(most, is_piece, |text| {
            seal.update(text);
            copy.write(text)
        })?;
        self.advance().map(|()| count)
    }

    fn bad_field(&self, field: Field) -> Error {
        self.unexpected(match field {
            Field::Type if value(self.line(), "piece").is_some() => {
                "is one piece more than the size of the file above allows".into()
            }
            Field::Type => {
                "begins with a word that is no type of entry; was the line above wrapped?".into()
            }
            Field::Rest => "ends too soon; was it wrapped?".into(),
            Field::Nonce | Field::Tag => {
                format!("has a {field} of the wrong length, or not in lower-case hex")
            }
            Field::Path => format!("should give a relative path of at most {MAX_DEPTH} levels"),
            _ => format!("has a malformed {field}"),
        })
    }

    /// `suspect` is a line that would explain a wrong seal.
    fn check_seal(&mut self, suspect: Option<u64>) -> Result<[u8; 32], Error> {
        let claimed: [u8; 32] = self.peek("seal", hex)?;
        self.advance()?;
        if !self.line().is_empty() {
            return Err(self.altered("comes after the seal"));
        }
        if self.checks && self.seal.clone().verify(&claimed.into()).is_err() {
            let hint = suspect.map(|line| format!(", and line {line} names no known algorithm"));
            let what = "has been altered: its seal does not match its contents";
            return Err(self.flawed(Flaw::Damaged, format!("{what}{}", hint.unwrap_or_default())));
        }
        self.copy.write(format!("seal {}\n", Hex(&claimed)).as_bytes())?;
        Ok(claimed)
    }
}

pub(super) fn text(field: &[u8]) -> Option<String> {
    String::from_utf8(unescape(field)?.into()).ok()
}
