//! Bringing parity up to date with a manifest.
//!
//! There is no journal. A group is written whole and read back, and an old one is removed only when
//! each recorded piece that it has is in a sound group. So a run can be killed anywhere, and a
//! piece that is bad, and so gets into no new group, keeps its old one.

use std::sync::mpsc::sync_channel;

use super::coverage::{Coverage, ParityState};
use super::gather::{Gatherer, by_file};
use super::holdings::Holdings;
use super::layout::Layout;
use super::make::{Maker, padded, store};
use super::{MOST_PIECE_SIZE, Parity};
use crate::engine::report::Observer;
use crate::engine::threads::Threads;
use crate::error::{Context, Error, ErrorKind};
use crate::key::piece::PieceKey;
use crate::manifest::Manifest;
use crate::model::finding::Finding;
use crate::records::Records;
use crate::records::parity::Group;
use crate::records::parity::group::Member;
use crate::run::site::Site;
use crate::source::buffer::Buffer;
use crate::source::local::Access;

/// What an update has done.
#[derive(Default)]
pub struct Updated {
    pub state: ParityState,
    /// Groups.
    pub written: u64,
    pub removed: u64,
    /// The bytes of the pieces in the new groups.
    pub bytes: u64,
    /// The files that are not as recorded, and so got no new parity.
    pub findings: Vec<Finding>,
}

/// For a command that has changed a place. Its work stands even if this fails, so that only warns.
pub fn keep_current(
    site: &Site,
    records: &Records<'_>,
    manifest: &Manifest,
    threads: Option<std::num::NonZero<usize>>,
    observer: &dyn Observer,
) {
    let parity = Parity::in_use(site, records, manifest, threads, observer);
    let updated = parity.and_then(|parity| parity.map(|mut it| it.update(site)).transpose());
    let why = match updated.map(|updated| updated?.findings.into_iter().next()) {
        Ok(None) => return,
        Ok(Some(Finding { name, problem, .. })) => format!("{name} is {problem}"),
        Err(error) => error.to_string(),
    };
    observer.warning(&format!(
        "the parity of {} is not up to date: {why}; `unimac parity` goes on with it",
        site.data
    ));
}

pub fn refuse_large_pieces(piece_size: Option<u64>) -> Result<(), Error> {
    match piece_size {
        Some(size) if size > MOST_PIECE_SIZE => Err(ErrorKind::Usage.because(
            "parity needs pieces of at most 64 MiB; `unimac tag --piece-size 8MiB` makes them so",
        )),
        _ => Ok(()),
    }
}

/// The groups that are to go, each with the recorded pieces that it may still be needed for.
struct Retiring {
    groups: Vec<(String, Vec<usize>)>,
    is_covered: Vec<bool>,
}

