//! The small files of the state folder: lines of text, under a version and over a seal.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use hmac::{Hmac, Mac};
use sha2::Sha256;

use super::State;
use crate::source::local::replace_whole;

pub const FIRST_LINE: &str = "unimac-state 1\n";
pub const UNTRUSTED: &str = "is damaged, or belongs to another key or a later release";
const MAX_LEN: u64 = 256 << 20;

impl State<'_> {
    /// It covers the file's name too, so that one file cannot stand in for another.
    pub(super) fn seal(&self, path: &Path) -> Hmac<Sha256> {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        self.key.state_seal().chain_update(name).chain_update("\n").chain_update(FIRST_LINE)
    }

    /// What `parse` makes of the lines of a record, if there is one and it can be believed.
    pub(super) fn load<T>(&self, path: &Path, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let mut bytes = Vec::new();
        let read = File::open(path).ok()?.take(MAX_LEN).read_to_end(&mut bytes);
        let authentic = || {
            let text = str::from_utf8(&bytes).ok()?.strip_prefix(FIRST_LINE)?;
            let (lines, seal) = text.strip_suffix('\n')?.rsplit_once("seal ")?;
            let seal = base16ct::lower::decode_vec(seal).ok()?;
            self.seal(path).chain_update(lines).verify_slice(&seal).ok().map(|()| lines)
        };
        let parsed = read.ok().and_then(|_| parse(authentic()?));
        if parsed.is_none() {
            self.set_aside(path, UNTRUSTED);
        }
        parsed
    }

    /// Each of `lines` ends in a line feed.
    pub(super) fn store(&self, path: &Path, lines: &str) -> io::Result<()> {
        let seal = self.seal(path).chain_update(lines).finalize().into_bytes();
        let text = format!("{FIRST_LINE}{lines}seal {:x}\n", base16ct::HexDisplay(&seal));
        self.prepare(path)?;
        replace_whole(path, |file| file.write_all(text.as_bytes()))
    }
}
