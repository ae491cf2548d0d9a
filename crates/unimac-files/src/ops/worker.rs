//! The far end of [`Workers`](crate::engine::remote::Workers).

use crate::engine::Hasher;
use crate::engine::job::{Job, Reading, Schemes};
use crate::error::Error;
use crate::key::master::MasterKey;
use crate::model::entry::Kind;
use crate::run::root::Root;
use crate::source::Fault;
use crate::source::local::Access;
use crate::source::place::Place;

/// Does `jobs` on this thread, in the tree at `data`. `keys` must hold those that the schemes name.
pub fn read_batch(
    data: &Place,
    keys: &[&MasterKey],
    schemes: Schemes,
    jobs: &[Job],
    from_disk: bool,
) -> Result<Vec<Reading>, Error> {
    let follow_links = jobs.iter().any(|job| job.facts.linked);
    let access = Access { follow_links, from_disk, threads: std::num::NonZero::new(1) };
    let (source, hasher) = (Root::open(data)?.source(access), Hasher::new(keys, schemes, 1)?);
    let mut reader = source.reader();
    // This machine's mount has change times of its own, and may keep times less precisely.
    let read = |job: &Job| match source.describe(&job.name) {
        Ok((Kind::File(facts), _))
            if (facts.size, facts.linked) == (job.facts.size, job.facts.linked)
                && facts
                    .time
                    .zip(job.facts.time)
                    .is_none_or(|(ours, theirs)| ours.matches(theirs)) =>
        {
            let reading = hasher.read(&mut *reader, &Job { facts, ..job.clone() }, &|_| Ok(()));
            Reading { facts: job.facts.clone(), ..reading }
        }
        Ok(_) => Reading::failed(job, Fault::Changed),
        Err(error) => Reading::failed(job, Fault::File(error)),
    };
    Ok(jobs.iter().map(read).collect())
}