impl Parity<'_> {
    /// From now on the place has this much. With 0, it has none.
    pub fn change_to(
        mut self,
        percent: u8,
        site: &Site,
        records: &Records<'_>,
    ) -> Result<Updated, Error> {
        let removed = match percent {
            0 => Some(self.remove(site)?),
            _ => self.set_percent(percent).map(|()| None)?,
        };
        records.note_parity(self.manifest, percent)?;
        removed.map_or_else(|| self.update(site), Ok)
    }

    fn set_percent(&mut self, percent: u8) -> Result<(), Error> {
        refuse_large_pieces(self.manifest.header.scheme().piece_size)?;
        if !self.catalogue.has_setting || percent != self.catalogue.percent {
            self.folder.set_percent(self.envelope, percent)?;
            (self.catalogue.percent, self.catalogue.has_setting) = (percent, true);
        }
        Ok(())
    }

    fn remove(&self, site: &Site) -> Result<Updated, Error> {
        let recorded = Holdings::of(self.manifest)?.files;
        if let Some(name) = recorded.iter().find(|name| self.awaiting.contains(*name)) {
            return Err(ErrorKind::Usage.because(format!(
                "cannot remove the parity of {}: {name} is damaged or missing there, and may need it; \
                 run `unimac repair` first, or `unimac accept --only` on a file that is lost for good",
                site.data
            )));
        }
        self.catalogue.drafts.iter().try_for_each(|draft| self.folder.remove(draft))?;
        self.folder.remove_parity()?;
        let (state, removed) =
            (ParityState::none(self.manifest.bytes), self.catalogue.groups.len());
        Ok(Updated { state, removed: removed as u64, ..Updated::default() })
    }

    pub fn update(&mut self, site: &Site) -> Result<Updated, Error> {
        self.catalogue.drafts.iter().try_for_each(|draft| self.folder.remove(draft))?;
        self.set_percent(self.catalogue.percent)?;
        let (holdings, header) = (Holdings::of(self.manifest)?, &self.manifest.header);
        // The cache will do. Parity of the right bytes can mend the wrong ones on the disk.
        let source =
            site.root.source(Access { follow_links: header.follow_links, ..Access::default() });
        let gatherer = Gatherer {
            source: &*source,
            holdings: &holdings,
            key: PieceKey::new(self.envelope.key, header.scheme().algorithm, holdings.piece_size)?,
            readers: source.abilities().readers.min(self.threads),
            observer: self.observer,
        };
        let (coverage, mut updated) = (self.coverage(&holdings), Updated::default());
        let mut layout = Layout::plan(&holdings, &coverage, &[]);
        // A piece that stays bad must not have a sound group written anew on every run.
        if !layout.joined.is_empty()
            && let Some(findings) = gatherer.none_of(&layout.joining)
        {
            (layout, updated.findings) =
                (Layout::plan(&holdings, &coverage, &layout.joining), findings);
        }
        let mut retiring = self.retiring(coverage, &layout, &holdings)?;
        let result = self
            .retire(&mut retiring, &mut updated)
            .and_then(|()| self.write_all(&gatherer, &layout, &mut retiring, &mut updated));

        if updated.written + updated.removed > 0 || !self.catalogue.has_index {
            let indexed = self
                .reload()
                .and_then(|()| self.folder.write_index(self.envelope, &mut self.catalogue));
            result.clone().and(indexed)?;
        }
        let findings = by_file(std::mem::take(&mut updated.findings));
        result.map(|()| Updated { state: self.state_of(&holdings), findings, ..updated })
    }

    fn retiring(
        &self,
        Coverage { groups, mut is_covered }: Coverage,
        layout: &Layout,
        holdings: &Holdings,
    ) -> Result<Retiring, Error> {
        // What a copy has lost drops out of its manifest, but the archive still records it.
        let whole = self.whole.as_ref().map(Holdings::of).transpose()?;
        let is_lacked = |member: &Member| {
            whole.as_ref().is_some_and(|whole| whole.find(member).is_some())
                && holdings.find(member).is_none()
        };
        let joined = layout.joined.iter().flat_map(|&i| &groups[i].pieces);
        joined.for_each(|&piece| is_covered[piece] = false);
        let all = groups.into_iter().zip(&self.catalogue.groups).enumerate();
        let due = all.filter(|(i, (standing, _))| !standing.is_sound || layout.joined.contains(i));
        let due = due.filter(|(_, (_, group))| !group.roster.members.iter().any(is_lacked));
        let groups = due.map(|(_, (standing, group))| (group.roster.path(), standing.pieces));
        Ok(Retiring { groups: groups.collect(), is_covered })
    }

    /// Removes the groups that nothing needs any more.
    fn retire(&self, retiring: &mut Retiring, updated: &mut Updated) -> Result<(), Error> {
        let Retiring { groups, is_covered } = retiring;
        let is_spent = |(_, pieces): &mut (String, Vec<usize>)| {
            while pieces.pop_if(|piece| is_covered[*piece]).is_some() {}
            pieces.is_empty()
        };
        groups
            .extract_if(.., is_spent)
            .try_for_each(|(path, _)| self.folder.remove(&path).map(|()| updated.removed += 1))
    }

    pub(super) fn maker(&self) -> Maker<'_> {
        Maker {
            key: self.envelope.key,
            tree: self.envelope.tree.expect("a place with a folder has a tree"),
            shard_key: &self.shard_key,
            percent: self.catalogue.percent,
            threads: self.threads,
        }
    }

    /// One group is read and encoded while the last is stored.
    fn write_all(
        &self,
        gatherer: &Gatherer<'_>,
        layout: &Layout,
        retiring: &mut Retiring,
        updated: &mut Updated,
    ) -> Result<(), Error> {
        let member = |&piece: &usize| gatherer.holdings.pieces[piece].member;
        let len_of =
            |pieces: &[usize]| pieces.iter().map(|it| member(it).len as usize).sum::<usize>();
        let Some(longest) = layout.groups.iter().map(|pieces| len_of(pieces)).max() else {
            return Ok(());
        };
        self.observer.expects(layout.groups.iter().map(|pieces| len_of(pieces) as u64).sum());
        let latest = self.catalogue.groups.first().map_or(0, |Group { roster, .. }| roster.serial);
        let (maker, observer, mut findings) = (self.maker(), self.observer, Vec::new());
        let result = std::thread::scope(|scope| {
            let (mut threads, findings) = (Threads::new(scope), &mut findings);
            let (sender, made) = sync_channel(0);
            let make_all = move || {
                let mut buffer = Buffer::new(padded(longest));
                for (serial, pieces) in (latest + 1..).zip(&layout.groups) {
                    let good = gatherer.gather(pieces, &mut buffer, findings);
                    let make =
                        || maker.make(serial, good.iter().map(member).collect(), &mut buffer);
                    let group = (!good.is_empty() && !observer.is_cancelled()).then(make);
                    if observer.is_cancelled() || sender.send((group, good)).is_err() {
                        break;
                    }
                }
            };
            threads.start(make_all).cannot("start", "a thread")?;
            made.into_iter().try_for_each(|(group, good)| {
                let Some((roster, file)) = group else { return Ok(()) };
                store(&self.folder, &roster, &file)?;
                updated.written += 1;
                updated.bytes += len_of(&good) as u64;
                good.iter().for_each(|&piece| retiring.is_covered[piece] = true);
                self.retire(retiring, updated)
            })
        });
        updated.findings.append(&mut findings);
        result.and_then(|()| if observer.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) })
    }
}
