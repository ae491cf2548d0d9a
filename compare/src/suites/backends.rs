//! Every algorithm on every back end, and what it costs to expand a key.

use anyhow::Result;
use unimac::{Algorithm, Backend, Key};

use super::KIB;
use crate::page::Page;
use crate::peers::{KEY, ours_as};
use crate::race::{Runner, race};

pub fn run() -> Result<Page> {
    let mut rows = Vec::new();
    for &algorithm in Algorithm::all() {
        let key = &KEY[..algorithm.key_len()];
        let mut runners = vec![Runner::new("set-up", move |_, _| Key::new(algorithm, key))];
        for backend in Backend::available() {
            runners.push(ours_as(
                backend.name(),
                Key::with_backend(algorithm, key, backend)?,
                algorithm.nonce_len(),
            ));
        }
        let times = race(runners, &[16 * KIB]);
        let rates =
            times.rows[1..].iter().map(|(_, ns)| format!("{:.2}", (16 * KIB) as f64 / ns[0]));
        rows.push(
            [format!("`{algorithm}`"), format!("{:.1}", times.rows[0].1[0] / 1e3)]
                .into_iter()
                .chain(rates)
                .collect(),
        );
    }
    let mut page = Page::new("Back ends and key set-up", "backends");
    page.paragraph(
        "The time to expand and drop a key, and GB/s on messages of 16 KiB on each back end.",
    );
    let header: Vec<_> =
        ["", "key set-up, µs"].into_iter().chain(Backend::available().map(Backend::name)).collect();
    page.table(&header, rows);
    Ok(page)
}
