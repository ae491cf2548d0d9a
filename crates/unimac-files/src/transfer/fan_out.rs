//! Writing one file to several places, on the thread that reads it.

use std::io;
use std::sync::{Arc, Mutex};

use super::file_mode;
use super::staging::{Closed, Destination, unwritable};
use super::writer::Writer;
use crate::engine::job::{Job, Reading, Sink, Tap};
use crate::error::Error;
use crate::key::Chunk;
use crate::model::entry::Content;
use crate::model::name::Name;
use crate::source::{Attributes, Draft, Reader};

/// One of the writers' need for a file: which writer's, and which of its lines.
struct Order {
    writer: usize,
    line: usize,
    to: Destination,
}

pub struct FanOut {
    orders: Vec<Order>,
    /// What the file must be, unless the source has no manifest.
    recorded: Option<Content>,
    mode: Option<u16>,
    /// One for each order, or none if the source's file is bad.
    results: Mutex<Vec<io::Result<Closed>>>,
}

impl FanOut {
    /// `None` if no writer needs the file. `name_in` gives its name for each.
    pub fn new(
        writers: &mut [Option<Writer<'_>>],
        name_in: impl Fn(usize) -> Name,
        recorded: Option<&Content>,
        mode: Option<u16>,
    ) -> Option<Arc<Self>> {
        let orders = Vec::from_iter(writers.iter_mut().enumerate().filter_map(|(i, writer)| {
            let (writer, name) = (writer.as_mut()?, name_in(i));
            let line = writer.plan().inventory.position(&name)?;
            Some(Order { writer: i, line, to: writer.destination(line)? })
        }));
        let (mode, results) = (mode.map(file_mode), Mutex::default());
        (!orders.is_empty())
            .then(|| Arc::new(Self { orders, recorded: recorded.cloned(), mode, results }))
    }

    /// Hands each writer what has come of its order.
    pub fn deliver(&self, writers: &mut [Option<Writer<'_>>]) -> Result<(), Error> {
        let results = std::mem::take(&mut *self.results.lock().expect("no holder panics"));
        self.orders.iter().zip(results).try_for_each(|(Order { writer, line, to }, result)| {
            let written = result.map_err(|error| unwritable(&to.name, &error));
            writers[*writer].as_mut().map_or(Ok(()), |writer| writer.receive(*line, written))
        })
    }

    /// What `reading` has found, if that may be written.
    fn good_content(&self, reading: &Reading) -> Option<Content> {
        let tags = reading
            .checked
            .as_ref()
            .or(reading.fresh.as_ref())
            .filter(|_| reading.fault.is_none())?;
        let read =
            Content { size: reading.facts.size, time: reading.facts.time, tags: tags.clone() };
        match &self.recorded {
            Some(recorded) => (recorded.tags == read.tags)
                .then(|| Content { time: recorded.time.or(read.time), ..read }),
            None => Some(read),
        }
    }
}

impl Tap for FanOut {
    fn begin(&self, job: &Job) -> Box<dyn Sink + '_> {
        let time = self.recorded.as_ref().and_then(|recorded| recorded.time).or(job.facts.time);
        let drafts = self
            .orders
            .iter()
            .map(|order| order.to.draft(job.facts.size, Attributes { time, mode: self.mode }));
        Box::new(Drafts {
            fan_out: self,
            name: job.name.clone(),
            mode: self.mode,
            drafts: drafts.collect(),
        })
    }
}

struct Drafts<'a> {
    fan_out: &'a FanOut,
    /// In the source.
    name: Name,
    mode: Option<u16>,
    /// One for each order.
    drafts: Vec<io::Result<Box<dyn Draft + 'a>>>,
}

impl Sink for Drafts<'_> {
    fn write(&mut self, chunk: Chunk<'_>) {
        for draft in &mut self.drafts {
            if let Some(error) = draft.as_mut().ok().and_then(|draft| draft.write(chunk).err()) {
                *draft = Err(error);
            }
        }
    }

    fn inquire(&mut self, reader: &mut dyn Reader) {
        self.mode =
            self.mode.or_else(|| Some(file_mode(reader.attributes(&self.name).ok()?.mode?)));
    }

    fn end(self: Box<Self>, reading: &Reading) {
        let Self { fan_out, mode, drafts, .. } = *self;
        let Some(content) = fan_out.good_content(reading) else { return };
        let close =
            |(order, draft): (&Order, io::Result<_>)| order.to.close(draft?, content.clone(), mode);
        *fan_out.results.lock().expect("no holder panics") =
            fan_out.orders.iter().zip(drafts).map(close).collect();
    }
}
