//! A folder on another machine as a [`Place`] for the jobs of [`unimac_files`], and the server that
//! runs there. `docs/ssh.md` says how to set it up, and gives the protocol.
//!
//! ```no_run
//! use unimac_files::{MasterKey, VerifyOptions, verify};
//!
//! let far = unimac_ssh::place("ssh://aunt.example/srv/photos")?;
//! let mut options = VerifyOptions::default();
//! options.against = Some("photos".into());
//! let report = verify(&far, &MasterKey::find(None)?, &options, &())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Neither end trusts the other. This crate is never given the user's key.
//!
//! ```text
//! tree, draft, reader, slot ──▶ session ──▶ link ──▶ ssh ~~▶ server ──▶ store ──▶ guard
//!                                        └──────── wire ────────┘
//! ```

mod client;
mod names;
mod server;
#[cfg(test)]
mod tests;
mod wire;

use unimac_files::{Error, Place};

pub use server::{ServeOptions, serve};

/// The folder or the file at `url`, which is `ssh://[USER@]HOST[:PORT]/PATH`. The path stands as it
/// is, without percent-encoding, and `/~/` begins one in the home folder.
///
/// Nothing is run until a job opens the place. `UNIMAC_SSH` and `UNIMAC_SSH_TIMEOUT` are read then.
pub fn place(url: &str) -> Result<Place, Error> {
    client::place(url, Box::new(client::ssh::connect))
}

/// The place at `url`, if that is one over SSH. It suits
/// [`TreeOptions::remotes`](unimac_files::TreeOptions::remotes).
pub fn remotes(url: &str) -> Option<Place> {
    place(url).ok()
}

/// What the fuzzers need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    use std::io::{self, Read, Write};
    use std::time::Duration;

    use unimac_files::{Error, Place};

    use crate::client::{self, link::Pipes};

    /// As [`place`](crate::place), with `connect` instead of `ssh`.
    pub fn place_over<R: Read + Send + 'static, W: Write + Send + 'static>(
        url: &str,
        patience: Duration,
        connect: impl Fn() -> io::Result<(R, W)> + Send + Sync + 'static,
    ) -> Result<Place, Error> {
        let connect = move |_: &_| {
            let (input, output) = connect()?;
            Ok(Pipes { input: Box::new(input), output: Box::new(output), ssh: None, patience })
        };
        client::place(url, Box::new(connect))
    }
}
