//! Format 2, against its definition and against fixtures that **must never change**.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};

use cmac::{Cmac, KeyInit, Mac};
use serde_json::json;
use unimac::Algorithm;

use crate::manifests::{derived, resealed};
use crate::{MANIFEST, PIECE, Scene, format_1, noise};

/// The tag of a piece, by other people's HKDF, HMAC and CMAC.
fn tag_of(piece: &[u8]) -> String {
    let content = hmac::Hmac::<sha2::Sha256>::new_from_slice(&derived("2 content hmac-sha256", 32));
    let inner = content.unwrap().chain_update(piece).finalize().into_bytes();
    let wrap = Cmac::<aes::Aes128>::new_from_slice(&derived("2 wrap hmac-sha256", 16)).unwrap();
    hex::encode(wrap.chain_update(inner).finalize().into_bytes())
}

#[test]
fn it_is_as_documented() {
    let (scene, data) = (Scene::new(), noise(2 * PIECE + 1));
    scene.write("t/d/a b", &data);
    scene.write("t/empty", "");
    scene
        .shell("ln -s d t/link && touch -d @1766653200.25 't/d/a b' && touch -d @-0.5 t/empty")
        .is(0);
    scene.run("tag t -a hmac-sha256 --piece-size 65536 --exclude *.o --follow-links").is(0);
    let manifest = scene.read("t/MANIFEST.unimac");
    let value = |name: &str| manifest.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let [first, second, third] = [0, 1, 2].map(|i| tag_of(data.chunks(PIECE).nth(i).unwrap()));
    let expected = format!(
        "unimac-manifest 2\nalgorithm hmac-sha256\nkey-id {}\ncreated {}\nlabel t\ntree {}\n\
         generation 1\npiece-size 65536\nfollow-links\nexclude *.o\ndir d\n\
         file 131073 1766653200.250000000 {first} d/a%20b\npiece {second}\npiece {third}\n\
         file 0 -1.500000000 {} empty\nlink link d\nseal ",
        hex::encode(derived("1 key-id", 8)),
        value("created "),
        value("tree "),
        tag_of(&[]),
    );
    assert_eq!((value("tree ").len(), resealed(&expected)), (32, manifest.clone()));

    // An algorithm that takes a nonce gets zeros.
    scene.run("tag tree/a").is(0);
    let key = hex::encode(derived("2 content lemac-tree", 16));
    let inner =
        scene.run(&format!("mac -a lemac-tree --key-hex {key} --nonce {:032} tree/a", 0)).out;
    let wrap = Cmac::<aes::Aes128>::new_from_slice(&derived("2 wrap lemac-tree", 16)).unwrap();
    let tag = wrap.chain_update(hex::decode(inner.trim()).unwrap()).finalize().into_bytes();
    assert!(scene.read("tree/a.unimac").contains(&format!(" {} .\n", hex::encode(tag))));
}

#[test]
fn the_fixtures_verify_and_show_where_a_bit_has_flipped() {
    let scene = format_1::scene();
    symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-2"), scene.path("2"))
        .unwrap();
    let allowed = Vec::from_iter(Algorithm::all().iter().filter(|a| a.tag_len() >= 16));
    let verify = |algorithm| scene.run(&format!("verify sizes -m 2/algorithms/{algorithm} --json"));
    allowed.iter().for_each(|algorithm| assert_eq!(verify(algorithm).is(0).json()["unchanged"], 5));
    scene.run("verify names -m 2/names").is(0).says("27 unchanged");
    scene.run("verify settings -m 2/settings").is(0).says("7 unchanged");
    scene.shell("$U verify - -m 2/stream < sizes/200000").is(0);
    scene.rot("sizes/200000", 150_000);
    for algorithm in &allowed {
        assert_eq!(
            verify(algorithm).is(1).json()["findings"][0]["ranges"],
            json!([[131_072, 196_608]])
        );
    }
}

#[test]
fn damage_is_told_from_an_edit_and_placed() {
    let scene = Scene::new();
    ["cut", "rotten", "touched"]
        .iter()
        .for_each(|name| scene.write(format!("tree/{name}"), noise(5 * PIECE - 7)));
    scene.run("tag tree --piece-size 64KiB").is(0);
    [0, PIECE + 5, 4 * PIECE].iter().for_each(|&offset| scene.rot("tree/rotten", offset as u64));
    scene.edit("tree/a", "ALPHA");
    scene.edit("tree/touched", noise(5 * PIECE - 7));
    scene
        .shell("touch -r tree/cut time && truncate -s 200000 tree/cut && touch -r time tree/cut")
        .is(0);
    let report = scene.run("verify tree --json").is(1).json();
    let changed = |path, cause, ranges| json!({"problem": "changed", "path": path, "detail": null, "cause": cause, "ranges": ranges});
    let expected = json!([
        changed("a", "edited", json!([[0, 5]])),
        changed("cut", "damaged", json!([[196_608, 262_144], [262_144, 327_673]])),
        changed("rotten", "damaged", json!([[0, 65_536], [65_536, 131_072], [262_144, 327_673]])),
    ]);
    assert_eq!((&report["findings"], &report["damaged"]), (&expected, &json!(2)));
    let run =
        scene.run("verify tree").says("rotten  (damaged: bytes 0 to 131072, 262144 to 327673)");
    run.says("a  (edited)").says("DAMAGED     rotten").never_says("\x1b").never_says("warning");
    scene.shell("CLICOLOR_FORCE=1 $U verify tree").says("\x1b[41mchanged     rotten");
}

