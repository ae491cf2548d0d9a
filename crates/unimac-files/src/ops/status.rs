//! `status`: what differs by name, size or time.

use crate::engine::judge::Change;
use crate::engine::moves::Strays;
use crate::engine::report::{Observer, Report};
use crate::error::Error;
use crate::key::master::MasterKey;
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::site::Intent;
use crate::source::place::Place;

/// Compares a tree with its manifest, and reads no file's content.
///
/// So it finds no damage, a file with a new time counts as edited, and its moves are guesses.
/// Missing and added paths are reported last, when it is known which of them have moved.
pub fn status(
    data: &Place,
    key: &MasterKey,
    options: &TreeOptions,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    let archive = Archive::open("status", data, Intent::Read, Request { key, options, observer })?;
    let run = archive.run()?;
    run.report(|tally| {
        let mut strays = Strays::default();
        let survey = run.survey(
            &run.engine(),
            &run.filter,
            |_| None,
            |pair, mut judgement| {
                if strays.collect(&pair, &judgement) {
                    judgement.difference = None;
                }
                let sizes = pair
                    .content()
                    .zip(pair.facts())
                    .map(|(recorded, found)| (recorded.size, found.size));
                if let (Change::Content(_), Some(finding), Some((was, is))) =
                    (judgement.change, &mut judgement.difference, sizes)
                {
                    let detail = || {
                        if was == is {
                            "only its time is known to differ".into()
                        } else {
                            format!("{is} bytes, was {was}")
                        }
                    };
                    finding.detail.get_or_insert_with(detail);
                }
                tally.add(&pair, &mut judgement, false);
                Ok(())
            },
        )?;
        let moves = strays.moves();
        moves.findings().for_each(|(_, finding)| tally.tell(finding));
        tally.add_moves(&strays, &moves, run.piece_size(), |_| true);
        tally.demand_all_chosen();
        survey.check(tally, data)
    })
}
