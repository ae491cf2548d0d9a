//! Every algorithm on every back end, and what it costs to expand a key.

use anyhow::Result;
use unimac::{Algorithm, Backend, Key};

use super::KIB;
use crate::page::Page;
use crate::peers::{KEY, ours_as};
use crate::race::{Runner, race};

pub fn run() -> Result<Page> {
    // All in one race, so that a slow spell cannot take every turn of one algorithm.
    let mut runners = Vec::new();
    for &algorithm in Algorithm::all() {
        let key = &KEY[..algorithm.key_len()];
        runners.push(Runner::new(algorithm.name(), move |_, _| Key::new(algorithm, key)));
        for backend in Backend::available() {
            let key = Key::with_backend(algorithm, key, backend)?;
            runners.push(ours_as(backend.name(), key, algorithm.nonce_len()));
        }
    }
    let times = race(runners, &[16 * KIB]);
    let rows = times.rows.chunks(1 + Backend::available().count()).map(|row| {
        let (algorithm, set_up) = &row[0];
        let rates = row[1..].iter().map(|(_, ns)| format!("{:.2}", (16 * KIB) as f64 / ns[0]));
        [format!("`{algorithm}`"), format!("{:.1}", set_up[0] / 1e3)]
            .into_iter()
            .chain(rates)
            .collect()
    });

    let mut page = Page::new("Back ends and key set-up", "backends");
    page.paragraph(
        "The time to expand and drop a key, and GB/s on messages of 16 KiB on each back end.",
    );
    let header: Vec<_> =
        ["", "key set-up, µs"].into_iter().chain(Backend::available().map(Backend::name)).collect();
    page.table(&header, rows);
    Ok(page)
}
