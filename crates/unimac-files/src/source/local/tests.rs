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

#[test]
fn files_that_are_read_together_fare_as_they_do_alone() {
    let (tree, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let store = |from_disk| {
        Local::new(
            Root::open(tree.path()).unwrap().unwrap(),
            Access { from_disk, ..Access::default() },
        )
    };
    let (cached, direct) = (store(false), store(true));
    let files = Vec::from_iter((0..400).map(|number| {
        let path = tree.path().join(number.to_string());
        let len = [0, 4096, rng.usize(..9000), rng.usize(..70_000)][rng.usize(..4)];
        fs::write(&path, Vec::from_iter(std::iter::repeat_with(|| rng.u8(..)).take(len))).unwrap();
        let name = name(&number.to_string());
        let Kind::File(facts) = cached.describe(&name).unwrap().0 else { panic!() };
        match rng.u8(..20) {
            0 => fs::remove_file(&path).unwrap(),
            1 => fs::write(&path, vec![1; len + 1]).unwrap(),
            2 => fs::write(&path, vec![1; len / 2]).unwrap(),
            _ => {}
        }
        (name, facts)
    }));
    let mut readers = [cached.reader(), direct.reader()];
    // Some that were foreseen are never asked for.
    for index in (0..files.len()).filter(|index| index % 37 != 5) {
        let [alone, together] = readers.each_mut().map(|reader| {
            let ((name, facts), mut bytes) = (&files[index], Vec::<u8>::new());
            reader.foresee(&mut files[index..].iter().map(|(name, facts)| (name, facts)));
            let read = reader.read(name, facts, 0..facts.size, &mut |chunk| {
                chunk.slices().for_each(|slice| bytes.extend(slice));
                Ok(())
            });
            read.and_then(|()| reader.confirm(facts))
                .map(|()| bytes)
                .map_err(|it| format!("{it:?}"))
        });
        assert!(alone == together, "{index}");
    }
}
