//! `unimac tag` and `unimac verify`.

use std::fs;
use std::path::Path;

use unimac_files::internal::has_manifest;
use unimac_files::{
    Accept, ErrorKind, MasterKey, Place, Report, TagOptions, VerifyOptions, printable,
};

use crate::advice;
use crate::arguments::{Common, Tag, Verify};
use crate::output::{Output, note};
use crate::status::{Failure, Status};
use crate::view::{Verb, View};

pub fn tag(arguments: Tag, output: &mut Output) -> Status {
    let Common { path, manifest, .. } = &arguments.common;
    if *manifest.as_ref().unwrap_or(path) == Place::Standard {
        output.move_to_stderr();
    }
    let view = View::new(Verb::Tag(accept(&arguments)), &arguments.common, output);
    let result = run_tag(&arguments, &view);
    view.close(result)
}

fn accept(arguments: &Tag) -> Accept {
    match arguments {
        Tag { update: true, .. } => Accept::Everything,
        Tag { add: true, .. } => Accept::Added,
        _ => Accept::Nothing,
    }
}

fn run_tag(arguments: &Tag, view: &View<'_>) -> Result<Report, Failure> {
    let Tag { common, sealed, .. } = arguments;
    let new_key = arguments.new_key.as_deref().map(MasterKey::read).transpose()?;
    let mut options = TagOptions::default();
    options.manifest = common.manifest.clone();
    options.threads = common.threads;
    options.force = arguments.force;
    options.new_key = new_key.as_ref();
    options.algorithm = sealed.algorithm;
    options.label = sealed.label.clone();
    options.excludes =
        (sealed.no_excludes || !sealed.exclude.is_empty()).then(|| sealed.exclude.clone());
    options.modes = (sealed.modes || sealed.no_modes).then_some(sealed.modes);
    options.accept = accept(arguments);

    let key = match MasterKey::find(common.key.as_deref()) {
        // A new key could not check an existing manifest, and would hide that the old one is lost.
        Err(error) if error.kind() == ErrorKind::NoKey && new_key.is_none() => {
            let checks =
                has_manifest(&common.path, &options).map_err(advice::for_tag)? || arguments.add;
            if checks && !options.force {
                return Err(advice::for_tag(error));
            }
            create_default_key()?
        }
        found => found.map_err(advice::for_tag)?,
    };
    warn_of_prefixes(&sealed.exclude, &common.path);
    let report = unimac_files::tag(&common.path, &key, &options, view).map_err(advice::for_tag)?;
    if let Some(file) = arguments.new_key.as_ref().filter(|_| report.written && !common.quiet) {
        view.note(format_args!("from now on, the manifest needs --key {}", printable(file)));
    }
    Ok(report)
}

/// A shell completes `photos/cache` where the pattern should be `/cache`.
fn warn_of_prefixes(patterns: &[String], data: &Place) {
    let Place::Path(tree) = data else { return };
    for pattern in patterns.iter().filter(|pattern| pattern.trim_end_matches('/').contains('/')) {
        if let Ok(rest) = Path::new(pattern).strip_prefix(tree)
            && tree.file_name().is_some()
        {
            let (pattern, rest) = (printable(pattern), printable(rest));
            note(format_args!(
                "warning: {pattern} is taken relative to {data}; did you mean /{rest}?"
            ));
        }
    }
}

pub fn verify(arguments: Verify, output: &mut Output) -> Status {
    let Verify { common, label, only } = arguments;
    let mut options = VerifyOptions::default();
    options.manifest = common.manifest.clone();
    options.threads = common.threads;
    options.label = label;
    options.only = only;

    let verb = if options.only.is_empty() { Verb::Verify } else { Verb::VerifyPart };
    let view = View::new(verb, &common, output);
    let result = MasterKey::find(common.key.as_deref())
        .and_then(|key| unimac_files::verify(&common.path, &key, &options, &view));
    view.close(result.map_err(|error| advice::for_verify(error, &common)))
}

fn create_default_key() -> Result<MasterKey, Failure> {
    let path = MasterKey::default_path()?;
    let folder = path.parent().expect("the key is in a folder");
    fs::create_dir_all(folder).map_err(|error| {
        Failure::trouble(format!("cannot create {}: {error}", printable(folder)))
    })?;
    let mut key = MasterKey::generate()?;
    match key.save(&path) {
        // Another run was quicker.
        Err(_) if path.exists() => return Ok(MasterKey::read(&path)?),
        saved => saved?,
    }
    note(format_args!(
        "created the key {}\nBack it up, away from the data: without it nothing can be verified.",
        printable(&path)
    ));
    Ok(key)
}
