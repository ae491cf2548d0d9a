//! Manifests that were tampered with, saved by other programs, or written by another implementation.

use hmac::{KeyInit, Mac};
use sha2::Sha256;

use crate::{MANIFEST, Scene};

/// A key derived as `docs/formats.md` says.
pub fn derived(purpose: &str, len: usize) -> Vec<u8> {
    let mut key = vec![0; len];
    let master: Vec<u8> = (0..32).collect();
    hkdf::Hkdf::<Sha256>::new(None, &master)
        .expand(format!("unimac {purpose}").as_bytes(), &mut key)
        .unwrap();
    key
}

/// `manifest` with a seal that is right for the lines above it.
pub fn resealed(manifest: &str) -> String {
    let format = &manifest["unimac-manifest ".len()..][..1];
    let body = &manifest[..manifest.rfind("seal ").unwrap()];
    let seal = hmac::Hmac::<Sha256>::new_from_slice(&derived(&format!("{format} seal"), 32))
        .unwrap()
        .chain_update(body);
    format!("{body}seal {}\n", hex::encode(seal.finalize().into_bytes()))
}

#[test]
fn format_1_is_as_documented() {
    let scene = Scene::new();
    scene.tag_in_format_1("tree", MANIFEST);
    let id = format!("\nkey-id {}\n", hex::encode(derived("1 key-id", 8)));
    assert!(scene.read(MANIFEST).contains(&id));
    scene.run("verify tree").is(0).says("7 unchanged");
}

#[test]
fn cut_at_any_byte() {
    let scene = Scene::tagged();
    let manifest = scene.read(MANIFEST);
    for len in 0..manifest.trim_end().len() {
        scene.write(MANIFEST, &manifest[..len]);
        scene.run("verify tree").is(1).finds(&[]);
    }
    scene.write(MANIFEST, "");
    scene.run("verify tree").says("is empty");
}

#[test]
fn any_byte_changed() {
    let scene = Scene::tagged();
    let mut rng = fastrand::Rng::with_seed(3);
    let manifest = scene.read(MANIFEST).into_bytes();
    for at in 0..manifest.len() {
        let mut altered = manifest.clone();
        altered[at] ^= 1 << rng.u8(..8);
        scene.write(MANIFEST, altered);
        let line = 1 + manifest[..at].iter().filter(|&&byte| byte == b'\n').count();
        let run =
            scene.run("verify tree").is(1).says(&format!("line {line}")).never_says("--force");
        assert_eq!(run.out, "", "nothing unauthenticated is shown");
    }
}

#[test]
fn a_line_dropped_repeated_added_or_taken_from_an_older_manifest() {
    let scene = Scene::tagged();
    let old = scene.read(MANIFEST);
    scene.write("tree/b", "newer");
    scene.run("tag tree --update").is(0);
    let new = scene.read(MANIFEST);
    for line in new.split_inclusive('\n') {
        for altered in
            [new.replace(line, ""), new.replace(line, &line.repeat(2)), new.clone() + line]
        {
            scene.write(MANIFEST, altered);
            scene.run("verify tree").is(1).says("altered");
        }
    }
    let [old_line, new_line] =
        [&old, &new].map(|text| text.lines().find(|line| line.ends_with(" b")).unwrap());
    scene.write("tree/b", "bravo");
    scene.write(MANIFEST, new.replace(new_line, old_line));
    scene.run("verify tree").is(1).says("seal does not match");
}

#[test]
fn each_kind_of_failure_has_its_own_message() {
    let scene = Scene::new();
    scene.tag_in_format_1("tree", MANIFEST);
    let manifest = scene.read(MANIFEST);
    scene.run("keygen other").is(0);
    scene.run("verify tree --key other").is(1).says("another key");
    scene
        .shell("head -3 tree/MANIFEST.unimac | $U verify tree --key other -m -")
        .is(1)
        .says("another key");
    let id = format!("key-id {}", hex::encode(derived("1 key-id", 8)));
    scene.write("damaged", scene.read(MANIFEST).replace(&id, "key-id 0000000000000000"));
    scene
        .run("verify tree -m damaged")
        .is(1)
        .says("altered or damaged: line 3 gives the wrong key id");
    for (altered, message) in [
        (manifest.replace("lemac-tree", "lemac0"), "has been altered"),
        (resealed(&manifest.replace("manifest 1", "manifest 7")), "version 7"),
        (manifest.replace("manifest 1", "manifest 3"), "line 1 gives the wrong format"),
        (resealed(&manifest.replace("lemac-tree", "future")), "uses future"),
        (resealed(&manifest.replace(" a\n", " /etc/passwd\n")), "relative path"),
        (resealed(&manifest.replace(" a\n", " %2E%2E/key\n")), "relative path"),
        (resealed(&manifest.replace(" b\n", " a\n")), "repeats a path"),
        (
            manifest.replace("label tree", &format!("label {}", "x".repeat(1 << 20))),
            "limit of 1 MiB",
        ),
        (resealed(&manifest.replace(" a\n", "00 a\n")), "wrong length"),
        (resealed(&manifest.replace("file 5 ", "file 5 00")), "wrong length"),
        (resealed(&manifest.replace("label tree", "label tree\nexclude [a")), "not understood"),
        (manifest.replace("manifest 1", "manifest 01"), "not a manifest"),
        (manifest.replace("label", "\n\nlapel"), "line 7 should give the label"),
        (manifest[..manifest.rfind("seal ").unwrap()].into(), "cut short"),
        ("hello".into(), "not a manifest"),
    ] {
        scene.write(MANIFEST, altered);
        scene.run("verify tree").is(1).says(message);
    }
    std::fs::File::create(scene.path(MANIFEST)).unwrap().set_len((16 << 30) + 1).unwrap();
    scene.run("verify tree").is(1).says("limit of 16 GiB");
    scene.run("verify tree -m /dev/zero").is(1).says("limit of 1 MiB");
}

#[test]
fn the_default_manifest_may_not_be_a_link_or_a_pipe() {
    let scene = Scene::tagged();
    scene.shell("mv tree/MANIFEST.unimac moved && ln -s ../moved tree/MANIFEST.unimac").is(0);
    let moved = scene.read("moved");
    scene.run("verify tree").is(1).says("not a regular file");
    scene.run("tag tree --force").is(0);
    assert_eq!(scene.read("moved"), moved);
    scene.shell("rm tree/MANIFEST.unimac && mkfifo tree/MANIFEST.unimac").is(0);
    scene.run("verify tree").is(1).says("not a regular file");
}

#[test]
fn saved_by_an_editor_or_powershell() {
    let scene = Scene::new();
    scene.write("tree/é 猫", "");
    scene.run("tag tree").is(0);
    let forms: [fn(&str) -> Vec<u8>; 10] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\n{}", text.replace('\n', " \t\n\n  ")).into(),
        |text| {
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\n{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!(" {text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let (manifest, key) = (scene.read(MANIFEST), scene.read("key"));
    for form in forms {
        scene.write(MANIFEST, form(&manifest));
        scene.write("key", form(&key));
        scene.run("verify tree").is(0);
    }
}
