//! The bytes of an archive, which may be needed twice.

use std::fs::File;
use std::io::{self, Read, Seek};

use crate::error::{Context, Error, ErrorKind};
use crate::source::place::Place;

/// So much of a pipe is kept in memory, if it may have to be read again.
const KEPT: u64 = 32 << 20;

pub enum Input {
    File(File),
    /// With its first bytes.
    Pipe(Vec<u8>, Box<dyn Read>),
}

impl Input {
    pub fn open(archive: &Place, may_repeat: bool) -> Result<Self, Error> {
        let mut pipe: Box<dyn Read> = match archive {
            Place::Path(path) => match File::open(path).cannot("read", archive)? {
                file if file.metadata().is_ok_and(|it| it.is_file()) => {
                    return Ok(Self::File(file));
                }
                file => Box::new(file),
            },
            Place::Standard => Box::new(io::stdin().lock()),
            Place::Remote(_) => {
                let why = "an archive in a store must come through a pipe";
                return Err(ErrorKind::Usage.because(why));
            }
        };
        let (mut start, len) = (Vec::new(), if may_repeat { KEPT } else { 0 });
        pipe.by_ref().take(len).read_to_end(&mut start).cannot("read", archive)?;
        Ok(Self::Pipe(start, pipe))
    }

    /// Only of an input that was opened for that.
    pub fn can_repeat(&self) -> bool {
        !matches!(self, Self::Pipe(start, _) if start.len() as u64 == KEPT)
    }

    pub fn bytes(&mut self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self {
            Self::File(file) => file.rewind().map(|()| Box::new(file))?,
            Self::Pipe(start, rest) => Box::new(start.as_slice().chain(rest)),
        })
    }
}
