//! One connection, which any number of threads ask through without waiting for each other.
//!
//! Only two threads of its own touch the pipes. So a server that stops reading, or stops answering,
//! holds nobody up for longer than the link's patience.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use unimac_files::internal::Trouble;

use super::ssh::Ssh;
use crate::wire::{self, Frame, Header, LONGEST_REPLY, Question, Reply, Request, VERSION};

/// Senders wait while this many bytes have not been written.
const OUTBOX: usize = 1 << 20;

pub struct Pipes {
    pub input: Box<dyn Read + Send>,
    pub output: Box<dyn Write + Send>,
    pub ssh: Option<Ssh>,
    /// How long to wait for the next reply.
    pub patience: Duration,
}

/// The connection ends when this is dropped.
pub struct Link(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    has_output: Condvar,
    has_room: Condvar,
    ssh: Option<Ssh>,
    patience: Duration,
}

struct State {
    outbox: Vec<u8>,
    next: u32,
    /// With the most bytes that each reply may have.
    unanswered: HashMap<u32, (Arc<Slot>, usize)>,
    /// Since when the server has owed a reply and given none.
    silent_since: Instant,
    /// Why the link is of no more use.
    broken: Option<String>,
    is_closed: bool,
}

#[derive(Default)]
struct Slot {
    frame: OnceLock<Frame<Reply>>,
    is_settled: Condvar,
}

/// A request that has been sent.
#[derive(Clone)]
pub struct Pending(Arc<Slot>, Arc<Shared>);

impl Link {
    /// Requests may be sent at once, before the server has greeted.
    pub fn new(Pipes { input, output, ssh, patience }: Pipes) -> io::Result<Self> {
        let state = Mutex::new(State {
            outbox: wire::greeting(),
            next: 0,
            unanswered: HashMap::new(),
            silent_since: Instant::now(),
            broken: None,
            is_closed: false,
        });
        let (has_output, has_room) = Default::default();
        let link = Self(Arc::new(Shared { state, has_output, has_room, ssh, patience }));
        let (writing, reading) = (link.0.clone(), link.0.clone());
        thread::Builder::new().spawn(move || writing.write_all(output))?;
        thread::Builder::new().spawn(move || {
            let why = reading.read_all(BufReader::with_capacity(64 << 10, input));
            reading.fail(why);
        })?;
        Ok(link)
    }

    pub fn is_broken(&self) -> bool {
        self.0.lock().broken.is_some()
    }

    pub fn send(&self, request: &Request, payload: &[u8]) -> Pending {
        let (shared, slot) = (&self.0, Arc::<Slot>::default());
        let mut state = shared.wait(&shared.has_room, |state| state.outbox.len() < OUTBOX);
        if state.broken.is_none() {
            if state.unanswered.is_empty() {
                state.silent_since = Instant::now();
            }
            let number = state.next;
            state.next = number.wrapping_add(1);
            state.unanswered.insert(number, (slot.clone(), LONGEST_REPLY + payload_for(request)));
            if state.outbox.is_empty() {
                shared.has_output.notify_one();
            }
            wire::append_frame(&mut state.outbox, number, request, payload);
        }
        Pending(slot, shared.clone())
    }

    /// Ends the connection, because a reply makes no sense.
    pub fn nonsense(&self) -> io::Error {
        self.0.fail(broke("a reply does not fit its request"));
        self.0.error()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.0.lock().is_closed = true;
        self.0.has_output.notify_one();
    }
}

/// The longest payload that a reply to `request` may have.
fn payload_for(request: &Request) -> usize {
    match request {
        Request::Ask(_, Question::List { most, .. }) => *most as usize,
        Request::Ask(_, Question::Read(span)) => span.len as usize,
        Request::Ask(_, Question::Challenge { span, piece_size, .. }) => {
            16 * span.len.div_ceil(*piece_size).max(1) as usize
        }
        // The name of the place comes back, perhaps with every byte escaped.
        Request::Open(path) => 4 * path.len(),
        _ => 0,
    }
}

fn broke(how: &str) -> String {
    format!("the server broke the protocol: {how}")
}

impl Pending {
    pub fn is_answered(&self) -> bool {
        self.0.frame.get().is_some()
    }

    /// The reply, be it a failure or not.
    pub fn frame(&self) -> io::Result<&Frame<Reply>> {
        if !self.is_answered() {
            drop(self.1.wait(&self.0.is_settled, |_| self.is_answered()));
        }
        self.0.frame.get().ok_or_else(|| self.1.error())
    }

