//! Reading one open file: through the cache or past it, and around its holes.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use super::sys;
use crate::key::Chunk;
use crate::model::entry::Facts;
use crate::source::buffer::{BLOCK, Buffer};
use crate::source::{Fault, Take};

/// A direct read has no read-ahead, so each asks for at least this much.
pub const LEAST_DIRECT_BUFFER: usize = 1 << 20;

pub struct Opened {
    pub file: File,
    pub is_direct: bool,
    /// It was to be read from the disk, and the system gave no way to do that.
    pub stays_cached: bool,
}

impl Opened {
    pub fn cached(file: File) -> Self {
        Self { file, is_direct: false, stays_cached: false }
    }

    /// Reads will come from the disk, as far as this machine's cache is concerned.
    ///
    /// A system may accept the flag for direct reads and then ignore it, even for a single file, as
    /// ext4 does when it journals data. So unless it vouches for this file, the file is also dropped
    /// from the cache.
    pub fn uncached(mut file: File, honours_direct: bool) -> Self {
        let is_direct = sys::set_direct(&mut file, true);
        let is_vouched_for = is_direct && honours_direct && sys::reads_directly(&file);
        let stays_cached = !is_vouched_for && !sys::evict(&file);
        Self { file, is_direct, stays_cached }
    }

    /// Asks for `wanted` bytes, and says where in `buffer` they are. A direct read may give more.
    fn read_at(&mut self, buffer: &mut [u8], offset: u64, wanted: u64) -> io::Result<Range<usize>> {
        loop {
            let block = if self.is_direct { BLOCK } else { 1 };
            let early = (offset % block as u64) as usize;
            let len = early + wanted.min((buffer.len() - early) as u64) as usize;
            let room = &mut buffer[..len.next_multiple_of(block)];
            match sys::read_at(&self.file, room, offset - early as u64) {
                Ok(read) => return Ok(early.min(read)..read),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // The device has larger blocks.
                Err(error) if self.is_direct && error.kind() == io::ErrorKind::InvalidInput => {
                    self.is_direct = false;
                    sys::set_direct(&mut self.file, false);
                    self.stays_cached = !sys::evict(&self.file);
                }
                Err(error) => return Err(error),
            }
        }
    }

    pub fn confirm(&self, facts: &Facts) -> Result<(), Fault> {
        let now = sys::facts(&self.file).map_err(Fault::File)?.ok_or(Fault::Changed)?;
        // Inode numbers are left out, since some mounts make them up as they go.
        let is_same =
            (now.size, now.time, &now.version) == (facts.size, facts.time, &facts.version);
        if is_same { Ok(()) } else { Err(Fault::Changed) }
    }

    pub fn read_data(
        &mut self,
        buffer: &mut [u8],
        facts: &Facts,
        range: Range<u64>,
        take: &mut Take<'_>,
    ) -> Result<(), Fault> {
        let mut offset = range.start;
        loop {
            // One byte more shows whether the file ends where it should. Those in /proc do not.
            let wanted = range.end - offset + u64::from(range.end == facts.size);
            let bytes = match self.read_at(buffer, offset, wanted) {
                Ok(filled) => &buffer[filled],
                Err(error) => return self.confirm(facts).and(Err(Fault::Bytes(error))),
            };
            let read = bytes.len() as u64;
            if offset + read > facts.size || read == 0 && offset < range.end {
                return Err(Fault::Changed);
            }
            let used = read.min(range.end - offset);
            take(Chunk::Data(&bytes[..used as usize]))?;
            offset += used;
            if offset == range.end {
                return Ok(());
            }
        }
    }

    pub fn read_around_holes(
        &mut self,
        buffer: &mut [u8],
        facts: &Facts,
        Range { mut start, end }: Range<u64>,
        take: &mut Take<'_>,
    ) -> Result<(), Fault> {
        const BLOCK_LEN: u64 = BLOCK as u64;
        while start < end {
            let data = sys::next_data(&self.file, start);
            let data_start = (data.start / BLOCK_LEN * BLOCK_LEN).clamp(start, end);
            let data_end = data.end.checked_next_multiple_of(BLOCK_LEN).unwrap_or(end);
            let data_end = data_end.max(data_start + BLOCK_LEN).min(end);
            // In steps, so that a run can be stopped inside a long hole.
            for from in (start..data_start).step_by(1 << 30) {
                take(Chunk::Zeros((data_start - from).min(1 << 30)))?;
            }
            if data_start < data_end {
                self.read_data(buffer, facts, data_start..data_end, take)?;
            }
            start = data_end;
        }
        // A file that has been cut short looks like one that ends in a hole.
        self.confirm(facts)
    }
}

/// Hands on `chunk` with its long runs of zeros as holes, so that a copy has them again.
pub fn find_holes(chunk: Chunk<'_>, take: &mut Take<'_>) -> Result<(), Fault> {
    static HOLE: [u8; 64 << 10] = [0; _];

    let Chunk::Data(bytes) = chunk else { return take(chunk) };
    bytes.chunks(HOLE.len()).try_for_each(|part| {
        take(if part == HOLE { Chunk::Zeros(part.len() as u64) } else { Chunk::Data(part) })
    })
}

/// A whole file, read from the disk.
pub struct Uncached {
    opened: Opened,
    buffer: Buffer,
    offset: u64,
    unread: Range<usize>,
    has_ended: bool,
}

impl Uncached {
    pub fn new(file: File) -> Self {
        let (opened, buffer) = (Opened::uncached(file, false), Buffer::new(LEAST_DIRECT_BUFFER));
        Self { opened, buffer, offset: 0, unread: 0..0, has_ended: false }
    }
}

impl Read for Uncached {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let buffer = &mut self.buffer[..];
        if self.unread.is_empty() && !self.has_ended {
            self.unread = self.opened.read_at(buffer, self.offset, u64::MAX)?;
            self.offset += self.unread.len() as u64;
            self.has_ended = self.unread.is_empty();
        }
        let read = (&buffer[self.unread.clone()]).read(out)?;
        self.unread.start += read;
        Ok(read)
    }
}
