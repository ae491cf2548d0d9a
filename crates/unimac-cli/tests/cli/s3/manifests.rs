//! Writing a manifest to a bucket.

use std::sync::Once;

use super::{Act, Cloud, MIB, Request};

/// The request that puts the manifest `m` in its place, in one go or after its parts.
fn commits(request: &Request) -> bool {
    request.is("PUT", "/m") && !request.is("PUT", "?") || request.is("POST", "/m?uploadId")
}

/// Gives the tree a manifest of more than 8 MiB, which is sent in parts, if pieces have 64 KiB.
fn grow(cloud: &Cloud) {
    let hole = std::fs::File::create(cloud.path("tree/hole")).unwrap();
    hole.set_len(17 << 30).unwrap();
}

/// Another run writes the manifest in the last instant before ours would.
fn is_overtaken(cloud: &Cloud, ours: &str, theirs: &str) -> Vec<Request> {
    let (run, requests) = cloud.through(&format!("{ours} -m @/m --label ours"), |request| {
        if commits(request) {
            cloud.run(&format!("{theirs} -m @/m --label theirs")).is(0);
        }
        Act::Pass
    });
    run.is(2).says("another run has just written it");
    assert!(cloud.get("m").contains("theirs") && !cloud.has_unfinished_uploads());
    requests
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn of_two_writers_the_second_is_refused() {
    let cloud = Cloud::new();
    is_overtaken(&cloud, "tag tree", "tag tree");
    cloud.write("tree/new", "");
    is_overtaken(&cloud, "tag tree --add", "tag tree --add");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_large_manifest_goes_in_parts_and_as_safely() {
    let cloud = Cloud::new();
    grow(&cloud);
    let requests = is_overtaken(&cloud, "tag tree --piece-size 64K", "tag tree/sub");
    assert!(requests.iter().any(|request| request.is("PUT", "partNumber=2")));
    cloud.run("tag tree --piece-size 64K -m @/large").is(0);
    assert!(cloud.get("large").len() > 8 * MIB);
    cloud.run("status tree -m @/large").is(0);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_manifest_whose_upload_is_voided_is_sent_anew() {
    let (cloud, first) = (Cloud::new(), Once::new());
    grow(&cloud);
    let (run, requests) = cloud.through("tag tree --piece-size 64K -m @/m", |request| {
        let mut act = Act::Pass;
        if commits(request) {
            first.call_once(|| act = Act::refuse(409, "ConditionalRequestConflict"));
        }
        act
    });
    run.is(0);
    let uploads = Vec::from_iter(requests.iter().filter(|it| commits(it)).map(Request::line));
    assert!(uploads.len() == 2 && uploads[0] != uploads[1], "{uploads:?}");
    cloud.run("status tree -m @/m").is(0);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_store_that_takes_only_bare_etags_still_refuses_the_second_writer() {
    let cloud = Cloud::new();
    cloud.run("tag tree -m @/m").is(0);
    let is_quoted = |request: &Request| request.header("if-match").is_some_and(|v| v.contains('"'));
    let ceph = |request: &Request| match commits(request) && is_quoted(request) {
        true => Act::refuse(412, "PreconditionFailed"),
        false => Act::Pass,
    };
    cloud.write("tree/new", "");
    let (run, requests) = cloud.through("accept tree -m @/m", ceph);
    run.is(0);
    assert!(requests.iter().filter(|it| commits(it)).all(|it| it.header("if-match").is_some()));
    cloud.write("tree/newer", "");
    let (run, _) = cloud.through("accept tree -m @/m", |request| {
        if commits(request) && !is_quoted(request) {
            cloud.put("m", "theirs");
        }
        ceph(request)
    });
    run.is(2).says("another run has just written it");
    assert_eq!(cloud.get("m"), "theirs");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_write_whose_answer_is_lost_has_not_been_overtaken() {
    let (cloud, first) = (Cloud::new(), Once::new());
    let (run, requests) = cloud.through("tag tree -m @/m", |request| {
        let mut act = Act::Pass;
        if commits(request) {
            first.call_once(|| act = Act::LoseAnswer);
        }
        act
    });
    run.is(0);
    assert_eq!(requests.iter().filter(|request| commits(request)).count(), 2);
    cloud.run("verify tree -m @/m").is(0);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_store_without_conditions_is_looked_at_first() {
    let cloud = Cloud::new();
    let plain = |request: &Request| match request.header("if-none-match") {
        Some(_) => Act::refuse(501, "NotImplemented"),
        None => Act::Pass,
    };
    cloud.through("tag tree -m @/m", plain).0.is(0);
    cloud.run("verify tree -m @/m").is(0);
    let (run, _) = cloud.through("tag tree -m @/other", |request| {
        if request.is("POST", "?uploads") {
            cloud.put("other", "theirs");
        }
        plain(request)
    });
    run.is(2).says("another run has just written it");
    assert_eq!(cloud.get("other"), "theirs");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_bucket_that_cannot_be_written_is_refused_before_it_is_read() {
    let cloud = Cloud::new();
    cloud.put("tree/a", "alpha");
    let (run, requests) = cloud.through("tag @/tree", |request| match request.is("POST", "") {
        true => Act::refuse(403, "AccessDenied"),
        false => Act::Pass,
    });
    run.is(2).says("cannot write the manifest").says("AccessDenied");
    assert!(!requests.iter().any(|request| request.is("GET", "/tree/a")));
    cloud.run("tag tree -m @/tree/a --force").is(2).says("not a manifest");
    assert_eq!(cloud.keys(), ["tree/a"]);
}
