//! `tag` where there is a manifest already.

use crate::{MANIFEST, Runs, Scene, noise};

#[test]
fn no_change_is_blessed_silently() {
    let scene = Scene::tagged();
    let manifest = scene.read(MANIFEST);
    scene.run("tag tree").is(0).says("nothing has changed");
    scene.run("tag tree --update").is(0).says("nothing has changed");
    scene.write("tree/a", "ALPHA");
    scene.run("keygen new").is(0);
    for flags in ["", "--force", "--add", "--label x", "-a lemac", "--new-key new", "--modes"] {
        scene.run(&format!("tag tree {flags}")).is(1).finds(&["changed a"]).says("--update");
    }
    scene.run("tag tree --exclude a").is(1).finds(&["missing a (now excluded)"]);
    scene.run("tag tree --exclude sub/").is(1).says("sub  (now excluded)");
    assert_eq!(scene.read(MANIFEST), manifest);
}

#[test]
fn an_update_converts_format_1() {
    let scene = Scene::new();
    scene.tag_in_format_1("tree", MANIFEST);
    scene
        .shell("printf ALPHAS > tree/a && rm tree/link tree/sub.txt && touch tree/link tree/new")
        .is(0);
    let findings =
        ["changed a", "changed link (type file, was link)", "added new", "missing sub.txt"];
    scene.run("tag tree --update").is(0).finds(&findings);
    assert_eq!(scene.run("verify tree --json").is(0).json()["format"], 2);
}

#[test]
fn add_takes_in_nothing_but_new_paths() {
    let scene = Scene::tagged();
    scene.write("tree/new/file", "x");
    scene.run("tag tree").is(1).says("--add");
    scene.run("tag tree --add").is(0).finds(&["added new", "added new/file"]);
    scene.run("verify tree").is(0);
    let manifest = scene.read(MANIFEST);
    scene.shell("touch tree/newer && rm tree/b").is(0);
    scene.run("tag tree --add").is(1).finds(&["missing b", "added newer"]);
    assert_eq!(scene.read(MANIFEST), manifest);
}

#[test]
fn only_force_replaces_what_does_not_authenticate() {
    let scene = Scene::tagged();
    scene.write(MANIFEST, "precious");
    scene.run("tag tree --update").is(1).says("--force");
    assert_eq!(scene.read(MANIFEST), "precious");
    scene.run("tag tree --force").is(0).says("is kept in tree/.unimac/old");
    assert_eq!(scene.set_aside("tree", "MANIFEST.unimac"), [b"precious"]);
    scene.run("verify tree").is(0);
    for target in
        ["tag tree -m key", "tag tree/a -m tree/a", "tag tree -m /dev/null", "tag tree -m tree"]
    {
        scene.run(&format!("{target} --force")).is(2).says("cannot write the manifest");
    }
}

#[test]
fn settings_are_kept_until_flags_say_otherwise() {
    let scene = Scene::new();
    scene.run("tag tree --label mine --exclude *.tmp --modes -a hmac-sha256").is(0);
    scene.shell("touch tree/new tree/sub/x.tmp").is(0);
    scene.run("tag tree --update").is(0).finds(&["added new"]);
    scene.run("verify tree").is(0).says("mine").says("*.tmp").says("hmac-sha256");
    scene.shell("chmod 4711 tree/sub && echo > tree/a && chmod 400 tree/a").is(0);
    scene.run("verify tree").is(1).says("mode 4711, was").says("content, and mode 0400");
    scene
        .run("tag tree --update --no-modes --no-excludes")
        .is(0)
        .finds(&["changed a", "added sub/x.tmp"]);
    scene.shell("chmod 600 tree/a").is(0);
    scene.run("verify tree").is(0);
    scene.command("tag tree --label").arg("").run().is(2).says("empty");
}

#[test]
fn excludes_read_as_in_gitignore() {
    for (pattern, paths) in
        [("twin1", 6), ("sub", 4), ("/twin1", 7), ("sub/*", 5), ("a/", 7), ("s*/", 4), ("**/t*", 5)]
    {
        Scene::new()
            .run(&format!("tag tree --exclude {pattern}"))
            .is(0)
            .says(&format!("{paths} paths"));
    }
    Scene::new().run("tag tree --exclude [a").is(2).says("cannot exclude");
    Scene::new().run("tag tree --exclude * --exclude !a").is(2).says("cannot be negated");
    Scene::new().shell(r"touch 'tree/!a' && $U tag tree --exclude '\!a'").is(0).says("7 paths");
    assert!(!Scene::new().run("tag tree --exclude [a-\x1b]").is(2).err.contains('\x1b'));
    Scene::new().run("tag tree --exclude /").is(2).says("must name something");
}

#[test]
fn a_new_key_or_algorithm_takes_over() {
    let scene = Scene::new();
    scene.write("tree/large", noise(2_500_000));
    scene.run("tag tree").is(0);
    scene.run("keygen new").is(0);
    scene.run("tag tree --new-key new").is(0).says("wrote");
    scene.run("verify tree").is(1).says("another key");
    for algorithm in unimac::Algorithm::all() {
        let run = scene.run(&format!("tag tree --key new -a {algorithm}"));
        if algorithm.tag_len() < 16 {
            run.is(2).says("128 or more");
        } else {
            run.is(0);
            scene.run("verify tree --key new").is(0).says(&format!("with {algorithm}\n"));
        }
    }
}

#[test]
fn the_manifest_may_live_anywhere() {
    let scene = Scene::new();
    scene.run("tag tree -m tree/sub/../sub/sums").is(0);
    scene.run("verify ./tree/ -m tree/sub/sums").is(0);
    scene.run("tag tree -m outside").is(0).says("8 paths");
    scene.run("verify tree").is(2).says("no manifest");
    scene.run("tag tree -m nowhere/sums").is(2).says("nowhere/sums");
    scene
        .shell(
            "ln -s outside alias && touch tree/new && $U tag tree -m alias --add && test -L alias",
        )
        .is(0);
    scene.run("verify tree -m outside").is(0);
    scene.shell("rm outside && $U tag tree -m alias").is(2).says("a link to nothing");
}
