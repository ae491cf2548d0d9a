//! Lifting a folder's write protection for as long as its names are being changed.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use rustix::fs::{Mode, fchmod, fstat};
use rustix::process::geteuid;

use super::Folder;

/// A device and an inode.
type Id = (u64, u64);

/// The folders that this process has opened up, with their modes and the number of their users. One
/// list serves every store and thread, so none takes another's passing mode for the folder's own.
static OPENED_UP: Mutex<BTreeMap<Id, (Mode, usize)>> = Mutex::new(BTreeMap::new());

/// While this lives, a folder that belongs to this user can be written to.
pub struct Writable(Option<(Arc<Folder>, Id)>);

impl Writable {
    pub fn new(folder: &Arc<Folder>) -> io::Result<Self> {
        let user = geteuid();
        if user.is_root() {
            return Ok(Self(None));
        }
        let mut opened_up = OPENED_UP.lock().expect("no holder panics");
        let stat = fstat(folder)?;
        let (id, mode) = ((stat.st_dev as _, stat.st_ino as _), Mode::from_raw_mode(stat.st_mode));
        let is_protected = stat.st_uid == user.as_raw() && !mode.contains(Mode::WUSR);
        // If the mode cannot be changed, the change itself will say what is wrong.
        if !opened_up.contains_key(&id)
            && (!is_protected || fchmod(folder, mode | Mode::WUSR).is_err())
        {
            return Ok(Self(None));
        }
        opened_up.entry(id).or_insert((mode, 0)).1 += 1;
        Ok(Self(Some((folder.clone(), id))))
    }
}

impl Drop for Writable {
    fn drop(&mut self) {
        let Some((folder, id)) = &self.0 else { return };
        let mut opened_up = OPENED_UP.lock().expect("no holder panics");
        match opened_up.remove(id) {
            Some((mode, users @ 2..)) => _ = opened_up.insert(*id, (mode, users - 1)),
            last => last.into_iter().for_each(|(mode, _)| _ = fchmod(folder, mode)),
        }
    }
}
