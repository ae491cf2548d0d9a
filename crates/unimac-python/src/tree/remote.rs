//! The two ends of a remote read, and its messages as plain Python values, which any cluster can
//! carry. They hold only what a manifest shows: names, sizes, times, nonces, tags and key ids.

use std::io;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use unimac_files::internal::{Facts, Fault, Job, Reading, Scheme, Schemes, Tags, Time};
use unimac_files::{ErrorKind, Name};

use super::call::{KeySource, Location};
use super::raise;
use crate::algorithm::Algorithm;

type WireScheme = ([u8; 8], Algorithm, Option<u64>);
/// A nonce and a tag in format 1, or else no nonce and the tags of the pieces.
type WireTags = (Option<Vec<u8>>, Vec<u8>);
/// A file's size, its time, and whether its name is a link to it.
type WireFacts = (u64, Option<(i64, u32)>, bool);
/// The name, the facts, the range, whether to check, against what, and whether to tag.
type WireJob = (Vec<u8>, WireFacts, (u64, u64), bool, Option<WireTags>, bool);
/// Whether other bytes may be readable, the error's number, and its words. None of these if the
/// file has changed.
type WireFault = Option<(bool, Option<i32>, String)>;
/// The checked and the fresh tags, the gaps, and no fault or one.
type WireReading = (Option<WireTags>, Option<WireTags>, Vec<(u64, u64)>, Vec<WireFault>);

fn pack_tags(tags: Tags) -> WireTags {
    match tags {
        Tags::Whole { nonce, tag } => (Some(nonce.to_vec()), tag.to_vec()),
        Tags::Pieces(tags) => (None, tags.concat()),
    }
}

fn unpack_tags((nonce, tags): WireTags) -> Tags {
    match nonce {
        Some(nonce) => Tags::Whole { nonce: nonce.into(), tag: tags.into() },
        None => Tags::Pieces(tags.as_chunks().0.into()),
    }
}

fn pack_job(Job { name, facts, range, check, expected, fresh, .. }: &Job) -> WireJob {
    let facts = (facts.size, facts.time.map(|time| (time.seconds, time.nanos)), facts.linked);
    let (name, range) = (name.as_bytes().to_vec(), (range.start, range.end));
    (name, facts, range, *check, expected.clone().map(pack_tags), *fresh)
}

fn unpack_job(
    (name, (size, time, linked), (start, end), check, expected, fresh): WireJob,
) -> PyResult<Job> {
    let name = Name::new(name).filter(|_| start <= end && end <= size);
    let name = name.ok_or_else(|| PyValueError::new_err("a job leaves the tree or its file"))?;
    let time = time.map(|(seconds, nanos)| Time { seconds, nanos });
    let (facts, expected) =
        (Facts { size, time, linked, ..Facts::default() }, expected.map(unpack_tags));
    Ok(Job { range: start..end, check, expected, fresh, ..Job::new(&name, &facts) })
}

fn pack_reading(Reading { checked, fresh, gaps, fault, .. }: Reading) -> WireReading {
    let fault = fault.map(|fault| match fault {
        Fault::Changed => None,
        fault => {
            let (is_partial, error) = (matches!(fault, Fault::Bytes(_)), io::Error::from(fault));
            Some((is_partial, error.raw_os_error(), error.to_string()))
        }
    });
    let gaps = gaps.into_iter().map(|gap| (gap.start, gap.end)).collect();
    (checked.map(pack_tags), fresh.map(pack_tags), gaps, Vec::from_iter(fault))
}

fn unpack_reading(job: &Job, (checked, fresh, gaps, mut fault): WireReading) -> Reading {
    let fault = fault.pop().map(|fault| {
        fault.map_or(Fault::Changed, |(is_partial, number, words)| {
            let error =
                number.map_or_else(|| io::Error::other(words), io::Error::from_raw_os_error);
            if is_partial { Fault::Bytes(error) } else { Fault::File(error) }
        })
    });
    let gaps = gaps.into_iter().map(|(start, end)| start..end).collect();
    Reading {
        checked: checked.map(unpack_tags),
        fresh: fresh.map(unpack_tags),
        gaps,
        fault,
        ..Reading::of(job)
    }
}

/// The caller's end: `cluster.read` gets the jobs to [`read_batch`], wherever that runs.
pub fn ask(
    cluster: &Bound<'_, PyAny>,
    schemes: Schemes,
    jobs: &[Job],
    from_disk: bool,
) -> PyResult<Vec<Reading>> {
    let schemes: [WireScheme; 2] = [schemes.check, schemes.fresh].map(|scheme| {
        let (key_id, algorithm, piece_size) = scheme.to_parts();
        (key_id, Algorithm(algorithm), piece_size)
    });
    let arguments = (schemes, Vec::from_iter(jobs.iter().map(pack_job)), from_disk);
    let readings: Vec<WireReading> = cluster.call_method1("read", arguments)?.extract()?;
    Ok(jobs.iter().zip(readings).map(|(job, reading)| unpack_reading(job, reading)).collect())
}

/// The worker's end. It uses one thread, since the cluster runs one task on each of its own.
#[pyfunction]
pub fn read_batch(
    py: Python<'_>,
    root: Location,
    keys: Vec<KeySource>,
    schemes: [WireScheme; 2],
    jobs: Vec<WireJob>,
    from_disk: bool,
) -> PyResult<Vec<WireReading>> {
    let [check, fresh] =
        schemes.map(|(id, algorithm, size)| Scheme::from_parts((id, algorithm.0, size)));
    let jobs = jobs.into_iter().map(unpack_job).collect::<PyResult<Vec<_>>>()?;
    let readings = py.detach(|| {
        let keys = keys.iter().map(KeySource::load).collect::<Result<Vec<_>, _>>()?;
        let keys = Vec::from_iter(&keys);
        unimac_files::internal::read_batch(
            &root.0,
            &keys,
            Schemes { check, fresh },
            &jobs,
            from_disk,
        )
    });
    let readings = readings.map_err(|error| match error.kind() {
        // That is a fault in the cluster, and says nothing of the tree.
        ErrorKind::WrongKey => {
            PyValueError::new_err(format!("a worker has the wrong key: {error}"))
        }
        _ => raise(error),
    })?;
    Ok(readings.into_iter().map(pack_reading).collect())
}
