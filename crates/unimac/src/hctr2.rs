//! HCTR2: Crowley, Huckleberry and Biggers, *Length-preserving encryption with HCTR2*, ePrint 2021/1441.

use crate::backend::kernel::aes::{self, Schedule};
use crate::backend::kernel::field::Montgomery;
use crate::backend::kernel::xctr;
use crate::buffer::padded_block;
use crate::cipher::Aes;
use crate::hash::{Horner, xor};
use crate::keyed::constructors;
use crate::secret::Secret;
use crate::{Backend, Block, Error};

/// A cipher whose output is as long as its input, and in which every bit depends on every other.
///
/// **It does not authenticate.** Any 16 bytes or more decrypt to something: a changed ciphertext
/// becomes noise, and nothing says so. Equal plaintexts under one key and tweak give equal ciphertexts.
///
/// Its security ends at the birthday bound. After σ blocks under one key an attacker's advantage is
/// of the order of σ² / 2^128, and one collision inside the cipher gives away its hash key. Stay far
/// below 2^64 blocks: 2^48 (4 PiB) leave about 2^−30.
///
/// ```
/// let cipher = unimac::Hctr2::new(&[7; 32])?;
/// let mut name = *b"a file name of any length";
/// cipher.encrypt(&mut name, b"folder 12")?;
/// cipher.decrypt(&mut name, b"folder 12")?;
/// assert_eq!(&name, b"a file name of any length");
/// # Ok::<(), unimac::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Hctr2 {
    cipher: Aes,
    inverse: Secret<Schedule>,
    hash: Horner<Montgomery<false>>,
    l: Secret<Block>,
}

#[derive(Clone, Copy)]
enum Direction {
    Encrypt,
    Decrypt,
}

constructors!(Hctr2, "16, 24 or 32", |key, backend| Self::expand(key, backend));

impl Hctr2 {
    fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
        let cipher = Aes::new(key, backend)?;
        let subkeys = cipher.derive::<2>(|i| u128::from(i).to_le_bytes());
        let hash = Horner::new(u128::from_le_bytes(subkeys[0]), backend);
        Ok(Self {
            inverse: Secret(aes::invert(backend, cipher.schedule())),
            cipher,
            hash,
            l: Secret(subkeys[1]),
        })
    }

    /// Encrypts 16 bytes or more in place, under a tweak of any length. After an error, `data` is
    /// untouched.
    pub fn encrypt(&self, data: &mut [u8], tweak: &[u8]) -> Result<(), Error> {
        self.transform(Direction::Encrypt, data, tweak)
    }

    /// Undoes [`encrypt`](Self::encrypt).
    pub fn decrypt(&self, data: &mut [u8], tweak: &[u8]) -> Result<(), Error> {
        self.transform(Direction::Decrypt, data, tweak)
    }

    /// Encrypts a whole number of sectors in place; the first has the number `first_sector`. A
    /// sector's tweak is its number as 32 little-endian bytes. After an error, `data` is untouched.
    pub fn encrypt_sectors(
        &self,
        data: &mut [u8],
        sector_len: usize,
        first_sector: u64,
    ) -> Result<(), Error> {
        self.transform_sectors(Direction::Encrypt, data, sector_len, first_sector)
    }

    /// Undoes [`encrypt_sectors`](Self::encrypt_sectors).
    pub fn decrypt_sectors(
        &self,
        data: &mut [u8],
        sector_len: usize,
        first_sector: u64,
    ) -> Result<(), Error> {
        self.transform_sectors(Direction::Decrypt, data, sector_len, first_sector)
    }

    fn transform_sectors(
        &self,
        direction: Direction,
        data: &mut [u8],
        sector_len: usize,
        first: u64,
    ) -> Result<(), Error> {
        if sector_len < 16 {
            return Err(Error::SectorLength { found: sector_len });
        } else if !data.len().is_multiple_of(sector_len) {
            return Err(Error::NotWhole { found: data.len(), unit: sector_len });
        }
        // Counted in 128 bits, the numbers cannot wrap.
        data.chunks_mut(sector_len).zip(u128::from(first)..).try_for_each(|(sector, number)| {
            self.transform(direction, sector, [number.to_le_bytes(), [0; 16]].as_flattened())
        })
    }

    /// The two directions differ only in that of one AES call.
    fn transform(&self, direction: Direction, data: &mut [u8], tweak: &[u8]) -> Result<(), Error> {
        let found = data.len();
        let (head, rest) =
            data.split_first_chunk_mut().ok_or(Error::TooShort { found, least: 16 })?;
        let (blocks, tail) = rest.as_chunks_mut();
        let (backend, schedule) = (self.cipher.backend(), self.cipher.schedule());

        // Both hashes begin with the tweak.
        let mut second = [0; 16];
        let lengths = 16 * tweak.len() as u128 + 2 + u128::from(!tail.is_empty());
        self.hash.absorb(&mut second, &[lengths.to_le_bytes()], &[]);
        self.absorb(&mut second, tweak.as_chunks(), 0);
        let mut first = second;
        self.absorb(&mut first, (blocks, tail), 1);

        let before = xor(*head, first);
        let after = match direction {
            Direction::Encrypt => self.cipher.encrypt(before),
            Direction::Decrypt => aes::decrypt_one(backend, &self.inverse, &before),
        };
        let seed = xor(xor(before, after), *self.l);

        let (encrypted, hashed) =
            xctr::apply_and_hash(backend, schedule, &seed, self.hash.powers(), &mut second, blocks);
        xctr::apply(backend, schedule, &seed, encrypted, &mut blocks[encrypted..]);
        if !tail.is_empty() {
            let mut last = [padded_block(tail, 0, 0)];
            xctr::apply(backend, schedule, &seed, blocks.len(), &mut last);
            tail.copy_from_slice(&last[0][..tail.len()]);
        }
        self.absorb(&mut second, (&blocks[hashed..], tail), 1);
        *head = xor(after, second);
        Ok(())
    }

    /// A tail is followed by the byte `end`, and by zeros.
    fn absorb(&self, s: &mut Block, (blocks, tail): (&[Block], &[u8]), end: u8) {
        self.hash.absorb(s, blocks, &[padded_block(tail, end, 0)][..usize::from(!tail.is_empty())]);
    }
}
