//! The state folder: this machine's own copy of each tree's [records](crate::records), what was last
//! written at each address, and a cache of unfinished work. `docs/formats.md` describes its files.

mod addresses;
pub mod journal;
pub mod released;
#[cfg(test)]
mod tests;

use std::fs::{DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::engine::report::Observer;
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::TreeId;
use crate::model::escape::printable;
use crate::model::finding::words_of;
use crate::model::text::Id;
use crate::records::folder::RecordFolder;
use crate::source::Target;
use crate::source::local::{Access, Local, Root, sys};

/// The usual state folder: `unimac` in the user's state directory.
pub fn usual_folder() -> Option<PathBuf> {
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("unimac"))
}

#[derive(Clone)]
pub struct State<'a> {
    folder: PathBuf,
    key: &'a MasterKey,
    observer: &'a dyn Observer,
    /// The folder, or why it cannot be had.
    store: Arc<OnceLock<Result<Arc<dyn Target>, String>>>,
}

impl<'a> State<'a> {
    pub fn new(folder: &Path, key: &'a MasterKey, observer: &'a dyn Observer) -> Self {
        Self { folder: folder.into(), key, observer, store: Arc::default() }
    }

    /// Makes one of its folders, which only the user may enter.
    fn make(&self, folder: &Path) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)
    }

    fn trouble(&self, error: &io::Error) -> String {
        format!(
            "cannot write the state folder {}: {}; XDG_STATE_HOME can name another place for it",
            printable(&self.folder),
            words_of(error)
        )
    }

    fn part(&self, path: &str) -> Result<RecordFolder, Error> {
        let open = || {
            self.make(&self.folder)?;
            let root = Root::open(&self.folder)?.ok_or(io::ErrorKind::NotADirectory)?;
            Ok(Arc::new(Local::new(root, Access::default())) as _)
        };
        match self.store.get_or_init(|| open().map_err(|error| self.trouble(&error))) {
            Ok(store) => {
                Ok(RecordFolder::new(store.clone(), path, printable(&self.folder).to_string()))
            }
            Err(why) => Err(ErrorKind::Io.because(why)),
        }
    }

    pub fn records_of(&self, tree: TreeId) -> Option<RecordFolder> {
        self.part(&format!("records/{tree}-{}", self.key.id())).ok()
    }

    /// Keeps a second scrub from the same place. `Err` if one is under way.
    pub fn lock_scrub(&self, place: Id<16>) -> Result<Option<File>, ()> {
        let path = self.folder.join("locks").join(place.to_string());
        let Ok(file) = self.make(&self.folder.join("locks")).and_then(|()| File::create(path))
        else {
            return Ok(None);
        };
        if sys::lock(&file, Duration::from_secs(1)).unwrap_or(true) {
            Ok(Some(file))
        } else {
            Err(())
        }
    }
}

/// A name for a list of byte strings. It need not be secret.
pub fn digest(parts: &[&[u8]]) -> [u8; 16] {
    let framed = |hash: Sha256, part: &&[u8]| {
        hash.chain_update((part.len() as u64).to_le_bytes()).chain_update(part)
    };
    let digest = parts.iter().fold(Sha256::new(), framed).finalize();
    digest[..16].try_into().expect("it has 32 bytes")
}

/// How long work may go unsaved, in a run that has lasted `elapsed`. A short run should lose little
/// to a kill, and a long one should not keep the disk busy.
pub fn saving_interval(elapsed: Duration) -> Duration {
    (elapsed / 4).clamp(Duration::from_millis(100), Duration::from_secs(3))
}
