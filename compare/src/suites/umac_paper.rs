//! The comparison that brought UMAC to OpenSSH, run again.

use anyhow::Result;
use unimac::{Umac64, Umac128};

use crate::page::Page;
use crate::peers::{KEY, ours_as, system};
use crate::race::race;

/// The paper's microseconds a packet on a Pentium 4, at 32 and at 512 bytes.
const PAPER: [[f64; 2]; 5] = [[1.0, 3.0], [1.0, 5.0], [15.0, 20.0], [17.0, 22.0], [20.0, 30.0]];

pub fn run() -> Result<Page> {
    let runners = [
        ours_as("umac64", Umac64::new(&KEY[..16])?, 8),
        ours_as("umac128", Umac128::new(&KEY[..16])?, 8),
        system("OpenSSL HMAC-MD5", "hmac-md5", 0),
        system("OpenSSL HMAC-SHA-1", "hmac-sha1", 0),
        system("OpenSSL HMAC-RIPEMD-160", "hmac-ripemd160", 0),
    ];
    let times = race(runners, &[32, 512, 4096]);

    let mut page = Page::new("UMAC against HMAC, then and now", "umac-paper");
    page.paragraph(
        "The report that first put UMAC into OpenSSH timed `mac_compute()` on a Pentium 4. Each cell is \
         nanoseconds a packet and, in brackets, the multiple of UMAC-64's. The HMACs are baselines, and no \
         part of unimac.",
    );
    let cell = |ns: f64, base: f64| format!("{ns:.0} ({:.1})", ns / base);
    let rows = times.rows.iter().zip(PAPER).map(|((label, now), then)| {
        let then = then.into_iter().zip(PAPER[0]).map(|(us, base)| cell(1e3 * us, 1e3 * base));
        let now = now.iter().zip(&times.rows[0].1).map(|(&ns, &base)| cell(ns, base));
        [label.clone()].into_iter().chain(then).chain(now).collect()
    });
    page.table(&["", "then, 32 B", "then, 512 B", "now, 32 B", "now, 512 B", "now, 4 KiB"], rows);
    Ok(page)
}
