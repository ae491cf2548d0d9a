//! Getting a folder ready for a change to its names.

use std::collections::HashMap;
use std::io;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use super::Local;
use super::storage::Storage;
use super::sys::{Folder, Owner, Writable};
use crate::model::filter::OWN_FOLDER;
use crate::model::name::Name;

/// A folder whose names are being changed. If it is this user's and write-protected, it is writable
/// until this is dropped.
pub struct Change {
    folder: Arc<Folder>,
    pub storage: Storage,
    /// To whom a new file or folder is given. When root keeps somebody's tree, what it adds to
    /// unimac's own folder must not lock them out.
    pub heir: Option<Owner>,
    writable: Option<Writable>,
}

impl Deref for Change {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.folder
    }
}

impl Change {
    /// Gives the folder its write protection back early.
    pub fn end(&mut self) {
        self.writable = None;
    }

    /// Where one call cannot sync a whole file system, each change is synced as it is made.
    pub fn settle(&self) -> io::Result<()> {
        if self.storage.syncs_at_once() { Ok(()) } else { self.sync() }
    }
}

/// A folder of each file system that has been written to, and that one call can sync. A sync does
/// not clear it, because a draft that was begun before one sync may be closed after it.
#[derive(Default)]
pub struct Written(Mutex<HashMap<u64, Arc<Folder>>>);

impl Written {
    pub fn sync(&self) -> io::Result<()> {
        let folders = self.0.lock().expect("no holder panics").clone();
        folders.values().try_for_each(|folder| folder.sync_file_system())
    }
}

impl Local {
    /// The folder that is to hold `name`, and the last component.
    pub(super) fn changing<'a>(&'a self, name: &'a Name) -> io::Result<(Change, &'a [u8])> {
        let (parent, last) = self.root.locate(name);
        let folder = self.folder(parent)?;
        let storage = self.storages.of(&*folder);
        if storage.syncs_at_once() {
            let (device, mut written) =
                (folder.device()?, self.written.0.lock().expect("no holder panics"));
            written.entry(device).or_insert_with(|| folder.clone());
        }
        let is_own = name.components().next() == Some(OWN_FOLDER.as_bytes());
        let heir = is_own.then(|| folder.heir()).flatten();
        Ok((Change { writable: Some(Writable::new(&folder)?), folder, storage, heir }, last))
    }
}
