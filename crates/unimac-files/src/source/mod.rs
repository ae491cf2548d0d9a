//! Where a tree can be. The engine knows only the traits here, and asks a source what it can do,
//! never what it is. What an error means is its [`Trouble`].

pub mod absent;
pub mod buffer;
pub mod far;
pub mod local;
pub mod lone;
#[cfg(test)]
pub mod memory;
pub mod place;
pub mod pool;
pub mod salvage;
pub mod stream;
#[cfg(any(test, feature = "store-suite"))]
pub mod suite;
pub mod tar;

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;

use crate::key::Chunk;
use crate::model::entry::{Described, Facts};
use crate::model::name::Name;
use crate::model::time::Time;
use crate::model::trouble::Trouble;

/// A tree, or a single file, whose name is then the root's.
pub trait Source: Send + Sync {
    /// What it can do.
    fn abilities(&self) -> Abilities;

    /// What is at `name`. The error's kind is `NotFound` if nothing is.
    fn describe(&self, name: &Name) -> io::Result<Described>;

    /// What `folder` holds, in any order. Many threads may list at once.
    fn list(&self, folder: &Name) -> io::Result<Vec<Child>>;

    /// As [`list`](Self::list), but where that is quicker, nothing is said of a file but that it is one.
    fn skim(&self, folder: &Name) -> io::Result<Vec<Child>> {
        self.list(folder)
    }

    /// A reader for one thread.
    fn reader(&self) -> Box<dyn Reader + '_>;

    /// What it can do besides, if it has a program at its far end.
    fn far(&self) -> Option<&dyn far::Far> {
        None
    }
}

/// The last component of a name, and what is there.
pub type Child = (Box<[u8]>, io::Result<Described>);

/// What a [`Source`] can do.
#[derive(Clone, Debug)]
pub struct Abilities {
    /// How many readers suit it.
    pub readers: usize,
    /// The most readers that it can have.
    pub max_readers: usize,
    /// It keeps folders, links, special files and permission bits, and not only files.
    pub keeps_entries: bool,
    /// A file can be read in parts, and more than once.
    pub seeks: bool,
    /// Starting a read is costly, as a request to a server is.
    pub prefers_long_reads: bool,
    /// A closed [`Draft`] has a name of its own until it is put in [place](Target::place).
    pub hides_drafts: bool,
    /// Why reads may come from a cache, though they were asked to come from the disk. It covers all
    /// that has been read so far, so it is worth asking for again at the end of a run.
    pub cache_caveat: Option<String>,
}

/// Takes the next bytes of a file, or stops the read.
pub type Take<'a> = dyn FnMut(Chunk<'_>) -> Result<(), Fault> + 'a;

/// Reads files. It owns its buffer, and may keep the last file open.
pub trait Reader {
    /// Hears which files will be read next, in order, beginning with the very next.
    fn foresee(&mut self, _files: &mut dyn Iterator<Item = (&Name, &Facts)>) {}

    /// Hands `take` exactly the bytes of `range`, in order, from the file that has these `facts`.
    fn read(
        &mut self,
        name: &Name,
        facts: &Facts,
        range: Range<u64>,
        take: &mut Take<'_>,
    ) -> Result<(), Fault>;

    /// Fails with [`Fault::Changed`] unless the file that was just read still has these `facts`. A
    /// reader whose reads are pinned to one version has nothing to do.
    fn confirm(&mut self, _facts: &Facts) -> Result<(), Fault> {
        Ok(())
    }

    /// The time and mode that are kept with a file, in a store whose listings do not give them.
    /// Nothing vouches for them. Just after a read of the file, this costs nothing.
    fn attributes(&mut self, _name: &Name) -> io::Result<Attributes> {
        Ok(Attributes::default())
    }

    /// The file itself, if several threads may read it at once with plain calls.
    fn share(&mut self, _name: &Name, _facts: &Facts) -> Result<Option<&File>, Fault> {
        Ok(None)
    }
}

/// Writes all of a file to `out`.
pub fn read_all(
    source: &dyn Source,
    name: &Name,
    facts: &Facts,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut take = |chunk: Chunk<'_>| {
        chunk.slices().try_for_each(|bytes| out.write_all(bytes)).map_err(Fault::File)
    };
    Ok(source.reader().read(name, facts, 0..facts.size, &mut take)?)
}

/// Why a read did not end well.
#[derive(Debug)]
pub enum Fault {
    /// The file is not the one that was described. It is worth describing and reading it again.
    Changed,
    /// The run is over.
    Stopped,
    /// Nothing of the file can be read.
    File(io::Error),
    /// These bytes cannot be read, but others may be.
    Bytes(io::Error),
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Changed => Self::other("it changed while it was read"),
            Fault::Stopped => Self::other("cancelled"),
            Fault::File(error) | Fault::Bytes(error) => error,
        }
    }
}

/// A tree that can be written. No call follows a link, or reaches outside the tree.
///
/// A file is made in three steps, so that its name never holds a part of it: a [`Draft`] is written
/// and closed, the target is synced, and the draft is put in [place](Self::place).
pub trait Target: Source {
    /// Begins a file of `size` bytes that is to have `name`.
    fn draft(&self, name: &Name, size: u64) -> io::Result<Box<dyn Draft + '_>>;

    /// Goes on with the draft for `name` that was [left](Draft::leave), after its first `len` bytes.
    fn resume(&self, _name: &Name, _len: u64) -> io::Result<Box<dyn Draft + '_>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Gives a closed draft its name, in place of any file or link there.
    fn place(&self, draft: &Name, name: &Name) -> io::Result<()>;

