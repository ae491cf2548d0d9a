//! The members of a tar archive, in one pass: the ustar and pax formats of POSIX (XCU `pax`), and
//! GNU's (the GNU tar manual, "Tar Internals").
//!
//! An archive is checked so that it can be unpacked later, by an unknown program. So this reader does
//! not make the best of an odd one, as those programs do. It stops wherever GNU tar and bsdtar differ.

mod extension;
mod header;
mod sparse;

use std::io::{self, BufReader, Read};

use extension::Extensions;
use header::{BLOCK, Format, Header};

use super::buffer::{Buffer, CACHED};
use super::stream::pour;
use super::{Fault, Take};
use crate::model::entry::{Facts, Kind, Special};

/// One member.
pub struct Member {
    /// As the archive spells it.
    pub path: Vec<u8>,
    pub kind: Kind<Facts>,
    pub mode: Option<u16>,
    /// The earlier member whose content it shares, if it is a hard link.
    pub same_as: Option<Vec<u8>>,
    /// It follows the mark that ends the archive, so only `tar --ignore-zeros` would unpack it.
    pub is_after_end: bool,
}

/// Hands over the content of a member.
pub type Content<'a> = dyn FnMut(&mut Take<'_>) -> Result<(), Fault> + 'a;

/// Why an archive is not read to its end.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("not a tar archive")]
    Foreign,
    #[error("the archive is cut short")]
    Cut,
    #[error("the archive is damaged: {0}")]
    Damaged(&'static str),
    #[error("tar programs would not all unpack the archive alike: {0}")]
    Ambiguous(&'static str),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Cut } else { Self::Io(error) }
    }
}

/// Calls `each` for every member, with a way to read its content.
pub fn members(
    input: impl Read,
    mut each: impl FnMut(Member, &mut Content<'_>) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let (mut input, mut buffer) = (BufReader::with_capacity(32 << 10, input), Buffer::new(CACHED));
    let (mut extensions, mut is_first, mut has_ended) = (Extensions::default(), true, false);
    loop {
        let mut block = Vec::with_capacity(BLOCK);
        input.by_ref().take(BLOCK as u64).read_to_end(&mut block)?;
        let is_blank = block.iter().all(|&byte| byte == 0);
        let is_last = block.len() < BLOCK;
        let header = match Header::new(&block) {
            Some(header) => header,
            None if is_first && (is_last || !is_blank) && !header::has_magic(&block) => {
                return Err(Stop::Foreign);
            }
            None if !is_blank && has_ended => return Err(Stop::Damaged("it goes on past its end")),
            None if !is_blank && !is_last => return Err(Stop::Damaged("a header is garbled")),
            None if !extensions.is_empty() => return Err(Stop::Cut),
            None if is_last && (has_ended || block.is_empty()) => return Ok(()),
            None if is_last => return Err(Stop::Cut),
            None => {
                (is_first, has_ended) = (false, true);
                continue;
            }
        };
        if std::mem::take(&mut is_first) && header.looks_packed() {
            return Err(Stop::Ambiguous("it begins like a compressed file"));
        }
        if extensions.read(&header, &mut input)? {
            continue;
        }
        let extensions = std::mem::take(&mut extensions);
        let (mut member, stored) = describe(&header, &extensions, has_ended)?;
        let old_map = (header.flag() == b'S').then(|| sparse::in_headers(&header, &mut input));
        let mut data = input.by_ref().take(stored);
        let map = match (old_map.transpose()?, extensions.sparse) {
            (None, None) => None,
            (Some(map), None) if header.format()? == Format::Gnu => Some(map),
            (None, Some(records)) if header.format()? == Format::Posix => {
                Some(records.into_map(&mut data)?)
            }
            _ => return Err(Stop::Ambiguous("a sparse file has the header of another format")),
        };
        match (&map, &mut member.kind) {
            (Some(map), Kind::File(facts)) if member.same_as.is_none() => {
                (facts.size, facts.sparse) = (map.checked_size(data.limit())?, true);
            }
            (Some(_), _) => return Err(Stop::Ambiguous("what is no file is said to be sparse")),
            (None, _) => {}
        }
        each(member, &mut |take| match &map {
            Some(map) => map.pour(&mut data, &mut buffer, take),
            None => pour(&mut data, &mut buffer, take),
        })?;
        let unread = data.limit();
        skip(&mut input, unread + padding(stored))?;
    }
}

/// The member, and how many bytes are stored after its header.
fn describe(
    header: &Header<'_>,
    extensions: &Extensions,
    is_after_end: bool,
) -> Result<(Member, u64), Stop> {
    let (path, link) = (extensions.path(header)?, extensions.link(header));
    let size = extensions.size.map_or_else(|| header.size(), Ok)?;
    let time = extensions.time.or_else(|| header.time());
    let file = Kind::File(Facts { size, time, ..Facts::default() });
    let (flag, is_slashed) = (header.flag(), path.ends_with(b"/"));
    // By POSIX, the size in the header of a folder or a device says nothing of what follows.
    let ignored = || extensions.size.is_none_or(|size| size == 0).then_some(0);
    let empty = || (size == 0).then_some(0);
    let (kind, stored) = match flag {
        // Old archives mark a folder so.
        0 | b'0' | b'7' if is_slashed => (Kind::Dir, empty()),
        0 | b'0' | b'7' | b'S' => (file, Some(size)),
        b'1' => (file, empty()),
        b'2' => (Kind::Link(link.clone()), ignored()),
        b'3' => (Kind::Special(Special::Char), ignored()),
        b'4' => (Kind::Special(Special::Block), ignored()),
        b'5' => (Kind::Dir, ignored()),
        b'6' => (Kind::Special(Special::Fifo), ignored()),
        // In an incremental archive, a folder holds a list of its names.
        b'D' => (Kind::Dir, Some(size)),
        b'M' => return Err(Stop::Damaged("it is a later volume of several")),
        _ => return Err(Stop::Ambiguous("a member has an unknown type")),
    };
    let stored = stored.ok_or(Stop::Ambiguous("a link or a folder has a size"))?;
    if matches!(flag, b'1' | b'2') && header.link().is_empty() {
        return Err(Stop::Ambiguous("a link's own header names no target"));
    }
    let same_as = (flag == b'1').then_some(link);
    let is_of_a_folder =
        |path: &Vec<u8>| matches!(path.rsplit(|&b| b == b'/').next(), Some(b"" | b"."));
    if !kind.is_dir() && same_as.iter().chain([&path]).any(is_of_a_folder) {
        return Err(Stop::Ambiguous("what is no folder has the name of one"));
    }
    let mode = Some(header.mode()?).filter(|_| flag != b'2');
    Ok((Member { path, kind, mode, same_as, is_after_end }, stored))
}

/// The bytes that fill up the last block of `len` bytes.
fn padding(len: u64) -> u64 {
    len.wrapping_neg() % BLOCK as u64
}

fn skip(input: impl Read, len: u64) -> Result<(), Stop> {
    if len == 0 || io::copy(&mut input.take(len), &mut io::sink())? == len {
        Ok(())
    } else {
        Err(Stop::Cut)
    }
}

/// Digits alone, of a number that fits an `off_t`.
fn number(digits: &[u8], radix: u32) -> Option<u64> {
    let digits = str::from_utf8(digits).ok().filter(|digits| !digits.starts_with(['+', '-']))?;
    Some(i64::from_str_radix(digits, radix).ok()? as u64)
}
