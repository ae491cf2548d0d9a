//! `verify --tar`.

mod crafted;

use crate::{Runs, Scene, noise};

/// With long names, a hard link and a sparse file, and the manifest `m`.
fn scene() -> Scene {
    let scene = Scene::new();
    scene.write(format!("tree/{0}/{0}/large", "long".repeat(30)), noise(200_000));
    let sparse = "truncate -s 3000000 tree/sparse && echo x >> tree/sparse && truncate -s 9000000 tree/sparse";
    scene
        .shell(&format!("{sparse} && ln tree/a tree/twin && ln -s {} tree/far", "t".repeat(150)))
        .is(0);
    // More runs than GNU's header and the block after it can hold.
    let runs =
        "for i in $(seq 30); do echo $i | dd of=tree/sparse bs=64K seek=$i conv=notrunc; done";
    scene.shell(runs).is(0);
    scene.shell("$U tag tree -m m --piece-size 64K --modes").is(0);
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
        "tar c -V label tree",
        "tar c --format=pax -V label --pax-option comment=all tree",
        "tar c --listed-incremental=/dev/null tree",
        "bsdtar cf - tree",
        "bsdtar cf - --format=gnutar tree",
        "cd tree && find . -mindepth 1 | sort -r | tar c --no-recursion -T -",
    ];
    let verify = |tar: &str| scene.shell(&format!("({tar}) | $U verify --tar - -m m"));
    for tar in tars {
        verify(tar).is(0).says("13 unchanged");
    }
    scene.rot("tree/sparse", 3_000_000);
    for tar in tars {
        verify(tar).is(1).finds(&["changed sparse"]).says("damaged: bytes 2949120 to 3014656");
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
    for len in [300, 512 + 2, 1000] {
        verify(&format!("tar c tree/a | head -c {len} > t.tar")).is(1).says("cut short");
    }
    verify("tar cf a.tar --exclude b tree; cat a.tar b.tar > t.tar").is(1).says("only `tar -i`");
    verify("tar cf t.tar tree; echo more >> t.tar").is(1).says("past its end");
    verify("tar cf t.tar tree; printf X | dd of=t.tar conv=notrunc").is(1).says("garbled");
    verify(": > t.tar").is(2).says("not a tar archive");
    verify("tar cPf t.tar tree tree/../key").is(1).says("outside the tree");
    verify("gzip < a.tar > t.tar").is(2).says("not a tar archive");
    verify("mv tree/sub tree/renamed; tar cf t.tar tree").is(1).says("sub/ -> renamed/");
    scene.run("verify --tar a.tar").is(2).says("no MANIFEST.unimac").says("-m FILE");
    scene.run("verify tree --tar a.tar -m m").is(2);
}

#[test]
fn what_lies_beside_the_top_folder_does_not_hide_it() {
    let scene = Scene::new();
    scene.write("._tree", "a Mac's attributes");
    scene
        .shell("$U tag tree -m m && $U tag tree -m mac --exclude '._*' && tar cf t ._tree tree")
        .is(0);
    scene.run("verify --tar t -m mac").is(0).says("7 unchanged");
    let run = scene.run("verify --tar t -m m").is(1);
    run.finds(&["added ._tree (it lies beside the top folder tree)"]);
}

#[test]
fn the_folder_of_records_is_no_hiding_place_in_an_archive_either() {
    let scene = Scene::new();
    scene.run("tag tree --parity 5 --exclude .DS_Store").is(0);
    scene.run("export tree --keep").is(0);
    scene.rot("tree/a", 1);
    scene.shell("$U repair tree && $U tag tree -m outside && touch tree/.unimac/.DS_Store").is(0);
    assert_eq!(scene.set_aside("tree", "a").len(), 1);
    let verify = |change: &str, status, text: &str| {
        scene.shell(&format!("rm -rf c; cp -a tree c; cd c/.unimac; {change}")).is(0);
        for tar in ["tar c c", "tar c -C c ."] {
            scene.shell(&format!("{tar} | $U verify --tar -")).is(status).says(text);
        }
    };
    verify(":", 0, "OK");
    scene.shell("rm c/.unimac/.DS_Store; tar c c | $U verify --tar - -m outside").is(0);
    for path in ["x", "'a b'", "history/x", "old/x", "parity/0123456789abcdef0123456789abcdef"] {
        verify(&format!("echo hidden > {path}"), 1, path.trim_matches('\''));
    }
    verify("ln -s /etc link", 1, ".unimac/link");
    verify("mkdir empty", 1, ".unimac/empty");
    verify("echo hidden >> $(find old -name a)", 1, "/a ");
    verify("echo hidden >> $(ls parity/????????????????????????????????)", 1, ".unimac/parity/");
    verify("echo hidden >> README.txt", 1, ".unimac/README.txt");
}

