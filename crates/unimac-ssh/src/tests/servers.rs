//! The client, with servers that fail or lie.

use super::*;
use crate::wire::{Change, Child, Entry, Question, Type};

type Meddle = fn(&mut Passing);

fn is_challenge(it: &Passing) -> bool {
    matches!(it.request, Request::Ask(_, Question::Challenge { .. }))
}

fn reads(it: &Passing, name: &str) -> bool {
    matches!(&it.request, Request::Ask(_, Question::Read(span)) if span.name.to_string() == name)
}

/// Changes the listing of the tree's own folder.
fn relist(it: &mut Passing, change: impl Fn(&mut Vec<Child>)) {
    if matches!(&it.request, Request::Ask(_, Question::List { folder, .. }) if folder.to_string() == ".")
    {
        let (mut rest, mut children) = (&it.payload[..], Vec::new());
        while let Ok((child, after)) = postcard::take_from_bytes(rest) {
            children.push(child);
            rest = after;
        }
        change(&mut children);
        it.payload.clear();
        children.iter().for_each(|child| wire::append(&mut it.payload, child));
    }
}

fn differs(findings: &[&str]) -> (Verdict, Vec<String>) {
    (Verdict::Differs, findings.iter().map(|&finding| finding.into()).collect())
}

#[test]
fn damage_on_either_side_or_both_is_told_apart() {
    let scene = Scene::copied(false);
    for (side, piece) in [("far", 1), ("near", 3), ("far", 5), ("near", 5), ("far", 10)] {
        rot(&scene.path(side).join("large"), piece * PIECE + 2);
    }
    let downloaded = Arc::new(Mutex::new(0));
    let count = downloaded.clone();
    let far = scene.far(move |it| {
        *count.lock().unwrap() += it.payload.len() * usize::from(reads(it, "large"))
    });
    assert_eq!(scene.verify(far).unwrap(), differs(&["Changed large [1, 5, 10]"]));
    // Only the piece that is bad here alone.
    assert_eq!(*downloaded.lock().unwrap(), PIECE as usize);

    fs::remove_file(scene.path("near/large")).unwrap();
    assert_eq!(scene.verify(scene.far(|_| {})).unwrap(), differs(&["Changed large [1, 5, 10]"]));
}

#[test]
fn old_answers_are_of_no_use() {
    let scene = Scene::copied(false);
    let old = Arc::new(Mutex::new(HashMap::new()));
    let replay = move |it: &mut Passing| {
        if let Request::Ask(_, Question::Challenge { span, .. }) = &it.request {
            let mut old = old.lock().unwrap();
            it.payload = old.entry(span.name.clone()).or_insert(it.payload.clone()).clone();
        }
    };
    assert_eq!(scene.verify(scene.far(replay.clone())).unwrap().0, Verdict::Intact);
    rot(&scene.path("far/sub/small"), 0);
    let (verdict, findings) = scene.verify(scene.far(replay)).unwrap();
    assert!(verdict == Verdict::Differs && findings.contains(&"Changed sub/small [0]".into()));
}

#[test]
fn the_manifests_own_tags_are_no_answer() {
    let scene = Scene::copied(false);
    let manifest = fs::read_to_string(scene.path("far/MANIFEST.unimac")).unwrap();
    let line = manifest.lines().find(|line| line.ends_with(" sub/small")).unwrap();
    let tag = line.split(' ').find(|word| word.len() == 32).unwrap();
    let tag = u128::from_str_radix(tag, 16).unwrap().to_be_bytes();
    let far = scene.far(move |it| {
        if matches!(&it.request, Request::Ask(_, Question::Challenge { span, .. }) if span.size == 5) {
            it.payload = tag.into();
        }
    });
    assert_eq!(scene.verify(far).unwrap(), differs(&["Changed sub/small [0]"]));
}

#[test]
fn a_listing_proves_nothing() {
    let scene = Scene::copied(false);
    let hiding =
        scene.far(|it| relist(it, |children| children.retain(|child| child.0 != b"large")));
    assert_eq!(scene.verify(hiding).unwrap(), differs(&["Missing large []"]));

    fs::remove_file(scene.path("far/large")).unwrap();
    let kind = Type::File { size: 10 * PIECE + 7, time: None, version: vec![], sparse: false };
    let entry = Entry { kind, mode: None };
    let boasting =
        scene.far(move |it| relist(it, |all| all.push((b"large".into(), Ok(entry.clone())))));
    let (verdict, findings) = scene.verify(boasting).unwrap();
    assert!(verdict != Verdict::Intact && findings[0].contains(" large "), "{findings:?}");
}

