//! The protocol. `docs/ssh.md` describes it, and any change to it needs a new [`VERSION`].
//!
//! After a line of greeting each way, there are only frames. Each request gets one reply, with its
//! number, in any order.
//!
//! ```text
//! length (u32, little-endian) │ number (u32, little-endian) │ message (postcard) │ payload
//! ```

use std::io::{self, BufRead, ErrorKind, Read};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use unimac_files::internal::{self as files, Challenge, Described, Facts, Kind, Trouble, words_of};
use unimac_files::{Name, printable};

pub const VERSION: u32 = 1;
const GREETING: &str = "unimac-serve ";

/// The most bytes of a file in one frame.
pub const CHUNK: usize = 256 << 10;
/// The longest request: a chunk, or two names with every byte escaped.
pub const LONGEST_REQUEST: usize = CHUNK + (80 << 10);
/// The longest reply, not counting its payload. A link's target is the longest thing in one.
pub const LONGEST_REPLY: usize = 5 << 10;
/// The longest listing. One may have an entry for every [`ENTRY`] bytes that it is allowed.
pub const LONGEST_LISTING: u32 = 64 << 20;
pub const ENTRY: usize = 64;
/// The most bytes, and the most pieces, that one challenge covers.
pub const LONGEST_CHALLENGE: u64 = 1 << 30;
pub const MOST_PIECES: u64 = 4096;
const LONGEST_TEXT: usize = 1024;

/// The number of a folder that the server has opened. Names are relative to one.
pub type Base = u8;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Request {
    /// The path of a URL.
    Open(String),
    /// These may be answered side by side, but after all earlier changes.
    Ask(Base, Question),
    /// These are made in order.
    Change(Base, Change),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    Describe(Name),
    List { folder: Name, most: u32 },
    Read(Span),
    Challenge { span: Span, piece_size: u64, challenge: Challenge },
    Birthmark(Name),
    Space,
    Sync,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Change {
    /// Adds `zeros` and then the payload to the draft for `name`, which has `offset` bytes. That
    /// begins a draft if it is zero, and may take up one that was left if it is not.
    Write {
        name: Name,
        offset: u64,
        zeros: u64,
        close: Option<Attributes>,
    },
    Discard(Name),
    /// Gives the closed draft for `name` that name.
    Place {
        name: Name,
        over: Over,
    },
    /// Makes the payload the file `name`, whole and durably.
    Put {
        name: Name,
        over: Over,
    },
    Rename {
        from: Name,
        to: Name,
    },
    Preserve {
        from: Name,
        to: Name,
    },
    Remove {
        name: Name,
        is_folder: bool,
    },
    MakeFolder {
        name: Name,
        mode: Option<u16>,
    },
    /// The payload is its target.
    MakeLink(Name),
    MakeFifo(Name),
    Adjust(Name, Attributes),
    Merges {
        folder: Name,
        a: Vec<u8>,
        b: Vec<u8>,
    },
    Lock(Name),
    Unlock(Name),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    Failed(Failure),
    Done,
    /// Names at the place are `name` and those below it.
    Opened {
        base: Base,
        name: Name,
        found: Option<Entry>,
    },
    Entry(Entry),
    /// The payload is a [`Child`] after another.
    Listing,
    /// The listing is longer than was allowed.
    TooLong,
    /// The payload is the bytes, or the tags, that were asked for.
    Bytes {
        is_cached: bool,
    },
    /// All the bytes that were asked for lie in a hole.
    Hole,
    Birthmark(Option<String>),
    Space {
        room: Option<u64>,
        lost_times: u64,
    },
    Whether(bool),
}

pub type Child = (Vec<u8>, Result<Entry, Failure>);

/// Bytes of a file, which must have this size, and this version unless that is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub name: Name,
    pub size: u64,
    pub version: Vec<u8>,
    pub start: u64,
    pub len: u64,
}

/// Seconds since 1970, and nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Time(i64, u32);

impl From<files::Time> for Time {
    fn from(time: files::Time) -> Self {
        Self(time.seconds, time.nanos)
    }
}

