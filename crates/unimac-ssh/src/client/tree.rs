//! A far folder as a store. Every reply is checked for its form here; the engine checks its truth.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use unimac_files::Name;
use unimac_files::internal::{
    Abilities, Attributes, Awaited, Challenge, Child, Chunk, Described, Draft, Facts, Far, Kind,
    Lock, Over, PieceTag, Reader, Source, Target, Trouble, draft_of,
};

use super::draft::{Upload, Uploaded};
use super::link::Pending;
use super::reader::Download;
use super::records::is_record;
use super::session::Session;
use crate::names;
use crate::wire::{
    self, Base, CHUNK, Change, ENTRY, LONGEST_LISTING, Question, Reply, Request, Span, Type,
};

/// Many threads may each be sent a listing of this many bytes.
pub const SHORT_LISTING: u32 = 256 << 10;
/// Most of what a thread does is waiting.
const THREADS: usize = 32;

pub struct Tree {
    pub(super) session: Arc<Session>,
    base: Base,
    /// Its own name, below the base.
    prefix: Name,
    is_folder: bool,
    /// It is a folder that is made when something is first put in it.
    is_unmade: AtomicBool,
    /// The closed drafts that have no other name yet.
    pub(super) uploaded: Mutex<HashMap<Name, Uploaded>>,
}

impl Tree {
    /// Where nothing is, it is an empty folder, unless `is_file`.
    pub fn open(session: Arc<Session>, path: &str, is_file: bool) -> io::Result<Self> {
        session.forget_all();
        let opened = session.link.send(&Request::Open(path.into()), &[]);
        let Reply::Opened { base, name: prefix, found } = opened.reply()?.0.clone() else {
            return Err(session.link.nonsense());
        };
        let is_folder = found.as_ref().map(|found| found.kind == Type::Folder);
        let is_unmade = AtomicBool::new(is_folder.is_none() && !is_file);
        let is_folder = is_folder.unwrap_or(!is_file);
        let tree = Self { session, base, prefix, is_folder, is_unmade, uploaded: Mutex::default() };
        if is_folder && !tree.is_unmade() {
            tree.foresee_records()?;
        }
        Ok(tree)
    }

    pub(super) fn is_unmade(&self) -> bool {
        self.is_unmade.load(Relaxed)
    }

    pub(super) fn full(&self, name: &Name) -> io::Result<Name> {
        names::join(&self.prefix, name.as_bytes())
    }

    fn send(&self, question: Question) -> Pending {
        self.session.link.send(&Request::Ask(self.base, question), &[])
    }

    pub(super) fn recall(
        &self,
        name: &Name,
        question: impl FnOnce(Name) -> Question,
    ) -> io::Result<Pending> {
        Ok(self.session.recall(name, Request::Ask(self.base, question(self.full(name)?))))
    }

    pub(super) fn ask(
        &self,
        name: &Name,
        question: impl FnOnce(Name) -> Question,
    ) -> io::Result<Pending> {
        if is_record(name) {
            self.recall(name, question)
        } else {
            Ok(self.send(question(self.full(name)?)))
        }
    }

    /// Sends a change to `names`, and does not wait for it.
    pub(super) fn start<const N: usize>(
        &self,
        names: [&Name; N],
        payload: &[u8],
        change: impl FnOnce([Name; N]) -> Change,
    ) -> io::Result<Pending> {
        let mut full = [(); N].map(|()| Name::default());
        for (full, name) in full.iter_mut().zip(names) {
            *full = self.full(name)?;
        }
        let pending = self.session.link.send(&Request::Change(self.base, change(full)), payload);
        names.into_iter().filter(|name| is_record(name)).for_each(|name| self.session.forget(name));
        Ok(pending)
    }

    /// Makes a change that needs the folder to be there.
    fn add(
        &self,
        name: &Name,
        payload: &[u8],
        change: impl FnOnce(Name) -> Change,
    ) -> io::Result<()> {
        self.make_root()?;
        self.start([name], payload, |[name]| change(name))?.done()
    }

    /// Others on that machine have no business in it, so it is private.
    pub(super) fn make_root(&self) -> io::Result<()> {
        if self.is_unmade() {
            for name in names::descent(&self.prefix) {
                let mode = (name == self.prefix).then_some(0o700);
                let request = Request::Change(self.base, Change::MakeFolder { name, mode });
                self.session.link.send(&request, &[]).done()?;
            }
            self.is_unmade.store(false, Relaxed);
            self.session.forget_all();
        }
        Ok(())
    }

