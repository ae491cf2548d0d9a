//! The two ends of a remote read, and its messages as plain Python values, which any cluster can
//! carry. They hold only what a manifest shows: names, sizes, nonces, tags and key ids.

use std::num::NonZero;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use unimac_files::internal::{Content, Job, Outcome, Plan};
use unimac_files::{ErrorKind, MasterKey, Name};

use super::raise;
use crate::algorithm::Algorithm;

type WirePlan = [([u8; 8], Algorithm); 2];
type WireContent = (u64, Vec<u8>, Vec<u8>);
type WireJob = (Vec<u8>, Option<WireContent>, bool);

#[derive(FromPyObject, IntoPyObject)]
pub enum WireOutcome {
    Read(bool, Option<WireContent>),
    Unreadable(String),
}

fn pack(Content { size, nonce, tag }: Content) -> WireContent {
    (size, nonce.to_vec(), tag.to_vec())
}

fn unpack((size, nonce, tag): WireContent) -> Content {
    Content::new(size, &nonce, &tag)
}

/// The caller's end: `read(plan, jobs)` gets the jobs to [`read_batch`], wherever that runs.
pub fn ask(read: &Bound<'_, PyAny>, plan: Plan, jobs: Vec<Job>) -> PyResult<Vec<Outcome>> {
    let plan: WirePlan = plan.to_parts().map(|(id, algorithm)| (id, Algorithm(algorithm)));
    let jobs =
        jobs.into_iter().map(|job| (job.name.as_bytes().to_vec(), job.check.map(pack), job.tag));
    let outcomes: Vec<WireOutcome> =
        read.call1((plan, Vec::<WireJob>::from_iter(jobs)))?.extract()?;
    Ok(Vec::from_iter(outcomes.into_iter().map(|outcome| match outcome {
        WireOutcome::Read(matches, fresh) => Outcome::Read { matches, fresh: fresh.map(unpack) },
        WireOutcome::Unreadable(why) => Outcome::Unreadable(why),
    })))
}

/// The worker's end. It uses one thread, since the cluster runs one task on each of its own.
#[pyfunction]
pub fn read_batch(
    py: Python<'_>,
    root: PathBuf,
    key_files: Vec<Option<PathBuf>>,
    plan: WirePlan,
    jobs: Vec<WireJob>,
) -> PyResult<Vec<WireOutcome>> {
    let plan = Plan::from_parts(plan.map(|(id, algorithm)| (id, algorithm.0)));
    let jobs = jobs.into_iter().map(|(name, check, tag)| {
        let name =
            Name::new(name).ok_or_else(|| PyValueError::new_err("a path leaves the tree"))?;
        Ok(Job { name, check: check.map(unpack), tag })
    });
    let jobs = jobs.collect::<PyResult<Vec<_>>>()?;
    let outcomes = py.detach(|| {
        let keys = key_files.iter().map(|file| MasterKey::find(file.as_deref()));
        let keys = keys.collect::<Result<Vec<_>, _>>()?;
        unimac_files::internal::read_batch(
            &root,
            &Vec::from_iter(&keys),
            plan,
            &jobs,
            NonZero::new(1),
        )
    });
    let outcomes = outcomes.map_err(|error| match error.kind() {
        // That is a fault in the cluster, and says nothing of the tree.
        ErrorKind::WrongKey => {
            PyValueError::new_err(format!("a worker has the wrong key: {error}"))
        }
        _ => raise(error),
    })?;
    Ok(Vec::from_iter(outcomes.into_iter().map(|outcome| match outcome {
        Outcome::Read { matches, fresh } => WireOutcome::Read(matches, fresh.map(pack)),
        Outcome::Unreadable(why) => WireOutcome::Unreadable(why),
    })))
}
