//! `mac`, `algorithms`, `bench` and `completions`.

use unimac::{Algorithm, Key, Mac};

use crate::{Runs, Scene, noise};

const ZERO: &str = "00000000000000000000000000000000";

#[test]
fn mac_gives_the_librarys_tag_for_every_algorithm() {
    let scene = Scene::new();
    let data = noise(1_200_000);
    scene.write("data", &data);
    let listed = scene.run("algorithms --json").is(0).json();
    assert_eq!(listed.as_array().unwrap().len(), Algorithm::all().len());
    for (row, &algorithm) in listed.as_array().unwrap().iter().zip(Algorithm::all()) {
        let (key, nonce) = (noise(algorithm.key_len()), noise(algorithm.nonce_len()));
        let expected =
            format!("{}\n", Key::new(algorithm, &key).unwrap().tag(&nonce, &data).unwrap());
        let nonce = if nonce.is_empty() {
            String::new()
        } else {
            format!("--nonce {}", hex::encode(nonce))
        };
        let command = format!(
            "mac -a {} --key-hex {} {nonce}",
            row["name"].as_str().unwrap(),
            hex::encode(key)
        );
        assert_eq!(scene.run(&format!("{command} data")).is(0).out, expected);
        assert_eq!(scene.pipe(&command, &data).is(0).out, expected);
    }
}

#[test]
fn mac_verifies_and_explains() {
    let scene = Scene::new();
    let mac = |rest: &str| scene.run(&format!("mac -a lemac {rest}"));
    scene.write("hex", format!("{ZERO}\r\n"));
    mac(&format!("--key hex --nonce {ZERO} --verify 52282E853C9CFEB5537D33FB916A341F")).is(0);
    mac(&format!("--key hex --nonce {ZERO} --verify {ZERO}")).is(1).says("does not match");
    mac(&format!("--key hex --nonce {ZERO} --verify 52282e85")).is(1).says("must have 16");
    mac(&format!("--key key --nonce {ZERO}")).is(0);
    mac(&format!("--key tree/a --nonce {ZERO}")).is(2).says("neither");
    mac("--key hex").is(2).says("needs a nonce");
    mac("--key hex --nonce 00").is(2).says("the nonce has 1 byte,");
    mac(&format!("--key-hex 00 --nonce {ZERO}")).is(2).says("the key has 1 byte,");
    mac(&format!("--key hex --nonce {ZERO} tree")).is(2).says("tree");
    assert!(!mac("--key-hex secret --nonce 00").is(2).says("hex digits").err.contains("secret"));
    scene.run("mac -a md5 --key hex").is(2).says("lemac-tree");
}

#[test]
fn mac_takes_its_key_from_the_environment_but_never_the_default_one() {
    let scene = Scene::new();
    let mac = |rest: &str| scene.command(&format!("mac -a cmac tree/a {rest}"));
    let with =
        |line: &str, rest| mac(rest).env_remove("UNIMAC_KEY_FILE").env("UNIMAC_KEY", line).run();
    let derived = mac("--key key").run().is(0).out;
    let raw = mac(&format!("--key-hex {ZERO}")).run().is(0).out;
    assert_ne!(derived, raw);
    assert_eq!(mac("").run().is(0).out, derived);
    assert_eq!(with(&scene.read("key"), "").is(0).out, derived);
    assert_eq!(with(ZERO, "").is(0).out, raw);
    assert_eq!(with(ZERO, "--key key").is(0).out, derived);
    assert!(!with("secret", "").is(2).says("UNIMAC_KEY holds neither").err.contains("secret"));
    scene.write(".config/unimac/key", scene.read("key"));
    with("", "").is(2).says("no key");
}

#[test]
fn the_back_end_can_be_forced() {
    let scene = Scene::tagged();
    let on = |backend, arguments| scene.command(arguments).env("UNIMAC_BACKEND", backend).run();
    on("portable", "verify tree").is(0);
    assert_eq!(
        on("portable", "bench -a lemac --size 64 --json").is(0).json()[0]["backend"],
        "portable"
    );
    on("mmx", "verify tree").is(2).says("UNIMAC_BACKEND");
}

#[test]
fn help_and_completions() {
    let scene = Scene::new();
    scene.run("tag --help").is(0).says("Examples");
    scene.run("completions zsh").is(0).says("--new-key");
    scene.run("algorithms").is(0).says("unreviewed");
    scene.run("").is(2).says("Daily use:");
}

#[test]
fn algorithms_explains_its_bounds() {
    let listed = Scene::new().run("algorithms").is(0).out;
    let (table, legend) = listed.split_once("\n\n").unwrap();
    assert_eq!(table.lines().count(), 1 + Algorithm::all().len());
    for letter in ["L is the length", "q the number", "J is the height"] {
        assert!(legend.contains(letter), "{legend}");
    }
    let hmac = table.lines().find(|line| line.starts_with("hmac-sha256")).unwrap();
    assert!(hmac.contains("2^-256, 32-byte key"), "{hmac}");
}

#[test]
fn a_command_that_takes_no_path_gives_no_advice_on_paths() {
    let scene = Scene::new();
    scene.run("bench lemac-tree").is(2).says("put -a before an algorithm");
    for arguments in
        ["bench lemac-tree", "bench -a lemac 64", "algorithms gmac", "completions zsh x"]
    {
        let error = scene.run(arguments).is(2).says("unexpected argument").err;
        assert!(!error.contains("path"), "{error}");
    }
}
