//! The place of a manifest on this machine.

use std::fs::{self, File};
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::file::{Staged, probe};
use super::opened::Uncached;
use super::sys::{self, Folder};
use crate::model::entry::Kind;
use crate::model::trouble::absent_as_none;
use crate::source::place::folder_of;
use crate::source::{Holds, Slot, overtaken};

/// The holder of a folder's lock may be waiting for us, as in `flock photos unimac tag photos`.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

pub struct LocalSlot {
    /// It is opened once, so the manifest is written there whatever happens to the path.
    folder: io::Result<Arc<Folder>>,
    name: Vec<u8>,
    /// The path that the user gave, for what may be a pipe.
    named: Option<PathBuf>,
    /// The absolute path without links, if there is one.
    pub real: Option<PathBuf>,
    holds: Holds,
    /// The length and the last bytes, which hold the seal, of the file that the run began with.
    ending: Option<(u64, Vec<u8>)>,
    from_disk: bool,
}

impl LocalSlot {
    /// A manifest in its usual place is as untrusted as the data beside it, so it may not be a link
    /// or a pipe. `folder` is the one at `path`.
    pub fn usual(
        folder: Arc<Folder>,
        path: &Path,
        name: &[u8],
        from_disk: bool,
    ) -> io::Result<Self> {
        let holds = match absent_as_none(folder.describe(name))? {
            None => Holds::Nothing,
            Some((Kind::File(_), _)) => Holds::File,
            Some(_) => Holds::Other,
        };
        let real = Some(path.join(sys::os_name(name)));
        Self {
            folder: Ok(folder),
            name: name.into(),
            named: None,
            real,
            holds,
            ending: None,
            from_disk,
        }
        .with_ending()
    }

    /// A manifest that the user has named.
    pub fn named(path: &Path, from_disk: bool) -> io::Result<Self> {
        let holds = match absent_as_none(fs::metadata(path))? {
            None => Holds::Nothing,
            Some(metadata) if metadata.is_file() => Holds::File,
            Some(_) => Holds::Stream,
        };
        let real = match path.file_name().filter(|_| holds == Holds::Nothing) {
            Some(name) => fs::canonicalize(folder_of(path)).map(|folder| folder.join(name)),
            None => fs::canonicalize(path),
        };
        let real = match real {
            // A pipe has no real path, nor has a descriptor that another user opened.
            Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => None,
            // Any other error stops the run: without its real path, the walk would take the
            // manifest for one of the tree's files.
            real => Some(real?),
        };
        let target = real.as_deref().unwrap_or(path);
        let folder = match holds == Holds::Nothing && path.is_symlink() {
            true => Err(io::Error::other("it is a link to nothing")),
            false => Folder::reach(folder_of(target)).map(Arc::new),
        };
        let name = target.file_name().unwrap_or_default().as_encoded_bytes().into();
        Self { folder, name, named: Some(path.into()), real, holds, ending: None, from_disk }
            .with_ending()
    }

    fn with_ending(mut self) -> io::Result<Self> {
        if self.holds == Holds::File {
            self.ending = Some(ending(self.file()?)?);
        }
        Ok(self)
    }

    fn folder(&self) -> io::Result<&Folder> {
        self.folder.as_deref().map_err(|error| match error.raw_os_error() {
            Some(code) => io::Error::from_raw_os_error(code),
            None => io::Error::other(error.to_string()),
        })
    }

    fn file(&self) -> io::Result<File> {
        match &self.named {
            Some(path) => File::open(path),
            None => self.folder()?.open_file(&self.name, false),
        }
    }
}

impl Slot for LocalSlot {
    fn holds(&self) -> Holds {
        self.holds
    }

    fn open(&self) -> io::Result<(Box<dyn Read + '_>, Option<u64>)> {
        let file = self.file()?;
        let metadata = file.metadata()?;
        Ok(match metadata.is_file() {
            true if self.from_disk => (Box::new(Uncached::new(file)), Some(metadata.len())),
            true => (Box::new(file), Some(metadata.len())),
            false if self.named.is_some() => (Box::new(file), None),
            false => return Err(io::Error::other("it was replaced during the run")),
        })
    }

    fn check_writable(&self) -> io::Result<()> {
        match self.holds {
            Holds::Stream => Err(io::Error::other("it is not a regular file")),
            _ => probe(self.folder()?),
        }
    }

    fn replace(&self, text: &mut dyn Read, _: u64) -> io::Result<()> {
        let folder = self.folder()?;
        // Held from the check below to the rename. Without it the rename is still atomic, and the
        // check still misses only a write in that short moment.
        let _lock = folder.lock(LOCK_PATIENCE);
        let current = || absent_as_none(folder.open_file(&self.name, false));
        let staged = Staged::new(folder, |file| {
            io::copy(text, file)?;
            let old = current()?.map(|old| old.metadata()).transpose()?;
            old.iter().for_each(|old| sys::take_after(file, old));
            Ok(())
        })?;
        // Inode numbers and change times would not do: some mounts make them up as they go.
        if current()?.map(ending).transpose()? != self.ending {
            return Err(overtaken());
        }
        staged.rename_to(&self.name)
    }

    fn set_aside(&mut self) -> io::Result<String> {
        let folder = self.folder()?;
        let base = String::from_utf8_lossy(&self.name);
        for number in 1.. {
            let name = format!("{base}.was-{number}");
            if absent_as_none(folder.describe(name.as_bytes()))?.is_none() {
                folder.rename(&self.name, name.as_bytes())?;
                (self.holds, self.ending) = (Holds::Nothing, None);
                return Ok(name);
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }
}

fn ending(mut file: File) -> io::Result<(u64, Vec<u8>)> {
    const LEN: u64 = 1024;
    let (len, mut bytes) = (file.metadata()?.len(), Vec::with_capacity(LEN as usize));
    file.seek(SeekFrom::Start(len.saturating_sub(LEN)))?;
    (&file).take(LEN).read_to_end(&mut bytes)?;
    // On some systems, opening /dev/stdin again shares its position.
    file.rewind().map(|()| (len, bytes))
}
