//! Runs that go wrong. After each, the old manifest or the whole new one is there, the status is
//! right, and nothing outside the tree was read.

mod disks;
mod file_systems;
mod mounts;
mod parity;
mod permissions;
mod races;
mod signals;
mod system_calls;
mod writers;

use std::fs;
use std::io::Read;
use std::ops::Deref;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Stdio};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use crate::{MANIFEST, Run, Scene};

/// Notices reads of a file, or of a folder and its files.
struct Watch(OwnedFd);

impl Watch {
    fn new(path: &Path, events: WatchFlags) -> Self {
        let queue = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
        inotify::add_watch(&queue, path, events).unwrap();
        Self(queue)
    }

    fn fired(&self) -> bool {
        rustix::io::read(&self.0, &mut [0; 4096]).is_ok()
    }
}

/// A tagged tree in which `a` has since changed, with a link to a watched folder `outside`.
/// Names that begin `filler` are excluded.
struct Stage {
    scene: Scene,
    old: String,
    outside: Watch,
}

impl Deref for Stage {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

impl Stage {
    fn new() -> Self {
        let scene = Scene::in_memory();
        scene.shell("cp -R tree/sub outside && ln -s ../outside tree/exit").is(0);
        let outside = Watch::new(&scene.path("outside"), WatchFlags::OPEN | WatchFlags::ACCESS);
        scene.run("tag tree --exclude filler*").is(0);
        scene.edit("tree/a", "ALPHA");
        scene.shell("tar cf memory.tar .local tree/.unimac").is(0);
        Self { old: scene.read(MANIFEST), scene, outside }
    }

    /// Puts back the manifest, and what is remembered of it.
    fn reset(&self) {
        self.write(MANIFEST, &self.old);
        self.shell("rm -r .local tree/.unimac && tar xf memory.tar").is(0);
    }

    #[track_caller]
    fn is_old(&self) {
        assert!(!self.was_replaced());
    }

    /// Fails unless the manifest is the old one, or a whole one of the tree as it is now.
    #[track_caller]
    fn was_replaced(&self) -> bool {
        let replaced = self.read(MANIFEST) != self.old;
        if replaced {
            self.run("verify tree").is(0);
        }
        assert!(!self.outside.fired(), "something outside the tree was opened");
        assert_eq!(self.temporary_files(), [""; 0]);
        replaced
    }

    fn temporary_files(&self) -> Vec<String> {
        let names = fs::read_dir(self.path("tree")).unwrap().map(|e| e.unwrap().file_name());
        let names = names.map(|name| format!("tree/{}", name.display()));
        names.filter(|name| name.starts_with("tree/.unimac-")).collect()
    }

    /// As [`Self::was_replaced`], but a kill just before the rename may leave the temporary file.
    /// Also sets the stage again.
    #[track_caller]
    fn was_replaced_by_killed_run(&self) -> bool {
        let left = self.temporary_files();
        left.iter().for_each(|name| fs::remove_file(self.path(name)).unwrap());
        let replaced = self.was_replaced();
        self.reset();
        replaced
    }

    fn spawn(&self, arguments: &str) -> Child {
        self.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Adds links that sort first, and whose findings overfill a socket's buffer.
    fn pad(&self) {
        for i in 0..2000 {
            std::os::unix::fs::symlink("a", self.path(format!("tree/0{i}"))).unwrap();
        }
    }

    /// Holds a run on a [padded](Self::pad) tree while `meanwhile` acts, by not taking its output.
    fn hold(&self, arguments: &str, meanwhile: impl FnOnce(&mut Child)) -> Run {
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        let mut command = self.command(&format!("{arguments} --quiet"));
        let mut child =
            command.stdout(OwnedFd::from(theirs)).stderr(Stdio::piped()).spawn().unwrap();
        drop(command);
        ours.read_exact(&mut [0]).unwrap();
        meanwhile(&mut child);
        let out = std::io::read_to_string(ours).unwrap();
        let out = out.split_inclusive('\n').filter(|line| !line.contains(" 0")).collect();
        Run { out, ..child.wait_with_output().unwrap().into() }
    }
}

#[test]
fn a_read_outside_the_tree_would_be_noticed() {
    let stage = Stage::new();
    stage.is_old();
    stage.run("tag tree/exit/twin1 -m -").is(0);
    assert!(stage.outside.fired());
}
