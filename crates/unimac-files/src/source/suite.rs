//! The tests that every store passes. They ask what it can do, and hold it to that.

use std::io;

use super::{Attributes, Over, Target, read_all};
use crate::key::Chunk;
use crate::model::entry::Kind;
use crate::model::name::Name;
use crate::model::time::Time;
use crate::model::trouble::Trouble;
use crate::source::place::Remote;

const TIME: Time = Time { seconds: 1_700_000_000, nanos: 0 };

/// As [`check_store`], for an empty folder in a far store.
pub fn check_remote(remote: &Remote) {
    check_store(&*remote.0.tree().expect("it opens"));
}

/// Panics unless `store`, which is an empty folder, keeps the contract of [`Target`].
pub fn check_store(store: &dyn Target) {
    let suite = Suite(store);
    suite.files();
    suite.drafts();
    suite.renames();
    suite.records();
    if store.abilities().keeps_entries {
        suite.entries();
        suite.odd_names();
    }
}

struct Suite<'a>(&'a dyn Target);

fn name(path: &str) -> Name {
    Name::parse(path.as_bytes()).unwrap()
}

#[track_caller]
fn fails<T>(result: io::Result<T>, trouble: Trouble) {
    assert_eq!(result.err().as_ref().map(Trouble::of), Some(trouble));
}

