//! Finding, opening and replacing the manifest of some data.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::Context;
use crate::key::is_key;
use crate::manifest::Sealed;
use crate::place::folder_of;
use crate::sys::{self, Stamp};
use crate::walk::Root;
use crate::{Error, ErrorKind, MasterKey, Name, Place};

pub struct Store {
    pub place: Place,
    /// The user named it. A manifest in the default place is as untrusted as the data beside it,
    /// so there it may not be a link or a pipe.
    named: bool,
    /// Its absolute path without links, if it has one.
    real: Option<PathBuf>,
    /// What was there when the run began.
    found: Option<fs::Metadata>,
}

impl Store {
    /// `standard` is the file of the standard stream that [`Place::Standard`] would mean.
    pub fn new(
        data: &Place,
        root: &Root,
        named: Option<&Place>,
        standard: &str,
    ) -> Result<Self, Error> {
        let place = match (named, data, root) {
            (Some(place), ..) => place.clone(),
            (None, Place::Path(path), Root::Tree(..)) => path.join("MANIFEST.unimac").into(),
            (None, Place::Path(path), _) => path.with_added_extension("unimac").into(),
            (None, Place::Standard, _) => Place::Standard,
        };
        let Place::Path(path) = &place else {
            return Ok(Self {
                place,
                named: true,
                real: fs::canonicalize(standard).ok(),
                found: None,
            });
        };
        let named = named.is_some();
        let found =
            absent_as_none(if named { fs::metadata(path) } else { fs::symlink_metadata(path) });
        let found = found.cannot("read the manifest", &place)?;
        let real = match path.file_name() {
            Some(name) if !named || found.is_none() => {
                fs::canonicalize(folder_of(path)).map(|folder| folder.join(name))
            }
            _ => fs::canonicalize(path),
        };
        let real = match real {
            // As a pipe has none, or a descriptor that was opened by another user.
            Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => None,
            // Or the walk would take the manifest for one of the tree's files.
            real => Some(real.cannot("read the manifest", &place)?),
        };
        Ok(Self { place, named, real, found })
    }

    pub fn exists(&self) -> bool {
        self.found.is_some()
    }

    pub fn absent(&self) -> Error {
        ErrorKind::NoManifest.because(format!("no manifest at {}", self.place))
    }

    /// The manifest's own name in the tree, if it lies there.
    pub fn name_within(&self, root: &Root) -> Option<Name> {
        let Root::Tree(_, tree) = root else { return None };
        Name::from_path(self.real.as_ref()?.strip_prefix(tree).ok()?)
    }

    pub fn open(&self, key: &MasterKey) -> Result<Sealed, Error> {
        let place = &self.place;
        let Place::Path(path) = place else {
            return Sealed::open(io::stdin().lock(), None, key, place);
        };
        let found = self.found.as_ref().ok_or_else(|| self.absent())?;
        let irregular = || {
            ErrorKind::BadManifest.because(format!("the manifest {place} is not a regular file"))
        };
        let file = match self.named {
            true => File::open(path),
            false if found.is_file() => sys::open_untrusted(path),
            false => return Err(irregular()),
        };
        let file = file.cannot("read the manifest", place)?;
        let metadata = file.metadata().cannot("read the manifest", place)?;
        if !metadata.is_file() && !self.named {
            return Err(irregular());
        }
        Sealed::open(file, metadata.is_file().then_some(metadata.len()), key, place)
    }

    /// Refuses a place where a manifest would destroy something else, such as one of `precious`.
    pub fn check_target<'a>(
        &self,
        mut precious: impl Iterator<Item = &'a Path>,
    ) -> Result<(), Error> {
        let refuse = |why| {
            Err(ErrorKind::ManifestPlace
                .because(format!("cannot write the manifest {}: {why}", self.place)))
        };
        if self.named && self.found.as_ref().is_some_and(|found| !found.is_file()) {
            refuse("it is not a regular file")
        } else if !self.exists() && matches!(&self.place, Place::Path(path) if path.is_symlink()) {
            refuse("it is a link to nothing")
        } else if self.exists() && precious.any(|path| fs::canonicalize(path).ok() == self.real) {
            refuse("that file is the data or a key")
        } else if self.holds_a_key().cannot("read the manifest", &self.place)? {
            refuse("that file is a key")
        } else {
            Ok(())
        }
    }

    fn holds_a_key(&self) -> io::Result<bool> {
        let is_file = self.found.as_ref().is_some_and(|found| found.is_file());
        let path = self.real.as_deref().filter(|_| is_file);
        path.map_or(Ok(false), |path| is_key(sys::open_untrusted(path)?))
    }

    /// Fails now, and not after hours of reading, if the manifest cannot be written.
    pub fn check_writable(&self) -> Result<(), Error> {
        let Place::Path(path) = &self.place else { return Ok(()) };
        let folder = folder_of(self.real.as_ref().unwrap_or(path));
        // A file with a name could be left by a kill, or be sealed by another run.
        #[cfg(target_os = "linux")]
        if sys::nameless_file(folder).is_ok() {
            return Ok(());
        }
        sys::temporary_file(folder, 0o666)
            .map(drop)
            .cannot("write the manifest", &self.place)
            .map_err(|error| error.with_kind(ErrorKind::ManifestPlace))
    }

    /// Replaces the manifest with `text`, whole or not at all.
    pub fn replace(&self, text: &mut (impl Read + Seek)) -> Result<(), Error> {
        let result = match &self.place {
            Place::Standard => io::copy(text, &mut io::stdout()).and_then(|_| io::stdout().flush()),
            Place::Path(path) => self.replace_file(self.real.as_ref().unwrap_or(path), text),
        };
        result.cannot("write the manifest", &self.place)
    }

    fn replace_file(&self, path: &Path, text: &mut (impl Read + Seek)) -> io::Result<()> {
        let folder = folder_of(path);
        // Held from the check below to the rename. Without it the rename is still atomic, and the
        // check still catches all but a photo finish.
        let _lock = lock(folder);
        let staged = stage(folder, |file| {
            text.rewind()?;
            io::copy(text, file)?;
            if let Some(old) = self.found.as_ref().filter(|old| old.is_file()) {
                // Some file systems have no permissions to keep.
                _ = file.set_permissions(old.permissions());
            }
            file.sync_all()
        })?;
        if absent_as_none(fs::symlink_metadata(path))?.as_ref().map(Stamp::of)
            != self.found.as_ref().map(Stamp::of)
        {
            return Err(io::Error::other(
                "another run has just written it; run again to compare with that",
            ));
        }
        staged.persist(path)?;
        sys::sync_folder(folder)
    }
}

/// Locks `folder`, if that can be done soon. The holder may be waiting for us, as it is in
/// `flock photos unimac tag photos`.
fn lock(folder: &Path) -> Option<File> {
    let (folder, start) = (File::open(folder).ok()?, Instant::now());
    loop {
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < Duration::from_secs(2) => {
                std::thread::sleep(Duration::from_millis(10));
            }
            result => return result.ok().map(|()| folder),
        }
    }
}

/// A temporary file in `folder` that `fill` has written.
fn stage(
    folder: &Path,
    mut fill: impl FnMut(&mut File) -> io::Result<()>,
) -> io::Result<tempfile::TempPath> {
    #[cfg(target_os = "linux")]
    if let Some(path) = sys::filled_unseen(folder, &mut fill)? {
        return Ok(path);
    }
    let mut file = sys::temporary_file(folder, 0o666)?;
    fill(file.as_file_mut())?;
    Ok(file.into_temp_path())
}

fn absent_as_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == NotFound => Ok(None),
        result => result.map(Some),
    }
}
