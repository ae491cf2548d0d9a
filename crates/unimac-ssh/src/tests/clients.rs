//! The server, with clients that try what they may not.

use std::collections::BTreeSet;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use unimac_files::Name;
use unimac_files::internal::{Challenge, draft_of};

use super::*;
use crate::client::link::Link;
use crate::wire::{Attributes, Change, Over, Question, Span};

fn name(path: &str) -> Name {
    Name::new(path.into()).unwrap()
}

fn link(scene: &Scene) -> Link {
    let host = client::address::Host { user: None, name: "far".into(), port: None };
    Link::new(connect(scene.options.clone(), PATIENCE, |_| {})(&host).unwrap()).unwrap()
}

/// The contents of all the files below `path`.
fn contents(path: &Path) -> BTreeSet<Vec<u8>> {
    let kind = path.symlink_metadata().unwrap().file_type();
    match kind.is_dir() {
        true => path.read_dir().unwrap().flat_map(|it| contents(&it.unwrap().path())).collect(),
        false => kind.is_file().then(|| fs::read(path).unwrap()).into_iter().collect(),
    }
}

/// Every change that can be made to `a`, or from there to `b`.
fn changes(a: &Name, b: &Name) -> [Change; 12] {
    let (name, close) = (|| a.clone(), Some(Attributes::default()));
    [
        Change::Write { name: name(), offset: 0, zeros: 0, close },
        Change::Write { name: name(), offset: 1, zeros: 0, close },
        Change::Place { name: name(), over: Over::Anything },
        Change::Put { name: name(), over: Over::Anything },
        Change::Adjust(name(), Attributes { time: None, mode: Some(0o4777) }),
        Change::Preserve { from: name(), to: b.clone() },
        Change::Rename { from: name(), to: b.clone() },
        Change::Remove { name: name(), is_folder: false },
        Change::Remove { name: name(), is_folder: true },
        Change::MakeFolder { name: name(), mode: Some(0o777) },
        Change::MakeLink(name()),
        Change::MakeFifo(name()),
    ]
}

#[test]
fn no_path_or_link_leads_out_of_the_root() {
    let scene = Scene::new(false);
    let (link, secret) = (link(&scene), scene.path("near/sub/small"));
    let (before, mode) = (contents(&scene.path("near")), secret.metadata().unwrap().permissions());
    let send = |request, payload: &[u8]| link.send(&request, payload).reply().is_ok();
    assert!(send(Request::Change(0, Change::MakeLink(name("out"))), b"../near"));
    let [near, far] = ["near", "far"].map(|side| scene.path(side).display().to_string());
    for path in
        ["/", &near, "/~/../near", &format!("{far}/../near"), &format!("{far}x"), "/~/out/sub"]
    {
        assert!(!send(Request::Open(path.into()), &[]), "{path}");
    }
    assert!(send(Request::Open(far), &[]));
    for path in ["out/sub/small", "file"] {
        let span = Span { name: name(path), size: 5, version: vec![], start: 0, len: 5 };
        _ = symlink(&secret, scene.path("far/file"));
        for question in [
            Question::Read(span.clone()),
            Question::Challenge { span, piece_size: 1, challenge: Challenge::draw().unwrap() },
            Question::List {
                folder: name(if path == "file" { "out" } else { "out/sub" }),
                most: 9999,
            },
        ] {
            assert!(!send(Request::Ask(0, question), &[]));
        }
        for change in changes(&name(path), &name("out/new")) {
            for bait in [name("file"), draft_of(&name("file"))] {
                let bait = scene.path("far").join(bait.to_string());
                _ = fs::remove_file(&bait).or_else(|_| fs::remove_dir(&bait));
                symlink(&secret, bait).unwrap();
            }
            assert!(!send(Request::Change(0, change), b"x") || path == "file");
        }
    }
    let merges = Change::Merges { folder: Name::default(), a: b"a/../../x".into(), b: b"b".into() };
    assert!(!send(Request::Change(0, merges), &[]));
    assert_eq!(contents(&scene.path("near")), before);
    assert_eq!(secret.metadata().unwrap().permissions(), mode);
    assert!(!scene.path("near/new").exists());
}

#[test]
fn a_request_that_breaks_the_protocol_ends_the_server() {
    let scene = Scene::new(false);
    let mut escaping = Vec::new();
    wire::append_frame(
        &mut escaping,
        0,
        &Request::Ask(0, Question::Describe(name("aa/near"))),
        &[],
    );
    let at = escaping.len() - "aa/near".len();
    escaping[at..at + 2].copy_from_slice(b"..");
    for (bytes, words) in [
        ([wire::greeting(), escaping].concat(), "leaves its tree"),
        ([wire::greeting(), vec![0xff; 8]].concat(), "may not have 4294967295 bytes"),
        (b"unimac-serve 99\n".into(), "protocol 99"),
    ] {
        let mut output = Vec::new();
        let error = serve(&bytes[..], &mut output, &scene.options).unwrap_err().to_string();
        assert!(error.contains(words) && output == wire::greeting(), "{error}");
    }
}

#[test]
fn no_changes_destroy_anything_in_an_append_only_place() {
    let mut names = Vec::from_iter(
        [
            "large",
            "sub",
            "sub/small",
            "new",
            "MANIFEST.unimac",
            ".unimac",
            ".unimac/place",
            ".unimac/new",
        ]
        .into_iter()
        .chain([".unimac/old", ".unimac/old/x", ".unimac/superseded", ".unimac-01234567"])
        .map(name),
    );
    names.extend([
        draft_of(&name("large")),
        draft_of(&name("new")),
        draft_of(&draft_of(&name("new"))),
    ]);
    for seed in 0..3 {
        let (scene, mut rng) = (Scene::copied(true), fastrand::Rng::with_seed(seed));
        let (before, link) = (contents(&scene.path("far")), link(&scene));
        let mut made = 0;
        for _ in 0..600 {
            let [a, b] = [(); 2].map(|()| rng.choice(&names).unwrap());
            let change = rng.choice(changes(a, b)).unwrap();
            made += u32::from(link.send(&Request::Change(0, change), b"x").done().is_ok());
        }
        assert!(made > 50 && contents(&scene.path("far")).is_superset(&before), "seed {seed}");
    }
}

#[test]
fn a_confined_client_makes_no_set_user_id_file() {
    let scene = Scene::copied(false);
    let change = Change::Adjust(name("large"), Attributes { time: None, mode: Some(0o6755) });
    link(&scene).send(&Request::Change(0, change), &[]).done().unwrap();
    assert_eq!(scene.path("far/large").metadata().unwrap().permissions().mode() & 0o7777, 0o755);
}
