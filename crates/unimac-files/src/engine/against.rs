//! Reading a far place by reading a near one.
//!
//! Where a [challenge](crate::key::challenge) shows that a far piece has the bytes of the near piece
//! of the same name, it has that piece's tag, be the tag right or wrong. Any other piece is
//! downloaded, unless the near one is known to be right, and so the far one wrong.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Hasher;
use super::job::{Job, Reading, Schemes};
use super::judge::cause;
use super::merge::Pair;
use super::noticed::{Bad, Badness, MOST_BAD};
use super::remote::Workers;
use super::report::Observer;
use crate::key::challenge::Challenge;
use crate::model::entry::{Content, Facts, Kind, PieceTag, Tags, piece_bytes};
use crate::model::finding::Cause;
use crate::model::name::Name;
use crate::model::trouble::Trouble;
use crate::source::far::{Awaited, Far};
use crate::source::{Fault, Reader, Source};

/// The questions about this many bytes go out together, so that one round trip serves them all.
pub const BATCH: u64 = 64 << 20;

pub struct Against<'a> {
    place: &'a dyn Source,
    far: &'a dyn Far,
    near: &'a dyn Source,
    hasher: &'a Hasher,
    piece_size: u64,
    observer: &'a dyn Observer,
    pub batch: u64,
    /// The lines of the files that are being read, and how many of their bytes are still due.
    lines: Mutex<HashMap<Name, (Content, u64)>>,
    /// The near files that have their recorded size and time, and other bytes.
    damaged: Mutex<BTreeMap<Name, Bad>>,
    /// The near bytes that were as recorded.
    good: AtomicU64,
    downloaded: AtomicU64,
}

/// What a run has learnt of the near place.
pub struct NearFindings {
    pub damaged: BTreeMap<Name, Bad>,
    pub good: u64,
    pub downloaded: u64,
}

/// A question that is on its way, and the near file that is to answer it too.
struct Asked<'a> {
    near: Facts,
    challenge: Challenge,
    theirs: Awaited<'a>,
}

/// The near side's part, with one item for each piece.
struct Ours {
    tags: Vec<PieceTag>,
    response: Vec<PieceTag>,
}

impl<'a> Against<'a> {
    /// `None` unless `place` takes challenges, and the run has one scheme, of format 2.
    pub fn new(
        place: &'a dyn Source,
        near: &'a dyn Source,
        hasher: &'a Hasher,
        observer: &'a dyn Observer,
    ) -> Option<Self> {
        let Schemes { check, fresh } = hasher.schemes;
        let (far, piece_size) = place.far().zip(check.piece_size).filter(|_| check == fresh)?;
        let (lines, damaged, good, downloaded) = Default::default();
        let batch = BATCH;
        Some(Self {
            place,
            far,
            near,
            hasher,
            piece_size,
            observer,
            batch,
            lines,
            damaged,
            good,
            downloaded,
        })
    }

    /// Hears what is recorded of a file that `job` is about to read.
    pub fn expect(&self, pair: &Pair, job: &Job) {
        if let Some(content) = pair.content().filter(|content| content.size == job.facts.size) {
            let mut lines = self.lines.lock().expect("no holder panics");
            let line = lines.entry(job.name.clone()).or_insert_with(|| (content.clone(), 0));
            line.1 += job.range.end - job.range.start;
        }
    }

    pub fn finish(self) -> NearFindings {
        NearFindings {
            damaged: self.damaged.into_inner().expect("no holder panics"),
            good: self.good.into_inner(),
            downloaded: self.downloaded.into_inner(),
        }
    }

    /// What is recorded of the file, with the tags of this job's pieces alone.
    fn line_for(&self, job: &Job) -> Option<Content> {
        let mut lines = self.lines.lock().expect("no holder panics");
        let (content, due) = lines.get_mut(&job.name)?;
        let (first, end) =
            (job.range.start / self.piece_size, job.range.end.div_ceil(self.piece_size).max(1));
        let tags = content.tags.pieces().get(first as usize..end as usize);
        let (size, time) = (content.size, content.time);
        let line = tags.map(|tags| Content { size, time, tags: Tags::Pieces(tags.into()) });
        *due = due.saturating_sub(job.range.end - job.range.start);
        if *due == 0 {
            lines.remove(&job.name);
        }
        line.filter(|line| line.size == job.facts.size)
    }

