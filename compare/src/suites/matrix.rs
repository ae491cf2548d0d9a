//! The matrix hash, its MACs and the region, and their paper's comparison run again.

use anyhow::Result;
use unimac::hash::matrix::{Hasher, Matrix, NotConstantTimeTables};
use unimac::region::{Layout, Region};

use super::{KIB, MIB};
use crate::page::{Page, Target};
use crate::peers::{ours, system};
use crate::race::{Runner, race};

const SHA1: &str = "OpenSSL HMAC-SHA-1";
const SHA256: &str = "OpenSSL HMAC-SHA-256";
const TABLES: &str = "table method, n = 64 (not constant-time)";

pub fn run() -> Result<Page> {
    let names = ["matrix32", "matrix64", "matrix128", "field32", "field64", "field128"];
    let peers = [
        tables::<8>(TABLES)?,
        system(SHA1, "hmac-sha1", 0),
        system("OpenSSL GMAC", "gmac", 12),
        ours("umac128"),
    ];
    let times = race(names.map(ours).into_iter().chain(peers), &[32, 256, KIB, 16 * KIB]);
    let threads = race([on_threads("one thread", 1)?, on_threads("two threads", 2)?], &[256 * MIB]);

    let layout = Layout::<16>::new(64 * MIB as u64, 4 * KIB)?;
    let mut region = Region::new(layout, vec![0; layout.storage_len() as usize].leak())?;
    let (mut rng, mut line) = (fastrand::Rng::with_seed(5), [0; 4 * KIB]);
    let read = move |_: &_, _: &_| region.read(rng.u64(..layout.len()) & !4095, &mut line).unwrap();
    let lines = race([Runner::new("region", read), system(SHA256, "hmac-sha256", 0)], &[4 * KIB]);

    let mut page = Page::new("The matrix hash and the region", "matrix");
    page.times(&times);
    page.paragraph("The matrix hash at n = 64, bottom-up:");
    page.times(&threads);
    let overhead = 100.0 * (layout.storage_len() as f64 / layout.len() as f64 - 1.0);
    page.paragraph(&format!(
        "Random reads of a line from a region of 64 MiB, whose storage is {overhead:.2}% larger:"
    ));
    page.times(&lines);
    let ratio = |ours, peer| times.ratio(ours, &[peer], 16 * KIB);
    page.targets([
        Target("`matrix64` to the table method, 16 KiB", 10.0, ratio("matrix64", TABLES)),
        Target("`matrix64` to HMAC-SHA-1, 16 KiB", 2.0, ratio("matrix64", SHA1)),
        Target("`matrix64` to `umac128`, 16 KiB", 0.9, ratio("matrix64", "umac128")),
        Target("`field64` to GMAC, 16 KiB", 1.0, ratio("field64", "OpenSSL GMAC")),
        Target("`field128` to GMAC, 16 KiB", 1.0, ratio("field128", "OpenSSL GMAC")),
        Target(
            "two threads to one, 256 MiB",
            1.7,
            threads.ratio("two threads", &["one thread"], 256 * MIB),
        ),
        Target(
            "a region's line to HMAC-SHA-256 of one",
            2.0,
            lines.ratio("region", &[SHA256], 4 * KIB),
        ),
    ]);

    page.paragraph(
        "Tables I to IV of *A Fast Hash Family for Memory Integrity* give milliseconds a megabyte for messages \
         of B words, against mbedTLS's plain SHA-1 and SHA-256. Each cell is *then / now*; now the hashes are \
         OpenSSL's HMACs, and take each message whole.",
    );
    let blocks: [[f64; 5]; 2] =
        [[198.2, 178.9, 168.9, 167.5, 165.4], [105.8, 95.9, 91.8, 89.9, 88.8]];
    let narrow = [
        [29.8, 18.4, 12.5, 10.8, 9.9],
        blocks[0],
        [24.3, 13.0, 6.4, 4.3, 3.2],
        [31.6, 19.7, 11.1, 8.3, 6.6],
    ];
    let wide = [
        [15.5, 9.6, 6.8, 5.8, 5.4],
        blocks[1],
        [14.6, 7.4, 4.4, 3.2, 2.7],
        [22.8, 12.2, 8.4, 6.6, 6.0],
    ];
    paper::<4>(&mut page, narrow)?;
    paper::<8>(&mut page, wide)?;
    Ok(page)
}

fn key<const N: usize>() -> Result<Matrix<N>> {
    let mut rng = fastrand::Rng::with_seed(4);
    Ok(Matrix::repaired(|bytes| rng.fill(bytes))?)
}

fn tables<const N: usize>(label: &str) -> Result<Runner> {
    let tables = NotConstantTimeTables::<N>::new(&key()?);
    Ok(Runner::new(label, move |_, message| tables.hash([0; N], message.as_chunks().0)))
}

fn on_threads(label: &str, threads: usize) -> Result<Runner> {
    let (hasher, pool) =
        (Hasher::<8>::new(key()?)?, rayon::ThreadPoolBuilder::new().num_threads(threads).build()?);
    Ok(Runner::new(label, move |_, message| {
        pool.install(|| hasher.hash_bottom_up([0; 8], message.as_chunks().0, MIB / 2))
    }))
}

fn paper<const N: usize>(page: &mut Page, then: [[f64; 5]; 4]) -> Result<()> {
    let hasher = Hasher::<N>::new(key()?)?;
    let by_word = move |_: &_, message: &[u8]| {
        message.as_chunks().0.iter().fold([0; N], |s, &word| hasher.step(s, word))
    };
    let runners = [
        tables::<N>("one pass, by tables")?,
        Runner::new("word by word (now in constant time)", by_word),
        system("SHA-1", "hmac-sha1", 0),
        system("SHA-256", "hmac-sha256", 0),
    ];
    let times = race(runners, &[10, 20, 50, 100, 200].map(|words| N * words));
    let rows = times.rows.iter().zip(then).map(|((label, now), then)| {
        let cells =
            (0..5).map(|i| format!("{:.1} / {:.1}", then[i], now[i] / times.sizes[i] as f64));
        [label.clone()].into_iter().chain(cells).collect()
    });
    page.table(&[&format!("n = {}", 8 * N), "B = 10", "20", "50", "100", "200"], rows);
    Ok(())
}
