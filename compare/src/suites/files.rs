//! `verify` against `b3sum`, and against reading alone.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use rustix::fs::{Advice, fadvise};

use super::{KIB, MIB};
use crate::commands::{
    LIMITS, Scratch, best_seconds, evict_below, files, limited, ms, random_file,
};
use crate::page::{Page, Target};

const PIECE: usize = 128 * KIB;
/// Every call that names or reads a file.
const SLOW_CALLS: &str = "openat,openat2,getdents64,newfstatat,statx,fstat,read,pread64,close";

pub fn run() -> Result<Page> {
    let at = Scratch::new()?;
    at.input("large", |path| random_file(path, 1024))?;
    at.input("huge", |path| random_file(path, 2048))?;
    at.input("folders", |path| files(path, 500, 1, |_| 100))?;
    at.small_files()?;
    at.shell("rm -f hmac; $U tag large -a hmac-sha256 -m hmac; find small -name '*.jpg' | sort | xargs b3sum > small.b3")?;

    let nothing = || Ok(());
    let run = |line: &'static str| {
        let at = &at;
        move || at.run(line)
    };
    let [large, b3sum_large, pread, small, b3sum_small] = best_seconds(
        21,
        nothing,
        [
            &run("unimac verify -q large --cached"),
            &run("b3sum large"),
            &|| read_on_all_cores(&at.path.join("large")),
            &run("unimac verify -q small --cached"),
            &run("b3sum --check --quiet small.b3"),
        ],
    )?;
    let hmac = [
        &run("unimac verify large -m hmac --cached --threads 1") as _,
        &run("unimac verify large -m hmac --cached --threads 2") as _,
    ];
    let [one_core, two_cores] = best_seconds(3, nothing, hmac)?;
    let evict = || at.run("dd if=huge iflag=nocache count=0");
    let [direct, dd_1, dd_16, b3sum_cold] = best_seconds(
        5,
        evict,
        [
            &run("unimac verify -q huge"),
            &run("dd if=huge of=/dev/null iflag=direct bs=1M"),
            &run("dd if=huge of=/dev/null iflag=direct bs=16M"),
            &run("b3sum huge"),
        ],
    )?;
    at.shell("sync -f small")?;
    let [small_direct, b3sum_small_cold] = best_seconds(
        5,
        || evict_below(&at.path.join("small")),
        [&run("unimac verify -q small"), &run("b3sum --check --quiet small.b3")],
    )?;
    let dd = dd_1.min(dd_16);
    let direct_cost = evict().and_then(|()| at.cost("$U verify huge"))?;
    let b3sum_cost = evict().and_then(|()| at.cost("b3sum huge"))?;
    let slow = format!(
        "strace -f -qq -o /dev/null -e trace={SLOW_CALLS} -e inject={SLOW_CALLS}:delay_enter=5000"
    );
    let [far] = best_seconds(
        3,
        nothing,
        [&|| {
            at.run(&format!(
                "env -u LD_LIBRARY_PATH {slow} unimac verify folders --cached --threads 64"
            ))
        }],
    )?;

    let mut page = Page::new("Files", "files");
    page.table(
        &["all cores, ms", "`unimac verify`", "`b3sum`", "reading alone"],
        [
            vec!["1 GiB, cached".into(), ms(large), ms(b3sum_large), ms(pread)],
            vec![
                "20,000 files of 0 to 8 KiB, cached".into(),
                ms(small),
                ms(b3sum_small),
                String::new(),
            ],
            vec!["2 GiB, from the disk".into(), ms(direct), ms(b3sum_cold), ms(dd)],
            vec![
                "The 20,000 files, from the disk".into(),
                ms(small_direct),
                ms(b3sum_small_cold),
                String::new(),
            ],
        ],
    );
    page.paragraph(
        "Reading alone is `pread` on all cores for the cached file. From the disk it is `dd iflag=direct`, with \
         blocks of 1 or 16 MiB, whichever is faster. A virtual machine's host may still hold that file in its own cache.",
    );
    page.targets([
        Target("`verify` to bare `pread`, 1 GiB", 0.9, Some(pread / large)),
        Target("`verify` to `b3sum`, 1 GiB", 2.5, Some(b3sum_large / large)),
        Target("`verify` to `b3sum --check`, 20,000 files", 3.0, Some(b3sum_small / small)),
        Target("The same, from the disk", 4.0, Some(b3sum_small_cold / small_direct)),
        Target("`verify` to `dd iflag=direct`", 0.95, Some(dd / direct)),
        Target("`hmac-sha256` on one file, two cores to one", 1.7, Some(one_core / two_cores)),
    ]);
    page.table(
        &LIMITS,
        [
            limited(
                "CPU time of `verify` from the disk, to that of `b3sum`",
                0.25,
                direct_cost.cpu_seconds / b3sum_cost.cpu_seconds,
                "",
            ),
            limited(
                "500 folders of one file, 5 ms added to each file call, `--threads 64`",
                2.0,
                far,
                " s",
            ),
            limited(
                "Memory, one large file",
                32.0,
                at.cost("$U verify large --cached")?.peak_mib,
                " MiB",
            ),
            limited("Memory, one large file from the disk", 32.0, direct_cost.peak_mib, " MiB"),
        ],
    );
    Ok(page)
}

fn read_on_all_cores(path: &Path) -> Result<()> {
    let file = File::open(path)?;
    fadvise(&file, 0, None, Advice::Sequential)?;
    (0..1024 * MIB / PIECE).into_par_iter().try_for_each_init(
        || vec![0; PIECE + 64],
        |buffer, i| {
            let start = buffer.as_ptr().align_offset(64);
            Ok(file.read_exact_at(&mut buffer[start..][..PIECE], (i * PIECE) as u64)?)
        },
    )
}
