use crate::cipher::Aes;
use crate::hash::{DeltaUniversal, GROUP};
use crate::lengths::exact_nonce;
use crate::mac::sealed::Core;
use crate::secret::Secret;
use crate::split::{Internal, Split};
use crate::{Backend, Block, Error, Mac, Packet};

/// Wegman and Carter's construction, with AES as Shoup used it: tag = H(message) + E(nonce).
///
/// **One repeated nonce gives away a difference of two digests**, and for most hashes the key.
/// The nonce has 16 bytes, and the pad is the start of its encryption. `F` is this crate's own: its
/// named MACs make their pads in other ways.
#[derive(Clone, Debug)]
pub struct WegmanCarter<H, F = WholeBlock> {
    hash: H,
    cipher: Aes,
    format: F,
}

/// How a nonce becomes a pad of `N` bytes.
pub trait PadFormat<const N: usize>: Send + Sync {
    /// The block to encrypt.
    fn input(&self, nonce: &[u8]) -> Result<Block, Error>;

    /// The pad, from that block's encryption.
    #[inline]
    fn cut(&self, _nonce: &[u8], output: &Block) -> [u8; N] {
        const { assert!(N <= 16, "one AES block is too short a pad for this digest") };
        *output.first_chunk().expect("it is long enough")
    }
}

#[derive(Clone, Debug)]
pub struct WholeBlock;

impl<const N: usize> PadFormat<N> for WholeBlock {
    #[inline]
    fn input(&self, nonce: &[u8]) -> Result<Block, Error> {
        exact_nonce(nonce).copied()
    }
}

impl<H: DeltaUniversal> WegmanCarter<H> {
    /// Takes the AES key of E.
    pub fn new(hash: H, pad_key: &[u8]) -> Result<Self, Error> {
        Ok(Self::with_format(hash, Aes::new(pad_key, Backend::selected()?)?, WholeBlock))
    }
}

impl<H, F> WegmanCarter<H, F> {
    pub(crate) fn with_format(hash: H, cipher: Aes, format: F) -> Self {
        Self { hash, cipher, format }
    }
}

impl<H: DeltaUniversal<Digest = [u8; N]>, F: PadFormat<N>, const N: usize> Mac
    for WegmanCarter<H, F>
{
}

#[doc(hidden)]
impl<H: DeltaUniversal<Digest = [u8; N]>, F: PadFormat<N>, const N: usize> Core
    for WegmanCarter<H, F>
{
    type Output = [u8; N];
    type Pad = Secret<[u8; N]>;
    type State = H::State;

    #[inline]
    fn begin(&self, nonce: &[u8], _: Internal) -> Result<(Self::Pad, H::State), Error> {
        let output = self.cipher.encrypt_nonce(self.format.input(nonce)?);
        Ok((Secret(self.format.cut(nonce, &output)), self.hash.start()))
    }

    #[inline]
    fn absorb(&self, state: &mut H::State, data: &[u8]) {
        self.hash.update(state, data);
    }

    #[inline]
    fn end(&self, pad: Self::Pad, state: H::State) -> [u8; N] {
        H::add(self.hash.finish(state), *pad)
    }

    #[inline]
    fn compute(&self, nonce: &[u8], message: &[u8]) -> Result<[u8; N], Error> {
        // AES goes first, so that its latency hides behind the hash.
        let output = self.cipher.encrypt_nonce(self.format.input(nonce)?);
        Ok(H::add(self.hash.hash(message), self.format.cut(nonce, &output)))
    }

    fn compute_group(
        &self,
        packets: &[Packet<'_>; GROUP],
        tags: &mut [[u8; N]; GROUP],
    ) -> Result<(), Error> {
        let mut blocks = [[0; 16]; GROUP];
        for (block, packet) in blocks.iter_mut().zip(packets) {
            *block = self.format.input(packet.nonce)?;
        }
        self.cipher.encrypt_all(&mut blocks);
        let digests = packets.map(|packet| self.hash.hash(packet.message));
        for i in 0..GROUP {
            tags[i] = H::add(digests[i], self.format.cut(packets[i].nonce, &blocks[i]));
        }
        Ok(())
    }

    fn split(&self, _: Internal) -> Option<&dyn Split<H::State>> {
        self.hash.split(Internal)
    }
}