    /// `None` if there is no near file of that name and size.
    fn ask(&self, job: &Job) -> io::Result<Option<Asked<'a>>> {
        let Ok((Kind::File(near), _)) = self.near.describe(&job.name) else { return Ok(None) };
        if near.size != job.facts.size {
            return Ok(None);
        }
        let (challenge, file) = (Challenge::draw()?, (&job.name, &job.facts));
        let theirs = self.far.challenge(file, job.range.clone(), self.piece_size, challenge);
        Ok(Some(Asked { near, challenge, theirs }))
    }

    fn go_on(&self) -> Result<(), Fault> {
        if self.observer.is_cancelled() { Err(Fault::Stopped) } else { Ok(()) }
    }

    /// One read gives both the manifest's tags and the response.
    fn read_near(&self, reader: &mut dyn Reader, job: &Job, asked: &Asked<'_>) -> Option<Ours> {
        let mut response = asked.challenge.respond(self.piece_size);
        let mut tags = self.hasher.piece_key()?.start(job.range.end - job.range.start);
        let read = reader.read(&job.name, &asked.near, job.range.clone(), &mut |chunk| {
            response.update(chunk);
            tags.update(chunk);
            self.go_on()
        });
        if let Err(Fault::Bytes(error)) = &read
            && Trouble::of(error) == Trouble::Broken
        {
            self.note_damage(&job.name, job.range.start);
        }
        read.and_then(|()| reader.confirm(&asked.near)).ok()?;
        Some(Ours { tags: tags.finish().pieces().into(), response: response.finish() })
    }

    fn note_damage(&self, name: &Name, offset: u64) {
        let mut damaged = self.damaged.lock().expect("no holder panics");
        let bad = Bad { what: Badness::Damaged, offsets: [offset].into() };
        if damaged.len() < MOST_BAD {
            damaged.entry(name.clone()).or_insert_with(|| bad.clone()).add(bad);
        }
    }

    /// The bytes of a job's piece number `index`.
    fn bytes_of(&self, job: &Job, index: usize) -> Range<u64> {
        let piece = job.range.start / self.piece_size + index as u64;
        piece_bytes(piece..piece + 1, job.range.end, self.piece_size)
    }

    fn download(&self, reader: &mut dyn Reader, job: &Job) -> Reading {
        if let Err(fault) = self.go_on() {
            return Reading::failed(job, fault);
        }
        self.hasher.read(reader, job, &|bytes| {
            self.downloaded.fetch_add(bytes, Relaxed);
            self.go_on()
        })
    }

    /// Whether each near piece is as recorded.
    fn judge_near(
        &self,
        job: &Job,
        near: &Facts,
        line: Option<&Content>,
        ours: &Ours,
    ) -> Vec<bool> {
        let judge = |(index, tag)| {
            let Some(line) = line else { return false };
            let (bytes, is_right) =
                (self.bytes_of(job, index), line.tags.pieces().get(index) == Some(tag));
            if is_right {
                self.good.fetch_add(bytes.end - bytes.start, Relaxed);
            } else if cause(line, near) == Some(Cause::Damaged) {
                self.note_damage(&job.name, bytes.start);
            }
            is_right
        };
        ours.tags.iter().enumerate().map(judge).collect()
    }

    fn conclude(
        &self,
        reader: &mut dyn Reader,
        job: &Job,
        answers: Option<(Asked<'_>, Ours)>,
    ) -> io::Result<Reading> {
        let line = self.line_for(job);
        let Some((asked, ours)) = answers else { return Ok(self.download(reader, job)) };
        let is_right = self.judge_near(job, &asked.near, line.as_ref(), &ours);
        let theirs = match (asked.theirs)() {
            Ok(theirs) => theirs,
            Err(error) if Trouble::of(&error) == Trouble::Away => return Err(error),
            // A download finds out which pieces cannot be read, or that the file has changed.
            Err(_) => return Ok(self.download(reader, job)),
        };
        let pieces = theirs.into_iter().enumerate().map(|(index, theirs)| {
            let job = Job { range: self.bytes_of(job, index), ..job.clone() };
            let tag = match theirs == ours.response[index] {
                true => ours.tags[index],
                // Its real tag is not known, only that it is another. The far side must not choose it.
                false if is_right[index] && !job.fresh => ours.tags[index].map(|byte| !byte),
                false => return self.download(reader, &job),
            };
            let tags = |is_wanted: bool| is_wanted.then(|| Tags::Pieces([tag].into()));
            Reading { checked: tags(job.check), fresh: tags(job.fresh), ..Reading::of(&job) }
        });
        let joined = pieces.reduce(|mut all, next| {
            all.append(next);
            all
        });
        Ok(joined.expect("there is always a piece"))
    }
}

impl Workers for Against<'_> {
    fn width(&self) -> usize {
        self.near.abilities().readers.min(4)
    }

    fn task_sizes(&self) -> (u64, u64) {
        (self.batch / 2, self.batch)
    }

    fn read(
        &self,
        _: Schemes,
        jobs: &[Job],
    ) -> Result<Vec<Reading>, Box<dyn std::error::Error + Send + Sync>> {
        let (mut near, mut far) = (self.near.reader(), self.place.reader());
        let asked = jobs.iter().map(|job| self.ask(job)).collect::<io::Result<Vec<_>>>()?;
        let answers = Vec::from_iter(jobs.iter().zip(asked).map(|(job, asked)| {
            let ours = self.read_near(&mut *near, job, asked.as_ref()?);
            asked.zip(ours)
        }));
        let conclude = |(job, answers)| self.conclude(&mut *far, job, answers);
        Ok(jobs.iter().zip(answers).map(conclude).collect::<io::Result<_>>()?)
    }
}
