//! What the suite of all stores cannot ask of a folder.

use std::fs;
use std::os::unix::fs::{FileExt, symlink};

use super::opened::{Opened, find_holes};
use super::{Access, Local, Root};
use crate::key::Chunk;
use crate::model::entry::Kind;
use crate::model::name::Name;
use crate::source::buffer::{Buffer, CACHED};
use crate::source::{Source, read_all};

fn name(path: &str) -> Name {
    Name::parse(path.as_bytes()).unwrap()
}

#[test]
fn the_caveat_covers_each_file_system_that_was_read() {
    let (tree, memory) = (tempfile::tempdir().unwrap(), tempfile::tempdir_in("/dev/shm").unwrap());
    fs::write(memory.path().join("file"), "in memory").unwrap();
    symlink(memory.path().join("file"), tree.path().join("link")).unwrap();
    for from_disk in [false, true] {
        let root = Root::open(tree.path()).unwrap().unwrap();
        let store = Local::new(root, Access { follow_links: true, from_disk, threads: None });
        let Kind::File(facts) = store.describe(&name("link")).unwrap().0 else { panic!() };
        read_all(&store, &name("link"), &facts, &mut Vec::new()).unwrap();
        let caveat = store.abilities().cache_caveat;
        assert_eq!(caveat.is_some_and(|caveat| caveat.contains("on no disk")), from_disk);
    }
}

#[test]
fn holes_that_are_found_by_reading_stand_for_the_same_bytes() {
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(b"between", 200_000).and_then(|()| file.set_len(1_000_001)).unwrap();
    let facts = super::sys::facts(&file).unwrap().unwrap();
    let (mut bytes, mut in_holes) = (Vec::<u8>::new(), 0);
    let mut take = |chunk: Chunk<'_>| {
        in_holes += if let Chunk::Zeros(len) = chunk { len } else { 0 };
        chunk.slices().for_each(|slice| bytes.extend(slice));
        Ok(())
    };
    let (mut buffer, mut take) =
        (Buffer::new(CACHED), |chunk: Chunk<'_>| find_holes(chunk, &mut take));
    Opened::cached(file).read_data(&mut buffer, &facts, 0..facts.size, &mut take).unwrap();
    assert_eq!(bytes, [&[0; 200_000][..], b"between", &[0; 799_994]].concat());
    assert_eq!(in_holes, 14 << 16);
}
