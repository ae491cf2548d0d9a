//! Parsers for the values of flags.

use std::num::NonZero;
use std::time::Duration;

use clap::builder::{OsStringValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use unimac::Algorithm;
use unimac_files::Place;

/// A path, `-`, or an `s3://` or `ssh://` URL.
pub fn place() -> impl TypedValueParser<Value = Place> {
    OsStringValueParser::new().try_map(|text| match text.as_encoded_bytes() {
        b"-" => Ok(Place::Standard),
        [b's' | b'S', b'3', b':', b'/', b'/', ..] => {
            Ok(bucket(text.to_str().ok_or("S3 holds only names in UTF-8")?)?)
        }
        [b's' | b'S', b's' | b'S', b'h' | b'H', b':', b'/', b'/', ..] => {
            let url = text.to_str().ok_or("a URL must be in UTF-8")?;
            unimac_ssh::place(url).map_err(|error| error.to_string())
        }
        _ => Ok(text.into()),
    })
}

/// The place at a URL that a record holds.
pub fn remote(url: &str) -> Option<Place> {
    if url.starts_with("s3://") { bucket(url).ok() } else { unimac_ssh::remotes(url) }
}

#[cfg(feature = "s3")]
fn bucket(url: &str) -> Result<Place, &'static str> {
    Ok(unimac_s3::place(url))
}

#[cfg(not(feature = "s3"))]
fn bucket(_: &str) -> Result<Place, &'static str> {
    Err("this unimac was built without S3; build it with the cargo feature `s3`")
}

/// Takes any algorithm, but suggests only those whose tags have `least` bytes or more.
pub fn algorithm(least: usize) -> impl TypedValueParser<Value = Algorithm> {
    let value = |a: &Algorithm| PossibleValue::new(a.name()).hide(a.tag_len() < least);
    PossibleValuesParser::new(Algorithm::all().iter().map(value)).try_map(|name| name.parse())
}

pub fn time(text: &str) -> Result<Duration, String> {
    // `humantime` panics on a sum of exactly 2^64 seconds, which takes more digits than this.
    let is_short = text.matches(char::is_numeric).count() <= 12;
    let parsed = is_short.then(|| humantime::parse_duration(text).ok()).flatten();
    parsed.ok_or_else(|| "give a time with its unit, such as 12h, 90d or 2years".into())
}

/// Beside `90d` and `1y`, people take `6m` for months, and `prune` must not take it for minutes.
pub fn age(text: &str) -> Result<Duration, String> {
    let units =
        Vec::from_iter(text.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty()));
    match units.contains(&"m") && !units.iter().any(|unit| unit.starts_with(['h', 's'])) {
        true => Err("`m` could be minutes or months; write 6min or 6months".into()),
        false => time(text),
    }
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = time(text).ok().filter(|time| !time.is_zero());
    parsed.ok_or_else(|| "give a time with its unit, such as 45s, 90m, 2h or 1h30m".into())
}

/// `G` is 10^9, and `Gi` 2^30.
pub fn size(text: &str) -> Result<NonZero<u64>, String> {
    let parsed = parse_size::parse_size(text).ok().and_then(NonZero::new);
    parsed.ok_or_else(|| "give a size above zero, such as 4096, 500G or 1.5TiB".into())
}

pub fn rate(text: &str) -> Result<NonZero<u64>, String> {
    size(text.trim_end_matches("/s"))
        .map_err(|_| "give the bytes in a second, such as 50M or 1GiB/s".into())
}

/// It must be a power of two, so `8M` can only mean 8 MiB.
pub fn piece_size(text: &str) -> Result<u64, String> {
    let parsed = parse_size::Config::new().with_binary().parse_size(text);
    parsed.map_err(|_| "give a power of two from 64KiB to 1GiB, such as 8MiB".into())
}
