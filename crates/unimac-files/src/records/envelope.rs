//! The one form of every record.
//!
//! ```text
//! unimac-record 1 KEY-ID TREE NAME
//! one line of JSON
//! any further lines
//! seal SEAL
//! ```

use std::fmt;
use std::io::{self, BufRead, Read};

use hmac::{Hmac, Mac};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::Sha256;

use crate::error::{Context, Error};
use crate::key::master::MasterKey;
use crate::manifest::TreeId;
use crate::manifest::spool::{SPOOL, Spooling, Text};
use crate::model::finding::words_of;
use crate::model::text::Id;

pub const MAGIC: &str = "unimac-record ";
const VERSION: &str = "1";
const MAX_FIRST_LINE: u64 = 512;
pub const MAX_JSON: u64 = 64 << 20;
const SEAL_LINE: u64 = "seal \n".len() as u64 + 64;

pub struct Record<T> {
    pub value: T,
    pub lines: Text,
}

/// Why a file is not believed.
#[derive(Debug)]
pub enum Unfit {
    Unreadable(io::Error),
    /// It is no record at all.
    Foreign,
    Damaged,
    TooLarge,
    Newer,
    OtherKey,
    OtherTree,
    Renamed,
}

impl From<io::Error> for Unfit {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Unreadable)
    }
}

impl std::error::Error for Unfit {}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unreadable(error) => return write!(f, "cannot be read: {}", words_of(error)),
            Self::Foreign => "was not put there by unimac, or is damaged",
            Self::Damaged => "has been altered or damaged",
            Self::TooLarge => "is larger than any such record",
            Self::Newer => "is damaged, or was written by a later release",
            Self::OtherKey => "is damaged, or was sealed under another key",
            Self::OtherTree => "belongs to another tree",
            Self::Renamed => "was written under another name",
        })
    }
}

/// Seals and opens the records of one tree. With no tree, it opens those of any.
#[derive(Clone, Copy)]
pub struct Envelope<'a> {
    pub key: &'a MasterKey,
    pub tree: Option<TreeId>,
}

impl Envelope<'_> {
    fn tree_field(&self) -> String {
        self.tree.map_or("-".into(), |tree| tree.to_string())
    }

    /// The record that is to be called `name`.
    pub fn seal(&self, name: &str, value: &impl Serialize, lines: &Text) -> Result<Text, Error> {
        let json = serde_json::to_string(value).map_err(io::Error::from).cannot("write", name)?;
        self.seal_json(name, &json, lines)
    }

    fn seal_json(&self, name: &str, json: &str, lines: &Text) -> Result<Text, Error> {
        let top =
            format!("{MAGIC}{VERSION} {} {} {name}\n{json}\n", self.key.id(), self.tree_field());
        let (mut out, mut seal) = (Spooling::new(), self.key.record_seal());
        let mut text = top.as_bytes().chain(lines.reader());
        while let part @ [_, ..] = text.fill_buf().cannot("read", SPOOL)? {
            let len = part.len();
            seal.update(part);
            out.write(part)?;
            text.consume(len);
        }
        out.write(format!("seal {}\n", Id::<32>(seal.finalize().into_bytes().into())).as_bytes())?;
        out.finish()
    }

    /// What `text` holds, if it is this tree's record `name`.
    pub fn open<T: DeserializeOwned>(&self, name: &str, text: &Text) -> Result<Record<T>, Unfit> {
        let Record { value, lines } = self.open_json(name, text)?;
        Ok(Record { value: serde_json::from_slice(&value).map_err(|_| Unfit::Newer)?, lines })
    }

    fn open_json(&self, name: &str, text: &Text) -> Result<Record<Vec<u8>>, Unfit> {
        let (first, json) = top_lines(text)?;
        let fields = first.strip_prefix(MAGIC).ok_or(Unfit::Foreign)?;
        let [version, key, tree, own_name] = Vec::from_iter(fields.split_whitespace())[..] else {
            return Err(Unfit::Damaged);
        };
        let end = text.len().saturating_sub(SEAL_LINE);
        let last = text.part(end..text.len()).to_vec()?;
        let digits = last.strip_prefix(b"seal ").and_then(|rest| rest.strip_suffix(b"\n"));
        let seal = absorb(self.key.record_seal(), &text.part(0..end))?;
        let is_sealed =
            digits.and_then(Id::<32>::parse).is_some_and(|id| seal.verify_slice(&id.0).is_ok());
        match () {
            () if version != VERSION => Err(Unfit::Newer),
            () if key != self.key.id().to_string() => Err(Unfit::OtherKey),
            () if !is_sealed => Err(Unfit::Damaged),
            () if self.tree.is_some() && tree != self.tree_field() => Err(Unfit::OtherTree),
            () if own_name != name => Err(Unfit::Renamed),
            () => {
                Ok(Record { lines: text.part((first.len() + json.len()) as u64..end), value: json })
            }
        }
    }
}

