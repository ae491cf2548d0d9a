//! Where things are in the storage: the lines, then their tags, then each level's nodes, every node
//! followed by its tag.

use crate::Error;

pub const ARITY: u64 = 8;
pub const NODE_LEN: usize = 64;
pub const MAX_LINE_LEN: usize = 4096;
/// The levels of nodes above 2^48 lines.
pub const MAX_LEVELS: usize = 16;

/// The sizes of a region with tags of `N` bytes, 8 or 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout<const N: usize = 16> {
    len: u64,
    line_len: usize,
}

#[allow(clippy::len_without_is_empty, reason = "it never is")]
impl<const N: usize> Layout<N> {
    /// A region of `len` bytes, in at most 2^48 lines of `line_len`: a power of two from 64 to 4,096.
    /// Long lines take less storage, and short ones make small reads and writes cheaper.
    pub const fn new(len: u64, line_len: usize) -> Result<Self, Error> {
        const { assert!(N == 8 || N == 16) };
        let fits = matches!(line_len, 64..=MAX_LINE_LEN) && line_len.is_power_of_two() && len > 0;
        if fits && len.div_ceil(line_len as u64) <= 1 << 48 {
            Ok(Self { len, line_len })
        } else {
            Err(Error::RegionShape)
        }
    }

    /// The bytes that the region holds.
    pub const fn len(self) -> u64 {
        self.len
    }

    /// The bytes of storage that it needs.
    pub const fn storage_len(self) -> u64 {
        self.place(self.top(), 0).1 + N as u64
    }

    pub(super) const fn object_len(self, level: usize) -> usize {
        if level == 0 { self.line_len } else { NODE_LEN }
    }

    pub(super) const fn count(self, level: usize) -> u64 {
        ((self.len - 1) >> (self.line_len.ilog2() + ARITY.ilog2() * level as u32)) + 1
    }

    /// The level that is one node.
    pub(super) const fn top(self) -> usize {
        let mut level = 1;
        while self.count(level) > 1 {
            level += 1;
        }
        level
    }

    /// The offsets of an object and of its tag.
    pub(super) const fn place(self, level: usize, index: u64) -> (u64, u64) {
        let (lines, line_len, tag_len) = (self.count(0), self.line_len as u64, N as u64);
        if level == 0 {
            return (index * line_len, lines * line_len + index * tag_len);
        }
        let (mut nodes_before, mut below) = (index, 1);
        while below < level {
            (nodes_before, below) = (nodes_before + self.count(below), below + 1);
        }
        let at = lines * (line_len + tag_len) + nodes_before * (NODE_LEN as u64 + tag_len);
        (at, at + NODE_LEN as u64)
    }
}
