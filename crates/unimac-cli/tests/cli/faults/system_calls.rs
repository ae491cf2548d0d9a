//! A kill or an error at each system call in turn, placed by strace.

use std::collections::HashMap;

use super::Stage;
use crate::{MANIFEST, Run, noise};

const UPDATE: &str = "tag tree --update --label new --threads 1";

fn traced(stage: &Stage, options: &str, arguments: &str) -> Run {
    // With no state folder, so that each run makes the same calls.
    stage.shell(&format!(
        "XDG_STATE_HOME=/dev/null/none exec strace -qq -o trace {options} $U {arguments}"
    ))
}

/// The calls of the main thread, which alone writes, from the opening of the key on. Each comes with
/// its number among the calls of that name, and with whether the new manifest was in place before it.
fn calls_of_an_update(stage: &Stage) -> Vec<(String, usize, bool)> {
    stage.reset();
    traced(stage, "", UPDATE).is(0);
    stage.reset();
    let mut is_replaced = false;
    let (trace, mut counts, mut calls) = (stage.read("trace"), HashMap::new(), Vec::new());
    for (name, rest) in trace.lines().filter_map(|line| line.split_once('(')) {
        let count = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
        // How often threads wait for each other differs from run to run.
        if (!calls.is_empty() || rest.contains("\"key\""))
            && !["futex", "mmap", "munmap", "mprotect", "brk", "madvise"].contains(&name)
        {
            calls.push((name.to_owned(), *count, is_replaced));
        }
        is_replaced |= name.starts_with("rename") && rest.contains("\"MANIFEST.unimac\"");
    }
    assert!(is_replaced && calls.iter().any(|(name, ..)| name == "fsync"), "{trace}");
    calls
}

#[test]
#[ignore = "needs strace"]
fn killed_at_every_call_that_can_change_a_disk() {
    let stage = Stage::new();
    let mut calls = calls_of_an_update(&stage);
    // A kill at any other call leaves what the kill at the next of these does.
    let changing = ["write", "fsync", "fchmod", "mkdir", "link", "rename", "unlink", "exit"];
    calls.retain(|(name, ..)| changing.iter().any(|prefix| name.starts_with(prefix)));
    for (name, nth, is_replaced) in &calls {
        let run = traced(&stage, &format!("-e inject={name}:signal=KILL:when={nth}"), UPDATE);
        assert_eq!(run.status, None, "{name} {nth}");
        assert_eq!(stage.was_replaced_by_killed_run(), *is_replaced, "{name} {nth}");
    }
    println!("killed at {} calls", calls.len());
}

#[test]
#[ignore = "needs strace"]
fn an_error_from_every_call_on_a_file() {
    let stage = Stage::new();
    let on_files = [
        "open", "read", "write", "stat", "fstat", "newfstat", "getdents", "getcwd", "fsync",
        "fchmod", "flock", "link", "rename", "close",
    ];
    let mut calls = calls_of_an_update(&stage);
    calls.retain(|(name, ..)| on_files.iter().any(|prefix| name.starts_with(prefix)));
    for (name, nth, _) in &calls {
        let run = traced(&stage, &format!("-e inject={name}:error=EIO:when={nth}"), UPDATE);
        println!("{name} {nth}: {:?}", run.status);
        assert!(stage.read("trace").contains("(INJECTED)"));
        // An error that costs only a record draws a warning, and the run goes on.
        if !stage.was_replaced_by_killed_run() || run.status != Some(0) {
            run.is(2).says("Input/output error");
        } else if name == "fsync" {
            run.says("Input/output error");
        }
    }
    println!("failed {} calls", calls.len());
}

#[test]
#[ignore = "needs strace"]
fn reads_that_fail_end_early_or_are_interrupted() {
    let stage = Stage::new();
    stage.write("tree/b", noise(1_200_000));
    let run = |path: &str, fault: &str, arguments: &str| {
        let path = stage.path(path).canonicalize().unwrap();
        let run = traced(&stage, &format!("-f -P {} -e inject={fault}", path.display()), arguments);
        assert!(stage.read("trace").contains("(INJECTED)"), "{fault} {arguments}: {run:#?}");
        run
    };
    for (name, fault, why) in [
        ("b", "pread64:error=EIO:when=1", "Input/output error"),
        ("b", "pread64:error=EIO:when=3", "Input/output error"),
        ("b", "pread64:retval=0:when=2+", "it changed while it was read"),
        ("sub.txt", "pread64:error=EIO", "Input/output error"),
        ("sub.txt", "pread64:retval=1", "it changed while it was read"),
        ("sub", "getdents64:error=EIO:when=1", "Input/output error"),
        ("sub", "getdents64:error=EIO:when=2", "Input/output error"),
    ] {
        let (path, line) = (format!("tree/{name}"), format!("unreadable  {name}  ({why})"));
        for threads in [1, 3] {
            run(&path, fault, &format!("tag tree --update --threads {threads}")).is(2).says(&line);
            stage.is_old();
        }
        if name != "b" {
            run(&path, fault, &format!("verify tree --only {name}")).is(2).says(&line);
        }
    }
    for nth in 1..=8 {
        let fault = format!("read:error=EIO:when={nth}");
        run(MANIFEST, &fault, "tag tree --force").is(2).says("Input/output error");
        stage.is_old();
    }
    run("tree/b", "pread64:error=EINTR:when=2+2", UPDATE).is(0);
    assert!(stage.was_replaced());
    run("tree/b", "pread64:error=EIO:when=1", "verify tree").is(2).says("INCOMPLETE");
}

#[test]
#[ignore = "needs strace"]
fn a_folder_that_cannot_be_described_hides_the_part_below_it() {
    let stage = Stage::new();
    stage.run("tag tree --update --modes").is(0);
    traced(&stage, "-f -P sub -e inject=newfstatat:error=EIO", "verify tree --only sub/twin1")
        .is(2)
        .finds(&["unreadable sub (Input/output error)"]);
}

#[test]
#[ignore = "needs strace"]
fn a_system_without_openat2_links_or_locks_still_tags() {
    let stage = Stage::new();
    traced(&stage, "-f -e inject=openat2,linkat,flock:error=ENOSYS", UPDATE).is(0);
    assert!(stage.read("trace").contains("(INJECTED)") && stage.was_replaced());
}