/// What a record says, though it may be forged.
pub fn claim<T: DeserializeOwned>(text: &Text) -> Option<T> {
    serde_json::from_slice(&top_lines(text).ok()?.1).ok()
}

fn top_lines(text: &Text) -> Result<(String, Vec<u8>), Unfit> {
    let (mut input, mut first, mut json) = (text.reader(), Vec::new(), Vec::new());
    input.by_ref().take(MAX_FIRST_LINE).read_until(b'\n', &mut first)?;
    input.take(MAX_JSON).read_until(b'\n', &mut json)?;
    Ok((String::from_utf8(first).map_err(|_| Unfit::Foreign)?, json))
}

fn absorb(mut seal: Hmac<Sha256>, text: &Text) -> io::Result<Hmac<Sha256>> {
    let mut text = text.reader();
    while let part @ [_, ..] = text.fill_buf()? {
        let len = part.len();
        seal.update(part);
        text.consume(len);
    }
    Ok(seal)
}

/// The further lines of a record, each of which is one value in JSON.
pub fn json_lines<T: Serialize>(values: impl Iterator<Item = T>) -> Result<Text, Error> {
    let (mut out, mut line) = (Spooling::new(), Vec::new());
    for value in values {
        line.clear();
        serde_json::to_writer(&mut line, &value).map_err(io::Error::from).cannot("write", SPOOL)?;
        line.push(b'\n');
        out.write(&line)?;
    }
    out.finish()
}

/// Undoes [`json_lines`].
pub fn values_in<T: DeserializeOwned>(
    lines: &Text,
) -> impl Iterator<Item = Result<T, Error>> + use<T> {
    let parse = |line: io::Result<Vec<u8>>| Ok(serde_json::from_slice(&line?)?);
    lines.reader().split(b'\n').map(move |line| parse(line).cannot("read", SPOOL))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_very_record_opens() {
        let (key, other) = (MasterKey::generate().unwrap(), MasterKey::generate().unwrap());
        let ours = Envelope { key: &key, tree: Some(TreeId(Id([1; 16]))) };
        let sealed = ours.seal("a/b", &[1, 2], &json_lines(3..5).unwrap()).unwrap();
        let open = |envelope: Envelope<'_>, name, text: &Text| envelope.open::<[u8; 2]>(name, text);
        let Record { value, lines } = open(ours, "a/b", &sealed).unwrap();
        assert_eq!(value, [1, 2]);
        assert_eq!(Vec::from_iter(values_in::<u8>(&lines).flatten()), [3, 4]);

        let other_tree = Envelope { tree: Some(TreeId(Id([2; 16]))), ..ours };
        assert!(matches!(open(ours, "a/c", &sealed), Err(Unfit::Renamed)));
        assert!(matches!(open(other_tree, "a/b", &sealed), Err(Unfit::OtherTree)));
        assert!(matches!(
            open(Envelope { key: &other, ..ours }, "a/b", &sealed),
            Err(Unfit::OtherKey)
        ));
        let bytes = sealed.to_vec().unwrap();
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1;
            assert!(open(ours, "a/b", &flipped.into()).is_err(), "{at}");
            assert!(open(ours, "a/b", &sealed.part(0..at as u64)).is_err(), "{at}");
        }
    }
}
