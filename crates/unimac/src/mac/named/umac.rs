//! UMAC (RFC 4418) and VMAC (draft-krovetz-vmac-01).
//!
//! In both, the low bits of a nonce choose a tag-sized piece of one AES block, and are cleared
//! before it is encrypted.

use super::define::named_macs;
use crate::buffer::read_le;
use crate::cipher::Aes;
use crate::construction::{PadFormat, WegmanCarter};
use crate::hash::{Uhash, Vhash};
use crate::lengths::exact_key;
use crate::mac::sealed::Named;
use crate::{Backend, Block, Error, Lengths};

named_macs! {
    /// `umac32`: as [`Umac64`], with a tag of 4 bytes, which is too short for new use.
    Umac32(WegmanCarter<Uhash<4, 1>, UmacPad>), key: "16";

    /// `umac64`: UMAC (RFC 4418) with a tag of 8 bytes. For SSH, see [`ssh`](crate::ssh).
    ///
    /// The key has 16 bytes and the nonce 1 to 16. A key should see one nonce length and one tag size.
    Umac64(WegmanCarter<Uhash<8, 2>, UmacPad>), key: "16";

    /// `umac96`: as [`Umac64`], with a tag of 12 bytes.
    Umac96(WegmanCarter<Uhash<12, 3>, UmacPad>), key: "16";

    /// `umac128`: as [`Umac64`], with a tag of 16 bytes.
    Umac128(WegmanCarter<Uhash<16, 4>, UmacPad>), key: "16";

    /// `vmac64`: VMAC (draft-krovetz-vmac-01) with a tag of 8 bytes.
    ///
    /// The key has 16, 24 or 32 bytes. The nonce has 1 to 16, and if 16, its first bit is clear. A key
    /// should see one nonce length and one tag size.
    Vmac64(WegmanCarter<Vhash<8, 1>, VmacPad>), key: "16, 24 or 32";

    /// `vmac128`: as [`Vmac64`], with a tag of 16 bytes.
    Vmac128(WegmanCarter<Vhash<16, 2>, VmacPad>), key: "16, 24 or 32";
}

const NONCES: Lengths = Lengths::between(1, 16);

/// The nonce without its selector, at the left of a block, as a little-endian integer.
#[inline(always)]
fn left_aligned<const N: usize>(nonce: &[u8]) -> Result<u128, Error> {
    NONCES.check_nonce(nonce)?;
    Ok(read_le(nonce) ^ (selector::<N>(nonce) as u128) << (8 * (nonce.len() - 1)))
}

#[inline(always)]
fn selector<const N: usize>(nonce: &[u8]) -> usize {
    usize::from(nonce[nonce.len() - 1]) % (16 / N)
}

#[inline(always)]
fn selected<const N: usize>(nonce: &[u8], output: &Block) -> [u8; N] {
    output.as_chunks().0[selector::<N>(nonce)]
}

#[derive(Clone, Debug)]
pub struct UmacPad;

impl<const N: usize> PadFormat<N> for UmacPad {
    #[inline]
    fn input(&self, nonce: &[u8]) -> Result<Block, Error> {
        left_aligned::<N>(nonce).map(u128::to_le_bytes)
    }

    #[inline]
    fn cut(&self, nonce: &[u8], output: &Block) -> [u8; N] {
        selected(nonce, output)
    }
}

impl<const N: usize, const S: usize> Named for WegmanCarter<Uhash<N, S>, UmacPad> {
    const KEY_LENGTHS: Lengths = Lengths::exactly(16);
    const NONCE_LENGTHS: Lengths = NONCES;

    fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
        let (hash, cipher) = Uhash::derive(exact_key(key)?, backend);
        Ok(Self::with_format(hash, cipher, UmacPad))
    }
}

#[derive(Clone, Debug)]
pub struct VmacPad;

impl<const N: usize> PadFormat<N> for VmacPad {
    #[inline]
    fn input(&self, nonce: &[u8]) -> Result<Block, Error> {
        let block = (left_aligned::<N>(nonce)? << (8 * (16 - nonce.len()))).to_le_bytes();
        // Blocks that begin with a one are those from which the hash's keys are derived.
        if block[0] < 0x80 { Ok(block) } else { Err(Error::NonceTopBit) }
    }

    #[inline]
    fn cut(&self, nonce: &[u8], output: &Block) -> [u8; N] {
        selected(nonce, output)
    }
}

impl<const N: usize, const S: usize> Named for WegmanCarter<Vhash<N, S>, VmacPad> {
    const KEY_LENGTHS: Lengths = Lengths::AES_KEY;
    const NONCE_LENGTHS: Lengths = NONCES;

    fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
        let cipher = Aes::new(key, backend)?;
        Ok(Self::with_format(Vhash::derive(&cipher), cipher, VmacPad))
    }
}
