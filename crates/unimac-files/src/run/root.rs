//! Opening the data of a run, wherever it is.

use std::path::Path;
use std::sync::Arc;

use crate::error::{Context, Error, ErrorKind};
use crate::source::local::{self, Access, Local};
use crate::source::place::Place;
use crate::source::stream::StandardInput;
use crate::source::{Source, Target};

/// The data of a run.
pub enum Root {
    Local(local::Root),
    Remote(Arc<dyn Target>),
    Stream,
}

impl Root {
    pub fn open(data: &Place) -> Result<Self, Error> {
        let special =
            || ErrorKind::SpecialFile.because(format!("{data} is neither a file nor a folder"));
        Ok(match data {
            Place::Path(path) => {
                Self::Local(local::Root::open(path).cannot("read", data)?.ok_or_else(special)?)
            }
            Place::Remote(remote) => Self::Remote(remote.0.tree().cannot("read", data)?),
            Place::Standard => Self::Stream,
        })
    }

    /// Also opens a single file that is not there. In a store, a name that holds nothing could as
    /// well be an empty folder, so `is_file` must say which is meant.
    pub fn open_to_write(data: &Place, is_file: bool) -> Result<Self, Error> {
        match data {
            Place::Remote(store) if is_file => {
                store.0.file().map(Self::Remote).cannot("read", data)
            }
            Place::Path(path) if path.symlink_metadata().is_err() => {
                local::Root::file(path).map(Self::Local).cannot("read", data)
            }
            _ => Self::open(data),
        }
    }

    pub fn target(&self, access: Access) -> Option<Arc<dyn Target>> {
        match self {
            Self::Local(root) => Some(Arc::new(Local::new(root.clone(), access))),
            Self::Remote(store) => Some(store.clone()),
            Self::Stream => None,
        }
    }

    pub fn source(&self, access: Access) -> Arc<dyn Source> {
        self.target(access).map_or(Arc::new(StandardInput), |target| target)
    }

    /// The folder's absolute path, if it is a folder on this machine.
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Local(root) if root.is_tree() => Some(&root.path),
            _ => None,
        }
    }
}
