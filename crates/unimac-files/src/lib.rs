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
mod filter;
mod key;
mod lookalike;
mod manifest;
mod name;
mod place;
mod reader;
pub mod remote;
mod report;
mod store;
mod sys;
mod tag;
mod verify;
mod walk;

pub use content::absorb;
pub use error::{Error, ErrorKind};
pub use key::{KeyId, MasterKey, algorithm_key};
pub use manifest::Header;
pub use name::{Name, printable};
pub use place::Place;
pub use report::{Finding, Observer, Problem, Report, Verdict};
pub use tag::{Accept, TagOptions, has_manifest, tag};
pub use verify::{VerifyOptions, verify};
