//! The command line, and its help.

mod archive;
mod copies;
mod history;
mod keeping;
mod overview;
mod parity;
mod tree;
mod values;

use std::path::PathBuf;

pub use archive::{Accept, Scrub};
use clap::{Args, Parser, Subcommand};
pub use copies::{Copy, Diff, Export, Repair};
pub use history::{Prune, Restore};
pub use keeping::{Demands, Health, Keep};
pub use overview::command;
pub use parity::Parity;
pub use tree::{Common, Part, Shared, Tag, Verify};
use unimac::Algorithm;
use unimac_files::Place;
pub use values::remote;
use values::{algorithm, place};

/// Keep a file archive intact, as fast as it can be read
#[derive(Parser)]
#[command(
    name = "unimac",
    version,
    max_term_width = 100,
    after_help = "`unimac help COMMAND` gives a command's flags, and more examples.\n\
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
If there is a manifest already, the data is checked against it, and no change is recorded
unless you ask.

Examples:
  unimac tag photos --exclude .DS_Store --label 'photos 2026-12'
  unimac tag photos --add                  record new files, unless old ones have changed
  unimac tag photos --update               record all changes, but no damage
  unimac tag photos --check-list MD5SUMS   record it only if the old list agrees
  unimac keygen new.key
  unimac tag photos --new-key new.key      check under the old key, tag under the new
  tar c photos | tee a.tar | unimac tag - -m a.tar.unimac")]
    Tag(Tag),

    /// Check a folder, a file or a stream against its manifest
    #[command(after_help = "\
Examples:
  unimac verify photos
  unimac verify photos --label 'photos 2026-12'    fail unless the manifest has this label
  unimac verify photos --only 2026/june
  unimac verify photos --cached                    let the system answer from its cache
  unimac verify ssh://aunt/srv/photos --against photos     check every byte, and download none
  unimac verify - -m a.tar.unimac < a.tar
  zstdcat photos.tar.zst | unimac verify --tar - -m photos/MANIFEST.unimac")]
    Verify(Verify),

    /// List what differs by name, size or time, and read no content
    #[command(after_help = "Example:\n  unimac status photos")]
    Status(Part),

    /// Record what is new or has moved, and read only that
    #[command(after_help = "\
Any other difference is listed, stays unrecorded, and gives exit status 1.

Examples:
  unimac accept photos
  unimac accept photos --edited --only photos/notes.txt
  unimac accept photos --missing")]
    Accept(Accept),

    /// Go on checking the disk from where the last scrub stopped
    #[command(after_help = "\
A round is one pass over the whole tree. With no limit, this run finishes the round.

Examples:
  unimac scrub photos --for 2h --rate 100M
  unimac scrub photos --bytes 500G
  unimac scrub photos --sample 460         finds damage to 1% of the data 99 times in 100")]
    Scrub(Scrub),

    /// Make or refresh copies, checking the source and reading each copy back
    #[command(after_help = "\
A damaged file is never copied. What is replaced or deleted goes to the copy's .unimac/old.

Examples:
  unimac copy photos /mnt/usb/photos s3://bucket/photos
  unimac copy photos /mnt/usb/photos --delete      also set aside what photos no longer has
  unimac copy /media/card shoot backup/shoot       a source with no manifest is tagged on the way")]
    Copy(Copy),

    /// Mend damaged, unreadable and missing files, from parity or from copies
    #[command(after_help = "\
Each piece is checked before it is used, so a copy may be damaged too, and needs no manifest.
The old bytes are kept in .unimac/old.

Examples:
  unimac repair photos                             from the copies that are there
  unimac repair photos --from /mnt/usb/photos --from s3://bucket/photos
  unimac repair photos --from /mnt/usb/photos --only 2026/party.mkv --dry-run")]
    Repair(Repair),

    /// Compare two manifests, and read no content
    #[command(after_help = "Example:\n  unimac diff /mnt/usb/photos photos")]
    Diff(Diff),

    /// Print or keep a SHA256SUMS, for people who have no key
    #[command(after_help = "\
