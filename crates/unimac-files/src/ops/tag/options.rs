//! What a caller can ask of `tag`.

use std::num::NonZero;
use std::path::PathBuf;

use unimac::Algorithm;

use crate::engine::remote::Workers;
use crate::key::master::MasterKey;
use crate::source::place::Place;

/// Which differences from an existing manifest [`tag`](crate::tag) takes into a new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Accept {
    /// None.
    #[default]
    Nothing,
    /// Added paths, provided that there is no other difference.
    Added,
    /// All but damage, which is told as [`accept`](crate::accept) tells it.
    Everything,
}

/// How to [`tag`](crate::tag). Begin with the default, and set what differs. A setting that is left at `None`
/// is taken from the existing manifest.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct TagOptions<'a> {
    /// By default `MANIFEST.unimac` in a folder, `FILE.unimac` beside a file, and standard output
    /// for a stream.
    pub manifest: Option<Place>,
    /// Which differences from the existing manifest to accept.
    pub accept: Accept,
    /// Replace a manifest that does not authenticate, and forget its settings. Also go on without a
    /// manifest where [`Accept::Added`] or a new key needs one to check against, or where one has been
    /// lost, and accept that a tree has become empty or gone back.
    pub force: bool,
    /// For a new tree, `lemac-tree`. Its tags must have 128 bits or more.
    pub algorithm: Option<Algorithm>,
    /// For a new tree, the base name of the data.
    pub label: Option<String>,
    /// Patterns of paths to leave out. For a new tree, none.
    pub excludes: Option<Vec<String>>,
    /// Whether to record permission bits. For a new tree, no.
    pub modes: Option<bool>,
    /// The key of the new manifest, if that is not the key of the existing one.
    pub new_key: Option<&'a MasterKey>,
    /// By default, as many as suit the storage. With one, files are read strictly in order.
    pub threads: Option<NonZero<usize>>,
    /// With 2, a manifest of format 1 is converted even if nothing else is new. No other can be written.
    pub format: Option<u32>,
    /// A power of two from 64 KiB to 1 GiB. For a new tree, 8 MiB.
    pub piece_size: Option<u64>,
    /// Whether to record a link to a file as that file. For a new tree, no.
    pub follow_links: Option<bool>,
    /// The label that the existing manifest must have. There must then be one.
    pub expect_label: Option<String>,
    /// Another tool's checksum list, which the files must agree with on the same read.
    pub check_list: Option<PathBuf>,
    /// Give the place this percentage of [`parity`](crate::parity), on the same read.
    pub parity: Option<u8>,
    /// The state folder, for records and unfinished work. By default there is none.
    pub state: Option<PathBuf>,
    /// Reads the files in place of this machine's threads. No part of the stable interface.
    #[doc(hidden)]
    pub workers: Option<&'a dyn Workers>,
}
