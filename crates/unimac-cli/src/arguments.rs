//! The command line, and its help.

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use unimac::Algorithm;
use unimac_files::Place;

/// Prove a file tree unchanged, as fast as it can be read
#[derive(Parser)]
#[command(
    name = "unimac",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  unimac tag photos        write photos/MANIFEST.unimac, and a key if you have none
  unimac verify photos     list what has changed, gone missing or been added

Exit status: 0 all is well; 1 something does not verify; 2 the job could not be done."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write the manifest of a folder, a file or a stream
    #[command(after_help = "\
If there is a manifest already, the data is checked against it, and no change is sealed unasked.

Examples:
  unimac tag photos --exclude .DS_Store --label 'photos 2026-12'
  unimac tag photos --add                  seal new files, unless old ones have changed
  unimac tag photos --update               seal the tree as it is now
  unimac keygen new.key
  unimac tag photos --new-key new.key      check under the old key, tag under the new
  tar c photos | tee a.tar | unimac tag - -m a.tar.unimac")]
    Tag(Tag),

    /// Check a folder, a file or a stream against its manifest
    #[command(after_help = "\
Examples:
  unimac verify photos
  unimac verify photos --label 'photos 2026-12'    refuse an older tree with its own manifest
  unimac verify photos --only 2026/june
  unimac verify - -m a.tar.unimac < a.tar")]
    Verify(Verify),

    /// Make a new key file
    #[command(after_help = "Example:\n  unimac keygen backup.key")]
    Keygen {
        /// Where to write it; an existing file is never replaced
        file: PathBuf,
    },

    /// Print or check one algorithm's own tag of a message
    #[command(after_help = "\
Never tag two messages with one key and nonce.

Examples:
  unimac mac -a lemac --key backup.key --nonce 000102030405060708090a0b0c0d0e0f message.bin
  printf hello | unimac mac -a hmac-sha256 --key-hex 4a656665")]
    Mac(Mac),

    /// List the algorithms
    Algorithms {
        /// Print an array of objects
        #[arg(long)]
        json: bool,
    },

    /// Time the algorithms on one core of this machine
    #[command(after_help = "Example:\n  unimac bench -a lemac-tree -a hmac-sha256 --size 1500")]
    Bench(Bench),

    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  unimac completions bash > ~/.local/share/bash-completion/completions/unimac"
    )]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Common {
    /// A folder, a file, or - for standard input
    #[arg(value_parser = place(), value_hint = clap::ValueHint::AnyPath)]
    pub path: Place,

    /// The key [default: $UNIMAC_KEY_FILE, else $UNIMAC_KEY, else unimac/key in your config folder]
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,

    /// The manifest, or - for a standard stream [default: PATH/MANIFEST.unimac, or PATH.unimac]
    #[arg(short, long, value_name = "FILE", value_parser = place(), value_hint = clap::ValueHint::FilePath)]
    pub manifest: Option<Place>,

    /// Read on this many threads; 1 reads in order, for spinning disks [default: one a core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZero<usize>>,

    /// Print only what is wrong
    #[arg(short, long)]
    pub quiet: bool,

    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Tag {
    #[command(flatten)]
    pub common: Common,

    /// Accept every difference from the existing manifest
    #[arg(long)]
    pub update: bool,

    /// Accept added paths, if nothing has changed or gone missing
    #[arg(long, conflicts_with = "update")]
    pub add: bool,

    /// Replace a manifest that does not authenticate, and take the data on trust
    #[arg(long)]
    pub force: bool,

    /// Tag under this key, from `unimac keygen`, from now on
    #[arg(long, value_name = "FILE")]
    pub new_key: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Sealed in the manifest, and kept unless given again")]
    pub sealed: Sealed,
}

#[derive(Args)]
pub struct Sealed {
    /// A name for this tree or this state of it [default: the base name]
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,

    /// Leave out what matches, as in .gitignore; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,

    /// Drop the sealed excludes
    #[arg(long, conflicts_with = "exclude")]
    pub no_excludes: bool,

    /// Also seal permission bits
    #[arg(long)]
    pub modes: bool,

    /// Stop sealing permission bits
    #[arg(long, conflicts_with = "modes")]
    pub no_modes: bool,

    /// One of `unimac algorithms` with tags of 128 bits or more [default: lemac-tree]
    #[arg(short, long, value_name = "ALG", value_parser = algorithm(16), hide_possible_values = true)]
    pub algorithm: Option<Algorithm>,
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    pub common: Common,

    /// Demand that the manifest has this label
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,

    /// Check only this part, given relative to PATH; may be repeated
    #[arg(long, value_name = "SUBPATH")]
    pub only: Vec<PathBuf>,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("keys").args(["key", "key_hex"]).required(true))]
pub struct Mac {
    /// The message [default: standard input]
    #[arg(value_parser = place(), value_hint = clap::ValueHint::FilePath)]
    pub file: Option<Place>,

    /// One of `unimac algorithms`
    #[arg(short, long, value_name = "ALG", value_parser = algorithm(0), hide_possible_values = true)]
    pub algorithm: Algorithm,

    /// A file that holds the algorithm's key in hex, or one from `unimac keygen` to derive it from
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,

    /// The algorithm's key; other users of this machine can see it
    #[arg(long, value_name = "HEX")]
    pub key_hex: Option<String>,

    /// Required, unless the algorithm takes none; keep to one length under one key
    #[arg(long, value_name = "HEX")]
    pub nonce: Option<String>,

    /// Check this tag, and print nothing
    #[arg(long, value_name = "HEX")]
    pub verify: Option<String>,
}

#[derive(Args)]
pub struct Bench {
    /// Time this algorithm; may be repeated [default: all]
    #[arg(short, long, value_name = "ALG", value_parser = algorithm(0), hide_possible_values = true)]
    pub algorithm: Vec<Algorithm>,

    /// Time messages of this size; may be repeated
    #[arg(long, value_name = "BYTES", default_values_t = [64, 1024, 16384, 262144])]
    #[arg(value_parser = clap::value_parser!(u32).range(..=1 << 30))]
    pub size: Vec<u32>,

    /// Print an array of objects
    #[arg(long)]
    pub json: bool,
}

fn place() -> impl TypedValueParser<Value = Place> {
    OsStringValueParser::new().map(|path| if path == "-" { Place::Standard } else { path.into() })
}

/// Takes any algorithm, but suggests only those whose tags have `least` bytes or more.
fn algorithm(least: usize) -> impl TypedValueParser<Value = Algorithm> {
    let value = |a: &Algorithm| PossibleValue::new(a.name()).hide(a.tag_len() < least);
    PossibleValuesParser::new(Algorithm::all().iter().map(value)).try_map(|name| name.parse())
}
