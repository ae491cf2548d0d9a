//! Signing the list with `ssh-keygen -Y sign`, in the namespace `file`.

use std::io::{self, Seek};
use std::process::Command;

use crate::error::{Context, Error, ErrorKind};
use crate::manifest::spool::Text;
use crate::model::escape::printable;
use crate::source::place::Address;

/// The signature, as `ssh-keygen` writes it. It asks for a passphrase itself, if there is a terminal.
pub fn sign(list: &Text, key: &Address) -> Result<String, Error> {
    let run = || {
        let mut input = tempfile::tempfile()?;
        io::copy(&mut list.clone(), &mut input).and_then(|_| input.rewind())?;
        let file = key.path().ok_or(io::ErrorKind::NotFound)?;
        let mut command = Command::new("ssh-keygen");
        command.args(["-q", "-Y", "sign", "-n", "file", "-f"]).arg(file).stdin(input).output()
    };
    let output = run().cannot("run", "ssh-keygen, to sign the list")?;
    match String::from_utf8(output.stdout) {
        Ok(signature) if output.status.success() => Ok(signature),
        _ => {
            let why = String::from_utf8_lossy(&output.stderr);
            let why = printable(why.lines().last().unwrap_or_default().trim());
            Err(ErrorKind::Io.because(format!("cannot sign the list with {key}: {why}")))
        }
    }
}
