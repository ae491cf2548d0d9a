//! A damaged manifest: where the damage is, and what can still be learnt.

use crate::{MANIFEST, PIECE, Scene, noise};

fn scene() -> (Scene, String) {
    let scene = Scene::new();
    scene.write("tree/large", noise(3 * PIECE));
    scene.run("tag tree --piece-size 64K --modes").is(0);
    let manifest = scene.read(MANIFEST);
    (scene, manifest)
}

#[test]
fn the_line_and_the_field_are_named() {
    let (scene, manifest) = scene();
    for (from, to, without_a_spare, with_one) in [
        (" 196608 ", " 19660( ", "line 12 has a malformed size", "on line 12, in the size"),
        (
            " 196608 ",
            " 996608 ",
            "line 15 should be a piece of the file on line 12",
            "on line 12, in the size",
        ),
        (
            "\npiece ",
            "\npiece x",
            "line 13 has a tag of the wrong length",
            "on line 13, in the tag",
        ),
        (
            "link link",
            "lino link",
            "line 15 begins with a word that is no type",
            "on line 15, in the type",
        ),
        (
            "piece-size 65536",
            "piece-size 65537",
            "line 8 should give the piece-size",
            "on line 8, in the piece-size",
        ),
        (" large\n", " largd\n", "seal does not match", "on line 12, in the path"),
    ] {
        scene.write(MANIFEST, manifest.replacen(from, to, 1));
        scene
            .shell("XDG_STATE_HOME=$PWD/none $U verify tree")
            .is(1)
            .says(without_a_spare)
            .says("--salvage");
        scene.run("verify tree").is(1).says(with_one).says("A spare");
    }
}

#[test]
fn salvage_finds_the_rotten_file_whichever_bit_has_flipped() {
    let (scene, manifest) = scene();
    scene.rot("tree/sub/twin2", 0);
    let own_line = manifest.find(&scene.line_of("sub/twin2").unwrap()).unwrap();
    let mut rng = fastrand::Rng::with_seed(9);
    for at in (0..own_line - 1).step_by(3).filter(|&at| manifest.as_bytes()[at] != b'\n') {
        let mut damaged = manifest.clone().into_bytes();
        damaged[at] ^= 1 << rng.u8(..8);
        scene.write(MANIFEST, &damaged);
        let run = scene
            .run("verify tree --salvage")
            .is(1)
            .says("UNAUTHENTICATED")
            .says("unauthenticated");
        let findings =
            run.says("sub/twin2  (damaged").out.lines().filter(|line| line.contains("  ")).count();
        // Two lines of header, that file's two, and at most three about the damaged line.
        assert!(findings <= 7, "{}", String::from_utf8_lossy(&damaged));
    }
}

#[test]
fn salvage_never_passes_and_never_takes_another_key() {
    let (scene, manifest) = scene();
    let report = scene.run("verify tree --salvage --json").is(1).json();
    assert!(report["authenticated"] == false && report["ok"] == false && report["unchanged"] == 8);
    scene.write(MANIFEST, &manifest[..manifest.find("link link").unwrap() + 2]);
    scene.run("verify tree --salvage").is(1).says("3 unchanged").says("cannot be used: 15");
    scene
        .shell("$U keygen other && $U verify tree --salvage --key other")
        .is(1)
        .says("another key");
    scene.write(MANIFEST, noise(10_000));
    scene.run("verify tree --salvage").is(1).says("nothing can be salvaged");
    scene.write(MANIFEST, manifest);
    scene.tag_in_format_1("tree", "old");
    scene.shell("sed -i 's/^label/lapel/' old").is(0);
    scene.run("verify tree -m old --salvage").is(1).says("9 unchanged, 0 changed");
}
