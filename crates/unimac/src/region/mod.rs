//! Memory that an attacker can read and write, made tamper-evident. It does not hide the data.
//!
//! Each line has a tag, under a version that is kept in a tree of tagged nodes. The key and the top
//! node's version are all that is trusted, so changes, moved lines and replay of old contents are all
//! caught. The format is this project's (`docs/own-macs.md`), and has had no outside review.
//!
//! ```
//! use unimac::region::{Layout, Region, RegionError};
//!
//! let layout: Layout = Layout::new(1 << 20, 4096)?;
//! let mut untrusted = vec![0; layout.storage_len() as usize];
//! let mut region: Region<_> = Region::new(layout, &mut untrusted[..])?;
//! region.write(5000, b"hello")?;
//!
//! region.storage_mut()[5002] ^= 1;
//! assert_eq!(region.read(5000, &mut [0; 5]), Err(RegionError::Tampered));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod layout;
mod storage;

pub use layout::Layout;
use layout::{ARITY, MAX_LEVELS, MAX_LINE_LEN, NODE_LEN};
pub use storage::{RegionError, Storage};

use crate::cipher::Aes;
use crate::hash::{FieldHash, xor};
use crate::secret::Secret;
use crate::subkeys::Subkeys;
use crate::{Backend, Block, Tag};

/// The versions of eight objects of the level below.
type Node = [[u8; 8]; ARITY as usize];

/// A region with tags of `N` bytes, 8 or 16. It never allocates.
///
/// A version must never be used twice under one key. So a region draws its own key, cannot be cloned or
/// reopened, and refuses all work after its first failure.
#[derive(Debug)]
pub struct Region<S, const N: usize = 16> {
    layout: Layout<N>,
    storage: S,
    hash: FieldHash<N>,
    cipher: Aes,
    top_version: u64,
    /// Set while work is under way, so that a panic in the storage also counts as a failure.
    failed: bool,
}

impl<S: Storage, const N: usize> Region<S, N> {
    /// Fills `storage` with a region of zeros, under a key from the operating system.
    #[cfg(feature = "std")]
    pub fn new(layout: Layout<N>, storage: S) -> Result<Self, RegionError<S::Error>> {
        Self::with_entropy(layout, storage, |key| {
            getrandom::fill(key).map_err(|_| crate::Error::Random)
        })
    }

    /// `new`, where there is no operating system. `entropy` must give secret random
    /// bytes that it has **never given before**.
    pub fn with_entropy(
        layout: Layout<N>,
        storage: S,
        entropy: impl FnOnce(&mut [u8; 16]) -> Result<(), crate::Error>,
    ) -> Result<Self, RegionError<S::Error>> {
        let mut key = Secret::<Block>::blank();
        entropy(&mut key)?;
        let subkeys = Subkeys::new(
            if N == 8 { "region64" } else { "region128" },
            &*key,
            Backend::selected()?,
        )?;
        let [cipher] = subkeys.pad_ciphers();
        let mut region = Self {
            layout,
            storage,
            hash: FieldHash::derive(&subkeys),
            cipher,
            top_version: 0,
            failed: false,
        };
        for level in 0..=layout.top() {
            for index in 0..layout.count(level) {
                region.store(level, index, 0, &[0; MAX_LINE_LEN][..layout.object_len(level)])?;
            }
        }
        Ok(region)
    }

    /// Its sizes.
    pub fn layout(&self) -> Layout<N> {
        self.layout
    }

    /// The storage. It is not trusted, so nothing done to it can make a read return wrong bytes.
    pub fn storage_mut(&mut self) -> &mut S {
        &mut self.storage
    }

    /// Fills `buffer` with the bytes from `offset` on. No byte reaches it unchecked.
    pub fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<(), RegionError<S::Error>> {
        self.each_line(offset, buffer.len(), |region, index, line, within, done| {
            let path = region.load_path(index)?;
            region.load(0, index, version(&path, 0, index), line)?;
            buffer[done..][..within.len()].copy_from_slice(&line[within]);
            Ok(())
        })
    }

