//! Poly1305 (Bernstein, FSE 2005), from the `poly1305` crate.

use core::fmt;

use poly1305::universal_hash::{KeyInit, UniversalHash as _};

use super::{DeltaUniversal, UniversalHash};
use crate::buffer::Buffer;
use crate::lengths::exact_key;
use crate::secret::Secret;
use crate::{Block, Error};

/// The hash of Poly1305, without its pad. On n blocks it is almost Δ-universal for addition modulo
/// 2^128, with ε = 8n / 2^106.
///
/// The crate chooses its own instructions, whatever the back end.
#[derive(Clone)]
pub struct Poly1305(poly1305::Poly1305);

impl Poly1305 {
    /// Takes the 16 bytes of r, and clears the bits that must be clear.
    pub fn new(key: &[u8]) -> Result<Self, Error> {
        let r_and_no_pad = Secret([*exact_key::<16>(key)?, [0; 16]]);
        Ok(Self(
            poly1305::Poly1305::new_from_slice(r_and_no_pad.as_flattened())
                .expect("the key has 32 bytes"),
        ))
    }
}

#[derive(Clone, Debug)]
pub struct State {
    sum: Poly1305,
    /// The crate's fast path takes four blocks at a time, and one odd block would derail it.
    buffer: Buffer<64>,
}

impl UniversalHash for Poly1305 {
    type Digest = [u8; 16];
    type State = State;

    fn start(&self) -> State {
        State { sum: self.clone(), buffer: Buffer::new() }
    }

    fn update(&self, State { sum, buffer }: &mut State, data: &[u8]) {
        buffer.feed(data, |blocks| sum.0.update_padded(blocks.as_flattened()));
    }

    fn finish(&self, state: State) -> Block {
        state.sum.0.compute_unpadded(state.buffer.tail()).into()
    }
}

impl DeltaUniversal for Poly1305 {
    fn add(a: Block, b: Block) -> Block {
        u128::from_le_bytes(a).wrapping_add(u128::from_le_bytes(b)).to_le_bytes()
    }
}

impl fmt::Debug for Poly1305 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Poly1305(<secret>)")
    }
}