    /// The reply and its payload, unless it is a failure.
    pub fn reply(&self) -> io::Result<(&Reply, &[u8])> {
        let frame = self.frame()?;
        match &frame.message {
            Reply::Failed(failure) => Err(failure.into()),
            reply => Ok((reply, frame.payload())),
        }
    }

    pub fn done(&self) -> io::Result<()> {
        if *self.reply()?.0 == Reply::Done {
            return Ok(());
        }
        self.1.fail(broke("a reply does not fit its request"));
        Err(self.1.error())
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    fn error(&self) -> io::Error {
        Trouble::Away.error(self.lock().broken.clone().unwrap_or_default())
    }

    /// Until `is_ready`, or until the link is broken, which it is if the server stays silent.
    fn wait(&self, signal: &Condvar, is_ready: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let mut state = self.lock();
        while !is_ready(&state) && state.broken.is_none() {
            let Some(left) = self.patience.checked_sub(state.silent_since.elapsed()) else {
                drop(state);
                let seconds = self.patience.as_secs_f64();
                self.fail(format!(
                    "the server has not answered for {seconds} s (UNIMAC_SSH_TIMEOUT)"
                ));
                return self.lock();
            };
            state = signal.wait_timeout(state, left).expect("no holder panics").0;
        }
        state
    }

    fn fail(&self, why: String) {
        let mut state = self.lock();
        state.broken.get_or_insert(why);
        state.outbox.clear();
        // Before anyone hears of it, or this process might end first and leave `ssh` behind.
        self.ssh.iter().for_each(|ssh| _ = ssh.end(Duration::ZERO));
        state.unanswered.drain().for_each(|(_, (slot, _))| slot.is_settled.notify_all());
        self.has_room.notify_all();
        self.has_output.notify_one();
    }

    fn write_all(&self, mut output: Box<dyn Write + Send>) {
        let mut bytes = Vec::new();
        loop {
            let is_idle =
                |it: &mut State| it.outbox.is_empty() && it.broken.is_none() && !it.is_closed;
            let mut state =
                self.has_output.wait_while(self.lock(), is_idle).expect("no holder panics");
            if state.outbox.is_empty() {
                break;
            }
            bytes.clear();
            std::mem::swap(&mut bytes, &mut state.outbox);
            drop(state);
            self.has_room.notify_all();
            // The other pipe ends too, and the thread that reads it finds out why.
            _ = output.write_all(&bytes).and_then(|()| output.flush());
        }
        drop(output);
        self.ssh.iter().for_each(|ssh| _ = ssh.end(Duration::from_secs(10)));
    }

    /// Returns why it has stopped.
    fn read_all(&self, mut input: impl io::BufRead) -> String {
        let ended = |has_greeted| match &self.ssh {
            Some(ssh) => ssh.explain(has_greeted),
            None => "the connection was lost".into(),
        };
        match wire::read_greeting(&mut input) {
            Ok(Ok(VERSION)) => {}
            Ok(Ok(other)) => {
                let older = if other < VERSION { "there" } else { "here" };
                return format!(
                    "the server has protocol {other}, and not {VERSION}; install a newer unimac {older}"
                );
            }
            Ok(Err(text)) => {
                return format!(
                    "the far side said \"{text}\" before unimac could; its shell's start-up files must print nothing"
                );
            }
            Err(_) => return ended(false),
        }
        loop {
            match self.receive(&mut input) {
                Ok(Ok(())) => {}
                Ok(Err(how)) => return broke(how),
                Err(_) => return ended(true),
            }
        }
    }

    fn receive(&self, input: &mut impl Read) -> io::Result<Result<(), &'static str>> {
        let header = Header::read(input)?;
        match self.lock().unanswered.get(&header.number) {
            None => return Ok(Err("it answered what was not asked")),
            Some(&(_, most)) if header.len > most => return Ok(Err("a reply is too long")),
            Some(_) => {}
        }
        let Some(frame) = header.read_rest(input)? else { return Ok(Err("a reply is malformed")) };
        let mut state = self.lock();
        state.silent_since = Instant::now();
        if let Some((slot, _)) = state.unanswered.remove(&header.number) {
            _ = slot.frame.set(frame);
            drop(state);
            slot.is_settled.notify_all();
        }
        Ok(Ok(()))
    }
}
