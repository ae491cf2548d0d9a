//! Making changes, and what a client holds meanwhile: drafts and locks.

use std::collections::HashMap;
use std::io;

use unimac_files::Name;
use unimac_files::internal::{self as files, Chunk, Draft, Kind, Lock, Target, Trouble};

use super::guard::{Guard, found};
use crate::names::is_component;
use crate::wire::{Attributes, Base, Change, Over, Reply};

const MOST_DRAFTS: usize = 256;
const MOST_LOCKS: usize = 64;
/// When the connection ends, an open draft of this many bytes is left for the next run.
const WORTH_LEAVING: u64 = 1 << 20;

pub struct Changes<'a> {
    guard: Guard,
    /// With their lengths.
    drafts: HashMap<(Base, Name), (Box<dyn Draft + 'a>, u64)>,
    locks: HashMap<(Base, Name), Lock>,
}

impl<'a> Changes<'a> {
    pub fn new(guard: Guard) -> Self {
        Self { guard, drafts: HashMap::new(), locks: HashMap::new() }
    }

    pub fn make(
        &mut self,
        (base, store): (Base, &'a dyn Target),
        change: &Change,
        payload: &[u8],
    ) -> io::Result<Reply> {
        let guard = self.guard;
        guard.admit(change)?;
        match change {
            &Change::Write { ref name, offset, zeros, close } => {
                let chunks = [Chunk::Zeros(zeros), Chunk::Data(payload)];
                self.write(store, (base, name.clone()), offset, chunks, close)
            }
            Change::Discard(name) => {
                self.drafts.remove(&(base, name.clone()));
                Ok(())
            }
            Change::Place { name, over } => {
                demand(store, name, *over).and_then(|()| guard.place(store, name))
            }
            Change::Put { name, over } => {
                demand(store, name, *over).and_then(|()| guard.put(store, name, payload))
            }
            Change::Rename { from, to } => {
                movable(store, from).and_then(|()| store.rename(from, to))
            }
            Change::Preserve { from, to } => {
                movable(store, from).and_then(|()| guard.preserve(store, from, to))
            }
            Change::Remove { name, is_folder: true } => store.remove(name, true),
            Change::Remove { name, is_folder: false } => guard.remove(store, name),
            &Change::MakeFolder { ref name, mode } => {
                store.make_folder(name)?;
                let attributes = Attributes { time: None, mode }.into();
                if mode.is_some() { store.adjust(name, attributes) } else { Ok(()) }
            }
            Change::MakeLink(name) => guard.make_link(store, name, payload),
            Change::MakeFifo(name) => store.make_fifo(name),
            Change::Adjust(name, attributes) => {
                let is_folder = matches!(store.describe(name)?.0, Kind::Dir);
                store.adjust(
                    name,
                    if is_folder { *attributes } else { guard.tame(*attributes) }.into(),
                )
            }
            Change::Merges { folder, a, b } if is_component(a) && is_component(b) => {
                return store.merges(folder, a, b).map(Reply::Whether);
            }
            Change::Merges { .. } => Err(io::ErrorKind::InvalidFilename.into()),
            Change::Lock(_) if self.locks.len() >= MOST_LOCKS => {
                Err(io::Error::other("too many folders are locked"))
            }
            // To wait for it would hold up the very request that gives it up.
            Change::Lock(folder) if self.locks.contains_key(&(base, folder.clone())) => {
                Err(Trouble::Taken.error("this run has locked it already"))
            }
            Change::Lock(folder) => {
                let lock = store.lock(folder)?;
                let reply = Reply::Whether(lock.is_some());
                self.locks.extend(lock.map(|lock| ((base, folder.clone()), lock)));
                return Ok(reply);
            }
            Change::Unlock(folder) => {
                self.locks.remove(&(base, folder.clone()));
                Ok(())
            }
        }
        .map(|()| Reply::Done)
    }

    /// After a failure the draft is gone, so the writes that were already on their way fail too.
    fn write(
        &mut self,
        store: &'a dyn Target,
        key: (Base, Name),
        offset: u64,
        chunks: [Chunk<'_>; 2],
        close: Option<Attributes>,
    ) -> io::Result<()> {
        let name = &key.1;
        let end = chunks.iter().try_fold(offset, |end, chunk| end.checked_add(chunk.size()));
        let end = end.filter(|&end| end <= i64::MAX as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        let mut draft = match self.drafts.remove(&key).filter(|(_, len)| *len == offset) {
            Some((draft, _)) => draft,
            None if self.drafts.len() >= MOST_DRAFTS => Err(io::Error::other("too many drafts"))?,
            None if offset == 0 => store.draft(name, end)?,
            // One that cannot be taken up must not fail the next run too.
            None => (store.resume(name, offset))
                .inspect_err(|_| _ = store.remove(&files::draft_of(name), false))?,
        };
        chunks.into_iter().filter(|it| it.size() > 0).try_for_each(|chunk| draft.write(chunk))?;
        let Some(mut attributes) = close else {
            self.drafts.insert(key, (draft, end));
            return Ok(());
        };
        attributes.mode = attributes.mode.or_else(|| {
            let (kind, mode) = store.describe(name).ok()?;
            kind.file().and(mode)
        });
        draft.close(self.guard.tame(attributes).into(), &files::Over::Anything).map(drop)
    }
}

impl Drop for Changes<'_> {
    fn drop(&mut self) {
        let drafts = self.drafts.drain().map(|(_, draft)| draft);
        drafts.filter(|(_, len)| *len >= WORTH_LEAVING).for_each(|(draft, _)| draft.leave());
    }
}

fn demand(store: &dyn Target, name: &Name, over: Over) -> io::Result<()> {
    let is_there = || found(store, name).map(|it| Over::just(it.as_ref().and_then(Kind::file)));
    if over == Over::Anything || over == is_there()? { Ok(()) } else { Err(files::overtaken()) }
}

fn movable(store: &dyn Target, name: &Name) -> io::Result<()> {
    match store.describe(name)?.0 {
        Kind::Dir => Err(Trouble::Denied.error("a folder cannot be renamed")),
        _ => Ok(()),
    }
}
