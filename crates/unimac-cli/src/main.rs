//! The `unimac` command: arguments, progress and output. The work is in `unimac-files`.

mod advice;
mod algorithms;
mod arguments;
mod bench;
mod mac;
mod output;
mod status;
mod tree;
mod usage;
mod view;

use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use output::{Output, note};
use status::{Failure, Status};
use unimac_files::{MasterKey, printable};

fn main() -> ExitCode {
    // A limit on file size then fails the write, as a full disk does, and does not kill us.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());

    let command = match Arguments::try_parse() {
        Ok(arguments) => arguments.command,
        Err(error) => return usage::explain(error).into(),
    };
    let mut output = Output::standard();
    let status = run(command, &mut output).unwrap_or_else(Failure::report);
    status.max(output.close()).into()
}

fn run(command: Command, output: &mut Output) -> Result<Status, Failure> {
    unimac::Backend::selected()?;
    match command {
        Command::Tag(arguments) => return Ok(tree::tag(arguments, output)),
        Command::Verify(arguments) => return Ok(tree::verify(arguments, output)),
        Command::Keygen { file } => {
            let mut key = MasterKey::generate()?;
            key.save(&file)?;
            note(format_args!(
                "wrote key {} to {}; back it up, away from the data",
                key.id(),
                printable(&file)
            ));
        }
        Command::Mac(arguments) => mac::run(arguments, output)?,
        Command::Algorithms { json } => algorithms::run(json, output),
        Command::Bench(arguments) => bench::run(arguments, output)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "unimac", &mut script);
            output.text(String::from_utf8_lossy(&script));
        }
    }
    Ok(Status::Success)
}
