//! Uploading. A small file is one request, and nothing waits for its reply.
//!
//! The response to a challenge is worked out as the bytes go by, so the read-back needs no second
//! read on this side. The challenge itself is kept secret until the far side has synced its draft.

use std::collections::VecDeque;
use std::io;

use unimac_files::Name;
use unimac_files::internal::{
    Attributes, Challenge, Chunk, Draft, Facts, Kind, Over, PieceTag, Response, Source, draft_of,
};

use super::link::Pending;
use super::tree::Tree;
use crate::wire::{CHUNK, Change};

/// A challenge covers this many bytes, so that even a slow disk answers soon.
const SPAN: u64 = 32 << 20;
/// From this size on, it is worth a round trip to ask whether an earlier run has left a draft.
const RESUMED: u64 = 4 << 20;
const UNCONFIRMED: usize = 64;

pub struct Upload<'a> {
    tree: &'a Tree,
    name: Name,
    /// How many bytes the far side has, or has been sent.
    offset: u64,
    /// What comes next: so many zeros, and then these bytes.
    zeros: u64,
    bytes: Vec<u8>,
    writes: VecDeque<Pending>,
    /// Whether the far side has it open.
    is_open: bool,
    /// Until the first chunk in which it differs.
    leftover: Option<Leftover>,
    proofs: Proofs,
}

impl<'a> Upload<'a> {
    pub fn new(tree: &'a Tree, name: &Name, size: u64) -> io::Result<Self> {
        tree.uploaded.lock().expect("no holder panics").remove(&draft_of(name));
        let found = (size >= RESUMED).then(|| tree.describe(&draft_of(name)));
        let leftover = match found {
            Some(Ok((Kind::File(facts), _))) => Some(Leftover { facts, span: None }),
            _ => None,
        };
        let (bytes, writes, proofs) = Default::default();
        let name = name.clone();
        Ok(Self {
            tree,
            name,
            offset: 0,
            zeros: 0,
            bytes,
            writes,
            is_open: false,
            leftover,
            proofs,
        })
    }

    fn send(&mut self, close: Option<Attributes>) -> io::Result<()> {
        let (offset, zeros, close) = (self.offset, self.zeros, close.map(Into::into));
        let write = |[name]: [Name; 1]| Change::Write { name, offset, zeros, close };
        self.writes.push_back(self.tree.start([&self.name], &self.bytes, write)?);
        self.is_open = close.is_none();
        self.pass();
        while self.writes.len() > UNCONFIRMED
            || self.writes.front().is_some_and(Pending::is_answered)
        {
            self.writes.pop_front().iter().try_for_each(Pending::done)?;
        }
        Ok(())
    }

    fn pass(&mut self) {
        self.offset += std::mem::take(&mut self.zeros) + self.bytes.len() as u64;
        self.bytes.clear();
    }

    fn add(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(bytes.len().min(CHUNK - self.bytes.len()));
            self.bytes.extend_from_slice(part);
            bytes = rest;
            if self.bytes.len() < CHUNK {
                break;
            }
            let (tree, name, chunk) = (self.tree, &self.name, (self.offset, &self.bytes[..]));
            self.leftover.take_if(|leftover| !leftover.holds(tree, name, chunk));
            match self.leftover {
                Some(_) => self.pass(),
                None => self.send(None)?,
            }
        }
        Ok(())
    }
}

impl Draft for Upload<'_> {
    fn write(&mut self, chunk: Chunk<'_>) -> io::Result<()> {
        self.proofs.update(chunk)?;
        match chunk {
            Chunk::Zeros(len) if self.leftover.is_none() => {
                if !self.bytes.is_empty() {
                    self.send(None)?;
                }
                self.zeros += len;
                Ok(())
            }
            Chunk::Zeros(mut len) => {
                while len > 0 && self.leftover.is_some() {
                    let part = len.min((CHUNK - self.bytes.len()) as u64);
                    Chunk::Zeros(part).slices().try_for_each(|zeros| self.add(zeros))?;
                    len -= part;
                }
                self.zeros += len;
                Ok(())
            }
            Chunk::Data(bytes) => self.add(bytes),
        }
    }

    fn close(mut self: Box<Self>, attributes: Attributes, _: &Over) -> io::Result<Name> {
        let spans = std::mem::take(&mut self.proofs).finish()?;
        self.send(Some(attributes))?;
        let (draft, writes) = (draft_of(&self.name), self.writes.drain(..).collect());
        let uploaded = Uploaded { size: self.offset, writes, spans };
        self.tree.uploaded.lock().expect("no holder panics").insert(draft.clone(), uploaded);
        Ok(draft)
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        if self.is_open {
            let discard = self.tree.start([&self.name], &[], |[name]| Change::Discard(name));
            _ = discard.and_then(|pending| pending.done());
        }
    }
}

