//! Building a file from the good pieces of its own and of its copies.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::lender::Lender;
use crate::engine::tally::Tally;
use crate::error::{Context, Error};
use crate::key::Chunk;
use crate::key::master::MasterKey;
use crate::model::entry::{Content, Entry, Facts, Kind, PieceTag, piece_bytes};
use crate::model::escape::printable;
use crate::model::finding::Finding;
use crate::model::name::Name;
use crate::run::Run;
use crate::run::staging::{Batch, Closed, make, unwritable};
use crate::source::local::Access;
use crate::source::place::Place;
use crate::source::{Attributes, Fault, Over, Reader, Target};
use crate::state::replaced::Replaced;

/// Of a larger file, only the pieces that are replaced are kept.
const KEPT_WHOLE: u64 = 256 << 20;

pub struct Mender<'a> {
    run: &'a Run<'a>,
    target: Arc<dyn Target>,
    copies: Rc<[Lender<'a>]>,
    dry_run: bool,
    replaced: Option<Replaced<'a>>,
    has_replaced: bool,
    batch: Batch<Vec<Finding>>,
    /// Folders that were made, and the modes that they get once they are filled.
    folders: Vec<(Name, u16)>,
}

/// A file that may have the piece that is wanted.
struct Donor<'a> {
    name: Name,
    reader: Box<dyn Reader + 'a>,
    facts: Facts,
    mode: Option<u16>,
}

impl<'a> Donor<'a> {
    fn open(copy: &'a Lender<'_>, name: Name) -> Option<Self> {
        let (Kind::File(facts), mode) = copy.source.describe(&name).ok()? else { return None };
        Some(Self { name, reader: copy.source.reader(), facts, mode })
    }
}