impl Suite<'_> {
    fn folder(&self, path: &str) {
        if self.0.abilities().keeps_entries {
            self.0.make_folder(&name(path)).unwrap();
        }
    }

    fn write(&self, path: &str, bytes: &[u8], over: &Over) -> io::Result<()> {
        let mut draft = self.0.draft(&name(path), bytes.len() as u64)?;
        bytes.chunks(70_001).try_for_each(|part| draft.write(Chunk::Data(part)))?;
        let draft = draft.close(Attributes { time: Some(TIME), mode: Some(0o640) }, over)?;
        assert_eq!(draft != name(path), self.0.abilities().hides_drafts);
        self.0.sync()?;
        self.0.place(&draft, &name(path))
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let Kind::File(facts) = self.0.describe(&name(path))?.0 else { panic!("{path}") };
        let mut bytes = Vec::new();
        read_all(self.0, &name(path), &facts, &mut bytes).map(|()| bytes)
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let children = self.0.list(&name(folder)).unwrap().into_iter();
        let mut names = Vec::from_iter(children.map(|c| String::from_utf8(c.0.into()).unwrap()));
        names.sort();
        names
    }

    fn files(&self) {
        assert_eq!(self.names(""), [""; 0]);
        fails(self.0.describe(&name("absent")), Trouble::Absent);
        self.folder("files");
        let large = Vec::from_iter((0..300_000_u32).map(|i| (i % 251) as u8));
        let files = [("files/50% +é&", &b"odd"[..]), ("files/empty", b""), ("files/large", &large)];
        for (path, bytes) in files {
            self.write(path, bytes, &Over::Nothing).unwrap();
            assert_eq!(self.read(path).unwrap(), bytes);
        }
        assert_eq!(self.names("files"), ["50% +é&", "empty", "large"]);
        assert!(self.0.describe(&name("files")).unwrap().0.is_dir());

        let Kind::File(facts) = self.0.describe(&name("files/large")).unwrap().0 else { panic!() };
        let mut part = Vec::<u8>::new();
        let mut take = |chunk: Chunk<'_>| {
            chunk.slices().for_each(|bytes| part.extend(bytes));
            Ok(())
        };
        let mut reader = self.0.reader();
        for range in [65_536..131_072, 4097..9001, 299_999..300_000] {
            reader.read(&name("files/large"), &facts, range, &mut take).unwrap();
        }
        assert_eq!(part, [&large[65_536..131_072], &large[4097..9001], &large[299_999..]].concat());
        // A file can be replaced while a reader of it lives, and though it is read-only.
        if self.0.abilities().keeps_entries {
            let read_only = Attributes { time: None, mode: Some(0o444) };
            self.0.adjust(&name("files/large"), read_only).unwrap();
            self.0.adjust(&name("files/empty"), read_only).unwrap();
        }
        self.write("files/large", b"small", &Over::Anything).unwrap();
        assert_eq!(self.read("files/large").unwrap(), b"small");

        self.0.remove(&name("files/empty"), false).unwrap();
        fails(self.read("files/empty"), Trouble::Absent);
    }

    fn drafts(&self) {
        self.folder("drafts");
        self.write("drafts/file", b"old", &Over::Nothing).unwrap();
        let mut draft = self.0.draft(&name("drafts/file"), 6).unwrap();
        draft.write(Chunk::Data(b"new")).unwrap();
        drop(draft);
        assert_eq!(self.read("drafts/file").unwrap(), b"old");
        assert_eq!(self.names("drafts"), ["file"]);
        if !self.0.abilities().hides_drafts {
            fails(self.write("drafts/file", b"new", &Over::Nothing), Trouble::Taken);
        }
        self.0.preserve(&name("drafts/file"), &name("drafts/was")).unwrap();
        self.write("drafts/file", b"newer", &Over::Anything).unwrap();
        assert_eq!(self.read("drafts/file").unwrap(), b"newer");
        assert_eq!(self.read("drafts/was").unwrap(), b"old");
    }

    fn renames(&self) {
        self.folder("from");
        self.folder("to");
        self.write("from/a", b"a", &Over::Nothing).unwrap();
        self.write("to/b", b"b", &Over::Nothing).unwrap();
        fails(self.0.rename(&name("from/a"), &name("to/b")), Trouble::Taken);
        fails(self.0.preserve(&name("from/a"), &name("to/b")), Trouble::Taken);
        fails(self.0.rename(&name("from/absent"), &name("to/c")), Trouble::Absent);
        self.0.rename(&name("from/a"), &name("to/a")).unwrap();
        fails(self.read("from/a"), Trouble::Absent);
        assert_eq!([self.read("to/a").unwrap(), self.read("to/b").unwrap()], [b"a", b"b"]);
    }

    fn records(&self) {
        self.folder("records");
        for text in [&b"first"[..], b"and second"] {
            self.0.put(&name("records/one"), &mut &*text, text.len() as u64).unwrap();
            assert_eq!(self.read("records/one").unwrap(), text);
        }
        assert_eq!(self.names("records"), ["one"]);
        assert_eq!(self.0.birthmark(&name("records")), self.0.birthmark(&name("records")));
    }

    /// A store holds a name exactly, or says that it cannot.
    fn odd_names(&self) {
        self.folder("odd");
        let mut held = Vec::new();
        for odd in ["12:30", "a\\b", "why?"] {
            let path = format!("odd/{odd}");
            fails(self.0.describe(&name(&path)), Trouble::Absent);
            match self.0.put(&name(&path), &mut &b"x"[..], 1) {
                Ok(()) => held.push(odd),
                Err(error) => assert!(error.to_string().contains("cannot hold a name"), "{error}"),
            }
        }
        assert_eq!(self.names("odd"), held);
    }

    fn entries(&self) {
        self.folder("entries");
        self.folder("entries");
        self.write("entries/file", b"x", &Over::Nothing).unwrap();
        fails(self.0.make_folder(&name("entries/file")), Trouble::Taken);
        let time = || self.0.describe(&name("entries/file")).unwrap().0.file().unwrap().time;
        assert_eq!(time(), Some(TIME));
        let later = Some(Time { seconds: TIME.seconds + 60, ..TIME });
        self.0.adjust(&name("entries/file"), Attributes { time: later, mode: None }).unwrap();
        assert_eq!(time(), later);

        match self.0.make_link(&name("entries/link"), b"file") {
            Err(error) => assert_eq!(Trouble::of(&error), Trouble::Unsupported),
            Ok(()) => {
                self.0.rename(&name("entries/link"), &name("entries/moved")).unwrap();
                let moved = self.0.describe(&name("entries/moved")).unwrap().0;
                assert_eq!(moved, Kind::Link(b"file".into()));
            }
        }
        assert!(self.0.remove(&name("entries"), true).is_err());
        assert_eq!(self.read("entries/file").unwrap(), b"x");
    }
}

#[cfg(test)]
mod tests {
    use super::check_store;
    use crate::source::Target;
    use crate::source::local::{Access, Local, Root};
    use crate::source::memory::Memory;

    #[test]
    fn a_folder_passes() {
        for from_disk in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let root = Root::open(folder.path()).unwrap().unwrap();
            let store = Local::new(root, Access { from_disk, ..Access::default() });
            check_store(&store);
            assert!(store.room() > Some(0) && store.lost_times() == 0);
        }
    }

    #[test]
    fn memory_passes_as_a_disk_and_as_a_bucket() {
        check_store(&Memory::default());
        check_store(&Memory::bucket());
    }
}
