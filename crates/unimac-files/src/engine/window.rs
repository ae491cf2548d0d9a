//! The reading stage: the paths between the plan and the judge.
//!
//! A large file is cut into spans of whole pieces. The readers take spans and small files strictly
//! in order, so the disk sees one sweep, and one reader makes it exact.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

use super::answer::answer;
use super::crew::{Closing, Crew, Portions};
use super::job::{Answer, Job, Reading};
use super::links::Links;
use super::threads::Threads;
use super::{Engine, Queued};
use crate::error::{Error, ErrorKind};
use crate::model::entry::Kind;
use crate::source::Fault;

/// The window holds this many bytes, and one path more.
const WINDOW: usize = 4 << 20;
/// What a path weighs in the window besides what it has on the heap, and what a span weighs.
const OVERHEAD: usize = 2 << 10;
/// A large file is cut into spans of this many bytes, or of one piece if that is larger.
const SPAN: u64 = 8 << 20;
/// Where a source prefers long reads, spans grow up to this, while the file still has `MANY_SPANS`.
const LONG_SPAN: u64 = 32 << 20;
const MANY_SPANS: u64 = 16;
/// Opening a file costs about as much as reading this many bytes.
const OPENING: u64 = 32 << 10;
/// The pauses before a file that has changed is read again.
const RETRIES: [Duration; 2] = [Duration::ZERO, Duration::from_millis(200)];

struct Slot {
    weight: usize,
    job: Option<Job>,
    /// The bytes that have not been handed out yet, and how many spans are out.
    left: Option<Range<u64>>,
    out: usize,
    reading: Option<Reading>,
}

struct Window<'run, 'scope, 'env> {
    engine: &'env Engine<'env>,
    readers: &'run mut Threads<'scope, 'env>,
    crew: &'env Crew<Job, Answer>,
    threads_left: usize,
    slots: VecDeque<Slot>,
    weight: usize,
    capacity: usize,
    longest_span: u64,
    unsent: Vec<(Job, u64)>,
    unsent_cost: u64,
    answers: VecDeque<Answer>,
    links: Links,
}

/// The items wait here, so that the window itself is compiled only once.
pub fn run<T>(
    engine: &Engine<'_>,
    steps: impl Iterator<Item = Result<Queued<T>, Error>>,
    mut judge: impl FnMut(T, Option<Reading>) -> Result<(), Error>,
) -> Result<(), Error> {
    let items = RefCell::new(VecDeque::new());
    let mut steps = steps.map(|step| {
        let Queued { item, weight, job } = step?;
        items.borrow_mut().push_back(item);
        Ok(Queued { item: (), weight, job })
    });
    read_in_order(engine, &mut steps, &mut |reading| {
        let item = items.borrow_mut().pop_front().expect("each slot has one");
        judge(item, reading)
    })
}

