//! Packets that cannot be forged, reflected or replayed, with no nonce for the caller to get wrong.
//!
//! A channel **does not encrypt**, and does not agree on keys. `docs/library.md` defines its
//! format, which nobody has reviewed.
//!
//! ```
//! use unimac::channel::{self, Role};
//! use unimac::{Error, Umac128};
//!
//! # let (secret, session) = ([7; 32], [9; 32]);
//! let (mut sender, _) = channel::new::<Umac128>(&secret, &session, Role::Initiator)?;
//! let (_, mut receiver) = channel::new::<Umac128>(&secret, &session, Role::Responder)?;
//!
//! let mut buffer = [0; 1500];
//! let packet = sender.wrap(b"hello", &mut buffer)?;
//! assert_eq!(receiver.unwrap(packet)?, b"hello");
//! assert_eq!(receiver.unwrap(packet), Err(Error::Replayed));
//! # Ok::<(), Error>(())
//! ```
//!
//! # The secret and the session
//!
//! Both ends know the algorithm, a `secret` of 16 random bytes or more, and a `session` of 16 bytes
//! or more. The session is public, and **must be new each time that either end starts**: counters
//! begin at 0, so a session that is used twice repeats nonces. The usual way is that each end sends
//! 16 random bytes, and the session is the initiator's followed by the responder's. Nothing needs
//! to be kept across a restart.
//!
//! # `fork`
//!
//! A `fork` copies a channel. Two copies of a [`Sender`] would use the same counters, and two of a
//! [`Receiver`] would each take a packet once. So in the child both give [`Error::Forked`]: make the
//! channel after the fork. This needs the feature `std`.

mod direction;
mod keys;
mod receiver;
mod sender;
mod window;

use direction::Direction;
pub use receiver::Receiver;
pub use sender::Sender;

use crate::table::{Algorithm, Listed};
use crate::{Backend, Error, Mac};

/// The length of a packet's counter, and so where its payload begins.
pub const HEADER_LEN: usize = 8;

/// No packet is longer than its payload by more than this, whatever the algorithm.
pub const MAX_OVERHEAD: usize = HEADER_LEN + crate::Tag::MAX_LEN;

/// Which end of a channel this is. The two ends must differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The end that spoke first, such as a client.
    Initiator,
    /// The other end.
    Responder,
}

/// One end of a channel, for a named MAC such as [`Umac128`](crate::Umac128). It needs no allocator.
///
/// The [module](self) says what `secret` and `session` must be. An algorithm of status *legacy* is
/// [refused](Error::LegacyAlgorithm).
pub fn new<M: Mac + Listed>(
    secret: &[u8],
    session: &[u8],
    role: Role,
) -> Result<(Sender<M>, Receiver<M>), Error> {
    open(M::ROW, secret, session, role, |key| M::expand(key, Backend::selected()?))
}

/// [`new`], for an algorithm that is chosen at run time. Only this call allocates.
#[cfg(feature = "alloc")]
pub fn with_algorithm(
    algorithm: Algorithm,
    secret: &[u8],
    session: &[u8],
    role: Role,
) -> Result<(Sender<crate::Key>, Receiver<crate::Key>), Error> {
    open(algorithm, secret, session, role, |key| crate::Key::new(algorithm, key))
}

fn open<M: Mac>(
    algorithm: Algorithm,
    secret: &[u8],
    session: &[u8],
    role: Role,
    expand: impl Fn(&[u8]) -> Result<M, Error>,
) -> Result<(Sender<M>, Receiver<M>), Error> {
    let [ours, theirs] = keys::derive(algorithm, secret, session, role)?;
    let direction =
        |key: &[u8]| expand(&key[..algorithm.key_len()]).map(|mac| Direction::new(mac, algorithm));
    Ok((Sender::new(direction(&*ours)?, Backend::selected()?), Receiver::new(direction(&*theirs)?)))
}
