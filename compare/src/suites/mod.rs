//! Each suite is one page of results.

mod archive;
mod backends;
mod channel;
mod copies;
mod fastest;
mod files;
mod history;
mod keepers;
mod keeping;
mod matrix;
mod parity;
mod photos;
mod polynomial;
mod s3;
mod square;
mod ssh;
mod umac;
mod umac_paper;

use anyhow::Result;

use crate::page::Page;

pub type Suite = (&'static str, fn() -> Result<Page>);

pub const SUITES: &[Suite] = &[
    ("fastest", fastest::run),
    ("files", files::run),
    ("archive", archive::run),
    ("copies", copies::run),
    ("history", history::run),
    ("keeping", keeping::run),
    ("keepers", keepers::run),
    ("parity", parity::run),
    ("parity-scale", parity::at_scale),
    ("channel", channel::run),
    ("s3", s3::run),
    ("ssh", ssh::run),
    ("umac", umac::run),
    ("umac-paper", umac_paper::run),
    ("polynomial", polynomial::run),
    ("square", square::run),
    ("matrix", matrix::run),
    ("backends", backends::run),
];

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
