//! The arguments that the commands on trees share, and those of `tag` and `verify`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::ArgPredicate;
use clap::{Arg, Args};
use unimac::Algorithm;
use unimac_files::Place;

use super::values::{algorithm, piece_size, place};

/// Every command on a tree or a manifest has these.
#[derive(Args, Clone)]
pub struct Shared {
    /// The key [default: $UNIMAC_KEY_FILE, else $UNIMAC_KEY, else unimac/key in your config folder]
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,

    /// Print only what is wrong
    #[arg(short, long)]
    pub quiet: bool,

    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Clone)]
pub struct Common {
    /// A folder, a file, ssh://HOST/PATH, or s3://BUCKET/PREFIX
    #[arg(value_parser = place(), value_hint = clap::ValueHint::AnyPath)]
    pub path: Place,

    /// The manifest, or - for a standard stream [default: PATH/MANIFEST.unimac, or PATH.unimac]
    #[arg(short, long, value_name = "FILE", value_parser = place(), value_hint = clap::ValueHint::FilePath)]
    pub manifest: Option<Place>,

    /// Read on this many threads; 1 reads in order [default: as many as suit the storage]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZero<usize>>,

    #[command(flatten)]
    pub shared: Shared,
}

/// A tree that has a manifest, or a part of it.
#[derive(Args, Clone)]
pub struct Part {
    #[command(flatten)]
    pub common: Common,

    /// Fail unless the manifest has this label
    #[arg(long, visible_alias = "expect-label", value_name = "TEXT")]
    pub label: Option<String>,

    /// Only this part of the tree, relative to PATH or to the current folder; may be repeated
    #[arg(long, value_name = "SUBPATH")]
    pub only: Vec<PathBuf>,

    /// Go on even if this place has gone back to an older generation
    #[arg(long)]
    pub no_latest: bool,
}

/// The last of the two counts.
#[derive(Args, Clone, Copy)]
pub struct Reading {
    /// Let the system answer from its cache, where a damaged file may still look good
    #[arg(long, overrides_with = "from_disk")]
    pub cached: bool,

    /// Read from the disk, as is the default
    #[arg(long)]
    from_disk: bool,
}

/// Only `tag` and `verify` can read a stream.
fn or_stream(path: Arg) -> Arg {
    path.help("A folder, a file, ssh://HOST/PATH, s3://BUCKET/PREFIX, or - for standard input")
}

#[derive(Args)]
#[command(mut_arg("path", or_stream))]
pub struct Tag {
    #[command(flatten)]
    pub common: Common,

    /// Accept every difference from the existing manifest, except damage
    #[arg(long)]
    pub update: bool,

    /// Accept added paths, if nothing has changed or gone missing
    #[arg(long, conflicts_with = "update")]
    pub add: bool,

    /// Start afresh if the manifest is lost or does not authenticate: record the files as they are, unchecked
    #[arg(long)]
    pub force: bool,

    /// Tag under this key, from `unimac keygen`, from now on
    #[arg(long, value_name = "FILE")]
    pub new_key: Option<PathBuf>,

    /// Fail unless there is a manifest with this label
    #[arg(long, value_name = "TEXT")]
    pub expect_label: Option<String>,

    /// Write the manifest only if this list from sha256sum, md5sum, BagIt, hashdeep or the like agrees
    #[arg(long, value_name = "FILE")]
    pub check_list: Option<PathBuf>,

    /// Also keep this percentage of parity, made on the same read; see `unimac parity`
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..=100))]
    pub parity: Option<u8>,

    #[command(
        flatten,
        next_help_heading = "Recorded in the manifest, and kept unless given again"
    )]
    pub settings: Settings,
}

#[derive(Args)]
pub struct Settings {
    /// A name for this tree or this state of it [default: the base name]
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,

    /// Leave out what matches, as in .gitignore; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,

    /// Drop the recorded excludes
    #[arg(long, conflicts_with = "exclude")]
    pub no_excludes: bool,

    /// Also record permission bits
    #[arg(long)]
    pub modes: bool,

    /// Stop recording permission bits
    #[arg(long, conflicts_with = "modes")]
    pub no_modes: bool,

    /// One of `unimac algorithms` with tags of 128 bits or more [default: lemac-tree]
    #[arg(short, long, value_name = "ALG", value_parser = algorithm(16), hide_possible_values = true)]
    pub algorithm: Option<Algorithm>,

    /// Record a link to a file as that file, under the link's name
    #[arg(long)]
    pub follow_links: bool,

    /// Record links as links again
    #[arg(long, conflicts_with = "follow_links")]
    pub no_follow_links: bool,

    /// Give each piece of this size a tag: a power of two from 64KiB to 1GiB [default: 8MiB]
    #[arg(long, value_name = "BYTES", value_parser = piece_size)]
    pub piece_size: Option<u64>,

    /// Convert a manifest of format 1, as any update does too
    #[arg(long, value_name = "2")]
    pub format: Option<u32>,
}

#[derive(Args)]
#[command(mut_arg("path", |path| or_stream(path).required(false).default_value_if("tar", ArgPredicate::IsPresent, "-").required_unless_present("tar")))]
pub struct Verify {
    #[command(flatten)]
    pub part: Part,

    #[command(flatten)]
    pub reading: Reading,

    /// Check the members of this tar archive, or of - for standard input, in place of PATH
    #[arg(long, value_name = "FILE", value_parser = place(), value_hint = clap::ValueHint::FilePath)]
    #[arg(conflicts_with_all = ["path", "from_disk"])]
    pub tar: Option<Place>,

    /// Fail also if this is a copy that is partial, or behind another place
    #[arg(long, overrides_with = "no_latest")]
    pub latest: bool,

    /// Compare what can be read of a damaged manifest; this proves nothing, and always exits 1
    #[arg(long, conflicts_with_all = ["latest", "label"])]
    pub salvage: bool,

    /// For a place over SSH: compare it with this copy on this machine, and download nothing
    #[arg(long, value_name = "PATH", value_parser = place(), value_hint = clap::ValueHint::AnyPath)]
    #[arg(conflicts_with = "tar")]
    pub against: Option<Place>,
}
