//! `keep`, `health` and a kept SHA256SUMS, against the commands that they are made of.

use anyhow::{Context, Result};

use crate::commands::{LIMITS, Scratch, best_seconds, limited, ms, random_file};
use crate::page::Page;

pub fn run() -> Result<Page> {
    let at = Scratch::new()?;
    let mut page = Page::new("The routine", "keeping");
    at.input("reel", |path| {
        std::fs::create_dir(path)?;
        random_file(&path.join("film"), 512)
    })?;
    let limits =
        [a_quiet_night(&at, &mut page)?, two_disks(&at, &mut page)?, a_rename(&at, &mut page)?];
    page.table(&LIMITS, limits.concat());
    page.paragraph(
        "The copies of the small files are hard links. A slow disk is a file whose every read is delayed by 5 ms, \
         and the second one is in memory.",
    );
    Ok(page)
}

/// `COMPARE_FILES` gives fewer files than a million, for a quick run.
fn a_quiet_night(at: &Scratch, page: &mut Page) -> Result<Vec<Vec<String>>> {
    let count = std::env::var("COMPARE_FILES").map_or(Ok(1_000_000), |count| count.parse())?;
    let tree = at.many_files(count)?;
    for copy in ["one", "two"] {
        at.shell(&format!(
            "C={tree}-{copy}; test -e $C/MANIFEST.unimac || \
             {{ mkdir -p $C; cp -al {tree}/0* $C; cp {tree}/MANIFEST.unimac $C; }}"
        ))?;
    }
    // The copies have never been read, and so are overdue.
    let may_fail = |line: &str| at.shell(&format!("{line} || test $? = 1")).map(drop);
    may_fail(&format!("$U keep {tree} {tree}-one {tree}-two --for 0s"))?;
    let lines = ["status", "keep --for 0s", "health"].map(|command| format!("$U {command} {tree}"));
    let [status, keep, health] = lines.each_ref().map(|line| || may_fail(line));
    let seconds = best_seconds(3, || Ok(()), [&status, &keep, &health])?;
    let costs = lines.iter().map(|line| at.cost(line)).collect::<Result<Vec<_>>>()?;
    let row = |i: usize| {
        let name = ["`status`", "`keep --for 0s`", "`health`"][i];
        vec![
            name.into(),
            ms(seconds[i]),
            ms(costs[i].cpu_seconds),
            format!("{:.0}", costs[i].peak_mib),
        ]
    };
    let what = format!("{count} files in three places, nothing new, cached");
    page.table(&[&what, "ms", "CPU ms", "MiB"], [0, 1, 2].map(row));
    let opens = format!("strace -f -qq -e trace=open,openat,openat2 -o trace {}", lines[2]);
    let opened = at.shell(&format!("{opens} > /dev/null || true; grep -c photo- trace || true"))?;
    Ok(vec![
        limited(
            "Time of `keep`, less the scrub, to that of `status`",
            3.0,
            seconds[1] / seconds[0],
            "",
        ),
        limited("Memory of that `keep`", 256.0, costs[1].peak_mib, " MiB"),
        limited("Time of `health`, to that of `status`", 1.0, seconds[2] / seconds[0], ""),
        limited("Files of the archive that `health` opens", 0.0, opened.trim().parse()?, ""),
    ])
}

/// A new archive `name`, with the film in it.
fn begin(at: &Scratch, name: &str) -> Result<()> {
    at.shell(&format!(
        "rm -rf {name}; mkdir {name}; ln reel/film {name}; $U tag {name} --force --piece-size 1MiB"
    ))
    .map(drop)
}

fn two_disks(at: &Scratch, page: &mut Page) -> Result<Vec<Vec<String>>> {
    let second = tempfile::tempdir_in("/dev/shm")?;
    let second = second.path().display();
    let scrubbed = || -> Result<f64> {
        let json = at.shell(&format!(
            "strace -f -qq -o /dev/null -P $PWD/slow/film -P {second}/film -e trace=pread64 \
             -e inject=pread64:delay_enter=5000 $U keep slow --for 5s --threads 1 --json"
        ))?;
        let number =
            |rest: &str| Ok(rest.split([',', '}']).next().context("no count")?.parse::<f64>()?);
        json.split("\"scrubbed\":").skip(1).map(number).sum()
    };
    let one = begin(at, "slow").and_then(|()| scrubbed())?;
    begin(at, "slow").and_then(|()| at.shell(&format!("$U copy slow {second}")))?;
    let two = scrubbed()?;
    let row = |(what, bytes): (&str, f64)| vec![what.into(), format!("{:.0}", bytes / 1e6)];
    page.table(
        &["`keep --for 5s`", "MB scrubbed"],
        [("one slow disk", one), ("two", two)].map(row),
    );
    Ok(vec![limited("Bytes scrubbed on one slow disk, to those on two", 0.555, one / two, "")])
}

fn a_rename(at: &Scratch, page: &mut Page) -> Result<Vec<Vec<String>>> {
    begin(at, "moving")?;
    let renamed = || -> Result<f64> {
        let once = |names| {
            at.shell(&format!("cd moving; mv {names}"))?;
            at.cost("$U accept moving").map(|cost| cost.cpu_seconds)
        };
        ["film a", "a b", "b film"]
            .into_iter()
            .try_fold(f64::INFINITY, |best, it| Ok(best.min(once(it)?)))
    };
    let without = renamed()?;
    let hashing = at.cost("$U export moving --keep")?.cpu_seconds;
    let with = renamed()?;
    at.shell("cd moving; sha256sum --check --strict .unimac/SHA256SUMS")?;
    let rows = [
        ("`accept` of a rename", without),
        ("with a kept list", with),
        ("`export --keep`", hashing),
    ];
    page.table(&["512 MiB", "CPU ms"], rows.map(|(what, seconds)| vec![what.into(), ms(seconds)]));
    let share = 100.0 * (with - without).max(0.0) / (hashing - without);
    Ok(vec![limited(
        "What a kept list adds to `accept` of a rename, of the time to hash it",
        10.0,
        share,
        "%",
    )])
}
