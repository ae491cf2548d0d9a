//! What a run has said so far, and the exit status that follows from it.

use unimac_files::{Cause, Finding, Header, Problem, Report};

use super::Conclusion;
use crate::status::{Failure, Status};

/// So many damaged files are named again at the end.
pub const MOST_NAMED: usize = 10;

#[derive(Clone, Default)]
pub struct Seen {
    pub header: Option<Header>,
    /// Of all findings, and of those that are neither settled nor a part of a move.
    pub all: Counts,
    pub open: Counts,
    /// Of those that are settled, and no part of a move.
    pub settled: Counts,
    /// The first few damaged files that are left so.
    pub damaged: Vec<String>,
    /// The counts of a run that stopped early.
    pub so_far: Option<Report>,
    /// A difference is left, which outranks any trouble that ends the run.
    differs: bool,
}

impl Seen {
    /// `path` is what to call its file.
    pub fn add(&mut self, finding: &Finding, path: &str) {
        self.all.add(finding);
        self.differs |= !finding.settled
            && !matches!(finding.problem, Problem::Unreadable | Problem::Unwritable);
        match (finding.moved, finding.settled) {
            (true, _) => {}
            (false, true) => self.settled.add(finding),
            (false, false) => self.open.add(finding),
        }
        if finding.cause == Some(Cause::Damaged)
            && !finding.settled
            && self.damaged.len() < MOST_NAMED
        {
            self.damaged.push(path.into());
        }
    }

    pub fn status(&self, result: &Result<Conclusion, Failure>) -> Status {
        match result {
            Ok(ending) => ending.report.verdict.into(),
            Err(_) if self.differs => Status::Inauthentic,
            Err(failure) => failure.status,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub damaged: u64,
    /// In any other way.
    pub changed: u64,
    pub missing: u64,
    pub added: u64,
    pub unreadable: u64,
    pub unwritable: u64,
}

impl Counts {
    fn add(&mut self, finding: &Finding) {
        *match finding.problem {
            _ if finding.cause == Some(Cause::Damaged) => &mut self.damaged,
            Problem::Missing => &mut self.missing,
            Problem::Added => &mut self.added,
            Problem::Unreadable => &mut self.unreadable,
            Problem::Unwritable => &mut self.unwritable,
            _ => &mut self.changed,
        } += 1;
    }

    pub fn total(self) -> u64 {
        self.damaged + self.changed + self.missing + self.added + self.unreadable + self.unwritable
    }
}
