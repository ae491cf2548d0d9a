//! Writing below a folder on this machine, always relative to a folder that is open.

use std::io::{self, Read, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::draft::{LocalDraft, PROBE, draft_name, set};
use super::file::Staged;
use super::sys::{self, Folder};
use super::{Local, refusal};
use crate::model::entry::Kind;
use crate::model::name::Name;
use crate::model::time::Time;
use crate::model::trouble::{Trouble, absent_as_none};
use crate::source::{Attributes, Draft, Lock, Target};

impl Local {
    /// Sees whether a file that is now closed has the time that it was given. Some file systems
    /// ignore a time, and some give a file a new one when it is closed.
    pub(super) fn check_time(&self, folder: &Folder, name: &[u8], time: Option<Time>) {
        let Some(time) = time else { return };
        let is_off = || match folder.describe(name) {
            Ok((Kind::File(facts), _)) => !facts.time.is_some_and(|kept| kept.matches(time)),
            _ => false,
        };
        if is_off() {
            _ = folder.open_to_adjust(name).and_then(|file| sys::set_time(&file, time));
            self.lost_times.fetch_add(is_off().into(), Relaxed);
        }
    }
}

impl Target for Local {
    fn draft(&self, name: &Name, _: u64) -> io::Result<Box<dyn Draft + '_>> {
        Ok(Box::new(LocalDraft::new(self, name)?))
    }

    fn resume(&self, name: &Name, len: u64) -> io::Result<Box<dyn Draft + '_>> {
        Ok(Box::new(LocalDraft::resume(self, name, len)?))
    }

    fn place(&self, draft: &Name, name: &Name) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        folder.rename(draft.base(), last).map_err(|error| refusal::of_name(last, error))?;
        folder.settle()
    }

    fn rename(&self, from: &Name, to: &Name) -> io::Result<()> {
        let ((old_folder, old), (folder, new)) = (self.changing(from)?, self.changing(to)?);
        if let Err(error) = old_folder.move_to(old, &folder, new) {
            return old_folder.describe(old).and(Err(refusal::of_name(new, error)));
        }
        folder.settle().and_then(|()| old_folder.settle())
    }

    fn preserve(&self, name: &Name, to: &Name) -> io::Result<()> {
        let ((old_folder, old), (folder, new)) = (self.changing(name)?, self.changing(to)?);
        match old_folder.hard_link(old, &folder, new) {
            Ok(()) => folder.settle(),
            Err(_) => self.rename(name, to),
        }
    }

    fn put(&self, name: &Name, text: &mut dyn Read, _: u64) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        let staged = Staged::new(&folder, |file| {
            folder.heir.into_iter().for_each(|owner| _ = sys::set_owner(file, owner));
            io::copy(text, file).map(drop)
        });
        staged?.rename_to(last).map_err(|error| refusal::of_name(last, error))
    }

    fn birthmark(&self, folder: &Name) -> Option<String> {
        let folder = self.folder(folder.as_bytes()).ok()?;
        let ((born, inode), storage) = (folder.birth().ok()?, self.storages.of(&*folder));
        // A program behind a mount may make inode numbers up as it goes.
        let inode = inode.filter(|_| !storage.is_far).map(|number| format!("inode {number}"));
        born.map(|time| format!("born {time}")).or(inode)
    }

    fn disk(&self) -> Option<String> {
        super::disk::disk_of(&self.root.path)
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

    fn lost_times(&self) -> u64 {
        self.lost_times.load(Relaxed)
    }

    fn sync(&self) -> io::Result<()> {
        self.written.sync()
    }

    fn remove(&self, name: &Name, is_folder: bool) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        folder.remove(last, is_folder)?;
        folder.settle()
    }

    fn make_folder(&self, name: &Name) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        match folder.make_folder(last) {
            Ok(()) => folder.heir.into_iter().for_each(|owner| folder.give_folder(last, owner)),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                return folder.describe(last)?.0.is_dir().then_some(()).ok_or(error);
            }
            Err(error) => return Err(refusal::of_name(last, error)),
        }
        folder.settle()
    }

    fn make_link(&self, name: &Name, target: &[u8]) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        let own = draft_name(last);
        let own = own.as_bytes();
        absent_as_none(folder.remove(own, false))?;
        // Some systems say that they have made a link, and have made nothing.
        let made = folder.make_link(own, target).and_then(|()| {
            match absent_as_none(folder.describe(own))? {
                Some((Kind::Link(_), _)) => Ok(()),
                _ => Err(io::ErrorKind::Unsupported.into()),
            }
        });
        made.map_err(|error| refusal::of_kind("links", &folder, error))
            .and_then(|()| folder.rename(own, last).map_err(|error| refusal::of_name(last, error)))
            .inspect_err(|_| _ = folder.remove(own, false))?;
        folder.settle()
    }

    fn make_fifo(&self, name: &Name) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        let explain = |error| refusal::of_kind("FIFOs", &folder, refusal::of_name(last, error));
        folder.make_fifo(last).map_err(explain)?;
        folder.settle()
    }

    fn adjust(&self, name: &Name, attributes: Attributes) -> io::Result<()> {
        let (folder, last) = self.changing(name)?;
        set(&folder.open_to_adjust(last)?, attributes)?;
        self.check_time(&folder, last, attributes.time);
        Ok(())
    }

    fn merges(&self, folder: &Name, a: &[u8], b: &[u8]) -> io::Result<bool> {
        let probe = folder.join(PROBE);
        let (folder, _) = self.changing(&probe)?;
        // Two names beside the real ones, which are spelt as differently as those are.
        let [a, b] = [a, b].map(|name| {
            let differences = a.iter().zip(b).position(|(a, b)| a != b).unwrap_or(0);
            let start = (0..=differences).rfind(|&at| name.get(at).is_none_or(u8::is_ascii));
            let rest = &name[start.unwrap_or(0)..];
            [PROBE, rest.get(..200).unwrap_or(rest)].concat()
        });
        absent_as_none(folder.remove(&a, false))?;
        folder.create(&a, 0o600).map_err(|error| refusal::of_name(&a, error))?.write_all(b"\n")?;
        let other = absent_as_none(folder.describe(&b));
        folder.remove(&a, false)?;
        Ok(other?.is_some())
    }
}
