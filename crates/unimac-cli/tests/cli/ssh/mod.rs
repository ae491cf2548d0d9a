//! Places over SSH. The tests that need root and `sshd` are ignored, and `.ci/command` runs them.

mod sshd;

use std::collections::HashSet;
use std::fs;

use sshd::Sshd;

use crate::{KEY, PIECE, Runs, Scene, noise};

fn copied(flags: &str) -> Sshd {
    let scene = Scene::new();
    scene.write("tree/large", noise(40 * PIECE + 1));
    scene
        .shell("chmod 640 tree/a; chmod 750 tree/sub; mkfifo tree/fifo; truncate -s 1M tree/hole")
        .is(0);
    scene.run("tag tree --modes --piece-size 64KiB").is(0);
    let far = Sshd::start(scene, flags);
    far.run("copy tree FAR/copy").is(0);
    far
}

#[test]
#[ignore = "needs root and sshd"]
fn a_copy_is_made_refreshed_and_checked() {
    let far = copied("");
    let scene = &far.scene;
    scene.run("verify far/copy").is(0);
    far.run("verify FAR/copy").is(0);
    scene.shell("mv tree/large tree/sub/moved; rm tree/b").is(0);
    scene.edit("tree/a", "edited");
    scene.run("accept tree --edited --missing").is(0);
    far.sent();
    far.run("copy tree FAR/copy --delete").is(0);
    assert!(far.sent().len() < 2 * PIECE);
    assert_eq!(scene.shell("cat far/copy/.unimac/old/*/[ab]").out, "alphabravo");
    for command in ["verify", "scrub"] {
        far.run(&format!("{command} FAR/copy --against tree")).is(0).never_says("downloaded");
    }
    far.run("status FAR/copy").is(0);
    far.run("diff FAR/copy tree").is(0);
    far.run("export FAR/copy").is(0).says("sub/moved");
    assert_eq!(
        far.run("log FAR/copy --json").is(0).json()["generations"].as_array().unwrap().len(),
        2
    );
    far.run("restore FAR/copy --at 1 --to then").is(0);
    assert_eq!(scene.read("then/a"), "alpha");
    far.run("copy FAR/copy back").is(0);
    scene.run("verify back").is(0);
    far.run("prune FAR/copy --older-than 0s").is(0);
    assert_eq!(scene.shell("find far/copy/.unimac -path '*/old/*' -type f").out, "");
    scene.run("verify far/copy").is(0);
}

#[test]
#[ignore = "needs root and sshd"]
fn a_far_tree_and_a_single_file_are_places_too() {
    let far = Sshd::start(Scene::new(), "");
    far.scene.shell("cp -a tree far/own").is(0);
    far.run("tag FAR/own --modes").is(0);
    far.scene.write("far/own/new", "new");
    far.run("accept FAR/own").is(0);
    far.scene.run("verify far/own").is(0);
    far.run("verify FAR/own --against tree").is(0).says("3 bytes were downloaded");

    far.scene.write("one", noise(5 * PIECE));
    far.run("tag one").is(0);
    far.run("copy one FAR/one").is(0);
    far.run("verify FAR/one --against one").is(0).never_says("downloaded");
    far.scene.rot("far/one", 9);
    far.run("verify FAR/one --against one").is(1);
    far.run("repair FAR/one --from one").is(0);
    far.scene.run("verify far/one").is(0);
}

#[test]
#[ignore = "needs root and sshd"]
fn damage_is_found_to_the_piece_and_mended_in_both_directions() {
    let far = copied("");
    let (scene, piece) = (&far.scene, PIECE as u64);
    scene.rot("far/copy/large", 7 * piece + 1);
    scene.rot("tree/large", 9 * piece);
    let report =
        far.run("verify FAR/copy --against tree --json").is(1).says("damage in tree itself");
    let report = report.json().to_string();
    assert!(report.contains(&(7 * piece).to_string()), "{report}");
    assert!(!report.contains(&(9 * piece).to_string()), "{report}");
    far.run("scrub FAR/copy --against tree").is(1).finds(&["changed large"]);
    // With no --from, it finds the far place among those that it knows.
    far.run("repair tree").is(0);
    far.run("repair FAR/copy --from tree").is(0);
    scene.run("verify tree").is(0);
    scene.run("verify far/copy").is(0);

    ["tree/large", "far/copy/large"].iter().for_each(|name| scene.rot(name, 3));
    far.run("verify FAR/copy --against tree").is(1).finds(&["changed large"]);
}

