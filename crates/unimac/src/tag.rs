use core::fmt;
use core::ops::Deref;

use ctutils::Choice;

use crate::secret::{Blank, declassify};
use crate::{Error, Lengths};

/// An authentication tag. It dereferences to its bytes and displays as lower-case hex.
///
/// `==` between two tags takes constant time. `==` between their bytes does not: check a tag
/// that someone sent with [`Mac::verify`](crate::Mac::verify). The default tag is empty, and
/// serves to fill an array for [`Mac::tag_batch`](crate::Mac::tag_batch).
#[derive(Clone, Copy, Default)]
pub struct Tag {
    /// Zero from `len` on.
    bytes: [u8; Self::MAX_LEN],
    len: usize,
}

impl Tag {
    pub(crate) const MAX_LEN: usize = 32;

    /// Copies the tag to a buffer of its own length.
    #[inline]
    pub(crate) fn write_to(&self, out: &mut [u8]) {
        // A constant length makes one move of what would be a call.
        match self.len {
            8 => out.copy_from_slice(&self.bytes[..8]),
            16 => out.copy_from_slice(&self.bytes[..16]),
            _ => out.copy_from_slice(self),
        }
    }

    /// Compares in constant time, and at the full length only.
    #[inline]
    pub(crate) fn check(&self, claimed: &[u8]) -> Result<(), Error> {
        if claimed.len() != self.len {
            let allowed = Lengths::exactly(self.len);
            return Err(Error::TagLength { found: claimed.len(), allowed });
        }
        // Every algorithm's tag is a whole number of 32-bit words.
        let words = self.as_chunks().0.iter().zip(claimed.as_chunks().0);
        let difference = words.fold(0, |difference, (ours, theirs)| {
            core::hint::black_box(
                difference | u32::from_ne_bytes(*ours) ^ u32::from_ne_bytes(*theirs),
            )
        });
        let equal = Choice::from_u32_eq(difference, 0).to_bool();
        declassify(equal).then_some(()).ok_or(Error::Mismatch)
    }

    #[inline]
    pub(crate) fn new<const N: usize>(tag: [u8; N]) -> Self {
        const { assert!(N > 0 && N <= Self::MAX_LEN && N.is_multiple_of(4)) };
        let mut bytes = [0; Self::MAX_LEN];
        bytes[..N].copy_from_slice(&tag);
        Self { bytes, len: N }
    }
}

impl Blank for Tag {
    const BLANK: Self = Self { bytes: Blank::BLANK, len: 0 };
}

impl Deref for Tag {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

impl AsRef<[u8]> for Tag {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Tag {
    fn eq(&self, other: &Self) -> bool {
        self.check(other).is_ok()
    }
}

impl Eq for Tag {}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tag({self})")
    }
}
