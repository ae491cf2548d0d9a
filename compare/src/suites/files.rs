//! The `unimac` command against `b3sum`, and against reading alone.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustix::fs::{Advice, FsWord, fadvise, fstatfs};

use super::{KIB, MIB};
use crate::page::{Page, Target};

const UNIMAC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/release/unimac");
const LARGE_LEN: usize = 1024 * MIB;
const PIECE: usize = 128 * KIB;
const TURNS: usize = 31;

pub fn run() -> Result<Page> {
    let folder = tempfile::tempdir()?;
    let at = folder.path();
    prepare(at)?;
    let verify = |path| execute(at, UNIMAC, &["verify", "--quiet", "--key", "key", path]);
    let large_file = at.join("large");
    let [large, b3sum_large, read_large, small, b3sum_small] = best_seconds(
        || Ok(()),
        [
            &|| verify("large"),
            &|| execute(at, "b3sum", &["large"]),
            &|| read_on_all_cores(&large_file),
            &|| verify("small"),
            &|| execute(at, "b3sum", &["--check", "--quiet", "small.b3"]),
        ],
    )?;
    let [cold, b3sum_cold, cold_parallel, cold_in_order] = best_seconds(
        || evict(&large_file),
        [
            &|| verify("large"),
            &|| execute(at, "b3sum", &["large"]),
            &|| read_on_all_cores(&large_file),
            &|| read_in_order(&large_file),
        ],
    )?;
    let read_cold = cold_parallel.min(cold_in_order);

    let mut page = Page::new("Files", "files");
    let ms = |seconds: f64| format!("{:.0}", 1e3 * seconds);
    page.table(
        &["all cores, ms", "`unimac verify`", "`b3sum`", "reading alone"],
        [
            vec!["1 GiB, cached".into(), ms(large), ms(b3sum_large), ms(read_large)],
            vec!["1 GiB, cold".into(), ms(cold), ms(b3sum_cold), ms(read_cold)],
            vec![
                "20,000 files of 0 to 8 KiB, cached".into(),
                ms(small),
                ms(b3sum_small),
                String::new(),
            ],
        ],
    );
    page.paragraph(
        "A cold file has just been dropped from the page cache; a virtual machine's host may still hold it. \
         Reading alone is `pread` on all cores or, if that is slower on the cold file, `read` on one.",
    );
    page.targets([
        Target("`verify` to `b3sum`, 1 GiB", 2.5, Some(b3sum_large / large)),
        Target("`verify` to bare `pread`, 1 GiB", 0.85, Some(read_large / large)),
        Target("`verify` to reading alone, 1 GiB, cold", 0.9, Some(read_cold / cold)),
        Target("`verify` to `b3sum --check`, 20,000 files", 2.5, Some(b3sum_small / small)),
    ]);
    page.paragraph(&format!(
        "Peak memory, against a target of 16 MiB: {:.1} MiB for the large file, and {:.1} MiB for it as a stream.",
        peak_mib(at, &["verify", "large"])?,
        peak_mib(at, &["verify", "-", "-m", "large.unimac"])?,
    ));
    Ok(page)
}

fn prepare(at: &Path) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut data = vec![0; MIB];
    let mut large = File::create(at.join("large"))?;
    for _ in 0..LARGE_LEN / MIB {
        rng.fill(&mut data);
        large.write_all(&data)?;
    }
    let mut list = String::new();
    for i in 0..20_000 {
        let (name, content) =
            (format!("small/{:03}/{i:05}", i / 100), &data[i..][..rng.usize(..=8 * KIB)]);
        fs::create_dir_all(at.join(&name).parent().unwrap())?;
        fs::write(at.join(&name), content)?;
        list += &format!("{}  {name}\n", blake3::hash(content));
    }
    fs::write(at.join("small.b3"), list)?;
    execute(at, UNIMAC, &["keygen", "key"])?;
    for path in ["large", "small"] {
        execute(at, UNIMAC, &["tag", "--quiet", "--key", "key", path])?;
    }
    // Or the kernel writes the files back during the race.
    execute(at, "sync", &[])
}

fn execute(at: &Path, program: &str, arguments: &[&str]) -> Result<()> {
    let output = Command::new(program).args(arguments).current_dir(at).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn evict(path: &Path) -> Result<()> {
    const TMPFS: FsWord = 0x0102_1994;
    let file = File::open(path)?;
    fadvise(&file, 0, None, Advice::DontNeed)?;
    ensure!(
        fstatfs(&file)?.f_type != TMPFS,
        "{} stays in memory; set TMPDIR to a folder on a disk",
        path.display()
    );
    Ok(())
}

fn open_to_read(path: &Path) -> Result<File> {
    let file = File::open(path)?;
    fadvise(&file, 0, None, Advice::Sequential)?;
    Ok(file)
}

fn read_in_order(path: &Path) -> Result<()> {
    let (mut file, mut buffer) = (open_to_read(path)?, vec![0; PIECE]);
    while file.read(&mut buffer)? > 0 {}
    Ok(())
}

fn read_on_all_cores(path: &Path) -> Result<()> {
    let file = open_to_read(path)?;
    (0..LARGE_LEN / PIECE).into_par_iter().try_for_each_init(
        || vec![0; PIECE + 64],
        |buffer, i| {
            let start = buffer.as_ptr().align_offset(64);
            Ok(file.read_exact_at(&mut buffer[start..][..PIECE], (i * PIECE) as u64)?)
        },
    )
}

/// `before` runs before each job, and is not timed.
fn best_seconds<const N: usize>(
    before: impl Fn() -> Result<()>,
    jobs: [&dyn Fn() -> Result<()>; N],
) -> Result<[f64; N]> {
    let mut best = [f64::INFINITY; N];
    for _ in 0..TURNS {
        for (job, best) in jobs.iter().zip(&mut best) {
            before()?;
            let start = Instant::now();
            job()?;
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    Ok(best)
}

fn peak_mib(at: &Path, arguments: &[&str]) -> Result<f64> {
    let output = Command::new("time")
        .args(["--format=%M", UNIMAC])
        .args(arguments)
        .args(["--quiet", "--key", "key"])
        .current_dir(at)
        .stdin(Stdio::from(File::open(at.join("large"))?))
        .output()
        .context("cannot run GNU time")?;
    Ok(String::from_utf8(output.stderr)?.trim().parse::<f64>()? / 1024.0)
}
