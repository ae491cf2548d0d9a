//! Making what use can be made of a damaged manifest. Nothing that comes from here is authentic.

use std::fmt::Display;
use std::io::{BufRead, Read};

use unimac::Algorithm;

use super::entry::{Hex, Layout, parse_piece};
use super::header::{Header, PIECE_SIZES, TreeId, is_allowed};
use super::lines::{LineError, Lines, decoded};
use super::read::{is_nearly, text, wrong_key};
use super::sealed::Manifest;
use super::write::Writer;
use super::{MAX_LINE_LEN, hex, number, value, word};
use crate::error::{Context, Error, Flaw, cannot};
use crate::key::master::{KeyId, MasterKey};
use crate::model::entry::{Content, Entry, Kind, Tags};
use crate::model::filter::Excludes;
use crate::model::text::Id;

/// The entries that still parse, and the numbers of the lines that were passed over.
pub fn salvage(
    input: impl Read,
    key: &MasterKey,
    place: &dyn Display,
) -> Result<(Manifest, Skipped), Error> {
    let lines = Lines::new(decoded(input).cannot("read the manifest", place)?);
    let mut salvager = Salvager { lines, place, skipped: Skipped::default() };
    salvager.advance()?;
    let header = salvager.header(key)?;
    let (layout, mut writer) = (Layout::of(&header), Writer::unsealed(&header)?);

    // A damaged path may sort far ahead, so an entry is held until the next shows that it fits.
    let (mut last, mut held) = (None, None::<(u64, Entry)>);
    while let Some((line, entry)) = salvager.entry(layout)? {
        if last.as_ref().is_some_and(|last| entry.name <= *last) {
            salvager.skipped.add(line);
            continue;
        }
        let next = entry.name.clone();
        match held.replace((line, entry)) {
            Some((_, fits)) if fits.name < next => {
                writer.push(&fits)?;
                last = Some(fits.name);
            }
            Some((line, _)) => salvager.skipped.add(line),
            None => {}
        }
    }
    held.iter().try_for_each(|(_, entry)| writer.push(entry))?;
    Ok((writer.finish()?, salvager.skipped))
}

/// Lines that could not be used.
#[derive(Default)]
pub struct Skipped {
    pub count: u64,
    /// The numbers of the first few.
    pub first: Vec<u64>,
}

impl Skipped {
    fn add(&mut self, line: u64) {
        self.count += 1;
        self.first.extend((self.count <= 10).then_some(line));
    }
}

struct Salvager<'a, R> {
    lines: Lines<R>,
    place: &'a dyn Display,
    skipped: Skipped,
}

