//! Ctrl-C, SIGTERM and kills in the middle of a long run.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::num::NonZero;
use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use unimac_files::{ErrorKind, MasterKey, Observer, Report, VerifyOptions};

use crate::manifests::resealed;
use crate::{MANIFEST, Scene};

fn start(scene: &Scene, arguments: &str) -> Child {
    let mut command = scene.command(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

/// A changed file, and after it one that takes minutes on any CPU: format 1 must hash all of a hole.
fn with_a_long_read() -> Scene {
    let scene = Scene::new();
    scene.tag_in_format_1("tree", MANIFEST);
    scene
        .write(MANIFEST, resealed(&scene.read(MANIFEST).replace("file 0 ", "file 8796093022208 ")));
    File::create(scene.path("tree/sub.txt")).unwrap().set_len(1 << 43).unwrap();
    scene.write("tree/b", "BRAVO");
    scene
}

/// Signals the run once it has printed `cue`. Returns its status and all its output.
fn interrupt(mut child: Child, cue: &str, signal: Signal) -> (Option<i32>, String) {
    let (mut output, mut text) = (BufReader::new(child.stdout.take().unwrap()), Vec::new());
    while !String::from_utf8_lossy(&text).contains(cue) {
        let available = output.fill_buf().unwrap().len();
        assert!(available > 0, "it has ended");
        text.extend(output.buffer());
        output.consume(available);
    }
    kill_process(Pid::from_child(&child), signal).unwrap();
    output.read_to_end(&mut text).unwrap();
    (child.wait().unwrap().code(), String::from_utf8(text).unwrap())
}

#[test]
fn a_finding_is_printed_at_once_and_a_signal_closes_the_output() {
    let scene = with_a_long_read();
    let (status, text) = interrupt(start(&scene, "verify tree"), "changed     b", Signal::INT);
    assert!(text.contains("INTERRUPTED: "), "{text}");
    // The difference outranks the trouble.
    assert_eq!(status, Some(1));

    let old = scene.read(MANIFEST);
    let (status, text) =
        interrupt(start(&scene, "tag tree --update --json"), "\"b\"", Signal::TERM);
    let report: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!((status, &report["status"]), (Some(2), &2.into()));
    assert_eq!((report["error"].as_str(), scene.read(MANIFEST)), (Some("interrupted"), old));
}

#[test]
fn a_run_stops_within_a_few_megabytes_and_gives_its_counts() {
    /// Cancels the run once it is inside the hole.
    #[derive(Default)]
    struct Impatient(AtomicU64, Mutex<Option<Report>>);

    impl Observer for Impatient {
        fn progress(&self, bytes: u64) {
            self.0.fetch_add(bytes, Relaxed);
        }

        fn is_cancelled(&self) -> bool {
            self.0.load(Relaxed) > 1 << 20
        }

        fn stopped(&self, so_far: &Report) {
            *self.1.lock().unwrap() = Some(so_far.clone());
        }
    }

    let (scene, observer) = (with_a_long_read(), Impatient::default());
    let (key, mut options) =
        (MasterKey::read(&scene.path("key")).unwrap(), VerifyOptions::default());
    options.threads = NonZero::new(1);
    let ending = unimac_files::verify(&scene.path("tree").into(), &key, &options, &observer);
    assert_eq!(ending.unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(observer.0.into_inner() < 10 << 20);
    assert!(observer.1.into_inner().unwrap().is_some());
}

#[test]
fn a_run_that_waits_for_a_pipe_still_ends() {
    let scene = Scene::new();
    scene.run("tag tree/a").is(0);
    let child = start(&scene, "verify - -m tree/a.unimac");
    let (status, text) = interrupt(child, "tagged", Signal::TERM);
    assert!(status == Some(2) && text.contains("INTERRUPTED"), "{text}");
}

#[test]
fn scrubs_that_are_killed_still_come_to_every_piece() {
    let (scene, mut rng) = (Scene::new(), fastrand::Rng::with_seed(8));
    let names = Vec::from_iter((0..12).map(|i| format!("many/{i:02}")));
    names.iter().for_each(|name| scene.write(format!("tree/{name}"), crate::noise(200_000)));
    scene.run("tag tree --piece-size 64K").is(0);
    // One rotten piece in each file shows, by its offset, where the scrubs have been.
    let rotten = Vec::from_iter(names.iter().map(|name| (name, rng.u64(..4) << 16)));
    rotten.iter().for_each(|(name, offset)| scene.rot(&format!("tree/{name}"), *offset));
    for turn in 0..4 {
        let mut child = start(&scene, "scrub tree --rate 2M");
        std::thread::sleep(Duration::from_millis(rng.u64(100..400)));
        child.kill().and_then(|()| child.wait()).unwrap();
        scene.write(format!("tree/many/{:02}-new", rng.u8(..12)), "new");
        _ = std::fs::remove_file(
            scene.path(format!("tree/{}", ["a", "b", "sub.txt", "link"][turn])),
        );
        scene.run("accept tree --missing").is(0);
    }
    let report = scene.run("scrub tree --json").is(1).json();
    let found = report["findings"].as_array().unwrap().iter();
    let found = found
        .map(|f| (f["path"].as_str().unwrap().to_owned(), f["ranges"][0][0].as_u64().unwrap()));
    let mut found = Vec::from_iter(found);
    found.sort();
    assert_eq!(
        found,
        Vec::from_iter(rotten.into_iter().map(|(name, offset)| (name.clone(), offset)))
    );
    assert_eq!(report["round_complete"], true);
}
