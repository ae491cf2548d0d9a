//! Hearing one step of `keep`, which has many, and whose user wants a summary.

use std::num::NonZero;
use std::sync::Mutex;

use crate::engine::report::Observer;
use crate::model::filter::OWN_FOLDER;
use crate::model::finding::{Cause, Finding, Problem};
use crate::model::name::Name;
use crate::ops::health::concern::MOST_NAMED;
use crate::ops::scrub::pace::Pace;

/// Some findings: how many, and the first few.
#[derive(Default)]
pub struct Sample {
    pub count: u64,
    pub first: Vec<Finding>,
}

impl Sample {
    fn add(&mut self, finding: Finding) {
        self.count += 1;
        self.first.extend((self.first.len() < MOST_NAMED).then_some(finding));
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.first.iter().map(|finding| &finding.name)
    }
}

/// The findings that a step has not settled. Damage is not among them: the records have that.
#[derive(Default)]
pub struct Unsettled {
    pub differences: Sample,
    pub failures: Sample,
    /// Something is wrong in `.unimac`.
    pub has_strays: bool,
}

pub struct Listener<'a> {
    user: &'a dyn Observer,
    pace: Pace<'a>,
    /// Whether the user hears the findings too.
    passes_on: bool,
    /// For the place that the step is about, and then for each copy that it makes.
    heard: Mutex<Vec<Unsettled>>,
}

impl<'a> Listener<'a> {
    pub fn new(user: &'a dyn Observer, rate: Option<NonZero<u64>>) -> Self {
        Self { user, pace: Pace::new(user, rate), passes_on: false, heard: Mutex::default() }
    }

    pub fn passing_on(self) -> Self {
        Self { passes_on: true, ..self }
    }

    fn with<R>(&self, copy: Option<usize>, work: impl FnOnce(&mut Unsettled) -> R) -> R {
        let mut heard = self.heard.lock().expect("no holder panics");
        let index = copy.map_or(0, |copy| copy + 1);
        let len = heard.len().max(index + 1);
        heard.resize_with(len, Unsettled::default);
        work(&mut heard[index])
    }

    pub fn take(&self, copy: Option<usize>) -> Unsettled {
        self.with(copy, std::mem::take)
    }
}

impl Observer for Listener<'_> {
    fn warning(&self, message: &str) {
        self.user.warning(message);
    }

    /// Such as where old bytes have gone. They are no reason for a mail.
    fn note(&self, _: &str) {}

    fn progress(&self, bytes: u64) {
        self.pace.progress(bytes);
    }

    fn found(&self, finding: Finding) {
        if finding.settled {
            return;
        } else if self.passes_on {
            self.user.found(finding.clone());
        }
        let is_stray = finding.name.components().next() == Some(OWN_FOLDER.as_bytes());
        self.with(finding.copy, |heard| {
            heard.has_strays |= is_stray;
            match finding.problem {
                _ if finding.cause == Some(Cause::Damaged) => {}
                Problem::Unreadable | Problem::Unwritable => heard.failures.add(finding),
                // A move has two findings, and is one difference.
                Problem::Missing if finding.moved => {}
                _ => heard.differences.add(finding),
            }
        });
    }

    fn is_cancelled(&self) -> bool {
        self.user.is_cancelled()
    }
}
