//! Building files piece by piece, each from wherever it is right.

use std::ops::Range;

use rayon::prelude::*;

use super::donors::{Donor, Needs, Piece, Provenance, Sources, Supply};
use super::inventory::Workplace;
use super::outcome::{LineResult, Outcome};
use super::plan::{Plan, Step};
use super::rescue::{Loss, Rescue};
use super::staging::{Closed, Destination, unwritable};
use super::writer::{Commitment, Writer};
use crate::engine::report::Observer;
use crate::error::Error;
use crate::key::Chunk;
use crate::key::piece::PieceKey;
use crate::model::entry::{Entry, piece_bytes};
use crate::model::finding::{Finding, Problem};
use crate::source::Attributes;
use crate::source::pool::Pool;

/// Each holds a piece in memory.
const MOST_THREADS: usize = 8;
/// The files, and the bytes, that are built before they are handed to the writer.
const STRIDE: (usize, u64) = (1024, 1 << 30);

/// Carries out `plan`, with content from `sources`. A dry run only finds out whether they have it.
pub fn carry_out(
    place: Workplace<'_>,
    plan: Plan,
    sources: &Sources,
    commitment: Option<Commitment<'_>>,
) -> Result<Outcome, Error> {
    let lines = plan.inventory.wanted.iter().map(|wanted| &wanted.entry);
    let lines = lines.zip(&plan.steps).filter(|(_, step)| matches!(step, Step::Write { .. }));
    let mut needs = Needs::new(
        place.records.envelope.key,
        place.hasher.schemes.check,
        lines.map(|(line, _)| line),
    );
    let key = place.hasher.piece_key().expect("the format is 2");
    let rescue = Rescue::new(sources, &mut needs, key, place.observer)?;
    let donors = sources.donors(&needs);
    let assembler = Assembler {
        donors: &donors,
        rescue: &rescue,
        key,
        piece_size: place.hasher.schemes.check.piece_size.expect("the format is 2"),
        observer: place.observer,
        pool: Pool::new(place.hasher.threads.min(MOST_THREADS)),
    };
    if place.is_dry_run {
        let mut outcome = Outcome::foreseen(plan);
        for stride in strides(&outcome.plan) {
            let jobs = Vec::from_iter(stride.iter().map(|&index| (index, None)));
            for (index, built) in assembler.build_all(&outcome.plan, jobs)? {
                if let Err(finding) = built {
                    outcome.results[index] = LineResult::Failed;
                    outcome.findings.push(finding);
                }
            }
        }
        return Ok(outcome);
    }
    let mode_of = |name: &_| Some(donors.iter().find_map(|donor| donor.mode_of(name))? & 0o777);
    let mut writer = Writer::begin(place, plan, commitment, &mode_of)?;
    for stride in strides(writer.plan()) {
        let jobs = Vec::from_iter(
            stride.iter().filter_map(|&index| Some((index, Some(writer.destination(index)?)))),
        );
        for (index, built) in assembler.build_all(writer.plan(), jobs)? {
            built.transpose().map_or(Ok(()), |written| writer.receive(index, written))?;
        }
    }
    writer.finish()
}

/// The indices of the files to write.
fn strides(plan: &Plan) -> Vec<Vec<usize>> {
    let (mut strides, mut bytes) = (Vec::<Vec<usize>>::new(), 0);
    for (index, wanted) in plan.writes() {
        if strides.last().is_none_or(|last| last.len() >= STRIDE.0 || bytes >= STRIDE.1) {
            strides.push(Vec::new());
            bytes = 0;
        }
        bytes += wanted.entry.kind.file().map_or(0, |content| content.size);
        strides.last_mut().expect("it was just seen to").push(index);
    }
    strides
}

/// `None` if there was nowhere to write it, but all its pieces can be had.
type Built = Result<Option<Closed>, Finding>;

struct Assembler<'a> {
    donors: &'a [Box<dyn Donor + 'a>],
    rescue: &'a Rescue<'a>,
    key: &'a PieceKey,
    piece_size: u64,
    observer: &'a dyn Observer,
    pool: Pool,
}

