//! Writing a small file whole or not at all, and leaving nothing else behind.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::sys::{self, Folder};
use crate::source::place::folder_of;

/// A file with a temporary name, which it loses when this is dropped.
pub struct Staged<'a> {
    folder: &'a Folder,
    name: Option<String>,
}

impl<'a> Staged<'a> {
    /// A durable file in `folder` that `fill` has written. Where the system allows, it has no name
    /// until then, so that a kill leaves nothing behind.
    pub fn new(
        folder: &'a Folder,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<Self> {
        let name = temporary_name()?;
        let (mut file, is_nameless) = match folder.create_nameless(0o666) {
            Some(file) => (file, true),
            None => (folder.create(name.as_bytes(), 0o666)?, false),
        };
        let mut staged = Self { folder, name: (!is_nameless).then(|| name.clone()) };
        let mut result = fill(&mut file).and_then(|()| sys::sync(&file));
        if result.is_ok() && is_nameless && folder.link(&file, name.as_bytes()).is_err() {
            let mut named = folder.create(name.as_bytes(), 0o666)?;
            result = copy_all(&mut file, &mut named);
        }
        // Some mounts keep a file that is removed while it is open.
        drop(file);
        staged.name = Some(name);
        result.map(|()| staged)
    }

    pub fn rename_to(mut self, name: &[u8]) -> io::Result<()> {
        self.folder.rename(self.name.as_deref().unwrap_or_default().as_bytes(), name)?;
        self.name = None;
        self.folder.sync()
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        self.name.iter().for_each(|name| _ = self.folder.remove(name.as_bytes(), false));
    }
}

fn copy_all(from: &mut File, to: &mut File) -> io::Result<()> {
    io::Seek::rewind(from)?;
    io::copy(from, to)?;
    sys::take_after(to, &from.metadata()?);
    sys::sync(to)
}

fn temporary_name() -> io::Result<String> {
    Ok(format!(".unimac-{:08x}", getrandom::u32().map_err(io::Error::other)?))
}

/// Fails unless a file can be made in `folder`.
pub fn probe(folder: &Folder) -> io::Result<()> {
    if folder.create_nameless(0o666).is_some() {
        return Ok(());
    }
    // With a byte in it, since some mounts store an empty file only after it has been closed.
    Staged::new(folder, |file| file.write_all(b"\n")).map(drop)
}

/// Makes a file that only its owner can read. It never replaces one.
pub fn create_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = Folder::reach(folder_of(path))?;
    let name = path.file_name().ok_or(io::ErrorKind::InvalidFilename)?.as_encoded_bytes();
    let fill =
        |mut file: File| file.write_all(bytes).and_then(|()| sys::sync(&file)).map(|()| file);
    let is_linked = match folder.create_nameless(0o600) {
        Some(file) => folder.link(&fill(file)?, name).is_ok(),
        None => false,
    };
    // Without links, a rename could replace a file. So this one is written in its place.
    if !is_linked {
        fill(folder.create(name, 0o600)?).inspect_err(|_| _ = folder.remove(name, false))?;
    }
    folder.sync()
}
