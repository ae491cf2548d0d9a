//! The arguments of `copy`, `repair` and `diff`.

use clap::{Args, ValueHint};
use unimac_files::Place;

use super::tree::{Part, Reading, Shared};
use super::values::place;

#[derive(Args)]
pub struct Copy {
    #[command(flatten)]
    pub part: Part,

    /// A folder that is to hold the same, ssh://HOST/PATH, or s3://BUCKET/PREFIX
    #[arg(value_name = "COPY", required = true, value_parser = place(), value_hint = ValueHint::AnyPath)]
    pub copies: Vec<Place>,

    /// Set aside what the copy's manifest records and the source's no longer does
    #[arg(long)]
    pub delete: bool,

    /// Set aside changes that were made in the copy, and other files that are in the way
    #[arg(long)]
    pub force: bool,

    /// Only print the plan
    #[arg(long)]
    pub dry_run: bool,

    /// In a bucket, store new files in this class, such as STANDARD_IA or DEEP_ARCHIVE
    #[arg(long, value_name = "CLASS")]
    pub storage_class: Option<String>,
}

#[derive(Args)]
pub struct Repair {
    #[command(flatten)]
    pub part: Part,

    /// A copy of the tree to take pieces from; may be repeated [default: the known places that are there]
    #[arg(long, value_name = "COPY", value_parser = place(), value_hint = ValueHint::AnyPath)]
    pub from: Vec<Place>,

    /// Also undo edits: new content with a new time, and new link targets and modes
    #[arg(long)]
    pub edited: bool,

    /// Only say what could be mended
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Diff {
    /// The older manifest, or a tree that has it
    #[arg(value_name = "A", value_parser = place(), value_hint = ValueHint::AnyPath)]
    pub old: Place,

    /// The newer one
    #[arg(value_name = "B", value_parser = place(), value_hint = ValueHint::AnyPath)]
    pub new: Place,

    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    pub part: Part,

    #[command(flatten)]
    pub reading: Reading,

    /// Print nothing, but from now on keep a current list in each place, as .unimac/SHA256SUMS
    #[arg(long)]
    pub keep: bool,

    /// Sign the kept list with this SSH key, now and whenever it changes
    #[arg(long, value_name = "KEY", requires = "keep")]
    pub sign: Option<std::path::PathBuf>,

    /// Stop keeping a list
    #[arg(long, conflicts_with = "keep")]
    pub no_keep: bool,
}
