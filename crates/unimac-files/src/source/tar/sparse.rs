//! Sparse files, in the four layouts that the GNU tar manual gives under "Storing Sparse Files".

use std::io::{BufRead, Read};

use super::extension::set_name;
use super::header::{BLOCK, Header, field};
use super::{Stop, number, padding, skip};
use crate::key::Chunk;
use crate::source::stream::pour;
use crate::source::{Fault, Take};

const GARBLED: Stop = Stop::Damaged("the map of a sparse file is garbled");
/// A map is held in memory, with 16 bytes for each run.
const MOST_RUNS: usize = 1 << 24;
const TOO_LONG: Stop = Stop::Ambiguous("a sparse file has more than 16 million holes");

pub struct Map {
    size: u64,
    /// The offset and the length of each run of data, in turn.
    numbers: Vec<u64>,
}

/// The pax records whose keys begin with `GNU.sparse.`.
#[derive(Default)]
pub struct Records {
    pub name: Option<Vec<u8>>,
    size: Option<u64>,
    version: [Option<u64>; 2],
    count: Option<u64>,
    numbers: Vec<u64>,
}

impl Records {
    pub fn add(&mut self, key: &[u8], value: &[u8]) -> Result<(), Stop> {
        let decimal = |digits: &[u8]| number(digits, 10).ok_or(GARBLED);
        // GNU tar needs the count first.
        let (is_counted, so_far) = (self.count.is_some(), self.numbers.len());
        match key {
            b"name" => set_name(&mut self.name, value)?,
            b"size" | b"realsize" if self.size.is_none() => self.size = Some(decimal(value)?),
            b"major" => self.version[0] = Some(decimal(value)?),
            b"minor" => self.version[1] = Some(decimal(value)?),
            b"numblocks" if !is_counted => self.count = Some(decimal(value)?),
            b"offset" if is_counted && so_far % 2 == 0 => self.numbers.push(decimal(value)?),
            b"numbytes" if so_far % 2 == 1 => self.numbers.push(decimal(value)?),
            b"map" if is_counted && so_far == 0 => {
                self.numbers =
                    value.split(|&b| b == b',').map(decimal).collect::<Result<_, _>>()?;
            }
            _ => return Err(GARBLED),
        }
        Ok(())
    }

    /// Version 1.0 has the map at the start of the member's `data`.
    pub fn into_map(self, data: impl BufRead) -> Result<Map, Stop> {
        let numbers = match (self.version, self.count) {
            ([Some(1), Some(0)], None) => in_data(data)?,
            ([None, None], Some(count)) if self.numbers.len() as u64 == 2 * count => self.numbers,
            _ => return Err(GARBLED),
        };
        Ok(Map { size: self.size.ok_or(GARBLED)?, numbers })
    }
}

/// A count and the numbers, one on each line, padded to whole blocks.
fn in_data(mut data: impl BufRead) -> Result<Vec<u64>, Stop> {
    let (mut used, mut line) = (0, Vec::new());
    let mut next = || {
        line.clear();
        used += data.by_ref().take(20).read_until(b'\n', &mut line)? as u64;
        line.strip_suffix(b"\n").and_then(|digits| number(digits, 10)).ok_or(GARBLED)
    };
    let count = Some(next()?).filter(|&count| count <= MOST_RUNS as u64).ok_or(TOO_LONG)?;
    let numbers = (0..2 * count).map(|_| next()).collect::<Result<_, _>>()?;
    skip(data, padding(used))?;
    Ok(numbers)
}

/// GNU's own format has four runs in the header, and 21 in each block that goes on from it.
pub fn in_headers(header: &Header<'_>, mut input: impl Read) -> Result<Map, Stop> {
    let mut map = Map { size: field(&header.0[483..495]).ok_or(GARBLED)?, numbers: Vec::new() };
    let (mut block, mut runs) = (*header.0, 386..482);
    loop {
        let fields = block[runs.clone()].as_chunks::<12>().0;
        let (used, rest) = fields.split_at(fields.iter().take_while(|field| field[0] != 0).count());
        for bytes in used {
            map.numbers.push(field(bytes).ok_or(GARBLED)?);
        }
        match block[runs.end] {
            0 if rest.as_flattened().iter().all(|&byte| byte == 0) => return Ok(map),
            _ if !rest.is_empty() => return Err(GARBLED),
            _ if map.numbers.len() > 2 * MOST_RUNS => return Err(TOO_LONG),
            _ => input.read_exact(&mut block)?,
        }
        runs = 0..21 * 24;
    }
}

impl Map {
    /// The file's size, if the runs are in order and are the `stored` bytes that the member has.
    pub fn checked_size(&self, stored: u64) -> Result<u64, Stop> {
        let (runs @ [_, ..], []) = self.numbers.as_chunks() else { return Err(GARBLED) };
        let (mut end, mut sum) = (0, 0);
        for &[offset, len] in runs {
            if offset < end || offset + len > self.size {
                return Err(GARBLED);
            } else if len > 0 && sum % BLOCK as u64 != 0 {
                // GNU tar takes each run from a new block, and bsdtar from the next byte.
                return Err(Stop::Ambiguous("a run of a sparse file ends inside a block"));
            }
            (end, sum) = (offset + len, sum + len);
        }
        match (sum == stored, end == self.size) {
            (true, true) => Ok(self.size),
            (true, false) => Err(Stop::Ambiguous("the map of a sparse file ends before the file")),
            (false, _) => Err(GARBLED),
        }
    }

    /// Only for a map that has been [checked](Self::checked_size).
    pub fn pour(
        &self,
        mut data: impl Read,
        buffer: &mut [u8],
        take: &mut Take<'_>,
    ) -> Result<(), Fault> {
        let mut end = 0;
        for &[offset, len] in self.numbers.as_chunks().0 {
            (end..offset)
                .step_by(1 << 30)
                .try_for_each(|from| take(Chunk::Zeros((offset - from).min(1 << 30))))?;
            pour(data.by_ref().take(len), buffer, take)?;
            end = offset + len;
        }
        Ok(())
    }
}
