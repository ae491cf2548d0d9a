//! The manual's examples are what the command really prints.
//!
//! After a change to its output, `UNIMAC_BLESS=1 cargo test --test cli manual -- --ignored` rewrites
//! the pages and the picture. Then read the difference: the text around an example may be outdated.

mod page;
mod shell;

use std::path::Path;
use std::{env, fs};

use regex_lite::{Captures, Regex};

/// All that may differ between the manual and a run: times, and values that are drawn at random.
const VARYING: [&str; 4] = [
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ",
    // A folder of files that were set aside.
    r"\d{8}T\d{6}Z-[0-9a-f]{8}",
    // A key id, and the id of a tree or a place.
    r"\b[0-9a-f]{16}\b",
    r"\b[0-9a-f]{32}\b",
];

/// What was `printed`, with the varying values of what is `shown` in place of its own.
fn with_values_of(shown: &str, printed: &str) -> String {
    VARYING.iter().fold(printed.into(), |text, pattern| {
        let pattern = Regex::new(pattern).unwrap();
        let mut values = pattern.find_iter(shown).map(|value| value.as_str());
        pattern
            .replace_all(&text, |own: &Captures| values.next().unwrap_or(&own[0]).to_owned())
            .into()
    })
}

/// The file in `docs` must be what `renew` makes of it.
fn check(name: &str, renew: impl FnOnce(&str) -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name);
    let old = fs::read_to_string(&path).unwrap();
    let new = renew(&old);
    if env::var_os("UNIMAC_BLESS").is_some() {
        fs::write(path, new).unwrap();
    } else {
        let difference = similar::TextDiff::from_lines(&old, &new).unified_diff().to_string();
        assert!(old == new, "the command does not print what docs/{name} shows:\n{difference}");
    }
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn the_guide() {
    check("guide.md", |text| page::renew(text, "family"));
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn the_reference_pages() {
    for name in ["command", "archive", "copies", "history", "other-tools", "security"] {
        check(&format!("{name}.md"), |text| page::renew(text, name));
    }
    check("s3.md", |text| page::renew(text, "backup"));
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn the_picture() {
    let unseen = "unimac tag photos && unimac copy photos /mnt/usb/photos \
                  && damage photos/2025/wedding.mkv 9000000 && export CLICOLOR_FORCE=1";
    let commands = [unseen, "unimac verify photos", "unimac repair photos"];
    let outcomes = shell::run(&commands, "picture");
    assert_eq!(Vec::from_iter(outcomes.iter().map(|outcome| outcome.status)), [0, 1, 0]);

    let bold = anstyle::AnsiColor::BrightWhite.on_default().bold();
    let screens = commands
        .iter()
        .zip(&outcomes)
        .skip(1)
        .map(|(command, outcome)| format!("$ {bold}{command}{bold:#}\n{}", outcome.printed));
    let screen = Vec::from_iter(screens).join("\n");
    // Its plain red and green are too dark to read on black, so the bright ones stand in.
    let mut palette = anstyle_svg::WIN10_CONSOLE;
    palette.0.copy_within(9..=10, 1);
    let terminal = anstyle_svg::Term::new().palette(palette);
    check("repair.svg", |svg| terminal.render_svg(&with_values_of(svg, &screen)));
}

#[test]
fn only_times_and_random_values_may_differ() {
    let shown = "tagged 2026-01-05T09:00:00Z, key 3fa1c29b77d0e415: bytes 0 to 16777216\n";
    let later = "tagged 2031-12-31T23:59:59Z, key 00000000ffffffff: bytes 0 to 16777216\n";
    assert_eq!(with_values_of(shown, later), shown);
    for (right, wrong) in [("16777216", "16777215"), ("key", "id"), ("59Z", "59"), ("\n", "\n\n")] {
        assert_ne!(with_values_of(shown, &later.replace(right, wrong)), shown);
    }
}
