//! `diff`.

use serde_json::json;

use crate::{MANIFEST, PIECE, Scene, noise};

#[test]
fn it_says_what_verify_would_without_the_files() {
    let scene = Scene::new();
    (0..2000).for_each(|i| scene.write(format!("tree/many/{i:04}"), i.to_string()));
    scene.write("tree/many/1000", noise(3 * PIECE));
    scene.shell(&format!("$U tag tree --piece-size 64K && cp {MANIFEST} old")).is(0);
    scene.run("diff old tree").is(0).says("the same: 2008 paths");
    scene.rot("tree/many/1000", 2 * PIECE as u64);
    scene.edit("tree/many/1999", "last");
    scene.edit("tree/b", "bravo");
    scene.shell("mv tree/sub tree/renamed && rm tree/a && echo x > tree/new").is(0);
    let verified = scene.run("verify tree --json").is(1).json();
    scene.shell("$U accept tree --damaged --only many/1000 && $U tag tree --update").is(0);
    scene.shell(&format!("mv {MANIFEST} new && rm -r tree")).is(0);

    let diffed = scene.shell("$U diff old - --json < new").is(1).json();
    for member in ["unchanged", "changed", "missing", "added", "moves"] {
        assert_eq!(diffed[member], verified[member], "{member}");
    }
    assert_eq!(
        [&diffed["findings"][0]["ranges"], &diffed["retimed"]],
        [&json!([[131_072, 196_608]]), &json!(1)]
    );
    let findings = ["changed many/1000", "changed many/1999", "missing a", "added new"];
    scene.run("diff old new").is(1).finds(&findings).says("sub/ -> renamed/  (2 files)");
}

#[test]
fn manifests_that_cannot_be_compared_are_refused() {
    let scene = Scene::new();
    scene.tag_in_format_1("tree", "c");
    scene.shell("$U tag tree -m a && $U tag tree -m b -a gmac").is(0);
    scene.run("diff a b").is(2).says("cannot be compared");
    scene.run("diff c a").is(2).says("--format 2");
    scene.run("diff a absent").is(2).says("no manifest");
    scene.rot("b", 250);
    scene.run("diff a b").is(1).says("altered");
}