impl Time {
    fn checked(self) -> Option<files::Time> {
        (self.1 < 1_000_000_000).then_some(files::Time { seconds: self.0, nanos: self.1 })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Attributes {
    pub time: Option<Time>,
    pub mode: Option<u16>,
}

impl From<files::Attributes> for Attributes {
    fn from(files::Attributes { time, mode }: files::Attributes) -> Self {
        Self { time: time.map(Time::from), mode }
    }
}

impl From<Attributes> for files::Attributes {
    fn from(Attributes { time, mode }: Attributes) -> Self {
        Self { time: time.and_then(Time::checked), mode: mode.map(|mode| mode & 0o7777) }
    }
}

/// What a file may take the place of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Over {
    Anything,
    Nothing,
    File { size: u64, time: Option<Time> },
}

impl Over {
    pub fn just(found: Option<&Facts>) -> Self {
        found
            .map_or(Self::Nothing, |it| Self::File { size: it.size, time: it.time.map(Time::from) })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Type,
    pub mode: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    File { size: u64, time: Option<Time>, version: Vec<u8>, sparse: bool },
    Folder,
    Link(Vec<u8>),
    Fifo,
    Socket,
    Char,
    Block,
}

impl From<Described> for Entry {
    fn from((kind, mode): Described) -> Self {
        let kind = match kind {
            Kind::File(Facts { size, time, version, sparse, .. }) => {
                Type::File { size, time: time.map(Time::from), version: version.to_vec(), sparse }
            }
            Kind::Dir => Type::Folder,
            Kind::Link(target) => Type::Link(target),
            Kind::Special(files::Special::Fifo) => Type::Fifo,
            Kind::Special(files::Special::Socket) => Type::Socket,
            Kind::Special(files::Special::Char) => Type::Char,
            Kind::Special(files::Special::Block) => Type::Block,
        };
        Self { kind, mode }
    }
}

impl Entry {
    /// `None` for what no file system has. Inodes do not travel: a host could claim that two names
    /// are one file, and be asked about only one.
    pub fn checked(self) -> Option<Described> {
        let kind = match self.kind {
            Type::File { size, version, .. } if size > i64::MAX as u64 || version.len() > 64 => {
                None?
            }
            Type::File { size, time, version, sparse } => {
                let time = time.map_or(Some(None), |time| time.checked().map(Some))?;
                Kind::File(Facts {
                    size,
                    time,
                    version: version.into(),
                    sparse,
                    ..Facts::default()
                })
            }
            Type::Folder => Kind::Dir,
            Type::Link(target) if target.is_empty() || target.contains(&0) => None?,
            Type::Link(target) => Kind::Link(target),
            Type::Fifo => Kind::Special(files::Special::Fifo),
            Type::Socket => Kind::Special(files::Special::Socket),
            Type::Char => Kind::Special(files::Special::Char),
            Type::Block => Kind::Special(files::Special::Block),
        };
        Some((kind, self.mode.map(|mode| mode & 0o7777)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    Other,
    Absent,
    Taken,
    Broken,
    Away,
    Denied,
    Full,
    Unsupported,
    NotAFolder,
    NotEmpty,
    /// The file is not the one that was described.
    Changed,
}

impl Failure {
    pub fn changed() -> Self {
        Self { cause: Cause::Changed, text: "it changed while it was read".into() }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let cause = match (error.kind(), Trouble::of(&error)) {
            (ErrorKind::NotADirectory, _) => Cause::NotAFolder,
            (ErrorKind::DirectoryNotEmpty, _) => Cause::NotEmpty,
            (_, Trouble::Absent) => Cause::Absent,
            (_, Trouble::Taken) => Cause::Taken,
            (_, Trouble::Broken) => Cause::Broken,
            (_, Trouble::Away) => Cause::Away,
            (_, Trouble::Denied) => Cause::Denied,
            (_, Trouble::Full) => Cause::Full,
            (_, Trouble::Unsupported) => Cause::Unsupported,
            (_, Trouble::Other) => Cause::Other,
        };
        let mut text = words_of(&error);
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        Self { cause, text }
    }
}

impl From<&Failure> for io::Error {
    /// The words are the other side's, and must not drive a terminal.
    fn from(Failure { cause, text }: &Failure) -> Self {
        let text = printable(&text[..text.floor_char_boundary(LONGEST_TEXT)]).to_string();
        let trouble = match cause {
            Cause::NotAFolder => return Self::new(ErrorKind::NotADirectory, text),
            Cause::NotEmpty => return Self::new(ErrorKind::DirectoryNotEmpty, text),
            Cause::Absent => Trouble::Absent,
            Cause::Taken => Trouble::Taken,
            Cause::Broken => Trouble::Broken,
            Cause::Away => Trouble::Away,
            Cause::Denied => Trouble::Denied,
            Cause::Full => Trouble::Full,
            Cause::Unsupported => Trouble::Unsupported,
            Cause::Other | Cause::Changed => Trouble::Other,
        };
        trouble.error(text)
    }
}

pub fn greeting() -> Vec<u8> {
    format!("{GREETING}{VERSION}\n").into()
}

/// The other side's version, or else what it has sent in place of a greeting.
pub fn read_greeting(input: &mut impl BufRead) -> io::Result<Result<u32, String>> {
    let mut line = Vec::new();
    if input.take(80).read_until(b'\n', &mut line)? == 0 {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    let line = String::from_utf8_lossy(&line);
    let version =
        line.strip_prefix(GREETING).and_then(|rest| rest.strip_suffix('\n')?.parse().ok());
    Ok(version.ok_or_else(|| printable(line.trim_end()).to_string()))
}

pub fn append(out: &mut Vec<u8>, value: &impl Serialize) {
    *out = postcard::to_extend(value, std::mem::take(out)).expect("a vector grows");
}

pub fn append_frame(out: &mut Vec<u8>, number: u32, message: &impl Serialize, payload: &[u8]) {
    let start = out.len();
    out.extend([[0; 4], number.to_le_bytes()].as_flattened());
    append(out, message);
    out.extend_from_slice(payload);
    let len = (out.len() - start - 8) as u32;
    out[start..start + 4].copy_from_slice(&len.to_le_bytes());
}

/// What comes before a frame's message. `len` is to be checked before the rest is read.
pub struct Header {
    pub len: usize,
    pub number: u32,
}

impl Header {
    pub fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut words = [[0; 4]; 2];
        input.read_exact(words.as_flattened_mut())?;
        let [len, number] = words.map(u32::from_le_bytes);
        Ok(Self { len: len as usize, number })
    }

    /// `None` if the message is malformed.
    pub fn read_rest<M: DeserializeOwned>(
        &self,
        input: &mut impl Read,
    ) -> io::Result<Option<Frame<M>>> {
        let mut bytes = Vec::with_capacity(self.len.min(LONGEST_REQUEST));
        if input.take(self.len as u64).read_to_end(&mut bytes)? < self.len {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let Ok((message, payload)) = postcard::take_from_bytes(&bytes) else { return Ok(None) };
        Ok(Some(Frame { message, start: bytes.len() - payload.len(), bytes }))
    }
}

pub struct Frame<M> {
    pub message: M,
    bytes: Vec<u8>,
    start: usize,
}

impl<M> Frame<M> {
    pub fn payload(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}
