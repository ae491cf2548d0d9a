//! The arguments of `keep` and `health`.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueHint};
use unimac_files::Place;

use super::tree::Common;
use super::values::{age, place, rate, size, time};

/// An archive, and what is asked of it.
#[derive(Args)]
pub struct Demands {
    #[command(flatten)]
    pub common: Common,

    /// Fail unless the manifest has this label
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,

    /// Fail if some part of a place was not read within this time [default: 90d]
    #[arg(long, value_name = "TIME", value_parser = age)]
    pub max_age: Option<Duration>,

    /// Fail if a file has fewer good copies; PATH is one, and one disk counts once [default: 1]
    #[arg(long, value_name = "N")]
    pub copies: Option<usize>,
}

#[derive(Args)]
pub struct Keep {
    #[command(flatten)]
    pub demands: Demands,

    /// More places to keep; each is made if it is not known yet
    #[arg(value_name = "COPY", value_parser = place(), value_hint = ValueHint::AnyPath)]
    pub places: Vec<Place>,

    /// Stop scrubbing this long after the start; 0s scrubs nothing [default: finish each round]
    #[arg(long = "for", value_name = "TIME", value_parser = time)]
    pub time: Option<Duration>,

    /// Scrub at most this much in each place, such as 500G; to scrub a bucket is to download it
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub bytes: Option<NonZero<u64>>,

    /// Read at most this much in a second, in all
    #[arg(long, value_name = "SIZE", value_parser = rate)]
    pub rate: Option<NonZero<u64>>,

    /// Also accept edits, unless more than 100 files and a tenth of all are edited or gone
    #[arg(long)]
    pub edited: bool,

    /// Also accept that paths are gone, within the same limit, and set them aside in the copies
    #[arg(long)]
    pub missing: bool,

    /// Also mend PATH itself, and not only its copies
    #[arg(long)]
    pub mend: bool,
}

#[derive(Args)]
pub struct Health {
    #[command(flatten)]
    pub demands: Demands,

    /// Retire a place that is gone for good, by its path or its id; may be repeated
    #[arg(long, value_name = "PLACE", value_parser = place(), value_hint = ValueHint::AnyPath)]
    pub forget: Vec<Place>,

    /// Write one page of HTML, with each place's checks on a time line [default: print it]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    pub html: Option<PathBuf>,

    /// Write Prometheus's text format [default: print it]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    pub metrics: Option<PathBuf>,
}
