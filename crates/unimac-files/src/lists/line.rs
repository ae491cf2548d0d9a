//! The forms that a line of a list can have.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::digest::Digest;
use super::{Algorithm, Claim};
use crate::model::escape::Escaped;

/// A line can fit several: `20240101 12345678` fits three. So a list has the first form that all its
/// lines fit.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A digest of 128 bits or more before the name, or any digest with its algorithm's name.
    Usual,
    /// `NUMBER SIZE NAME`, of `cksum` and `sum`.
    Decimal,
    /// `NAME CRC`.
    Sfv,
    /// As the usual one, with digests of any length.
    Short,
}

/// A file's name, which may be empty, and what is said of it.
pub type Said = (Vec<u8>, Vec<Claim>);

impl Form {
    pub fn read(self, line: &[u8]) -> Option<Said> {
        let (name, claim) = match self {
            Self::Decimal => decimal(line)?,
            Self::Sfv => sfv(line)?,
            Self::Usual | Self::Short => {
                let (is_escaped, line) =
                    line.strip_prefix(b"\\").map_or((false, line), |it| (true, it));
                let (name, claim) = match labelled(line) {
                    Some((label, value, name)) => (name, named(label, value)?),
                    None => plain(line, self == Self::Short)?,
                };
                return Some((
                    if is_escaped { unescaped(name)? } else { name.into() },
                    vec![claim],
                ));
            }
        };
        Some((name.into(), vec![claim]))
    }
}

/// What is wrong with a line that fits no form. It may be the rest of the one before.
pub fn diagnose(line: &[u8], is_first: bool) -> String {
    let line = line.strip_prefix(b"\\").unwrap_or(line).trim_ascii_end();
    match labelled(line) {
        Some((label, value, _)) if named(label, value).is_none() => {
            let label = Escaped::for_people(label.trim_ascii());
            format!("unimac knows no {label} with a digest of {} characters", value.len())
        }
        _ if [Form::Short, Form::Decimal, Form::Sfv]
            .iter()
            .any(|form| form.read(line).is_some()) =>
        {
            "it has another form than the lines before it".into()
        }
        _ if is_first => "it should give a digest and a file's name".into(),
        _ => {
            "it should give a digest and a file's name, and must not be wrapped or encoded for mail"
                .into()
        }
    }
}

pub fn hex(digits: &[u8]) -> Option<Box<[u8]>> {
    base16ct::mixed::decode_vec(digits).ok().map(Into::into)
}

fn base64(digits: &[u8]) -> Option<Box<[u8]>> {
    BASE64_STANDARD.decode(digits).ok().map(Into::into)
}

/// A `value` in hex or in Base64, whichever has the length of the algorithm that `label` names.
pub fn named(label: &[u8], value: &[u8]) -> Option<Claim> {
    let label = str::from_utf8(label).ok()?;
    [hex(value), base64(value)].into_iter().flatten().find_map(|value| {
        Some(Claim::new(Algorithm::Named(Digest::named(label, value.len())?), value))
    })
}

/// The text before the first blank, and that after it.
fn first_word(line: &[u8]) -> (&[u8], &[u8]) {
    let end = line.iter().position(|byte| matches!(byte, b' ' | b'\t')).unwrap_or(line.len());
    (&line[..end], line.get(end + 1..).unwrap_or_default())
}

/// The algorithm, the digest and the name, in a line that has all three: BSD's
/// `SHA256 (NAME) = DIGEST`, OpenSSL's `SHA2-256(NAME)= DIGEST`, TeraCopy's `DIGEST ?MD5*NAME`, or
/// xxhsum's `XXH3_DIGEST  NAME`.
fn labelled(line: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let is_label = |label: &&[u8]| {
        (1..20).contains(&label.len())
            && label.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_/".contains(byte))
            && hex(label).is_none()
    };
    let (first, rest) = first_word(line);
    if let Some(value) = first.strip_prefix(b"XXH3_") {
        return Some((b"XXH3", value, rest.get(1..)?));
    } else if let Some(rest) = rest.strip_prefix(b"?").filter(|_| hex(first).is_some()) {
        let star = memchr::memchr(b'*', rest)?;
        return Some((Some(&rest[..star]).filter(is_label)?, first, &rest[star + 1..]));
    }
    let (open, close) = (memchr::memchr(b'(', line)?, memchr::memrchr(b')', line)?);
    let label = Some(line[..open].trim_ascii_end()).filter(is_label)?;
    let value = line[close + 1..].trim_ascii().strip_prefix(b"=")?.trim_ascii();
    Some((label, value, line.get(open + 1..close)?))
}

/// `DIGEST  NAME`, `DIGEST *NAME`, `DIGEST NAME` or `DIGEST`.
fn plain(line: &[u8], may_be_short: bool) -> Option<(&[u8], Claim)> {
    let (first, rest) = first_word(line);
    let marked = rest.strip_prefix(b" ").or(rest.strip_prefix(b"*"));
    // Many a word is hex or Base64, so the shorter a digest is, the plainer it must be.
    let value =
        hex(first).or_else(|| base64(first).filter(|it| it.len() >= 16 || marked.is_some()))?;
    let least = if !may_be_short {
        16
    } else if marked.is_none() {
        4
    } else {
        1
    };
    let algorithm = Algorithm::OfLength(value.len());
    let may_have_mode = marked.is_none();
    ((least..=64).contains(&value.len()))
        .then(|| (marked.unwrap_or(rest), Claim { may_have_mode, ..Claim::new(algorithm, value) }))
}

/// Digits alone.
pub fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?.parse().ok()
}

fn decimal(line: &[u8]) -> Option<(&[u8], Claim)> {
    let (sum, rest) = first_word(line);
    let (size, name) = first_word(rest.trim_ascii_start());
    let (sum, _) = number::<u32>(sum).zip(number::<u64>(size))?;
    Some((name, Claim::new(Algorithm::Decimal, sum.to_be_bytes().into())))
}

fn sfv(line: &[u8]) -> Option<(&[u8], Claim)> {
    let (name, crc) = line.trim_ascii_end().split_last_chunk::<8>()?;
    let claim =
        named(b"crc32", crc).filter(|_| name.last().is_some_and(u8::is_ascii_whitespace))?;
    let name = name.trim_ascii_end();
    let unquoted = name.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\""));
    Some((unquoted.unwrap_or(name), claim))
}

/// A line of hashdeep's. Columns of algorithms that are not known here are passed over.
pub fn in_columns(line: &[u8], columns: &[Vec<u8>]) -> Option<Said> {
    let fields = Vec::from_iter(line.splitn(columns.len() + 1, |&byte| byte == b','));
    let (name, values) = fields.split_last().filter(|(_, values)| values.len() == columns.len())?;
    let mut claims = Vec::new();
    for (column, value) in columns.iter().zip(values).filter(|(column, _)| *column != b"size") {
        claims.extend(hex(value).map(|_| named(column, value))?);
    }
    (!claims.is_empty() && !name.is_empty()).then(|| (name.to_vec(), claims))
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
