//! A tree of photos, and timing the programs that look after one.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::commands::{Scratch, files, ms};

/// SnapRAID takes each folder for a disk, so that its one parity file is 5% of the data.
pub const FOLDERS: usize = 20;
/// It would refuse folders that are on one device, and test itself first.
pub const SNAPRAID: &str = "snapraid -c snapraid.conf --test-skip-device --test-skip-self";

/// Of one run, with all that it wrote on the disk.
#[derive(Clone, Copy)]
pub struct Figures {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_mib: f64,
}

/// The fastest of `turns` runs of `script`, each after `before`.
pub fn best(
    at: &Scratch,
    turns: usize,
    before: impl Fn() -> Result<()>,
    script: &str,
) -> Result<Figures> {
    let mut runs = Vec::new();
    for _ in 0..turns {
        before().and_then(|()| at.shell("rm -f ok; sync -f ."))?;
        let start = Instant::now();
        let cost = at.cost(&format!("sh -c '{script} && sync -f . && : > ok'"))?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(at.path.join("ok").exists(), "`{script}` has failed");
        runs.push(Figures { seconds, cpu_seconds: cost.cpu_seconds, peak_mib: cost.peak_mib });
    }
    runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).context("no run")
}

pub fn row(what: &str, Figures { seconds, cpu_seconds, peak_mib }: Figures) -> Vec<String> {
    vec![what.into(), ms(seconds), ms(cpu_seconds), format!("{peak_mib:.0}")]
}

pub const COLUMNS: [&str; 4] = ["", "ms", "CPU ms", "MiB"];

/// Photos of 2 to 4.7 MB, and so many GB of them.
pub fn photos(at: &Scratch, gigabytes: usize) -> Result<String> {
    let (name, size) = (format!("photos-{gigabytes}"), |i| 2_000_000 + i % 3 * 1_333_333);
    at.input(&name, |path| files(path, FOLDERS * gigabytes, 15, size)).map(|()| name)
}

pub fn bytes_in(at: &Scratch, paths: &str) -> Result<f64> {
    let sum = "awk '{ sum += $1 } END { printf \"%.0f\", sum }'";
    Ok(at.shell(&format!("find {paths} -type f -printf '%s\\n' | {sum}"))?.parse()?)
}

pub fn configure_snapraid(at: &Scratch, tree: &str) -> Result<()> {
    let disks = String::from_iter((0..FOLDERS).map(|i| format!("data d{i} {tree}/{i:04}/\n")));
    let config = "parity snapraid/parity\ncontent snapraid/content\ncontent snapraid/spare\n";
    Ok(fs::write(at.path.join("snapraid.conf"), format!("{config}{disks}"))?)
}
