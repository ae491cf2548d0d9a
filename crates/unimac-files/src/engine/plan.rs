//! The one rule for what is read.

use super::consent::Consent;
use super::hash::ONE_READ;
use super::job::Job;
use super::judge::{Change, cause, has_new_time};
use super::merge::Pair;
use crate::model::entry::{Content, Facts, Tags};
use crate::model::finding::Cause;

#[derive(Clone, Copy, Debug, Default)]
pub struct Purpose {
    /// A file with the recorded size and time is taken to be unchanged.
    pub trusts_times: bool,
    /// What may go into a new manifest, and so needs a tag.
    pub consent: Consent,
    /// The new manifest has another scheme, so no recorded tag carries over.
    pub retags: bool,
}

pub fn plan(pair: &Pair, Purpose { trusts_times, consent, retags }: Purpose) -> Option<Job> {
    let facts = pair.facts()?;
    let Some(recorded) = pair.content() else {
        let change = if pair.recorded.is_some() { Change::Shape } else { Change::Added };
        return consent.takes(change).then(|| Job::new(pair.name(), facts));
    };
    let cause = cause(recorded, facts);
    let may_be_intact = facts.size == recorded.size || facts.size == Facts::UNKNOWN_SIZE;
    // What looks damaged may be another file that has taken this name, which is an edit.
    let may_be_taken = consent.takes(Change::Content(cause))
        || consent.edited && !may_be_intact && cause == Some(Cause::Damaged);
    let check = match may_be_intact {
        true => !trusts_times || has_new_time(recorded, facts),
        // That it differs is plain. Of damage it is worth knowing where.
        false => !trusts_times && cause == Some(Cause::Damaged),
    };
    let fresh = retags || may_be_taken && (check || !may_be_intact);
    (check || fresh).then(|| Job { fresh, check, ..checking(pair, recorded, facts) })
}

/// Reads the whole file, only to compare it with `recorded`.
pub fn checking(pair: &Pair, recorded: &Content, facts: &Facts) -> Job {
    let is_needed = matches!(recorded.tags, Tags::Whole { .. }) || recorded.size <= ONE_READ;
    let expected = is_needed.then(|| recorded.tags.clone());
    Job { check: true, expected, fresh: false, ..Job::new(pair.name(), facts) }
}
