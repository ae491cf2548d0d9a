//! `parity`, with groups of their real size, and its files against their definition.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use cmac::{Cmac, KeyInit, Mac};

use crate::manifests::derived;
use crate::{Scene, noise};

/// Parity that **must never change**, for 150,000 bytes in three files.
const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/parity-1");

impl Scene {
    /// The path of the one group of `tree`.
    fn group_of(&self, tree: &str) -> String {
        let found =
            self.shell(&format!("ls {tree}/.unimac/parity/* | grep -E '/[0-9a-f]{{32}}$'")).out;
        assert_eq!(found.lines().count(), 1, "{found}");
        found.trim().into()
    }

    fn overwrite(&self, name: &str, offset: u64, len: usize) {
        let file = File::options().write(true).open(self.path(name)).unwrap();
        let time = file.metadata().unwrap().modified().unwrap();
        file.write_all_at(&vec![0xa5; len], offset).unwrap();
        file.set_modified(time).unwrap();
    }
}

#[test]
fn a_burst_and_fifty_sectors_in_one_group_with_no_copy_and_no_state() {
    let scene = Scene::new();
    // The video is a group of the least size, and the rest is too little for one of its own.
    let mut video = noise((1 << 20) + 77).repeat(128);
    video.truncate(128 << 20);
    scene.write("tree/video", &video);
    scene.write("tree/photo", noise(3_000_000));
    scene.run("tag tree --parity 5").is(0);
    let size = fs::metadata(scene.path(scene.group_of("tree"))).unwrap().len();
    assert!(size < (video.len() as u64 + 3_000_000) * 52 / 1000, "{size}");

    scene.overwrite("tree/video", 6_000_001, 4 << 20);
    (0..50).for_each(|i| scene.overwrite("tree/video", (3000 + i * 577) * 4096, 4096));
    scene.shell("rm -r .local").is(0);
    scene.run("repair tree").is(0).says("[mended]");
    assert!(fs::read(scene.path("tree/video")).unwrap() == video);

    scene.shell("rm tree/photo && $U prune tree --older-than 0s").is(0);
    scene.run("repair tree").is(0);
    assert!(fs::read(scene.path("tree/photo")).unwrap() == noise(3_000_000));

    scene.overwrite("tree/video", 16 << 20, 8 << 20);
    scene
        .run("repair tree")
        .is(1)
        .says("no copy has bytes 16777216 to 25165824; parity is short of");
    assert!(fs::read(scene.path("tree/video")).unwrap()[16 << 20..24 << 20] == vec![0xa5; 8 << 20]);
}

#[test]
fn it_is_made_changed_checked_and_removed() {
    let scene = Scene::tagged();
    scene.write("tree/photo", noise(500_000));
    scene.run("accept tree").is(0);
    scene.run("parity tree").is(0).says("have 5% parity").says("wrote 1 group, and removed 0");
    assert_eq!(scene.run("parity tree --quiet").is(0).out, "");
    let parity = scene.run("parity tree --percent 10 --json").is(0).json()["parity"].clone();
    assert_eq!([&parity["percent"], &parity["protected"], &parity["removed"]], [10, 500_018, 1]);
    assert_eq!(scene.run("parity tree --json").is(0).json()["parity"]["percent"], 10);

    let group = scene.group_of("tree");
    scene.rot(&group, 10_000);
    scene.run("scrub tree").is(1).says("parity, in 1 of its 13 shards");
    scene.run("repair tree --dry-run").is(1);
    scene.run("repair tree").is(0).says("[mended]");
    scene.run("verify tree").is(0);
    scene.shell("tar cf t.tar tree && $U verify --tar t.tar -m tree/MANIFEST.unimac").is(0);
    for hidden in ["secret", &"0".repeat(32)] {
        scene.write(format!("tree/.unimac/parity/{hidden}"), "hidden");
        scene.run("verify tree").is(1).says(hidden);
        scene.run("repair tree").is(0);
    }

    scene.run("parity tree --percent 0").is(0).says("no parity now");
    assert!(!scene.path("tree/.unimac/parity").exists());
    scene.run("verify tree").is(0);
}

/// The tree `p` has four photos, and so has its copy `c`, which has parity for one of them.
fn protected_copy() -> Scene {
    let scene = Scene::new();
    for (i, photo) in noise(80_000).chunks(20_000).enumerate() {
        scene.write(format!("p/{i}"), photo);
    }
    scene.shell("$U tag p && $U copy p c && $U parity c --percent 30").is(0);
    scene
}

#[test]
fn prune_keeps_what_parity_needs_until_the_damage_is_mended() {
    let scene = protected_copy();
    ["p/0", "c/0"].iter().for_each(|name| scene.rot(name, 100));
    scene.run("verify c").is(1);
    scene.shell("rm p/2; $U accept p --missing; $U copy p c --delete; test ! -e c/2").is(0);
    scene.run("prune c --older-than 0s").says("0 is not good here, and may need it");
    scene.run("repair c").is(0);
    assert!(fs::read(scene.path("c/0")).unwrap() == noise(80_000)[..20_000]);
    scene.run("prune c --older-than 0s").is(0).never_says("may need it");
    assert_eq!(scene.shell("find c/.unimac -path '*/old/*' -type f").out, "");
}

