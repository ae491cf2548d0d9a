//! Reading a part of a file into memory, and what is left of one that cannot all be read.

use super::{Fault, Reader};
use crate::key::Chunk;
use crate::model::entry::Facts;
use crate::model::name::Name;
use crate::model::trouble::Trouble;

/// A disk loses no less than this at a time.
pub const SECTOR: usize = 4096;

/// A file, and the reader to read it with.
pub struct OpenFile<'a> {
    pub reader: &'a mut dyn Reader,
    pub name: &'a Name,
    pub facts: &'a Facts,
}

impl OpenFile<'_> {
    /// Says how many of `bytes` it has filled, and why not all.
    fn fill(&mut self, start: u64, bytes: &mut [u8]) -> (usize, Result<(), Fault>) {
        let (range, mut filled) = (start..start + bytes.len() as u64, 0);
        if range.end > self.facts.size {
            return (0, Err(Fault::Changed));
        }
        let mut take = |chunk: Chunk<'_>| {
            chunk.slices().try_for_each(|slice| {
                let room = bytes.get_mut(filled..filled + slice.len()).ok_or(Fault::Changed)?;
                room.copy_from_slice(slice);
                filled += slice.len();
                Ok(())
            })
        };
        let result = self.reader.read(self.name, self.facts, range, &mut take);
        (filled, result)
    }

    /// Fills all of `bytes`, from the offset `start`.
    pub fn read(&mut self, start: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        self.fill(start, bytes).1
    }

    /// Fills `bytes` as far as that can be done, with zeros for bad sectors and for what lies past the
    /// end of the file. Says whether it could read any of them.
    pub fn salvage(&mut self, start: u64, bytes: &mut [u8]) -> bool {
        let len = self.facts.size.saturating_sub(start).min(bytes.len() as u64) as usize;
        let (mut at, mut step, mut has_read) = (0, usize::MAX, false);
        while at < len {
            let into_sector = ((start + at as u64) % SECTOR as u64) as usize;
            let end = at.saturating_add(step - into_sector).min(len);
            let (filled, result) = self.fill(start + at as u64, &mut bytes[at..end]);
            (at, has_read) = (at + filled, has_read || filled > 0);
            match result {
                Ok(()) => step = step.saturating_mul(2),
                Err(Fault::Bytes(error)) if Trouble::of(&error) == Trouble::Broken => {
                    if step == SECTOR {
                        bytes[at..end].fill(0);
                        at = end;
                    }
                    step = SECTOR;
                }
                Err(_) => break,
            }
        }
        bytes[at..].fill(0);
        has_read
    }
}
