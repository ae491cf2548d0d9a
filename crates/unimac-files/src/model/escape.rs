//! Bytes as text, with `%XX` for those that cannot be shown.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt;

/// Text that is safe to show on a terminal, and loses nothing: `%`, controls, invisible characters,
/// outer spaces and bytes that are not UTF-8 become `%XX`.
pub fn printable(text: &(impl AsRef<OsStr> + ?Sized)) -> impl fmt::Display {
    Escaped::for_people(text.as_ref().as_encoded_bytes())
}

pub struct Escaped<'a> {
    bytes: &'a [u8],
    inner_spaces: bool,
}

impl<'a> Escaped<'a> {
    pub fn for_people(bytes: &'a [u8]) -> Self {
        Self { bytes, inner_spaces: true }
    }

    /// As a field of a manifest's line, where a space would end it.
    pub fn field(bytes: &'a [u8]) -> Self {
        Self { bytes, inner_spaces: false }
    }
}

/// Spelt out, so that a new version of Unicode does not change the format.
fn needs_escape(c: char) -> bool {
    matches!(c,
        '\0'..=' ' | '%' | '\x7f'..='\u{a0}' | '\u{ad}' | '\u{61c}' | '\u{1680}' | '\u{180e}'
        | '\u{2000}'..='\u{200f}' | '\u{2028}'..='\u{202f}' | '\u{205f}'..='\u{206f}' | '\u{3000}'
        | '\u{feff}' | '\u{fff9}'..='\u{ffff}')
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escape = |f: &mut fmt::Formatter<'_>, bytes: &[u8]| {
            bytes.iter().try_for_each(|b| write!(f, "%{b:02X}"))
        };
        let mut offset = 0;
        for chunk in self.bytes.utf8_chunks() {
            let (text, mut written) = (chunk.valid(), 0);
            for (at, c) in text.match_indices(needs_escape) {
                let inner = offset + at > 0 && offset + at + 1 < self.bytes.len();
                if !(c == " " && inner && self.inner_spaces) {
                    f.write_str(&text[written..at])?;
                    escape(f, c.as_bytes())?;
                    written = at + c.len();
                }
            }
            f.write_str(&text[written..])?;
            escape(f, chunk.invalid())?;
            offset += text.len() + chunk.invalid().len();
        }
        Ok(())
    }
}

pub fn unescape(field: &[u8]) -> Option<Cow<'_, [u8]>> {
    if memchr::memchr(b'%', field).is_none() {
        return Some(field.into());
    }
    let mut bytes = Vec::with_capacity(field.len());
    let mut rest = field;
    while let Some(percent) = memchr::memchr(b'%', rest) {
        bytes.extend(&rest[..percent]);
        bytes.extend(base16ct::upper::decode(rest.get(percent + 1..percent + 3)?, &mut [0]).ok()?);
        rest = &rest[percent + 3..];
    }
    bytes.extend(rest);
    Some(bytes.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random(rng: &mut fastrand::Rng) -> Vec<u8> {
        let pieces = b"a,/, ,%,\n,\x1b,\xff,\xc3,\xc3\xa9,\xe2\x80\xae,.,41";
        let pieces: Vec<_> = pieces.split(|&byte| byte == b',').collect();
        (0..rng.usize(..7)).flat_map(|_| pieces[rng.usize(..pieces.len())]).copied().collect()
    }

    #[test]
    fn escaping_loses_nothing_and_leaves_nothing_dangerous() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let bytes = random(&mut rng);
            let (field, shown) =
                (Escaped::field(&bytes).to_string(), Escaped::for_people(&bytes).to_string());
            assert_eq!(unescape(field.as_bytes()).as_deref(), Some(&bytes[..]));
            assert_eq!(unescape(shown.as_bytes()).as_deref(), Some(&bytes[..]));
            assert!(!field.contains(' ') && shown.trim() == shown);
            assert!(!shown.contains(['\n', '\x1b', '\u{202e}']));
        }
        assert_eq!(printable(" a é ").to_string(), "%20a é%20");
    }
}