#[test]
fn an_excluded_link_cannot_carry_a_member_onto_another() {
    let scene = Scene::new();
    scene.write("other/tree/skip/a", "not alpha");
    let script = "ln -s . tree/skip && $U tag tree -m m --exclude skip && tar cf t tree";
    scene.shell(&format!("{script} && $U verify --tar t -m m")).is(0);
    scene.shell("tar rf t -C other tree/skip/a && $U verify --tar t -m m").is(1).says("through it");
}

#[test]
fn the_manifest_inside_is_used_wherever_it_comes() {
    for settings in ["", "--piece-size 64K -a raiju"] {
        let scene = Scene::new();
        scene.write("tree/large", noise(200_000));
        // That of an inner tree is a file like any other.
        scene
            .shell(&format!("$U tag tree/sub && rm -r tree/sub/.unimac && $U tag tree {settings}"))
            .is(0);
        let verify_all = |status, text| {
            for tar in ["tar c tree", "tar c -C tree sub sub.txt a b large link MANIFEST.unimac"] {
                scene.shell(&format!("({tar}) > t && $U verify --tar t")).is(status).says(text);
                scene.shell("cat t | $U verify --tar -").is(status).says(text);
            }
        };
        verify_all(0, "9 unchanged");
        scene.rot("tree/large", 100_000);
        verify_all(1, "changed     large");
        scene.rot("tree/MANIFEST.unimac", 100);
        verify_all(1, "MANIFEST.unimac in ");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_manifest_of_format_1_serves_inside_and_outside() {
    let scene = crate::format_1::scene();
    let verify = |status, text| {
        let tar = "rm -f sizes/MANIFEST.unimac; tar c sizes";
        scene
            .shell(&format!("{tar} | $U verify --tar - -m 1/algorithms/gmac"))
            .is(status)
            .says(text);
        let tar = "cp 1/algorithms/gmac sizes/MANIFEST.unimac && tar c sizes";
        scene.shell(&format!("{tar} | $U verify --tar -")).is(status).says(text);
    };
    verify(0, "5 unchanged");
    scene.rot("sizes/200000", 150_000);
    verify(1, "changed     200000");
}

#[test]
fn an_archive_of_an_earlier_generation_still_passes() {
    let scene = Scene::tagged();
    scene.shell("tar cf t tree && echo new > tree/new && $U accept tree").is(0);
    scene.run("verify --tar t").is(0).says("7 unchanged");
    scene.run("verify --tar t --latest").is(1).says("older than generation 2");
}

#[test]
fn a_long_pipe_needs_the_default_settings_or_a_named_manifest() {
    let scene = Scene::new();
    let verify = "tar c tree | $U verify --tar -";
    scene.shell(&format!("truncate -s 33M tree/long && $U tag tree && {verify}")).is(0);
    scene.run("tag tree --piece-size 1M").is(0);
    scene.shell(verify).is(2).says("name it with -m");
    scene.shell("tar cf t tree && $U verify --tar t").is(0);
}

#[test]
#[ignore = "needs the public archives"]
fn public_archives() {
    let (scene, folder) =
        (Scene::new(), std::path::PathBuf::from(std::env::var_os("UNIMAC_TAR").unwrap()));
    scene.shell("mkdir -p good/d && echo good > good/a && $U tag good -m m").is(0);
    let verify = |name| scene.command("verify -m m --tar").arg(folder.join(name)).run();
    verify("folder-with-size.tar").is(0);
    verify("folder-with-size-hides-a-member.tar").is(1).says("appears twice");
    verify("global-path.tar").is(1).says("would not all unpack");
}
