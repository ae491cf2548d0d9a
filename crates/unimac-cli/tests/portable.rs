//! Stories of one archive, through every command that reads or writes. They use no shell and nothing
//! of Unix, so that they run on every system.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use serde_json::Value;
use sha2::{Digest, Sha256};

const PIECE: usize = 64 << 10;
const FILM: &str = "2026/été 夏/film.mkv";

/// A file's bytes and time.
type Content = (Vec<u8>, SystemTime);

/// A scratch folder with a key, and the tagged tree `photos`.
struct Scene(tempfile::TempDir);

impl Scene {
    fn new() -> Self {
        let scene = Self(tempfile::tempdir().unwrap());
        scene.write(&format!("photos/{FILM}"), &noise(3 * PIECE + 17));
        scene.write("photos/2026/cat.jpg", &noise(5000));
        scene.write("photos/notes.txt", b"one\r\ntwo\n\x1athree");
        scene.write("photos/empty", b"");
        fs::create_dir(scene.path("photos/later")).unwrap();
        scene.run(0, "keygen key");
        scene.run(0, "tag photos --piece-size 64K");
        scene
    }

    fn path(&self, name: &str) -> PathBuf {
        name.split('/').fold(self.0.path().into(), |path: PathBuf, part| path.join(part))
    }

    /// Each length has a time of its own, long ago.
    fn write(&self, name: &str, content: &[u8]) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = File::create(path).unwrap();
        file.write_all(content).unwrap();
        let age = Duration::new(1_700_000_000 + 60 * content.len() as u64, 123_456_700);
        file.set_modified(SystemTime::UNIX_EPOCH + age).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Flips a bit, and leaves the time as it was.
    fn rot(&self, name: &str, offset: usize) {
        let mut file = File::options().read(true).write(true).open(self.path(name)).unwrap();
        let (time, mut byte) = (file.metadata().unwrap().modified().unwrap(), [0]);
        file.seek(SeekFrom::Start(offset as u64)).and_then(|_| file.read_exact(&mut byte)).unwrap();
        file.seek(SeekFrom::Current(-1)).and_then(|_| file.write_all(&[byte[0] ^ 4])).unwrap();
        file.set_modified(time).unwrap();
    }

    fn protect(&self, name: &str) {
        let mut permissions = self.path(name).metadata().unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(self.path(name), permissions).unwrap();
    }

    fn is_protected(&self, name: &str) -> bool {
        self.path(name).metadata().unwrap().permissions().readonly()
    }

    /// Every path of a tree but unimac's own.
    fn contents(&self, tree: &str) -> Vec<(PathBuf, Option<Content>)> {
        let top = self.path(tree);
        let is_own = |path: &Path| path.starts_with(".unimac") || path == "MANIFEST.unimac";
        let entry = |path: PathBuf| {
            let time = path.metadata().unwrap().modified().unwrap();
            let file = path.is_file().then(|| (fs::read(&path).unwrap(), time));
            (path.strip_prefix(&top).unwrap().to_owned(), file)
        };
        below(&top).into_iter().map(entry).filter(|(path, _)| !is_own(path)).collect()
    }

    /// Runs `unimac` with arguments that are split at spaces, and gives its standard output.
    #[track_caller]
    fn pipe(&self, status: i32, arguments: &str, input: &[u8]) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_unimac"));
        command.args(arguments.split(' ')).current_dir(self.0.path()).env("HOME", self.0.path());
        command.env("XDG_STATE_HOME", self.path("state")).env("UNIMAC_KEY_FILE", "key");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let done = child.wait_with_output().unwrap();
        let [out, err] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(done.status.code(), Some(status), "unimac {arguments}\n{out}{err}");
        // What goes wrong with the state folder, or with reading from the disk, is only a warning.
        let is_troubled = ["cannot", "through its cache"].iter().any(|words| err.contains(words));
        assert!(status != 0 || !is_troubled, "unimac {arguments}\n{err}");
        out
    }

    #[track_caller]
    fn run(&self, status: i32, arguments: &str) -> String {
        self.pipe(status, arguments, b"")
    }

    /// The findings of a run, each as its problem and its path.
    #[track_caller]
    fn findings(&self, status: i32, arguments: &str) -> Vec<String> {
        let report: Value =
            serde_json::from_str(&self.run(status, &format!("{arguments} --json"))).unwrap();
        let line = |it: &Value| ["problem", "path"].map(|key| it[key].as_str().unwrap()).join(" ");
        let mut lines = Vec::from_iter(report["findings"].as_array().unwrap().iter().map(line));
        lines.sort();
        lines
    }
}

