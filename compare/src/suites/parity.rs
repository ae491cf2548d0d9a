//! `parity` and `repair` against par2cmdline-turbo and SnapRAID, and against the size of the tree.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::Result;

use super::photos::{
    COLUMNS, FOLDERS, Figures, SNAPRAID, best, bytes_in, configure_snapraid, photos, row,
};
use crate::commands::{LIMITS, Scratch, files, limited};
use crate::page::{Page, Target};

const VICTIM: &str = "photos-1/0007/photo-000005.jpg";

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
    configure_snapraid(&at, &tree)?;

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