impl<R: BufRead> Salvager<'_, R> {
    fn advance(&mut self) -> Result<(), Error> {
        loop {
            match self.lines.advance() {
                Ok(_) => return Ok(()),
                // Such as a run of zeros where a disk has lost some blocks.
                Err(LineError::LongLine) if self.skipped.count < 1024 => {
                    self.skipped.add(self.lines.number);
                }
                Err(LineError::Io(error)) => {
                    return Err(cannot("read the manifest", self.place, &error));
                }
                Err(_) => return Err(self.hopeless("it is past the limits of a manifest")),
            }
        }
    }

    fn hopeless(&self, why: &str) -> Error {
        Flaw::Foreign.because(format!("nothing can be salvaged from {}: {why}", self.place))
    }

    /// A setting that is lost keeps its default, and one that has a wrong byte is put right.
    fn header(&mut self, key: &MasterKey) -> Result<Header, Error> {
        const FIELDS: &str = "unimac-manifest algorithm key-id created label tree generation \
                              piece-size modes follow-links follows partial only exclude";
        let mut header = Header::first(key, "unknown".into())?;
        header.created = "unknown".into();
        let (mut known, mut has_pieces, mut excluded) = (0, false, 0);
        for _ in 0..MAX_LINE_LEN {
            let mut rest = self.lines.line();
            let first = word(&mut rest);
            if matches!(first, b"" | b"file" | b"dir" | b"link" | b"fifo" | b"seal") {
                break;
            }
            let field = nearest(FIELDS.split_whitespace(), first);
            known += usize::from(field.is_some());
            has_pieces |= matches!(field, Some("tree" | "generation" | "piece-size"));
            match field {
                Some("algorithm") => {
                    let allowed = Algorithm::all().iter().filter(|&&known| is_allowed(known));
                    header.algorithm = *nearest(allowed, rest).unwrap_or(&header.algorithm);
                }
                Some("key-id") => match hex(rest).map(KeyId) {
                    Some(id) if !is_nearly(id, key.id()) => {
                        return Err(wrong_key(self.place, id, key));
                    }
                    _ => {}
                },
                Some("created") => header.created = short_text(rest).unwrap_or(header.created),
                Some("label") => header.label = short_text(rest).unwrap_or(header.label),
                Some("tree") => header.tree = Id::parse(rest).map(TreeId),
                Some("generation") => header.generation = number(rest, 10),
                Some("piece-size") => {
                    let sizes = (0..u64::BITS).map(|n| 1 << n).filter(|n| PIECE_SIZES.contains(n));
                    header.piece_size = nearest(sizes, rest).or(header.piece_size);
                }
                Some("modes") => header.modes = true,
                Some("follow-links") => header.follow_links = true,
                Some("exclude") if excluded < MAX_LINE_LEN / 4 => {
                    excluded += rest.len() + "exclude \n".len();
                    let is_valid =
                        |glob: &String| Excludes::new(std::slice::from_ref(glob)).is_ok();
                    header.excludes.extend(short_text(rest).filter(is_valid));
                }
                Some(_) => {}
                None => self.skipped.add(self.lines.number),
            }
            self.advance()?;
        }
        if known == 0 && self.lines.line().is_empty() {
            return Err(self.hopeless("no line of it is a manifest's"));
        }
        if Excludes::new(&header.excludes).is_err() {
            header.excludes.clear();
        }
        let format_1 =
            Header { format: 1, tree: None, generation: None, piece_size: None, ..header.clone() };
        // With the whole header gone, the first file's line still tells the format.
        let is_format_1 = match known {
            0 => Layout::of(&format_1)
                .parse(self.lines.line())
                .is_ok_and(|e| e.kind.file().is_some()),
            _ => !has_pieces,
        };
        Ok(if is_format_1 { format_1 } else { header })
    }

    /// The next entry that parses, and the number of its line.
    fn entry(&mut self, layout: Layout) -> Result<Option<(u64, Entry)>, Error> {
        while !self.lines.line().is_empty() {
            let (number, line) = (self.lines.number, self.lines.line());
            let is_seal = value(line, "seal").is_some();
            let parsed = layout.parse(line).ok().filter(|_| line.len() < MAX_LINE_LEN / 8);
            self.advance()?;
            if let Some(mut entry) = parsed
                && self.pieces(layout, &mut entry)?
            {
                return Ok(Some((number, entry)));
            } else if !is_seal {
                self.skipped.add(number);
            }
        }
        Ok(None)
    }

    /// Gives `entry` its further pieces, if there is a line for each. One whose tag is lost then
    /// shows as a bad piece.
    fn pieces(&mut self, layout: Layout, entry: &mut Entry) -> Result<bool, Error> {
        let further = layout.further_pieces(entry);
        let Kind::File(Content { tags: Tags::Pieces(tags), .. }) = &mut entry.kind else {
            return Ok(true);
        };
        for _ in 0..further {
            let line = self.lines.line();
            if nearest(["piece "], line.get(..6).unwrap_or_default()).is_none() {
                return Ok(false);
            }
            tags.push(parse_piece(line).unwrap_or_else(|_| {
                self.skipped.add(self.lines.number);
                [0; 16]
            }));
            self.advance()?;
        }
        Ok(true)
    }
}

fn short_text(field: &[u8]) -> Option<String> {
    text(field).filter(|text| (1..=4096).contains(&text.len()))
}

/// The candidate that is spelt as `text` is, or else differs from it in one byte.
fn nearest<T: Display>(candidates: impl IntoIterator<Item = T>, text: &[u8]) -> Option<T> {
    let distance = |candidate: T| {
        let spelt = candidate.to_string();
        let wrong = spelt.bytes().zip(text).filter(|(a, b)| a != *b).count();
        (spelt.len() == text.len() && wrong <= 1).then_some((wrong, candidate))
    };
    Some(candidates.into_iter().filter_map(distance).min_by_key(|(wrong, _)| *wrong)?.1)
}

/// The tree that a manifest says it is of. It serves only to look for a spare.
pub fn tree_claimed(input: impl Read) -> Option<TreeId> {
    let mut lines = Lines::new(decoded(input).ok()?);
    (0..8).find_map(|_| Id::parse(value(lines.advance().ok()?, "tree")?).map(TreeId))
}

/// Where `damaged` first differs from `good`, in words, if it is a damaged copy of that very manifest.
pub fn first_difference(damaged: impl Read, good: &Manifest) -> Option<String> {
    let mut theirs = Lines::new(decoded(damaged).ok()?);
    let mut ours = Lines::new(decoded(good.text()).ok()?);
    while theirs.advance().ok()? == ours.advance().ok()? {
        if ours.line().is_empty() {
            return None;
        }
    }
    let at = theirs.line().iter().zip(ours.line()).take_while(|(a, b)| a == b).count();
    let index = ours.line()[..at].iter().filter(|&&byte| byte == b' ').count();
    let name = word(&mut ours.line());
    let field = match ours.number <= good.header.lines().len() as u64 || name == b"seal" {
        true => str::from_utf8(name).ok()?.into(),
        false => Layout::of(&good.header).fields(name).nth(index)?.to_string(),
    };
    let place = format!("on line {}, in the {field}", theirs.number);
    // Another generation differs too, but has another seal.
    let seal = Hex(&good.seal?).to_string();
    while name != b"seal" && !theirs.line().ends_with(seal.as_bytes()) {
        if theirs.advance().ok()?.is_empty() {
            return None;
        }
    }
    Some(place)
}
