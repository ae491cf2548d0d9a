//! `verify --tar`.

use crate::{Scene, noise};

/// With long names, a hard link and a sparse file, and the manifests `m` and, in format 1, `old`.
fn scene() -> Scene {
    let scene = Scene::new();
    scene.write(format!("tree/{0}/{0}/large", "long".repeat(30)), noise(200_000));
    let sparse = "truncate -s 3000000 tree/sparse && echo x >> tree/sparse && truncate -s 9000000 tree/sparse";
    scene
        .shell(&format!("{sparse} && ln tree/a tree/twin && ln -s {} tree/far", "t".repeat(150)))
        .is(0);
    scene.shell("$U tag tree -m m --piece-size 64K --modes && $U tag tree -m old --format 1").is(0);
    scene
}

#[test]
#[ignore = "needs GNU tar and bsdtar"]
fn what_each_tar_writes_verifies_until_a_bit_flips() {
    let scene = scene();
    let tars = [
        "tar c tree",
        "tar c --sparse -C tree .",
        "tar c --format=pax --sparse ./tree",
        "tar c --format=pax --sparse-version=0.1 --sparse tree",
        "tar c --format=pax --sparse-version=0.0 --sparse tree",
        "bsdtar cf - tree",
        "cd tree && find . -mindepth 1 | sort -r | tar c --no-recursion -T -",
    ];
    let verify = |tar: &str, manifest: &str| {
        scene.shell(&format!("({tar}) | $U verify --tar - -m {manifest}"))
    };
    for (tar, manifest) in tars.iter().flat_map(|tar| [(tar, "m"), (tar, "old")]) {
        verify(tar, manifest).is(0).says("13 unchanged");
    }
    scene.rot("tree/sparse", 3_000_000);
    for tar in tars {
        verify(tar, "m").is(1).finds(&["changed sparse"]).says("damaged: bytes 2949120 to 3014656");
    }
}

#[test]
fn an_archive_that_would_unpack_to_something_else_fails() {
    let scene = scene();
    let verify = |script: &str| scene.shell(&format!("{script}; $U verify --tar t.tar -m m"));
    verify("tar cf t.tar tree").is(0);
    scene.run("verify --tar t.tar -m m --only sub").is(0).says("3 unchanged");
    verify("tar rf t.tar tree/b").is(1).finds(&["changed b (it appears twice in the archive)"]);
    verify("tar cf a.tar tree; tar cf b.tar tree/b; cat a.tar b.tar > t.tar").is(1).says("twice");
    verify("head -c 100000 a.tar > t.tar").is(1).says("cut short");
    verify("tar cPf t.tar tree tree/../key").is(1).says("outside the tree");
    verify("gzip < a.tar > t.tar").is(2).says("not a tar archive");
    verify("mv tree/sub tree/renamed; tar cf t.tar tree").is(1).says("sub/ -> renamed/");
    scene.run("verify --tar a.tar").is(2).says("--manifest");
    scene.run("verify tree --tar a.tar -m m").is(2);
}
