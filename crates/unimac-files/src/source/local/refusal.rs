//! Saying why a file system has refused a name, a link or a FIFO. Its own error seldom does: exFAT
//! answers "No such file or directory" to a colon, and rclone "Input/output error" to a link.

use std::io::{self, ErrorKind};

use super::change::Change;
use super::file::probe;
use crate::model::trouble::Trouble;

/// What FAT, exFAT, NTFS and SMB allow in no name, besides control characters.
const RESERVED: &[u8] = br#""*:<>?\|"#;

/// `error`, which came of giving something `name`, with its cause if that lies in the name.
pub fn of_name(name: &[u8], error: io::Error) -> io::Error {
    use ErrorKind::{InvalidFilename, InvalidInput, NotFound};

    #[cfg(unix)]
    let is_bad_text = rustix::io::Errno::from_io_error(&error) == Some(rustix::io::Errno::ILSEQ);
    #[cfg(windows)]
    let is_bad_text = false;
    if !is_bad_text && !matches!(error.kind(), InvalidFilename | InvalidInput | NotFound) {
        return error;
    }
    let flaw = match (name, name.iter().find(|byte| RESERVED.contains(byte))) {
        // On Unix, that kind stands for ENAMETOOLONG alone.
        _ if cfg!(unix) && error.kind() == InvalidFilename => "is so long".into(),
        _ if str::from_utf8(name).is_err() => "is not UTF-8".into(),
        (_, Some(&reserved)) => format!("has '{}' in it", char::from(reserved)),
        _ if name.iter().any(|&byte| byte < b' ') => "has a control character in it".into(),
        ([.., b'.' | b' '], _) => "ends in a dot or a space".into(),
        _ => return error,
    };
    io::Error::new(InvalidFilename, format!("this file system cannot hold a name that {flaw}"))
}

/// `error`, which came of making one of `things` in `folder`. It is [`Trouble::Unsupported`] if the
/// file system has no such things.
pub fn of_kind(things: &str, folder: &Change, error: io::Error) -> io::Error {
    let is_refusal = match Trouble::of(&error) {
        Trouble::Unsupported => true,
        // These may be real trouble, unless a plain file can be made in the same place.
        Trouble::Denied => probe(folder).is_ok(),
        Trouble::Broken => folder.storage.is_far && probe(folder).is_ok(),
        _ => false,
    };
    match is_refusal {
        true => Trouble::Unsupported.error(format!("{things} cannot be made on this file system")),
        false => error,
    }
}

#[test]
fn only_a_flaw_in_the_name_is_blamed_on_it() {
    let said = |name: &[u8], kind: ErrorKind| of_name(name, kind.into()).to_string();
    for (name, flaw) in [
        (&b"12:30.mp3"[..], "has ':' in it"),
        (b"a\\b", "has '\\' in it"),
        (b"Icon\r", "has a control character in it"),
        (b"caf\xe9", "is not UTF-8"),
        (b"and so on...", "ends in a dot or a space"),
    ] {
        assert!(said(name, ErrorKind::NotFound).ends_with(flaw));
        assert_eq!(said(name, ErrorKind::StorageFull), ErrorKind::StorageFull.to_string());
    }
    assert_eq!(said(b"plain", ErrorKind::NotFound), ErrorKind::NotFound.to_string());
}
