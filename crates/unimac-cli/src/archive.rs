//! `unimac status`, `accept` and `scrub`.

use std::num::NonZero;

use unimac_files::{AcceptOptions, ScrubOptions};

use crate::arguments::{Accept, Part, Scrub};
use crate::status::Status;
use crate::tree::on_tree;
use crate::view::{Verb, summary};

pub fn status(part: Part) -> Status {
    on_tree(Verb::Status, part, |path, key, options, view| {
        let report = unimac_files::status(path, key, &options, view)?;
        Ok(summary::status(report, &view.seen()))
    })
}

pub fn accept(Accept { part, edited, missing, damaged, force, dry_run }: Accept) -> Status {
    on_tree(Verb::Accept, part, |path, key, tree, view| {
        let mut options = AcceptOptions::default();
        (options.tree, options.force, options.dry_run) = (tree, force, dry_run);
        (options.edited, options.missing, options.damaged) = (edited, missing, damaged);
        let report = unimac_files::accept(path, key, &options, view)?;
        Ok(summary::accept(report, &view.seen(), &options))
    })
}

pub fn scrub(Scrub { part, time, bytes, rate, sample, against }: Scrub) -> Status {
    on_tree(Verb::Scrub, part, |path, key, tree, view| {
        let mut options = ScrubOptions::default();
        (options.tree, options.time, options.bytes) = (tree, time, bytes.map(NonZero::get));
        (options.rate, options.sample, options.against) = (rate, sample, against);
        view.ends_within(time);
        let report = unimac_files::scrub(path, key, &options, view)?;
        Ok(summary::scrub(report, &view.seen(), path))
    })
}
