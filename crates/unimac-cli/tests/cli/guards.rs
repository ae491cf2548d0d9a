//! What `tag` refuses to do, also when it is forced.

use crate::manifests::resealed;
use crate::{MANIFEST, Scene};

#[test]
fn an_unmounted_disk_does_not_empty_its_manifest() {
    let scene = Scene::new();
    scene.shell("$U tag tree -m m && mv tree away && mkdir -p tree/lost+found").is(0);
    let manifest = scene.read("m");
    for arguments in ["tag tree -m m --update", "accept tree -m m --missing"] {
        scene.run(arguments).is(1).says("is the disk mounted?").says("--force");
    }
    assert_eq!(scene.read("m"), manifest);
    scene.run("tag tree -m m --update --force").is(0).says("7 missing");
    scene
        .shell(
            "$U tag away && cd away && rm -r a b link sub sub.txt && cd .. && $U tag away --update",
        )
        .is(0);
}

#[test]
fn force_never_destroys_what_is_not_a_manifest() {
    let scene = Scene::tagged();
    let manifest = scene.read(MANIFEST);
    scene.shell("ln tree/a twin && ln -s tree/b alias").is(0);
    for arguments in ["tag tree -m tree/a", "tag tree -m alias", "tag tree/a -m twin"] {
        scene.run(&format!("{arguments} --force")).is(2).says("cannot write the manifest");
    }
    scene.run("verify tree").is(0);
    for wreck in ["", &manifest[..9], &manifest[..200], &manifest.replacen('u', "U", 1)] {
        scene.write("wreck", wreck);
        scene.run("tag tree -m wreck --force").is(0);
    }
}

#[test]
fn a_spare_passes_beside_the_manifest_that_it_is_a_copy_of() {
    let scene = Scene::tagged();
    scene.shell(&format!("cp {MANIFEST} spare")).is(0);
    for command in ["verify", "status", "accept", "scrub"] {
        scene
            .run(&format!("{command} tree -m spare"))
            .is(0)
            .says("MANIFEST.unimac was not checked");
    }
    // One that is sealed is checked.
    scene.shell("$U tag tree -m outer && $U tag tree --label new").is(0);
    scene.run("verify tree -m outer").is(1).finds(&["changed MANIFEST.unimac"]);
}

#[test]
fn another_trees_manifest_is_not_adopted_in_silence() {
    let scene = Scene::tagged();
    scene
        .shell(&format!(
            "mkdir other && $U tag other --exclude sub && cp other/MANIFEST.unimac {MANIFEST}"
        ))
        .is(0);
    for flags in ["--add --label 2027", "--update --force"] {
        scene.run(&format!("tag tree {flags} --expect-label tree")).is(1).says("is for \"other\"");
    }
    scene
        .run("tag tree --add --label 2027")
        .is(0)
        .says("built on    \"other\"")
        .says("excluding sub");
    let report = scene.run("tag tree --expect-label 2027 --label 2028 --json").is(0).json();
    assert_eq!([&report["built_on"]["label"], &report["label"]], ["2027", "2028"]);
    scene
        .shell(&format!("rm {MANIFEST} && $U tag tree --expect-label 2028 --force"))
        .is(2)
        .says("no manifest");
}

#[test]
fn a_newer_format_never_draws_advice_to_force() {
    let scene = Scene::tagged();
    let manifest = scene.read(MANIFEST);
    for newer in
        [manifest.replace("manifest 2", "manifest 3"), manifest.replace("lemac-tree", "future")]
    {
        scene.write(MANIFEST, resealed(&newer));
        scene.run("tag tree --update").is(1).says("later release").never_says("--force");
    }
}

#[test]
fn a_key_is_neither_echoed_nor_written_to_a_file_called_dash() {
    let scene = Scene::new();
    for key in ["000102030405060708090a0b0c0d0e0f", "0x000102030405060708090A0B0C0D0E0F"] {
        scene
            .run(&format!("mac -a cmac --key {key} tree/a"))
            .is(2)
            .says("--key-hex")
            .never_says("0304");
    }
    scene.run("keygen -").is(2).says("name a file");
    assert!(!scene.path("-").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn huge_lines_of_a_sealed_manifest_stay_within_the_window() {
    let scene = Scene::tagged();
    let manifest = scene.read(MANIFEST);
    let verify =
        || scene.shell("ulimit -v 262144 && MALLOC_ARENA_MAX=1 $U verify tree --threads 2");
    let target = "x".repeat(900_000);
    let links = String::from_iter((0..300).map(|i| format!("link z{i:03} {target}\n")));
    scene.write(MANIFEST, resealed(&manifest.replace("seal ", &format!("{links}seal "))));
    verify().is(1).says("7 unchanged, 0 changed");
    let with = |glob: &str| {
        resealed(&manifest.replacen("\nfile ", &format!("\nexclude {glob}\nfile "), 1))
    };
    scene.write(MANIFEST, with(&"*a".repeat(200_000)));
    verify().is(1).says("limit of 64 KiB");
    scene.write(MANIFEST, with(&"x".repeat(400_000)));
    verify().is(0);
}
