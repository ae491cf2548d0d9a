//! The Media Hash Lists of film work, which are XML: MHL 1.1, and ASC MHL 2.0.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use sha2::{Digest as _, Sha512};

use super::line::{hex, named, number};
use super::{Claim, List, Listed, refusal, unread};
use crate::error::Error;
use crate::manifest::lines::decoded;
use crate::model::escape::printable;
use crate::model::name::Name;

/// A list is held in memory.
const LONGEST: u64 = 1 << 30;

/// A `hash`, or a `hashlistreference` to the list of a folder that has a history of its own.
struct Record {
    file: Listed,
    is_reference: bool,
}

/// Also reads the lists that it refers to.
pub fn parse(input: impl Read, path: &Path) -> Result<List, Error> {
    // A list lies in the folder `ascmhl` of the tree that it describes.
    let root = std::path::absolute(path).map_err(|error| unread(path, &error))?;
    let root = root.ancestors().nth(2).unwrap_or(&root);
    let mut pending = vec![(Name::default(), records(&whole(input, path)?, path)?)];
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    while let Some((folder, found)) = pending.pop() {
        for Record { mut file, is_reference } in found {
            file.name = folder.join(&file.name).as_bytes().into();
            if !is_reference {
                files.push(file);
                continue;
            }
            let name = Name::parse(&file.name);
            let name = name.ok_or_else(|| refusal(path, "refers to a list outside its tree"))?;
            if seen.insert(name.clone()) {
                let other = root.join(&*String::from_utf8_lossy(name.as_bytes()));
                pending.push((name.parent().parent(), referred(&other, &file.claims)?));
            }
        }
    }
    Ok(List { files, is_signed: false })
}

fn referred(path: &Path, claims: &[Claim]) -> Result<Vec<Record>, Error> {
    let unread = |error| unread(path, &error);
    if !fs::metadata(path).map_err(unread)?.is_file() {
        return Err(refusal(path, "is referred to, and is not a file"));
    }
    let bytes = whole(fs::File::open(path).map_err(unread)?, path)?;
    if !claims.iter().any(|claim| *claim.value == *Sha512::digest(&bytes)) {
        return Err(refusal(path, "is not the one that was referred to: its C4 id differs"));
    }
    records(&whole(decoded(&bytes[..]).map_err(unread)?, path)?, path)
}

fn whole(input: impl Read, path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    match input.take(LONGEST + 1).read_to_end(&mut bytes).map_err(|error| unread(path, &error))? {
        len if len as u64 > LONGEST => Err(refusal(path, "is XML of more than 1 GiB")),
        _ => Ok(bytes),
    }
}

fn records(bytes: &[u8], path: &Path) -> Result<Vec<Record>, Error> {
    let declared = match Reader::from_reader(bytes.trim_ascii_start()).read_event() {
        Ok(Event::Decl(declaration)) => {
            declaration.encoding().and_then(|label| Encoding::for_label(&label.ok()?))
        }
        _ => None,
    };
    // UTF-16 has become UTF-8 by now, whatever the declaration says.
    let (text, ..) = declared.unwrap_or(UTF_8).output_encoding().decode(bytes);
    let mut parser = Parser { reader: Reader::from_str(&text), text: &text, counted: 0, line: 1 };
    parser.records().map_err(|why| {
        let line = parser.line();
        refusal(path, format_args!("cannot be used, at line {line}: {}", printable(&why)))
    })
}

fn words(error: impl ToString) -> String {
    error.to_string()
}

struct Parser<'a> {
    reader: Reader<&'a [u8]>,
    text: &'a str,
    /// The offset up to which lines have been counted.
    counted: usize,
    line: u64,
}

