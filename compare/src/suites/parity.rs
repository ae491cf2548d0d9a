//! `parity` and `repair` against par2cmdline-turbo and SnapRAID, and against the size of the tree.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::commands::{LIMITS, Scratch, files, limited, ms};
use crate::page::{Page, Target};

/// SnapRAID takes each folder for a disk, so that its one parity file is 5% of the data.
const FOLDERS: usize = 20;
/// It would refuse folders that are on one device, and test itself first.
const SNAPRAID: &str = "snapraid -c snapraid.conf --test-skip-device --test-skip-self";
const VICTIM: &str = "photos-1/0007/photo-000005.jpg";

/// Of one run, with all that it wrote on the disk.
#[derive(Clone, Copy)]
struct Figures {
    seconds: f64,
    cpu_seconds: f64,
    peak_mib: f64,
}

/// The fastest of `turns` runs of `script`, each after `before`.
fn best(
    at: &Scratch,
    turns: usize,
    before: impl Fn() -> Result<()>,
    script: &str,
) -> Result<Figures> {
    let mut runs = Vec::new();
    for _ in 0..turns {
        before().and_then(|()| at.shell("rm -f ok; sync -f ."))?;
        let start = Instant::now();
        let cost = at.cost(&format!("sh -c '{script} && sync -f . && : > ok'"))?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(at.path.join("ok").exists(), "`{script}` has failed");
        runs.push(Figures { seconds, cpu_seconds: cost.cpu_seconds, peak_mib: cost.peak_mib });
    }
    runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).context("no run")
}

fn row(what: &str, Figures { seconds, cpu_seconds, peak_mib }: Figures) -> Vec<String> {
    vec![what.into(), ms(seconds), ms(cpu_seconds), format!("{peak_mib:.0}")]
}

const COLUMNS: [&str; 4] = ["", "ms", "CPU ms", "MiB"];

/// Photos of 2 to 4.7 MB, and so many GB of them.
fn photos(at: &Scratch, gigabytes: usize) -> Result<String> {
    let (name, size) = (format!("photos-{gigabytes}"), |i| 2_000_000 + i % 3 * 1_333_333);
    at.input(&name, |path| files(path, FOLDERS * gigabytes, 15, size)).map(|()| name)
}

fn bytes_in(at: &Scratch, paths: &str) -> Result<f64> {
    let sum = "awk '{ sum += $1 } END { printf \"%.0f\", sum }'";
    Ok(at.shell(&format!("find {paths} -type f -printf '%s\\n' | {sum}"))?.parse()?)
}

fn make(at: &Scratch, turns: usize, tree: &str) -> Result<Figures> {
    let before = format!("$U parity {tree} --percent 0; $U verify {tree} --cached");
    best(at, turns, || at.shell(&before).map(drop), &format!("$U parity {tree}"))
}

/// The parity's size, as a share of the most that it may have.
fn space(at: &Scratch, what: &str, tree: &str, count: usize) -> Result<Vec<String>> {
    let data = bytes_in(at, &format!("{tree}/0*"))?;
    let percent = 100.0 * bytes_in(at, &format!("{tree}/.unimac/parity"))? / data;
    let limit = (600.0 + 320_000.0 * count as f64 / data).floor() / 100.0;
    Ok(limited(&format!("Space for 5%, {what}"), limit, percent, "%"))
}

/// Overwrites 4 MiB of one photo, and leaves its time as it was.
fn burst(at: &Scratch) -> Result<()> {
    let file = File::options().write(true).open(at.path.join(VICTIM))?;
    let time = file.metadata()?.modified()?;
    file.write_all_at(&vec![0; 4 << 20], 100_000)?;
    Ok(file.set_modified(time)?)
}

