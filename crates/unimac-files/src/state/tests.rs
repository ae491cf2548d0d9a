//! What a state folder of version 1 holds must open in every release. **Never change the fixture.**

use std::fs;
use std::path::Path;

use super::State;
use super::journal::Journal;
use crate::key::master::MasterKey;
use crate::model::entry::Facts;
use crate::model::name::Name;
use crate::model::time::Time;
use crate::source::place::Address;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/state-1");
const TIME: Time = Time { seconds: -2, nanos: 5 };

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy(&from, &to)
        } else {
            fs::write(to, fs::read(from).unwrap()).unwrap()
        }
    }
}

#[test]
fn the_fixture_opens() {
    let folder = tempfile::tempdir().unwrap();
    copy(FIXTURE.as_ref(), folder.path());
    let key = MasterKey::read(&folder.path().join("key")).unwrap();
    let state = State::new(folder.path(), &key, &());
    let name = Name::parse(b"a b/\xff").unwrap();

    let released = state.released();
    let tree = released.tree_at(&Address::new("/archive/MANIFEST.unimac")).unwrap();
    let spares = Vec::from_iter(released.spares(tree));
    let [second, first] = [0, 1].map(|i| spares[i].generation());
    assert_eq!([second.number, first.number], [2, 1]);
    assert!(released.vouches(tree, first, second) && !released.vouches(tree, second, first));
    assert_eq!(released.mount_of("/usb disk/archive".as_ref()), Some("/usb disk".into()));
    let checks = released.checks(&Address::new("/archive"), tree, &[]).unwrap();
    let round = checks.round(&[]).unwrap();
    assert_eq!(round.last_ended, "2026-12-25T09:00:00Z".parse().ok());
    assert_eq!(round.next, (name.clone(), 1 << 23));
    assert_eq!(checks.bad[&name].offsets, [0].into());
    assert_eq!(checks.doubts, [(7, TIME)].into());
    let journal = Journal::open(&state, b"/archive", spares[0].header.scheme()).unwrap();
    let facts =
        Facts { size: 9 << 20, time: Some(TIME), version: [3; 16].into(), ..Facts::default() };
    assert_eq!(journal.recall(&name, &facts, 0, facts.size).unwrap().pieces(), [[1; 16], [2; 16]]);
}
