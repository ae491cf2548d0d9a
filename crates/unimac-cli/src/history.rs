//! `unimac log`, `restore` and `prune`.

use unimac_files::{MasterKey, PruneOptions, RestoreOptions};

use crate::arguments::{Part, Prune, Restore};
use crate::status::Status;
use crate::tree::on_tree;
use crate::view::{Verb, history};

pub fn log(part: Part) -> Status {
    on_tree(Verb::Log, part, |path, key, options, view| {
        Ok(history::log(unimac_files::log(path, key, &options, view)?))
    })
}

pub fn restore(Restore { part, at, to, from, old_key, dry_run }: Restore) -> Status {
    // PATH may turn out to be a part of a tree, and is then put back where it is in that tree.
    let is_in_place = to == part.common.path;
    on_tree(Verb::Restore, part, |path, key, tree, view| {
        let old_key = old_key.as_deref().map(MasterKey::read).transpose()?;
        let mut options = RestoreOptions::default();
        (options.tree, options.from, options.old_key, options.dry_run) =
            (tree, from, old_key.as_ref(), dry_run);
        let restored = unimac_files::restore(
            path,
            at,
            if is_in_place { path } else { &to },
            key,
            &options,
            view,
        )?;
        Ok(history::restore(restored, dry_run))
    })
}

pub fn prune(Prune { part, older_than, dry_run }: Prune) -> Status {
    on_tree(Verb::Prune, part, |path, key, tree, view| {
        let mut options = PruneOptions::default();
        (options.tree, options.dry_run) = (tree, dry_run);
        Ok(history::prune(unimac_files::prune(path, older_than, key, &options, view)?, dry_run))
    })
}
