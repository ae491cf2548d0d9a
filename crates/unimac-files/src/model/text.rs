//! The values of the model as the strings that records hold.

use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::entry::Tags;
use super::escape::{Escaped, unescape};
use super::name::Name;
use super::time::Time;

/// Bytes that are no secret, and are written in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id<const N: usize>(pub [u8; N]);

impl<const N: usize> Id<N> {
    pub fn random() -> Result<Self, unimac::Error> {
        let mut id = [0; N];
        getrandom::fill(&mut id).map_err(|_| unimac::Error::Random)?;
        Ok(Self(id))
    }

    pub fn parse(digits: &[u8]) -> Option<Self> {
        let mut id = [0; N];
        (digits.len() == 2 * N && base16ct::lower::decode(digits, &mut id).is_ok())
            .then_some(Self(id))
    }
}

impl<const N: usize> fmt::Display for Id<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", base16ct::HexDisplay(&self.0))
    }
}

fn parsed<'de, D: Deserializer<'de>, T>(
    input: D,
    what: &str,
    parse: impl FnOnce(&[u8]) -> Option<T>,
) -> Result<T, D::Error> {
    let text = String::deserialize(input)?;
    parse(text.as_bytes()).ok_or_else(|| D::Error::custom(format_args!("malformed {what}")))
}

impl<const N: usize> Serialize for Id<N> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Id<N> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        parsed(input, "id", Self::parse)
    }
}

/// As a manifest spells it.
impl Serialize for Name {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&Escaped::field(self.as_bytes()))
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        parsed(input, "path", |text| Self::parse(&unescape(text)?))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        parsed(input, "time", Self::parse)
    }
}

/// The tags of the pieces, end to end.
impl Serialize for Tags {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&format_args!("{:x}", base16ct::HexDisplay(self.pieces().as_flattened())))
    }
}

impl<'de> Deserialize<'de> for Tags {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        parsed(input, "tags", |text| {
            text.chunks(32)
                .map(Id::parse)
                .map(|id| Some(id?.0))
                .collect::<Option<_>>()
                .map(Self::Pieces)
        })
    }
}