    pub(super) fn entry(&self, pending: &Pending) -> io::Result<Described> {
        let entry =
            if let Reply::Entry(it) = pending.reply()?.0 { it.clone().checked() } else { None };
        entry.ok_or_else(|| self.session.link.nonsense())
    }

    pub(super) fn children(&self, folder: &Name) -> io::Result<Vec<Child>> {
        let short = self.ask(folder, |folder| Question::List { folder, most: SHORT_LISTING })?;
        if let Some(children) = self.listing(&short, SHORT_LISTING)? {
            return Ok(children);
        }
        let _alone = self.session.long_listing.lock().expect("no holder panics");
        let long = self.ask(folder, |folder| Question::List { folder, most: LONGEST_LISTING })?;
        let why = "a folder over SSH may have 1,048,576 entries, and a listing of 64 MiB";
        self.listing(&long, LONGEST_LISTING)?.ok_or_else(|| io::Error::other(why))
    }

    /// `None` if it would be longer than `most`.
    fn listing(&self, pending: &Pending, most: u32) -> io::Result<Option<Vec<Child>>> {
        let (mut children, nonsense) = (Vec::new(), || self.session.link.nonsense());
        let mut rest = match pending.reply()? {
            (Reply::TooLong, _) => return Ok(None),
            (Reply::Listing, payload) => payload,
            _ => return Err(nonsense()),
        };
        while !rest.is_empty() {
            let (name, found): wire::Child;
            ((name, found), rest) = postcard::take_from_bytes(rest).map_err(|_| nonsense())?;
            if !names::is_component(&name) || children.len() >= most as usize / ENTRY {
                return Err(nonsense());
            }
            let found = match found {
                Ok(entry) => Ok(entry.checked().ok_or_else(nonsense)?),
                Err(failure) => Err((&failure).into()),
            };
            children.push((name.into(), found));
        }
        Ok(Some(children))
    }

    pub(super) fn ask_for_bytes(
        &self,
        name: &Name,
        facts: &Facts,
        range: Range<u64>,
    ) -> io::Result<Pending> {
        let is_whole = range.end - range.start == facts.size;
        let read = |name| Question::Read(span(name, facts, range));
        if is_whole { self.ask(name, read) } else { Ok(self.send(read(self.full(name)?))) }
    }

    pub(super) fn ask_for_tags(
        &self,
        (name, facts): (&Name, &Facts),
        range: Range<u64>,
        piece_size: u64,
        challenge: Challenge,
    ) -> impl FnOnce() -> io::Result<Vec<PieceTag>> + use<'_> {
        let count = (range.end - range.start).div_ceil(piece_size).max(1) as usize;
        let pending = self.full(name).map(|name| {
            self.send(Question::Challenge { span: span(name, facts, range), piece_size, challenge })
        });
        move || Ok(self.bytes(pending?.reply()?, 16 * count)?.as_chunks().0.into())
    }

    /// The payload of a reply that must have `len` bytes.
    pub(super) fn bytes<'a>(&self, reply: (&Reply, &'a [u8]), len: usize) -> io::Result<&'a [u8]> {
        match reply {
            (&Reply::Bytes { is_cached }, payload) if payload.len() == len => {
                self.session.is_cached.fetch_or(is_cached, Relaxed);
                Ok(payload)
            }
            _ => Err(self.session.link.nonsense()),
        }
    }

    fn whether(&self, pending: &Pending) -> io::Result<bool> {
        match pending.reply()?.0 {
            &Reply::Whether(answer) => Ok(answer),
            _ => Err(self.session.link.nonsense()),
        }
    }

    fn space(&self) -> Option<(Option<u64>, u64)> {
        let pending = self.send(Question::Space);
        let &Reply::Space { room, lost_times } = pending.reply().ok()?.0 else { return None };
        Some((room, lost_times))
    }

    /// Forgets a closed draft that is about to get another name, and fails if writing it has.
    fn release(&self, name: &Name) -> io::Result<()> {
        let uploaded = self.uploaded.lock().expect("no holder panics").remove(name);
        uploaded.map_or(Ok(()), |uploaded| uploaded.landed())
    }

    fn start_rename(&self, from: &Name, to: &Name) -> io::Result<Pending> {
        self.release(from)?;
        self.start([from, to], &[], |[from, to]| Change::Rename { from, to })
    }

    fn place_over(&self, name: &Name, over: wire::Over) -> io::Result<()> {
        self.release(&draft_of(name))?;
        self.add(name, &[], |name| Change::Place { name, over })
    }

    /// As [`Target::put`], unless something other than `over` is there.
    pub(super) fn put_over(
        &self,
        name: &Name,
        (text, len): (&mut dyn Read, u64),
        over: wire::Over,
    ) -> io::Result<()> {
        let mut next = |bytes: &mut Vec<u8>| {
            bytes.clear();
            text.take(CHUNK as u64).read_to_end(bytes)
        };
        let mut bytes = Vec::new();
        if len <= CHUNK as u64 {
            next(&mut bytes)?;
            return self.add(name, &bytes, |name| Change::Put { name, over });
        }
        let mut draft = self.draft(name, len)?;
        while next(&mut bytes)? > 0 {
            draft.write(Chunk::Data(&bytes))?;
        }
        let draft = draft.close(Attributes::default(), &Over::Anything)?;
        let place = || {
            self.sync().and_then(|()| self.release(&draft))?;
            let placed = self.start([name], &[], |[name]| Change::Place { name, over })?;
            let synced = self.send(Question::Sync);
            placed.done().map(|()| synced)
        };
        place().inspect_err(|_| _ = self.remove(&draft, false))?.done()
    }
}

