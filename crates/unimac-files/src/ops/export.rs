//! `export`: write a SHA256SUMS, for people who have no key.

use std::io::{self, BufWriter, Seek, Write};

use tempfile::SpooledTempFile;

use crate::engine::job::Job;
use crate::engine::merge::Pair;
use crate::engine::plan::{Purpose, plan};
use crate::engine::report::{Observer, Report, Verdict};
use crate::error::{Context, Error};
use crate::key::master::MasterKey;
use crate::lists::{Digest, gnu_line};
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::digests::Digests;
use crate::run::site::Intent;
use crate::source::place::Place;

const WORKING_COPY: &str = "the working copy of the list (in the temporary folder)";

/// Verifies a tree, and on the same read makes a list that `sha256sum --check` takes.
///
/// `out` gets the list only if all is intact, and else nothing. The report's `listed` counts its lines.
pub fn export(
    data: &Place,
    key: &MasterKey,
    options: &TreeOptions,
    out: &mut dyn Write,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    let intent = if options.cached { Intent::Read } else { Intent::ReadFromDisk };
    let archive = Archive::open("export", data, intent, Request { key, options, observer })?;
    let run = archive.run()?;
    if run.asked.is_empty() {
        observer.expects(run.manifest().bytes);
    }
    let mut list = BufWriter::with_capacity(64 << 10, SpooledTempFile::new(16 << 20));
    // The engine judges in the order in which it plans.
    let (planned, waiting) = std::sync::mpsc::channel();
    let plan = |pair: &Pair| {
        let digests = Digests::new(vec![Digest::SHA256]);
        _ = planned.send(digests.clone());
        Some(Job { tap: Some(digests), ..plan(pair, Purpose::default())? })
    };
    run.report(|tally| {
        tally.demand_all_chosen();
        let survey = run.survey(&run.engine(), &run.filter, plan, |pair, mut judgement| {
            tally.add(&pair, &mut judgement, false);
            let Some(made) = waiting.try_recv().ok().and_then(|digests| digests.take()) else {
                return Ok(());
            };
            let own_name = pair.name().is_root().then(|| run.site.base_name());
            let name = own_name.as_ref().map_or(pair.name().as_bytes(), |name| name.as_bytes());
            tally.report.listed += 1;
            list.write_all(&gnu_line(&made[0], name)).cannot("write", WORKING_COPY)
        })?;
        survey.check(tally, data)?;
        if tally.verdict() != Verdict::Intact {
            tally.report.listed = 0;
            return Ok(());
        }
        list.rewind().cannot("write", WORKING_COPY)?;
        io::copy(list.get_mut(), out).and_then(|_| out.flush()).cannot("write", "the list")
    })
}
