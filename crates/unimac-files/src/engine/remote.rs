//! Letting other processes or machines read the files of a tree.
//!
//! The caller walks the tree and handles the manifest, and its reading stage passes batches of jobs
//! to [`Workers`]. No secret travels, but their answers are believed: the workers and the way to them
//! must be trusted.

use super::job::{Answer, Job, Reading, Schemes};
use crate::error::ErrorKind;
use crate::key::Scheme;
use crate::model::entry::{Tags, piece_count};

/// The bytes in a task. Scheduling one costs as much as reading some 50 MB from the cache, so tasks
/// are large while much is left to read. They shrink towards the end, so that all workers finish
/// together. The upper limit bounds the work that is lost when a worker dies.
pub const SMALL_TASK: u64 = 64 << 20;
pub const LARGE_TASK: u64 = 512 << 20;

/// Something that gets files read.
pub trait Workers: Sync {
    /// How many batches they can read at once.
    fn width(&self) -> usize;

    /// The bytes that a batch may always have, and the most that it may have.
    fn task_sizes(&self) -> (u64, u64) {
        (SMALL_TASK, LARGE_TASK)
    }

    /// One reading for each job, in order. Many threads call this at once. An error ends the run,
    /// and no manifest is written.
    fn read(
        &self,
        schemes: Schemes,
        jobs: &[Job],
    ) -> Result<Vec<Reading>, Box<dyn std::error::Error + Send + Sync>>;
}

/// One answer for each job. The workers get those that `recall` has no answer to.
pub fn ask(
    workers: &dyn Workers,
    schemes: Schemes,
    jobs: &[Job],
    recall: impl Fn(&Job) -> Option<Reading>,
    done: impl Fn(&Job, &Reading),
) -> Vec<Answer> {
    let known = Vec::from_iter(jobs.iter().map(recall));
    let open = jobs.iter().zip(&known).filter(|(_, known)| known.is_none());
    let open = Vec::from_iter(open.map(|(job, _)| job.clone()));
    let readings = if open.is_empty() { Ok(Vec::new()) } else { workers.read(schemes, &open) };
    let readings = readings.and_then(|readings| {
        let all_fit = open.iter().zip(&readings).all(|(job, reading)| fits(schemes, job, reading));
        let misfit = "the workers' answers do not fit the files that they were given";
        if all_fit && readings.len() == open.len() { Ok(readings) } else { Err(misfit.into()) }
    });
    match readings {
        Ok(readings) => {
            open.iter().zip(&readings).for_each(|(job, reading)| done(job, reading));
            let mut readings = readings.into_iter();
            known
                .into_iter()
                .filter_map(|known| known.or_else(|| readings.next()))
                .map(Ok)
                .collect()
        }
        Err(error) => jobs.iter().map(|_| Err(ErrorKind::Io.because(&error))).collect(),
    }
}

/// A worker that answers another question than it was asked must not get a piece left out.
fn fits(schemes: Schemes, job: &Job, reading: &Reading) -> bool {
    let len = job.range.end - job.range.start;
    let has_form =
        |tags: &Option<Tags>, Scheme { algorithm, piece_size, .. }| match (tags, piece_size) {
            (Some(Tags::Pieces(tags)), Some(size)) => tags.len() as u64 == piece_count(len, size),
            (Some(Tags::Whole { nonce, tag }), None) => {
                (nonce.len(), tag.len()) == (algorithm.nonce_len(), algorithm.tag_len())
            }
            _ => false,
        };
    // In format 1, a check that fails gives no tags.
    let may_be_unchecked =
        !job.check || reading.fault.is_some() || schemes.check.piece_size.is_none();
    (has_form(&reading.checked, schemes.check) || reading.checked.is_none() && may_be_unchecked)
        && (has_form(&reading.fresh, schemes.fresh) || !job.fresh || reading.fault.is_some())
}
