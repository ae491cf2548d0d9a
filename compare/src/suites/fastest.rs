//! Our fastest MACs against the fastest that exist, and against what the CPU allows.

use anyhow::Result;
use unimac::{Backend, Gmac, LeMac, LeMacTree, PetitMac, Poly1305Aes, Raiju, Umac128};

use super::{KIB, MIB};
use crate::page::{Page, Target, bytes};
use crate::peers::bounds::{AES, CARRY_LESS, LOAD, bounds};
use crate::peers::{self, KEY, bare_hashes, ours_as, system};
use crate::plot::{Line, plot};
use crate::race::{Runner, Times, race};

const SIZES: [usize; 10] =
    [32, 64, 256, KIB, 1500, 4 * KIB, 16 * KIB, 256 * KIB, 2 * MIB, 16 * MIB];

const AEGIS: [&str; 3] = ["AEGIS-128L MAC", "AEGIS-128X2 MAC", "AEGIS-128X4 MAC"];

/// Those of ours whose bound is proved, and then the others. All have tags of 128 bits.
const PROVED: [&str; 4] = ["raiju", "umac128", "gmac", "poly1305-aes"];
const HEURISTIC: [&str; 3] = ["lemac-tree", "lemac", "petitmac"];

fn ours() -> Result<[Runner; 7]> {
    let key = &KEY[..16];
    Ok([
        ours_as("lemac-tree", LeMacTree::new(key)?, 16),
        ours_as("lemac", LeMac::new(key)?, 16),
        ours_as("petitmac", PetitMac::new(key)?, 16),
        ours_as("raiju", Raiju::new(key)?, 15),
        ours_as("umac128", Umac128::new(key)?, 8),
        ours_as("gmac", Gmac::new(key)?, 12),
        ours_as("poly1305-aes", Poly1305Aes::new(&KEY)?, 16),
    ])
}

const NARROW: [&str; 3] = ["lemac-tree on `avx2`", "lemac on `avx2`", "raiju on `avx2`"];

/// The kernels that a CPU without VAES and VPCLMULQDQ runs.
fn without_vaes() -> Result<Vec<Runner>> {
    let (Ok(backend), key) = ("avx2".parse(), &KEY[..16]) else { return Ok(Vec::new()) };
    Ok(vec![
        ours_as(NARROW[0], LeMacTree::with_backend(key, backend)?, 16),
        ours_as(NARROW[1], LeMac::with_backend(key, backend)?, 16),
        ours_as(NARROW[2], Raiju::with_backend(key, backend)?, 15),
    ])
}

fn peer_macs() -> Vec<Runner> {
    let others = [
        peers::hiae(),
        system("Nettle UMAC-64", "umac64", 0),
        system("Nettle Poly1305-AES", "poly1305-aes", 0),
        peers::aws_lc_gmac(),
        peers::blake3(),
        system("OpenSSL HMAC-SHA-256", "hmac-sha256", 0),
    ];
    peers::aegis().into_iter().chain(others).collect()
}

pub fn run() -> Result<Page> {
    let labels: Vec<String> = peer_macs().iter().map(|peer| peer.label().into()).collect();
    let peers: Vec<&str> = labels.iter().map(String::as_str).collect();
    let macs = ours()?.into_iter().chain([peers::ours("hmac-sha256")]).chain(peer_macs());
    let macs = macs.chain(without_vaes()?);
    let times = race(macs.chain(bare_hashes(16 * MIB)).chain(bounds()), &SIZES);
    let chains = race(ours()?.into_iter().chain(peer_macs()).map(Runner::chained), &SIZES[..6]);

    let all = [&PROVED[..], &HEURISTIC].concat();
    let mut page = Page::new("The fastest MACs", "fastest");
    page.paragraph("![Throughput by message size](fastest.svg)");
    page.paragraph(
        "At each size, the fastest of ours, the fastest of ours that has a proof, and the fastest peer that \
         is a MAC. In brackets is the ratio to that peer.",
    );
    page.table(
        &["", "ours", "ours with a proof", "peer"],
        leaders(&times, [&all, &PROVED], &peers),
    );
    page.paragraph("## Independent calls");
    page.times(&times);
    page.paragraph("## A chain of calls, each of which waits for the last one's tag");
    page.times(&chains);
    page.paragraph("## Targets");
    page.targets(targets(&times, Backend::selected()?));

    let lines = [
        Line::bold("unimac, the fastest at each size", &all),
        Line::thin("unimac, the fastest with a proof", &PROVED),
        Line::bold("the fastest other MAC at each size", &peers),
        Line::thin("AWS-LC GMAC", &["AWS-LC GMAC"]),
        Line::thin("BLAKE3, keyed", &["BLAKE3, keyed"]),
        Line::thin("OpenSSL HMAC-SHA-256", &["OpenSSL HMAC-SHA-256"]),
    ];
    page.plot = Some(plot("One core; nonce and finalisation included", &times, &lines)?);
    Ok(page)
}

