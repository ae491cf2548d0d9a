//! What a reader's thread does with a batch of jobs: it recalls an earlier run's answer, asks the
//! workers, or reads.

use super::job::{Answer, Job, Reading};
use super::{Engine, remote};
use crate::model::entry::Facts;
use crate::source::{Fault, Reader};

/// One answer for each job.
pub fn answer(
    engine: &Engine<'_>,
    reader: &mut dyn Reader,
    jobs: &[Job],
    is_closed: &(dyn Fn() -> bool + Sync),
) -> Vec<Answer> {
    let observer = engine.observer;
    let go_on =
        || if is_closed() || observer.is_cancelled() { Err(Fault::Stopped) } else { Ok(()) };
    let progress = |bytes| {
        observer.progress(bytes);
        go_on()
    };
    let notes = |job: &Job| engine.notes.filter(|_| job.fresh && job.tap.is_none());
    let recall = |job: &Job| {
        let tags = notes(job)?.recall(job)?;
        observer.progress(job.range.end - job.range.start);
        Some(Reading {
            checked: job.check.then(|| tags.clone()),
            fresh: Some(tags),
            ..Reading::of(job)
        })
    };
    let note = |job: &Job, reading: &Reading| {
        if let (Some(notes), Some(tags), None) = (notes(job), &reading.fresh, &reading.fault) {
            notes.note(job, tags);
        }
    };
    let stays_here = |job: &Job| job.tap.is_some() || job.facts.size == Facts::UNKNOWN_SIZE;
    if let Some(workers) = engine.workers.filter(|_| !jobs.iter().any(stays_here)) {
        return remote::ask(workers, engine.hasher.schemes, jobs, recall, |job, reading| {
            note(job, reading);
            observer.progress(job.range.end - job.range.start);
        });
    }
    let read = |(index, job): (usize, &Job)| {
        Ok(recall(job).unwrap_or_else(|| {
            let reading = match go_on() {
                Ok(()) => {
                    reader.foresee(&mut jobs[index..].iter().map(|job| (&job.name, &job.facts)));
                    engine.hasher.read(reader, job, &progress)
                }
                Err(fault) => Reading::failed(job, fault),
            };
            note(job, &reading);
            reading
        }))
    };
    jobs.iter().enumerate().map(read).collect()
}
