//! UMAC and VMAC against the same algorithms in Nettle and Crypto++, and batches against single calls.

use std::hint::black_box;

use anyhow::Result;
use unimac::{
    Backend, LeMac, Mac, Packet, PetitMac, Tag, Umac32, Umac64, Umac96, Umac128, Vmac64, Vmac128,
};

use super::{KIB, MIB};
use crate::page::{Page, Target};
use crate::peers::{KEY, crypto_plus_plus_vmac64, ours_as, system};
use crate::race::{Runner, race};

const WITHOUT_IFMA: &str = "vmac64 on `avx2`, without IFMA";

pub fn run() -> Result<Page> {
    let key = &KEY[..16];
    let runners = [
        ours_as("umac32", Umac32::new(key)?, 8),
        system("Nettle UMAC-32", "umac32", 0),
        ours_as("umac64", Umac64::new(key)?, 8),
        system("Nettle UMAC-64", "umac64", 0),
        ours_as("umac96", Umac96::new(key)?, 8),
        system("Nettle UMAC-96", "umac96", 0),
        ours_as("umac128", Umac128::new(key)?, 8),
        system("Nettle UMAC-128", "umac128", 0),
        ours_as("vmac64", Vmac64::new(key)?, 8),
        crypto_plus_plus_vmac64(),
        ours_as("vmac128", Vmac128::new(key)?, 8),
        system("Crypto++ VMAC-128", "vmac128", 8),
    ];
    let without_ifma = "avx2".parse().and_then(|backend| Vmac64::with_backend(key, backend));
    let runners = runners.into_iter().chain(without_ifma.map(|mac| ours_as(WITHOUT_IFMA, mac, 8)));
    let times = race(runners, &[32, 64, 256, 1500, 16 * KIB, 256 * KIB, 16 * MIB]);
    let batches = race(
        [
            ours_as("lemac", LeMac::new(key)?, 16),
            batch("lemac, batch", LeMac::new(key)?),
            ours_as("petitmac", PetitMac::new(key)?, 16),
            batch("petitmac, batch", PetitMac::new(key)?),
            ours_as("umac64", Umac64::new(key)?, 16),
            batch("umac64, batch", Umac64::new(key)?),
        ],
        &[64],
    );

    let mut page = Page::new("UMAC, VMAC and batches", "umac");
    page.times(&times);
    page.paragraph("A packet by itself, and as one of a batch of 64:");
    page.times(&batches);
    let ratio = |ours, peer, size| times.ratio(ours, &[peer], size);
    let wide = Backend::selected()?.name() == "vaes512";
    let ifma = |ours, peer| ratio(ours, peer, 16 * KIB).filter(|_| wide);
    page.targets([
        Target("`umac32` to Nettle, 16 KiB", 1.4, ratio("umac32", "Nettle UMAC-32", 16 * KIB)),
        Target("`umac64` to Nettle, 16 KiB", 2.0, ratio("umac64", "Nettle UMAC-64", 16 * KIB)),
        Target("`umac128` to Nettle, 16 KiB", 2.0, ratio("umac128", "Nettle UMAC-128", 16 * KIB)),
        Target("`umac64` to Nettle, 1,500 B", 1.8, ratio("umac64", "Nettle UMAC-64", 1500)),
        Target("`umac64` to Nettle, 32 B", 1.5, ratio("umac64", "Nettle UMAC-64", 32)),
        Target("`vmac64` with IFMA to Crypto++, 16 KiB", 2.2, ifma("vmac64", "Crypto++ VMAC-64")),
        Target("the same for `vmac128`", 2.2, ifma("vmac128", "Crypto++ VMAC-128")),
        Target(
            "`vmac64` without IFMA to Crypto++, 16 KiB",
            1.5,
            ratio(WITHOUT_IFMA, "Crypto++ VMAC-64", 16 * KIB),
        ),
        Target("`vmac64` to Crypto++, 64 B", 1.5, ratio("vmac64", "Crypto++ VMAC-64", 64)),
        Target(
            "`lemac` batch to single calls, 64 B",
            2.5,
            batches.ratio("lemac, batch", &["lemac"], 64),
        ),
        Target(
            "`petitmac` batch to single calls, 64 B",
            2.5,
            batches.ratio("petitmac, batch", &["petitmac"], 64),
        ),
    ]);
    Ok(page)
}

fn batch(label: &str, mac: impl Mac + 'static) -> Runner {
    let nonces: [[u8; 16]; 64] = std::array::from_fn(|i| (i as u128).to_be_bytes());
    Runner::repeated(label.into(), move |message, calls| {
        let packets = nonces.each_ref().map(|nonce| Packet { nonce, message });
        let mut tags = [Tag::default(); 64];
        for done in (0..calls).step_by(64) {
            let count = (calls - done).min(64);
            mac.tag_batch(black_box(&packets[..count]), black_box(&mut tags[..count])).unwrap();
        }
    })
}
