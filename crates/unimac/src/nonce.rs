//! Two ways to never use a nonce twice.

use core::ops::Deref;

use crate::fork::Process;
use crate::{Error, Lengths};

/// A nonce of up to 16 bytes. It dereferences to its bytes, and need not be kept secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nonce {
    /// The nonce is the last `len` of these, and the others are zero.
    bytes: [u8; 16],
    len: u8,
}

impl Nonce {
    /// Asks the operating system for `len` random bytes. No state is kept, so two sides of a
    /// `fork` never draw the same nonce.
    ///
    /// `len` is 12 to 16, or 0 for an algorithm that takes no nonce. Shorter ones would soon repeat,
    /// so they need a [`NonceCounter`]. VMAC and `raiju` refuse half of all nonces of 16 bytes: give
    /// them 15.
    #[cfg(feature = "std")]
    pub fn random(len: usize) -> Result<Self, Error> {
        let checked_len = if len == 0 { 0 } else { checked(len, Lengths::between(12, 16))? };
        let mut nonce = Self { bytes: [0; 16], len: checked_len };
        getrandom::fill(&mut nonce.bytes[16 - len..]).map_err(|_| Error::Random)?;
        Ok(nonce)
    }
}

impl Deref for Nonce {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[16 - usize::from(self.len)..]
    }
}

impl AsRef<[u8]> for Nonce {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// Hands out big-endian nonces in order, each once. It cannot be cloned.
///
/// One key needs one counter for its whole life, so a restart repeats nonces unless the
/// [position](Self::position) was saved. A [channel](crate::channel) has nothing to save. VMAC and
/// `raiju` refuse half of all nonces of 16 bytes: give them 15 or fewer.
///
/// With the feature `std`, drawing in the child of a `fork` gives [`Error::Forked`]. If the parent
/// draws no more, the child can make a new counter at this one's position.
///
/// ```
/// let mut nonces = unimac::NonceCounter::new(2, 0xfffe)?;
/// assert_eq!(*nonces.draw()?, [0xff, 0xfe]);
/// assert_eq!(*nonces.draw()?, [0xff, 0xff]);
/// assert_eq!(nonces.draw(), Err(unimac::Error::NoncesSpent));
/// # Ok::<(), unimac::Error>(())
/// ```
#[derive(Debug)]
pub struct NonceCounter {
    next: Option<u128>,
    len: u8,
    owner: Process,
}

impl NonceCounter {
    /// A counter of nonces of `len` bytes, which begins at `first`. If that does not fit, the nonces
    /// are already [spent](Error::NoncesSpent).
    pub fn new(len: usize, first: u128) -> Result<Self, Error> {
        let len = checked(len, Lengths::between(1, 16))?;
        let counter = Self { next: Some(first), len, owner: Process::current() };
        counter.position().map(|_| counter)
    }

    /// The number of the next nonce, or [`Error::NoncesSpent`] if there is none. Given to
    /// [`new`](Self::new), it makes a counter that goes on from here.
    ///
    /// A position that is saved only on exit is lost in a crash, and the older one repeats nonces.
    /// Reserve ahead instead: durably store a greater number, and store another before the position
    /// reaches it.
    ///
    /// ```
    /// use unimac::NonceCounter;
    ///
    /// let mut nonces = NonceCounter::new(1, 254)?;
    /// assert_eq!(*nonces.draw()?, [254]);
    /// let saved = nonces.position()?;
    ///
    /// let mut nonces = NonceCounter::new(1, saved)?;
    /// assert_eq!(*nonces.draw()?, [255]);
    /// assert_eq!(nonces.position(), Err(unimac::Error::NoncesSpent));
    /// # Ok::<(), unimac::Error>(())
    /// ```
    #[inline]
    pub fn position(&self) -> Result<u128, Error> {
        let last = u128::MAX >> (128 - 8 * u32::from(self.len));
        self.next.filter(|&count| count <= last).ok_or(Error::NoncesSpent)
    }

    /// The next nonce, or [`Error::NoncesSpent`] once it no longer fits.
    #[inline]
    pub fn draw(&mut self) -> Result<Nonce, Error> {
        self.owner.check()?;
        let count = self.position()?;
        self.next = count.checked_add(1);
        Ok(Nonce { bytes: count.to_be_bytes(), len: self.len })
    }
}

/// The nonce that copies of one message in progress have in common. It is for the front ends whose
/// interfaces let anybody copy a stream.
#[cfg(feature = "std")]
#[derive(Clone, Default)]
pub struct SharedNonce(std::sync::Arc<std::sync::OnceLock<crate::Tag>>);

#[cfg(feature = "std")]
impl SharedNonce {
    /// Whether `tag` may be given out. A second, different one would be a repeated nonce.
    pub fn allows(&self, algorithm: crate::Algorithm, tag: &crate::Tag) -> bool {
        algorithm.survives_nonce_reuse() || self.0.get_or_init(|| *tag) == tag
    }
}

fn checked(len: usize, allowed: Lengths) -> Result<u8, Error> {
    allowed.contains(len).then_some(len as u8).ok_or(Error::NonceLength { found: len, allowed })
}
