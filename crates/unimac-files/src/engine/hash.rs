//! Doing one job: each buffer that is read goes to all who want it.

use std::io;
use std::ops::Range;

use smallvec::SmallVec;
use unimac::{Key, Stream};

use super::job::{Job, Reading, Schemes};
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::key::piece::{PieceKey, Pieces};
use crate::key::whole::Whole;
use crate::key::{Chunk, Scheme};
use crate::manifest::MAX_PIECES;
use crate::model::entry::{Facts, Tags, piece_count};
use crate::source::local::sys;
use crate::source::pool::Pool;
use crate::source::{Fault, Reader, Take};

/// A file up to this size takes one read. If that gives the recorded bytes, it does not matter whether
/// the file has changed since, and the system call to find out is saved.
pub const ONE_READ: u64 = 16 << 10;
/// A file of format 1 is worth sharing between threads from this size on.
const SHARED: u64 = 1 << 20;
/// The slowest algorithm on the slowest CPU hashes this much in well under a second.
const STEP: u64 = 4 << 20;

/// Hears how many more bytes have been dealt with, and may stop the read.
pub type Progress<'a> = dyn Fn(u64) -> Result<(), Fault> + Sync + 'a;

enum Tagger {
    Whole(Key),
    Pieces(Box<PieceKey>),
}

