//! What stores do differently, imitated as their makers document it, and what is kept with an object.

use std::sync::OnceLock;
use std::time::Instant;

use super::copies::with_large_file;
use super::setup::mock;
use super::{Act, Cloud, Proxy, Request, aimed};
use crate::{Runs, Scene};

#[test]
fn a_virtual_host_has_the_name_of_the_bucket() {
    let scene = Scene::new();
    let (run, requests) = Proxy::with(mock, |proxy| {
        let mut command = aimed(scene.command("verify s3://two/x"), proxy);
        command.env("HTTP_PROXY", proxy).env("AWS_ENDPOINT_URL", "http://localhost");
        command.env("AWS_VIRTUAL_HOSTED_STYLE_REQUEST", "true").run()
    });
    run.is(2).says("no manifest");
    assert!(requests.iter().any(|it| it.is("GET", "http://two.localhost/x/MANIFEST.unimac")));
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn every_upload_has_the_one_checksum_that_object_lock_needs() {
    let cloud = with_large_file();
    let locked = |request: &Request| {
        let checksums = ["content-md5", "x-amz-checksum-sha256"].map(|name| request.header(name));
        match request.is("PUT", "") && checksums.iter().flatten().count() != 1 {
            true => Act::refuse(400, "InvalidRequest"),
            false => Act::Pass,
        }
    };
    for (prefix, algorithm) in [("usual", ""), ("chosen", "sha256")] {
        let (run, _) = Proxy::with(locked, |endpoint| {
            let mut command = cloud.command_at(endpoint, &format!("copy tree @/{prefix}"));
            command.env("AWS_CHECKSUM_ALGORITHM", algorithm).run()
        });
        run.is(0);
    }
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_store_that_is_busy_for_ten_seconds_is_waited_for() {
    let (cloud, first) = (Cloud::new(), OnceLock::new());
    cloud.publish("");
    let (run, _) = cloud.through("verify @/tree", |_| {
        match first.get_or_init(Instant::now).elapsed().as_secs() {
            ..10 => Act::refuse(503, "SlowDown"),
            _ => Act::Pass,
        }
    });
    run.is(0);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_voided_upload_is_not_completed_again() {
    let cloud = with_large_file();
    let completes = |request: &Request| request.is("POST", "/large?uploadId");
    let (run, requests) = cloud.through("copy tree @", |request| match completes(request) {
        true => Act::refuse(409, "ConditionalRequestConflict"),
        false => Act::Pass,
    });
    run.is(2).says("run again to send it anew");
    assert_eq!(requests.iter().filter(|request| completes(request)).count(), 1);
    cloud.run("copy tree @").is(0).says("1 copied");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_name_that_xml_cannot_hold_is_listed() {
    let cloud = Cloud::new();
    cloud.write("tree/\u{ffff} +/\u{fffe}%20", "odd");
    cloud.run("tag tree").is(0);
    cloud.run("copy tree @").is(0);
    cloud.run("verify @").is(0).says("6 unchanged");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn an_object_that_google_would_unpack_is_read_as_it_is_stored() {
    const STORED: &str = "x-goog-stored-content-encoding: gzip\r\n";
    const AS_STORED: &str = "x-goog-stored-content-encoding: gzip\r\ncontent-encoding: gzip\r\n";
    let cloud = Cloud::new();
    cloud.publish("");
    let (run, requests) =
        cloud.through("verify @/tree", |request| match request.header("accept-encoding") {
            _ if !request.is("GET", "/tree/a") => Act::Pass,
            Some("gzip") => Act::Serve(AS_STORED, "alpha".into()),
            _ => Act::Serve(STORED, "what that unpacks to".into()),
        });
    run.is(0);
    let accepting =
        Vec::from_iter(requests.iter().filter(|it| it.header("accept-encoding").is_some()));
    assert_eq!(accepting.len(), 1);
    assert!(!accepting[0].header("authorization").unwrap().contains("accept-encoding"));
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn only_data_gets_the_storage_class_and_cold_data_is_not_read_back() {
    let cloud = with_large_file();
    let (run, requests) =
        cloud.through("copy tree @/warm --storage-class reduced_redundancy", |_| Act::Pass);
    run.is(0).says("copied and read back");
    for request in
        requests.iter().filter(|request| request.header("x-amz-meta-unimac-upload").is_some())
    {
        let is_data = !request.line().contains(".unimac");
        assert_eq!(request.header("x-amz-storage-class"), is_data.then_some("REDUCED_REDUNDANCY"));
    }
    assert_eq!(requests.iter().filter_map(|it| it.header("x-amz-storage-class")).count(), 6);

    // MinIO has no cold classes, so the object is there already, and its upload is only answered.
    cloud.write("one/file", "frozen");
    cloud.run("tag one").is(0);
    let (run, _) = cloud.through("copy one @/cold --storage-class DEEP_ARCHIVE", |request| {
        if request.is("PUT", "/cold/file") {
            cloud.put("cold/file", "frozen");
            Act::Serve("etag: \"e\"\r\n", String::new())
        } else if request.is("GET", "/cold/file") {
            Act::refuse(403, "InvalidObjectState")
        } else {
            Act::Pass
        }
    });
    run.is(0).says("1 copied to cold storage and not read back");
    cloud.run("copy tree local --storage-class GLACIER").is(2).says("in a bucket");
    cloud.run("copy tree @ --storage-class é").is(2).says("a name like STANDARD_IA");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn times_and_modes_pass_between_us_and_rclone() {
    let cloud = with_large_file();
    cloud
        .shell("cd tree && chmod 751 a large sub.txt && touch -d @1234567890.012345678 a large")
        .is(0);
    cloud.shell("rm tree/MANIFEST.unimac && $U tag tree --force").is(0);
    let shown = |folder| {
        cloud.shell(&format!("cd {folder} && stat -c '%a %y' a b large sub.txt")).is(0).out
    };
    cloud.run("copy tree @/ours").is(0);
    cloud.rclone("copy --metadata @/ours by-rclone");
    cloud.rclone("copy --metadata --skip-links tree @/theirs");
    cloud.run("copy @/theirs by-us").is(0);
    cloud.shell("rm by-us/a").is(0);
    cloud.run("repair by-us --from @/ours").is(0);
    assert_eq!(["by-rclone", "by-us"].map(shown), [shown("tree"), shown("tree")]);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_bucket_passes_the_suite_of_every_store() {
    const NAME: &str = "s3::stores::a_bucket_passes_the_suite_of_every_store";
    // A store's settings are in the environment, so the suite runs in a process of its own.
    if std::env::var_os("UNIMAC_IN_SUITE").is_some() {
        let unimac_files::Place::Remote(bucket) = unimac_s3::place("s3://suite/tree") else {
            panic!("it is no bucket");
        };
        return unimac_files::internal::check_remote(&bucket);
    }
    let mut own =
        super::with_bucket(std::process::Command::new(std::env::current_exe().unwrap()), "suite");
    own.args(["--ignored", "--exact", NAME]).env("UNIMAC_IN_SUITE", "1");
    crate::Runs::run(&mut own).is(0).says("1 passed");
}
