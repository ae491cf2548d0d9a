//! `status`, `accept`, `scrub` and `diff`, against `find` and RHash, and against the clock.

use std::fs::File;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::commands::{LIMITS, Scratch, best_seconds, limited, ms};
use crate::page::Page;

pub fn run() -> Result<Page> {
    let at = Scratch::new()?;
    let mut page = Page::new("An archive", "archive");
    let limits = [many_files(&at, &mut page)?, a_week(&at, &mut page)?, in_time(&at)?];
    page.table(&LIMITS, limits.concat());
    page.paragraph(
        "The 50 GB file is sparse, and is read in pieces of 1 GiB at `--rate 100M`. The killed `tag` reads 2 GiB with a \
         delay added to each call, and is killed after 12 seconds.",
    );
    Ok(page)
}

fn many_files(at: &Scratch, page: &mut Page) -> Result<Vec<Vec<String>>> {
    let [few, some, million] = [10_000, 100_000, 1_000_000].map(|count| at.many_files(count));
    let (few, some, million) = (few?, some?, million?);
    // A thousandth of the lines differ.
    at.shell(&format!("cp {million}/MANIFEST.unimac newer"))?;
    at.shell(&format!("mv {million}/0500 {million}/0500x; XDG_STATE_HOME=$PWD/other $U accept {million} -m newer; mv {million}/0500x {million}/0500"))?;
    let shell = |script: String| move || at.shell(&script).map(drop);
    let [status, find, verify, verify_some, diff] = best_seconds(
        3,
        || Ok(()),
        [
            &shell(format!("$U status {million}")),
            &shell(format!("find {million} -printf '%s %T@ %p\\n' > /dev/null")),
            &shell(format!("$U verify --cached {million}")),
            &shell(format!("$U verify --cached {some}")),
            &shell(format!("$U diff {million} newer || test $? = 1")),
        ],
    )?;
    // Each file gets a new base name, so only its tags can tell where it has gone.
    let renamed = |tree: &str| -> Result<f64> {
        let rename = |from: &str, to: &str| -> Result<()> {
            for folder in
                at.path.join(tree).read_dir()?.flatten().filter(|entry| entry.path().is_dir())
            {
                for name in Vec::from_iter(
                    folder.path().read_dir()?.flatten().map(|entry| entry.file_name()),
                ) {
                    let new = name.to_string_lossy().replace(from, to);
                    std::fs::rename(folder.path().join(name), folder.path().join(new))?;
                }
            }
            Ok(())
        };
        rename("photo-", "image-")?;
        let reset = shell(format!("rm -rf state; cp {tree}/MANIFEST.unimac moved"));
        let seconds = best_seconds(3, reset, [&shell(format!("$U accept {tree} -m moved -q"))]);
        rename("image-", "photo-").and(seconds.map(|[seconds]| seconds))
    };
    let (renamed_few, renamed_some) = (renamed(&few)?, renamed(&some)?);
    let peak = |script: String| at.cost(&script).map(|cost| cost.peak_mib);
    page.table(
        &["files of 100 bytes, cached", "ms"],
        [
            ("`status`, a million", status),
            ("`find -printf '%s %T@ %p\\n'`, a million", find),
            ("`verify`, a million", verify),
            ("`verify`, 100,000", verify_some),
            ("`diff`, a million", diff),
            ("`accept`, 10,000 renamed", renamed_few),
            ("`accept`, 100,000 renamed", renamed_some),
        ]
        .map(|(what, seconds)| vec![what.into(), ms(seconds)]),
    );
    Ok(vec![
        limited("Time of `status`, to that of `find`", 1.5, status / find, ""),
        limited("Time of `verify`, a million files to 100,000", 12.0, verify / verify_some, ""),
        limited("Time of `diff`, to that of `verify`", 0.33, diff / verify, ""),
        limited(
            "Time of `accept`, 100,000 renamed files to 10,000",
            12.0,
            renamed_some / renamed_few,
            "",
        ),
        limited(
            "Memory of `status`, a million files",
            256.0,
            peak(format!("$U status {million}"))?,
            " MiB",
        ),
        limited(
            "Memory of `verify`, a million files",
            256.0,
            peak(format!("$U verify --cached {million}"))?,
            " MiB",
        ),
        limited(
            "Memory of `diff`, a million files",
            256.0,
            peak(format!("$U diff {million} newer"))?,
            " MiB",
        ),
    ])
}