/// Why a path stays as it is.
enum Failure {
    /// No copy has these pieces.
    Lacks(Vec<Range<u64>>),
    Because(&'static str),
    Io(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl<'a> Mender<'a> {
    pub fn new(
        run: &'a Run<'a>,
        copies: &[Place],
        key: &'a MasterKey,
        dry_run: bool,
    ) -> Result<Self, Error> {
        let access = Access { follow_links: run.header.follow_links, ..Access::default() };
        let open = |copy| Lender::open(copy, run, key);
        // One disk that is not plugged in should not keep the others from helping.
        let (lenders, mut errors): (Vec<_>, Vec<_>) =
            copies.iter().map(open).partition(Result::is_ok);
        if let Some(Err(error)) = errors.pop_if(|_| lenders.is_empty()) {
            return Err(error);
        }
        errors
            .into_iter()
            .filter_map(Result::err)
            .for_each(|error| run.observer.warning(&error.to_string()));
        Ok(Self {
            run,
            target: run
                .site
                .root
                .target(Access { from_disk: true, ..access })
                .expect("it is no stream"),
            copies: lenders.into_iter().flatten().collect(),
            dry_run,
            replaced: run.state.as_ref().map(Replaced::new),
            has_replaced: false,
            batch: Batch::default(),
            folders: Vec::new(),
        })
    }

    /// Puts `sealed` in the place of `found`, and passes on its `findings` with what came of them.
    pub fn mend(
        &mut self,
        sealed: &Entry,
        found: Option<&Kind<Facts>>,
        findings: Vec<Finding>,
        tally: &mut Tally<'_>,
    ) -> Result<(), Error> {
        let result = match (&sealed.kind, found) {
            (Kind::File(_), Some(Kind::Dir))
            | (Kind::Link(_) | Kind::Special(_), Some(Kind::File(_) | Kind::Dir))
            | (Kind::Dir, Some(Kind::File(_))) => {
                Err(Failure::Because("something else is in its place; move that away"))
            }
            (Kind::File(content), _) => self.build(sealed, content, found, &findings),
            _ if self.dry_run => Ok(None),
            _ => self.make(sealed, found).map(|()| None),
        };
        if self.run.observer.is_cancelled() {
            return Err(Error::cancelled());
        }
        let (remark, error) = match result {
            Ok(Some(closed)) => {
                self.batch.push(findings, closed);
                return if self.batch.is_full() { self.settle(tally) } else { Ok(()) };
            }
            Ok(None) if self.dry_run => (Some("can be mended".into()), None),
            Ok(None) => {
                tell(findings, Ok(()), tally);
                return Ok(());
            }
            Err(Failure::Lacks(pieces)) => {
                let more = if pieces.len() > 1 {
                    format!(", or {} more pieces", pieces.len() - 1)
                } else {
                    String::new()
                };
                (
                    Some(format!(
                        "no copy has bytes {} to {}{more}",
                        pieces[0].start, pieces[0].end
                    )),
                    None,
                )
            }
            Err(Failure::Because(why)) => (Some(why.into()), None),
            Err(Failure::Io(error)) => (None, Some(unwritable(&sealed.name, &error))),
        };
        for finding in findings.into_iter().chain(error) {
            let detail = Vec::from_iter(finding.detail.iter().chain(&remark).cloned()).join("; ");
            tally.tell(Finding {
                detail: Some(detail).filter(|detail| !detail.is_empty()),
                ..finding
            });
        }
        Ok(())
    }

    fn make(&mut self, sealed: &Entry, found: Option<&Kind<Facts>>) -> Result<(), Failure> {
        let (name, target) = (&sealed.name, &*self.target);
        let is_there = found.is_some_and(|found| found.word() == sealed.kind.word());
        if found.is_some() && !is_there {
            target.remove(name, false)?;
        }
        if (!is_there || matches!(found, Some(Kind::Link(_)))) && !make(target, name, &sealed.kind)?
        {
            return Err(Failure::Because("it cannot be made here"));
        }
        let in_copy = || {
            self.copies
                .iter()
                .filter_map(|copy| copy.source.describe(name).ok())
                .find(|found| found.0.is_dir())?
                .1
        };
        let mode =
            sealed.mode.or_else(|| Some(in_copy().filter(|_| sealed.kind.is_dir())? & 0o777));
        self.folders.extend(mode.map(|mode| (name.clone(), mode)));
        Ok(())
    }

    /// `None` in a dry run.
    fn build(
        &mut self,
        sealed: &Entry,
        content: &Content,
        found: Option<&Kind<Facts>>,
        findings: &[Finding],
    ) -> Result<Option<Closed>, Failure> {
        let (name, target, copies) = (&sealed.name, self.target.clone(), self.copies.clone());
        let facts = found.and_then(Kind::file);
        let mut own = facts.map(|facts| Donor {
            name: name.clone(),
            reader: target.reader(),
            facts: facts.clone(),
            mode: None,
        });
        let mut donors =
            Vec::from_iter(copies.iter().filter_map(|copy| Donor::open(copy, name.clone())));
        let mut others = copies.iter().filter_map(|copy| {
            Donor::open(copy, copy.name_for(content).filter(|other| other != name)?)
        });
        // Its folder may be missing too, and lie above the part that is mended or have moved.
        if !self.dry_run && found.is_none() && target.abilities().keeps_entries {
            let folders = name.ancestors().filter_map(Name::parse);
            let above =
                Vec::from_iter(folders.take_while(|folder| target.describe(folder).is_err()));
            above.iter().rev().try_for_each(|folder| target.make_folder(folder))?;
        }
        let mut draft = (!self.dry_run).then(|| target.draft(name, content.size)).transpose()?;
        let recorded = Attributes { time: content.time, mode: sealed.mode };
        draft.iter_mut().for_each(|draft| draft.announce(recorded));
        let known_bad = BTreeSet::from_iter(
            findings.iter().flat_map(|f| f.ranges.iter().flatten()).map(|range| range.start),
        );
        let is_sparse = own.iter().chain(&donors).any(|donor| donor.facts.sparse);
        let (mut piece, mut taken, mut lacking) = (Vec::new(), Vec::new(), Vec::new());
        for (i, tag) in (0..).zip(content.tags.pieces()) {
            let range = piece_bytes(i..i + 1, content.size, self.run.piece_size());
            let mut has = |donor: &mut Donor<'_>| self.fetch(donor, &range, tag, &mut piece);
            let is_own = !known_bad.contains(&range.start) && own.as_mut().is_some_and(&mut has);
            if !is_own && !range.is_empty() {
                let mut is_found = donors.iter_mut().any(&mut has);
                while !is_found && let Some(mut other) = others.next() {
                    is_found = has(&mut other);
                    donors.push(other);
                }
                if is_found { &mut taken } else { &mut lacking }.push(range.clone());
            }
            if self.run.observer.is_cancelled() {
                return Ok(None);
            }
            draft.take_if(|_| !lacking.is_empty());
            let is_hole = is_sparse && piece.iter().all(|&byte| byte == 0);
            let chunk = if is_hole || range.is_empty() {
                Chunk::Zeros(range.end - range.start)
            } else {
                Chunk::Data(&piece)
            };
            draft.as_mut().map_or(Ok(()), |draft| draft.write(chunk))?;
        }
        let Some(draft) = draft else {
            return if lacking.is_empty() { Ok(None) } else { Err(Failure::Lacks(lacking)) };
        };
        if let Some(own) = &mut own {
            taken.extend(Some(content.size..own.facts.size).filter(|tail| !tail.is_empty()));
            self.keep(name, own, taken)?;
        }
        let from_copy = donors
            .iter_mut()
            .find_map(|donor| {
                donor.mode.or_else(|| donor.reader.attributes(&donor.name).ok()?.mode)
            })
            .filter(|_| facts.is_none())
            .map(|mode| mode & 0o777);
        let attributes = Attributes { time: content.time, mode: sealed.mode.or(from_copy) };
        let over = facts
            .map_or(if found.is_some() { Over::Anything } else { Over::Nothing }, |facts| {
                Over::File(facts.clone())
            });
        let mut closed =
            Closed::new(&target, draft, (name, attributes), content.tags.clone(), over)?;
        closed.has_unique_pieces = facts.is_some();
        Ok(Some(closed))
    }

    /// Fills `piece`, and says whether it is the one with `tag`.
    fn fetch(
        &self,
        donor: &mut Donor<'_>,
        range: &Range<u64>,
        tag: &PieceTag,
        piece: &mut Vec<u8>,
    ) -> bool {
        piece.clear();
        let mut take = |chunk: Chunk<'_>| {
            chunk.slices().for_each(|bytes| piece.extend(bytes));
            if self.run.observer.is_cancelled() { Err(Fault::Stopped) } else { Ok(()) }
        };
        range.end <= donor.facts.size
            && donor.reader.read(&donor.name, &donor.facts, range.clone(), &mut take).is_ok()
            && self.run.hasher.piece_key().is_some_and(|key| key.tag(piece) == *tag)
    }

    /// Saves the old file, or else its `ranges`, each at its own offset. What cannot be read is a hole.
    fn keep(
        &mut self,
        name: &Name,
        own: &mut Donor<'_>,
        mut ranges: Vec<Range<u64>>,
    ) -> io::Result<()> {
        let (size, piece_size) = (own.facts.size, self.run.piece_size());
        self.has_replaced |= !ranges.is_empty();
        let Some(replaced) = self.replaced.as_mut().filter(|_| !ranges.is_empty()) else {
            return Ok(());
        };
        if size <= KEPT_WHOLE {
            ranges = Vec::from_iter(
                (0..size.div_ceil(piece_size)).map(|i| piece_bytes(i..i + 1, size, piece_size)),
            );
        }
        let ranges = ranges.into_iter().map(|range| range.start.min(size)..range.end.min(size));
        let len = ranges.clone().map(|range| range.end - range.start).sum();
        replaced.keep(name, len, |file: &mut File| {
            for range in ranges.filter(|range| !range.is_empty()) {
                let mut written = file.seek(SeekFrom::Start(range.start)).map(drop);
                let read = own.reader.read(name, &own.facts, range, &mut |chunk| {
                    written = match chunk {
                        Chunk::Data(bytes) => file.write_all(bytes),
                        Chunk::Zeros(len) => file.seek_relative(len as i64),
                    };
                    if written.is_ok() { Ok(()) } else { Err(Fault::Stopped) }
                });
                written?;
                if let Err(fault @ Fault::Changed) = read {
                    return Err(fault.into());
                }
            }
            file.set_len(size)
        })
    }

    /// Removes a draft that a killed run has left.
    pub fn sweep(&self, litter: &Name) {
        if !self.dry_run {
            _ = self.target.remove(litter, false);
        }
    }

    /// Gives the files that have been built their names.
    pub fn settle(&mut self, tally: &mut Tally<'_>) -> Result<(), Error> {
        self.batch.settle(&self.run.hasher, self.run.observer, |findings, result| {
            tell(findings, result.map(drop), tally)
        })
    }

    pub fn finish(&mut self, tally: &mut Tally<'_>) -> Result<(), Error> {
        self.settle(tally)?;
        for (name, mode) in self.folders.drain(..).rev() {
            let adjusted = self.target.adjust(&name, Attributes { time: None, mode: Some(mode) });
            adjusted.err().into_iter().for_each(|error| tally.tell(unwritable(&name, &error)));
        }
        self.target.sync().cannot("sync", &self.run.site.data)?;
        let observer = self.run.observer;
        match &self.replaced {
            _ if !self.has_replaced => {}
            Some(Replaced { folder, .. }) => {
                observer.note(&format!("the old bytes are kept in {}", printable(folder)));
            }
            None => {
                observer.warning("there is no state folder, so the old bytes have not been kept")
            }
        }
        Ok(())
    }
}

fn tell(findings: Vec<Finding>, result: Result<(), Finding>, tally: &mut Tally<'_>) {
    let settled = result.is_ok();
    findings
        .into_iter()
        .map(|finding| Finding { settled, ..finding })
        .chain(result.err())
        .for_each(|finding| tally.tell(finding));
}
