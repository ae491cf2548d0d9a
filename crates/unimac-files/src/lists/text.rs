//! The lines of a checksum list, however it was saved.

use std::fmt::Display;
use std::io::Read;

use super::digest::Digest;
use crate::error::{Context, Error, ErrorKind, cannot};
use crate::manifest::lines::{LineError, Lines, decoded};

/// What a list says of one file.
#[derive(Clone, PartialEq)]
pub struct Claim {
    pub digest: Digest,
    pub value: Box<[u8]>,
    /// Only the length of the value tells the algorithm.
    pub is_assumed: bool,
}

pub struct List {
    /// With the number of each line, and its file's name as it is written there.
    pub claims: Vec<(u64, Vec<u8>, Claim)>,
    pub is_signed: bool,
}

/// Where a line is, in a list that may have a PGP signature around it (RFC 9580, section 7).
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Unsigned,
    ArmourHeaders,
    Signed,
    Signature,
    After,
}

/// `file_name` may tell the algorithm, and `place` is for messages.
pub fn parse(input: impl Read, file_name: &str, place: &dyn Display) -> Result<List, Error> {
    let mut lines = Lines::new(decoded(input).cannot("read the list", place)?);
    let (mut claims, mut section, mut columns) =
        (Vec::new(), Section::Unsigned, None::<Vec<String>>);
    let refusal =
        |what: &dyn Display| ErrorKind::BadList.because(format!("the list {place} {what}"));
    loop {
        match lines.advance() {
            Ok(b"") => break,
            Ok(_) => {}
            Err(LineError::Io(error)) => return Err(cannot("read the list", place, &error)),
            Err(_) => {
                return Err(refusal(&"has a line of more than 1 MiB, or more than 16 GiB in all"));
            }
        }
        let (number, mut line) = (lines.number, lines.whole_line().trim_ascii_start());
        // Lists that were joined may each have brought a byte order mark.
        line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if line.contains(&0) {
            return Err(refusal(&format_args!(
                "has a zero byte in line {number}: it must be text, as written without --zero"
            )));
        }
        let outside =
            || refusal(&format_args!("has lines outside its signature, at line {number}"));
        match (section, line.trim_ascii_end()) {
            (_, b"") => {}
            (Section::Unsigned, b"-----BEGIN PGP SIGNED MESSAGE-----") if !claims.is_empty() => {
                return Err(outside());
            }
            (Section::Unsigned, b"-----BEGIN PGP SIGNED MESSAGE-----") => {
                section = Section::ArmourHeaders
            }
            (Section::ArmourHeaders, header) if header.starts_with(b"Hash:") => {}
            (Section::ArmourHeaders | Section::Signed, b"-----BEGIN PGP SIGNATURE-----") => {
                section = Section::Signature
            }
            (Section::Signature, b"-----END PGP SIGNATURE-----") => section = Section::After,
            (Section::Signature, _) => {}
            (Section::After, _) => return Err(outside()),
            (_, text) => {
                if section != Section::Unsigned {
                    (section, line) = (Section::Signed, line.strip_prefix(b"- ").unwrap_or(line));
                }
                if let Some(header) = text.strip_prefix(b"%%%% ") {
                    let names = String::from_utf8_lossy(header);
                    columns = names
                        .strip_suffix(",filename")
                        .map(|names| names.split(',').map(Into::into).collect());
                } else if !matches!(text[0], b'#' | b';') {
                    let parsed = match &columns {
                        Some(columns) => in_columns(line, columns),
                        None => in_words(line, file_name).map(|(name, claim)| (name, vec![claim])),
                    };
                    let what = format_args!(
                        "is not understood at line {number}: it should give a digest and a file's name, and must not be wrapped or encoded for mail"
                    );
                    let (name, found) = parsed
                        .filter(|(name, _)| !name.is_empty())
                        .ok_or_else(|| refusal(&what))?;
                    claims.extend(found.into_iter().map(|claim| (number, name.clone(), claim)));
                }
            }
        }
    }
    match section {
        _ if claims.is_empty() => Err(refusal(&"is empty")),
        Section::Unsigned | Section::After => {
            Ok(List { claims, is_signed: section == Section::After })
        }
        _ => Err(refusal(&"is cut short: its signature does not end")),
    }
}

fn hex(digits: &[u8]) -> Option<Box<[u8]>> {
    base16ct::mixed::decode_vec(digits).ok().map(Into::into)
}

/// A line of hashdeep's. Columns of algorithms that are not known here are passed over.
fn in_columns(line: &[u8], columns: &[String]) -> Option<(Vec<u8>, Vec<Claim>)> {
    let fields = Vec::from_iter(line.splitn(columns.len() + 1, |&byte| byte == b','));
    let (name, values) = fields.split_last().filter(|(_, values)| values.len() == columns.len())?;
    let mut claims = Vec::new();
    for (column, value) in columns.iter().zip(values).filter(|(column, _)| *column != "size") {
        let value = hex(value)?;
        claims.extend(Digest::named(column, value.len()).map(|digest| Claim {
            digest,
            value,
            is_assumed: false,
        }));
    }
    (!claims.is_empty()).then(|| (name.to_vec(), claims))
}

fn in_words(line: &[u8], file_name: &str) -> Option<(Vec<u8>, Claim)> {
    let (is_escaped, line) = line.strip_prefix(b"\\").map_or((false, line), |line| (true, line));
    let (name, claim) = plain(line, file_name).or_else(|| tagged(line))?;
    Some((if is_escaped { unescaped(name)? } else { name.into() }, claim))
}

/// `DIGEST  NAME`, `DIGEST *NAME` or `DIGEST NAME`.
fn plain<'a>(line: &'a [u8], file_name: &str) -> Option<(&'a [u8], Claim)> {
    let end = line.iter().position(|byte| matches!(byte, b' ' | b'\t'))?;
    let (value, rest) = (hex(&line[..end])?, &line[end + 1..]);
    let named = Digest::in_file_name(file_name, value.len());
    let digest = named.or(Digest::usual(value.len()))?;
    let name = rest.strip_prefix(b" ").or(rest.strip_prefix(b"*")).unwrap_or(rest);
    Some((name, Claim { digest, value, is_assumed: named.is_none() }))
}

/// BSD's `SHA256 (NAME) = DIGEST`, or OpenSSL's `SHA2-256(NAME)= DIGEST`.
fn tagged(line: &[u8]) -> Option<(&[u8], Claim)> {
    let (open, equals) = (memchr::memchr(b'(', line)?, memchr::memrchr(b'=', line)?);
    let name = line.get(open + 1..equals)?.trim_ascii_end().strip_suffix(b")")?;
    let value = hex(line[equals + 1..].trim_ascii())?;
    let digest = Digest::named(str::from_utf8(&line[..open]).ok()?, value.len())?;
    Some((name, Claim { digest, value, is_assumed: false }))
}

fn unescaped(name: &[u8]) -> Option<Vec<u8>> {
    let (mut bytes, mut plain) = (name.iter(), Vec::new());
    while let Some(&byte) = bytes.next() {
        plain.push(match (byte == b'\\').then(|| bytes.next()) {
            None => byte,
            Some(Some(b'\\')) => b'\\',
            Some(Some(b'n')) => b'\n',
            Some(Some(b'r')) => b'\r',
            Some(_) => return None,
        });
    }
    Some(plain)
}
