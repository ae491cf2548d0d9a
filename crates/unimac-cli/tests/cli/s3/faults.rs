//! Stores that fail, and objects that change while they are read.

use std::collections::HashMap;
use std::sync::{Mutex, Once};

use serde_json::json;

use super::{Act, Cloud, MIB, Proxy, Request};
use crate::{Runs, noise};

fn with_large_file() -> Cloud {
    let cloud = Cloud::new();
    cloud.write("tree/large", noise(17 * MIB));
    cloud.publish("--piece-size 4M");
    cloud
}

/// Meets each kind of request with a 503, a closed connection and a cut answer, and then lets it be.
pub fn flaky() -> impl Fn(&Request) -> Act + Sync {
    let seen = Mutex::new(HashMap::new());
    move |request| {
        let mut seen = seen.lock().unwrap();
        match seen.entry(request.line().to_owned()).and_modify(|count| *count += 1).or_insert(0) {
            0 => Act::refuse(503, "SlowDown"),
            1 => Act::HangUp,
            2 if request.is("GET", "") => Act::Cut(3),
            _ => Act::Pass,
        }
    }
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn refusals_and_dropped_connections_are_waited_out() {
    let cloud = with_large_file();
    let (run, requests) = cloud.through("verify @/tree", flaky());
    run.is(0);
    let offsets =
        requests.iter().filter(|request| request.is("GET", "/tree/b")).map(Request::offset);
    assert_eq!(Vec::from_iter(offsets), [0, 0, 0, 3]);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_download_goes_on_as_long_as_it_gets_anywhere() {
    let cloud = with_large_file();
    let (run, requests) = Proxy::with(
        |_| Act::Cut(MIB),
        |endpoint| cloud.command_at(endpoint, "verify @/tree").env("AWS_MAX_ATTEMPTS", "1").run(),
    );
    run.is(0);
    assert!(requests.iter().filter(|request| request.is("GET", "/large")).count() >= 17);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn what_cannot_be_had_is_unreadable_with_the_reason() {
    let cloud = with_large_file();
    let act = |request: &Request| match request.offset() {
        _ if request.is("GET", "/tree/a") => Act::refuse(403, "InvalidObjectState"),
        _ if request.is("GET", "/tree/b") => Act::refuse(503, "SlowDown"),
        // The store has lost this byte.
        start @ ..=LOST if request.is("GET", "/large") => Act::Cut(LOST - start),
        _ => Act::Pass,
    };
    const LOST: usize = 9 * MIB;
    let (run, _) = Proxy::with(act, |endpoint| {
        cloud.command_at(endpoint, "verify @/tree --json").env("AWS_MAX_ATTEMPTS", "2").run()
    });
    let run = run.is(2).says("it is in cold storage; restore it first").says("answers SlowDown");
    let report = run.says("the store's answer broke off").json();
    assert_eq!([&report["unreadable"], &report["changed"], &report["unchanged"]], [3, 0, 3]);
    assert_eq!(report["findings"][2]["ranges"], json!([[8 * MIB, 12 * MIB]]));
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn an_object_that_is_replaced_in_mid_read_is_never_a_mixture() {
    let cloud = Cloud::new();
    let old = noise(17 * MIB);
    let new = Vec::from_iter(old.iter().map(|byte| !byte));
    cloud.write("new", &new);
    // Between two spans, and in the middle of one.
    for (key, cut) in [("between", 8 * MIB), ("within", MIB)] {
        cloud.put(key, &old);
        let replacing = Once::new();
        let (run, _) = cloud.through(&format!("tag @/{key} --threads 1"), |request| {
            let is_object = request.is("GET", key) && request.header("if-match").is_some();
            if is_object && request.offset() > 0 {
                replacing.call_once(|| cloud.put(key, &new));
            }
            if is_object && !replacing.is_completed() { Act::Cut(cut) } else { Act::Pass }
        });
        run.is(0);
        assert!(replacing.is_completed());
        cloud.run(&format!("verify new -m @/{key}.unimac")).is(0);
    }
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn an_object_that_goes_after_it_was_listed_is_a_finding() {
    let cloud = Cloud::new();
    cloud.publish("");
    let (run, _) = cloud.through("verify @/tree", |request| {
        if request.is("GET", "/tree/b") {
            cloud.rclone("deletefile @/tree/b");
        }
        Act::Pass
    });
    run.is(2).says("b  (it changed while it was read").says("1 unreadable");
}
