//! The command, run as a user runs it.
#![cfg(unix)]

mod accept;
mod accept_moves;
mod changes;
mod copy;
mod copy_faults;
mod defaults;
mod diff;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod format_1;
#[cfg(target_os = "linux")]
mod format_2;
mod guards;
mod history;
mod keeping;
mod kept_list;
mod keys;
mod laundering;
mod limits;
mod lists;
mod manifests;
#[cfg(all(target_os = "linux", feature = "s3"))]
mod manual;
mod old_format;
mod other_commands;
#[cfg(target_os = "linux")]
mod parity;
mod records;
#[cfg(target_os = "linux")]
mod released;
mod repair;
mod repair_edges;
#[cfg(all(target_os = "linux", feature = "s3"))]
mod s3;
mod salvage;
mod saved;
mod scrub;
mod slips;
#[cfg(target_os = "linux")]
mod ssh;
mod state;
mod streams;
mod tar;
mod updates;

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

const KEY: &str = "unimac-key-1:000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f\n";
const PIECE: usize = 64 << 10;
const MANIFEST: &str = "tree/MANIFEST.unimac";

/// A scratch folder that is also the home folder, with the file `key` and a small `tree`.
struct Scene(tempfile::TempDir);

impl Scene {
    fn new() -> Self {
        Self::within(std::env::temp_dir())
    }

    /// For the tests that sync thousands of times, which costs nothing there.
    #[cfg(target_os = "linux")]
    fn in_memory() -> Self {
        Self::within("/dev/shm".into())
    }

    fn within(folder: PathBuf) -> Self {
        let scene = Self(tempfile::tempdir_in(folder).unwrap());
        scene.write("key", KEY);
        for (name, content) in
            [("a", "alpha"), ("b", "bravo"), ("sub/twin1", "same"), ("sub/twin2", "same")]
        {
            scene.write(format!("tree/{name}"), content);
        }
        scene.write("tree/sub.txt", "");
        std::os::unix::fs::symlink("a", scene.path("tree/link")).unwrap();
        scene
    }

    fn tagged() -> Self {
        let scene = Self::new();
        scene.run("tag tree").is(0);
        scene
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Flips a bit, and leaves the time as it was.
    fn rot(&self, name: &str, offset: u64) {
        let file = fs::File::options().read(true).write(true).open(self.path(name)).unwrap();
        let (time, mut byte) = (file.metadata().unwrap().modified().unwrap(), [0]);
        file.read_exact_at(&mut byte, offset).unwrap();
        file.write_all_at(&[byte[0] ^ 4], offset).unwrap();
        file.set_modified(time).unwrap();
    }

    /// Writes a file, with a time that is plainly later than the one that it had.
    fn edit(&self, name: &str, content: impl AsRef<[u8]>) {
        let time = self.path(name).metadata().unwrap().modified().unwrap();
        self.write(name, content);
        let file = fs::File::open(self.path(name)).unwrap();
        file.set_modified(time + std::time::Duration::new(60, 12_345)).unwrap();
    }

    /// The line of the manifest for a path.
    fn line_of(&self, name: &str) -> Option<String> {
        self.read(MANIFEST).lines().find(|line| line.ends_with(&format!(" {name}"))).map(Into::into)
    }

    /// The files below `folder` whose names fit a pattern of `find`.
    fn find(&self, folder: &str, pattern: &str) -> Vec<String> {
        let found = self.shell(&format!("find {folder} -type f -name '{pattern}' | sort"));
        found.out.lines().map(Into::into).collect()
    }

    /// The versions of a file that a place has set aside, oldest first.
    fn set_aside(&self, place: &str, base: &str) -> Vec<Vec<u8>> {
        let found = self.find(&format!("{place}/.unimac/old"), base);
        found.iter().map(|path| fs::read(self.path(path)).unwrap()).collect()
    }

    /// From now on the runs are on a machine that has the key and no other memory.
    fn change_machine(&self) {
        self.shell("rm -rf .local").is(0);
    }

    fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("HOME", self.0.path()).env("UNIMAC_KEY_FILE", "key");
        command.env_remove("XDG_STATE_HOME").env_remove("CLICOLOR_FORCE");
        command.env_remove("XDG_CONFIG_HOME").env_remove("UNIMAC_KEY").stdin(Stdio::null());
        command
    }

    /// `unimac` with arguments that are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_unimac"));
        command.args(arguments.split_whitespace());
        command
    }

    fn run(&self, arguments: &str) -> Run {
        self.command(arguments).run()
    }

    /// A shell script, in which `$U` is the command.
    fn shell(&self, script: &str) -> Run {
        self.program("sh").args(["-c", script]).env("U", env!("CARGO_BIN_EXE_unimac")).run()
    }

    fn pipe(&self, arguments: &str, input: &[u8]) -> Run {
        let mut command = self.command(arguments);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // The command may rightly stop before it has read everything.
        _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap().into()
    }
}

#[derive(Debug)]
struct Run {
    status: Option<i32>,
    out: String,
    err: String,
}

impl From<Output> for Run {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: status.code(), out, err }
    }
}

trait Runs {
    fn run(&mut self) -> Run;
}

impl Runs for Command {
    fn run(&mut self) -> Run {
        self.output().unwrap().into()
    }
}

impl Run {
    #[track_caller]
    fn is(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    fn never_says(self, text: &str) -> Self {
        assert!(!self.out.contains(text) && !self.err.contains(text), "{text:?} in {self:#?}");
        self
    }

    /// The findings must be exactly these, written with single spaces and without their causes.
    #[track_caller]
    fn finds(self, expected: &[&str]) -> Self {
        let is_finding = |line: &&str| {
            ["changed ", "missing ", "added ", "unreadable ", "unwritable "]
                .iter()
                .any(|p| line.starts_with(p))
        };
        let squeeze = |line: &str| {
            let line = ["  (edited", "  (damaged"]
                .iter()
                .fold(line, |line, cause| line.split(cause).next().unwrap());
            line.split_whitespace().collect::<Vec<_>>().join(" ")
        };
        assert_eq!(
            self.out.lines().filter(is_finding).map(squeeze).collect::<Vec<_>>(),
            expected,
            "{self:#?}"
        );
        self
    }

    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes
}
