//! Checking and tagging files on this machine's threads.

use std::fs::File;
use std::io;
use std::num::NonZero;
use std::sync::Mutex;

use unimac::{Algorithm, Key, Mac, Nonce, Stream};

use crate::content::{changed, check_unchanged, feed_file, feed_stream, read_whole};
use crate::error::cause;
use crate::job::{Job, Outcome, Plan};
use crate::manifest::Content;
use crate::walk::{Cursor, Root};
use crate::{Error, ErrorKind, KeyId, MasterKey, Observer, sys};

/// By default there are no more threads than this. Memory is the limit long before.
const USUAL_MAX_THREADS: usize = 32;
const MAX_THREADS: usize = 256;

/// A file of up to this size is read whole and tagged in one call, which needs no stream.
const SMALL_FILE: usize = 64 << 10;

/// Does `work` in a new pool, whose threads have all ended when this returns.
pub fn in_pool<R: Send>(
    threads: Option<NonZero<usize>>,
    work: impl FnOnce() -> R + Send,
) -> Result<R, Error> {
    let cores =
        || std::thread::available_parallelism().map_or(1, NonZero::get).min(USUAL_MAX_THREADS);
    let threads = threads.map_or_else(cores, NonZero::get).min(sys::max_threads()).min(MAX_THREADS);
    let mut handles = Vec::new();
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).spawn_handler(|worker| {
        handles.push(std::thread::Builder::new().spawn(|| worker.run())?);
        Ok(())
    });
    let result = builder.build().map(|pool| pool.install(work));
    handles.into_iter().for_each(|handle| _ = handle.join());
    result
        .map_err(|error| ErrorKind::Io.because(format!("cannot start {threads} threads: {error}")))
}

pub struct LocalReader<'a> {
    root: &'a Root,
    check: Key,
    tag: Key,
    observer: &'a dyn Observer,
}

impl<'a> LocalReader<'a> {
    pub fn new(
        root: &'a Root,
        keys: &[&MasterKey],
        plan: Plan,
        observer: &'a dyn Observer,
    ) -> Result<Self, Error> {
        let expand = |(id, algorithm): (KeyId, Algorithm)| {
            let missing = || {
                ErrorKind::WrongKey
                    .because(format!("the run needs key {id}, and this is another key"))
            };
            keys.iter().find(|key| key.id() == id).ok_or_else(missing)?.content_key(algorithm)
        };
        Ok(Self { root, check: expand(plan.check)?, tag: expand(plan.tag)?, observer })
    }

    /// Threads take files in order, a few at a time. One that runs out helps with a large file.
    pub fn read_all(&self, jobs: &[Job]) -> Vec<Outcome> {
        let threads = rayon::current_num_threads().min(jobs.len());
        let mut outcomes = vec![Outcome::Unreadable(String::new()); jobs.len()];
        let queue = Mutex::new((jobs, &mut outcomes[..]));
        let take = || {
            let (jobs, outcomes) = &mut *queue.lock().unwrap();
            let count = (jobs.len() / (16 * threads)).clamp(1, 32);
            Some(jobs.split_off(..count)?.iter().zip(outcomes.split_off_mut(..count)?))
        };
        let work = || {
            let mut scratch = Scratch { cursor: None, buffer: vec![0; SMALL_FILE] };
            for (job, outcome) in
                std::iter::from_fn(take).flatten().take_while(|_| !self.observer.is_cancelled())
            {
                *outcome = self
                    .read(&mut scratch, job)
                    .unwrap_or_else(|error| Outcome::Unreadable(cause(&error)));
            }
        };
        rayon::scope(|scope| (0..threads).for_each(|_| scope.spawn(|_| work())));
        outcomes
    }

    fn read(&self, scratch: &mut Scratch<'a>, job: &Job) -> io::Result<Outcome> {
        let file = match self.root {
            Root::Tree(root, _) => {
                scratch.cursor.get_or_insert_with(|| Cursor::new(root)).open_file(&job.name)?
            }
            Root::File(path) => sys::open_untrusted(path)?,
            Root::Stream => {
                return self.in_pieces(job, |streams| {
                    feed_stream(streams, io::stdin().lock(), self.observer)
                });
            }
        };
        self.read_file(&file, &mut scratch.buffer, job)
    }

    fn read_file(&self, file: &File, buffer: &mut [u8], job: &Job) -> io::Result<Outcome> {
        let metadata = file.metadata()?;
        let size = metadata.len();
        if !metadata.is_file() {
            return Err(changed());
        } else if !job.tag && job.check.as_ref().is_none_or(|sealed| sealed.size != size) {
            return Ok(Outcome::Read { matches: false, fresh: None });
        }
        let outcome = if size <= buffer.len() as u64 {
            let bytes = &mut buffer[..size as usize];
            read_whole(file, bytes, self.observer)?;
            self.at_once(job, bytes)?
        } else {
            self.in_pieces(job, |streams| {
                feed_file(streams, file, size, self.observer).map(|()| size)
            })?
        };
        // One small read that gave the sealed bytes needs no second look, which saves a system call.
        if size > 16 << 10 || outcome != (Outcome::Read { matches: true, fresh: None }) {
            check_unchanged(file, &metadata)?;
        }
        Ok(outcome)
    }

    /// A tag under the sealed nonce is only ever compared. What is stored has a nonce of its own.
    fn fresh_nonce(&self, job: &Job) -> io::Result<Option<Nonce>> {
        let nonce = job.tag.then(|| Nonce::random(self.tag.algorithm().nonce_len()));
        nonce.transpose().map_err(io::Error::other)
    }

    fn at_once(&self, job: &Job, bytes: &[u8]) -> io::Result<Outcome> {
        let size = bytes.len() as u64;
        let matches = (job.check.as_ref()).is_some_and(|old| {
            old.size == size && self.check.verify(&old.nonce, bytes, &old.tag).is_ok()
        });
        let tag = |nonce: Nonce| Ok(Content::new(size, &nonce, &self.tag.tag(&nonce, bytes)?));
        let fresh = self.fresh_nonce(job)?.map(tag).transpose();
        Ok(Outcome::Read { matches, fresh: fresh.map_err(io::Error::other::<unimac::Error>)? })
    }

    /// `feed` gives the streams the bytes, and returns their number.
    fn in_pieces(
        &self,
        job: &Job,
        feed: impl FnOnce(&mut [Stream<&Key>]) -> io::Result<u64>,
    ) -> io::Result<Outcome> {
        let nonce = self.fresh_nonce(job)?;
        let starts = [
            job.check.as_ref().map(|old| self.check.start(&old.nonce)),
            nonce.map(|new| self.tag.start(&new)),
        ];
        let streams: Result<Vec<_>, _> = starts.into_iter().flatten().collect();
        let mut streams = streams.map_err(io::Error::other)?;
        let size = feed(&mut streams)?;

        let mut streams = streams.into_iter();
        let matches = (job.check.iter().zip(&mut streams))
            .any(|(old, s)| s.verify(&old.tag).is_ok() && old.size == size);
        let fresh = nonce.zip(streams.next());
        let fresh = fresh.map(|(nonce, stream)| Content::new(size, &nonce, &stream.finish()));
        Ok(Outcome::Read { matches, fresh })
    }
}

/// What a thread keeps from one file to the next.
struct Scratch<'a> {
    cursor: Option<Cursor<'a>>,
    buffer: Vec<u8>,
}
