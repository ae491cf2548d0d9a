//! A private copy of a manifest or a record: in memory while it is small, then in a temporary file
//! that has no name. So memory does not grow with the tree, and nobody can change a text after its
//! check.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use tempfile::{SpooledData, SpooledTempFile};

use crate::error::{Context, Error};

pub const IN_MEMORY: usize = 16 << 20;
pub const SPOOL: &str = "the working copy of the manifest (in the temporary folder)";
const BUFFER: usize = 64 << 10;

pub struct Spooling {
    out: BufWriter<SpooledTempFile>,
    pub len: u64,
}

impl Spooling {
    pub fn new() -> Self {
        Self::in_memory_up_to(IN_MEMORY)
    }

    pub fn in_memory_up_to(len: usize) -> Self {
        Self { out: BufWriter::with_capacity(BUFFER, SpooledTempFile::new(len)), len: 0 }
    }

    pub fn write(&mut self, text: &[u8]) -> Result<(), Error> {
        self.len += text.len() as u64;
        self.out.write_all(text).cannot("write", SPOOL)
    }

    pub fn finish(mut self) -> Result<Text, Error> {
        self.out.flush().cannot("write", SPOOL)?;
        let data = match self.out.into_parts().0.into_inner() {
            SpooledData::InMemory(bytes) => Data::Memory(bytes.into_inner()),
            SpooledData::OnDisk(file) => Data::File(Mutex::new(file)),
        };
        Ok(Text { data: Arc::new(data), range: 0..self.len })
    }
}

enum Data {
    Memory(Vec<u8>),
    File(Mutex<File>),
}

/// A finished copy, or a part of one. It is cheap to clone, and reading it uses it up.
#[derive(Clone)]
pub struct Text {
    data: Arc<Data>,
    range: Range<u64>,
}

pub type TextReader = BufReader<Text>;

impl From<Vec<u8>> for Text {
    fn from(bytes: Vec<u8>) -> Self {
        Self { range: 0..bytes.len() as u64, data: Arc::new(Data::Memory(bytes)) }
    }
}

impl Default for Text {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl Text {
    pub fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(*self.data, Data::Memory(_))
    }

    /// As much of `range` as there is.
    pub fn part(&self, range: Range<u64>) -> Self {
        let at = |offset: u64| self.range.start + offset.min(self.len());
        Self { data: self.data.clone(), range: at(range.start)..at(range.end.max(range.start)) }
    }

    pub fn reader(&self) -> TextReader {
        BufReader::with_capacity(self.len().clamp(1, BUFFER as u64) as usize, self.clone())
    }

    pub fn is_same_as(&self, other: &Self) -> io::Result<bool> {
        let same_at = |at| {
            Ok(self.part(at..at + BUFFER as u64).to_vec()?
                == other.part(at..at + BUFFER as u64).to_vec()?)
        };
        let mut parts = (0..self.len().max(other.len())).step_by(BUFFER).map(same_at);
        parts.find(|same| !matches!(same, Ok(true))).unwrap_or(Ok(true))
    }

    pub fn to_vec(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.len() as usize);
        self.clone().read_to_end(&mut bytes).map(|_| bytes)
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.len().min(buffer.len() as u64) as usize;
        let read = match &*self.data {
            Data::Memory(bytes) => {
                (&bytes[self.range.start as usize..]).read(&mut buffer[..wanted])?
            }
            Data::File(file) => {
                let mut file = file.lock().expect("no holder panics");
                file.seek(SeekFrom::Start(self.range.start))?;
                file.read(&mut buffer[..wanted])?
            }
        };
        self.range.start += read as u64;
        Ok(read)
    }
}
