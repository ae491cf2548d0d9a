//! One pass over a tree and its manifest, which both `tag` and `verify` make.
//!
//! Both are in the same order, so they [merge](merge) like two sorted lists. While the threads read
//! the files of one batch, the next is being listed; then each pair is [judged](judge), in order.
//! Only names that the walk found are ever opened.

mod judge;
mod merge;

use std::num::NonZero;

use judge::Judge;
use merge::{Batch, Merge};

use crate::error::Context;
use crate::filter::Filter;
use crate::job::{Job, Outcome, Plan};
use crate::manifest::{Entries, Writer};
use crate::reader::{LocalReader, in_pool};
use crate::remote::Reader;
use crate::walk::{Root, Walk};
use crate::{Accept, Error, ErrorKind, MasterKey, Observer, Place, Report, Verdict};

pub struct Comparison<'a> {
    pub data: &'a Place,
    pub root: &'a Root,
    pub filter: &'a Filter,
    /// `None` for a first manifest.
    pub sealed: Option<Entries>,
    /// Whether to look at permission bits.
    pub modes: bool,
    pub keys: &'a [&'a MasterKey],
    pub plan: Plan,
    pub accept: Accept,
    /// Gets the entries of the tree as it is now, if a manifest may be written.
    pub writer: Option<&'a mut Writer>,
    pub threads: Option<NonZero<usize>>,
    pub remote: Option<&'a dyn Reader>,
    pub observer: &'a dyn Observer,
}

impl Comparison<'_> {
    /// Fills in the report's counts and its verdict.
    pub fn run(self, report: &mut Report) -> Result<(), Error> {
        let Self { root, filter, plan, accept, observer, remote, .. } = self;
        let local = LocalReader::new(root, self.keys, plan, observer)?;
        let read = |jobs: &[Job]| match remote {
            Some(remote) if !jobs.is_empty() && !matches!(root, Root::Stream) => {
                read_remotely(remote, plan, jobs)
            }
            _ => Ok(local.read_all(jobs)),
        };
        let rekey = plan.check != plan.tag;
        let mut judge =
            Judge::new(report, self.writer, filter, observer, self.sealed.is_none(), rekey);
        let walk = Walk::new(root, filter, self.modes).cannot("read", self.data)?;
        let mut merge = Merge::new(walk, self.sealed, filter, accept, rekey);

        in_pool(self.threads, || {
            let mut batch = merge.batch()?;
            while !batch.pairs.is_empty() {
                let Batch { pairs, jobs } = batch;
                let (next, outcomes) = match rayon::current_num_threads() {
                    1 => {
                        let outcomes = read(&jobs);
                        (merge.batch(), outcomes)
                    }
                    _ => rayon::join(|| merge.batch(), || read(&jobs)),
                };
                if observer.is_cancelled() {
                    return Err(ErrorKind::Cancelled.because("cancelled"));
                }
                judge.batch(pairs, outcomes?)?;
                batch = next?;
            }
            Ok(())
        })??;

        let unmatched = merge.unmatched_part();
        let refused = match accept {
            Accept::Nothing => report.changed + report.missing + report.added,
            Accept::Added => report.changed + report.missing,
            Accept::Everything => 0,
        };
        report.verdict = match (refused, report.unreadable, unmatched) {
            (1.., ..) => Verdict::Differs,
            (0, 1.., _) => Verdict::Incomplete,
            (0, 0, None) => Verdict::Intact,
            (0, 0, Some(part)) => {
                let why = format!(
                    "nothing to check at {part}: give a sealed path as it is spelt on disk, relative to {}",
                    self.data
                );
                return Err(ErrorKind::Usage.because(why));
            }
        };
        Ok(())
    }
}

/// A reader that answers another question than it was asked must not get a file left out.
fn read_remotely(remote: &dyn Reader, plan: Plan, jobs: &[Job]) -> Result<Vec<Outcome>, Error> {
    let outcomes = remote.read(plan, jobs).map_err(|error| ErrorKind::Io.because(error))?;
    let answers = |(job, outcome): (&Job, &Outcome)| match outcome {
        Outcome::Read { fresh, .. } => fresh.is_some() == job.tag,
        Outcome::Unreadable(_) => true,
    };
    if outcomes.len() != jobs.len() || !jobs.iter().zip(&outcomes).all(answers) {
        return Err(
            ErrorKind::Io.because("the workers' answers do not fit the files that they were given")
        );
    }
    Ok(outcomes)
}
