//! Names as bytes, and how they are written as text.

use std::cmp::Ordering;
use std::ffi::OsStr;
use std::fmt;

use crate::manifest::MAX_DEPTH;

/// A path inside a tree: bytes, with `/` between components. The tree's root is the empty name.
///
/// Names sort component by component, which is the order of a depth-first walk. They display as
/// [`printable`] writes them.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Name(Vec<u8>);

impl Name {
    /// Accepts only a relative path that stays inside the tree and has one spelling.
    pub fn new(bytes: Vec<u8>) -> Option<Self> {
        let name = Self(bytes);
        let plain =
            |component: &[u8]| !matches!(component, b"" | b"." | b"..") && !component.contains(&0);
        let valid = name.components().enumerate().all(|(depth, c)| depth < MAX_DEPTH && plain(c));
        valid.then_some(name)
    }

    /// Its bytes, which on Windows are WTF-8.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn components(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/').skip(self.is_root().into())
    }

    pub(crate) fn join(&self, component: &[u8]) -> Self {
        Self(if self.is_root() {
            component.into()
        } else {
            [&self.0[..], b"/", component].concat()
        })
    }

    pub(crate) fn pop(&mut self) {
        self.0.truncate(self.split_last().0.len());
    }

    /// The bytes of the parent's name, and the last component.
    pub(crate) fn split_last(&self) -> (&[u8], &[u8]) {
        match memchr::memrchr(b'/', &self.0) {
            Some(slash) => (&self.0[..slash], &self.0[slash + 1..]),
            None => (&[], &self.0),
        }
    }

    /// Whether this is `ancestor` or lies below it.
    pub(crate) fn is_within(&self, ancestor: &Self) -> bool {
        below(&self.0, &ancestor.0).is_some()
    }

    /// A relative path of this machine. `.` components and doubled slashes are dropped.
    pub(crate) fn from_path(path: &std::path::Path) -> Option<Self> {
        use std::path::Component::{CurDir, Normal};
        path.components().try_fold(Self::default(), |name, component| match component {
            CurDir => Some(name),
            Normal(component) => Some(name.join(component.as_encoded_bytes())),
            _ => None,
        })
    }
}

/// The way from `ancestor` down to `path`, if there is one.
pub(crate) fn below<'a>(path: &'a [u8], ancestor: &[u8]) -> Option<&'a [u8]> {
    let rest = path.strip_prefix(ancestor)?;
    if rest.is_empty() || ancestor.is_empty() { Some(rest) } else { rest.strip_prefix(b"/") }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        // The same as comparing components, since `/` then sorts before every other byte.
        let common = self.0.iter().zip(&other.0).take_while(|(a, b)| a == b).count();
        let rank = |name: &Self| name.0.get(common).map(|&byte| (byte != b'/', byte));
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() { f.write_str(".") } else { Escaped::for_people(&self.0).fmt(f) }
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

/// Text that is safe to show on a terminal, and loses nothing: `%`, controls, invisible characters,
/// outer spaces and bytes that are not UTF-8 become `%XX`.
pub fn printable(text: &(impl AsRef<OsStr> + ?Sized)) -> impl fmt::Display {
    Escaped::for_people(text.as_ref().as_encoded_bytes())
}

pub(crate) struct Escaped<'a> {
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

pub(crate) fn unescape(field: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(field.len());
    let mut rest = field;
    while let Some(percent) = memchr::memchr(b'%', rest) {
        bytes.extend(&rest[..percent]);
        bytes.extend(base16ct::upper::decode(rest.get(percent + 1..percent + 3)?, &mut [0]).ok()?);
        rest = &rest[percent + 3..];
    }
    bytes.extend(rest);
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random(rng: &mut fastrand::Rng) -> Vec<u8> {
        let pieces: [&[u8]; 12] = [
            b"a",
            b"/",
            b" ",
            b"%",
            b"\n",
            b"\x1b",
            b"\xff",
            b"\xc3",
            "é".as_bytes(),
            "\u{202e}".as_bytes(),
            b".",
            b"41",
        ];
        (0..rng.usize(..7)).flat_map(|_| pieces[rng.usize(..12)]).copied().collect()
    }

    #[test]
    fn escaping_loses_nothing_and_leaves_nothing_dangerous() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let bytes = random(&mut rng);
            let (field, shown) =
                (Escaped::field(&bytes).to_string(), Escaped::for_people(&bytes).to_string());
            assert_eq!(unescape(field.as_bytes()).as_ref(), Some(&bytes));
            assert_eq!(unescape(shown.as_bytes()).as_ref(), Some(&bytes));
            assert!(!field.contains(' ') && shown.trim() == shown);
            assert!(!shown.contains(['\n', '\x1b', '\u{202e}']));
        }
        assert_eq!(printable(" a é ").to_string(), "%20a é%20");
    }

    #[test]
    fn names_sort_by_component() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let (a, b) = (Name(random(&mut rng)), Name(random(&mut rng)));
            assert_eq!(a.cmp(&b), a.components().cmp(b.components()), "{a:?} {b:?}");
        }
    }

    #[test]
    fn names_cannot_leave_the_tree() {
        for bad in ["/etc", "a/../b", "..", "a//b", "a/", "./a", "a\0"] {
            assert_eq!(Name::new(bad.into()), None, "{bad}");
        }
        let deep = |depth| Name::new(vec!["d"; depth].join("/").into());
        assert!(deep(MAX_DEPTH).is_some() && deep(MAX_DEPTH + 1).is_none());
    }
}