fn below(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    paths.extend(paths.clone().iter().filter(|path| path.is_dir()).flat_map(|path| below(path)));
    paths.sort();
    paths
}

fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes
}

#[test]
fn changes_are_found_and_accepted() {
    let scene = Scene::new();
    scene.run(0, "verify photos");
    scene.write("photos/notes.txt", b"rewritten");
    scene.write("photos/later/dog.jpg", &noise(7000));
    fs::remove_file(scene.path("photos/empty")).unwrap();
    let expected = ["added later/dog.jpg", "changed notes.txt", "missing empty"];
    assert_eq!(scene.findings(1, "status photos"), expected);
    assert_eq!(scene.findings(1, "verify photos"), expected);
    // A part is named as this system writes paths.
    scene.run(0, &format!("verify {}", Path::new("photos").join("2026").display()));
    scene.run(0, &format!("verify photos --only {}", Path::new("2026").join("cat.jpg").display()));

    fs::copy(scene.path("photos/MANIFEST.unimac"), scene.path("first.unimac")).unwrap();
    scene.run(1, "accept photos");
    scene.run(0, "accept photos --edited --missing");
    assert_eq!(scene.findings(1, "diff first.unimac photos"), expected);
    fs::rename(scene.path("photos/2026"), scene.path("photos/last year")).unwrap();
    scene.run(0, "accept photos");
    scene.run(0, "verify photos --cached");
}

#[test]
fn a_copy_is_made_and_refreshed() {
    let scene = Scene::new();
    scene.write(&format!("photos/{}/deep", ["a folder with a long name"; 12].join("/")), b"deep");
    scene.run(0, "accept photos");
    scene.run(0, "copy photos usb nas/photos");
    assert_eq!(scene.contents("usb"), scene.contents("photos"));

    scene.write("photos/notes.txt", b"rewritten");
    fs::remove_file(scene.path("photos/empty")).unwrap();
    fs::remove_dir(scene.path("photos/later")).unwrap();
    fs::rename(scene.path("photos/2026/cat.jpg"), scene.path("photos/tom.jpg")).unwrap();
    scene.run(0, "accept photos --edited --missing");
    scene.run(0, "copy photos usb nas/photos --delete");
    for copy in ["usb", "nas/photos"] {
        assert_eq!(scene.contents(copy), scene.contents("photos"));
        scene.run(0, &format!("verify {copy}"));
    }
    scene.run(2, "copy photos photos/2026/inside");
}

#[test]
fn damage_is_found_and_mended_from_damaged_copies() {
    let scene = Scene::new();
    let good = scene.contents("photos");
    scene.run(0, "copy photos usb nas");
    for (tree, pieces) in [("photos", [0, 2]), ("usb", [0, 1]), ("nas", [2, 3])] {
        pieces.iter().for_each(|piece| scene.rot(&format!("{tree}/{FILM}"), piece * PIECE + 5));
    }
    fs::remove_file(scene.path("photos/2026/cat.jpg")).unwrap();
    let expected = [format!("changed {FILM}"), "missing 2026/cat.jpg".into()];
    assert_eq!(scene.findings(1, "scrub photos"), expected);
    assert_eq!(scene.findings(1, "verify photos"), expected);

    scene.run(0, "repair photos --from usb --from nas");
    assert_eq!(scene.contents("photos"), good);
    scene.run(0, "scrub photos --sample 5");
}

#[test]
fn what_a_copy_replaced_is_restored_and_then_pruned() {
    let scene = Scene::new();
    let first = scene.contents("photos");
    scene.run(0, "copy photos usb");
    scene.write("photos/notes.txt", b"rewritten");
    fs::remove_file(scene.path(&format!("photos/{FILM}"))).unwrap();
    scene.run(0, "accept photos --edited --missing");
    let second = scene.contents("photos");
    scene.run(0, "copy photos usb --delete");
    let log: Value = serde_json::from_str(&scene.run(0, "log usb --json")).unwrap();
    assert_eq!(log["generations"].as_array().unwrap().len(), 2);

    // The copy is a known place, so it need not be named.
    scene.run(0, "restore photos --at 1 --to found");
    assert_eq!(scene.contents("found"), first);
    scene.run(0, "restore photos --at 1 --to photos");
    assert_eq!(scene.contents("photos"), first);
    scene.run(0, "restore photos --at 2 --to photos");
    assert_eq!(scene.contents("photos"), second);

    for place in ["photos", "usb"] {
        let set_aside = || below(&scene.path(&format!("{place}/.unimac/old")));
        let film = set_aside().into_iter().find(|path| path.ends_with("film.mkv")).unwrap();
        assert_eq!(fs::read(&film).unwrap(), noise(3 * PIECE + 17));
        scene.run(0, &format!("prune {place} --older-than 0s"));
        assert!(!film.exists());
        scene.run(0, &format!("verify {place}"));
    }
}

