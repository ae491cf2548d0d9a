//! Each suite is one page of results.

mod backends;
mod files;
mod lemac;
mod matrix;
mod polynomial;
mod square;
mod umac;
mod umac_paper;

use anyhow::Result;

use crate::page::Page;

pub type Suite = (&'static str, fn() -> Result<Page>);

pub const SUITES: &[Suite] = &[
    ("lemac", lemac::run),
    ("files", files::run),
    ("umac", umac::run),
    ("umac-paper", umac_paper::run),
    ("polynomial", polynomial::run),
    ("square", square::run),
    ("matrix", matrix::run),
    ("backends", backends::run),
];

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// The sizes at which a suite that sweeps them races.
const SIZES: [usize; 9] = [32, 64, 256, KIB, 4 * KIB, 16 * KIB, 256 * KIB, 2 * MIB, 16 * MIB];
