//! The block before each member.

use std::ops::Range;

use super::{Stop, number};
use crate::model::time::Time;

pub const BLOCK: usize = 512;

const NAME: Range<usize> = 0..100;
const MODE: Range<usize> = 100..108;
const SIZE: Range<usize> = 124..136;
const TIME: Range<usize> = 136..148;
const CHECKSUM: Range<usize> = 148..156;
const FLAG: usize = 156;
const LINK: Range<usize> = 157..257;
const MAGIC: Range<usize> = 257..265;
const PREFIX: Range<usize> = 345..500;
/// Where star has the end of a time, and POSIX is still in the prefix.
const STAR_TIME_END: usize = 487;

/// How gzip, compress, xz, lzip, lzop, lrzip, grzip, lz4 (twice), zstd and RPM begin.
const PACKED: [&[u8]; 11] = [
    b"\x1f\x8b",
    b"\x1f\x9d",
    b"\xfd7zXZ",
    b"LZIP\x01",
    b"\x89LZO",
    b"LRZI\0",
    b"GRZipII",
    b"\x04\x22\x4d\x18",
    b"\x02\x21\x4c\x18",
    b"\x28\xb5\x2f\xfd",
    b"\xed\xab\xee\xdb",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// Of Seventh Edition Unix.
    Old,
    Posix,
    Star,
    Gnu,
}

/// A block whose checksum is right.
pub struct Header<'a>(pub &'a [u8; BLOCK]);

/// Whether `block` was a header, however damaged or short it is.
pub fn has_magic(block: &[u8]) -> bool {
    block.get(MAGIC.start..).is_some_and(|rest| rest.starts_with(b"ustar"))
}

/// Octal digits between blanks, or GNU's big-endian number behind a set bit.
pub fn field(bytes: &[u8]) -> Option<u64> {
    if let [0x80, rest @ ..] = bytes {
        let add = |sum: i64, &byte| sum.checked_mul(256)?.checked_add(i64::from(byte));
        return Some(rest.iter().try_fold(0, add)? as u64);
    }
    let Some(last) = bytes.iter().rposition(|byte| !matches!(byte, 0 | b' ')) else {
        return (bytes[0] == 0).then_some(0);
    };
    number(bytes[..=last].trim_ascii_start(), 8)
}

/// The bytes before the first zero.
pub fn text(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

impl<'a> Header<'a> {
    pub fn new(block: &'a [u8]) -> Option<Self> {
        let block: &[u8; BLOCK] = block.try_into().ok()?;
        let recorded = field(&block[CHECKSUM])?;
        let sum = |value: fn(u8) -> i32| {
            let of = |bytes: &[u8]| bytes.iter().map(|&byte| value(byte)).sum::<i32>();
            (of(block) - of(&block[CHECKSUM]) + of(b"        ")) as u64
        };
        // Some old programs added signed bytes.
        let is_right = sum(i32::from) == recorded || sum(|byte| (byte as i8).into()) == recorded;
        is_right.then_some(Self(block))
    }

    pub fn format(&self) -> Result<Format, Stop> {
        match &self.0[MAGIC] {
            b"ustar  \0" => Ok(Format::Gnu),
            magic if magic.starts_with(b"ustar\0") => {
                let is_star = self.0[STAR_TIME_END] == b' ' && self.0[STAR_TIME_END - 12] == 0;
                Ok(if is_star { Format::Star } else { Format::Posix })
            }
            _ if has_magic(self.0) => Err(Stop::Ambiguous("a header has an unknown format")),
            _ => Ok(Format::Old),
        }
    }

    /// Whether bsdtar would take an archive that begins so for a compressed or encoded file.
    pub fn looks_packed(&self) -> bool {
        let name = text(&self.0[NAME]);
        let is_lzma = self.0[1] == 0 && self.0[2..5] != [0; 3];
        let is_skipped_frame = self.0[1..].starts_with(b"\x2a\x4d\x18");
        let is_bzip2 = name.starts_with(b"BZh") && matches!(self.0[4..6], [b'1', b'A'] | [0x17, _]);
        let is_uuencoded = name.contains(&b'\n') && memchr::memmem::find(name, b"begin").is_some();
        is_lzma
            || is_skipped_frame
            || is_bzip2
            || is_uuencoded
            || PACKED.iter().any(|it| self.0.starts_with(it))
    }

    pub fn flag(&self) -> u8 {
        self.0[FLAG]
    }

    pub fn path(&self) -> Result<Vec<u8>, Stop> {
        let name = text(&self.0[NAME]);
        Ok(match (self.format()?, text(&self.0[PREFIX])) {
            (Format::Old | Format::Gnu, _) | (_, b"") => name.into(),
            (_, prefix) => [prefix, b"/", name].concat(),
        })
    }

    pub fn link(&self) -> &[u8] {
        text(&self.0[LINK])
    }

    pub fn size(&self) -> Result<u64, Stop> {
        field(&self.0[SIZE]).ok_or(Stop::Damaged("a size is no number"))
    }

    pub fn mode(&self) -> Result<u16, Stop> {
        let mode = field(&self.0[MODE]).ok_or(Stop::Damaged("a mode is no number"))?;
        Ok((mode & 0o7777) as u16)
    }

    pub fn time(&self) -> Option<Time> {
        Some(Time { seconds: field(&self.0[TIME])? as i64, nanos: 0 })
    }
}
