//! `unimac serve`.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use unimac_ssh::{ServeOptions, serve};

use crate::status::Failure;

pub fn run(root: Option<PathBuf>, append_only: bool) -> Result<(), Failure> {
    let mut options = ServeOptions::default();
    (options.root, options.append_only) = (root, append_only);
    let served = unbuffered_output().and_then(|out| serve(io::stdin().lock(), out, &options));
    served.map_err(Failure::trouble)
}

/// `Stdout` would search every frame for the end of a line, and write it in two parts.
fn unbuffered_output() -> io::Result<File> {
    #[cfg(unix)]
    let output = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let output = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    output.map(File::from)
}
