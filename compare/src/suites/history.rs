//! What it costs to destroy nothing and to remember everything.

use std::cell::Cell;
use std::fs::{self, File};

use anyhow::Result;

use crate::commands::{LIMITS, Scratch, best_seconds, limited, ms, random_file};
use crate::page::{Page, Target};

pub fn run() -> Result<Page> {
    let at = Scratch::new()?;
    let mut page = Page::new("History", "history");
    let limits =
        [a_rename(&at, &mut page)?, forty_terabytes(&at)?, generations(&at)?, renamed(&at)?];
    page.table(&LIMITS, limits.concat());
    page.paragraph(
        "The 40 TB are sparse files, and their manifest has 186 MB. What is read and written counts every call, the \
         state folder and the spare included.",
    );
    Ok(page)
}

fn a_rename(at: &Scratch, page: &mut Page) -> Result<Vec<Vec<String>>> {
    at.shell("rm -rf moving moving.* ours theirs")?;
    at.input("moving", |path| {
        fs::create_dir_all(path.join("0"))?;
        (0..256).try_for_each(|i| random_file(&path.join(format!("0/{i}")), 4))
    })?;
    const RCLONE: &str = "rclone sync moving theirs --exclude /.unimac/** --track-renames \
                          --track-renames-strategy modtime,leaf";
    at.run("unimac copy moving ours").and_then(|()| at.run(RCLONE))?;
    let turn = Cell::new(0);
    let rename = || {
        let name = turn.replace(turn.get() + 1);
        at.shell(&format!("mv moving/{name} moving/{}; $U accept moving; sync", name + 1)).map(drop)
    };
    const COPY: &str = "unimac copy moving ours --delete";
    let synced = || at.run(RCLONE).and_then(|()| at.run("sync -f theirs"));
    let [ours, rclone] = best_seconds(3, rename, [&|| at.run(COPY), &synced])?;
    let [_, written] = at.bytes_moved(&COPY.replace("unimac", "$U"))?;
    at.shell("rm -r moving moving.* ours theirs")?;
    page.table(
        &["ms", "`unimac copy`", "`rclone sync --track-renames`"],
        [vec!["A folder of 256 files and 1 GiB is renamed".into(), ms(ours), ms(rclone)]],
    );
    page.paragraph(
        "rclone pairs the files by time and name, its quickest way. Both end with the copy synced.",
    );
    page.targets([Target("`copy` to rclone, after a rename", 1.0, Some(rclone / ours))]);
    Ok(vec![limited("Written by that `copy`: records, and no content", 1.0, written / 1e6, " MB")])
}

fn forty_terabytes(at: &Scratch) -> Result<Vec<Vec<String>>> {
    at.shell("rm -rf vast vast.*")?;
    at.input("vast", |path| {
        fs::create_dir(path)?;
        (0..400)
            .try_for_each(|i| Ok(File::create(path.join(i.to_string()))?.set_len(100_000_000_000)?))
    })?;
    let size = |pattern: &str| -> Result<f64> {
        Ok(at.shell(&format!("cat vast/{pattern} | wc -c"))?.trim().parse()?)
    };
    let manifest = size("MANIFEST.unimac")?;
    let [read, written] = at.bytes_moved("echo new > vast/new; $U accept vast")?;
    let record = size(".unimac/history/000002-*")?;
    let scrubbed = at.shell("$U scrub vast --for 1s --json")?;
    anyhow::ensure!(!scrubbed.contains("\"read\":0,"), "`scrub --for 1s` has checked nothing");
    at.shell("rm -r vast vast.*")?;
    Ok(vec![
        limited(
            "Read by `accept` of one file in 40 TB, to the manifest's size",
            2.5,
            read / manifest,
            "",
        ),
        limited("Written by it, to the manifest's size", 2.005, written / manifest, ""),
        limited("Its record in the history", 4.0, record / 1024.0, " KiB"),
    ])
}

fn generations(at: &Scratch) -> Result<Vec<Vec<String>>> {
    let tree = at.many_files(10_000)?;
    let grow = "for i in $(seq 1000); do echo $i > long/$i; $U accept long -q; done";
    at.shell(&format!("rm -rf long; $U copy {tree} long; {grow}"))?;
    let restore = |generation| {
        at.bytes_moved(&format!(
            "rm -rf out; $U restore long --at {generation} --only 0000/photo-000000.jpg --to out"
        ))
    };
    let ([near, _], [far, _]) = (restore(1000)?, restore(1)?);
    let manifest = at.path.join("long/MANIFEST.unimac").metadata()?.len() as f64;
    at.shell("rm -r long out")?;
    let what = "Read by `restore` to go back 1,000 generations and not one, to the manifest's size";
    Ok(vec![limited(what, 2.0, (far - near) / manifest, "")])
}

/// Every file's folder has a new name.
fn renamed(at: &Scratch) -> Result<Vec<Vec<String>>> {
    let costs = |count| -> Result<_> {
        let tree = at.many_files(count)?;
        at.shell(&format!("rm -rf from to; cp -al {tree} from; $U copy from to"))?;
        at.shell(
            "for folder in from/0*; do mv $folder $folder-new; done; $U accept from -q; sync",
        )?;
        let timed = |script: &str| -> Result<_> {
            let peak = Cell::new(0.0);
            let job = || at.cost(script).map(|cost| peak.set(cost.peak_mib));
            Ok((best_seconds(1, || Ok(()), [&job])?[0], peak.get()))
        };
        let copy = timed("$U copy from to --delete")?;
        at.run("unimac diff from to")?;
        let restore = timed("$U restore to --at 1 --to to")?;
        at.shell(&format!("$U diff {tree} to; rm -r from to")).map(|_| [copy, restore])
    };
    // `COMPARE_FILES` gives fewer files than a million, for a quick run.
    let count = std::env::var("COMPARE_FILES").map_or(Ok(1_000_000), |count| count.parse())?;
    let (some, million) = (costs(count / 10)?, costs(count)?);
    let rows = ["copy", "restore"].into_iter().zip(some.into_iter().zip(million));
    let rows = rows.flat_map(|(command, (some, million))| {
        let time = format!("Time of `{command}`, {count} renamed files to a tenth as many");
        let memory = format!("Memory of `{command}`, {count} renamed files");
        [limited(&time, 12.0, million.0 / some.0, ""), limited(&memory, 512.0, million.1, " MiB")]
    });
    Ok(rows.collect())
}
