//! What was read of files that have several names, so that each is read once.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;

use super::job::{Job, Reading};
use crate::model::entry::{Facts, Tags};

/// Files are remembered within this many bytes. Half is kept for large ones.
const BUDGET: usize = 64 << 20;

#[derive(Default)]
pub struct Links {
    known: HashMap<Question, Option<Reading>>,
    weight: usize,
}

/// In format 1, two names of one file may be tagged under different nonces.
type Question = (Facts, Range<u64>, [bool; 2], Option<Tags>);

impl Links {
    fn question(job: &Job) -> Option<Question> {
        job.facts.inode.filter(|_| job.tap.is_none())?;
        let nonce = job.expected.clone().filter(|tags| matches!(tags, Tags::Whole { .. }));
        Some((job.facts.clone(), job.range.clone(), [job.check, job.fresh], nonce))
    }

    /// Whether `job` must be read, and will not be answered by an earlier one.
    pub fn is_first(&mut self, job: &Job) -> bool {
        let budget = if job.facts.size < 1 << 20 { BUDGET / 2 } else { BUDGET };
        match Self::question(job).map(|question| self.known.entry(question)) {
            Some(Entry::Occupied(_)) => return false,
            Some(Entry::Vacant(vacant)) if self.weight < budget => {
                self.weight += 2 * size_of::<(Question, Reading)>();
                vacant.insert(None);
            }
            _ => {}
        }
        true
    }

    pub fn remember(&mut self, job: &Job, reading: Reading) -> Reading {
        if let Some(known) = Self::question(job).and_then(|question| self.known.get_mut(&question))
        {
            let tags = reading.checked.iter().chain(&reading.fresh);
            self.weight += tags.map(|tags| size_of_val(tags.pieces())).sum::<usize>();
            *known = reading.duplicate();
        }
        reading
    }

    pub fn recall(&self, job: &Job) -> Option<Reading> {
        self.known.get(&Self::question(job)?)?.as_ref()?.duplicate()
    }
}
