//! The commands that read a bucket, on what rclone has put there.

use serde_json::json;

use super::{Act, Cloud, MIB};
use crate::{PIECE, noise};

/// Keys sort `a b`, `a.txt`, `a/b`, `a0`, and paths `a/b`, `a b`, `a.txt`, `a0`.
pub const ODD_NAMES: [&str; 14] = [
    "odd/a/b",
    "odd/a b",
    "odd/a.txt",
    "odd/a0",
    "odd/100%",
    "odd/%41%2F",
    "odd/#1?x=y&z",
    "odd/1+1 = 2/ spaced ",
    "odd/<&amp;>\"'",
    "odd/[*]{~}^`|",
    "odd/back\\slash",
    "odd/caf\u{e9}",
    "odd/cafe\u{301}",
    "odd/写真 🙂/...",
];

#[test]
#[ignore = "needs MinIO and rclone"]
fn rclones_copy_verifies_and_its_changes_are_found() {
    let cloud = Cloud::new();
    ODD_NAMES.iter().for_each(|name| cloud.write(format!("tree/{name}"), name));
    let mut large = noise(17 * MIB);
    cloud.write("tree/large", &large);
    cloud.publish("--piece-size 1M");
    // Five folders and the link.
    cloud.run("verify @/tree/").is(0).says("OK, 17.00 MiB").says("not kept here: 6 paths");
    assert_eq!(cloud.run("verify @/tree --json").is(0).json()["not_kept"], 6);

    large[9 * MIB] ^= 1;
    cloud.put("tree/large", large);
    cloud.put("tree/odd/a/c", "new");
    cloud.rclone("deletefile @/tree/odd/a.txt");
    let findings = cloud.run("verify @/tree --json").is(1).json()["findings"].clone();
    let gist = |i: usize| ["problem", "path", "cause", "ranges"].map(|m| findings[i][m].clone());
    assert_eq!(
        json!([gist(0), gist(1), gist(2), findings[3]]),
        json!([
            ["changed", "large", null, [[9 * MIB, 10 * MIB]]],
            ["added", "odd/a/c", null, null],
            ["missing", "odd/a.txt", null, null],
            null
        ])
    );
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_listing_goes_on_past_a_thousand_keys() {
    let cloud = Cloud::new();
    (0..1010).for_each(|i| cloud.write(format!("tree/{i:04}"), format!("{i}")));
    cloud.publish("");
    cloud.rclone("deletefile @/tree/1005");
    let run = cloud.run("verify @/tree").is(1).finds(&["missing 1005"]);
    run.says("FAILED: 1014 unchanged");
    // A page that cannot be had is no reason to call its files missing.
    let (run, _) =
        cloud.through("status @/tree", |request| match request.is("GET", "continuation") {
            true => Act::refuse(403, "AccessDenied"),
            false => Act::Pass,
        });
    run.is(2).says("AccessDenied").finds(&[]);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_bucket_a_prefix_and_an_object_can_be_tagged() {
    let cloud = Cloud::new();
    cloud.run("tag @/empty").is(0).says("0 paths");
    cloud.put("one", noise(PIECE));
    cloud.put("one.more", "");
    cloud.run("tag @/one").is(0).says("one.unimac");
    cloud.run("verify @/one").is(0);
    cloud.run("tag @").is(0);
    cloud.run("verify @").is(0);
    // What was sealed in the bucket holds for a download.
    cloud.rclone("copy @ fetched");
    cloud.run("verify fetched").is(0);
    cloud.run("verify fetched/one -m @/one.unimac").is(0);
    cloud.run("verify @/one -m fetched/one.unimac").is(0);
    cloud.put("one", noise(PIECE + 1));
    cloud.run("verify @/one").is(1).says("changed");
    cloud.run("tag @/one -m @/one").is(2).says("that file is the data");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn status_reads_nothing_and_accept_only_what_is_new() {
    let cloud = Cloud::new();
    cloud.publish("");
    cloud.run("status @/tree").is(0);
    cloud.put("tree/new/file", "new");
    let fetched = |arguments, status| {
        let (run, requests) = cloud.through(arguments, |_| Act::Pass);
        run.is(status).says("new/file");
        let objects = requests
            .into_iter()
            .filter(|request| request.is("GET", "/tree/") && !request.is("GET", "/.unimac/"));
        Vec::from_iter(objects.map(|get| get.base_name().to_owned()))
    };
    assert_eq!(fetched("status @/tree", 1), ["MANIFEST.unimac"]);
    assert_eq!(fetched("accept @/tree", 0), ["MANIFEST.unimac", "file"]);
    cloud.run("verify @/tree").is(0);
    // The link, which the bucket cannot keep, is still sealed.
    cloud.write("tree/new/file", "new");
    cloud.run("verify tree -m @/tree/MANIFEST.unimac").is(0);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_scrub_fetches_only_its_pieces() {
    let cloud = Cloud::new();
    cloud.shell("rm -r tree").is(0);
    cloud.write("tree/large", noise(100 * PIECE));
    cloud.publish("--piece-size 64K");
    let fetched = |flags| {
        let (run, requests) = cloud.through(&format!("scrub @/tree --json {flags}"), |_| Act::Pass);
        let gets = requests.iter().filter(|request| request.is("GET", "/large"));
        let len = |range: &str| range.split('-').nth(1).unwrap().parse::<usize>().unwrap() + 1;
        let bytes: usize = gets.map(|get| len(get.header("range").unwrap()) - get.offset()).sum();
        let report = run.is(0).json();
        assert_eq!(report["read"], bytes);
        (bytes / PIECE, report["round_complete"] == true)
    };
    assert_eq!(fetched("--sample 5").0, 5);
    assert_eq!(fetched("--bytes 4MiB"), (64, false));
    assert_eq!(fetched("--bytes 4MiB"), (36, true));
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn folder_markers_are_no_files() {
    let cloud = Cloud::new();
    std::fs::create_dir(cloud.path("tree/empty")).unwrap();
    cloud.run("tag tree").is(0);
    cloud.rclone("copy tree @/tree --skip-links --create-empty-src-dirs --s3-directory-markers");
    cloud.run("verify @/tree").is(0).says("not kept here: 3 paths");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_key_that_is_no_path_is_a_finding_and_hides_no_other() {
    let cloud = Cloud::new();
    cloud.publish("");
    for key in ["tree/b", "tree/t_b", "tree/sub/xx/a", "tree/sup"] {
        cloud.put(key, "other");
    }
    // MinIO cannot hold all of these, as S3 can.
    for (from, to, finding) in [
        ("tree/t_b<", "tree/t\tb<", "t%09b  (unimac cannot use a key with a control character"),
        ("sub/xx/<", "sub/../<", "sub/(..)  (a key with . or .. as a part is no path"),
        ("tree/sup<", "tree/sub<", "sub (object)  (an object has the same name as a folder"),
    ] {
        let (run, _) =
            cloud.through("verify @/tree", |request| match request.is("GET", "list-type") {
                true => Act::Rewrite(from, to),
                false => Act::Pass,
            });
        run.is(1).says(finding).says("4 unchanged, 1 changed, 0 missing").says("1 unreadable");
    }
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn metadata_need_not_be_ascii() {
    let cloud = Cloud::new();
    cloud.publish("");
    let (run, _) = cloud.through("verify @/tree", |request| match request.is("GET", "/tree/a") {
        true => Act::Rewrite("Content-Type: ", "Content-Disposition: café\r\nContent-Type: "),
        false => Act::Pass,
    });
    run.is(0);
}