fn span(name: Name, facts: &Facts, Range { start, end }: Range<u64>) -> Span {
    Span { name, size: facts.size, version: facts.version.to_vec(), start, len: end - start }
}

impl Source for Tree {
    fn abilities(&self) -> Abilities {
        let is_cached = self.session.is_cached.load(Relaxed);
        Abilities {
            readers: THREADS,
            max_readers: 2 * THREADS,
            keeps_entries: true,
            seeks: true,
            prefers_long_reads: true,
            hides_drafts: true,
            cache_caveat: is_cached.then(|| "the far side could not avoid its cache".into()),
        }
    }

    fn describe(&self, name: &Name) -> io::Result<Described> {
        if name.as_bytes().is_empty() && self.is_folder {
            return Ok((Kind::Dir, None));
        }
        let uploaded = self.uploaded.lock().expect("no holder panics").get(name).cloned();
        uploaded.iter().try_for_each(Uploaded::landed)?;
        match is_record(name) {
            true => self.describe_record(name),
            false => self.entry(&self.ask(name, Question::Describe)?),
        }
    }

    fn list(&self, folder: &Name) -> io::Result<Vec<Child>> {
        let listed =
            if is_record(folder) { self.list_all_records(folder) } else { self.children(folder) };
        let is_still_to_be_made = folder.as_bytes().is_empty() && self.is_unmade();
        match listed {
            Err(error) if is_still_to_be_made && Trouble::of(&error) == Trouble::Absent => {
                Ok(Vec::new())
            }
            listed => listed,
        }
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new(Download(self))
    }

    fn far(&self) -> Option<&dyn Far> {
        Some(self)
    }
}