#[test]
#[ignore = "needs root and sshd"]
fn keep_refreshes_scrubs_and_mends_an_append_only_place() {
    let far = copied("--root far --append-only");
    far.scene.write("tree/new", "new");
    far.scene.rot("far/copy/large", 5);
    far.run("keep tree").is(0);
    far.scene.run("verify far/copy --latest").is(0);
    assert_eq!(far.scene.read("far/copy/new"), "new");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_dropped_connection_loses_nothing_and_a_large_file_goes_on() {
    let far = copied("");
    let scene = &far.scene;
    scene.edit("tree/large", noise(12 << 20));
    scene.run("accept tree --edited").is(0);
    for _ in 0..2 {
        far.command("copy tree FAR/copy").env("CUT", "5M").run().is(2).says("connection was lost");
        scene.run("verify far/copy --only large").is(0);
    }
    far.sent();
    far.run("copy tree FAR/copy").is(0);
    let sent = far.sent().len();
    assert!((2 << 20..3 << 20).contains(&sent), "{sent}");
    scene.run("verify far/copy").is(0).never_says("left from a run");
    scene.shell("cmp tree/large far/copy/large").is(0);

    // What was left is not taken on trust.
    scene.edit("tree/large", noise(13 << 20));
    scene.run("accept tree --edited").is(0);
    far.command("copy tree FAR/copy").env("CUT", "5M").run().is(2);
    scene.rot(scene.shell("ls far/copy/.unimac-*.part").out.trim(), 1 << 20);
    far.run("copy tree FAR/copy").is(0);
    scene.shell("cmp tree/large far/copy/large").is(0);
}

#[test]
#[ignore = "needs root and sshd"]
fn no_key_crosses_the_wire() {
    let far = copied("");
    far.run("verify FAR/copy --against tree").is(0);
    far.run("scrub FAR/copy --against tree").is(0);
    let secret = hex::decode(KEY.trim().rsplit(':').next().unwrap()).unwrap();
    let of_algorithms = unimac::Algorithm::all().iter().flat_map(|algorithm| {
        ["1 content", "1 mac", "2 content", "2 wrap"]
            .map(|purpose| format!("{purpose} {algorithm}"))
    });
    let others = ["1 seal", "2 seal", "2 record", "2 state"].map(String::from);
    let derive = |purpose: String| {
        let (derivation, mut key) = (hkdf::Hkdf::<sha2::Sha256>::new(None, &secret), vec![0; 32]);
        derivation.expand(format!("unimac {purpose}").as_bytes(), &mut key).map(|()| key).unwrap()
    };
    let keys = of_algorithms.chain(others).map(derive).chain([secret.clone()]);
    let forms = HashSet::<Vec<u8>>::from_iter(
        keys.flat_map(|key| [key[..16].into(), hex::encode(&key[..8]).into()]),
    );
    let sent = far.sent();
    assert!(sent.len() > 40 * PIECE && !sent.windows(16).any(|window| forms.contains(window)));
}

#[test]
#[ignore = "needs root and sshd"]
fn an_append_only_place_is_refreshed_but_never_emptied() {
    let far = Sshd::start(Scene::tagged(), "--root far --append-only");
    let scene = &far.scene;
    far.run("copy tree FAR").is(0);
    let first = scene.read("far/MANIFEST.unimac");
    scene.shell("mv tree/sub.txt tree/moved; rm tree/b; ln -sf moved tree/link").is(0);
    scene.edit("tree/a", "edited");
    scene.run("accept tree --edited --missing").is(0);
    far.run("copy tree FAR --delete").is(0).never_says("warning");
    scene.rot("far/sub/twin1", 0);
    far.run("repair FAR --from tree").is(0);
    far.run("prune FAR --older-than 0s").is(2).says("append-only");
    assert_eq!(scene.shell("cat far/.unimac/old/*/[ab]").out, "alphabravo");
    assert_eq!(scene.shell("cat far/.unimac/superseded/*/MANIFEST.unimac").out, first);
    far.run("verify FAR --against tree").is(0);
    scene.run("verify far").is(0);
    scene.write("far/.unimac/superseded/1/.unimac/place", "hidden");
    scene.run("verify far").is(1);

    far.run("copy tree FARther").is(2).says("--root");
    assert!(!scene.path("farther").exists());
}

#[test]
#[ignore = "needs root and sshd"]
fn a_path_never_meets_a_shell_and_a_missing_server_is_explained() {
    let far = Sshd::start(Scene::tagged(), "");
    far.run("copy tree FAR/-o;$(true)'`x`").is(0);
    assert!(far.scene.path("far/-o;$(true)'`x`/a").exists());
    fs::remove_file(far.scene.path("bin/unimac")).unwrap();
    far.run("copy tree FAR/copy").is(2).says("127.0.0.1 has no unimac; install it there");
}

#[test]
fn what_goes_wrong_before_the_greeting_is_explained() {
    let scene = Scene::tagged();
    let with = |script: &str, url: &str| {
        scene.write("script", format!("#!/bin/sh\n{script}\n"));
        scene.shell("cp script ssh; chmod +x ssh").is(0);
        let mut command = scene.command(&format!("verify {url}"));
        command.env("UNIMAC_SSH", "./ssh").env("UNIMAC_SSH_TIMEOUT", "60").run().is(2)
    };
    with("echo \"$@\" >&2; exit 255", "ssh://me@far:2222/a").says("-p 2222 me@far unimac serve)");
    with("echo \"error: unrecognized subcommand 'serve'\" >&2; exit 2", "ssh://far/a")
        .says("too old");
    with("echo unimac-serve 2", "ssh://far/a").says("install a newer unimac here");
    with("printf 'Welcome\\033[2J\\n'", "ssh://far/a")
        .says("must print nothing")
        .never_says("\x1b");
    with("touch ran", "ssh://-oProxyCommand=x/a").says("is no place");
    assert!(!scene.path("ran").exists());
    scene.run("verify tree --against tree").is(2).says("for a place over SSH");
}

/// Runs a script in which every host is `unimac serve` at the end of a pipe.
fn piped(scene: &Scene, script: &str) -> crate::Run {
    scene.write("ssh", "#!/bin/sh\nexec \"$U\" serve\n");
    scene.shell(&format!("chmod +x ssh; export UNIMAC_SSH=$PWD/ssh; {script}"))
}

#[test]
fn a_known_place_whose_folder_has_gone_is_not_made_anew() {
    let (scene, copy) = (Scene::tagged(), "$U copy tree ssh://localhost$PWD/disk/copy");
    piped(&scene, &format!("mkdir disk && {copy} && mv disk away && mkdir disk")).is(0);
    piped(&scene, copy).is(2).says("Mount its disk");
    assert!(!scene.path("disk/copy").exists());
    piped(&scene, &format!("mkdir disk/copy && {copy} && $U verify disk/copy")).is(0);
    piped(&scene, &format!("rm -r disk/copy && {copy} --force")).is(0);
}

#[test]
fn a_host_is_one_disk_however_it_is_spelt() {
    let scene = Scene::tagged();
    let places = "ssh://localhost$PWD/x ssh://LOCALHOST$PWD/y ssh://me@localhost:22$PWD/z";
    piped(&scene, &format!("$U copy tree {places} && $U health tree --copies 2")).is(0);
    piped(&scene, "$U health tree --copies 3").is(1).says("fewer than 3");
}

#[cfg(target_os = "linux")]
#[test]
fn a_connection_that_is_lost_at_any_point_invents_no_place_and_no_damage() {
    let scene = Scene::in_memory();
    let cut = r#"exec 3<&0; exec stdbuf -o0 head -c "${CUT:-1G}" < <("$U" serve 2>/dev/null <&3)"#;
    scene.write("ssh", format!("#!/bin/bash\n{cut}\n"));
    let run = |script: &str| {
        scene.shell(&format!("export UNIMAC_SSH=./ssh; FAR=ssh://aunt$PWD/far; {script}"))
    };
    run("chmod +x ssh && $U tag tree && $U copy tree $FAR").is(0);
    for bytes in (20..4000).step_by(60) {
        run(&format!("CUT={bytes} $U repair $FAR; CUT={bytes} $U keep tree")).never_says("damaged");
        let health = run("$U health tree --json").is(0).json();
        assert_eq!(health["places"].as_array().unwrap().len(), 2, "{bytes}: {health}");
    }
}
