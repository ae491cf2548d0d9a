//! Verified reads.

use std::io::{self, Read, Seek, SeekFrom};

use super::{PIECE, World};
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::model::entry::Kind;
use crate::model::name::Name;
use crate::model::time::Time;
use crate::ops::tag::{TagOptions, tag};
use crate::ops::tree::Tree;
use crate::source::memory::{File, Memory};

#[test]
fn a_read_gives_the_recorded_bytes_or_fails_and_costs_one_piece() {
    for seed in 0..40 {
        let mut world = World::new(seed);
        let tree = Tree::new(&world.tree.place(), &world.key, &Default::default()).unwrap();
        let recorded = world.tree.disk().nodes.clone();
        let Some(name) = world.pick_file() else { continue };
        let (mut file, recorded) =
            (tree.open(&name).unwrap(), &recorded[&name].file().unwrap().bytes);
        // The storage turns hostile after the file has been opened.
        let bad = world.rng.usize(..recorded.len());
        if let Some(Kind::File(stored)) = world.tree.disk().nodes.get_mut(&name) {
            stored.bytes[bad] ^= 1;
        }
        for _ in 0..10 {
            let (at, mut buffer) = (world.rng.usize(..recorded.len()), [0; 100]);
            file.seek(SeekFrom::End(at as i64 - recorded.len() as i64)).unwrap();
            world.tree.disk().reads.clear();
            match file.read(&mut buffer) {
                Ok(read) => assert!(
                    read > 0
                        && buffer[..read] == recorded[at..][..read]
                        && at / PIECE != bad / PIECE
                ),
                Err(error) => {
                    assert!(
                        at / PIECE == bad / PIECE
                            && buffer == [0; 100]
                            && error.kind() == io::ErrorKind::InvalidData
                    );
                    assert_eq!(error.downcast::<Error>().unwrap().kind(), ErrorKind::Mismatch);
                }
            }
            assert!(world.tree.disk().reads.len() <= 1);
        }
    }
}

#[test]
fn reading_ahead_begins_at_the_third_piece_and_changes_no_result() {
    const LARGE: usize = 2 << 20;
    let (disk, key) = (Memory::default(), MasterKey::generate().unwrap());
    let (name, mut bytes) = (Name::parse(b"film").unwrap(), vec![0; 6 * LARGE]);
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let store = |bytes: &[u8]| {
        let time = Time { seconds: 0, nanos: 0 };
        let file = File { bytes: bytes.into(), time, bad_byte: None, restless: 0 };
        disk.disk().nodes.insert(name.clone(), Kind::File(file));
    };
    store(&bytes);
    let options = TagOptions { piece_size: Some(LARGE as u64), ..Default::default() };
    assert!(tag(&disk.place(), &key, &options, &()).unwrap().written);
    let tree = Tree::new(&disk.place(), &key, &Default::default()).unwrap();
    // Reads the first byte of each of these pieces, and gives the pieces that were fetched.
    let fetched = |pieces: &[usize]| {
        disk.disk().reads.clear();
        let (mut file, mut byte) = (tree.open(&name).unwrap(), [0]);
        for piece in pieces {
            file.seek(SeekFrom::Start((piece * LARGE) as u64)).unwrap();
            file.read_exact(&mut byte).ok()?;
            assert_eq!(byte[0], bytes[piece * LARGE]);
        }
        drop(file);
        let mut fetched =
            Vec::from_iter(disk.disk().reads.iter().map(|read| read.1.start as usize / LARGE));
        fetched.sort_unstable();
        Some(fetched)
    };
    assert_eq!(fetched(&[1, 2, 4, 5]).unwrap(), [1, 2, 4, 5]);
    assert_eq!(fetched(&[0, 1, 2, 0]).unwrap(), [0, 0, 1, 2, 3, 4]);
    assert_eq!(fetched(&[0, 1, 2, 3, 4, 5]).unwrap(), [0, 1, 2, 3, 4, 5]);

    let mut damaged = bytes.clone();
    damaged[4 * LARGE - 1] ^= 1;
    store(&damaged);
    assert_eq!(fetched(&[0, 1, 2, 5]).unwrap(), [0, 1, 2, 3, 4, 5]);
    assert_eq!(fetched(&[0, 1, 2, 3]), None);
}

#[cfg(unix)]
#[test]
fn links_are_followed_as_they_were_recorded_and_only_inside_the_tree() {
    use std::fs;

    let (folder, key) = (tempfile::tempdir().unwrap(), MasterKey::generate().unwrap());
    let path = |name: &str| folder.path().join(name);
    let content = "weights ".repeat(PIECE);
    ["blobs", "snapshots/1"].iter().for_each(|name| fs::create_dir_all(path(name)).unwrap());
    fs::write(path("blobs/x"), &content).unwrap();
    for (name, target) in [
        ("snapshots/1/model", "../../blobs/x"),
        ("main", "snapshots/1"),
        ("loop", "loop"),
        ("out", "../x"),
        ("root", "/blobs/x"),
    ] {
        std::os::unix::fs::symlink(target, path(name)).unwrap();
    }
    let options = TagOptions { piece_size: Some(PIECE as u64), ..Default::default() };
    assert!(tag(&folder.path().into(), &key, &options, &()).unwrap().written);
    let tree = Tree::new(&folder.path().into(), &key, &Default::default()).unwrap();
    let open = |name: &str| tree.open(&Name::parse(name.as_bytes()).unwrap());
    fs::remove_file(path("main")).and_then(|()| fs::write(path("added"), "")).unwrap();

    assert_eq!(io::read_to_string(open("main/model").unwrap()).unwrap(), content);
    for name in ["added", "blobs", "loop", "out", "root"] {
        assert_eq!(open(name).unwrap_err().kind(), ErrorKind::NotRecorded, "{name}");
    }
    let mut file = open("blobs/x").unwrap();
    fs::write(path("blobs/x"), &content[..PIECE + 1]).unwrap();
    file.read_exact(&mut [0; PIECE]).unwrap();
    assert_eq!(file.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::InvalidData);
}