pub fn run() -> Result<Page> {
    let at = Scratch::new()?;
    let tree = photos(&at, 1)?;
    let shell = |script: &str| at.shell(script).map(drop);
    let disks = String::from_iter((0..FOLDERS).map(|i| format!("data d{i} {tree}/{i:04}/\n")));
    let config = "parity snapraid/parity\ncontent snapraid/content\ncontent snapraid/spare\n";
    fs::write(at.path.join("snapraid.conf"), format!("{config}{disks}"))?;

    let ours = make(&at, 5, &tree)?;
    let create = format!("par2 create -qq -r5 -n1 -B$PWD -R par2/set.par2 {tree}/0*");
    let par2 = best(&at, 2, || shell("rm -rf par2; mkdir par2"), &create)?;
    let snapraid =
        best(&at, 3, || shell("rm -rf snapraid; mkdir snapraid"), &format!("{SNAPRAID} sync"))?;

    // Whoever mends it must leave the tree as it is recorded, but for par2's new time.
    shell(&format!("cp -p {VICTIM} victim"))?;
    let mend = |turns, find: &str, script: &str| {
        let before = || burst(&at).and_then(|()| shell(&format!("rm -f {VICTIM}.1; {find}")));
        let figures = best(&at, turns, before, script)?;
        shell(&format!("cmp {VICTIM} victim; rm -f {VICTIM}.1; cp -p victim {VICTIM}"))?;
        anyhow::Ok(figures)
    };
    let scrub = format!("! $U scrub {tree}");
    let whole = mend(3, &scrub, &format!("$U repair {tree}"))?;
    let part = mend(3, &scrub, &format!("$U repair {tree} --only {VICTIM}"))?;
    let par2_mend = mend(2, "", "par2 repair -qq -B$PWD par2/set.par2")?;
    let snapraid_mend =
        mend(2, &format!("! {SNAPRAID} scrub -p full"), &format!("{SNAPRAID} -e fix"))?;

    let mut limits = vec![space(&at, "photos", &tree, 15 * FOLDERS)?];
    let list = || at.shell(&format!("ls -i {tree}/.unimac/parity"));
    let accept =
        |change: &str| -> Result<f64> {
            let before = list()?;
            shell(&format!("cd {tree}; {change}; cd ..; $U accept {tree} --missing"))?;
            Ok(list()?
                .lines()
                .filter(|line| !before.contains(line) && !line.ends_with("index"))
                .count() as f64)
        };
    let (renamed, added) =
        (accept("mv 0003 renamed")?, accept("head -c 3000000 /dev/urandom > new")?);
    accept("mv renamed 0003; rm new")?;
    shell(&format!("$U prune {tree} --older-than 0s; rm -rf par2 snapraid victim"))?;
    limits.push(limited("Groups written after a rename", 0.0, renamed, ""));
    limits.push(limited("Groups written after adding 3 MB", 1.0, added, ""));
    limits.push(limited("Memory", 512.0, ours.peak_mib.max(whole.peak_mib), " MiB"));

    let mut page = Page::new("Parity", "parity");
    page.table(
        &COLUMNS,
        [
            row("5% for 1 GB of photos: `unimac parity`", ours),
            row("`par2 create`, 2,000 blocks", par2),
            row("`snapraid sync`", snapraid),
            row("Mending 4 MiB: `unimac repair`, which also checks all the rest", whole),
            row("`unimac repair --only`", part),
            row("`par2 repair`", par2_mend),
            row("`snapraid -e fix`", snapraid_mend),
        ],
    );
    page.paragraph(
        "The photos are cached, and each run ends with a `sync`. `repair` reads from the disk all the same. \
         Before mending, unimac and SnapRAID have found the damage by a scrub; par2 has no such step. \
         `par2` is par2cmdline-turbo. SnapRAID takes 20 folders for its disks.",
    );
    page.targets([
        Target("Making it, to par2", 5.0, Some(par2.seconds / ours.seconds)),
        Target("Mending with `--only`, to par2", 5.0, Some(par2_mend.seconds / part.seconds)),
        Target("Mending and checking all, to par2", 5.0, Some(par2_mend.seconds / whole.seconds)),
    ]);
    page.table(&LIMITS, limits);
    Ok(page)
}

pub fn at_scale() -> Result<Page> {
    let at = Scratch::new()?;
    let (one, ten) = (make(&at, 3, &photos(&at, 1)?)?, make(&at, 2, &photos(&at, 10)?)?);
    at.input("pages", |path| files(path, 1000, 1000, |_| 4096))?;
    let million = make(&at, 1, "pages")?;

    let mut page = Page::new("Parity at scale", "parity-scale");
    page.table(
        &COLUMNS,
        [
            row("5% for 1 GB of photos", one),
            row("for 10 GB", ten),
            row("for a million files of 4 KiB", million),
        ],
    );
    page.table(
        &LIMITS,
        [
            limited("Time for 10 GB, to that for 1", 12.0, ten.seconds / one.seconds, ""),
            limited("Memory for 10 GB, to that for 1", 1.1, ten.peak_mib / one.peak_mib, ""),
            limited("Memory for a million files", 512.0, million.peak_mib, " MiB"),
            space(&at, "a million files of 4 KiB", "pages", 1_000_000)?,
        ],
    );
    Ok(page)
}
