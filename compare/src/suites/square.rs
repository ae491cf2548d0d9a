//! Square Hash and MMH, and their paper's comparison run again.

use anyhow::Result;

use super::KIB;
use crate::page::{Page, Target};
use crate::peers::{ours, system};
use crate::race::race;

const SHA1: &str = "OpenSSL HMAC-SHA-1";

/// The paper's Table 1: cycles on an ARM7 for one block of 264 bytes.
const PAPER: [(&str, f64); 4] =
    [("mmh96", 2061.0), ("sqh96", 1659.0), ("sqhe96", 1575.0), (SHA1, 4000.0)];

pub fn run() -> Result<Page> {
    let names = ["sqh32", "sqh64", "sqh96", "sqh128", "sqh160", "sqhe96", "mmh32", "mmh96"];
    let times = race(
        names.map(ours).into_iter().chain([system(SHA1, "hmac-sha1", 0)]),
        &[32, 256, KIB, 16 * KIB],
    );
    let ratio = |ours, peer| times.ratio(ours, &[peer], 16 * KIB);

    let mut page = Page::new("Square Hash and MMH", "square");
    page.times(&times);
    page.targets([
        Target("`sqh96` to HMAC-SHA-1, 16 KiB", 2.5, ratio("sqh96", SHA1)),
        Target("`sqhe96` to HMAC-SHA-1, 16 KiB", 2.5, ratio("sqhe96", SHA1)),
    ]);
    page.paragraph(
        "Table 1 of *Square Hash* gives the speed of the block hash alone on an ARM7, where a multiplication \
         costs six additions. Beside it are the whole MACs on 16 KiB here.",
    );
    let rows = PAPER.map(|(name, cycles)| {
        let speeds = [
            PAPER[0].1 / cycles,
            ratio(name, "mmh96").unwrap(),
            PAPER[3].1 / cycles,
            ratio(name, SHA1).unwrap(),
        ];
        [name.into()].into_iter().chain(speeds.map(|speed| format!("{speed:.2}"))).collect()
    });
    page.table(
        &["", "to MMH, then", "to MMH, now", "to HMAC-SHA-1, then", "to HMAC-SHA-1, now"],
        rows,
    );
    Ok(page)
}
