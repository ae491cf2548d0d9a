//! What a region needs of its storage, and what can go wrong.

use core::fmt;

use crate::Error;

/// Bytes that are not trusted: they may change at any time, also between two reads.
pub trait Storage {
    /// Why a read or a write failed.
    type Error;

    /// Fills `buffer` with the bytes from `offset` on.
    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<(), Self::Error>;

    /// Writes `data` at `offset`.
    fn write(&mut self, offset: u64, data: &[u8]) -> Result<(), Self::Error>;
}

/// Fails with [`Error::TooShort`] if the slice is shorter than the layout needs.
impl Storage for &mut [u8] {
    type Error = Error;

    #[inline]
    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<(), Error> {
        window(self, offset, buffer.len()).map(|bytes| buffer.copy_from_slice(bytes))
    }

    #[inline]
    fn write(&mut self, offset: u64, data: &[u8]) -> Result<(), Error> {
        window(self, offset, data.len()).map(|bytes| bytes.copy_from_slice(data))
    }
}

#[inline]
fn window(bytes: &mut [u8], offset: u64, len: usize) -> Result<&mut [u8], Error> {
    let start = usize::try_from(offset).unwrap_or(usize::MAX);
    let (found, least) = (bytes.len(), start.saturating_add(len));
    bytes.get_mut(start..least).ok_or(Error::TooShort { found, least })
}

/// Why a region could not do something. `E` is its storage's error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegionError<E> {
    /// The storage does not hold what the region last wrote there.
    Tampered,
    /// The storage failed.
    Storage(E),
    /// One of those two has happened before, and the region does no more work.
    FailedBefore,
    /// The range is not all within the region. Nothing was done, and the region still works.
    OutOfRange,
    /// No key could be made, or it is worn out.
    Key(Error),
}

impl<E> From<Error> for RegionError<E> {
    fn from(error: Error) -> Self {
        Self::Key(error)
    }
}

impl<E: fmt::Display> fmt::Display for RegionError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tampered => f.write_str("the region's storage has been tampered with"),
            Self::Storage(error) => write!(f, "the region's storage failed: {error}"),
            Self::FailedBefore => f.write_str("the region has failed before; make a new one"),
            Self::OutOfRange => f.write_str("the range is not within the region"),
            Self::Key(error) => error.fmt(f),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> core::error::Error for RegionError<E> {}
