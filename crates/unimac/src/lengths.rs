use core::fmt;

use crate::Error;

/// The lengths in bytes that a key, nonce or tag may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lengths {
    // Whole words, because these are part of `Error`, and the compiler copies the tag in a `Result`
    // in pieces as small as any field of the error.
    min: usize,
    /// `usize::MAX` if there is none.
    max: usize,
    step: usize,
}

impl Lengths {
    pub(crate) const AES_KEY: Self = Self { min: 16, max: 32, step: 8 };

    pub(crate) const fn exactly(len: usize) -> Self {
        Self::between(len, len)
    }

    pub(crate) const fn between(min: usize, max: usize) -> Self {
        Self { min, max, step: 1 }
    }

    pub(crate) const fn at_least(min: usize) -> Self {
        Self::between(min, usize::MAX)
    }

    /// The shortest length.
    pub const fn min(self) -> usize {
        self.min
    }

    /// The longest length, if there is one.
    pub fn max(self) -> Option<usize> {
        (self.max != usize::MAX).then_some(self.max)
    }

    /// The distance from one length to the next.
    pub const fn step(self) -> usize {
        self.step
    }

    /// Whether `len` is one of the lengths.
    #[inline]
    pub fn contains(self, len: usize) -> bool {
        (self.min..=self.max).contains(&len) && (len - self.min).is_multiple_of(self.step)
    }

    pub(crate) fn check_key(self, key: &[u8]) -> Result<(), Error> {
        let found = key.len();
        self.contains(found).then_some(()).ok_or(Error::KeyLength { found, allowed: self })
    }

    #[inline]
    pub(crate) fn check_nonce(self, nonce: &[u8]) -> Result<(), Error> {
        let found = nonce.len();
        self.contains(found).then_some(()).ok_or(Error::NonceLength { found, allowed: self })
    }
}

/// Reads as `16`, `1 to 16`, `16, 24 or 32`, or `1 or more`.
impl fmt::Display for Lengths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { min, step, .. } = *self;
        match self.max() {
            None => write!(f, "{min} or more"),
            Some(max) if max == min => write!(f, "{min}"),
            Some(max) if step == 1 => write!(f, "{min} to {max}"),
            Some(max) => {
                write!(f, "{min}")?;
                (min + step..max).step_by(step).try_for_each(|len| write!(f, ", {len}"))?;
                write!(f, " or {max}")
            }
        }
    }
}

/// `key` as an array, for algorithms with one key length.
pub(crate) fn exact_key<const N: usize>(key: &[u8]) -> Result<&[u8; N], Error> {
    let allowed = Lengths::exactly(N);
    key.try_into().map_err(|_| Error::KeyLength { found: key.len(), allowed })
}

/// `nonce` as an array, for algorithms with one nonce length.
#[inline]
pub(crate) fn exact_nonce<const N: usize>(nonce: &[u8]) -> Result<&[u8; N], Error> {
    let allowed = Lengths::exactly(N);
    nonce.try_into().map_err(|_| Error::NonceLength { found: nonce.len(), allowed })
}