The list goes to standard output, and only if all is intact. All else goes to standard error.

Examples:
  unimac export photos > SHA256SUMS
  unimac export photos --keep          from now on, each place has a current .unimac/SHA256SUMS")]
    Export(Export),

    /// List the generations of a tree, or the versions of a file
    #[command(after_help = "Examples:\n  unimac log photos\n  unimac log photos --only notes.txt")]
    Log(Part),

    /// Get files back as they were at an earlier generation
    #[command(after_help = "\
Each piece is taken from wherever it is still right. What is replaced is set aside.

Examples:
  unimac restore photos --at 12 --only notes.txt --to found
  unimac restore photos --at 2026-12-24 --to photos        put the archive itself back")]
    Restore(Restore),

    /// Free what was set aside; no other command destroys anything
    #[command(after_help = "Example:\n  unimac prune /mnt/usb/photos --older-than 90d")]
    Prune(Prune),

    /// Answer a unimac on another machine, which runs this through ssh
    #[command(after_help = "\
Example, as one line of ~/.ssh/authorized_keys:
  restrict,command=\"unimac serve --root /srv/backup --append-only\" ssh-ed25519 AAAA...")]
    Serve {
        /// Keep the client inside this folder
        #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
        root: Option<PathBuf>,

        /// Let it add and set aside, but never overwrite or remove
        #[arg(long, requires = "root")]
        append_only: bool,
    },

    /// Do the routine: accept, copy, scrub and mend, on every place that is there
    #[command(after_help = "\
A place is known from its first copy. One that is away is no failure until it is overdue.
With --quiet nothing is printed while all is well, so cron sends mail only when it should.

Examples:
  unimac keep photos --for 2h --quiet
  unimac keep photos /mnt/usb/photos --for 2h      also make this copy, if it is not known yet
  unimac keep photos --edited --missing --copies 3")]
    Keep(Keep),

    /// Show how current and how whole every place is, and when it was checked
    #[command(after_help = "\
It exits 1 if damage is known, a place is overdue or has gone back, or a file has too few copies.

Examples:
  unimac health photos --copies 3
  unimac health photos --html report.html
  unimac health photos --forget /mnt/dead/photos")]
    Health(Health),

    /// Give a place parity, from which `repair` can mend it with no second copy
    #[command(after_help = "\
From then on accept, copy and restore keep it current, and scrub checks it.

Examples:
  unimac parity photos                 5% more space, in photos/.unimac/parity
  unimac parity photos --percent 10
  unimac parity photos --percent 0     remove it")]
    Parity(Parity),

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
    #[command(after_help = "Example:\n  unimac algorithms --json")]
    Algorithms {
        /// Print an array of objects
        #[arg(long)]
        json: bool,
    },

    /// Time the algorithms on one core of this machine
    #[command(after_help = "Example:\n  unimac bench -a lemac-tree -a hmac-sha256 --size 1500")]
    Bench(Bench),

    /// Write the manual pages
    #[command(
        after_help = "Examples:\n  unimac man ~/.local/share/man/man1\n  unimac man | man -l -"
    )]
    Man {
        /// The folder to write a page for each command to [default: all to standard output]
        #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
        folder: Option<PathBuf>,
    },

    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  unimac completions bash > ~/.local/share/bash-completion/completions/unimac"
    )]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Mac {
    /// The message [default: standard input]
    #[arg(value_parser = place(), value_hint = clap::ValueHint::FilePath)]
    pub file: Option<Place>,

    /// One of `unimac algorithms`
    #[arg(short, long, value_name = "ALG", value_parser = algorithm(0), hide_possible_values = true)]
    pub algorithm: Algorithm,

    /// A file that holds the algorithm's key in hex, or one from `unimac keygen` to derive it from
    /// [default: $UNIMAC_KEY_FILE, else $UNIMAC_KEY, which holds such a file's line]
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,

    /// The algorithm's key; other users of this machine can see it
    #[arg(long, value_name = "HEX", conflicts_with = "key")]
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
