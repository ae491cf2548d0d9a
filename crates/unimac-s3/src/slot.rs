//! An object as the place of a manifest.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use unimac_files::internal::{Facts, Holds, Slot, overtaken};

use crate::address::no_object;
use crate::download::{Download, facts_of, head};
use crate::failure::Failure;
use crate::session::Bucket;
use crate::upload::{Replaces, Upload};

/// A manifest up to this size is kept from the request that finds it, which saves a round trip.
const KEPT: u64 = 4 << 20;
/// How often its upload is begun, if other requests void it.
const BEGINNINGS: usize = 3;

pub struct Object {
    bucket: Arc<Bucket>,
    key: Path,
    /// The version that the run began with. No other is read or replaced.
    facts: Option<Facts>,
    text: Option<Bytes>,
}

impl Object {
    pub fn find(bucket: Arc<Bucket>, key: Path) -> io::Result<Self> {
        if key.is_root() {
            return Err(no_object());
        }
        let session = bucket.session()?;
        let answer = match session.wait(session.client.get(&key)) {
            Err(failure) if failure.is_absent() => None,
            answer => Some(answer?),
        };
        let facts = answer.as_ref().map(|answer| facts_of(&answer.meta));
        let small = answer.filter(|answer| answer.meta.size <= KEPT);
        // If this fails, `open` tries again and says why.
        let text = small.and_then(|answer| session.wait(answer.bytes()).ok());
        Ok(Self { bucket, key, facts, text })
    }

    /// An upload of `text` that has only to be finished.
    fn send(&self, text: impl Read, len: u64) -> io::Result<Upload> {
        let session = self.bucket.session()?;
        let mut upload = Upload::begin(session.clone(), self.key.clone(), len)?;
        let mut text = BufReader::with_capacity(64 << 10, text);
        while let bytes @ [_, ..] = text.fill_buf()? {
            let count = bytes.len();
            upload.write(bytes)?;
            text.consume(count);
        }
        // In a store that ignores the condition, this misses only a write in the next moment.
        if head(&session, &self.key)? == self.facts { Ok(upload) } else { Err(overtaken()) }
    }
}

impl Slot for Object {
    fn holds(&self) -> Holds {
        if self.facts.is_some() { Holds::File } else { Holds::Nothing }
    }

    fn open(&self) -> io::Result<(Box<dyn Read + '_>, Option<u64>)> {
        let facts = self.facts.as_ref().ok_or(io::ErrorKind::NotFound)?;
        if let Some(text) = &self.text {
            return Ok((Box::new(&text[..]), Some(facts.size)));
        }
        let download =
            Download::new(self.bucket.session()?, self.key.clone(), facts, 0..facts.size);
        Ok((Box::new(Input { download, arrived: Bytes::new() }), Some(facts.size)))
    }

    fn check_writable(&self) -> io::Result<()> {
        Upload::rehearse(self.bucket.session()?, self.key.clone())
    }

    fn replace(&self, text: &mut dyn Read, len: u64) -> io::Result<()> {
        // It may stand for days of reading, so it is kept in case it must be sent again.
        let mut kept = tempfile::spooled_tempfile(KEPT as usize);
        io::copy(text, &mut kept)?;
        let mut beginnings = 1;
        loop {
            kept.rewind()?;
            let replaces = self.facts.as_ref().map_or(Replaces::Nothing, Replaces::version);
            match self.send(&mut kept, len)?.finish(&replaces) {
                Err(Failure::Voided) if beginnings < BEGINNINGS => beginnings += 1,
                Err(failure) if failure.is_outdated() => return Err(overtaken()),
                finished => return Ok(finished?),
            }
        }
    }
}

struct Input {
    download: Download,
    arrived: Bytes,
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.arrived.is_empty()
            && let Some(bytes) = self.download.next()?
        {
            self.arrived = bytes;
        }
        (&mut self.arrived).reader().read(buffer)
    }
}
