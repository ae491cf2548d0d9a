//! `copy`, `repair` and `diff`, to and from a bucket.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::sync::Once;

use super::faults::flaky;
use super::reading::ODD_NAMES;
use super::{Act, Cloud, MIB};
use crate::{MANIFEST, PIECE, noise};

/// With a file that is sent in three parts.
pub fn with_large_file() -> Cloud {
    let cloud = Cloud::new();
    cloud.write("tree/large", noise(17 * MIB));
    cloud.run("tag tree --piece-size 64K").is(0);
    cloud
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn our_copy_is_read_by_rclone() {
    let cloud = with_large_file();
    ODD_NAMES.iter().for_each(|name| cloud.write(format!("tree/{name}"), name));
    cloud.write("tree/one part", noise(8 * MIB));
    let holes = std::fs::File::create(cloud.path("tree/holes")).unwrap();
    holes.write_all_at(b"between", 5 << 20).and_then(|()| holes.set_len(16 << 20)).unwrap();
    cloud.run("accept tree").is(0);
    cloud.run("copy tree @/tree").is(0).says("6 paths not kept here");
    // This compares the names, and every byte.
    cloud.rclone("check --download --skip-links --exclude .unimac/** tree @/tree");
    assert!(!cloud.has_unfinished_uploads());
    cloud.run("diff tree @/tree").is(0);

    // From bucket to bucket, and to a disk, where the folders and the link are back.
    cloud.run("copy @/tree @/second back").is(0);
    cloud.run("verify @/second").is(0);
    cloud.shell("diff --recursive --no-dereference -x .unimac tree back").is(0);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_second_copy_sends_only_what_is_new_and_deletes_only_on_request() {
    let cloud = Cloud::new();
    cloud.run("tag tree").is(0);
    cloud.run("copy tree @").is(0);
    cloud.put("foreign", "not ours");
    cloud.shell("rm -r tree/sub && echo new > tree/c").is(0);
    cloud.run("accept tree --missing").is(0);
    cloud.run("diff tree @").is(1).says("sub/twin1");

    let (run, requests) = cloud.through("copy tree @", |_| Act::Pass);
    run.is(0);
    let puts =
        requests.iter().filter(|request| request.is("PUT", "") && !request.is("PUT", "/.unimac/"));
    assert_eq!(Vec::from_iter(puts.map(|put| put.base_name())), ["c", "MANIFEST.unimac"]);
    assert!(cloud.keys().contains(&"sub/twin1".into()));
    cloud.run("copy tree @ --delete").is(0);
    assert_eq!(cloud.keys(), ["MANIFEST.unimac", "a", "b", "c", "foreign", "sub.txt"]);
    assert_eq!(cloud.get("MANIFEST.unimac"), cloud.read(MANIFEST));
    cloud.run("restore @ --at 1 --only sub --to found").is(0);
    assert_eq!(cloud.read("found/sub/twin2"), "same");
    cloud.run("prune @ --older-than 0s").is(0).says("in 2 files");
    assert_eq!(cloud.rclone("lsf --recursive @/.unimac/old").out, "");
    cloud.run("verify @").is(1).finds(&["added foreign"]);
    cloud.run("copy @ @/inner").is(2).says("one inside the other");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_copy_waits_out_refusals_and_lost_answers() {
    let (cloud, flaky, first) = (with_large_file(), flaky(), Once::new());
    let (run, _) = cloud.through("copy tree @", |request| {
        let mut act = flaky(request);
        if matches!(act, Act::Pass) && request.is("POST", "/large?uploadId") {
            first.call_once(|| act = Act::LoseAnswer);
        }
        act
    });
    run.is(0);
    assert!(first.is_completed());
    cloud.rclone("check --download --skip-links --exclude .unimac/** tree @");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_failed_upload_leaves_nothing_and_is_not_claimed() {
    let cloud = with_large_file();
    let (run, _) =
        cloud.through("copy tree @", |request| match request.is("PUT", "partNumber=2") {
            true => Act::refuse(403, "QuotaExceeded"),
            false => Act::Pass,
        });
    run.is(2).says("QuotaExceeded");
    // And so for a file that turns out to be damaged at its very end.
    cloud.rot("tree/large", 17 * MIB as u64 - 1);
    cloud.run("copy tree @").is(1).says("DAMAGED");
    assert!(!cloud.keys().contains(&"large".into()) && !cloud.has_unfinished_uploads());
    cloud.run("verify @").is(1).finds(&[]).says("lacks 1 path");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_store_that_corrupts_is_caught_by_the_read_back() {
    let cloud = Cloud::new();
    cloud.run("tag tree").is(0);
    let (run, _) = cloud.through("copy tree @", |request| match request.base_name() {
        "b" => Act::Rewrite("bravo", "brava"),
        _ => Act::Pass,
    });
    run.is(1).says("read back as something else");
    assert!(!cloud.get("MANIFEST.unimac").contains(" b\n"));
    assert!(!cloud.keys().contains(&"b".into()));
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_name_that_cannot_be_a_key_is_refused_and_the_rest_is_copied() {
    let cloud = Cloud::new();
    let long = vec!["n".repeat(250); 5].join("/");
    for name in [&b"latin-\xe9"[..], b"tab\t", long.as_bytes()] {
        cloud.write(std::path::Path::new("tree").join(std::ffi::OsStr::from_bytes(name)), "");
    }
    cloud.run("tag tree").is(0);
    let run = cloud.run("copy tree @").is(2).says("only names in UTF-8").says("control character");
    run.says("1254 bytes, and S3 allows 1024");
    cloud.run("verify @").is(1).says("5 unchanged").says("lacks 3 paths");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_folder_is_mended_with_only_the_pieces_that_it_needs() {
    let cloud = with_large_file();
    cloud.run("copy tree @").is(0);
    cloud.rot("tree/large", 5 * PIECE as u64);
    cloud.shell("rm tree/sub/twin1").is(0);
    let (run, requests) = cloud.through("repair tree --from @", |_| Act::Pass);
    run.is(0);
    let gets = requests.iter().filter(|request| request.is("GET", "/large"));
    let range = format!("bytes={}-{}", 5 * PIECE, 6 * PIECE - 1);
    assert_eq!(Vec::from_iter(gets.map(|get| get.header("range"))), [Some(&*range)]);
    cloud.run("verify tree").is(0);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_bucket_is_mended_from_a_copy_that_is_bad_elsewhere() {
    let cloud = Cloud::new();
    let mut large = noise(17 * MIB);
    cloud.write("tree/large", &large);
    cloud.publish("");
    large[MIB] ^= 1;
    cloud.put("tree/large", large);
    cloud.rclone("deletefile @/tree/a");
    cloud.rot("tree/large", 16 * MIB as u64);
    cloud.run("verify @/tree").is(1);
    cloud.run("repair @/tree --from tree").is(0);
    cloud.run("verify @/tree").is(0);
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_single_file_becomes_an_object() {
    let cloud = Cloud::new();
    cloud.run("tag tree/a").is(0);
    cloud.run("copy tree/a @/x/a").is(0);
    assert_eq!(cloud.keys(), ["x/a", "x/a.unimac"]);
    cloud.run("copy tree/a @/x").is(2).says("the other a folder");
    cloud.run("copy @/x/a back").is(0);
    assert_eq!(cloud.read("back"), "alpha");
    for manifest in ["", "-m tree/a.unimac"] {
        cloud.rclone("deletefile @/x/a");
        cloud.run(&format!("repair @/x/a --from back {manifest}")).is(0);
        assert_eq!(cloud.get("x/a"), "alpha");
    }
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn an_object_that_appears_during_a_run_is_not_lost() {
    for refuses_conditions in [false, true] {
        let cloud = Cloud::new();
        cloud.run("tag tree").is(0);
        let racing = |arguments, key: &str| {
            let other_writer = Once::new();
            let (run, _) = cloud.through(arguments, |request| {
                let is_put = request.is("PUT", "");
                // Where conditions are refused, the object is looked at first.
                if request.line().contains(&format!("/{key} "))
                    && (is_put || request.is("HEAD", ""))
                {
                    other_writer.call_once(|| cloud.put(key, "theirs"));
                }
                let condition = request.header("if-none-match").or(request.header("if-match"));
                match is_put && refuses_conditions && condition.is_some() {
                    true => Act::refuse(501, "NotImplemented"),
                    false => Act::Pass,
                }
            });
            let base = key.rsplit('/').next().unwrap();
            cloud.rclone(&format!("cat @ --include {base}")).says("theirs");
            run
        };
        racing("copy tree @", "b").is(2).says("another file has appeared");
        cloud.put("a", "ALPHA");
        racing("repair @ --from tree", "a");
        cloud.edit("tree/sub/twin1", "newer");
        cloud.run("accept tree --edited").is(0);
        racing("copy tree @ --only sub", "sub/twin1");
    }
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_part_of_a_tagged_prefix_is_no_untagged_source() {
    let cloud = Cloud::new();
    cloud.publish("");
    cloud.run("copy @/tree/sub one").is(2).says("--only sub");
    cloud.run("copy @/tree/sub/twin1 one").is(2).says("--only sub/twin1");
}
