//! Racing whole commands, in a scratch folder that has a key and a state folder of its own.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rustix::fs::{Advice, fadvise};
use tempfile::TempDir;

const UNIMAC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/release/unimac");

pub struct Scratch {
    pub path: PathBuf,
    _temporary: Option<TempDir>,
}

/// What one run of a command took.
pub struct Cost {
    pub cpu_seconds: f64,
    pub peak_mib: f64,
}

impl Scratch {
    /// In `TMPDIR`, or else in `COMPARE_KEEP`, where the inputs stay for the next run.
    pub fn new() -> Result<Self> {
        let kept = std::env::var_os("COMPARE_KEEP").map(PathBuf::from);
        let temporary = kept.is_none().then(tempfile::tempdir).transpose()?;
        let path =
            kept.or(temporary.as_ref().map(|folder| folder.path().into())).context("no folder")?;
        fs::create_dir_all(&path)?;
        let scratch = Self { path, _temporary: temporary };
        scratch.shell("rm -rf state; test -e key || $U keygen key")?;
        Ok(scratch)
    }

    /// `unimac` stands for the release build.
    pub fn command(&self, line: &str) -> Command {
        let mut words =
            line.split_whitespace().map(|word| if word == "unimac" { UNIMAC } else { word });
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(&self.path).env("U", UNIMAC).env("RCLONE_CONFIG", "");
        command
            .env("UNIMAC_KEY_FILE", self.path.join("key"))
            .env("XDG_STATE_HOME", self.path.join("state"));
        command
    }

    /// Runs a program with arguments that are split at spaces. No shell's start is counted.
    pub fn run(&self, line: &str) -> Result<()> {
        output(&mut self.command(line)).map(drop)
    }

    /// Runs a script, in which `$U` is the command, and returns what it prints.
    pub fn shell(&self, script: &str) -> Result<String> {
        output(self.command("sh -ec").arg(script))
    }

    /// By GNU time, of a script that may fail.
    pub fn cost(&self, script: &str) -> Result<Cost> {
        self.shell(&format!("env time -qf '%U %S %M' -o cost {script} > /dev/null || true"))?;
        let text = fs::read_to_string(self.path.join("cost"))?;
        let figures = text.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        Ok(Cost { cpu_seconds: figures[0] + figures[1], peak_mib: figures[2] / 1024.0 })
    }

    /// How many bytes the calls of a script read, and how many they write.
    pub fn bytes_moved(&self, script: &str) -> Result<[f64; 2]> {
        let counts = self.shell(&format!("{script} > /dev/null; cat /proc/$$/io"))?;
        let count = |name| counts.lines().find_map(|line| line.strip_prefix(name)?.parse().ok());
        Ok([count("rchar: ").context("no count")?, count("wchar: ").context("no count")?])
    }

    /// Has `make` fill `name` and tags it, unless an earlier run has.
    pub fn input(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let done = self.path.join(format!("{name}.done"));
        if !done.exists() {
            self.shell(&format!("rm -rf {name} {name}.unimac"))?;
            make(&self.path.join(name))?;
            // Or the kernel writes the files back during the race.
            self.shell(&format!("$U tag {name}; sync"))?;
            fs::write(done, "")?;
        }
        Ok(())
    }

    /// 20,000 files of 0 to 8 KiB.
    pub fn small_files(&self) -> Result<()> {
        let mut rng = fastrand::Rng::with_seed(2);
        self.input("small", |path| files(path, 200, 100, |_| rng.usize(..=8 << 10)))
    }

    /// In folders of 1,000, with 100 bytes each.
    pub fn many_files(&self, count: usize) -> Result<String> {
        let name = format!("files-{count}");
        self.input(&name, |path| files(path, count / 1000, 1000, |_| 100)).map(|()| name)
    }

    /// Four files of 512 MiB.
    pub fn large_files(&self) -> Result<()> {
        self.input("films", |path| {
            fs::create_dir(path)?;
            (0..4).try_for_each(|i| random_file(&path.join(i.to_string()), 512))
        })
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

pub fn random_file(path: &Path, mib: usize) -> Result<()> {
    let (mut file, mut data) = (File::create(path)?, vec![0; 1 << 20]);
    (0..mib).try_for_each(|_| {
        fastrand::fill(&mut data);
        Ok(file.write_all(&data)?)
    })
}

/// Files of random bytes, whose sizes `size` gives by their numbers.
pub fn files(
    root: &Path,
    folders: usize,
    each: usize,
    mut size: impl FnMut(usize) -> usize,
) -> Result<()> {
    for folder in 0..folders {
        let path = root.join(format!("{folder:04}"));
        fs::create_dir_all(&path)?;
        for file in 0..each {
            let mut data = vec![0; size(folder * each + file)];
            fastrand::fill(&mut data);
            fs::write(path.join(format!("photo-{file:06}.jpg")), data)?;
        }
    }
    Ok(())
}

/// The best time of each job, which take `turns` turns. `before` runs before each, and is not timed.
pub fn best_seconds<const N: usize>(
    turns: usize,
    before: impl Fn() -> Result<()>,
    jobs: [&dyn Fn() -> Result<()>; N],
) -> Result<[f64; N]> {
    let mut best = [f64::INFINITY; N];
    for _ in 0..turns {
        for (job, best) in jobs.iter().zip(&mut best) {
            before()?;
            let start = Instant::now();
            job()?;
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    Ok(best)
}

/// Drops the files' bytes from the cache. Their names and inodes stay there.
pub fn evict_below(path: &Path) -> Result<()> {
    if path.is_dir() {
        return path.read_dir()?.try_for_each(|entry| evict_below(&entry?.path()));
    }
    Ok(fadvise(File::open(path)?, 0, None, Advice::DontNeed)?)
}

pub fn ms(seconds: f64) -> String {
    format!("{:.0}", 1e3 * seconds)
}

/// A row of a table of figures that must stay under a limit.
pub fn limited(what: &str, limit: f64, measured: f64, unit: &str) -> Vec<String> {
    let missed = if measured > limit { ", **missed**" } else { "" };
    vec![what.into(), format!("{limit}{unit}"), format!("{measured:.2}{unit}{missed}")]
}

pub const LIMITS: [&str; 3] = ["", "at most", "measured"];
