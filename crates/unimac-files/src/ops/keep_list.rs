//! `export --keep`: from now on, each place carries a current SHA256SUMS.

use std::path::PathBuf;

use crate::engine::merge::Pair;
use crate::engine::plan::{Purpose, plan};
use crate::engine::report::{Observer, Report};
use crate::error::{Context, Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::spool::Text;
use crate::records::places::after;
use crate::records::sums::digests::{Digests, Fingerprint};
use crate::records::sums::sign::sign;
use crate::records::sums::{LIST, Setting};
use crate::run::archive::{Archive, Request, TreeOptions};
use crate::run::site::{Intent, Site};
use crate::source::place::{Address, Place};

/// How to [`keep_list`]. Begin with the default, and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct KeepListOptions {
    /// The state folder. The list is of a whole place, so `only` must be empty.
    pub tree: TreeOptions,
    /// The SSH key that is to sign the list, now and whenever it changes.
    pub sign: Option<PathBuf>,
    /// Stop keeping a list, and remove it.
    pub stop: bool,
}

/// Gives a place `.unimac/SHA256SUMS`, which `sha256sum --check` takes in the place's own folder.
///
/// From then on every command that changes the manifest keeps it current, and [`copy`](crate::copy)
/// gives one to each copy. Only files that have no digest yet are read. One that does not match the
/// manifest is a finding, and is left out. The report's `listed` counts the list's files.
pub fn keep_list(
    data: &Place,
    key: &MasterKey,
    options: &KeepListOptions,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    let request = Request { key, options: &options.tree, observer };
    let archive = Archive::open("export", data, Intent::Write, request)?;
    let Archive { records, manifest, .. } = &archive;
    Site::refuse_users_folder(manifest, data)?;
    let Some(own) = records.own.as_ref().filter(|_| options.tree.only.is_empty()) else {
        let why = "a list is kept only for the whole of a folder that has its manifest in it";
        return Err(ErrorKind::Usage.because(why));
    };
    let absolute = |file| std::path::absolute(file).map(Address::new).cannot("find", "the SSH key");
    let signer = options.sign.as_ref().map(absolute).transpose()?;
    // To find out now, and not after hours, whether that can be done.
    signer.iter().try_for_each(|signer| sign(&Text::default(), signer).map(drop))?;
    records.establish().and_then(|()| records.restore_description())?;
    let written = after(records.sums().map(|sums| sums.setting.written).unwrap_or_default());
    let setting = Setting { written, is_kept: !options.stop, signer };

    let run = archive.run()?;
    run.report(|tally| {
        if setting.is_kept {
            let known = Digests::known(records, &[]);
            let plan = |pair: &Pair| {
                let is_new = known.get(Fingerprint::of(&pair.content()?.tags)).is_none();
                Some(records.fresh_digests.tap(plan(pair, Purpose::default()).filter(|_| is_new)?))
            };
            run.survey(&run.engine(), &run.filter, plan, |pair, mut judgement| {
                if pair.content().is_some_and(|it| known.get(Fingerprint::of(&it.tags)).is_none()) {
                    tally.add(&pair, &mut judgement, false);
                }
                Ok(())
            })?;
        }
        records.update_sums(manifest, Some(setting), &[])?;
        let sums = records.sums();
        tally.report.listed = sums.as_ref().map_or(0, |sums| sums.listed);
        if let Some(flaw) = sums.and_then(|sums| sums.flaw(manifest)) {
            observer.warning(&format!("{} {flaw}", own.shown(LIST)));
            tally.refuse();
        }
        Ok(())
    })
}
