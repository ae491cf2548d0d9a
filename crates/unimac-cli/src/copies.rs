//! `unimac copy`, `repair`, `diff` and `export`.

use std::path::Path;

use unimac_files::internal::MANIFEST;
use unimac_files::{CopyOptions, ErrorKind, MasterKey, Place, RepairOptions};

use crate::arguments::{Copy, Diff, Export, Part, Repair};
use crate::output::Output;
use crate::status::Status;
use crate::tree::on_tree;
use crate::view::{Verb, View, transfers};
use crate::{advice, keys};

pub fn copy(Copy { part, copies, delete, force, dry_run, storage_class }: Copy) -> Status {
    provide_key(&part, &copies);
    on_tree(Verb::Copy, part, |path, key, tree, view| {
        let mut options = CopyOptions::default();
        (options.tree, options.delete, options.force, options.dry_run) =
            (tree, delete, force, dry_run);
        options.storage_class = storage_class;
        let copies = view.copies.get_or_init(|| copies.clone());
        let report = unimac_files::copy(path, copies, key, &options, view)?;
        Ok(transfers::copy(report, &view.seen(), dry_run))
    })
}

/// As for a first `tag`: a key is made only where there is no manifest that it could not check.
fn provide_key(Part { common, .. }: &Part, copies: &[Place]) {
    let is_untagged = |path: &Path| {
        !path.join(MANIFEST).exists() && !path.with_added_extension("unimac").exists()
    };
    let is_first = copies
        .iter()
        .chain([&common.path])
        .all(|place| matches!(place, Place::Path(path) if is_untagged(path)));
    let is_named = common.shared.key.is_some() || std::env::var_os("UNIMAC_KEY_FILE").is_some();
    let has_no_key = || MasterKey::find(None).is_err_and(|error| error.kind() == ErrorKind::NoKey);
    if is_first && common.manifest.is_none() && !is_named && has_no_key() {
        // If that fails, the run says that there is no key.
        _ = keys::create_default();
    }
}

pub fn repair(Repair { part, from, edited, dry_run }: Repair) -> Status {
    on_tree(Verb::Repair, part, |path, key, tree, view| {
        let mut options = RepairOptions::default();
        (options.tree, options.edited, options.dry_run) = (tree, edited, dry_run);
        let report = unimac_files::repair(path, &from, key, &options, view)?;
        Ok(transfers::repair(report, &view.seen(), &options))
    })
}

pub fn diff(Diff { old, new, shared }: Diff) -> Status {
    let view = View::new(Verb::Diff, &shared, &new, Output::standard());
    let result = MasterKey::find(shared.key.as_deref())
        .and_then(|key| unimac_files::diff(&old, &new, &key, &*view));
    view.close(result.map(|report| transfers::diff(report, &view.seen())).map_err(advice::for_any))
}

pub fn export(Export { part, reading, keep, sign, no_keep }: Export) -> Status {
    if keep || no_keep {
        return crate::keeping::keep_list(part, sign, no_keep);
    }
    on_tree(Verb::Export, part, |path, key, mut options, view| {
        options.cached = reading.cached;
        let report =
            unimac_files::export(path, key, &options, &mut std::io::stdout().lock(), view)?;
        Ok(transfers::export(report, &view.seen()))
    })
}