#[test]
fn format_1_is_converted_on_a_good_read_and_never_written() {
    let scene = Scene::new();
    scene.write("tree/large", noise(1_300_000));
    scene.tag_in_format_1("tree", MANIFEST);
    for command in ["status", "accept", "scrub"] {
        scene.run(&format!("{command} tree")).is(2).says("`unimac tag");
    }
    scene.rot("tree/large", 1_000_000);
    scene.run("tag tree --format 2").is(1).finds(&["changed large"]);
    assert!(scene.read(MANIFEST).starts_with("unimac-manifest 1\n"));
    scene.rot("tree/large", 1_000_000);
    let header = |flags| {
        let report = scene.run(&format!("tag tree --json {flags}")).is(0).json();
        scene.run("verify tree").is(0);
        ["format", "generation", "piece_size", "tree"].map(|member| report[member].clone())
    };
    let [format, generation, piece_size, tree] = header("--format 2");
    assert_eq!([format, generation, piece_size], [2, 1, 8 << 20].map(|n| json!(n)));
    scene.run("status tree").is(0);
    assert_eq!(header("--piece-size 128K -a gmac"), [json!(2), json!(2), json!(128 << 10), tree]);
    scene.run("tag tree --format 1").is(2).says("format 1");
    for size in ["100000", "32KiB", "2GiB", "many"] {
        scene.run(&format!("tag tree --format 2 --piece-size {size}")).is(2).says("power of two");
    }
}

#[test]
fn links_to_files_are_followed_only_if_the_manifest_says_so() {
    let scene = Scene::new();
    scene.write("blobs/1", "weights");
    scene.shell("mkdir t && ln -s ../blobs/1 t/model && ln -s ../blobs t/folder && ln -s nowhere t/dangling").is(0);
    scene.run("tag t").is(2).says("--follow-links").says("--no-follow-links");
    assert!(!scene.path("t/MANIFEST.unimac").exists());
    scene.run("tag t --no-follow-links").is(0).says("folder");
    scene.run("verify t").is(0).says("--follow-links");
    scene
        .run("tag t --follow-links --update")
        .is(0)
        .finds(&["changed model (type file, was link)"]);
    scene.rot("blobs/1", 2);
    scene.run("verify t").is(1).says("changed     model  (damaged");
    fs::remove_file(scene.path("blobs/1")).unwrap();
    scene.run("verify t").is(1).finds(&["changed model (type link, was file)"]);
}

/// How many bytes the command's calls have read.
pub fn bytes_read(scene: &Scene, arguments: &str) -> u64 {
    let script = format!("$U {arguments} > /dev/null 2>&1; grep rchar /proc/$$/io");
    scene.shell(&script).out.trim().strip_prefix("rchar: ").unwrap().parse().unwrap()
}

#[test]
fn hard_links_are_read_once_and_holes_not_at_all() {
    let (scene, hole) = (Scene::new(), 40 << 30);
    scene.write("t/0", noise(1 << 20));
    (1..50).for_each(|i| fs::hard_link(scene.path("t/0"), scene.path(format!("t/{i}"))).unwrap());
    let sparse = File::create(scene.path("t/sparse")).unwrap();
    sparse.write_all_at(b"island", hole / 2 + 12_345).and_then(|()| sparse.set_len(hole)).unwrap();
    for arguments in ["tag t", "verify t", "tag t --update"] {
        assert!(((1 << 20)..(2 << 20)).contains(&bytes_read(&scene, arguments)), "{arguments}");
    }
    scene.run("verify t").is(0).says("51 unchanged");
    scene.rot("t/7", 5);
    scene.rot("t/sparse", hole - 1);
    scene.run("verify t").is(1).says("51 changed");
    // A hole is its zeros.
    let scene = Scene::new();
    scene.shell("mkdir t && truncate -s 1000001 t/f && echo x >> t/f && truncate -s 3000000 t/f && $U tag t --piece-size 256K").is(0);
    scene.shell("cp -R --sparse=never t u && $U verify u").is(0);
}
