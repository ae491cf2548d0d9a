//! Standard input as a single file, and the standard streams as the place of a manifest.

use std::io::{self, Read, Write};
use std::ops::Range;

use super::buffer::{Buffer, CACHED};
use super::{Abilities, Child, Fault, Holds, Reader, Slot, Source, Take};
use crate::key::Chunk;
use crate::model::entry::{Described, Facts, Kind};
use crate::model::name::Name;

pub struct StandardInput;

impl Source for StandardInput {
    fn abilities(&self) -> Abilities {
        Abilities {
            readers: 1,
            max_readers: 1,
            keeps_entries: true,
            seeks: false,
            prefers_long_reads: false,
            hides_drafts: false,
            cache_caveat: None,
        }
    }

    fn describe(&self, _: &Name) -> io::Result<Described> {
        Ok((Kind::File(Facts { size: Facts::UNKNOWN_SIZE, ..Facts::default() }), None))
    }

    fn list(&self, _: &Name) -> io::Result<Vec<Child>> {
        Err(io::ErrorKind::NotADirectory.into())
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new(Self)
    }
}

impl Reader for StandardInput {
    fn read(
        &mut self,
        _: &Name,
        _: &Facts,
        _: Range<u64>,
        take: &mut Take<'_>,
    ) -> Result<(), Fault> {
        pour(io::stdin().lock(), &mut Buffer::new(CACHED), take)
    }
}

/// Hands `take` all of `input`.
pub fn pour(mut input: impl Read, buffer: &mut [u8], take: &mut Take<'_>) -> Result<(), Fault> {
    loop {
        match input.read(buffer) {
            Ok(0) => return Ok(()),
            Ok(read) => take(Chunk::Data(&buffer[..read]))?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(Fault::File(error)),
        }
    }
}

/// A manifest that comes from standard input, or else goes to standard output.
pub struct StandardSlot {
    pub is_input: bool,
}

impl Slot for StandardSlot {
    fn holds(&self) -> Holds {
        if self.is_input { Holds::Stream } else { Holds::Nothing }
    }

    fn open(&self) -> io::Result<(Box<dyn Read + '_>, Option<u64>)> {
        Ok((Box::new(io::stdin().lock()), None))
    }

    fn check_writable(&self) -> io::Result<()> {
        if self.is_input { Err(io::Error::other("it comes from standard input")) } else { Ok(()) }
    }

    fn replace(&self, text: &mut dyn Read, _: u64) -> io::Result<()> {
        self.check_writable()?;
        io::copy(text, &mut io::stdout()).and_then(|_| io::stdout().flush())
    }
}
