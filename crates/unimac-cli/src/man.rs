//! `unimac man`.

use std::path::Path;

use clap::CommandFactory;
use clap_mangen::{Man, generate_to};
use unimac_files::printable;

use crate::arguments::Arguments;
use crate::output::Output;
use crate::status::Failure;

pub fn run(folder: Option<&Path>, output: &mut Output) -> Result<(), Failure> {
    let mut command = Arguments::command().disable_help_subcommand(true);
    if let Some(folder) = folder {
        let written = std::fs::create_dir_all(folder).and_then(|()| generate_to(command, folder));
        let failure =
            |error| Failure::trouble(format!("cannot write to {}: {error}", printable(folder)));
        return written.map_err(failure);
    }
    command.build();
    for command in [&command].into_iter().chain(command.get_subcommands()) {
        let mut page = Vec::new();
        Man::new(command.clone()).render(&mut page).map_err(Failure::trouble)?;
        output.text(String::from_utf8_lossy(&page));
    }
    Ok(())
}
