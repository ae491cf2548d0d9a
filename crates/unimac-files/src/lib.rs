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
//!
//! Imports point one way, and never through this file:
//!
//! ```text
//! ops ──▶ transfer ──▶ parity ──▶ run ──▶ records, state, lists ──▶ engine ──▶ manifest, source ──▶ key ──▶ model
//! ```

mod engine;
mod error;
mod key;
mod lists;
mod manifest;
mod model;
mod ops;
mod parity;
mod records;
mod run;
mod source;
mod state;
mod transfer;

pub use engine::report::{Observer, Report, Verdict};
pub use error::{Error, ErrorKind};
pub use key::master::{KeyId, MasterKey};
pub use manifest::{Header, TreeId};
pub use model::escape::printable;
pub use model::finding::{Cause, Finding, FolderMove, Move, Problem};
pub use model::name::Name;
pub use ops::accept::{AcceptOptions, accept};
pub use ops::copy::{CopyOptions, CopyReport, copy};
pub use ops::diff::diff;
pub use ops::export::export;
pub use ops::health::concern::{Concern, ConcernKind, Remedy};
pub use ops::health::survey::Lineage;
pub use ops::health::{Health, HealthOptions, PlaceHealth, Policy, health};
pub use ops::keep::{KeepOptions, KeepReport, Work, keep};
pub use ops::keep_list::{KeepListOptions, keep_list};
pub use ops::log::{Generation, Log, Version, log};
pub use ops::parity::{ParityOptions, ParityReport, parity, parity_state};
pub use ops::prune::{PruneOptions, PruneReport, Pruned, prune};
pub use ops::repair::{RepairOptions, repair};
pub use ops::restore::{RestoreOptions, When, restore};
pub use ops::scrub::{ScrubOptions, ScrubReport, scrub};
pub use ops::status::status;
pub use ops::tag::{Accept, TagOptions, tag};
pub use ops::tree::{Tree, TreeFile};
pub use ops::verify::tar::verify_tar;
pub use ops::verify::{VerifyOptions, verify};
pub use parity::coverage::ParityState;
pub use records::events::{Event, EventKind};
pub use run::archive::TreeOptions;
pub use source::place::{Place, Remote, Remotes};
pub use transfer::outcome::Copied;
pub use transfer::plan::Action;

/// What the command, the Python package and the stores need besides. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::engine::job::{Job, Reading, Schemes};
    pub use crate::engine::remote::Workers;
    pub use crate::error::Flaw;
    pub use crate::key::challenge::{Challenge, Response};
    pub use crate::key::master::algorithm_key;
    pub use crate::key::{Chunk, Scheme};
    pub use crate::model::entry::{Described, Facts, Kind, PieceTag, Special, Tags};
    pub use crate::model::finding::words_of;
    pub use crate::model::time::Time;
    pub use crate::model::trouble::Trouble;
    pub use crate::ops::message::absorb;
    pub use crate::ops::tag::has_manifest;
    pub use crate::ops::worker::read_batch;
    pub use crate::records::folder::SUPERSEDED;
    pub use crate::run::enclosing::tree_above;
    pub use crate::source::far::{Awaited, Far};
    pub use crate::source::local::{draft_of, is_litter, open_folder};
    pub use crate::source::place::{MANIFEST, Store, remote};
    #[cfg(feature = "store-suite")]
    pub use crate::source::suite::{check_remote, check_store};
    pub use crate::source::{
        Abilities, Attributes, Child, Draft, Fault, Holds, Lock, Over, Reader, Slot, Source, Take,
        Target, in_the_way, overtaken,
    };
    pub use crate::state::usual_folder as usual_state_folder;
}