#[test]
fn swaps_and_a_change_of_letter_case_reach_the_copy() {
    let scene = Scene::new();
    scene.run(0, "copy photos usb");
    let rename = |from: &str, to: &str| {
        let [from, to] = [from, to].map(|name| scene.path(&format!("photos/{name}")));
        fs::rename(from, to).unwrap();
    };
    for (from, to) in [(FILM, "x"), ("2026/cat.jpg", FILM), ("x", "2026/cat.jpg")] {
        rename(from, to);
    }
    for (from, to) in [("notes.txt", "Notes.TXT"), ("later", "Later")] {
        rename(from, "x");
        rename("x", to);
    }
    scene.run(0, "accept photos --edited --missing");
    scene.run(0, "copy photos usb --delete");
    assert_eq!(scene.contents("usb"), scene.contents("photos"));
    scene.run(0, "verify usb");
}

#[test]
fn a_lost_manifest_is_restored_from_the_spare() {
    let scene = Scene::new();
    let manifest = scene.read("photos/MANIFEST.unimac");
    scene.rot("photos/MANIFEST.unimac", manifest.len() / 2);
    scene.run(1, "verify photos");
    scene.run(0, "repair photos");
    fs::remove_file(scene.path("photos/MANIFEST.unimac")).unwrap();
    scene.run(0, "repair photos");
    assert_eq!(scene.read("photos/MANIFEST.unimac"), manifest);
}

#[test]
fn read_only_files_are_mended_replaced_and_removed() {
    let scene = Scene::new();
    scene.run(0, "copy photos usb");
    scene.rot("photos/notes.txt", 0);
    for name in ["photos/notes.txt", "photos/MANIFEST.unimac", "usb/empty", "usb/2026/cat.jpg"] {
        scene.protect(name);
    }
    scene.run(0, "repair photos --from usb");
    assert_eq!(scene.read("photos/notes.txt"), scene.read("usb/notes.txt"));

    scene.write("photos/2026/cat.jpg", b"cropped");
    fs::remove_file(scene.path("photos/empty")).unwrap();
    scene.run(0, "accept photos --edited --missing");
    scene.run(0, "copy photos usb --delete");
    assert_eq!(scene.contents("usb"), scene.contents("photos"));
    scene.run(0, "prune usb --older-than 0s");
    assert!(scene.is_protected("photos/notes.txt") && scene.is_protected("photos/MANIFEST.unimac"));
}

#[test]
fn a_card_is_tagged_as_it_is_copied_and_given_a_new_key() {
    let scene = Scene::new();
    scene.write("card/DCIM/IMG_0001.JPG", &noise(100_000));
    scene.run(0, "copy card shoot backup");
    assert_eq!(scene.contents("backup"), scene.contents("card"));
    scene.run(0, "keygen new.key");
    scene.run(2, "keygen new.key");
    scene.run(0, "tag shoot --new-key new.key");
    scene.run(0, "verify shoot --key new.key");
    scene.run(1, "verify shoot");
}

#[test]
fn a_list_a_lone_file_and_a_stream_keep_every_byte() {
    let scene = Scene::new();
    let (notes, list) = (scene.read("photos/notes.txt"), scene.run(0, "export photos"));
    assert!(
        list.ends_with(&format!("{}  notes.txt\n", hex::encode(Sha256::digest(&notes)))),
        "{list}"
    );
    scene.write("SHA256SUMS", list.as_bytes());
    scene.run(0, "tag photos -m listed.unimac --check-list SHA256SUMS");

    scene.write("disk.img", &notes);
    scene.run(0, "tag disk.img");
    scene.run(0, "copy disk.img spare.img");
    scene.rot("disk.img", 3);
    scene.run(0, "repair disk.img --from spare.img");
    assert_eq!(scene.read("disk.img"), notes);

    scene.pipe(0, "tag - -m stream.unimac", &notes);
    scene.pipe(0, "verify - -m stream.unimac", &notes);
    scene.pipe(1, "verify - -m stream.unimac", b"one\ntwo\n");
}
