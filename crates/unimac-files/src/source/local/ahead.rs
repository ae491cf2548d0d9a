//! Reading small files from the disk many at a time. One by one, each would wait for the device.
//! Together, those that lie side by side become a single request.
//!
//! Only a file that was read without any trouble is kept here. Every other is left to the plain way,
//! which finds out what is wrong.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::opened::Opened;
use super::sys::Ring;
use crate::model::entry::Facts;
use crate::model::name::Name;
use crate::source::buffer::{BLOCK, Buffer};

/// A batch has this many files, and each is smaller than `SMALL`.
const FEWEST: usize = 8;
const MOST: usize = 64;
const SMALL: u64 = 64 << 10;
const BUFFER: usize = 1 << 20;

/// The files that this process has open for batches, or is about to open.
static OPEN: AtomicUsize = AtomicUsize::new(0);

/// One byte more shows whether a file ends where it should.
fn room(facts: &Facts) -> usize {
    (facts.size as usize + 1).next_multiple_of(BLOCK)
}

#[derive(Default)]
pub struct Ahead {
    /// They are made for the first batch. After that, no ring means that there can be none.
    ring: Option<Ring>,
    buffer: Buffer,
    /// The files of the batch that have not been asked for, and where the bytes of each are.
    files: VecDeque<(Name, Facts, Option<Range<usize>>)>,
}

impl Ahead {
    /// Reads the first of `files` if they are small, unless the last batch reaches that far. All
    /// batches together keep no more than `most_open` files open.
    pub fn fill<'a, 'b>(
        &mut self,
        files: impl Iterator<Item = (&'a Name, &'b Facts)>,
        most_open: usize,
        mut open: impl FnMut(&Name, &Facts) -> Option<Opened>,
    ) {
        let mut files = files.peekable();
        let next = files.peek().map(|&(name, _)| name);
        while self.files.pop_front_if(|(name, ..)| Some(&*name) != next).is_some() {}
        if !self.files.is_empty() || self.ring.is_none() && !self.buffer.is_empty() {
            return;
        }
        let mut total = 0;
        let small = files.take(MOST).take_while(|(_, facts)| {
            total += if facts.size < SMALL { room(facts) } else { BUFFER + 1 };
            total <= BUFFER
        });
        let mut batch = Vec::from_iter(small);
        let wanted = batch.len();
        batch.truncate(most_open.saturating_sub(OPEN.fetch_add(wanted, Relaxed)));
        if batch.len() >= FEWEST {
            self.read(&batch, &mut open);
        }
        OPEN.fetch_sub(wanted, Relaxed);
    }

    fn read(
        &mut self,
        batch: &[(&Name, &Facts)],
        open: &mut dyn FnMut(&Name, &Facts) -> Option<Opened>,
    ) {
        if self.buffer.is_empty() {
            (self.ring, self.buffer) = (Ring::new(MOST), Buffer::new(BUFFER));
        }
        let Some(ring) = self.ring.take() else { return };
        let opened = Vec::from_iter(batch.iter().map(|&(name, facts)| open(name, facts)));
        let mut rest = &mut self.buffer[..];
        let mut reads =
            Vec::from_iter(batch.iter().zip(&opened).filter_map(|(&(_, facts), opened)| {
                let part = rest.split_off_mut(..room(facts))?;
                Some((&opened.as_ref()?.file, part))
            }));
        let Some((ring, lens)) = ring.read(&mut reads) else { return };
        let (mut lens, mut start) = (lens.into_iter(), 0);
        self.ring = Some(ring);
        for (&(name, facts), opened) in batch.iter().zip(opened) {
            let len = facts.size as usize;
            let is_good =
                |file: Opened| lens.next() == Some(Some(len)) && file.confirm(facts).is_ok();
            let bytes = opened.is_some_and(is_good).then_some(start..start + len);
            self.files.push_back((name.clone(), facts.clone(), bytes));
            start += room(facts);
        }
    }

    /// All of a file, if it is the next and has been read.
    pub fn take(&mut self, name: &Name, facts: &Facts) -> Option<&[u8]> {
        let (.., bytes) = self.files.pop_front_if(|next| (&next.0, &next.1) == (name, facts))?;
        Some(&self.buffer[bytes?])
    }
}
