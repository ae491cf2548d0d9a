//! Paths inside a tree.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::escape::Escaped;

/// The most components in a path.
pub(crate) const MAX_DEPTH: usize = 10_000;

/// A path inside a tree: bytes, with `/` between components. The tree's root is the empty name.
///
/// Names sort component by component, which is the order of a depth-first walk. They display as
/// [`printable`](crate::printable) writes them.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Name(Arc<[u8]>);

impl Name {
    /// Accepts only a relative path that stays inside the tree and has one spelling.
    pub fn new(bytes: Vec<u8>) -> Option<Self> {
        Self::parse(&bytes)
    }

    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        let name = Self(bytes.into());
        let plain = |component: &[u8]| !matches!(component, b"" | b"." | b"..");
        let valid = name.components().enumerate().all(|(depth, c)| depth < MAX_DEPTH && plain(c));
        (valid && memchr::memchr(0, bytes).is_none()).then_some(name)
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

    /// The name of `path`, which is relative to this folder.
    pub(crate) fn join(&self, path: &[u8]) -> Self {
        match (self.is_root(), path) {
            (true, _) => Self(path.into()),
            (_, []) => self.clone(),
            _ => Self([&self.0[..], b"/", path].concat().into()),
        }
    }

    /// The folder that holds it. The root is its own.
    pub(crate) fn parent(&self) -> Self {
        Self(self.split_last().0.into())
    }

    /// The names of the folders above it, nearest first, without the root.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = &[u8]> {
        memchr::memrchr_iter(b'/', &self.0).map(|slash| &self.0[..slash])
    }

    /// The folders above it, outermost first, without the root.
    pub(crate) fn folders(&self) -> impl Iterator<Item = Self> {
        memchr::memchr_iter(b'/', &self.0).map(|slash| Self(self.0[..slash].into()))
    }

    pub(crate) fn base(&self) -> &[u8] {
        self.split_last().1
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

/// What is left of a name once letter case and Unicode normalisation are set aside.
pub(crate) fn fold(name: &[u8]) -> String {
    let lower = Escaped::for_people(name).to_string().to_lowercase();
    if lower.is_ascii() { lower } else { lower.nfc().collect() }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        // The same as comparing components, since `/` then sorts before every other byte.
        let words = self.0.as_chunks::<8>().0.iter().zip(other.0.as_chunks::<8>().0);
        let skipped = 8 * words.take_while(|(a, b)| a == b).count();
        let bytes = self.0[skipped..].iter().zip(&other.0[skipped..]);
        let common = skipped + bytes.take_while(|(a, b)| a == b).count();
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

#[cfg(test)]
mod tests {
    use super::*;

    fn random(rng: &mut fastrand::Rng) -> Vec<u8> {
        let start = std::iter::repeat_n(b'a', rng.usize(..20));
        start.chain((0..rng.usize(..7)).map(|_| b"a/ .\xff"[rng.usize(..5)])).collect()
    }

    #[test]
    fn names_sort_by_component() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let (a, b) = (Name(random(&mut rng).into()), Name(random(&mut rng).into()));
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
