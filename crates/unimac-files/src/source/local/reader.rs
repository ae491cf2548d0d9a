//! Reading files into a small buffer. They are not mapped: that is slower, and a file that is cut
//! short would kill the process.

use std::fs::File;
use std::ops::Range;

use super::ahead::Ahead;
use super::opened::{LEAST_DIRECT_BUFFER, Opened, find_holes};
use super::{Cursor, Local, sys};
use crate::key::Chunk;
use crate::model::entry::Facts;
use crate::model::name::Name;
use crate::source::buffer::{Buffer, CACHED};
use crate::source::{Fault, Reader, Take};

/// For direct reads, the readers share about this much.
const DIRECT_BUFFERS: usize = 16 << 20;
/// A file up to this size is read without first checking that it is still the one described.
const SMALL: u64 = 16 << 10;
const STAYS_CACHED: &str = "the system would only read through its cache";

pub struct LocalReader<'a> {
    source: &'a Local,
    cursor: Cursor,
    buffer: Buffer,
    /// The last file, which serves for its next pieces too.
    last: Option<(Name, Facts, Opened)>,
    ahead: Ahead,
}

impl<'a> LocalReader<'a> {
    pub fn new(source: &'a Local) -> Self {
        let direct =
            (DIRECT_BUFFERS / source.readers.next_power_of_two().max(2)).max(LEAST_DIRECT_BUFFER);
        let buffer = Buffer::new(if source.access.from_disk { direct } else { CACHED });
        Self { source, cursor: Cursor::default(), buffer, last: None, ahead: Ahead::default() }
    }

    fn open(&mut self, name: &Name, facts: &Facts) -> Result<(&mut Opened, &mut [u8]), Fault> {
        let last = match self.last.take().filter(|last| (&last.0, &last.1) == (name, facts)) {
            Some(last) => last,
            None => (name.clone(), facts.clone(), self.open_anew(name, facts)?),
        };
        Ok((&mut self.last.insert(last).2, &mut self.buffer))
    }

    fn open_anew(&mut self, name: &Name, facts: &Facts) -> Result<Opened, Fault> {
        let Local { root, access, storages, .. } = self.source;
        let (parent, last) = root.locate(name);
        let folder = self.cursor.go(&root.folder, parent).map_err(Fault::File)?;
        let file = folder.open_file(last, facts.linked).map_err(Fault::File)?;
        let opened = match access.from_disk {
            true => {
                let storage = storages.of(&file);
                storage.cache_caveat.into_iter().for_each(|caveat| storages.note(caveat));
                Opened::uncached(file, storage.honours_direct)
            }
            false => Opened::cached(file),
        };
        if facts.size > SMALL {
            opened.confirm(facts)?;
        }
        if facts.size > CACHED as u64 && !opened.is_direct {
            let skips = facts.sparse && storages.of(&opened.file).tells_holes;
            sys::advise(&opened.file, !skips);
        }
        Ok(opened)
    }
}

impl Reader for LocalReader<'_> {
    fn foresee(&mut self, files: &mut dyn Iterator<Item = (&Name, &Facts)>) {
        let Local { access, storages, max_readers, .. } = self.source;
        if access.from_disk && storages.root.honours_direct {
            let mut ahead = std::mem::take(&mut self.ahead);
            // That is a sixth of the files that may be open.
            ahead.fill(files, *max_readers, |name, facts| {
                self.open_anew(name, facts).ok().filter(|it| it.is_direct && !it.stays_cached)
            });
            self.ahead = ahead;
        }
    }

    fn read(
        &mut self,
        name: &Name,
        facts: &Facts,
        range: Range<u64>,
        take: &mut Take<'_>,
    ) -> Result<(), Fault> {
        if let Some(bytes) = self.ahead.take(name, facts) {
            // It has been confirmed already.
            self.last = None;
            return take(Chunk::Data(&bytes[range.start as usize..range.end as usize]));
        }
        let storages = &self.source.storages;
        let (opened, buffer) = self.open(name, facts)?;
        let mut result = if !facts.sparse {
            opened.read_data(buffer, facts, range, take)
        } else if storages.of(&opened.file).tells_holes {
            opened.read_around_holes(buffer, facts, range, take)
        } else {
            opened.read_data(buffer, facts, range, &mut |chunk| find_holes(chunk, take))
        };
        if opened.stays_cached {
            storages.note(STAYS_CACHED);
        }
        // There, nobody could replace the file for as long as this reader lives.
        if cfg!(windows) {
            result = result.and_then(|()| opened.confirm(facts));
            self.last = None;
        }
        result.inspect_err(|_| self.last = None)
    }

    fn confirm(&mut self, facts: &Facts) -> Result<(), Fault> {
        let confirmed = self.last.as_ref().map_or(Ok(()), |last| last.2.confirm(facts));
        confirmed.inspect_err(|_| self.last = None)
    }

    fn share(&mut self, name: &Name, facts: &Facts) -> Result<Option<&File>, Fault> {
        let (opened, _) = self.open(name, facts)?;
        Ok((!opened.is_direct && !opened.stays_cached && !facts.sparse).then_some(&opened.file))
    }
}
