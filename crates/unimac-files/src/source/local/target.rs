//! Writing below a folder on this machine, always relative to a folder that is open.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::Local;
use super::file::Staged;
use super::sys::{self, Folder};
use crate::key::Chunk;
use crate::model::name::Name;
use crate::model::trouble::{Trouble, absent_as_none};
use crate::source::{Attributes, Draft, Lock, Over, Target};

const PREFIX: &str = ".unimac-";
const SUFFIX: &str = ".part";
const PROBE: &[u8] = b".unimac-spelling-";
/// Each time that so much has been written, the disk is told to begin on it.
const WRITE_BEHIND: u64 = 32 << 20;

/// A draft's name follows from its file's, so a run that was killed leaves at most one for each.
pub fn draft_name(name: &[u8]) -> String {
    format!("{PREFIX}{:x}{SUFFIX}", base16ct::HexDisplay(&Sha256::digest(name)[..8]))
}

/// Whether `name` is one that only a run which was killed leaves behind.
pub fn is_litter(name: &Name) -> bool {
    let Some(rest) = name.base().strip_prefix(PREFIX.as_bytes()) else { return false };
    let is_hex =
        |digits: &[u8], len| digits.len() == len && digits.iter().all(u8::is_ascii_hexdigit);
    let is_draft = rest.strip_suffix(SUFFIX.as_bytes()).is_some_and(|digits| is_hex(digits, 16));
    is_draft || is_hex(rest, 8) || name.base().starts_with(PROBE)
}

/// A folder of each file system that has been written to. A sync does not clear it, because a draft
/// that was begun before one sync may be closed after it.
#[derive(Default)]
pub struct Written(Mutex<HashMap<u64, Arc<Folder>>>);

impl Local {
    /// The folder that is to hold `name`, and the last component.
    fn changing<'a>(&'a self, name: &'a Name) -> io::Result<(Arc<Folder>, &'a [u8])> {
        let (parent, last) = self.root.locate(name);
        let folder = self.folder(parent)?;
        let mut written = self.written.0.lock().expect("no holder panics");
        written.entry(folder.device()?).or_insert_with(|| folder.clone());
        Ok((folder, last))
    }

    /// Where one call cannot sync a whole file system, each change is synced as it is made.
    fn settle(&self, folder: &Folder) -> io::Result<()> {
        if self.storage.syncs_at_once() { Ok(()) } else { folder.sync() }
    }
}

impl Target for Local {
    fn draft(&self, name: &Name, _: u64) -> io::Result<Box<dyn Draft + '_>> {
        let (folder, last) = self.changing(name)?;
        let own = draft_name(last);
        // Until it has its mode, it must not be readable by others whom that will keep out.
        let file = match folder.create(own.as_bytes(), 0o600) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                folder.remove(own.as_bytes(), false)?;
                folder.create(own.as_bytes(), 0o600)
            }
            created => created,
        };
        let (file, name, last) = (Some(file?), name.parent().join(own.as_bytes()), last.into());
        Ok(Box::new(LocalDraft { target: self, folder, name, last, file, len: 0, flushed: 0 }))
    }

    fn place(&self, draft: &Name, name: &Name) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        folder.rename(draft.base(), last)?;
        self.settle(&folder)
    }

    fn rename(&self, from: &Name, to: &Name) -> io::Result<()> {
        let ((old_folder, old), (folder, new)) = (self.changing(from)?, self.changing(to)?);
        old_folder.move_to(old, &folder, new)?;
        self.settle(&folder).and_then(|()| self.settle(&old_folder))
    }

    fn preserve(&self, name: &Name, to: &Name) -> io::Result<()> {
        let ((old_folder, old), (folder, new)) = (self.changing(name)?, self.changing(to)?);
        match old_folder.hard_link(old, &folder, new) {
            Ok(()) => self.settle(&folder),
            Err(_) => self.rename(name, to),
        }
    }

    fn put(&self, name: &Name, text: &mut dyn Read, _: u64) -> io::Result<()> {
        let (parent, last) = self.root.locate(name);
        Staged::new(&*self.folder(parent)?, |file| io::copy(text, file).map(drop))?.rename_to(last)
    }

    fn birthmark(&self, folder: &Name) -> Option<String> {
        let (born, inode) = self.folder(folder.as_bytes()).ok()?.birth().ok()?;
        // A program behind a mount may make inode numbers up as it goes.
        let inode = inode.filter(|_| !self.storage.is_far).map(|number| format!("inode {number}"));
        born.map(|time| format!("born {time}")).or(inode)
    }

    fn room(&self) -> Option<u64> {
        self.root.folder.room().ok()
    }

    fn lock(&self, folder: &Name) -> io::Result<Option<Lock>> {
        match self.folder(folder.as_bytes())?.lock(Duration::from_secs(2)) {
            Ok(Some(lock)) => Ok(Some(Box::new(lock))),
            Ok(None) => Err(Trouble::Taken.error("another run is writing there")),
            // Some file systems have no locks.
            Err(_) => Ok(None),
        }
    }

    fn sync(&self) -> io::Result<()> {
        let written = self.written.0.lock().expect("no holder panics").clone();
        let mut folders = written.values().filter(|_| self.storage.syncs_at_once());
        folders.try_for_each(|folder| folder.sync_file_system())
    }

    fn remove(&self, name: &Name, is_folder: bool) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        folder.remove(last, is_folder)?;
        self.settle(&folder)
    }

    fn make_folder(&self, name: &Name) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        match folder.make_folder(last) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                folder.describe(last)?.0.is_dir().then_some(()).ok_or(error)
            }
            made => made.and_then(|()| self.settle(&folder)),
        }
    }

    fn make_link(&self, name: &Name, target: &[u8]) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        let own = draft_name(last);
        absent_as_none(folder.remove(own.as_bytes(), false))?;
        folder.make_link(own.as_bytes(), target)?;
        folder
            .rename(own.as_bytes(), last)
            .inspect_err(|_| _ = folder.remove(own.as_bytes(), false))?;
        self.settle(&folder)
    }

    fn make_fifo(&self, name: &Name) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        folder.make_fifo(last).and_then(|()| self.settle(&folder))
    }

    fn adjust(&self, name: &Name, attributes: Attributes) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        set(&folder.open_to_adjust(last)?, attributes)
    }

    fn merges(&self, folder: &Name, a: &[u8], b: &[u8]) -> io::Result<bool> {
        let folder = self.folder(folder.as_bytes())?;
        // Two names beside the real ones, which are spelt as differently as those are.
        let [a, b] = [a, b].map(|name| {
            let differences = a.iter().zip(b).position(|(a, b)| a != b).unwrap_or(0);
            let start = (0..=differences).rfind(|&at| name.get(at).is_none_or(u8::is_ascii));
            let rest = &name[start.unwrap_or(0)..];
            [PROBE, rest.get(..200).unwrap_or(rest)].concat()
        });
        absent_as_none(folder.remove(&a, false))?;
        folder.create(&a, 0o600)?.write_all(b"\n")?;
        let other = absent_as_none(folder.describe(&b));
        folder.remove(&a, false)?;
        Ok(other?.is_some())
    }
}

