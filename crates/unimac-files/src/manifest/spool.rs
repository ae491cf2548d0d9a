//! A private copy of a manifest: in memory while it is small, then in a temporary file that has no
//! name. So memory does not grow with the tree, and nobody can change a manifest after its check.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};

use tempfile::{SpooledData, SpooledTempFile};

use crate::error::{Context, Error};

pub const IN_MEMORY: usize = 16 << 20;
pub const SPOOL: &str = "the working copy of the manifest (in the temporary folder)";

pub struct Spooling {
    out: BufWriter<SpooledTempFile>,
    pub len: u64,
}

impl Spooling {
    pub fn new() -> Self {
        Self { out: BufWriter::with_capacity(64 << 10, SpooledTempFile::new(IN_MEMORY)), len: 0 }
    }

    pub fn write(&mut self, text: &[u8]) -> Result<(), Error> {
        self.len += text.len() as u64;
        self.out.write_all(text).cannot("write", SPOOL)
    }

    pub fn finish(mut self) -> Result<Spool, Error> {
        self.out.flush().cannot("write", SPOOL)?;
        let data = match self.out.into_parts().0.into_inner() {
            SpooledData::InMemory(bytes) => Data::Memory(bytes.into_inner()),
            SpooledData::OnDisk(file) => Data::File(Mutex::new(file)),
        };
        Ok(Spool { data: Arc::new(data), position: 0 })
    }
}

enum Data {
    Memory(Vec<u8>),
    File(Mutex<File>),
}

/// A reader of the finished copy. A clone reads on from the same position, on its own.
#[derive(Clone)]
pub struct Spool {
    data: Arc<Data>,
    pub position: u64,
}

impl Read for Spool {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = match &*self.data {
            Data::Memory(bytes) => (&bytes[self.position as usize..]).read(buffer)?,
            Data::File(file) => {
                let mut file = file.lock().expect("no holder panics");
                file.seek(SeekFrom::Start(self.position))?;
                file.read(buffer)?
            }
        };
        self.position += read as u64;
        Ok(read)
    }
}