impl<'a> Assembler<'a> {
    fn build_all(
        &self,
        plan: &Plan,
        jobs: Vec<(usize, Option<Destination>)>,
    ) -> Result<Vec<(usize, Built)>, Error> {
        let tools = || (Vec::from_iter(self.donors.iter().map(|donor| donor.supply())), Vec::new());
        let build = |(supplies, bytes): &mut (Vec<_>, _),
                     (index, to): (usize, Option<Destination>)| {
            (index, self.build(&plan.inventory.wanted[index].entry, to.as_ref(), supplies, bytes))
        };
        let built = match (jobs.len() > 1).then(|| self.pool.get()).flatten() {
            Some(pool) => pool.install(|| jobs.into_par_iter().map_init(tools, build).collect()),
            None => {
                let mut tools = tools();
                jobs.into_iter().map(|job| build(&mut tools, job)).collect()
            }
        };
        if self.observer.is_cancelled() { Err(Error::cancelled()) } else { Ok(built) }
    }

    fn build(
        &self,
        line: &Entry,
        to: Option<&Destination>,
        supplies: &mut [Box<dyn Supply + 'a>],
        bytes: &mut Vec<u8>,
    ) -> Built {
        let (name, content) = (&line.name, line.kind.file().expect("only files are written"));
        let failed = |error| unwritable(name, &error);
        let mut draft = to
            .map(|to| to.draft(content.size, Attributes { time: content.time, mode: line.mode }))
            .transpose()
            .map_err(failed)?;
        let (mut lacking, mut first) = (Vec::new(), None::<Provenance>);
        for (i, tag) in (0..).zip(content.tags.pieces()) {
            if self.observer.is_cancelled() {
                return Ok(None);
            }
            let piece = Piece {
                name,
                content,
                range: piece_bytes(i..i + 1, content.size, self.piece_size),
                tag,
            };
            let mut is_right = |bytes: &[u8]| self.key.tag(bytes) == *tag;
            let found =
                supplies.iter_mut().find_map(|supply| supply.find(&piece, bytes, &mut is_right));
            let len = piece.range.end - piece.range.start;
            let from = match found.or((len == 0).then(Provenance::default)) {
                Some(from) => Ok(from),
                None => self.rescue.find(&piece, supplies, bytes),
            };
            let Ok(from) = from.map_err(|loss| lacking.push((piece.range, loss))) else {
                draft = None;
                continue;
            };
            first = first.or(found);
            let is_hole = len == 0 || from.is_sparse && bytes.iter().all(|&byte| byte == 0);
            let chunk = if is_hole { Chunk::Zeros(len) } else { Chunk::Data(bytes) };
            draft.as_mut().map_or(Ok(()), |draft| draft.write(chunk)).map_err(failed)?;
        }
        if !lacking.is_empty() {
            return Err(lacks(line, lacking));
        }
        let close = |(to, draft): (&Destination, _)| {
            // A file that is replaced hands its own mode on.
            let mode = line
                .mode
                .or(first.and_then(|from| Some(from.mode? & 0o777)).filter(|_| !to.is_taken));
            to.close(draft, content.clone(), mode)
        };
        to.zip(draft).map(close).transpose().map_err(failed)
    }
}

fn lacks(line: &Entry, lacking: Vec<(Range<u64>, Option<Loss>)>) -> Finding {
    let parity =
        lacking.iter().find_map(|(piece, loss)| Some(loss.as_ref()?.in_words(piece.start)));
    let pieces = Vec::from_iter(lacking.into_iter().map(|(piece, _)| piece));
    let more = if pieces.len() > 1 {
        format!(", or {} more pieces", pieces.len() - 1)
    } else {
        String::new()
    };
    let why = format!("no copy has bytes {} to {}{more}", pieces[0].start, pieces[0].end)
        + &parity.unwrap_or_default();
    Finding { ranges: Some(pieces), ..Finding::new(Problem::Missing, &line.name).with_detail(why) }
}