/// A file system that has no modes or no times may refuse them, and the bytes matter more.
fn set(file: &File, Attributes { time, mode }: Attributes) -> io::Result<()> {
    use io::ErrorKind::{PermissionDenied, Unsupported};

    let results =
        [mode.map(|mode| sys::set_mode(file, mode)), time.map(|t| sys::set_time(file, t))];
    let is_refusal = |error: &io::Error| matches!(error.kind(), PermissionDenied | Unsupported);
    results
        .into_iter()
        .flatten()
        .find(|r| r.as_ref().is_err_and(|e| !is_refusal(e)))
        .unwrap_or(Ok(()))
}

struct LocalDraft<'a> {
    target: &'a Local,
    folder: Arc<Folder>,
    name: Name,
    /// The last component of the name that it is to have.
    last: Box<[u8]>,
    /// `None` once it is closed, and is to stay.
    file: Option<File>,
    len: u64,
    flushed: u64,
}

impl Draft for LocalDraft<'_> {
    fn write(&mut self, chunk: Chunk<'_>) -> io::Result<()> {
        let file = self.file.as_mut().expect("closing consumes a draft");
        self.len += chunk.size();
        match chunk {
            Chunk::Data(bytes) => file.write_all(bytes)?,
            Chunk::Zeros(_) => {
                file.set_len(self.len)?;
                io::Seek::seek(file, io::SeekFrom::Start(self.len))?;
            }
        }
        if self.len - self.flushed >= WRITE_BEHIND {
            sys::write_behind(file, self.flushed.saturating_sub(2 * WRITE_BEHIND)..self.len);
            self.flushed = self.len;
        }
        Ok(())
    }

    fn close(mut self: Box<Self>, attributes: Attributes, _: &Over) -> io::Result<Name> {
        let file = self.file.as_ref().expect("closing consumes a draft");
        let old = self.folder.ownership(&self.last);
        let is_owned = old.is_some_and(|(owner, _)| sys::set_owner(file, owner));
        // Set-user-id on a file that has become ours would hand out our rights.
        let allowed = if is_owned { 0o7777 } else { 0o1777 };
        let mode = attributes.mode.or(old.map(|(_, mode)| mode)).unwrap_or(0o644) & allowed;
        set(file, Attributes { mode: Some(mode), ..attributes })?;
        if !self.target.storage.syncs_at_once() {
            sys::sync(file)?;
        }
        self.file = None;
        Ok(self.name.clone())
    }
}

impl Drop for LocalDraft<'_> {
    fn drop(&mut self) {
        if self.file.take().is_some() {
            _ = self.folder.remove(self.name.base(), false);
        }
    }
}
