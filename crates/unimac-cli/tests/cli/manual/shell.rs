//! The reader's machine. A scratch folder stands for its root, and holds `/home/you` and `/mnt`.

use std::process::Command;
use std::{env, fs};

use crate::{Runs, s3};

pub struct Outcome {
    /// Standard output and standard error, as a terminal would mix them.
    pub printed: String,
    pub status: u8,
}

/// Runs the commands in one shell, after `scene.sh`, with a store that has this `bucket`.
pub fn run(commands: &[&str], bucket: &str) -> Vec<Outcome> {
    // The temporary folder may be in memory, of which `scrub` would warn.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let root = scratch.path().canonicalize().unwrap();
    let root = root.to_str().unwrap();
    let home = format!("{root}/home/you");
    fs::create_dir_all(&home).unwrap();

    let mut script = String::from(include_str!("scene.sh"));
    for command in commands {
        let command = ["/mnt/", "/home/"].iter().fold(command.to_string(), |command, folder| {
            command.replace(&format!(" {folder}"), &format!(" \"$ROOT\"{folder}"))
        });
        script += &format!("{command}\nend_of_command\n");
    }

    let mut shell = Command::new("sh");
    shell.env_clear().current_dir(&home).args(["-c", &script]);
    shell.env("PATH", env::var_os("PATH").unwrap()).env("ROOT", root).env("HOME", &home);
    shell.env("UNIMAC", env!("CARGO_BIN_EXE_unimac"));
    let printed = s3::with_bucket(shell, bucket).run().out.replace(root, "");
    let machine = Command::new("uname").arg("-n").run().out;
    let printed = printed.replace(&format!("Z  {}  ", machine.trim()), "Z  laptop  ");

    let fields = Vec::from_iter(printed.split_terminator('\0'));
    assert_eq!(fields.len(), 2 * commands.len(), "the shell ended early:\n{printed}");
    let outcome =
        |pair: &[&str]| Outcome { printed: pair[0].into(), status: pair[1].parse().unwrap() };
    fields.chunks(2).map(outcome).collect()
}
