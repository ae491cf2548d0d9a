//! What a user names as a tree or a manifest.

use std::ffi::OsStr;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::local::sys::os_name;
use super::{Slot, Target};
use crate::model::escape::{printable, unescape};
use crate::model::name::{Name, below};

/// The name of a folder's manifest.
pub const MANIFEST: &str = "MANIFEST.unimac";

/// Where data or a manifest is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// A file or folder.
    Path(PathBuf),
    /// Standard input, or standard output for a manifest being written.
    Standard,
    /// A prefix or an object in a store, from the crate `unimac-s3` or `unimac-ssh`.
    Remote(Remote),
}

impl<P: AsRef<Path>> From<P> for Place {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().into())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => printable(path).fmt(f),
            Self::Standard => f.write_str("(stream)"),
            Self::Remote(remote) => printable(remote.0.url()).fmt(f),
        }
    }
}

/// Turns the URL of a known place into that place, if it is of a kind that the program supports.
pub type Remotes = fn(&str) -> Option<Place>;

/// An absolute path without links, or a URL, as a record holds it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address(String);

impl Address {
    pub fn new(text: impl AsRef<OsStr>) -> Self {
        Self(printable(&text).to_string())
    }

    pub fn bytes(&self) -> Vec<u8> {
        unescape(self.0.as_bytes()).unwrap_or_default().into()
    }

    /// `None` unless it is a path on this kind of system.
    pub fn path(&self) -> Option<PathBuf> {
        Some(PathBuf::from(os_name(&self.bytes()))).filter(|path| path.is_absolute())
    }

    pub fn place(&self, remotes: Option<Remotes>) -> Option<Place> {
        self.path().map(Place::Path).or_else(|| remotes?(str::from_utf8(&self.bytes()).ok()?))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A place that is not on this machine's file systems.
pub struct Remote(pub(crate) AssertUnwindSafe<Arc<dyn Store>>);

/// A place in a store, as a crate that knows the store offers it.
pub trait Store: Send + Sync {
    /// Its one spelling, with no slash at the end.
    fn url(&self) -> &str;

    /// The place whose URL is this one's and `suffix`.
    fn with_suffix(&self, suffix: &str) -> Arc<dyn Store>;

    /// The folder that holds it, unless it is the top of the store.
    fn parent(&self) -> Option<Arc<dyn Store>> {
        None
    }

    /// The same place, where new data gets the storage class `class`, if that can be one.
    fn in_storage_class(&self, _class: &str) -> Option<Arc<dyn Store>> {
        None
    }

    /// The tree that is here. Where nothing is, it is an empty folder.
    fn tree(&self) -> std::io::Result<Arc<dyn Target>>;

    /// As [`tree`](Self::tree), but where nothing is, it is a file that is still to be written.
    fn file(&self) -> std::io::Result<Arc<dyn Target>> {
        self.tree()
    }

    /// The manifest that is here, or may be put here.
    fn slot(&self) -> std::io::Result<Box<dyn Slot>>;
}

/// The place for `store`.
pub fn remote(store: Arc<dyn Store>) -> Place {
    Place::Remote(Remote(AssertUnwindSafe(store)))
}

impl Remote {
    /// The name of `other` in the tree that is here, if it lies there.
    pub(crate) fn name_of(&self, other: &Self) -> Option<Name> {
        Name::parse(below(other.0.url().as_bytes(), self.0.url().as_bytes())?)
    }
}

impl Clone for Remote {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

impl PartialEq for Remote {
    fn eq(&self, other: &Self) -> bool {
        self.0.url() == other.0.url()
    }
}

impl Eq for Remote {}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.url().fmt(f)
    }
}

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
