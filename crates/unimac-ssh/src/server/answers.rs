//! Answering questions, none of which changes anything.

use std::io;

use unimac_files::Name;
use unimac_files::internal::{Chunk, Facts, Fault, Kind, Reader, Take, Target};

use super::guard::Guard;
use super::paths::Bases;
use crate::wire::{
    self, Base, CHUNK, Child, ENTRY, Failure, LONGEST_CHALLENGE, LONGEST_LISTING, MOST_PIECES,
    Question, Reply, Span,
};

pub struct Asked {
    pub number: u32,
    pub base: Base,
    pub question: Question,
}

impl Asked {
    fn span(&self) -> Option<&Span> {
        match &self.question {
            Question::Read(span) | Question::Challenge { span, .. } => Some(span),
            _ => None,
        }
    }
}

/// One thread's tools.
pub struct Answerer<'a> {
    bases: &'a Bases,
    guard: Guard,
    reader: Option<(Base, Box<dyn Reader + 'a>)>,
}

impl<'a> Answerer<'a> {
    pub fn new(bases: &'a Bases, guard: Guard) -> Self {
        Self { bases, guard, reader: None }
    }

    /// The files are described first, so that small ones can be read together.
    pub fn answer_all(&mut self, batch: &[Asked], mut send: impl FnMut(u32, &Reply, &[u8])) {
        let describe = |asked: &Asked| Some(self.file_of(asked.base, asked.span()?));
        let (files, mut payload) = (Vec::from_iter(batch.iter().map(describe)), Vec::new());
        for (index, (asked, file)) in batch.iter().zip(&files).enumerate() {
            let rest =
                batch.iter().zip(&files).skip(index).take_while(|it| it.0.base == asked.base);
            let mut rest = rest
                .filter_map(|(it, file)| Some((&it.span()?.name, file.as_ref()?.as_ref().ok()?)));
            if let Some(Ok(_)) = file
                && let Ok(reader) = self.reader(asked.base)
            {
                reader.foresee(&mut rest);
            }
            payload.clear();
            match self.answer(asked, file.clone(), &mut payload) {
                Ok(reply) => send(asked.number, &reply, &payload),
                Err(failure) => send(asked.number, &Reply::Failed(failure), &[]),
            }
        }
    }

    fn answer(
        &mut self,
        &Asked { base, ref question, .. }: &Asked,
        file: Option<Result<Facts, Failure>>,
        payload: &mut Vec<u8>,
    ) -> Result<Reply, Failure> {
        let file = || file.expect("a question with a span has one");
        let store = self.bases.get(base)?;
        let bytes = || Reply::Bytes { is_cached: store.abilities().cache_caveat.is_some() };
        Ok(match question {
            Question::Describe(name) => Reply::Entry(store.describe(name)?.into()),
            Question::List { folder, most } => {
                self.list(store, folder, LONGEST_LISTING.min(*most) as usize, payload)?
            }
            Question::Read(span) => {
                demand(span.len <= CHUNK as u64)?;
                let mut has_data = false;
                self.read(base, span, &file()?, &mut |chunk| {
                    has_data |= matches!(chunk, Chunk::Data(_));
                    chunk.slices().for_each(|bytes| payload.extend_from_slice(bytes));
                    Ok(())
                })?;
                if has_data {
                    return Ok(bytes());
                }
                payload.clear();
                Reply::Hole
            }
            &Question::Challenge { ref span, piece_size, challenge } => {
                demand(piece_size > 0 && span.len <= LONGEST_CHALLENGE)?;
                demand(span.len.div_ceil(piece_size) <= MOST_PIECES)?;
                let mut response = challenge.respond(piece_size);
                self.read(base, span, &file()?, &mut |chunk| {
                    response.update(chunk);
                    Ok(())
                })?;
                payload.extend(response.finish().as_flattened());
                bytes()
            }
            Question::Birthmark(folder) => Reply::Birthmark(store.birthmark(folder)),
            Question::Space => Reply::Space { room: store.room(), lost_times: store.lost_times() },
            Question::Sync => store.sync().map(|()| Reply::Done)?,
        })
    }

    fn list(
        &self,
        store: &dyn Target,
        folder: &Name,
        most: usize,
        payload: &mut Vec<u8>,
    ) -> io::Result<Reply> {
        let children = store.list(folder)?.into_iter();
        let shown = children.filter(|(name, _)| !self.guard.hides(folder, name));
        for (count, (name, found)) in shown.enumerate() {
            let child: Child = (name.into(), found.map(Into::into).map_err(Into::into));
            wire::append(payload, &child);
            if payload.len() > most || count >= most / ENTRY {
                payload.clear();
                return Ok(Reply::TooLong);
            }
        }
        Ok(Reply::Listing)
    }

    /// The file is described here, since a client's own facts could say that a link is to be followed.
    fn file_of(&self, base: Base, span: &Span) -> Result<Facts, Failure> {
        demand(span.start.saturating_add(span.len) <= span.size)?;
        let described = self.bases.get(base)?.describe(&span.name)?;
        let Kind::File(facts) = described.0 else { Err(Failure::changed())? };
        if facts.size != span.size || !span.version.is_empty() && *facts.version != span.version {
            return Err(Failure::changed());
        }
        Ok(facts)
    }

    fn reader(&mut self, base: Base) -> io::Result<&mut (dyn Reader + 'a)> {
        let store = self.bases.get(base)?;
        let kept = self.reader.take().filter(|(open, _)| *open == base);
        Ok(&mut *self.reader.insert(kept.unwrap_or_else(|| (base, store.reader()))).1)
    }

    fn read(
        &mut self,
        base: Base,
        span: &Span,
        facts: &Facts,
        take: &mut Take<'_>,
    ) -> Result<(), Failure> {
        let reader = self.reader(base)?;
        let read = reader.read(&span.name, facts, span.start..span.start + span.len, take);
        read.and_then(|()| reader.confirm(facts)).map_err(|fault| match fault {
            Fault::Changed => Failure::changed(),
            fault => io::Error::from(fault).into(),
        })
    }
}

fn demand(is_within_limits: bool) -> io::Result<()> {
    is_within_limits.then_some(()).ok_or_else(|| io::Error::other("the request is out of bounds"))
}
