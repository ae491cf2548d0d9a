//! The polynomial and block-cipher MACs, and HCTR2.

use anyhow::Result;
use polyval::universal_hash::UniversalHash;
use unimac::hash::{EliHash, LightMacHash, Polyval, UniversalHash as _};
use unimac::{Hctr2, Key};

use super::{KIB, MIB};
use crate::page::{Page, Target};
use crate::peers::{self, KEY, ours, ours_as, system};
use crate::race::{Runner, race};

const WITHOUT_IFMA: &str = "poly1305-aes on `avx512`, without IFMA";

pub fn run() -> Result<Page> {
    let hash = Polyval::new(&KEY[..16])?;
    let peer = polyval::Polyval::new(KEY.first_chunk().unwrap().into());
    let (light, eli) = (LightMacHash::new(&KEY[..16])?, EliHash::new(&KEY[..16])?);
    let runners = [
        ours("gmac"),
        system("OpenSSL GMAC", "gmac", 12),
        peers::aws_lc_gmac(),
        Runner::new("POLYVAL", move |_, message| hash.hash_blocks(message.as_chunks().0)),
        Runner::new("`polyval` crate", move |_, message| {
            let mut peer = peer.clone();
            peer.update_padded(message);
            peer.finalize()
        }),
        ours("poly1305-aes"),
        system("Nettle Poly1305-AES", "poly1305-aes", 0),
        ours("cmac"),
        system("OpenSSL CMAC", "cmac", 0),
        ours("pmac"),
        ours("lightmac"),
        Runner::new("bare hash: LightMAC's", move |_, message| light.hash(message)),
        Runner::new("bare hash: EliHash", move |_, message| eli.hash(message)),
    ];
    let without_ifma = ("avx512".parse())
        .and_then(|backend| Key::with_backend("poly1305-aes".parse()?, &KEY, backend))
        .map(|key| ours_as(WITHOUT_IFMA, key, 16));
    let times = race(runners.into_iter().chain(without_ifma), &[32, 256, KIB, 16 * KIB, 16 * MIB]);

    let cipher = Hctr2::new(&KEY)?;
    let hctr2 = move |number: &[u8; 16], sector: &mut [u8]| {
        cipher.encrypt_sectors(sector, sector.len(), number[15].into()).unwrap();
    };
    let sectors = race(
        [in_place("HCTR2-AES-256", hctr2), in_place("OpenSSL AES-256-XTS", peers::xts())],
        &[512, 4 * KIB],
    );

    let mut page = Page::new("Polynomial and block-cipher MACs, and HCTR2", "polynomial");
    page.times(&times);
    page.paragraph("Encrypting one sector in place:");
    page.times(&sectors);
    let ratio = |ours, peer| times.ratio(ours, &[peer], 16 * KIB);
    let rate = |size| times.ns("poly1305-aes", size).map(|ns| size as f64 / ns);
    page.targets([
        Target("`gmac` to OpenSSL, 16 KiB", 1.3, ratio("gmac", "OpenSSL GMAC")),
        Target("`gmac` to AWS-LC, 16 KiB", 1.0, ratio("gmac", "AWS-LC GMAC")),
        Target("POLYVAL to the `polyval` crate, 16 KiB", 1.3, ratio("POLYVAL", "`polyval` crate")),
        Target("`cmac` to OpenSSL, 16 KiB", 0.95, ratio("cmac", "OpenSSL CMAC")),
        Target(
            "`poly1305-aes` to Nettle, 16 KiB",
            1.0,
            ratio("poly1305-aes", "Nettle Poly1305-AES"),
        ),
        Target(
            "`poly1305-aes` to itself without IFMA, 16 KiB",
            2.0,
            ratio("poly1305-aes", WITHOUT_IFMA),
        ),
        Target(
            "`poly1305-aes` on 16 MiB to 16 KiB",
            0.9,
            rate(16 * MIB).zip(rate(16 * KIB)).map(|(a, b)| a / b),
        ),
        Target(
            "HCTR2 to XTS, 4 KiB",
            0.75,
            sectors.ratio("HCTR2-AES-256", &["OpenSSL AES-256-XTS"], 4 * KIB),
        ),
    ]);
    Ok(page)
}

fn in_place(label: &str, mut encrypt: impl FnMut(&[u8; 16], &mut [u8]) + 'static) -> Runner {
    #[repr(align(64))]
    struct Sector([u8; 4 * KIB]);

    let mut sector = Box::new(Sector([0; 4 * KIB]));
    Runner::new(label, move |number, message| encrypt(number, &mut sector.0[..message.len()]))
}
