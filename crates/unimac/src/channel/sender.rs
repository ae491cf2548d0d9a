use super::{Direction, HEADER_LEN};
use crate::backend::kernel::packet::write_counter;
use crate::{Backend, Error, Mac};

/// No packet has this counter, or a higher one.
const COUNTER_LIMIT: u64 = 1 << 63;

/// The half of a [channel](super) that makes packets. It never allocates.
///
/// A copy would repeat nonces, so it cannot be cloned, and [does not cross a `fork`](super#fork).
///
/// ```compile_fail,E0599
/// fn copy(sender: unimac::channel::Sender<unimac::Umac128>) {
///     sender.clone();
/// }
/// ```
#[derive(Debug)]
pub struct Sender<M> {
    direction: Direction<M>,
    next: u64,
    backend: Backend,
}

impl<M: Mac> Sender<M> {
    pub(super) fn new(direction: Direction<M>, backend: Backend) -> Self {
        Self { direction, next: 0, backend }
    }

    /// How many bytes longer a packet is than its payload.
    #[inline]
    pub fn overhead(&self) -> usize {
        HEADER_LEN + self.direction.tag_len
    }

    /// Writes the packet of `payload` at the start of `buffer`, and returns it.
    ///
    /// The buffer needs [`overhead`](Self::overhead) bytes more than the payload, or the error is
    /// [`Error::BufferLength`]. After 2^63 packets it is [`Error::NoncesSpent`]. A call that fails
    /// changes neither the buffer nor the sender.
    #[inline]
    pub fn wrap<'a>(&mut self, payload: &[u8], buffer: &'a mut [u8]) -> Result<&'a [u8], Error> {
        let packet = self.room(buffer, payload.len())?;
        packet[HEADER_LEN..][..payload.len()].copy_from_slice(payload);
        packet[..HEADER_LEN].copy_from_slice(&self.next.to_be_bytes());
        self.seal(packet)
    }

    /// [`wrap`](Self::wrap) with no copy, for a payload that already begins [`HEADER_LEN`] bytes
    /// into the buffer.
    ///
    /// ```
    /// use unimac::channel::{self, HEADER_LEN, Role};
    ///
    /// # let (mut sender, _) = channel::new::<unimac::LeMac>(&[7; 16], &[9; 16], Role::Initiator)?;
    /// let mut buffer = [0; 1500];
    /// buffer[HEADER_LEN..][..5].copy_from_slice(b"hello");
    /// let packet = sender.wrap_in_place(&mut buffer, 5)?;
    /// assert_eq!(packet.len(), 5 + sender.overhead());
    /// # Ok::<(), unimac::Error>(())
    /// ```
    #[inline]
    pub fn wrap_in_place<'a>(
        &mut self,
        buffer: &'a mut [u8],
        payload_len: usize,
    ) -> Result<&'a [u8], Error> {
        let packet = self.room(buffer, payload_len)?;
        write_counter(self.backend, self.next, packet);
        self.seal(packet)
    }

    /// The length of the next packet, if there can be one.
    #[doc(hidden)]
    #[inline]
    pub fn packet_len(&self, payload_len: usize) -> Result<usize, Error> {
        self.direction.owner.check()?;
        if self.next >= COUNTER_LIMIT {
            return Err(Error::NoncesSpent);
        }
        Ok(payload_len.saturating_add(self.overhead()))
    }

    /// The part of `buffer` that the next packet will fill.
    #[inline]
    fn room<'a>(&self, buffer: &'a mut [u8], payload_len: usize) -> Result<&'a mut [u8], Error> {
        let (found, least) = (buffer.len(), self.packet_len(payload_len)?);
        buffer.get_mut(..least).ok_or(Error::BufferLength { found, least })
    }

    /// Writes the tag of a packet that has its counter and its payload.
    #[inline]
    fn seal<'a>(&mut self, packet: &'a mut [u8]) -> Result<&'a [u8], Error> {
        let counter = self.next;
        self.next += 1;
        let (covered, out) = packet.split_at_mut(packet.len() - self.direction.tag_len);
        // Borrowed: `?` would move the tag with loads that straddle its stores, and stall on them.
        match &self.direction.tag(counter, covered) {
            Ok(tag) => tag.write_to(out),
            Err(error) => return Err(*error),
        }
        Ok(packet)
    }
}

#[test]
fn the_last_counter_is_below_2_to_the_63() {
    let (mut sender, _) =
        super::new::<crate::Umac64>(&[7; 16], &[9; 16], super::Role::Initiator).unwrap();
    sender.next = (1 << 63) - 1;
    assert_eq!(sender.wrap(b"", &mut [0; 16]).unwrap()[..8], i64::MAX.to_be_bytes());
    let mut buffer = [0; 17];
    assert_eq!(sender.wrap(b"x", &mut buffer), Err(Error::NoncesSpent));
    assert_eq!(sender.wrap_in_place(&mut buffer, 1), Err(Error::NoncesSpent));
    assert_eq!(buffer, [0; 17]);
}
