use std::fmt;
use std::path::{Path, PathBuf};

use crate::printable;

/// Where data or a manifest is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// A file or folder.
    Path(PathBuf),
    /// Standard input, or standard output for a manifest being written.
    Standard,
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
        }
    }
}

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