impl Target for Tree {
    fn draft(&self, name: &Name, size: u64) -> io::Result<Box<dyn Draft + '_>> {
        self.make_root()?;
        Ok(Box::new(Upload::new(self, name, size)?))
    }

    fn place(&self, draft: &Name, name: &Name) -> io::Result<()> {
        match *draft == draft_of(name) {
            true => self.place_over(name, wire::Over::Anything),
            false => Err(io::Error::other("that draft is for another name")),
        }
    }

    fn rename(&self, from: &Name, to: &Name) -> io::Result<()> {
        self.start_rename(from, to)?.done()
    }

    fn preserve(&self, name: &Name, to: &Name) -> io::Result<()> {
        self.start([name, to], &[], |[from, to]| Change::Preserve { from, to })?.done()
    }

    fn put(&self, name: &Name, text: &mut dyn Read, len: u64) -> io::Result<()> {
        self.put_over(name, (text, len), wire::Over::Anything)
    }

    fn birthmark(&self, folder: &Name) -> Option<String> {
        let pending = self.recall(folder, Question::Birthmark).ok()?;
        let Reply::Birthmark(mark) = pending.reply().ok()?.0 else { return None };
        mark.clone()
    }

    fn room(&self) -> Option<u64> {
        self.space()?.0
    }

    fn lock(&self, folder: &Name) -> io::Result<Option<Lock>> {
        let full = self.full(folder)?;
        let request = |change| Request::Change(self.base, change);
        if !self.whether(&self.session.link.send(&request(Change::Lock(full.clone())), &[]))? {
            return Ok(None);
        }
        // Whoever had the lock may have changed the records.
        self.session.forget_all();
        let held = Held(self.session.clone(), request(Change::Unlock(full)));
        self.foresee_records().map(|()| Some(Box::new(held) as _))
    }

    fn lost_times(&self) -> u64 {
        self.space().map_or(0, |space| space.1)
    }

    fn sync(&self) -> io::Result<()> {
        self.send(Question::Sync).done()
    }

    fn remove(&self, name: &Name, is_folder: bool) -> io::Result<()> {
        _ = self.release(name);
        self.start([name], &[], |[name]| Change::Remove { name, is_folder })?.done()
    }

    fn make_folder(&self, name: &Name) -> io::Result<()> {
        self.add(name, &[], |name| Change::MakeFolder { name, mode: None })
    }

    fn make_link(&self, name: &Name, target: &[u8]) -> io::Result<()> {
        match target.len() {
            ..=4096 => self.add(name, target, Change::MakeLink),
            _ => Err(Trouble::Unsupported.error("its target is too long")),
        }
    }

    fn make_fifo(&self, name: &Name) -> io::Result<()> {
        self.add(name, &[], Change::MakeFifo)
    }

    fn adjust(&self, name: &Name, attributes: Attributes) -> io::Result<()> {
        self.add(name, &[], |name| Change::Adjust(name, attributes.into()))
    }

    fn merges(&self, folder: &Name, a: &[u8], b: &[u8]) -> io::Result<bool> {
        // Both must fit a request.
        names::join(folder, a).and(names::join(folder, b))?;
        self.make_root()?;
        let change = |[folder]: [Name; 1]| Change::Merges { folder, a: a.into(), b: b.into() };
        self.whether(&self.start([folder], &[], change)?)
    }
}

/// A lock, and the request that gives it up. The end of the connection does that too.
struct Held(Arc<Session>, Request);

impl Drop for Held {
    fn drop(&mut self) {
        self.0.link.send(&self.1, &[]);
    }
}

/// Sends so many requests before it waits for the first.
const AT_ONCE: usize = 4096;

fn pipelined<T, S, R>(items: &[T], start: impl Fn(&T) -> S, end: impl Fn(S) -> R) -> Vec<R> {
    let batches = items.chunks(AT_ONCE).map(|batch| Vec::from_iter(batch.iter().map(&start)));
    batches.flatten().map(end).collect()
}

impl Far for Tree {
    fn challenge(
        &self,
        file: (&Name, &Facts),
        range: Range<u64>,
        piece_size: u64,
        challenge: Challenge,
    ) -> Awaited<'_> {
        Box::new(self.ask_for_tags(file, range, piece_size, challenge))
    }

    fn read_back(&self, drafts: &[&Name]) -> Vec<io::Result<bool>> {
        let start = |&draft: &&Name| {
            let uploaded = self.uploaded.lock().expect("no holder panics").get(draft).cloned();
            uploaded.ok_or_else(|| io::Error::other("it is no draft"))?.read_back(self, draft)
        };
        pipelined(drafts, start, |verdict| verdict?())
    }

    fn rename_all(&self, moves: &[(&Name, &Name)]) -> Vec<io::Result<()>> {
        pipelined(moves, |(from, to)| self.start_rename(from, to), |pending| pending?.done())
    }

    fn make_folders(&self, folders: &[(&Name, Option<u16>)]) -> Vec<io::Result<()>> {
        let start = |&(name, mode): &(&Name, _)| {
            self.make_root()?;
            self.start([name], &[], |[name]| Change::MakeFolder { name, mode })
        };
        pipelined(folders, start, |pending| pending?.done())
    }
}