fn read_in_order(
    engine: &Engine<'_>,
    steps: &mut dyn Iterator<Item = Result<Queued<()>, Error>>,
    judge: &mut dyn FnMut(Option<Reading>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (threads, portions, capacity, patience) = match engine.workers {
        None => {
            let portions =
                Portions { shares: 2 * engine.threads + 1, least: 0, most: 2 << 20, low: 768 };
            (engine.threads, portions, WINDOW, Duration::from_millis(1))
        }
        Some(workers) => {
            // Two tasks for each worker, so that one travels while the other is read.
            let threads = (2 * workers.width()).clamp(2, super::MAX_THREADS);
            let (least, most) = workers.task_sizes();
            let portions = Portions { shares: threads, least, most, low: usize::MAX };
            (threads, portions, 16 * WINDOW, Duration::from_millis(100))
        }
    };
    // A run that is killed loses the spans that it has begun, so one that keeps notes has short ones.
    let reads_long = engine.source.abilities().prefers_long_reads && engine.notes.is_none();
    let longest_span = if reads_long { LONG_SPAN } else { SPAN };
    let crew = Crew::new(portions);
    thread::scope(|scope| {
        let mut readers = Threads::new(scope);
        let _closing = Closing(&crew);
        let (slots, weight, unsent, unsent_cost, answers, links) = Default::default();
        let mut window = Window {
            engine,
            readers: &mut readers,
            crew: &crew,
            threads_left: threads,
            slots,
            weight,
            capacity,
            longest_span,
            unsent,
            unsent_cost,
            answers,
            links,
        };
        let (mut sent, mut ending) = (Instant::now(), None);
        loop {
            while let Some(reading) = window.finished()? {
                judge(reading)?;
            }
            if engine.observer.is_cancelled() || crew.is_closed() {
                return Err(Error::cancelled());
            } else if window.unsent_cost >= portions.most || sent.elapsed() >= patience {
                window.exchange(threads)?;
                sent = Instant::now();
            }
            if window.hand_out() {
                continue;
            } else if ending.is_none() && window.has_room() {
                // After an error, what is already under way is still judged.
                match steps.next() {
                    Some(Ok(step)) => window.admit(step),
                    end => ending = Some(end.transpose().map(drop)),
                }
            } else if let Some(ending) = ending.take_if(|_| window.slots.is_empty()) {
                return ending;
            } else {
                window.exchange(threads)?;
                if window.answers.is_empty() && window.slots.front().is_some_and(|s| s.out > 0) {
                    crew.wait(&mut window.answers);
                }
            }
        }
    })
}

/// The spans for reading `len` bytes. Their length is a power of two, as that of a piece is, so
/// that they hold whole pieces.
fn span_len(len: u64, longest: u64) -> u64 {
    1 << (len / MANY_SPANS).clamp(SPAN, longest).ilog2()
}

impl Window<'_, '_, '_> {
    fn has_room(&self) -> bool {
        self.weight < self.capacity && self.slots.back().is_none_or(|last| last.left.is_none())
    }

    fn admit(&mut self, Queued { weight, job, .. }: Queued<()>) {
        let refusal =
            job.as_ref().and_then(|job| Some((job, self.engine.hasher.admit(job).err()?)));
        let reading = refusal.map(|(job, fault)| Reading::failed(job, fault));
        let is_new = |job: &&Job| reading.is_none() && self.links.is_first(job);
        let left = job.as_ref().filter(is_new).map(|job| job.range.clone());
        self.weight += OVERHEAD + weight;
        self.slots.push_back(Slot { weight, job, left, out: 0, reading });
    }

    /// Hands out the next span of the last path, if it has one and there is room.
    fn hand_out(&mut self) -> bool {
        let Some(Slot { job: Some(job), left: left @ Some(_), out, weight, .. }) =
            self.slots.back_mut()
        else {
            return false;
        };
        if *out > 0 && self.weight >= self.capacity + *weight {
            return false;
        }
        let Range { start, end } = left.take().expect("the pattern says so");
        let span = span_len(job.range.end - job.range.start, self.longest_span);
        let span = self.engine.hasher.schemes.grain(job).map_or(u64::MAX, |grain| grain.max(span));
        let cut = start + span.min(end - start);
        *left = Some(cut..end).filter(|rest| !rest.is_empty());
        self.weight += if *out > 0 { OVERHEAD } else { 0 };
        *out += 1;
        let cost = OPENING.saturating_add(cut - start);
        self.unsent_cost = self.unsent_cost.saturating_add(cost);
        self.unsent.push((Job { range: start..cut, ..job.clone() }, cost));
        true
    }

    /// Threads start as they are needed, so a small run has few.
    fn exchange(&mut self, threads: usize) -> Result<(), Error> {
        self.unsent_cost = 0;
        let unserved = self.crew.exchange(&mut self.unsent, &mut self.answers);
        let (engine, crew) = (self.engine, self.crew);
        for _ in 0..unserved.min(self.threads_left) {
            let serve = move || {
                let mut reader = engine.source.reader();
                crew.serve(|jobs| answer(engine, &mut *reader, &jobs, &|| crew.is_closed()));
            };
            match self.readers.start(serve) {
                Ok(()) => self.threads_left -= 1,
                Err(error) if self.threads_left == threads => {
                    return Err(ErrorKind::Io.because(format!("cannot start a thread: {error}")));
                }
                Err(_) => break,
            }
        }
        Ok(())
    }

    /// The first path, if all of it has been read.
    fn finished(&mut self) -> Result<Option<Option<Reading>>, Error> {
        let Some(first) = self.slots.front_mut() else { return Ok(None) };
        while first.out > 0
            && let Some(answer) = self.answers.pop_front()
        {
            first.out -= 1;
            self.weight -= if first.out > 0 { OVERHEAD } else { 0 };
            match &mut first.reading {
                Some(reading) => reading.append(answer?),
                none => *none = Some(answer?),
            }
            first.left.take_if(|_| first.reading.as_ref().is_some_and(Reading::is_spoilt));
        }
        if first.out > 0 || first.left.is_some() {
            return Ok(None);
        }
        let Slot { weight, job, reading, .. } = self.slots.pop_front().expect("it is there");
        self.weight -= OVERHEAD + weight;
        let reading = job.map(|job| self.settle(job, reading)).transpose()?;
        Ok(Some(reading))
    }

    /// Deals with a file's further names, and with a file that has changed since it was listed.
    fn settle(&mut self, mut job: Job, reading: Option<Reading>) -> Answer {
        let engine = self.engine;
        let again = |job: &Job| {
            let jobs = std::slice::from_ref(job);
            answer(engine, &mut *engine.source.reader(), jobs, &|| false).remove(0)
        };
        let mut reading = match reading {
            Some(reading) => self.links.remember(&job, reading),
            None => match self.links.recall(&job) {
                Some(reading) => {
                    engine.observer.progress(job.range.end - job.range.start);
                    reading
                }
                None => again(&job).map(|reading| self.links.remember(&job, reading))?,
            },
        };
        for pause in RETRIES {
            if !matches!(reading.fault, Some(Fault::Changed)) || !engine.source.abilities().seeks {
                break;
            }
            thread::sleep(pause);
            let Ok((Kind::File(facts), _)) = engine.source.describe(&job.name) else { break };
            let end = if job.range.end == job.facts.size { facts.size } else { job.range.end };
            job = Job { range: job.range.start.min(facts.size)..end.min(facts.size), facts, ..job };
            reading = match engine.hasher.admit(&job) {
                Ok(()) => again(&job)?,
                Err(fault) => Reading::failed(&job, fault),
            };
        }
        match reading.fault {
            Some(Fault::Stopped) => Err(Error::cancelled()),
            _ => Ok(reading),
        }
    }
}

#[test]
fn spans_grow_only_while_there_are_many() {
    let mib = |len: u64, longest| span_len(len << 20, longest) >> 20;
    assert_eq!(
        [0, 255, 256, 511, 512, 1 << 30].map(|len| mib(len, LONG_SPAN)),
        [8, 8, 16, 16, 32, 32]
    );
    assert_eq!(mib(1 << 30, SPAN), 8);
}
