//! The first page of help: the commands by job, each with an example.

use std::fmt::Write;

use anstyle::Style;
use clap::{Command, CommandFactory};

use super::Arguments;

/// Each example begins with its command's name.
const JOBS: [(&str, &[&str]); 6] = [
    (
        "Daily use",
        &[
            "tag photos",
            "copy photos /mnt/usb/photos",
            "keep photos --for 2h",
            "health photos --copies 3",
        ],
    ),
    ("Getting files back", &["repair photos", "log photos", "restore photos --at 12 --to found"]),
    (
        "Checking, and recording changes",
        &[
            "verify photos",
            "scrub photos --for 2h",
            "status photos",
            "accept photos --edited",
            "diff /mnt/usb/photos photos",
        ],
    ),
    (
        "Looking after a place",
        &[
            "parity photos --percent 5",
            "prune /mnt/usb/photos --older-than 90d",
            "export photos --keep",
            "serve --root /srv/backup --append-only",
        ],
    ),
    (
        "Keys and algorithms",
        &[
            "keygen backup.key",
            "mac -a hmac-sha256 --key backup.key message.bin",
            "algorithms",
            "bench -a raiju",
        ],
    ),
    ("Setting up", &["man ~/.local/share/man/man1", "completions bash"]),
];

/// The command line. clap would list the commands under a single heading.
pub fn command() -> Command {
    let command = Arguments::command();
    let styles = command.get_styles();
    let (heading, literal, faint) =
        (styles.get_header(), styles.get_literal(), Style::new().dimmed());
    let mut page = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (job, examples) in JOBS {
        _ = writeln!(page, "\n{heading}{job}:{heading:#}");
        for example in examples {
            let name = example.split(' ').next().unwrap_or_default();
            let about = command.find_subcommand(name).and_then(Command::get_about);
            _ = writeln!(page, "  {literal}{name:13}{literal:#}{}", about.unwrap_or_default());
            _ = writeln!(page, "{:17}{faint}unimac {example}{faint:#}", "");
        }
    }
    _ = write!(page, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(page)
}

#[test]
fn every_command_is_listed_once_with_an_example_that_parses() {
    let name_in = |example: &&str| {
        let matches =
            command().try_get_matches_from(["unimac"].into_iter().chain(example.split(' ')));
        matches.unwrap().subcommand_name().unwrap().to_owned()
    };
    let mut listed =
        Vec::from_iter(JOBS.into_iter().flat_map(|(_, examples)| examples).map(name_in));
    let mut all = Vec::from_iter(command().get_subcommands().map(|it| it.get_name().to_owned()));
    listed.sort();
    all.sort();
    assert_eq!(listed, all);
}
