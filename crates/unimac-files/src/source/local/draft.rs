//! A file that is being written, under a name of its own.

use std::fs::File;
use std::io::{self, Write};

use sha2::{Digest, Sha256};

use super::change::Change;
use super::{Local, sys};
use crate::key::Chunk;
use crate::model::name::Name;
use crate::source::{Attributes, Draft, Over};

const PREFIX: &str = ".unimac-";
const SUFFIX: &str = ".part";
/// What `Target::merges` tries names with.
pub const PROBE: &[u8] = b".unimac-spelling-";
/// Each time that so much has been written, the disk is told to begin on it.
const WRITE_BEHIND: u64 = 32 << 20;

/// A draft's name follows from its file's, so a run that was killed leaves at most one for each.
pub fn draft_name(name: &[u8]) -> String {
    format!("{PREFIX}{:x}{SUFFIX}", base16ct::HexDisplay(&Sha256::digest(name)[..8]))
}

/// The name of the draft that is to become `name`.
pub fn draft_of(name: &Name) -> Name {
    name.parent().join(draft_name(name.base()).as_bytes())
}

/// Whether `name` is one that only a run which was killed leaves behind.
pub fn is_litter(name: &Name) -> bool {
    let Some(rest) = name.base().strip_prefix(PREFIX.as_bytes()) else { return false };
    let is_hex =
        |digits: &[u8], len| digits.len() == len && digits.iter().all(u8::is_ascii_hexdigit);
    let is_draft = rest.strip_suffix(SUFFIX.as_bytes()).is_some_and(|digits| is_hex(digits, 16));
    is_draft || is_hex(rest, 8) || name.base().starts_with(PROBE)
}

pub struct LocalDraft<'a> {
    target: &'a Local,
    /// The name that it is to have.
    name: Name,
    /// The last component of the name that it has.
    own: String,
    change: Change,
    /// `None` once it is closed.
    file: Option<File>,
    len: u64,
    flushed: u64,
}

impl<'a> LocalDraft<'a> {
    pub fn new(target: &'a Local, name: &Name) -> io::Result<Self> {
        let (mut change, last) = target.changing(name)?;
        let own = draft_name(last);
        // Until it has its mode, it must not be readable by others whom that will keep out.
        let file = match change.create(own.as_bytes(), 0o600) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                change.remove(own.as_bytes(), false)?;
                change.create(own.as_bytes(), 0o600)
            }
            created => created,
        };
        // Writing may take hours, and a kill meanwhile must not leave the folder open.
        change.end();
        let (file, name) = (Some(file?), name.clone());
        Ok(Self { target, name, own, change, file, len: 0, flushed: 0 })
    }

    pub fn resume(target: &'a Local, name: &Name, len: u64) -> io::Result<Self> {
        let (mut change, last) = target.changing(name)?;
        change.end();
        let own = draft_name(last);
        // Under another name too, it would be more than a draft.
        let found = change.describe(own.as_bytes())?.0;
        if !found.file().is_some_and(|facts| facts.size >= len && facts.inode.is_none()) {
            return Err(io::Error::other("its draft is not as it was left"));
        }
        let private = Attributes { time: None, mode: Some(0o600) };
        set(&change.open_to_adjust(own.as_bytes())?, private)?;
        let mut file = change.open_to_write(own.as_bytes())?;
        file.set_len(len)?;
        io::Seek::seek(&mut file, io::SeekFrom::Start(len))?;
        Ok(Self { target, name: name.clone(), own, change, file: Some(file), len, flushed: len })
    }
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

    fn leave(mut self: Box<Self>) {
        self.file = None;
    }

    fn close(mut self: Box<Self>, attributes: Attributes, _: &Over) -> io::Result<Name> {
        let file = self.file.as_ref().expect("closing consumes a draft");
        let old = self.change.ownership(self.target.root.locate(&self.name).1);
        let is_owned = old.is_some_and(|(owner, _)| sys::set_owner(file, owner));
        if let (None, Some(owner)) = (old, self.change.heir) {
            sys::set_owner(file, owner);
        }
        // Set-user-id on a file that has become ours would hand out our rights.
        let allowed = if is_owned { 0o7777 } else { 0o1777 };
        let mode = attributes.mode.or(old.map(|(_, mode)| mode)).unwrap_or(0o644) & allowed;
        set(file, Attributes { mode: Some(mode), ..attributes })?;
        if !self.change.storage.syncs_at_once() {
            sys::sync(file)?;
        }
        self.file = None;
        self.target.check_time(&self.change, self.own.as_bytes(), attributes.time);
        Ok(self.name.parent().join(self.own.as_bytes()))
    }
}

impl Drop for LocalDraft<'_> {
    fn drop(&mut self) {
        if self.file.take().is_some() {
            let _writable = self.target.changing(&self.name);
            _ = self.change.remove(self.own.as_bytes(), false);
        }
    }
}

/// A file system that has no modes or no times may refuse them, and the bytes matter more.
pub fn set(file: &File, Attributes { time, mode }: Attributes) -> io::Result<()> {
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
