//! What the parsers' fuzzers share. They go through the public interface, on real files.

pub mod far;

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hmac::{Hmac, KeyInit};
use sha2::Sha256;
use tempfile::TempDir;
use unimac_files::{Error, Finding, MasterKey, Name, Observer, Place, TagOptions, tag};

/// Where to edit, how many bytes to take out there, and what to put in. An input is a list of edits
/// of a valid text, so that the fuzzer needs no corpus to get past the first line.
pub type Edit = (u16, u8, Vec<u8>);

/// Enough edits remove all of `text`, so any input can be reached.
pub fn edited(text: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut text = text.to_vec();
    for (at, removed, inserted) in edits {
        let start = usize::from(*at) % (text.len() + 1);
        let end = text.len().min(start + usize::from(*removed));
        text.splice(start..end, inserted.iter().copied());
    }
    text
}

pub const ONE_THREAD: Option<NonZero<usize>> = NonZero::new(1);
/// The names and contents of the files in a [`Scene`].
pub const FILES: [(&str, &str); 2] = [("a", "the first"), ("d/é f", "the second")];
const SECRET: [u8; 32] = [7; 32];

/// The key for `purpose` under the key of a [`Scene`], as `docs/formats.md` defines it.
pub fn derived(purpose: &str) -> [u8; 32] {
    let (derivation, mut key) = (hkdf::Hkdf::<Sha256>::new(None, &SECRET), [0; 32]);
    derivation.expand(format!("unimac {purpose}").as_bytes(), &mut key).unwrap();
    key
}

pub fn seal(purpose: &str) -> Hmac<Sha256> {
    Hmac::new_from_slice(&derived(purpose)).unwrap()
}

/// A small tree and a key.
pub struct Scene {
    folder: TempDir,
    pub key: MasterKey,
    pub tree: Place,
}

impl Default for Scene {
    fn default() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let tree = folder.path().join("tree");
        fs::create_dir_all(tree.join("d")).unwrap();
        FILES.iter().for_each(|(name, content)| fs::write(tree.join(name), content).unwrap());
        let key = format!("unimac-key-1:{}", hex::encode(SECRET));
        Self { folder, key: MasterKey::parse(key.as_bytes()).unwrap(), tree: tree.into() }
    }
}

impl Scene {
    /// The tree is at `tree`.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn manifest(&self) -> PathBuf {
        self.path("tree/MANIFEST.unimac")
    }

    /// Makes it a tree that has never been tagged.
    pub fn forget(&self) {
        _ = fs::remove_file(self.manifest());
        _ = fs::remove_dir_all(self.path("tree/.unimac"));
    }

    /// Tags the tree afresh, and returns the manifest.
    pub fn tag(&self, options: &TagOptions<'_>) -> Vec<u8> {
        self.forget();
        assert!(tag(&self.tree, &self.key, options, &()).unwrap().written);
        fs::read(self.manifest()).unwrap()
    }
}

/// Checks that no finding leaves the tree, and that no message could drive a terminal.
#[derive(Default)]
pub struct Watch {
    read: AtomicU64,
}

impl Observer for Watch {
    fn warning(&self, message: &str) {
        message.split('\n').for_each(assert_printable);
    }

    fn found(&self, Finding { name, detail, .. }: Finding) {
        assert_printable(&format!("{name} {}", detail.unwrap_or_default()));
        let mut parts = name.as_bytes().split(|&byte| byte == b'/');
        assert!(name == Name::default() || parts.all(|part| !matches!(part, b"" | b"." | b"..")));
    }

    fn progress(&self, bytes: u64) {
        self.read.fetch_add(bytes.min(u32::MAX.into()), Relaxed);
    }

    /// A few bytes of an archive can stand for terabytes of zeros.
    fn is_cancelled(&self) -> bool {
        self.read.load(Relaxed) > 64 << 10
    }
}

fn assert_printable(text: &str) {
    assert!(!text.contains(char::is_control), "{text:?}");
}

/// The words of `error`, which must be fit for a terminal.
pub fn message(error: &Error) -> String {
    let message = error.to_string();
    message.split('\n').for_each(assert_printable);
    message
}
