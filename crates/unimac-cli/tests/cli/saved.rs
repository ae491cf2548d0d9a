//! Manifests, keys and lists after mail, a word processor or a Windows code page. Each works as the
//! clean one does, or is refused with its cause.

use crate::{KEY, MANIFEST, Scene};

const NAME: &str = "Café au lait, under a name that is long enough to be wrapped.jpg";

fn scene() -> Scene {
    let scene = Scene::new();
    scene.write(format!("tree/{NAME}"), "milk");
    scene
}

/// Breaks each line after every `width` characters.
fn broken(text: &str, width: usize, with: &str) -> String {
    let break_line = |line: &str| {
        let characters = Vec::from_iter(line.chars());
        Vec::from_iter(characters.chunks(width).map(String::from_iter)).join(with) + "\n"
    };
    text.lines().map(break_line).collect()
}

fn quoted_printable(text: &str) -> String {
    broken(&text.replace('=', "=3D").replace('é', "=C3=A9"), 75, "=\n")
}

fn in_code_page(text: &str) -> Vec<u8> {
    text.chars().map(|c| u8::try_from(c).unwrap()).collect()
}

#[test]
fn a_manifest_that_cannot_be_restored_is_told_why() {
    for format in [1, 2] {
        let scene = scene();
        match format {
            1 => scene.tag_in_format_1("tree", MANIFEST),
            _ => _ = scene.run("tag tree").is(0),
        }
        let text = scene.read(MANIFEST);
        let id = &text[text.find("key-id ").unwrap() + 7..][..16];
        for (saved, why) in [
            (quoted_printable(&text).into(), "quoted-printable"),
            (in_code_page(&text), "Windows code page"),
            (text.replace(" Café", "\nCafé").into(), "ends too soon; was it wrapped?"),
            (text.replace("wrapped.jpg", "\nwrapped.jpg").into(), "was the line above wrapped?"),
            (text.replace(id, &id.to_uppercase()).into(), "key-id in lower case"),
            (format!("{text}-- \nAnn\n").into(), "comes after the seal"),
        ] {
            scene.write(MANIFEST, saved);
            assert_eq!(scene.run("verify tree").is(1).says(why).out, "");
        }
    }
}

#[test]
fn a_key_may_be_wrapped_grouped_or_in_capitals() {
    let scene = Scene::tagged();
    let grouped = format!("Unimac-key-1: {}", broken(&KEY[13..], 8, " "));
    for key in [broken(KEY, 72, "\r\n"), grouped, KEY.to_uppercase()] {
        scene.write("key", &key);
        scene.run("verify tree").is(0);
        scene.run("mac -a cmac --key key tree/a").is(0);
        // It is still known for a key, so it is neither overwritten nor shown.
        scene.write("spare", &key);
        scene.run("tag tree --force -m spare").is(2).says("key");
        assert_eq!(scene.read("spare"), key);
    }
    scene.run(&format!("verify tree --key {}", KEY.to_uppercase())).is(2).never_says("0A0B0C");
    for (key, why) in [
        (format!("> {KEY}"), "other text before"),
        (format!("{{\\rtf1\\ansi {KEY}}}"), "as plain text"),
        (quoted_printable(KEY), "64 hex digits and nothing else"),
        ("\r\n".into(), "is empty"),
    ] {
        scene.write("key", key);
        scene.run("verify tree").is(2).says(why).never_says("keygen").never_says("0a0b0c");
    }
}

#[test]
fn a_list_that_spells_a_name_otherwise_is_told_how() {
    let scene = scene();
    scene.run("tag tree").is(0);
    let text = scene.run("export tree").is(0).out;
    let joined = String::from_iter(text.lines().map(|line| format!("\u{feff}{line}\r\n")));
    for (saved, status, says) in [
        (format!("{joined}\u{feff}").into(), 0, "agrees with 6 files"),
        (text.replace("Café", "CAFÉ").into(), 1, "wrapped.jpg by letter case"),
        (text.replace('é', "e\u{301}").into(), 1, "wrapped.jpg by Unicode normalisation"),
        (in_code_page(&text), 1, "Windows code page"),
        (quoted_printable(&text).into(), 1, "encoded for mail"),
        (broken(&text, 72, "\n").into(), 1, "must not be wrapped"),
        (text.replace('\n', "\0").into(), 0, "agrees with 6 files"),
    ] {
        scene.write("list", saved);
        scene.run("tag tree --check-list list").is(status).says(says);
    }
}
