//! Taking names apart, and putting them together.

use std::io;

use unimac_files::Name;

pub const OWN_FOLDER: &[u8] = b".unimac";
/// In bytes. A request has at most two.
pub const LONGEST: usize = 8 << 10;

pub fn components(name: &Name) -> impl Iterator<Item = &[u8]> {
    name.as_bytes().split(|&byte| byte == b'/').filter(|part| !part.is_empty())
}

/// The folder that holds `name`, and its last component.
pub fn split(name: &Name) -> (Name, &[u8]) {
    let mut parts = name.as_bytes().rsplitn(2, |&byte| byte == b'/');
    let last = parts.next().unwrap_or_default();
    (parts.next().and_then(|parent| Name::new(parent.into())).unwrap_or_default(), last)
}

/// `name` and the folders above it, outermost first, without the root.
pub fn descent(name: &Name) -> impl Iterator<Item = Name> {
    let bytes = name.as_bytes();
    let ends = (1..=bytes.len()).filter(|&end| bytes.get(end).is_none_or(|&byte| byte == b'/'));
    ends.filter_map(|end| Name::new(bytes[..end].into()))
}

pub fn join(folder: &Name, path: &[u8]) -> io::Result<Name> {
    let slash = if folder.as_bytes().is_empty() || path.is_empty() { "" } else { "/" };
    let bytes = [folder.as_bytes(), slash.as_bytes(), path].concat();
    let why = "a place over SSH cannot hold a name like that, or a path above 8 KiB";
    let name = Some(bytes).filter(|bytes| bytes.len() <= LONGEST).and_then(Name::new);
    name.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidFilename, why))
}

/// Whether a folder can have an entry called so.
pub fn is_component(bytes: &[u8]) -> bool {
    !matches!(bytes, b"" | b"." | b"..") && !bytes.iter().any(|byte| matches!(byte, b'/' | 0))
}