    /// Writes `data` at `offset`, having checked all that is kept around it.
    pub fn write(&mut self, offset: u64, data: &[u8]) -> Result<(), RegionError<S::Error>> {
        self.each_line(offset, data.len(), |region, index, line, within, done| {
            let mut path = region.load_path(index)?;
            if within.len() < line.len() {
                region.load(0, index, version(&path, 0, index), line)?;
            }
            line[within.clone()].copy_from_slice(&data[done..][..within.len()]);

            // No version is above the top one, which 2^64 writes would take centuries to exhaust.
            region.top_version =
                region.top_version.checked_add(1).ok_or(crate::Error::NoncesSpent)?;
            let top = region.layout.top();
            for level in 0..top {
                let raised = version(&path, level, index) + 1;
                path[level][slot(level, index)] = raised.to_le_bytes();
                let object = if level == 0 { &*line } else { path[level - 1].as_flattened() };
                region.store(level, ancestor(level, index), raised, object)?;
            }
            region.store(top, 0, region.top_version, path[top - 1].as_flattened())
        })
    }

    /// Calls `work` with each line's number, a buffer for it, the range of it that is meant, and the
    /// number of bytes before that range.
    fn each_line(
        &mut self,
        offset: u64,
        len: usize,
        mut work: impl FnMut(
            &mut Self,
            u64,
            &mut [u8],
            core::ops::Range<usize>,
            usize,
        ) -> Result<(), RegionError<S::Error>>,
    ) -> Result<(), RegionError<S::Error>> {
        if self.failed {
            return Err(RegionError::FailedBefore);
        } else if offset.checked_add(len as u64).is_none_or(|end| end > self.layout.len()) {
            return Err(RegionError::OutOfRange);
        }
        self.failed = true;
        let (mut line, line_len, mut done) = ([0; MAX_LINE_LEN], self.layout.object_len(0), 0);
        while done < len {
            let at = offset + done as u64;
            let start = (at % line_len as u64) as usize;
            let count = (line_len - start).min(len - done);
            work(self, at / line_len as u64, &mut line[..line_len], start..start + count, done)?;
            done += count;
        }
        self.failed = false;
        Ok(())
    }

    /// The nodes above a line, checked from the top down. Entry ℓ holds the versions of level ℓ.
    fn load_path(&mut self, line: u64) -> Result<[Node; MAX_LEVELS], RegionError<S::Error>> {
        let (mut path, mut expected) = ([Node::default(); MAX_LEVELS], self.top_version);
        for level in (1..=self.layout.top()).rev() {
            self.load(level, ancestor(level, line), expected, path[level - 1].as_flattened_mut())?;
            expected = version(&path, level - 1, line);
        }
        Ok(path)
    }

    /// Copies an object out of the storage once, and checks the copy.
    fn load(
        &mut self,
        level: usize,
        index: u64,
        version: u64,
        object: &mut [u8],
    ) -> Result<(), RegionError<S::Error>> {
        let ((object_at, tag_at), mut tag) = (self.layout.place(level, index), [0; N]);
        self.storage
            .read(object_at, object)
            .and_then(|()| self.storage.read(tag_at, &mut tag))
            .map_err(RegionError::Storage)?;
        Tag::new(self.tag(level, index, version, object))
            .check(&tag)
            .map_err(|_| RegionError::Tampered)
    }

    fn store(
        &mut self,
        level: usize,
        index: u64,
        version: u64,
        object: &[u8],
    ) -> Result<(), RegionError<S::Error>> {
        let ((object_at, tag_at), tag) =
            (self.layout.place(level, index), self.tag(level, index, version, object));
        self.storage
            .write(object_at, object)
            .and_then(|()| self.storage.write(tag_at, &tag))
            .map_err(RegionError::Storage)
    }

    /// The objects of one level have one length, and the nonce names the level, so no length is hashed.
    fn tag(&self, level: usize, index: u64, version: u64, object: &[u8]) -> [u8; N] {
        let nonce = level as u128 | u128::from(index) << 8 | u128::from(version) << 64;
        let (pad, mut hash) = (self.cipher.encrypt_nonce(nonce.to_le_bytes()), [0; 16]);
        self.hash.0.absorb(&mut hash, object.as_chunks().0, &[]);
        *xor(hash, pad).first_chunk().expect("a tag has at most 16 bytes")
    }
}

const _: () = assert!(size_of::<Node>() == NODE_LEN);

/// The index of the object of `level` that is on the way to `line`.
fn ancestor(level: usize, line: u64) -> u64 {
    line >> (ARITY.ilog2() as usize * level)
}

/// Where that object's version is in the node above it.
fn slot(level: usize, line: u64) -> usize {
    (ancestor(level, line) % ARITY) as usize
}

fn version(path: &[Node; MAX_LEVELS], level: usize, line: u64) -> u64 {
    u64::from_le_bytes(path[level][slot(level, line)])
}
