//! What `--root` and `--append-only` forbid.
//!
//! Under `--append-only` a file is only ever given a name that is free, and only drafts are written
//! to or removed. So it is enough that nothing can become a draft. Manifests and records must be
//! replaced all the same, and the server keeps each old one where no client can touch it.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::UNIX_EPOCH;

use unimac_files::Name;
use unimac_files::internal::{Facts, Kind, SUPERSEDED, Target, Trouble, draft_of, is_litter};

use crate::names::{self, LONGEST, OWN_FOLDER};
use crate::wire::{Attributes, Change};

#[derive(Clone, Copy)]
pub struct Guard {
    pub is_confined: bool,
    pub appends: bool,
}

pub fn found(store: &dyn Target, name: &Name) -> io::Result<Option<Kind<Facts>>> {
    match store.describe(name) {
        Err(error) if Trouble::of(&error) == Trouble::Absent => Ok(None),
        described => Ok(Some(described?.0)),
    }
}

fn refusal() -> io::Error {
    Trouble::Denied.error("the server is append-only")
}

/// What is left of a name once all that some file system overlooks is set aside: letter case,
/// characters that are not drawn, and dots or spaces at the end.
fn plainly(component: &[u8]) -> Vec<u8> {
    let upper =
        String::from_utf8_lossy(component).to_uppercase().replace(|c: char| !c.is_ascii(), "");
    upper.trim_end_matches(['.', ' ']).to_ascii_lowercase().into()
}

fn may_pass_for_a_draft(name: &Name) -> bool {
    is_litter(name) || Name::new(plainly(names::split(name).1)).is_some_and(|it| is_litter(&it))
}

fn is_superseded(name: &Name) -> bool {
    names::components(name).take(2).map(plainly).eq([OWN_FOLDER, SUPERSEDED.as_bytes()])
}

/// A manifest, or something in a `.unimac` other than what has been set aside.
fn is_record(name: &Name) -> bool {
    let is_own = |part: &&[u8]| part.ends_with(OWN_FOLDER) || part.ends_with(b".unimac.d");
    let mut rest = names::components(name).skip_while(|part| !is_own(part));
    rest.next().is_some() && rest.next() != Some(b"old")
}

impl Guard {
    /// Refuses a change for its names alone.
    pub fn admit(self, change: &Change) -> io::Result<()> {
        let (old, new) = match change {
            Change::Lock(_) | Change::Unlock(_) | Change::Discard(_) => return Ok(()),
            Change::Merges { folder, .. } if folder.as_bytes().is_empty() => return Ok(()),
            Change::Rename { from, to } | Change::Preserve { from, to } => (Some(from), Some(to)),
            Change::Write { name, .. }
            | Change::Remove { name, .. }
            | Change::Adjust(name, _)
            | Change::Merges { folder: name, .. } => (Some(name), None),
            Change::Place { name, .. }
            | Change::Put { name, .. }
            | Change::MakeFolder { name, .. }
            | Change::MakeLink(name)
            | Change::MakeFifo(name) => (None, Some(name)),
        };
        let mut names = old.into_iter().chain(new);
        if names.clone().any(|name| !(1..=LONGEST).contains(&name.as_bytes().len())) {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        let is_refused =
            self.appends && (names.any(is_superseded) || new.is_some_and(may_pass_for_a_draft));
        if is_refused { Err(refusal()) } else { Ok(()) }
    }

    pub fn hides(self, folder: &Name, name: &[u8]) -> bool {
        self.appends && folder.as_bytes() == OWN_FOLDER && name == SUPERSEDED.as_bytes()
    }

    /// A set-user-id file would hand this account to whoever runs it.
    pub fn tame(self, attributes: Attributes) -> Attributes {
        let allowed = if self.is_confined { 0o1777 } else { 0o7777 };
        Attributes { mode: attributes.mode.map(|mode| mode & allowed), ..attributes }
    }

    /// A second name would let the first be replaced, which [`place`](Self::place) could not allow.
    pub fn preserve(self, store: &dyn Target, from: &Name, to: &Name) -> io::Result<()> {
        if self.appends { store.rename(from, to) } else { store.preserve(from, to) }
    }

    pub fn place(self, store: &dyn Target, name: &Name) -> io::Result<()> {
        match self.may_replace(store, name)? {
            true => store.place(&draft_of(name), name),
            false => store.rename(&draft_of(name), name),
        }
    }

    pub fn put(self, store: &dyn Target, name: &Name, mut bytes: &[u8]) -> io::Result<()> {
        let len = bytes.len() as u64;
        if self.may_replace(store, name)? {
            return store.put(name, &mut bytes, len);
        }
        // Another client may be moving a file to that name, so the last step must not replace.
        store.put(&draft_of(name), &mut bytes, len)?;
        store.rename(&draft_of(name), name).and_then(|()| store.sync())
    }

    pub fn make_link(self, store: &dyn Target, name: &Name, target: &[u8]) -> io::Result<()> {
        if !self.appends {
            return store.make_link(name, target);
        }
        let draft = draft_of(name);
        store.make_link(&draft, target)?;
        store.rename(&draft, name).inspect_err(|_| _ = store.remove(&draft, false))
    }

    pub fn remove(self, store: &dyn Target, name: &Name) -> io::Result<()> {
        match !self.appends || is_litter(name) {
            true => store.remove(name, false),
            false => supersede(store, name),
        }
    }

    /// Under `--append-only` nothing may, but a record that has the name is moved out of the way.
    fn may_replace(self, store: &dyn Target, name: &Name) -> io::Result<bool> {
        if self.appends && found(store, name)?.is_some() {
            supersede(store, name)?;
        }
        Ok(!self.appends)
    }
}

fn supersede(store: &dyn Target, name: &Name) -> io::Result<()> {
    static COUNT: AtomicU64 = AtomicU64::new(0);

    if store.describe(name)?.0.file().is_none() || !is_record(name) {
        return Err(refusal());
    }
    let (time, count) = (UNIX_EPOCH.elapsed().unwrap_or_default(), COUNT.fetch_add(1, Relaxed));
    let folder =
        format!(".unimac/{SUPERSEDED}/{}.{:09}-{count}", time.as_secs(), time.subsec_nanos());
    let to = names::join(&names::join(&Name::default(), folder.as_bytes())?, name.as_bytes())?;
    names::descent(&names::split(&to).0).try_for_each(|folder| store.make_folder(&folder))?;
    store.rename(name, &to)
}
