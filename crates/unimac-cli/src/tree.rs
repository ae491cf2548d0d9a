//! `unimac tag` and `unimac verify`, and what the other commands on a tree share with them.

use std::path::PathBuf;

use unimac_files::internal::{has_manifest, tree_above, usual_state_folder};
use unimac_files::{
    Accept, Error, ErrorKind, MasterKey, Observer, Place, Report, TagOptions, TreeOptions,
    VerifyOptions, printable,
};

use crate::arguments::{Part, Tag, Verify, remote};
use crate::output::{Output, note};
use crate::status::{Failure, Status};
use crate::view::{Conclusion, Verb, View, summary};
use crate::{advice, keys};

pub fn tag(arguments: Tag) -> Status {
    let common = &arguments.common;
    let prints_manifest = *common.manifest.as_ref().unwrap_or(&common.path) == Place::Standard;
    let output = if prints_manifest { Output::standard_error() } else { Output::standard() };
    let view = View::new(Verb::Tag, &common.shared, &common.path, output);
    let result = run_tag(&arguments, &view);
    view.close(result.map(|report| summary::tag(report, &view.seen(), &arguments)))
}

fn run_tag(arguments: &Tag, view: &View) -> Result<Report, Failure> {
    let Tag { common, settings, .. } = arguments;
    let new_key = arguments.new_key.as_deref().map(MasterKey::read).transpose()?;
    let switch = |on: bool, off: bool| (on || off).then_some(on);
    let mut options = TagOptions::default();
    options.manifest = common.manifest.clone();
    options.threads = common.threads;
    options.state = usual_state_folder();
    options.force = arguments.force;
    options.new_key = new_key.as_ref();
    options.expect_label = arguments.expect_label.clone();
    options.check_list = arguments.check_list.clone();
    options.parity = arguments.parity;
    options.algorithm = settings.algorithm;
    options.label = settings.label.clone();
    options.excludes =
        (settings.no_excludes || !settings.exclude.is_empty()).then(|| settings.exclude.clone());
    options.modes = switch(settings.modes, settings.no_modes);
    options.follow_links = switch(settings.follow_links, settings.no_follow_links);
    options.piece_size = settings.piece_size;
    options.format = settings.format;
    options.accept = match arguments {
        Tag { update: true, .. } => Accept::Everything,
        Tag { add: true, .. } => Accept::Added,
        _ => Accept::Nothing,
    };

    let key = match MasterKey::find(common.shared.key.as_deref()) {
        // A new key could not check an existing manifest, and would hide that the old one is lost.
        Err(error) if error.kind() == ErrorKind::NoKey && new_key.is_none() => {
            let checks =
                arguments.add || has_manifest(&common.path, &options).map_err(advice::for_tag)?;
            if checks && !options.force || options.expect_label.is_some() {
                return Err(advice::for_tag(error));
            }
            keys::create_default()?
        }
        found => found.map_err(advice::for_tag)?,
    };
    let may_start_afresh = options.force
        && !common.shared.quiet
        && has_manifest(&common.path, &options).map_err(advice::for_tag)?;
    let report = unimac_files::tag(&common.path, &key, &options, view).map_err(advice::for_tag)?;
    if may_start_afresh && report.written && view.seen().header.is_none() {
        view.note("the old manifest did not authenticate, so its label and excludes are not kept");
    }
    if let Some(file) =
        arguments.new_key.as_ref().filter(|_| report.written && !common.shared.quiet)
    {
        view.note(&format!("from now on, the manifest needs --key {}", printable(file)));
    }
    Ok(report)
}

pub fn verify(Verify { mut part, tar, reading, latest, salvage, against }: Verify) -> Status {
    let check = if tar.is_some() { unimac_files::verify_tar } else { unimac_files::verify };
    part.common.path = tar.unwrap_or(part.common.path);
    let verb = if salvage { Verb::Salvage } else { Verb::Verify };
    on_tree(verb, part, |path, key, tree, view| {
        let is_part = !tree.only.is_empty();
        let mut options = VerifyOptions::default();
        (options.manifest, options.label, options.only) = (tree.manifest, tree.label, tree.only);
        (options.threads, options.state) = (tree.threads, tree.state);
        (options.cached, options.salvage, options.against) = (reading.cached, salvage, against);
        options.latest = (latest || tree.no_latest).then_some(latest);
        let report = check(path, key, &options, view)?;
        Ok(summary::verify(report, &view.seen(), is_part))
    })
}

/// Finds the tree and the key, does `work`, and shows how it ended.
pub fn on_tree(
    verb: Verb,
    mut part: Part,
    work: impl FnOnce(&Place, &MasterKey, TreeOptions, &View) -> Result<Conclusion, Error>,
) -> Status {
    if let (Place::Path(path), None) = (&part.common.path, &part.common.manifest)
        && !matches!(verb, Verb::Copy | Verb::Export)
        && let Some((tree, inner)) = tree_above(path)
    {
        if !part.common.shared.quiet {
            let (path, tree) = (printable(path), printable(&tree));
            note(format_args!(
                "{path} has no manifest of its own, so it is taken as a part of {tree}"
            ));
        }
        let deeper = |only: &PathBuf| inner.join(only.strip_prefix(path).unwrap_or(only));
        part.only = if part.only.is_empty() {
            vec![inner.clone()]
        } else {
            part.only.iter().map(deeper).collect()
        };
        part.common.path = tree.into();
    }
    let Part { common, label, only, no_latest } = part;
    let mut options = TreeOptions::default();
    (options.manifest, options.label, options.only) = (common.manifest.clone(), label, only);
    (options.threads, options.state) = (common.threads, usual_state_folder());
    options.no_latest = no_latest;
    options.remotes = Some(remote);
    let output = if verb == Verb::Export { Output::standard_error() } else { Output::standard() };
    let view = View::new(verb, &common.shared, &common.path, output);
    let key = MasterKey::find(common.shared.key.as_deref());
    let result = key.and_then(|key| work(&common.path, &key, options, &view));
    view.close(result.map_err(|error| advice::for_tree(error, verb, &common)))
}
