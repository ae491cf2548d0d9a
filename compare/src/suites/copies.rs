//! `copy` against rclone, and `verify --tar` against OpenSSL's SHA-256.

use anyhow::{Context, Result};

use crate::commands::{LIMITS, Scratch, best_seconds, evict_below, limited, ms};
use crate::page::{Page, Target};

pub fn run() -> Result<Page> {
    let at = Scratch::new()?;
    at.small_files().and_then(|()| at.large_files())?;
    let shell = |script: String| {
        let at = &at;
        move || at.shell(&script).map(drop)
    };
    let race = |tree: &str| {
        // The source is cached for both. rclone's copy is dropped from the cache before its check.
        let clear = shell(format!("rm -rf to; sync; tar c {tree} | cat > /dev/null"));
        let rclone = || {
            at.shell(&format!("rclone copy {tree} to; sync"))?;
            evict_below(&at.path.join("to"))?;
            at.run(&format!("rclone check {tree} to"))
        };
        best_seconds(3, clear, [&shell(format!("$U copy {tree} to")), &rclone])
    };
    let ([large, rclone_large], [small, rclone_small]) = (race("films")?, race("small")?);
    let source_read = |copies: &str| -> Result<f64> {
        let trace = "strace -f -qq -o reads -e trace=pread64 -P \"$PWD/films/0\"";
        let sum = "awk '/= [0-9]+$/ { sum += $NF } END { printf \"%.0f\", sum }' reads";
        let script = format!(
            "rm -rf to too; {trace} $U copy films {copies} --only 0 > /dev/null; rm -rf to too; {sum}"
        );
        at.shell(&script)?.parse().context("no count")
    };
    let (for_one, for_two) = (source_read("to")?, source_read("to too")?);

    at.shell("rm -rf both both.*; mkdir both; cp -al small both; ln films/0 films/1 both; $U tag both -m both.unimac")?;
    at.shell("tar cf both.tar both; rm -r both; sync")?;
    let jobs = [
        &shell("$U verify --tar both.tar -m both.unimac".into()) as _,
        &shell("openssl dgst -sha256 both.tar".into()) as _,
    ];
    let [tar, openssl] = best_seconds(5, || Ok(()), jobs)?;
    at.shell("rm both.*")?;

    let mut page = Page::new("Copies", "copies");
    page.table(
        &["ms", "unimac", "the peer"],
        [
            vec!["`copy`, four files of 512 MiB".into(), ms(large), ms(rclone_large)],
            vec!["`copy`, 20,000 files of 0 to 8 KiB".into(), ms(small), ms(rclone_small)],
            vec![
                "`verify --tar`, 1 GiB and those 20,000 files, cached".into(),
                ms(tar),
                ms(openssl),
            ],
        ],
    );
    page.paragraph(
        "The peer of `copy` is `rclone copy`, `sync` and `rclone check` together, with the copy dropped from the \
         cache before the check. The source is cached for both. The peer of `--tar` is `openssl dgst -sha256` of the archive.",
    );
    page.targets([
        Target("`copy` to rclone, large files", 1.3, Some(rclone_large / large)),
        Target("`copy` to rclone, small files", 1.3, Some(rclone_small / small)),
        Target("`verify --tar` to SHA-256", 3.0, Some(openssl / tar)),
    ]);
    page.table(
        &LIMITS,
        [limited("Bytes read of the source, for two copies to one", 1.0, for_two / for_one, "")],
    );
    Ok(page)
}
