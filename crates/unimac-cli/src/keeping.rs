//! `unimac keep`, `health` and `export --keep`.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use unimac_files::{ErrorKind, HealthOptions, KeepListOptions, KeepOptions, Policy, printable};

use crate::arguments::{Demands, Health, Keep, Part};
use crate::status::{Failure, Status};
use crate::tree::on_tree;
use crate::view::{Verb, keeping};

fn split(Demands { common, label, max_age, copies }: Demands) -> (Part, Policy) {
    let mut policy = Policy::default();
    policy.max_age = max_age.unwrap_or(policy.max_age);
    policy.copies = copies.unwrap_or(policy.copies);
    (Part { common, label, only: Vec::new(), no_latest: false }, policy)
}

pub fn keep(Keep { demands, places, time, bytes, rate, edited, missing, mend }: Keep) -> Status {
    let (part, policy) = split(demands);
    on_tree(Verb::Keep, part, |path, key, tree, view| {
        let mut options = KeepOptions::default();
        (options.tree, options.policy) = (tree, policy);
        (options.time, options.bytes, options.rate) = (time, bytes.map(NonZero::get), rate);
        (options.edited, options.missing, options.mend) = (edited, missing, mend);
        Ok(keeping::keep(unimac_files::keep(path, &places, key, &options, view)?))
    })
}

pub fn health(Health { demands, forget, html, metrics }: Health) -> Status {
    let is_printed = |file: &Option<PathBuf>| file.as_deref() == Some(Path::new("-"));
    let printed = [is_printed(&html), is_printed(&metrics), demands.common.shared.json];
    if printed.iter().filter(|is_printed| **is_printed).count() > 1 {
        let why = "only one of --html, --metrics and --json can be printed; give the others a FILE";
        return Failure::trouble(why).report();
    }
    let (part, policy) = split(demands);
    on_tree(Verb::Health, part, |path, key, tree, view| {
        let mut options = HealthOptions::default();
        (options.tree, options.policy, options.forget) = (tree, policy, forget);
        let health = unimac_files::health(path, key, &options, view)?;
        let mut document = None;
        let documents =
            [html.map(|to| (to, health.html())), metrics.map(|to| (to, health.metrics()))];
        for (file, text) in documents.into_iter().flatten() {
            if file == Path::new("-") {
                document = Some(text);
            } else if let Err(error) = std::fs::write(&file, text) {
                return Err(
                    ErrorKind::Io.because(format!("cannot write {}: {error}", printable(&file)))
                );
            }
        }
        Ok(keeping::health(health, document))
    })
}

pub fn keep_list(part: Part, sign: Option<PathBuf>, stop: bool) -> Status {
    on_tree(Verb::KeepList, part, |path, key, tree, view| {
        let mut options = KeepListOptions::default();
        (options.tree, options.sign, options.stop) = (tree, sign, stop);
        Ok(keeping::list(unimac_files::keep_list(path, key, &options, view)?, path, stop))
    })
}
