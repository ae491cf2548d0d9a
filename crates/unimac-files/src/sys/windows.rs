//! Windows, by path. Links and junctions are not followed, but nothing guards against one that
//! replaces a parent folder during the run.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Child, TEMPORARY_PREFIX};
use crate::manifest::Kind;

const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;

/// A verbatim (`\\?\`) path, which has no length limit and no reserved names.
pub struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::canonicalize(path).map(Self)
    }

    /// The folder at `path`, which is relative and not empty.
    pub fn descend(&self, path: &[u8]) -> io::Result<Self> {
        path.split(|&byte| byte == b'/')
            .try_fold(Self(self.0.clone()), |folder, name| folder.child(name).map(Self))
    }

    fn child(&self, name: &[u8]) -> io::Result<PathBuf> {
        if name.contains(&b'\\') || name.contains(&b':') {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        Ok(self.0.join(from_wtf8(name)))
    }

    pub fn open_file(&self, name: &[u8]) -> io::Result<File> {
        open_untrusted(&self.child(name)?)
    }

    pub fn list(&self, modes: bool) -> io::Result<Vec<Child>> {
        let describe = |entry: &fs::DirEntry| {
            let metadata = entry.metadata()?;
            if metadata.is_symlink() {
                return Ok((
                    Kind::Link(fs::read_link(entry.path())?.into_os_string().into_encoded_bytes()),
                    None,
                ));
            }
            Ok((
                if metadata.is_dir() { Kind::Dir } else { Kind::File(()) },
                modes.then(|| mode(&metadata)),
            ))
        };
        let child =
            |entry: fs::DirEntry| (entry.file_name().into_encoded_bytes(), describe(&entry));
        fs::read_dir(&self.0)?.map(|entry| entry.map(child)).collect()
    }
}

/// WTF-8 is UTF-8 in which an unpaired surrogate has the three bytes of its code point.
fn from_wtf8(mut bytes: &[u8]) -> OsString {
    let mut wide = Vec::new();
    while let Some(chunk) = bytes.utf8_chunks().next() {
        wide.extend(chunk.valid().encode_utf16());
        let &[a, b, c, ref rest @ ..] = &bytes[chunk.valid().len()..] else { break };
        wide.push(u16::from(a) << 12 | u16::from(b & 0x3f) << 6 | u16::from(c & 0x3f));
        bytes = rest;
    }
    OsString::from_wide(&wide)
}

/// Opens a file without following a link at its end.
pub fn open_untrusted(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path)
}

/// Windows takes such advice only when a file is opened.
pub fn read_ahead(_file: &File) {}

pub fn read_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        match file.seek_read(buffer, offset)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => (buffer, offset) = (&mut buffer[read..], offset + read as u64),
        }
    }
    Ok(())
}

/// Of the permission bits, Windows has only "read-only".
pub fn mode(file: &Metadata) -> u16 {
    let writable = if file.permissions().readonly() { 0 } else { 0o200 };
    writable | if file.is_dir() { 0o555 } else { 0o444 }
}

/// Something that changes when a file is written or replaced.
#[derive(PartialEq)]
pub struct Stamp([u64; 3]);

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self([file.len(), file.creation_time(), file.last_write_time()])
    }
}

pub fn max_threads() -> usize {
    usize::MAX
}

/// A new file in `folder`, whose access rules it inherits.
pub fn temporary_file(folder: &Path, _mode: u16) -> io::Result<NamedTempFile> {
    NamedTempFile::with_prefix_in(TEMPORARY_PREFIX, folder)
}

/// Windows has no call for this.
pub fn sync_folder(_folder: &Path) -> io::Result<()> {
    Ok(())
}
