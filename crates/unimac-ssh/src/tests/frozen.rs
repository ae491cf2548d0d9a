//! Both ends share their types, so only bytes that **must never change** show a break in version 1.

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;
use unimac_files::Name;
use unimac_files::internal as files;

use crate::wire::{
    self, Attributes, Cause, Change, Child, Entry, Failure, Header, Over, Question, Reply, Request,
    Span, Time, Type,
};

/// One frame on each line, in hex.
const FRAMES: &str = include_str!("protocol-1.txt");

fn time() -> Option<Time> {
    Some(files::Time { seconds: -1_234_567_890, nanos: 999_999_999 }.into())
}

fn name() -> Name {
    Name::new(b"a/\xff\n".to_vec()).unwrap()
}

fn requests() -> Vec<Request> {
    let span = || Span { name: name(), size: 1 << 40, version: vec![1, 2], start: 300, len: 5 };
    let (to, attributes) =
        (|| Name::new(b"b".to_vec()).unwrap(), Attributes { time: time(), mode: Some(0o644) });
    let challenge = postcard::from_bytes(b"0123456789abcdef").unwrap();
    let questions = [
        Question::Describe(name()),
        Question::List { folder: name(), most: 70_000 },
        Question::Read(span()),
        Question::Challenge { span: span(), piece_size: 8 << 20, challenge },
        Question::Birthmark(name()),
        Question::Space,
        Question::Sync,
    ];
    let changes = [
        Change::Write { name: name(), offset: 1, zeros: 2, close: Some(attributes) },
        Change::Discard(name()),
        Change::Place { name: name(), over: Over::Anything },
        Change::Place { name: name(), over: Over::Nothing },
        Change::Put { name: name(), over: Over::File { size: 3, time: time() } },
        Change::Rename { from: name(), to: to() },
        Change::Preserve { from: name(), to: to() },
        Change::Remove { name: name(), is_folder: true },
        Change::MakeFolder { name: name(), mode: Some(0o755) },
        Change::MakeLink(name()),
        Change::MakeFifo(name()),
        Change::Adjust(name(), attributes),
        Change::Merges { folder: name(), a: b"x".into(), b: b"X".into() },
        Change::Lock(name()),
        Change::Unlock(name()),
    ];
    let mut requests = vec![Request::Open("/srv/é".into())];
    requests.extend(questions.map(|question| Request::Ask(1, question)));
    requests.extend(changes.map(|change| Request::Change(2, change)));
    requests
}

fn replies() -> Vec<Reply> {
    use Cause::*;

    let file = Type::File { size: 9, time: time(), version: vec![3], sparse: true };
    let link = Type::Link(b"a".into());
    let kinds = [file, Type::Folder, link, Type::Fifo, Type::Socket, Type::Char, Type::Block];
    let causes = [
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
        Changed,
    ];
    let mut replies = vec![
        Reply::Done,
        Reply::Opened { base: 1, name: name(), found: None },
        Reply::Listing,
        Reply::TooLong,
        Reply::Bytes { is_cached: true },
        Reply::Hole,
        Reply::Birthmark(Some("mark".into())),
        Reply::Space { room: Some(1 << 50), lost_times: 4 },
        Reply::Whether(true),
    ];
    replies.extend(kinds.map(|kind| Reply::Entry(Entry { kind, mode: Some(0o600) })));
    replies.extend(causes.map(|cause| Reply::Failed(Failure { cause, text: "why".into() })));
    replies
}

fn children() -> Vec<Child> {
    let folder = Entry { kind: Type::Folder, mode: None };
    vec![(b"\xff".into(), Ok(folder)), (b"b".into(), Err(Failure::changed()))]
}

/// The frames in hex. Each must also be read back as what it was.
fn frames<M: Serialize + DeserializeOwned + PartialEq + Debug>(messages: Vec<M>) -> Vec<String> {
    let frame = |message: M| {
        let mut bytes = Vec::new();
        wire::append_frame(&mut bytes, 0x0102, &message, b"!");
        let input = &mut &bytes[..];
        let read = Header::read(input).unwrap().read_rest::<M>(input).unwrap().unwrap();
        assert_eq!((&read.message, read.payload()), (&message, &b"!"[..]));
        hex::encode(bytes)
    };
    messages.into_iter().map(frame).collect()
}

#[test]
fn every_message_has_the_bytes_of_version_1() {
    assert_eq!(wire::greeting(), b"unimac-serve 1\n");
    let all = [frames(requests()), frames(replies()), frames(children())].concat();
    assert_eq!(all, Vec::from_iter(FRAMES.lines()));
}
