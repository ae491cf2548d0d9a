//! The same photos in the care of unimac, restic, git-annex and SnapRAID.

use anyhow::Result;

use super::photos::{SNAPRAID, best, bytes_in, configure_snapraid, photos};
use crate::commands::{Scratch, evict_below, ms};
use crate::page::Page;

/// Scripts that protect the folder `album` by writing to the folder `store`.
struct Keeper {
    name: String,
    store: &'static str,
    /// Not timed.
    set_up: String,
    protect: String,
    /// The folders that `check` reads.
    checked: &'static [&'static str],
    check: String,
}

fn keepers(at: &Scratch) -> Result<[Keeper; 4]> {
    let version = |script: &str| {
        let found = at.shell(&format!("{script} | grep -Eo '[0-9]+[.][0-9.]+' | head -n 1"));
        found.map(|version| version.trim().to_owned())
    };
    let restic = "restic -q --no-cache --insecure-no-password -r store";
    let git = "git -C album -c user.name=- -c user.email=@";
    Ok([
        Keeper {
            name: "unimac".into(),
            store: "store",
            set_up: "rm -rf state".into(),
            protect: "{ test -e album/.unimac && $U accept album || $U tag album; } && $U copy album store".into(),
            checked: &["store"],
            check: "$U verify store".into(),
        },
        Keeper {
            name: format!("restic {}", version("restic version")?),
            store: "store",
            set_up: format!("{restic} init"),
            protect: format!("{restic} backup --compression off album"),
            checked: &["store"],
            check: format!("{restic} check --read-data"),
        },
        Keeper {
            name: format!("git-annex {}", version("git annex version")?),
            store: "store",
            set_up: format!(
                "{git} init; {git} annex init; \
                 {git} annex initremote store type=directory directory=$PWD/store encryption=none"
            ),
            protect: format!("{git} annex add -Jcpus . && {git} annex copy -Jcpus --to store"),
            checked: &["album"],
            check: format!("{git} annex fsck -Jcpus"),
        },
        Keeper {
            name: "SnapRAID".into(),
            store: "snapraid",
            set_up: ":".into(),
            protect: format!("{SNAPRAID} sync"),
            checked: &["album", "snapraid"],
            check: format!("{SNAPRAID} scrub -p full"),
        },
    ])
}

pub fn run() -> Result<Page> {
    const CLEAR: &str = "chmod -Rf u+w album store || :; rm -rf album store snapraid";
    let at = Scratch::new()?;
    let tree = photos(&at, 1)?;
    configure_snapraid(&at, "album")?;
    let shell = |script: &str| at.shell(script).map(drop);
    let mut rows = Vec::new();
    for Keeper { name, store, set_up, protect, checked, check } in keepers(&at)? {
        let afresh = format!("{CLEAR}; mkdir album {store}; cp -a {tree}/0* album; {set_up}");
        let first = best(&at, 2, || shell(&afresh), &protect)?;
        let evict = || checked.iter().try_for_each(|folder| evict_below(&at.path.join(folder)));
        let checked = best(&at, 3, evict, &check)?;
        let before = bytes_in(&at, store)?;
        shell(&format!("cp -rL album/0000 album/0001/again; {protect}"))?;
        let grown = bytes_in(&at, store)? - before;
        let [before, grown] = [before, grown].map(|bytes| format!("{:.0}", bytes / 1e6));
        rows.push(vec![name, ms(first.seconds), ms(checked.seconds), before, grown]);
    }
    shell(CLEAR)?;

    let mut page = Page::new("Other keepers", "keepers");
    let columns = [
        "1 GB of photos",
        "first run, ms",
        "checking every byte, ms",
        "MB stored",
        "more for 50 MB of duplicates",
    ];
    page.table(&columns, rows);
    page.paragraph(
        "The first run starts from cached photos, and ends with a `sync`. It is `tag` and `copy`; `restic backup` \
         without compression; `git annex add` and `copy`, with its default hash; and `snapraid sync`, which \
         makes parity and no copy. Only unimac reads back what it has written, and only restic encrypts. \
         The check reads from the disk: `verify`, `check --read-data`, `fsck`, and `scrub -p full`.",
    );
    Ok(page)
}