impl<'a> Parser<'a> {
    fn line(&mut self) -> u64 {
        let end = (self.reader.buffer_position() as usize).clamp(self.counted, self.text.len());
        self.line +=
            memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.counted..end]).count() as u64;
        self.counted = end;
        self.line
    }

    fn next(&mut self) -> Result<Event<'a>, String> {
        match self.reader.read_event().map_err(words)? {
            Event::Eof => Err("it is cut short".into()),
            event => Ok(event),
        }
    }

    fn records(&mut self) -> Result<Vec<Record>, String> {
        self.reader.config_mut().expand_empty_elements = true;
        let (mut records, mut open) = (Vec::new(), Vec::<BytesStart<'_>>::new());
        loop {
            match self.next()? {
                Event::Start(start) => open.push(start),
                Event::End(_) if open.len() == 1 => break,
                Event::End(_) => {
                    open.pop();
                    continue;
                }
                _ => continue,
            }
            let names = Vec::from_iter(open.iter().map(|start| start.local_name().into_inner()));
            match names[..] {
                [b"hashlist"] | [b"hashlist", b"hashes" | b"references"] => continue,
                [b"ascmhldirectory"] => {
                    return Err("it is a chain; name one of the .mhl files beside it".into());
                }
                [_] => return Err("it is XML or a web page, and no Media Hash List".into()),
                [.., b"hash"] => records.push(self.record(false)?),
                [.., b"hashlistreference"] => records.push(self.record(true)?),
                _ => _ = self.content()?,
            }
            open.pop();
        }
        // Lists that were joined are no longer XML, and all but the first would go unchecked.
        loop {
            match self.reader.read_event() {
                Ok(Event::Eof) => return Ok(records),
                Ok(Event::Text(_) | Event::Comment(_)) => {}
                _ => return Err("it goes on after its end".into()),
            }
        }
    }

    /// The text of the element that has just begun, up to its end.
    fn content(&mut self) -> Result<String, String> {
        let (mut text, mut depth) = (String::new(), 1_usize);
        while depth > 0 {
            match self.next()? {
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                Event::Text(part) => text += &part.xml10_content().map_err(words)?,
                Event::CData(part) => text += &part.xml10_content().map_err(words)?,
                Event::GeneralRef(name) => {
                    text += &unescape(&format!("&{};", name.decode().map_err(words)?))
                        .map_err(words)?;
                }
                _ => {}
            }
        }
        Ok(text)
    }

    fn record(&mut self, is_reference: bool) -> Result<Record, String> {
        let mut file = Listed { line: self.line(), ..Listed::default() };
        // MHL 1 can say that no digest was made.
        let (mut is_null, mut has_failed) = (false, false);
        loop {
            let start = match self.next()? {
                Event::Start(start) => start,
                Event::End(_) => break,
                _ => continue,
            };
            let action = start.try_get_attribute("action").map_err(words)?;
            has_failed |= action.is_some_and(|action| *action.value == *b"failed");
            match (&*String::from_utf8_lossy(start.local_name().into_inner()), self.content()?) {
                ("file" | "path", name) => file.name = name.into(),
                ("null", _) => is_null = true,
                (element, value) => file.claims.extend(claim(element, value.trim().as_bytes())?),
            }
        }
        let name = String::from_utf8_lossy(&file.name);
        match file.name.is_empty() || file.claims.is_empty() && !is_null {
            _ if has_failed => Err(format!("it records that {name} has failed its check")),
            true => Err("each file needs a name, and a digest that unimac knows".into()),
            false => Ok(Record { file, is_reference }),
        }
    }
}

/// `None` if `element` is not for a digest.
fn claim(element: &str, value: &[u8]) -> Result<Option<Claim>, String> {
    let of = |label: &str, bytes: &[u8]| {
        named(label.as_bytes(), base16ct::lower::encode_string(bytes).as_bytes())
    };
    let claim = match element {
        // In MHL 1, the first is a decimal number, and the second has its lowest byte first.
        "xxhash" if value.len() <= 10 => {
            number::<u32>(value).and_then(|it| of("xxh32", &it.to_be_bytes()))
        }
        "xxhash64" => {
            hex(value).and_then(|it| of("xxh64", &Vec::from_iter(it.iter().rev().copied())))
        }
        "c4" => c4(value).and_then(|digest| of("sha512", &digest)),
        "md5" | "sha1" | "sha256" | "sha512" => named(element.as_bytes(), value),
        _ if element.starts_with("xxh") => named(element.as_bytes(), value),
        _ => return Ok(None),
    };
    claim.map(Some).ok_or_else(|| format!("that is no digest for <{element}>"))
}

/// SMPTE ST 2114: `c4`, and a SHA-512 as 88 digits of base 58.
fn c4(id: &[u8]) -> Option<[u8; 64]> {
    let digits = id.strip_prefix(b"c4").filter(|digits| digits.len() == 88)?;
    let padded = [&[0; 64][..], &bs58::decode(digits).into_vec().ok()?].concat();
    let (zeros, digest) = padded.split_last_chunk()?;
    zeros.iter().all(|&byte| byte == 0).then_some(*digest)
}
