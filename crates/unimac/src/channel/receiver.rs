use super::window::Window;
use super::{Direction, HEADER_LEN};
use crate::{Error, Mac};

/// The half of a [channel](super) that checks packets. It never allocates.
///
/// A copy would take each packet a second time, so it cannot be cloned, and [does not cross a
/// `fork`](super#fork).
#[derive(Debug)]
pub struct Receiver<M> {
    direction: Direction<M>,
    window: Window,
}

impl<M: Mac> Receiver<M> {
    pub(super) fn new(direction: Direction<M>) -> Self {
        Self { direction, window: Window::new() }
    }

    /// Checks a packet, and returns the part of it that is the payload.
    ///
    /// Packets may be lost or come out of order. One that is refused changes nothing: drop it and
    /// go on. The tag is checked first, so only a packet that the other end did send is ever
    /// called replayed or stale.
    ///
    /// | error | the packet |
    /// |---|---|
    /// | [`Error::Mismatch`] | is forged, damaged or cut short, is this end's own, or is of another session |
    /// | [`Error::Replayed`] | has been taken before |
    /// | [`Error::Stale`] | has a counter 2,048 or more below the highest taken, too old to tell |
    #[inline]
    pub fn unwrap<'a>(&mut self, packet: &'a [u8]) -> Result<&'a [u8], Error> {
        self.direction.owner.check()?;
        let covered_len = packet.len().saturating_sub(self.direction.tag_len);
        let (covered, claimed) = packet.split_at(covered_len);
        let (header, payload) = covered.split_first_chunk::<HEADER_LEN>().ok_or(Error::Mismatch)?;
        let counter = u64::from_be_bytes(*header);
        // Borrowed, for the reason that the sender gives.
        match &self.direction.tag(counter, covered) {
            Ok(tag) => tag.check(claimed)?,
            Err(error) => return Err(*error),
        }
        self.window.take(counter)?;
        Ok(payload)
    }
}
