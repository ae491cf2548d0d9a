//! UMAC for SSH packets, as OpenSSH defines it.
//!
//! ```
//! use unimac::ssh::PacketMac;
//!
//! # let (key, length, ciphertext) = ([7; 16], [0, 0, 0, 16], [0; 16]);
//! let mut sender = PacketMac::new("umac-64-etm@openssh.com", &key)?;
//! let tag = sender.tag(3, &[&length, &ciphertext])?;
//!
//! let receiver = PacketMac::new("umac-64-etm@openssh.com", &key)?;
//! receiver.verify(3, &[&length, &ciphertext], &tag)?;
//! # Ok::<(), unimac::Error>(())
//! ```

use crate::{Error, Mac, Tag, Umac64, Umac128};

/// The names of the MACs, in the order in which to offer them.
pub const NAMES: &[&str] = &[
    "umac-128-etm@openssh.com",
    "umac-64-etm@openssh.com",
    "umac-128@openssh.com",
    "umac-64@openssh.com",
];

/// The length of the integrity key to take from the key exchange.
pub const KEY_LEN: usize = 16;

/// The MAC of one direction of a connection, from one key exchange to the next. It never allocates.
#[derive(Debug)]
pub struct PacketMac {
    umac: Umac,
    encrypt_then_mac: bool,
    /// The first and the last sequence number tagged.
    used: Option<(u32, u32)>,
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "there may be no allocator")]
enum Umac {
    Short(Umac64),
    Long(Umac128),
}

impl PacketMac {
    /// Takes one of [`NAMES`], and a key of [`KEY_LEN`] bytes.
    pub fn new(name: &str, key: &[u8]) -> Result<Self, Error> {
        let umac = match name {
            _ if !NAMES.contains(&name) => return Err(Error::UnknownAlgorithm),
            _ if name.starts_with("umac-64") => Umac::Short(Umac64::new(key)?),
            _ => Umac::Long(Umac128::new(key)?),
        };
        Ok(Self { umac, encrypt_then_mac: name.contains("-etm"), used: None })
    }

    /// The length of a tag in bytes.
    pub fn tag_len(&self) -> usize {
        match self.umac {
            Umac::Short(_) => 8,
            Umac::Long(_) => 16,
        }
    }

    /// If so, a packet is its clear length field and then its ciphertext. If not, it is the
    /// unencrypted packet, from its length field through its padding.
    pub fn is_encrypt_then_mac(&self) -> bool {
        self.encrypt_then_mac
    }

    /// The tag of the packet that `pieces` make up. Unlike with HMAC, they do not include the
    /// sequence number.
    ///
    /// That number is the nonce, so it must come after the last one tagged. It may wrap from
    /// 2^32 − 1 to 0, but not come round to the first one that this key tagged: exchange keys before
    /// that. One that does, or that repeats or goes back, is [`Error::NoncesSpent`].
    pub fn tag(&mut self, sequence: u32, pieces: &[&[u8]]) -> Result<Tag, Error> {
        self.used = match self.used {
            None => Some((sequence, sequence)),
            Some((first, last)) if follows(first, last, sequence) => Some((first, sequence)),
            Some(_) => return Err(Error::NoncesSpent),
        };
        self.compute(sequence, pieces)
    }

    /// Checks a tag in constant time, against the sequence number that the receiver has counted to.
    pub fn verify(&self, sequence: u32, pieces: &[&[u8]], tag: &[u8]) -> Result<(), Error> {
        self.compute(sequence, pieces)?.check(tag)
    }

    fn compute(&self, sequence: u32, pieces: &[&[u8]]) -> Result<Tag, Error> {
        let nonce = u64::from(sequence).to_be_bytes();
        match &self.umac {
            Umac::Short(umac) => tag_pieces(umac, &nonce, pieces),
            Umac::Long(umac) => tag_pieces(umac, &nonce, pieces),
        }
    }
}

/// Whether `sequence` lies ahead of `last`, and short of coming round to `first`.
fn follows(first: u32, last: u32, sequence: u32) -> bool {
    // A lower number has wrapped if that is the shorter way to it. Otherwise it has gone back.
    let ahead = sequence > last || sequence.wrapping_sub(last) < 1 << 31;
    ahead && sequence.wrapping_sub(first) > last.wrapping_sub(first)
}

fn tag_pieces(mac: &impl Mac, nonce: &[u8], pieces: &[&[u8]]) -> Result<Tag, Error> {
    if let [packet] = pieces {
        return mac.tag(nonce, packet);
    }
    let mut stream = mac.start(nonce)?;
    pieces.iter().for_each(|piece| stream.update(piece));
    Ok(stream.finish())
}
