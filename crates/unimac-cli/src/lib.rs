//! The `unimac` command: arguments, progress and output. The work is in `unimac-files`.
//!
//! It is a library only so that the Python package can ship the same program, and no part of the
//! stable interface.

mod advice;
mod algorithms;
mod archive;
mod arguments;
mod bench;
mod copies;
mod history;
mod interrupt;
mod keeping;
mod keys;
mod mac;
mod man;
mod output;
mod parity;
mod serve;
mod status;
mod tree;
mod usage;
mod view;

use std::ffi::OsString;

use arguments::{Arguments, Command};
use clap::FromArgMatches;
use output::Output;
use status::{Failure, Status};

/// Runs the command, and returns its exit status. The first of `arguments` is its name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // A limit on file size then fails the write, as a full disk does, and does not kill us.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());

    let matches = arguments::command().try_get_matches_from(arguments);
    match matches.and_then(|mut matches| Arguments::from_arg_matches_mut(&mut matches)) {
        Ok(arguments) => run(arguments.command).unwrap_or_else(Failure::report).code(),
        Err(error) => usage::explain(error).code(),
    }
}

fn run(command: Command) -> Result<Status, Failure> {
    unimac::Backend::selected()?;
    let mut output = Output::standard();
    match command {
        Command::Tag(arguments) => return Ok(tree::tag(arguments)),
        Command::Verify(arguments) => return Ok(tree::verify(arguments)),
        Command::Status(arguments) => return Ok(archive::status(arguments)),
        Command::Accept(arguments) => return Ok(archive::accept(arguments)),
        Command::Scrub(arguments) => return Ok(archive::scrub(arguments)),
        Command::Copy(arguments) => return Ok(copies::copy(arguments)),
        Command::Repair(arguments) => return Ok(copies::repair(arguments)),
        Command::Diff(arguments) => return Ok(copies::diff(arguments)),
        Command::Export(arguments) => return Ok(copies::export(arguments)),
        Command::Log(arguments) => return Ok(history::log(arguments)),
        Command::Restore(arguments) => return Ok(history::restore(arguments)),
        Command::Prune(arguments) => return Ok(history::prune(arguments)),
        Command::Serve { root, append_only } => serve::run(root, append_only)?,
        Command::Keep(arguments) => return Ok(keeping::keep(arguments)),
        Command::Health(arguments) => return Ok(keeping::health(arguments)),
        Command::Parity(arguments) => return Ok(parity::parity(arguments)),
        Command::Keygen { file } => keys::generate(&file)?,
        Command::Mac(arguments) => mac::run(arguments, &mut output)?,
        Command::Algorithms { json } => algorithms::run(json, &mut output),
        Command::Bench(arguments) => bench::run(arguments, &mut output)?,
        Command::Man { folder } => man::run(folder.as_deref(), &mut output)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut arguments::command(), "unimac", &mut script);
            output.text(String::from_utf8_lossy(&script));
        }
    }
    Ok(Status::of_output(output.close()))
}
