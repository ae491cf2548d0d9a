//! `export --keep` and `--sign`, against coreutils and OpenSSH.
#![cfg(target_os = "linux")]

use crate::Scene;

const CHECK: &str = "sha256sum --check --strict --quiet .unimac/SHA256SUMS";

/// The list must pass, and be the one that `export` makes by reading everything.
#[track_caller]
fn is_current(scene: &Scene, place: &str) {
    scene.shell(&format!("$U export {place} | cmp - {place}/.unimac/SHA256SUMS")).is(0);
    scene.shell(&format!("$U verify {place} && cd {place} && {CHECK}")).is(0).never_says("warning");
}

#[test]
fn every_place_keeps_its_list_through_every_change() {
    let scene = Scene::tagged();
    scene.run("copy tree copy").is(0);
    scene.run("export tree --keep").is(0).says("5 files");
    scene.write("tree/line\nfeed\\", "odd");
    scene.edit("tree/b", "BRAVO");
    scene.shell("mv tree/a tree/sub/a; rm tree/sub.txt").is(0);
    scene.run("keep tree copy --edited --missing").is(0);
    scene.run("copy tree part --only sub").is(0);
    ["tree", "copy", "part"].iter().for_each(|place| is_current(&scene, place));
    scene.run("restore tree --at 1 --to tree").is(0);
    is_current(&scene, "tree");

    scene.rot("copy/.unimac/SHA256SUMS", 3);
    scene.run("verify copy").is(1).says("SHA256SUMS");
    scene.shell("$U keep tree && $U keygen new && $U tag tree --new-key new && mv new key").is(0);
    scene.run("keep tree").is(0);
    ["tree", "copy", "part"].iter().for_each(|place| is_current(&scene, place));

    scene.shell("rm -r part; $U export tree --no-keep && $U keep tree && $U verify copy").is(0);
    scene.shell("ls tree/.unimac copy/.unimac").never_says("SHA256SUMS");
}

#[test]
fn damage_is_never_listed_and_the_list_says_what_it_lacks() {
    let scene = Scene::tagged();
    scene.run("copy tree copy").is(0);
    scene.rot("tree/a", 0);
    scene.run("export tree --keep").is(1).says("out of date");
    assert!(scene.read("tree/.unimac/SHA256SUMS").starts_with("# OUT OF DATE, lacks the file a\n"));
    scene.run("health tree").says("SHA256SUMS is out of date");
    scene.run("verify tree").says("SHA256SUMS is out of date");
    scene.run("repair tree").is(0);
    is_current(&scene, "tree");
}

#[test]
fn an_heir_can_follow_the_readme_and_start_again_without_the_key() {
    let scene = Scene::tagged();
    scene.shell("ssh-keygen -q -t ed25519 -N '' -f id").is(0);
    scene.run("export tree --keep --sign nothing").is(2).says("cannot sign");
    scene.run("export tree --keep --sign id").is(0);
    scene.write("tree/c", "charlie");
    scene.shell("$U keep tree copy && rm -r key id .local tree").is(0);

    let readme = scene.read("copy/.unimac/README.txt");
    let commands = readme.lines().filter_map(|line| line.strip_prefix("    "));
    let commands = Vec::from_iter(commands.filter(|line| !line.starts_with("unimac ")));
    assert_eq!(commands.len(), 2);
    let follow = || scene.shell(&format!("set -e; cd copy; {}", commands.join("; ")));
    let owner = scene.shell("ssh-keygen -l -f id.pub").out;
    follow().is(0).says("c: OK").says(owner.split(' ').nth(1).unwrap());
    let start_again = "tag copy --force --check-list copy/.unimac/SHA256SUMS";
    scene.run("keygen key").is(0);
    scene.rot("copy/c", 0);
    follow().is(1).says("c: FAILED");
    scene.run(start_again).is(1);
    scene.shell("cd copy; cp .unimac/SHA256SUMS ../list; sha256sum c > .unimac/SHA256SUMS").is(0);
    follow().is(255);
    scene.shell("cp list copy/.unimac/SHA256SUMS").is(0);
    scene.rot("copy/c", 0);
    scene.run(start_again).is(0);
    scene.run("export copy --keep").is(0);
    is_current(&scene, "copy");
}

#[test]
fn the_list_and_the_records_outlast_windows_line_endings_and_a_lost_folder() {
    let scene = Scene::tagged();
    scene.shell("echo new > tree/c && $U accept tree && $U export tree --keep").is(0);
    scene.run("copy tree usb").is(0);
    scene.change_machine();
    let all = "find tree/.unimac usb/.unimac -type f";
    scene.shell(&format!("{all} | xargs sed -i -e 's/$/\\r/' -e '1s/^/\\xef\\xbb\\xbf/'")).is(0);
    scene.run("verify tree").is(1).says("SHA256SUMS").says("1 changed");
    let check = "$U keep tree && for p in tree usb; do (cd $p; sha256sum -c --strict .unimac/SHA256SUMS) || exit; done";
    scene.shell(check).is(0).says("usb");
    scene.run("restore tree --at 1 --to first").is(0);
    scene.shell(&format!("rm -r tree/.unimac && {check}")).is(0);
}
