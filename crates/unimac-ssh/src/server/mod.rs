//! `unimac serve`. It makes changes in the order in which they come, and answers questions on other
//! threads, so that a slow read or a sync holds up nothing else.

mod answers;
mod changes;
mod guard;
mod paths;

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};

use answers::{Answerer, Asked};
use changes::Changes;
use guard::Guard;
use paths::Bases;

use crate::wire::{self, Base, Header, LONGEST_REQUEST, Question, Reply, Request, VERSION};

/// The questions that may wait for a thread, in each of the two queues.
const QUEUE: usize = 512;
/// So many challenges about small files are read together, and answered in one write.
const BATCH: usize = 64;
const SMALL: u64 = 64 << 10;
const LISTERS: usize = 4;
const MOST_READERS: usize = 8;

/// How to [`serve`]. The default lets the client do all that this user may.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ServeOptions {
    /// Keep the client inside this folder.
    pub root: Option<PathBuf>,
    /// Let it add and set aside, but destroy nothing. It needs `root`.
    pub append_only: bool,
}

/// Answers the requests on `input` until it ends. A client that breaks the protocol is an error.
pub fn serve(
    input: impl Read,
    output: impl Write + Send,
    options: &ServeOptions,
) -> io::Result<()> {
    if options.append_only && options.root.is_none() {
        return Err(io::Error::other("append-only protects nothing without a root"));
    }
    let bases = Bases::new(options.root.as_deref())?;
    let output = Output { pipe: Mutex::new((output, wire::greeting())), is_over: false.into() };
    let mut input = BufReader::with_capacity(64 << 10, Flushing { input, output: &output });
    let result = thread::scope(|scope| {
        let guard = Guard { is_confined: options.root.is_some(), appends: options.append_only };
        let server = Server { scope, bases: &bases, output: &output, guard, queues: [None, None] };
        server.run(&mut input)
    });
    match result.and(output.flush()) {
        Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe) => {
            Ok(())
        }
        result => result,
    }
}

struct Output<W> {
    /// With the replies that have not been written yet.
    pipe: Mutex<(W, Vec<u8>)>,
    /// Nobody waits for answers any more.
    is_over: AtomicBool,
}

impl<W: Write> Output<W> {
    fn add(&self, number: u32, reply: &Reply, payload: &[u8]) {
        let unsent = &mut self.pipe.lock().expect("no holder panics").1;
        wire::append_frame(unsent, number, reply, payload);
    }

    fn flush(&self) -> io::Result<()> {
        let (pipe, unsent) = &mut *self.pipe.lock().expect("no holder panics");
        let written = pipe.write_all(unsent).and_then(|()| pipe.flush());
        unsent.clear();
        unsent.shrink_to(LONGEST_REQUEST);
        written.inspect_err(|_| self.is_over.store(true, Relaxed))
    }
}

/// Replies to changes go out together, whenever the requests in hand have run out.
struct Flushing<'a, R, W> {
    input: R,
    output: &'a Output<W>,
}

impl<R: Read, W: Write> Read for Flushing<'_, R, W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.output.flush().and_then(|()| self.input.read(buffer))
    }
}

struct Server<'scope, 'env, W> {
    scope: &'scope Scope<'scope, 'env>,
    bases: &'env Bases,
    output: &'env Output<W>,
    guard: Guard,
    /// For questions that read no content, and for those that do.
    queues: [Option<SyncSender<Asked>>; 2],
}

impl<W: Write + Send> Server<'_, '_, W> {
    fn run(mut self, input: &mut impl io::BufRead) -> io::Result<()> {
        let refuse = |why: String| Err(io::Error::other(why));
        match wire::read_greeting(input)? {
            Ok(VERSION) => {}
            Ok(other) => return refuse(format!("the client has protocol {other}, not {VERSION}")),
            Err(_) => return refuse("this is for a client that was given an ssh:// place".into()),
        }
        let mut changes = Changes::new(self.guard);
        loop {
            let header = Header::read(input)?;
            if header.len > LONGEST_REQUEST {
                return refuse(format!("a request may not have {} bytes", header.len));
            }
            let Some(frame) = header.read_rest::<Request>(input)? else {
                return refuse("a request is malformed, or has a name that leaves its tree".into());
            };
            let result = match &frame.message {
                Request::Open(path) => self.bases.open(path),
                Request::Change(base, change) => (self.bases.get(*base))
                    .and_then(|store| changes.make((*base, store), change, frame.payload())),
                Request::Ask(base, question) => {
                    match self.hand_on(header.number, *base, question) {
                        Ok(()) => continue,
                        Err(error) => Err(error),
                    }
                }
            };
            let reply = result.unwrap_or_else(|error| Reply::Failed(error.into()));
            self.output.add(header.number, &reply, &[]);
        }
    }

    fn hand_on(&mut self, number: u32, base: Base, question: &Question) -> io::Result<()> {
        let reads = matches!(question, Question::Read(_) | Question::Challenge { .. });
        let store = self.bases.get(base)?;
        let queue = match self.queues[usize::from(reads)].take() {
            Some(queue) => queue,
            // A disk that spins gets one reader, and so one sweep.
            None if reads => self.start(store.abilities().readers.min(MOST_READERS))?,
            None => self.start(LISTERS)?,
        };
        let queue = self.queues[usize::from(reads)].insert(queue);
        queue.send(Asked { number, base, question: question.clone() }).map_err(io::Error::other)
    }

    fn start(&self, threads: usize) -> io::Result<SyncSender<Asked>> {
        let (sender, receiver) = sync_channel(QUEUE);
        let receiver = Arc::new(Mutex::new(receiver));
        let Self { bases, output, guard, .. } = *self;
        for _ in 0..threads {
            let receiver = receiver.clone();
            let work = move || answer_all(&receiver, Answerer::new(bases, guard), output);
            thread::Builder::new().spawn_scoped(self.scope, work)?;
        }
        Ok(sender)
    }
}

/// Waits for a question, and takes those behind it too while each is quickly answered.
fn next_batch(queue: &Mutex<Receiver<Asked>>) -> Option<Vec<Asked>> {
    let is_quick = |asked: &Asked| matches!(&asked.question, Question::Challenge { span, .. } if span.size < SMALL);
    let queue = queue.lock().expect("no holder panics");
    let mut batch = vec![queue.recv().ok()?];
    while batch.len() < BATCH
        && batch.last().is_some_and(is_quick)
        && let Ok(next) = queue.try_recv()
    {
        batch.push(next);
    }
    Some(batch)
}

fn answer_all(queue: &Mutex<Receiver<Asked>>, mut answerer: Answerer<'_>, to: &Output<impl Write>) {
    while let Some(batch) = next_batch(queue) {
        if !to.is_over.load(Relaxed) {
            answerer.answer_all(&batch, |number, reply, payload| to.add(number, reply, payload));
            // The thread that reads the requests meets the same error.
            _ = to.flush();
        }
    }
}
