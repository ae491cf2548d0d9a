//! The arguments of `restore` and `prune`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueHint};
use unimac_files::{Place, When};

use super::tree::Part;
use super::values::{age, place};

#[derive(Args)]
pub struct Restore {
    #[command(flatten)]
    pub part: Part,

    /// A generation from `unimac log`, a day such as 2026-12-25, or a time in UTC
    #[arg(long, value_name = "WHEN")]
    pub at: When,

    /// A folder to write the files to, or PATH itself to put the archive back
    #[arg(long, value_name = "DIR", value_parser = place(), value_hint = ValueHint::AnyPath)]
    pub to: Place,

    /// A copy to take pieces from; may be repeated [default: the known places that are there]
    #[arg(long, value_name = "COPY", value_parser = place(), value_hint = ValueHint::AnyPath)]
    pub from: Vec<Place>,

    /// The key of that generation, if you have changed keys since
    #[arg(long, value_name = "FILE")]
    pub old_key: Option<PathBuf>,

    /// Only say what would be done
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Prune {
    #[command(flatten)]
    pub part: Part,

    /// Free what was set aside longer ago than this, such as 90d; 0s frees all that may go
    #[arg(long, value_name = "TIME", value_parser = age)]
    pub older_than: Duration,

    /// Only say what would be freed
    #[arg(long)]
    pub dry_run: bool,
}