#[test]
fn it_is_not_removed_while_a_file_is_known_to_be_damaged() {
    let scene = protected_copy();
    scene.rot("c/0", 100);
    scene.run("verify c").is(1);
    scene.run("parity c --percent 0").is(2).says("unimac repair");
    scene.shell("rm -r p && $U repair c").is(0);
    scene.run("parity c --percent 0").is(0).says("no parity now");
}

#[test]
fn a_group_that_verify_has_found_damaged_is_replaced() {
    let scene = protected_copy();
    scene.rot(&scene.group_of("c"), 5000);
    scene.run("verify c").is(1);
    let parity = scene.run("parity c --json").is(0).json()["parity"].clone();
    assert_eq!([&parity["written"], &parity["removed"], &parity["protected"]], [1, 1, 80_000]);
    scene.run("verify c").is(0);
}

#[test]
fn what_cannot_have_parity_is_refused() {
    let scene = Scene::new();
    scene.run("parity tree").is(2).says("no manifest");
    scene.run("tag tree/a --parity 5").is(2).says("no such folder");
    scene.run("tag tree -m elsewhere --parity 5").is(2).says("no such folder");
    scene.run("tag tree --piece-size 128MiB --parity 5").is(2).says("at most 64 MiB");
    assert!(!scene.path("tree/.unimac").exists());
    scene.run("tag tree").is(0);
    scene.run("parity tree --percent 101").is(2);
    scene.run("parity tree/sub").is(2).says("a whole place");
    scene.rot("tree/a", 0);
    scene.run("parity tree").is(1).says("changed     a").says("INCOMPLETE");
}

#[test]
fn the_fixture_mends_its_tree_and_is_what_is_written_today() {
    let scene = Scene::new();
    scene.shell(&format!("cp -R {FIXTURE} old && cp -R old new && rm -r new/.unimac/parity")).is(0);
    scene.run("parity new --percent 10").is(0);
    scene.shell("diff -r old/.unimac/parity new/.unimac/parity").is(0);

    scene.overwrite("old/large", 60_000, 8000);
    scene.shell("rm old/note && $U repair old --edited && cmp old/large new/large && cmp old/note new/note").is(0);
}

#[test]
fn its_files_are_as_documented() {
    let scene = Scene::new();
    let hmac = |purpose: &str, parts: &[&[u8]]| {
        let mac = hmac::Hmac::<sha2::Sha256>::new_from_slice(&derived(purpose, 32)).unwrap();
        mac.chain_update(parts.concat()).finalize().into_bytes().to_vec()
    };
    let tag = |kind: &str, bytes: &[u8]| {
        let inner = hmac(&format!("2 {kind}content hmac-sha256"), &[bytes]);
        let key = derived(&format!("2 {kind}wrap hmac-sha256"), 16);
        let wrap = Cmac::<aes::Aes128>::new_from_slice(&key).unwrap();
        wrap.chain_update(inner).finalize().into_bytes().to_vec()
    };
    let read = |path: &str| fs::read(format!("{FIXTURE}/{path}")).unwrap();
    let manifest = String::from_utf8(read("MANIFEST.unimac")).unwrap();
    let tree =
        hex::decode(manifest.lines().find_map(|it| it.strip_prefix("tree ")).unwrap()).unwrap();
    let files = ["large", "note", "small"].map(read);
    let pieces = Vec::from_iter(files.iter().flat_map(|file| file.chunks(65536)));

    let numbers = [10, 4096, 4, pieces.len() as u32].map(u32::to_le_bytes).concat();
    let mut roster = [&b"unimac-parity 1\n"[..], &tree, &1_u64.to_le_bytes(), &numbers].concat();
    for piece in &pieces {
        roster.extend([&tag("", piece)[..], &(piece.len() as u32).to_le_bytes()].concat());
    }
    let seal = hmac("2 parity", &[b"r", &roster]);
    roster.extend(&seal);
    let path = format!("{FIXTURE}/.unimac/parity/{}", hex::encode(&seal[..16]));
    assert_eq!(scene.group_of(FIXTURE), path);

    let (file, mut data) = (fs::read(path).unwrap(), files.concat());
    data.resize(data.len().next_multiple_of(4096), 0);
    let recovery = &file[4096..5 * 4096];
    let shards = data.chunks(4096).chain(recovery.chunks(4096));
    let tags = Vec::from_iter(shards.flat_map(|shard| tag("shard ", shard)));
    let description = [&roster[..], &tags, &hmac("2 parity", &[b"t", &seal, &tags])].concat();
    let (zeros, len) =
        (vec![0; 4096 - description.len()], (description.len() as u32).to_le_bytes());
    assert!(file == [&description, &zeros, recovery, &description, &len].concat());
    assert!(read(".unimac/parity/index") == [roster, hmac("2 parity", &[b"i", &seal])].concat());
}

#[test]
fn the_loss_of_all_parity_is_noticed_and_made_good() {
    let scene = Scene::new();
    scene.shell("$U tag tree --parity 7 && rm -r tree/.unimac/parity").is(0);
    scene.change_machine();
    scene.run("verify tree").is(1).says("all of the parity");
    scene.run("keep tree").is(0);
    scene.run("verify tree").is(0);
    scene.rot("tree/a", 1);
    scene.run("repair tree").is(0).says("[mended]");
    assert_eq!(scene.run("parity tree --json").is(0).json()["parity"]["percent"], 7);

    scene.shell("$U parity tree --percent 0 && $U keep tree && $U verify tree").is(0);
    assert!(!scene.path("tree/.unimac/parity").exists());
}
