//! Tag a file tree, and later learn exactly what changed. This is the `unimac` command without
//! its arguments and output; `docs/command.md` says how both behave.
//!
//! ```
//! use unimac_files::{MasterKey, Place, Verdict, tag, verify};
//!
//! # let folder = tempfile::tempdir()?;
//! # let photos = folder.path();
//! let (key, tree) = (MasterKey::generate()?, Place::from(photos));
//! tag(&tree, &key, &Default::default(), &())?;
//!
//! std::fs::write(photos.join("new.jpg"), "")?;
//! let report = verify(&tree, &key, &Default::default(), &())?;
//! assert_eq!((report.verdict, report.added), (Verdict::Differs, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compare;
mod content;
mod error;
mod escape;
mod filter;
mod job;
mod key;
mod lookalike;
mod manifest;
mod name;
mod place;
mod reader;
mod remote;
mod report;
mod store;
mod sys;
mod tag;
mod verify;
mod walk;

pub use error::{Error, ErrorKind};
pub use escape::printable;
pub use key::{KeyId, MasterKey};
pub use manifest::Header;
pub use name::Name;
pub use place::Place;
pub use report::{Finding, Observer, Problem, Report, Verdict};
pub use tag::{Accept, TagOptions, tag};
pub use verify::{VerifyOptions, verify};

/// What the command and the Python package need besides. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::content::absorb;
    pub use crate::job::{Job, Outcome, Plan};
    pub use crate::key::algorithm_key;
    pub use crate::manifest::Content;
    pub use crate::remote::{Reader, read_batch};
    pub use crate::tag::has_manifest;
}