    /// Gives a file, a link or a special file a name that is free, in a folder that is there.
    fn rename(&self, _from: &Name, _to: &Name) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// As [`rename`](Self::rename), for what is about to be replaced. Where the store allows, it
    /// keeps its old name too, so that there is no moment without one.
    fn preserve(&self, name: &Name, to: &Name) -> io::Result<()> {
        self.rename(name, to)
    }

    /// Writes one of unimac's own files, whole or not at all, and durably.
    fn put(&self, name: &Name, text: &mut dyn Read, len: u64) -> io::Result<()> {
        let (mut draft, mut buffer) = (self.draft(name, len)?, vec![0; 64 << 10]);
        let mut take = |chunk: Chunk<'_>| draft.write(chunk).map_err(Fault::File);
        stream::pour(text, &mut buffer, &mut take)?;
        let draft = draft.close(Attributes::default(), &Over::Anything)?;
        self.sync().and_then(|()| self.place(&draft, name)).and_then(|()| self.sync())
    }

    /// Something about a folder that stays when it is moved or mounted elsewhere, and that no copy
    /// of it has. `None` if the store has nothing of the kind.
    fn birthmark(&self, _folder: &Name) -> Option<String> {
        None
    }

    /// A name for the disk that it is on, which all trees on that disk share. A store that has none is
    /// known by the host in its URL.
    fn disk(&self) -> Option<String> {
        None
    }

    /// How many more bytes fit, if that is known.
    fn room(&self) -> Option<u64> {
        None
    }

    /// Keeps other runs from locking `folder` until the result is dropped, if the store has locks.
    /// It is [`Taken`](Trouble::Taken) if one of them was quicker.
    fn lock(&self, _folder: &Name) -> io::Result<Option<Lock>> {
        Ok(None)
    }

    /// How many files have been given a time that the store did not keep.
    fn lost_times(&self) -> u64 {
        0
    }

    /// Makes durable all that has been done so far.
    fn sync(&self) -> io::Result<()>;

    /// Removes a file, a link or an empty folder.
    fn remove(&self, name: &Name, is_folder: bool) -> io::Result<()>;

    /// Makes a folder, unless it is there. Only for a target that keeps entries, as are the calls
    /// below.
    fn make_folder(&self, _name: &Name) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Makes a link, in place of any file or link there.
    fn make_link(&self, _name: &Name, _target: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Makes a FIFO.
    fn make_fifo(&self, _name: &Name) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Sets the attributes of a file or a folder.
    fn adjust(&self, _name: &Name, _attributes: Attributes) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Whether `folder` takes names that differ only in letter case or Unicode normalisation for
    /// one name.
    fn merges(&self, _folder: &Name, _a: &[u8], _b: &[u8]) -> io::Result<bool> {
        Ok(false)
    }

    /// Whether a file that is written to `name` goes to cold storage, and so cannot be read back.
    fn is_cold(&self, _name: &Name) -> bool {
        false
    }
}

/// See [`Target::lock`].
pub type Lock = Box<dyn Send + Sync>;

/// A file that is being written. If it is dropped unclosed, nothing of it is left.
pub trait Draft {
    /// Says what it will be closed with, for a store that must know before the first bytes.
    fn announce(&mut self, _attributes: Attributes) {}

    /// Adds the next bytes.
    fn write(&mut self, chunk: Chunk<'_>) -> io::Result<()>;

    /// Gives it up, but keeps what has been written, if the store can [resume](Target::resume).
    fn leave(self: Box<Self>) {}

    /// Ends it, and says under which name it can be read back. A store that cannot rename uses the
    /// final name at once, and must then fail with [`in_the_way`] unless `over` allows what is there.
    fn close(self: Box<Self>, attributes: Attributes, over: &Over) -> io::Result<Name>;
}

/// What a new file may take the place of.
#[derive(Clone)]
pub enum Over {
    /// The name must be free.
    Nothing,
    /// The file that had these facts.
    File(Facts),
    /// Whatever is there.
    Anything,
}

/// The error for a name that holds something other than what [`Over`] allows.
pub fn in_the_way() -> io::Error {
    Trouble::Taken.error(
        "another file has appeared under that name, or under one that this file system takes for it",
    )
}

/// What to give a file or a folder, where the target can keep it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    /// The modification time.
    pub time: Option<Time>,
    /// Permission bits. By default, those of the file that is replaced.
    pub mode: Option<u16>,
}

/// The place of a manifest: one file that is read whole and replaced whole.
pub trait Slot: Send + Sync {
    /// What was there when the run began.
    fn holds(&self) -> Holds;

    /// Its bytes, and their number if that is known.
    fn open(&self) -> io::Result<(Box<dyn Read + '_>, Option<u64>)>;

    /// Fails now, and not after hours of reading, if it is plain that it cannot be written.
    fn check_writable(&self) -> io::Result<()>;

    /// Replaces it with the `len` bytes of `text`, whole or not at all, and durably. Fails if
    /// another run has replaced it since this one began.
    fn replace(&self, text: &mut dyn Read, len: u64) -> io::Result<()>;

    /// Gives what is there another name beside it, and returns that name.
    fn set_aside(&mut self) -> io::Result<String> {
        Err(io::Error::other("something else is in its place"))
    }
}

/// What is in a [`Slot`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// Nothing.
    Nothing,
    /// A regular file.
    File,
    /// A pipe or a device that the user named, which can be read once.
    Stream,
    /// Something that is not to be read.
    Other,
}

/// The error of [`Slot::replace`] for a run that was overtaken.
pub fn overtaken() -> io::Error {
    io::Error::other("another run has just written it; run again to compare with that")
}