/// 3 MB are added to 2 GiB in large files and 20,000 small ones.
fn a_week(at: &Scratch, page: &mut Page) -> Result<Vec<Vec<String>>> {
    at.small_files().and_then(|()| at.large_files())?;
    at.shell(
        "rm -rf week week.*; mkdir week; cp -al small films week; $U tag week -m week.unimac",
    )?;
    at.shell("rhash --sha256 -r week -o week.sha256; head -c 3000000 /dev/urandom > week/new")?;
    let shell = |script: &'static str| move || at.shell(script).map(drop);
    // The state goes back too, or `accept` would find a rollback, and read the newer spare.
    let reset = shell("rm -rf state; cp week.unimac now.unimac; cp week.sha256 now.sha256");
    let [accept, update, verify, check] = best_seconds(
        3,
        reset,
        [
            &shell("$U accept week -m now.unimac"),
            &shell("rhash --sha256 -r --update=now.sha256 week"),
            &shell("$U verify --cached week -m now.unimac || test $? = 1"),
            &shell("rhash --skip-ok -c now.sha256"),
        ],
    )?;
    page.table(
        &["3 MB added to 2 GiB and 20,000 files, cached, ms", "unimac", "RHash, SHA-256"],
        [
            vec!["`accept`, `--update`".into(), ms(accept), ms(update)],
            vec!["`verify`, `--check`".into(), ms(verify), ms(check)],
        ],
    );
    reset()?;
    let [read, _] = at.bytes_moved("$U accept week -m now.unimac")?;
    let needed = 3e6 + at.path.join("week.unimac").metadata()?.len() as f64;
    at.shell("rm -r week")?;
    Ok(vec![limited(
        "Bytes that `accept` reads, to those of the new file and the manifest",
        1.05,
        read / needed,
        "",
    )])
}

fn in_time(at: &Scratch) -> Result<Vec<Vec<String>>> {
    File::create(at.path.join("hole"))?.set_len(50_000_000_000)?;
    at.shell("rm -rf hole.unimac state; $U tag hole --piece-size 1GiB")?;
    let once = |line: &str| best_seconds(1, || Ok(()), [&|| at.run(line)]).map(|[seconds]| seconds);
    let late = once("unimac scrub hole --for 1s --rate 100M")? - 1.0;
    let rate = (512 << 20) as f64 / once("unimac scrub films --bytes 512MiB --rate 200M")?;

    const LIFE: Duration = Duration::from_secs(12);
    at.shell("rm -rf resumed state")?;
    let slow = "strace -f -qq -o /dev/null -e trace=pread64 -e inject=pread64:delay_enter=1000";
    let mut tracer =
        at.command(&format!("{slow} unimac tag films -m resumed --threads 1")).spawn()?;
    let start = Instant::now();
    std::thread::sleep(LIFE);
    let child = format!("$(cat /proc/{0}/task/{0}/children)", tracer.id());
    let line = at.shell(&format!("set -- {child}; grep rchar /proc/$1/io; kill -9 $1"))?;
    let first: f64 = line.trim().strip_prefix("rchar: ").context("no count")?.parse()?;
    let speed = first / start.elapsed().as_secs_f64();
    tracer.wait()?;
    let again = first + at.bytes_moved("$U tag films -m resumed")?[0] - 2_f64.powi(31);
    Ok(vec![
        limited("How late `scrub --for` stops, inside a 50 GB file", 2.0, late, " s"),
        limited(
            "How far `scrub` is off its `--rate`",
            10.0,
            100.0 * (rate / 200e6 - 1.0).abs(),
            "%",
        ),
        limited("Work that a killed `tag` does again", 10.0, again / speed, " s"),
    ])
}