/// A draft that an earlier run has left.
struct Leftover {
    facts: Facts,
    /// A challenge, and the far side's tags for the chunks that come next.
    span: Option<(Challenge, VecDeque<PieceTag>)>,
}

impl Leftover {
    /// Whether it has these bytes at this offset. It is asked about each chunk in turn.
    fn holds(&mut self, tree: &Tree, name: &Name, (offset, bytes): (u64, &[u8])) -> bool {
        let end = (self.facts.size - self.facts.size % CHUNK as u64).min(offset + SPAN);
        if offset < end && self.span.as_ref().is_none_or(|(_, tags)| tags.is_empty()) {
            let ask = |challenge| {
                let file = (&draft_of(name), &self.facts);
                Ok((
                    challenge,
                    tree.ask_for_tags(file, offset..end, CHUNK as u64, challenge)()?.into(),
                ))
            };
            self.span = Challenge::draw().and_then(ask).ok();
        }
        self.span.as_mut().is_some_and(|(challenge, tags)| {
            let mut ours = challenge.respond(CHUNK as u64);
            ours.update(Chunk::Data(bytes));
            ours.finish().pop() == tags.pop_front()
        })
    }
}

/// A challenge for each span of a file, and the right response to it.
#[derive(Default)]
struct Proofs {
    spans: Vec<(Challenge, PieceTag)>,
    /// With how many bytes it has had.
    open: Option<(Challenge, Response, u64)>,
}

impl Proofs {
    fn open(&mut self) -> io::Result<&mut (Challenge, Response, u64)> {
        let fresh = || Challenge::draw().map(|challenge| (challenge, challenge.respond(SPAN), 0));
        let open = self.open.take().map_or_else(fresh, Ok)?;
        Ok(self.open.insert(open))
    }

    fn close(&mut self) {
        let closed = self.open.take().map(|(challenge, ours, _)| (challenge, ours.finish()[0]));
        self.spans.extend(closed);
    }

    fn update(&mut self, mut chunk: Chunk<'_>) -> io::Result<()> {
        while chunk.size() > 0 {
            let (_, response, filled) = self.open()?;
            let (part, rest) = chunk.split_at(SPAN - *filled);
            response.update(part);
            *filled += part.size();
            if *filled == SPAN {
                self.close();
            }
            chunk = rest;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<Vec<(Challenge, PieceTag)>> {
        if self.spans.is_empty() {
            self.open()?;
        }
        self.close();
        Ok(self.spans)
    }
}

/// A draft that has been closed on this side.
#[derive(Clone)]
pub struct Uploaded {
    size: u64,
    /// Those whose replies have not been seen yet.
    writes: Vec<Pending>,
    spans: Vec<(Challenge, PieceTag)>,
}

impl Uploaded {
    pub fn landed(&self) -> io::Result<()> {
        self.writes.iter().try_for_each(Pending::done)
    }

    /// Asks now. The result waits for the answers, and says whether all are right.
    pub fn read_back<'a>(
        self,
        tree: &'a Tree,
        draft: &Name,
    ) -> io::Result<impl FnOnce() -> io::Result<bool> + use<'a>> {
        self.landed()?;
        let facts = Facts { size: self.size, ..Facts::default() };
        let starts = (0..).map(|index| index * SPAN);
        let asked = Vec::from_iter(starts.zip(self.spans).map(|(start, (challenge, ours))| {
            let range = start..self.size.min(start + SPAN);
            (tree.ask_for_tags((draft, &facts), range, SPAN, challenge), ours)
        }));
        Ok(move || {
            asked.into_iter().try_fold(true, |all, (theirs, ours)| Ok(all && theirs()? == [ours]))
        })
    }
}
