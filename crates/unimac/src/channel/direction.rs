//! The MAC of the packets that go one way.

use crate::fork::Process;
use crate::table::Algorithm;
use crate::{Block, Error, Mac, Tag};

/// How many packets early a nonce is written.
const AHEAD: u64 = 4;

#[derive(Debug)]
pub struct Direction<M> {
    mac: M,
    nonce_len: usize,
    pub tag_len: usize,
    pub owner: Process,
    /// A cache of padded counters. A MAC that loads a nonce whole, just after it was stored in parts,
    /// stalls until the last packet is done.
    nonces: [Block; 2 * AHEAD as usize],
}

impl<M: Mac> Direction<M> {
    pub fn new(mac: M, algorithm: Algorithm) -> Self {
        let (nonce_len, tag_len) = (algorithm.nonce_len(), algorithm.tag_len());
        Self { mac, nonce_len, tag_len, owner: Process::current(), nonces: [[0; 16]; _] }
    }

    #[inline]
    pub fn tag(&mut self, counter: u64, covered: &[u8]) -> Result<Tag, Error> {
        let slot = |counter: u64| (counter % (2 * AHEAD)) as usize;
        let later = counter.wrapping_add(AHEAD);
        self.nonces[slot(later)][8..].copy_from_slice(&later.to_be_bytes());
        let nonce = &mut self.nonces[slot(counter)];
        if nonce[8..] != counter.to_be_bytes() {
            nonce[8..].copy_from_slice(&counter.to_be_bytes());
        }
        self.mac.tag(&nonce[16 - self.nonce_len..], covered)
    }
}
