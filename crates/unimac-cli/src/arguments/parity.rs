//! The arguments of `parity`.

use clap::{Args, value_parser};

use super::tree::Common;

#[derive(Args)]
#[command(mut_arg("manifest", |manifest| manifest.hide(true)))]
#[command(mut_arg("path", |path| path.help("A tagged folder, ssh://HOST/PATH, or s3://BUCKET/PREFIX")))]
pub struct Parity {
    #[command(flatten)]
    pub common: Common,

    /// How much parity to keep, up to 100; 0 removes it [default: what the place has, else 5]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(..=100))]
    pub percent: Option<u8>,

    /// Go on even if this place has gone back to an older generation
    #[arg(long)]
    pub no_latest: bool,
}
