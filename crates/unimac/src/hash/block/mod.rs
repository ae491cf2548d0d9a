//! Hashes built from AES: each is its MAC without the last encryption.
//!
//! They are almost universal as long as AES passes for a random permutation. They are **not** almost
//! XOR-universal: a difference in the last block goes straight through to the digest.

mod cbc;
mod lightmac;
mod pmac;

pub use cbc::CbcHash;
pub use lightmac::LightMacHash;
pub use pmac::PmacHash;

use super::arith::mask128;
use crate::Block;

/// Multiplies a big-endian block by x, modulo x^128 + x^7 + x^2 + x + 1.
fn double(block: Block) -> Block {
    let x = u128::from_be_bytes(block);
    (x << 1 ^ mask128(x >> 127 == 1) & 0x87).to_be_bytes()
}
