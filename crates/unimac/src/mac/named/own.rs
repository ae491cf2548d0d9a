//! This project's MACs around published hashes, which `docs/own-macs.md` defines.

use super::define::named_macs;
use crate::cipher::Aes;
use crate::construction::{PadFormat, WegmanCarter, WholeBlock};
use crate::hash::FieldHash;
use crate::hash::matrix::MatrixHash;
use crate::hash::square::{BlockHash, Mmh, Sqh, SqhE, TreeHash};
use crate::lengths::exact_nonce;
use crate::mac::sealed::Named;
use crate::subkeys::Subkeys;
use crate::{Backend, Block, Error, Lengths};

macro_rules! own_macs {
    ($($(#[doc = $doc:literal])+ $name:ident = $mac:ty;)*) => {
        named_macs! {$(
            $(#[doc = $doc])+
            ///
            /// Key and nonce have 16 bytes. The format is this project's, and has had no outside
            /// review. **A repeated nonce gives away the hash key.**
            $name($mac), key: "16";
        )*}
    };
}

own_macs! {
    /// `sqh32`: Square Hash (SQHasm2) with a tag of 4 bytes, which is too short for new use.
    Sqh32 = WegmanCarter<TreeHash<Sqh, 4, 128>>;
    /// `sqh64`: Square Hash (SQHasm2) with a tag of 8 bytes.
    Sqh64 = WegmanCarter<TreeHash<Sqh, 8, 256>>;
    /// `sqh96`: Square Hash (SQHasm2) with a tag of 12 bytes.
    Sqh96 = WegmanCarter<TreeHash<Sqh, 12, 264>>;
    /// `sqh128`: Square Hash (SQHasm2) with a tag of 16 bytes.
    Sqh128 = WegmanCarter<TreeHash<Sqh, 16, 512>>;
    /// `sqh160`: Square Hash (SQHasm2) with a tag of 20 bytes.
    Sqh160 = WegmanCarter<TreeHash<Sqh, 20, 640>, TwoBlocks>;
    /// `sqhe96`: Square Hash with dropped carries (SQHE), with a tag of 12 bytes.
    Sqhe96 = WegmanCarter<TreeHash<SqhE, 12, 264>>;
    /// `mmh32`: MMH32 with a tag of 4 bytes, which is too short for new use.
    Mmh32 = WegmanCarter<TreeHash<Mmh, 4, 128>>;
    /// `mmh96`: MMH32 three times, with a tag of 12 bytes.
    Mmh96 = WegmanCarter<TreeHash<Mmh, 12, 264, 272>>;
    /// `matrix32`: the repaired matrix hash with a tag of 4 bytes, which is too short for new use.
    Matrix32 = WegmanCarter<MatrixHash<4>>;
    /// `matrix64`: the repaired matrix hash with a tag of 8 bytes.
    Matrix64 = WegmanCarter<MatrixHash<8>>;
    /// `matrix128`: the repaired matrix hash with a tag of 16 bytes.
    Matrix128 = WegmanCarter<MatrixHash<16>>;
    /// `field32`: a polynomial over GF(2^32), with a tag of 4 bytes, which is too short for new use.
    Field32 = WegmanCarter<FieldHash<4>>;
    /// `field64`: a polynomial over GF(2^64), as strong as `matrix64` and faster.
    Field64 = WegmanCarter<FieldHash<8>>;
    /// `field128`: a polynomial over GF(2^128), as strong as `matrix128` and faster.
    Field128 = WegmanCarter<FieldHash<16>>;
}

/// A hash whose keys come from [`Subkeys`].
pub trait OwnHash: Sized {
    const NAME: &'static str;

    fn from_subkeys(subkeys: &Subkeys) -> Self;
}

impl<H: BlockHash<N, B>, const N: usize, const B: usize, const K: usize> OwnHash
    for TreeHash<H, N, B, K>
{
    const NAME: &'static str = H::NAME;

    fn from_subkeys(subkeys: &Subkeys) -> Self {
        Self::derive(subkeys)
    }
}

impl<const N: usize> OwnHash for MatrixHash<N> {
    const NAME: &'static str = ["matrix32", "matrix64", "matrix128"][N / 8];

    fn from_subkeys(subkeys: &Subkeys) -> Self {
        Self::derive(subkeys)
    }
}

impl<const N: usize> OwnHash for FieldHash<N> {
    const NAME: &'static str = ["field32", "field64", "field128"][N / 8];

    fn from_subkeys(subkeys: &Subkeys) -> Self {
        Self::derive(subkeys)
    }
}

impl<H: OwnHash + crate::hash::DeltaUniversal<Digest = [u8; N]>, const N: usize> Named
    for WegmanCarter<H>
{
    const KEY_LENGTHS: Lengths = Lengths::exactly(16);
    const NONCE_LENGTHS: Lengths = Lengths::exactly(16);

    fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
        let subkeys = Subkeys::new(H::NAME, key, backend)?;
        let [cipher] = subkeys.pad_ciphers();
        Ok(Self::with_format(H::from_subkeys(&subkeys), cipher, WholeBlock))
    }
}

/// A pad that goes on with the nonce encrypted under a second key.
#[derive(Clone, Debug)]
pub struct TwoBlocks(Aes);

impl PadFormat<20> for TwoBlocks {
    fn input(&self, nonce: &[u8]) -> Result<Block, Error> {
        exact_nonce(nonce).copied()
    }

    fn cut(&self, nonce: &[u8], output: &Block) -> [u8; 20] {
        let blocks = [*output, self.0.encrypt(crate::buffer::padded_block(nonce, 0, 0))];
        core::array::from_fn(|i| blocks.as_flattened()[i])
    }
}

impl Named for WegmanCarter<TreeHash<Sqh, 20, 640>, TwoBlocks> {
    const KEY_LENGTHS: Lengths = Lengths::exactly(16);
    const NONCE_LENGTHS: Lengths = Lengths::exactly(16);

    fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
        let subkeys = Subkeys::new(<Sqh as BlockHash<20, 640>>::NAME, key, backend)?;
        let [first, second] = subkeys.pad_ciphers();
        Ok(Self::with_format(TreeHash::derive(&subkeys), first, TwoBlocks(second)))
    }
}
