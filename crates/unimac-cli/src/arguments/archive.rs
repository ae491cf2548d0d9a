//! The arguments of `accept` and `scrub`.

use std::num::NonZero;
use std::time::Duration;

use clap::Args;
use unimac_files::Place;

use super::tree::Part;
use super::values::{duration, place, rate, size};

#[derive(Args)]
pub struct Accept {
    #[command(flatten)]
    pub part: Part,

    /// Also accept files with new content and a new time, and new types, link targets and modes
    #[arg(long)]
    pub edited: bool,

    /// Also accept that paths are gone
    #[arg(long)]
    pub missing: bool,

    /// Also accept damage in the files that --only names one by one, or that an earlier run listed
    #[arg(long)]
    pub damaged: bool,

    /// Adopt a place that has gone back; with --missing, accept even that the tree is now empty
    #[arg(long)]
    pub force: bool,

    /// Only say what would be accepted
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Scrub {
    #[command(flatten)]
    pub part: Part,

    /// Stop after this long, such as 90m or 1h30m
    #[arg(long = "for", value_name = "TIME", value_parser = duration)]
    pub time: Option<Duration>,

    /// Stop after this much, such as 500G or 1.5TiB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub bytes: Option<NonZero<u64>>,

    /// Read at most this much in a second
    #[arg(long, value_name = "SIZE", value_parser = rate)]
    pub rate: Option<NonZero<u64>>,

    /// Check N random pieces instead, and leave the round's position as it is
    #[arg(long, value_name = "N", conflicts_with_all = ["time", "bytes"])]
    pub sample: Option<NonZero<usize>>,

    /// For a place over SSH: compare it with this copy on this machine, and download nothing
    #[arg(long, value_name = "PATH", value_parser = place(), value_hint = clap::ValueHint::AnyPath)]
    pub against: Option<Place>,
}
