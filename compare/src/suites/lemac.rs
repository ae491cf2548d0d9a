//! The LeMac family against the fastest MACs that exist.

use anyhow::Result;
use unimac::{LeMac, LeMacTree, PetitMac};

use super::{KIB, SIZES};
use crate::page::{Page, Target};
use crate::peers::{self, KEY, ours, ours_as, system};
use crate::plot::plot;
use crate::race::race;

const AEGIS: [&str; 3] = ["AEGIS-128L MAC", "AEGIS-128X2 MAC", "AEGIS-128X4 MAC"];
const BOUNDS: [&str; 3] = ["AES bound, 128-bit", "AES bound, 256-bit", "AES bound, 512-bit"];

pub fn run() -> Result<Page> {
    let mut runners = vec![
        ours_as("lemac-tree", LeMacTree::new(&KEY[..16])?, 16),
        ours_as("lemac", LeMac::new(&KEY[..16])?, 16),
        ours_as("petitmac", PetitMac::new(&KEY[..16])?, 16),
        ours("hmac-sha256"),
    ];
    runners.extend(peers::aegis());
    runners.extend([
        system("Nettle UMAC-64", "umac64", 0),
        peers::aws_lc_gmac(),
        peers::blake3(),
        system("OpenSSL HMAC-SHA-256", "hmac-sha256", 0),
    ]);
    runners.extend([128, 256, 512].into_iter().filter_map(peers::aes_bound));
    let times = race(runners, &SIZES);

    let long = |ours, peers| times.ratio(ours, peers, 256 * KIB);
    let wide = if unimac::Backend::selected()?.name() == "vaes512" { 1.1 } else { 0.8 };
    let mut page = Page::new("The LeMac family", "lemac");
    page.paragraph("![Throughput by message size](lemac.svg)");
    page.times(&times);
    page.targets([
        Target(
            "`lemac-tree` to the 256-bit AES bound, 256 KiB",
            wide,
            long("lemac-tree", &BOUNDS[1..2]),
        ),
        Target("`lemac-tree` to the fastest AEGIS MAC, 256 KiB", 1.5, long("lemac-tree", &AEGIS)),
        Target("the same, the further aim", 2.0, long("lemac-tree", &AEGIS)),
        Target("`lemac` to the 128-bit AES bound, 256 KiB", 0.85, long("lemac", &BOUNDS[..1])),
        Target(
            "`lemac` to Nettle's UMAC-64, 64 B",
            1.2,
            times.ratio("lemac", &["Nettle UMAC-64"], 64),
        ),
    ]);

    let time = |label| times.ns(label, 256 * KIB).unwrap_or(f64::INFINITY);
    let fastest = |labels: [&'static str; 3]| {
        labels.into_iter().min_by(|a, b| time(a).total_cmp(&time(b))).unwrap()
    };
    let shown = [
        "lemac-tree",
        "lemac",
        fastest(AEGIS),
        "Nettle UMAC-64",
        "AWS-LC GMAC",
        "BLAKE3, keyed",
        "OpenSSL HMAC-SHA-256",
        fastest(BOUNDS),
    ];
    page.plot = Some(plot("One core; nonce and finalisation included", &times, &shown)?);
    Ok(page)
}