#[test]
fn nonsense_ends_the_connection() {
    fn add(it: &mut Passing, name: &[u8], count: usize) {
        let child = (name.to_vec(), Ok(Entry { kind: Type::Fifo, mode: None }));
        relist(it, |children| children.extend(vec![child.clone(); count]));
    }
    let scene = Scene::copied(false);
    let cases: [(Meddle, &str); 8] = [
        (|it| add(it, b"..", 1), "does not fit"),
        (|it| add(it, b"a/b", 1), "does not fit"),
        (|it| add(it, b"x", 5000), "does not fit"),
        (|it| add(it, b"x", 100_000), "too long"),
        (|it| it.payload.extend(vec![0; usize::from(is_challenge(it)) << 20]), "too long"),
        (|it| it.payload.truncate(if is_challenge(it) { 16 } else { usize::MAX }), "does not fit"),
        (|it| it.numbers.insert(0, u32::MAX), "not asked"),
        (|it| it.reply = Reply::Done, "does not fit"),
    ];
    for (index, (meddle, words)) in cases.into_iter().enumerate() {
        let far = scene.far(meddle);
        let (heard, mut options) = (Details::default(), VerifyOptions::default());
        options.against = Some(scene.near());
        let said = match unimac_files::verify(&far, &scene.key, &options, &heard) {
            Ok(report) if report.verdict == Verdict::Intact => panic!("case {index} has passed"),
            Ok(_) => heard.0.into_inner().unwrap(),
            Err(error) => error.to_string(),
        };
        assert!(said.contains(words), "case {index}: {said}");
    }
}

#[derive(Default)]
struct Details(Mutex<String>);

impl Observer for Details {
    fn found(&self, finding: Finding) {
        self.0.lock().unwrap().extend(finding.detail);
    }
}

#[test]
fn silence_ends_the_connection() {
    let (scene, patience) = (Scene::copied(false), Duration::from_millis(300));
    let stall = |it: &mut Passing| it.numbers.truncate(usize::from(!is_challenge(it)));
    let far = client::place("ssh://far/~", connect(scene.options.clone(), patience, stall));
    let error = scene.verify(far.unwrap()).unwrap_err().to_string();
    assert!(error.contains("has not answered"), "{error}");

    // This one does not even read, so the sender must give up too.
    let ((input, _silent), (_deaf, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let pipes = Pipes { input: Box::new(input), output: Box::new(output), ssh: None, patience };
    let link = client::link::Link::new(pipes).unwrap();
    (0..64).for_each(|_| drop(link.send(&Request::Open("/".into()), &[0; wire::CHUNK])));
    assert!(link.is_broken());
}

#[test]
fn what_reads_back_wrong_gets_no_name() {
    let scene = Scene::new(false);
    let draft = unimac_files::internal::draft_of(&unimac_files::Name::new("large".into()).unwrap());
    let draft = scene.path("far").join(draft.to_string());
    // This reply comes before that to the sync, and so before any challenge.
    let far = scene.far(move |it| {
        if matches!(&it.request, Request::Change(_, Change::Write { name, close: Some(_), .. }) if name.to_string() == "large") {
            rot(&draft, 9 * PIECE);
        }
        assert!(!reads(it, "large") && !reads(it, "sub/small"));
    });
    let (verdict, findings) = scene.copy(far).unwrap();
    assert!(
        verdict == Verdict::Differs && findings.contains(&"Changed large []".into()),
        "{findings:?}"
    );
    assert!(!scene.path("far/large").exists() && scene.path("far/sub/small").exists());
}

#[test]
fn a_copy_that_is_already_there_is_not_downloaded() {
    let scene = Scene::new(false);
    fs::copy(scene.path("near/large"), scene.path("far/large")).unwrap();
    let far = scene.far(|it| {
        let writes = matches!(&it.request, Request::Change(_, Change::Write { name, .. }) if name.to_string() == "large");
        assert!(!reads(it, "large") && !writes);
    });
    assert_eq!(scene.copy(far).unwrap(), (Verdict::Intact, vec![]));
}