enum Tagging<'a> {
    Whole(Whole<'a>),
    Pieces(Pieces<'a>),
}

/// The expanded keys of a run.
pub struct Hasher {
    pub schemes: Schemes,
    pub threads: usize,
    check: Tagger,
    /// `None` if it is the same.
    fresh: Option<Tagger>,
    helpers: Pool,
}

impl Hasher {
    /// `keys` must hold those that the schemes name.
    pub fn new(keys: &[&MasterKey], schemes: Schemes, threads: usize) -> Result<Self, Error> {
        let expand = |Scheme { key_id, algorithm, piece_size }| {
            let key = keys.iter().find(|key| key.id() == key_id).ok_or_else(|| {
                ErrorKind::WrongKey
                    .because(format!("the run needs key {key_id}, and this is another key"))
            })?;
            Ok::<_, Error>(match piece_size {
                None => Tagger::Whole(key.content_key(algorithm)?),
                Some(size) => Tagger::Pieces(Box::new(PieceKey::new(key, algorithm, size)?)),
            })
        };
        let fresh = (schemes.fresh != schemes.check).then(|| expand(schemes.fresh)).transpose()?;
        Ok(Self {
            schemes,
            threads,
            check: expand(schemes.check)?,
            fresh,
            helpers: Pool::new(threads),
        })
    }

    /// The key of the old manifest, if that has format 2.
    pub fn piece_key(&self) -> Option<&PieceKey> {
        if let Tagger::Pieces(key) = &self.check { Some(key) } else { None }
    }

    /// A piece that cannot be read leaves a gap, and the others are still checked.
    pub fn read(&self, reader: &mut dyn Reader, job: &Job, progress: &Progress<'_>) -> Reading {
        let mut reading = self.attempt(reader, job, progress);
        let (Some(Fault::Bytes(_)), Some(grain)) = (&reading.fault, self.schemes.grain(job)) else {
            return reading;
        };
        let Range { start, end } = job.range;
        if end - start > grain {
            let part = |start: u64| Job { range: start..end.min(start + grain), ..job.clone() };
            reading = self.read(reader, &part(start), progress);
            for start in (start + grain..end).step_by(grain as usize) {
                reading.append(self.read(reader, &part(start), progress));
            }
        } else if start < end {
            let count = self.schemes.check.piece_size.map(|size| piece_count(end - start, size));
            let blanks =
                count.map(|count| Tags::Pieces(SmallVec::from_elem([0; 16], count as usize)));
            reading.checked = blanks.filter(|_| job.check);
            reading.gaps.push(start..end);
        }
        reading
    }

    /// Refuses at once a file that no manifest could hold.
    pub fn admit(&self, job: &Job) -> Result<(), Fault> {
        let schemes = [self.schemes.check, self.schemes.fresh];
        let least = schemes.into_iter().filter_map(|scheme| scheme.piece_size).min();
        let size = job.facts.size;
        match size != Facts::UNKNOWN_SIZE && least.is_some_and(|least| size / least > MAX_PIECES) {
            true => Err(Fault::File(io::Error::other("it has too many pieces for a manifest"))),
            false => Ok(()),
        }
    }

    fn attempt(&self, reader: &mut dyn Reader, job: &Job, progress: &Progress<'_>) -> Reading {
        let mut sink = job.tap.as_ref().map(|tap| tap.begin(job));
        let shared =
            if sink.is_none() { self.on_all_threads(reader, job, progress) } else { Ok(None) };
        // A hole costs nothing in pieces, but format 1 must hash its zeros, and still hear a signal.
        let step = if self.schemes.check.piece_size.is_some() { u64::MAX } else { STEP };
        let reading = shared.transpose().unwrap_or_else(|| {
            self.tag(job, |take| {
                reader.read(&job.name, &job.facts, job.range.clone(), &mut |chunk| {
                    sink.iter_mut().for_each(|sink| sink.write(chunk));
                    chunk
                        .steps(step)
                        .try_for_each(|part| take(part).and_then(|()| progress(part.size())))
                })
            })
        });
        let confirmed = reading.and_then(|reading| {
            let is_as_recorded = job.expected.is_some() && reading.checked == job.expected;
            if job.fresh || job.facts.size > ONE_READ || !is_as_recorded {
                reader.confirm(&job.facts)?;
            }
            Ok(reading)
        });
        let reading = confirmed.unwrap_or_else(|fault| Reading::failed(job, fault));
        sink.iter_mut().for_each(|sink| sink.inquire(reader));
        sink.into_iter().for_each(|sink| sink.end(&reading));
        reading
    }

    /// Tags the bytes that `feed` hands over.
    pub fn tag(
        &self,
        job: &Job,
        feed: impl FnOnce(&mut Take<'_>) -> Result<(), Fault>,
    ) -> Result<Reading, Fault> {
        let (mut taggings, mut len) = (self.start(job), 0);
        feed(&mut |chunk: Chunk<'_>| {
            len += chunk.size();
            taggings.iter_mut().flatten().for_each(|tagging| match tagging {
                Tagging::Whole(whole) => whole.update(chunk),
                Tagging::Pieces(pieces) => pieces.update(chunk),
            });
            Ok(())
        })?;
        let [checked, fresh] = taggings.map(|tagging| match tagging {
            None => None,
            Some(Tagging::Whole(whole)) => whole.finish(),
            Some(Tagging::Pieces(pieces)) => Some(pieces.finish()),
        });
        let mut reading = Reading { checked, fresh, ..Reading::of(job) };
        if self.hashes_once(job) {
            reading.fresh.clone_from(&reading.checked);
        }
        if job.facts.size == Facts::UNKNOWN_SIZE {
            (reading.facts.size, reading.range.end) = (len, len);
        } else if len != job.range.end - job.range.start {
            return Err(Fault::Changed);
        }
        Ok(reading)
    }

    /// In format 2 a piece has one tag, whichever manifest it is for.
    fn hashes_once(&self, job: &Job) -> bool {
        job.check && job.fresh && self.fresh.is_none() && self.piece_key().is_some()
    }

    fn start<'a>(&'a self, job: &'a Job) -> [Option<Tagging<'a>>; 2] {
        let start = |tagger: &'a Tagger, recorded: Option<&'a Tags>| match tagger {
            Tagger::Whole(key) => Whole::new(key, recorded?).map(Tagging::Whole),
            Tagger::Pieces(key) => {
                Some(Tagging::Pieces(key.start(job.range.end - job.range.start)))
            }
        };
        let fresh = self.fresh.as_ref().unwrap_or(&self.check);
        [
            job.check.then(|| start(&self.check, job.expected.as_ref())).flatten(),
            (job.fresh && !self.hashes_once(job)).then(|| start(fresh, None)).flatten(),
        ]
    }

    /// Format 1 has no pieces to hand out, but most algorithms can share one message themselves.
    fn on_all_threads(
        &self,
        reader: &mut dyn Reader,
        job: &Job,
        progress: &Progress<'_>,
    ) -> Result<Option<Reading>, Fault> {
        if job.facts.size < SHARED || self.piece_key().is_some() || job.fresh {
            return Ok(None);
        }
        let [Some(Tagging::Whole(mut whole)), _] = self.start(job) else { return Ok(None) };
        let Some(file) = reader.share(&job.name, &job.facts)? else { return Ok(None) };
        let pool = whole.stream.is_parallel().then(|| self.helpers.get());
        let Some(pool) = pool.flatten() else { return Ok(None) };
        let streams = std::slice::from_mut(&mut whole.stream);
        pool.install(|| feed_file(streams, file, job.facts.size, progress))?;
        Ok(Some(Reading { checked: whole.finish(), ..Reading::of(job) }))
    }
}

/// Reads the first `len` bytes of `file` on all the threads of the current rayon pool.
pub fn feed_file(
    streams: &mut [Stream<&Key>],
    file: &std::fs::File,
    len: u64,
    progress: &Progress<'_>,
) -> Result<(), Fault> {
    Stream::update_from(streams, len, |offset, buffer| {
        sys::read_exact_at(file, buffer, offset)?;
        progress(buffer.len() as u64)
    })
}