fn leaders(times: &Times, ours: [&[&str]; 2], peers: &[&str]) -> Vec<Vec<String>> {
    let row = |size| {
        let (peer, peer_ns) = times.fastest(peers, size)?;
        let [any, proved] = ours.map(|labels| {
            times
                .fastest(labels, size)
                .map(|(label, ns)| format!("`{label}` ({:.2})", peer_ns / ns))
        });
        Some(vec![bytes(size), any?, proved?, peer.into()])
    };
    SIZES.into_iter().filter_map(row).collect()
}

fn targets(times: &Times, backend: Backend) -> [Target; 15] {
    let wide = if backend.name() == "vaes512" { 1.1 } else { 0.8 };
    let short = if backend.name() == "vaes512" { 3.3 } else { 2.5 };
    let raiju = |peers, size| times.ratio("raiju", peers, size);
    let tree = |peers, size| times.ratio("lemac-tree", peers, size);
    let lemac = |peers, size| times.ratio("lemac", peers, size);
    [
        Target("`raiju` to the carry-less bound, 256 KiB", 0.85, raiju(&CARRY_LESS, 256 * KIB)),
        Target("the same, 16 KiB", 0.9, raiju(&CARRY_LESS, 16 * KIB)),
        Target(
            "`raiju` on `avx2` to the 128-bit AES bound, 256 KiB",
            1.15,
            times.ratio(NARROW[2], &AES[..1], 256 * KIB),
        ),
        Target("`raiju` to Nettle's UMAC-64, 64 B", short, raiju(&["Nettle UMAC-64"], 64)),
        Target("`raiju` to `umac128`, 16 KiB", 2.0, raiju(&["umac128"], 16 * KIB)),
        Target("`raiju` to `umac128`, 1,500 B", 1.3, raiju(&["umac128"], 1500)),
        Target("`lemac-tree` to the fastest AEGIS MAC, 1 KiB", 1.15, tree(&AEGIS, KIB)),
        Target("the same, 4 KiB", 1.15, tree(&AEGIS, 4 * KIB)),
        Target("the same, 16 KiB", 1.15, tree(&AEGIS, 16 * KIB)),
        Target("the same, 256 KiB", 2.0, tree(&AEGIS, 256 * KIB)),
        Target("`lemac-tree` to the 256-bit AES bound, 256 KiB", wide, tree(&AES[1..2], 256 * KIB)),
        Target("`lemac-tree` to the load bound, 16 MiB", 0.95, tree(&LOAD, 16 * MIB)),
        // They need 446 and 158 AES rounds.
        Target(
            "`lemac-tree` to `lemac`, both on `avx2`, 64 B",
            158.0 / 446.0,
            times.ratio(NARROW[0], &NARROW[1..2], 64),
        ),
        Target("`lemac` to the 128-bit AES bound, 256 KiB", 0.88, lemac(&AES[..1], 256 * KIB)),
        Target("`lemac` to Nettle's UMAC-64, 64 B", 1.3, lemac(&["Nettle UMAC-64"], 64)),
    ]
}
