//! Single files, standard input and output, and output that goes nowhere.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use crate::{Runs, Scene, noise};

#[test]
fn a_file_and_a_stream_are_interchangeable() {
    let scene = Scene::new();
    let data = noise(1_234_567);
    scene.write("image.iso", &data);
    scene.run("tag image.iso").is(0).says("image.iso.unimac");
    scene.pipe("verify - -m image.iso.unimac", &data).is(0);
    scene.pipe("verify - -m image.iso.unimac", &data[1..]).is(1);

    let manifest = scene.pipe("tag - -m -", &data).is(0).out;
    scene.pipe("verify image.iso -m -", manifest.as_bytes()).is(0);
    scene.pipe("verify tree -m image.iso.unimac", b"").is(1);
    scene.edit("image.iso", "other");
    scene.run("verify image.iso").is(1).finds(&["changed image.iso"]);
    scene.run("verify -").is(2).says("-m FILE");
    scene.run("verify image.iso --only a").is(2).says("not a folder");
}

#[cfg(target_os = "linux")]
#[test]
fn a_redirected_manifest_is_the_manifest_in_use() {
    Scene::new().shell("$U tag tree -m - > tree/sums && $U verify tree -m - < tree/sums").is(0);
}

#[test]
fn a_closed_pipe_is_no_panic_and_hides_no_verdict() {
    let scene = Scene::tagged();
    // Not a pipe, whose other end could live on in a process that another test is starting.
    let (socket, _peer) = UnixStream::pair().unwrap();
    socket.shutdown(std::net::Shutdown::Write).unwrap();
    let closed = |arguments| {
        scene.command(arguments).stdout(OwnedFd::from(socket.try_clone().unwrap())).run()
    };
    for arguments in ["verify tree", "algorithms", "completions bash", "--help"] {
        assert_eq!(closed(arguments).is(2).err, "");
    }
    closed("tag tree -m -").is(2).says("cannot write the manifest");
    scene.write("tree/a", "");
    closed("verify tree").is(1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_no_panic() {
    let scene = Scene::tagged();
    scene.shell("$U verify tree > /dev/full").is(2).says("No space left");
    scene.shell("$U tag tree -m - > /dev/full 2>&1").is(2);
    scene.shell("ulimit -f 0 && $U tag tree --label new").is(2).says("File too large");
    scene.shell("ulimit -f 0 && $U keygen new").is(2);
    scene.run("verify tree --label tree").is(0);
    assert!(!scene.path("new").exists());
}
