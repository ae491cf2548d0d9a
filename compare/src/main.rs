//! Benchmarks of unimac beside its peers.

mod commands;
mod page;
mod peers;
mod plot;
mod race;
mod suites;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use suites::SUITES;

/// Races unimac against its peers and prints the tables. Run nothing else meanwhile.
#[derive(Parser)]
struct Arguments {
    /// The suites to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(SUITES.iter().map(|suite| suite.0)))]
    suites: Vec<String>,
    /// Also save the tables and plots in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

fn main() -> Result<()> {
    let Arguments { suites, out } = Arguments::parse();
    unimac::Backend::selected()?;
    for (name, run) in
        SUITES.iter().filter(|(name, _)| suites.is_empty() || suites.iter().any(|s| s == name))
    {
        let page = run().with_context(|| format!("suite {name}"))?;
        println!("{}", page.text);
        if let Some(out) = &out {
            std::fs::create_dir_all(out)?;
            std::fs::write(out.join(format!("{name}.md")), page.text)?;
            if let Some(plot) = page.plot {
                std::fs::write(out.join(format!("{name}.svg")), plot)?;
            }
        }
    }
    Ok(())
}
