//! What comes before a member's own header: pax records, GNU's long names, and labels.

use std::io::Read;

use super::header::{Header, text};
use super::sparse::Records;
use super::{Stop, number, padding, skip};
use crate::model::time::Time;

/// Of one extension, which is held in memory.
const LONGEST: u64 = 8 << 20;

/// What they say of the next member.
#[derive(Default)]
pub struct Extensions {
    /// The flags of their headers.
    seen: Vec<u8>,
    path: Option<Vec<u8>>,
    link: Option<Vec<u8>>,
    pub size: Option<u64>,
    pub time: Option<Time>,
    pub sparse: Option<Records>,
}

impl Extensions {
    pub fn is_empty(&self) -> bool {
        self.seen.is_empty()
    }

    /// Takes in what follows `header`, unless that is a member's own.
    pub fn read(&mut self, header: &Header<'_>, mut input: impl Read) -> Result<bool, Stop> {
        let flag = match header.flag() {
            // Solaris had pax records before POSIX.
            b'X' => b'x',
            flag @ (b'x' | b'g' | b'L' | b'K' | b'V') => flag,
            _ => return Ok(false),
        };
        let (size, is_of_all) = (header.size()?, matches!(flag, b'g' | b'V'));
        if self.seen.contains(&flag) || is_of_all && !self.is_empty() {
            return Err(Stop::Ambiguous("an extended header has no member of its own"));
        } else if size > LONGEST {
            return Err(Stop::Ambiguous("an extended header is longer than 8 MiB"));
        }
        let mut data = vec![0; size as usize];
        input.read_exact(&mut data)?;
        skip(input, padding(size))?;
        self.seen.extend((!is_of_all).then_some(flag));
        match flag {
            b'L' => set_name(&mut self.path, text(&data))?,
            b'K' => set_name(&mut self.link, text(&data))?,
            b'x' => self.add_records(&data)?,
            b'V' if size > 0 => return Err(Stop::Ambiguous("its label has a size")),
            // GNU tar applies these records to all later members, and bsdtar to none.
            _ => {
                let mut all = Self::default();
                all.add_records(&data)?;
                if all.path.or(all.link).is_some() || all.size.is_some() || all.sparse.is_some() {
                    return Err(Stop::Ambiguous("a global header gives a name or a size"));
                }
            }
        }
        Ok(true)
    }

    fn add_records(&mut self, mut data: &[u8]) -> Result<(), Stop> {
        const GARBLED: Stop = Stop::Damaged("a pax record is garbled");
        while !data.is_empty() {
            let (key, value) = split_record(&mut data).ok_or(GARBLED)?;
            match key {
                b"path" => set_name(&mut self.path, value)?,
                b"linkpath" => set_name(&mut self.link, value)?,
                b"size" => self.size = Some(number(value, 10).ok_or(GARBLED)?),
                b"mtime" => self.time = str::from_utf8(value).ok().and_then(Time::from_decimal),
                b"SCHILY.realsize" | b"SUN.holesdata" => {
                    return Err(Stop::Ambiguous("a sparse file has a form that GNU tar lacks"));
                }
                _ => {
                    if let Some(key) = key.strip_prefix(b"GNU.sparse.") {
                        self.sparse.get_or_insert_default().add(key, value)?;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn path(&self, header: &Header<'_>) -> Result<Vec<u8>, Stop> {
        let own = header.path()?;
        match self.sparse.as_ref().and_then(|records| records.name.as_ref()) {
            Some(_) if self.seen.contains(&b'L') => Err(TWO_NAMES),
            name => Ok(name.or(self.path.as_ref()).cloned().unwrap_or(own)),
        }
    }

    pub fn link(&self, header: &Header<'_>) -> Vec<u8> {
        self.link.as_deref().unwrap_or(header.link()).into()
    }
}

const TWO_NAMES: Stop = Stop::Ambiguous("a member is given two names");

pub fn set_name(name: &mut Option<Vec<u8>>, value: &[u8]) -> Result<(), Stop> {
    if value.is_empty() || value.contains(&0) {
        return Err(Stop::Ambiguous("a name is empty or has a zero byte"));
    }
    name.replace(value.into()).map_or(Ok(()), |_| Err(TWO_NAMES))
}

/// `LENGTH KEY=VALUE` and a line feed. Only the length tells where it ends, since a value may hold
/// line feeds, and even what looks like another record.
fn split_record<'a>(data: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let space = memchr::memchr(b' ', data)?;
    let record = data.split_off(..usize::try_from(number(&data[..space], 10)?).ok()?)?;
    let record = record.get(space + 1..)?.strip_suffix(b"\n")?;
    let (key, value) = record.split_at(memchr::memchr(b'=', record)?);
    // GNU tar would pass over blanks here, and end the key at a zero.
    (*key.first()? > b' ' && !key.contains(&0)).then(|| (key, &value[1..]))
}
