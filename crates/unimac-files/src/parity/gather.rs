//! Reading the members of a new group. Only a piece that has the manifest's tag gets in.

use std::collections::BTreeMap;

use super::holdings::{Held, Holdings};
use super::share_out;
use crate::engine::report::Observer;
use crate::key::piece::PieceKey;
use crate::model::entry::{Facts, Kind};
use crate::model::finding::{Finding, Problem};
use crate::model::name::Name;
use crate::model::trouble::Trouble;
use crate::source::salvage::OpenFile;
use crate::source::{Fault, Reader, Source};

/// A piece is looked for in no more files than this.
const MOST_TWINS: usize = 16;

/// Reads pieces, and checks each against the manifest.
pub struct Gatherer<'a> {
    pub source: &'a dyn Source,
    pub holdings: &'a Holdings,
    pub key: PieceKey,
    pub readers: usize,
    pub observer: &'a dyn Observer,
}

/// A reader, and the file that it was last asked for.
type Tools<'a> = (Box<dyn Reader + 'a>, Option<(u32, Facts)>);

impl Gatherer<'_> {
    fn read_from(
        &self,
        tools: &mut Tools<'_>,
        held: Held,
        bytes: &mut [u8],
    ) -> Result<(), Box<Finding>> {
        let ((reader, last), name) = (tools, &self.holdings.files[held.file as usize]);
        let start = u64::from(held.number) * self.holdings.piece_size;
        let end = start + bytes.len() as u64;
        let changed = || {
            let ranges = Some(std::iter::once(start..end).collect());
            Box::new(Finding { ranges, ..Finding::new(Problem::Changed, name) })
        };
        let facts = match last.take().filter(|(file, _)| *file == held.file) {
            Some((_, facts)) => facts,
            None => match self.source.describe(name) {
                Ok((Kind::File(facts), _)) => facts,
                Ok(_) => return Err(changed()),
                Err(error) if Trouble::of(&error) == Trouble::Absent => {
                    return Err(Finding::new(Problem::Missing, name).into());
                }
                Err(error) => return Err(Finding::unreadable(name, &error).into()),
            },
        };
        let facts = &last.insert((held.file, facts)).1;
        match (OpenFile { reader: &mut **reader, name, facts }).read(start, bytes) {
            Ok(()) if self.key.tag(bytes) == held.member.tag => Ok(()),
            Ok(()) | Err(Fault::Changed) => Err(changed()),
            Err(fault) => Err(Finding::unreadable(name, &fault.into()).into()),
        }
    }

    /// From any file that should have it.
    fn read(
        &self,
        tools: &mut Tools<'_>,
        piece: usize,
        bytes: &mut [u8],
    ) -> Result<(), Box<Finding>> {
        let pieces = &self.holdings.pieces;
        self.read_from(tools, pieces[piece], bytes).or_else(|finding| {
            let mut twins =
                self.holdings.with_tag(pieces[piece].member.tag).skip(1).take(MOST_TWINS);
            let is_found = twins.any(|twin| self.read_from(tools, pieces[twin], bytes).is_ok());
            if is_found { Ok(()) } else { Err(finding) }
        })
    }

    /// Why not, if not one of `pieces` is good.
    pub fn none_of(&self, pieces: &[usize]) -> Option<Vec<Finding>> {
        let mut tools = (self.source.reader(), None);
        let fault = |&piece: &usize| {
            let mut bytes = vec![0; self.holdings.pieces[piece].member.len as usize];
            self.read(&mut tools, piece, &mut bytes).err().map(|finding| *finding)
        };
        pieces.iter().map(fault).collect()
    }

    /// Packs those of `pieces` that are good into `buffer`, and returns them.
    pub fn gather(
        &self,
        pieces: &[usize],
        buffer: &mut [u8],
        findings: &mut Vec<Finding>,
    ) -> Vec<usize> {
        let len_of = |piece: usize| self.holdings.pieces[piece].member.len as usize;
        let mut results = Vec::from_iter(pieces.iter().map(|_| None));
        let mut rest = &mut *buffer;
        let jobs = pieces.iter().zip(&mut results).map(|(&piece, result)| {
            (piece, rest.split_off_mut(..len_of(piece)).expect("the buffer has room"), result)
        });
        let tools = || (self.source.reader(), None);
        share_out(self.readers, jobs, tools, |tools, (piece, bytes, result)| {
            if !self.observer.is_cancelled() {
                *result = Some(self.read(tools, piece, bytes));
                self.observer.progress(bytes.len() as u64);
            }
        });
        let (mut good, mut from, mut to) = (Vec::new(), 0, 0);
        for (&piece, result) in pieces.iter().zip(results) {
            if let Some(Ok(())) = result {
                (from != to).then(|| buffer.copy_within(from..from + len_of(piece), to));
                to += len_of(piece);
                good.push(piece);
            }
            findings.extend(result.and_then(Result::err).map(|finding| *finding));
            from += len_of(piece);
        }
        good
    }
}

/// One finding for each file, in order.
pub fn by_file(findings: Vec<Finding>) -> Vec<Finding> {
    let mut files = BTreeMap::<Name, Finding>::new();
    for finding in findings {
        match files.get_mut(&finding.name) {
            Some(Finding { ranges: Some(ranges), .. }) => {
                ranges.extend(finding.ranges.into_iter().flatten())
            }
            Some(_) => {}
            None => _ = files.insert(finding.name.clone(), finding),
        }
    }
    files.into_values().collect()
}
