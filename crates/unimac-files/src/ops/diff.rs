//! `diff`: compare two manifests.

use crate::engine::job::{Job, Reading};
use crate::engine::judge::{Change, Judge};
use crate::engine::merge::Pair;
use crate::engine::moves::Strays;
use crate::engine::report::{Observer, Report};
use crate::engine::tally::Tally;
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::block::Block;
use crate::manifest::{Layout, Manifest};
use crate::model::entry::{Entry, Facts, Found};
use crate::model::filter::Filter;
use crate::model::join::join;
use crate::run::archive::demand_format_2;
use crate::run::site::{Intent, Site};
use crate::source::place::Place;

/// Says how the tree that `new` describes differs from the one that `old` does, and reads no file.
///
/// Each is a manifest, or a tree whose manifest is in the usual place. Missing and added paths are
/// reported last. The report's manifest and header are those of `new`.
pub fn diff(
    old: &Place,
    new: &Place,
    key: &MasterKey,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    if (old, new) == (&Place::Standard, &Place::Standard) {
        return Err(
            ErrorKind::Usage.because("only one of the two manifests can be on standard input")
        );
    }
    let (before, after) = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || open(old, key));
        let after = open(new, key);
        (
            thread.map_or_else(
                |_| open(old, key),
                |thread| thread.join().expect("it does not panic"),
            ),
            after,
        )
    });
    let ((before, _), (after, place)) = (before?, after?);
    if before.header.scheme() != after.header.scheme() {
        return Err(ErrorKind::Usage.because(format!(
            "{old} and {new} differ in their algorithm or piece size, so their tags cannot be compared; \
             `unimac verify TREE -m MANIFEST` compares a tree with either"
        )));
    }
    if !before.header.is_complete() {
        observer.warning(&format!("{old} is a partial copy"));
    }
    let (filter, piece_size) = (Filter::default(), after.header.piece_size);
    let judge = Judge { filter: &filter, piece_size, keeps_entries: true, modes: true };
    Tally::new(Report::new(place, after.header.clone()), observer).run(|tally| {
        let mut strays = Strays::default();
        let parse = |block: Option<Block>, of: &Manifest| {
            block.map(|it| Layout::of(&of.header).parse_block(&it)).transpose()
        };
        for both in join(before.blocks(), after.blocks()) {
            let (old, new) = both?;
            if observer.is_cancelled() {
                return Err(Error::cancelled());
            } else if old == new {
                tally.add_intact(1);
                continue;
            }
            let (found, reading) = parse(new, &after)?.map(as_if_read).unzip();
            let pair = Pair { recorded: parse(old, &before)?, found };
            let mut judgement = judge.judge(&pair, reading.flatten());
            judgement.bytes = 0;
            if strays.collect(&pair, &judgement) {
                judgement.difference = None;
            }
            tally.report.retimed += u64::from(judgement.change == Change::Time);
            tally.add(&pair, &mut judgement, false);
        }
        let moves = strays.moves();
        moves.findings().for_each(|(_, finding)| tally.tell(finding));
        tally.add_moves(&strays, &moves, piece_size.unwrap_or(1), |_| true);
        Ok(())
    })
}

fn open(place: &Place, key: &MasterKey) -> Result<(Manifest, Place), Error> {
    let may_be_tree = !matches!(place, Place::Path(path) if !path.is_dir());
    let tree = may_be_tree
        .then(|| Site::open(place, None, Intent::Read))
        .transpose()?
        .filter(|site| site.is_tree);
    let site = tree.map_or_else(|| Site::open(&Place::Standard, Some(place), Intent::Read), Ok)?;
    let manifest = site.read_manifest(key)?;
    demand_format_2("diff", &manifest, &site.manifest).map(|()| (manifest, site.manifest))
}

/// What the engine would find of a path that is as `entry` says.
fn as_if_read(Entry { name, kind, mode }: Entry) -> (Found, Option<Reading>) {
    let found = kind
        .with(|content| Some(Facts { size: content.size, time: content.time, ..Facts::default() }));
    let reading =
        kind.file().zip(found.as_ref().and_then(|found| found.file())).map(|(content, facts)| {
            let tags = Some(content.tags.clone());
            Reading { checked: tags.clone(), fresh: tags, ..Reading::of(&Job::new(&name, facts)) }
        });
    (Found { name, described: found.map(|kind| (kind, mode)), error: None }, reading)
}
