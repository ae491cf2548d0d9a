//! The digests that lists use. All come from other crates.

use std::fmt;

use blake2::digest::consts::{U20, U32, U48};
use sha2::digest::Digest as Hash;

/// An algorithm.
#[derive(Clone, Copy)]
pub struct Digest {
    name: &'static str,
    /// How tools and file names spell it, in lower case and without punctuation.
    spellings: &'static [&'static str],
    pub len: usize,
    start: fn() -> Box<dyn Digesting>,
}

/// A digest in the making.
pub trait Digesting {
    fn update(&mut self, bytes: &[u8]);

    fn finish(self: Box<Self>) -> Vec<u8>;
}

struct Standard<H>(H);

impl<H: Hash> Digesting for Standard<H> {
    fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(self: Box<Self>) -> Vec<u8> {
        self.0.finalize().to_vec()
    }
}

impl Digesting for blake3::Hasher {
    fn update(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }

    fn finish(self: Box<Self>) -> Vec<u8> {
        self.finalize().as_bytes().into()
    }
}

const fn row<H: Hash + 'static>(
    name: &'static str,
    len: usize,
    spellings: &'static [&'static str],
) -> Digest {
    Digest { name, spellings, len, start: || Box::new(Standard(H::new())) }
}

/// The first of each length is the one to assume.
const ALL: [Digest; 18] = [
    Digest::SHA256,
    row::<md5::Md5>("MD5", 16, &["md5"]),
    row::<sha1::Sha1>("SHA-1", 20, &["sha1"]),
    row::<sha2::Sha224>("SHA-224", 28, &["sha224", "sha2224"]),
    row::<sha2::Sha384>("SHA-384", 48, &["sha384", "sha2384"]),
    row::<sha2::Sha512>("SHA-512", 64, &["sha512", "sha2512"]),
    row::<sha2::Sha512_224>("SHA-512/224", 28, &["sha512224", "sha2512224", "sha512t224"]),
    row::<sha2::Sha512_256>("SHA-512/256", 32, &["sha512256", "sha2512256", "sha512t256"]),
    row::<sha3::Sha3_224>("SHA3-224", 28, &["sha3224", "sha3"]),
    row::<sha3::Sha3_256>("SHA3-256", 32, &["sha3256", "sha3"]),
    row::<sha3::Sha3_384>("SHA3-384", 48, &["sha3384", "sha3"]),
    row::<sha3::Sha3_512>("SHA3-512", 64, &["sha3512", "sha3"]),
    row::<blake2::Blake2b<U20>>("BLAKE2b-160", 20, &["blake2b160", "blake2b", "blake2", "b2"]),
    row::<blake2::Blake2b<U32>>("BLAKE2b-256", 32, &["blake2b256", "blake2b", "blake2", "b2"]),
    row::<blake2::Blake2b<U48>>("BLAKE2b-384", 48, &["blake2b384", "blake2b", "blake2", "b2"]),
    row::<blake2::Blake2b512>("BLAKE2b", 64, &["blake2b512", "blake2b", "blake2", "b2"]),
    row::<blake2::Blake2s256>("BLAKE2s", 32, &["blake2s256", "blake2s"]),
    Digest {
        name: "BLAKE3",
        spellings: &["blake3", "b3"],
        len: 32,
        start: || Box::new(blake3::Hasher::new()),
    },
];

fn plain(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

impl Digest {
    pub const SHA256: Self = row::<sha2::Sha256>("SHA-256", 32, &["sha256", "sha2256"]);

    /// The algorithm of that name whose digests have `len` bytes.
    pub fn named(name: &str, len: usize) -> Option<Self> {
        ALL.into_iter()
            .find(|digest| digest.len == len && digest.spellings.contains(&&*plain(name)))
    }

    /// The one that a list's file name speaks of, as `B3SUMS` and `manifest-md5.txt` do.
    pub fn in_file_name(name: &str, len: usize) -> Option<Self> {
        let words = Vec::from_iter(name.split(['.', '-', '_', ' ']));
        // Longest first, so that `sha512-256` is not taken for `sha512`.
        let phrases = (1..=2)
            .rev()
            .flat_map(|count| words.windows(count).rev().map(|words| plain(&words.concat())));
        let stem = |phrase: &str| {
            phrase.strip_suffix("sums").or(phrase.strip_suffix("sum")).unwrap_or(phrase).to_owned()
        };
        phrases.into_iter().find_map(|phrase| Self::named(&stem(&phrase), len))
    }

    pub fn usual(len: usize) -> Option<Self> {
        ALL.into_iter().find(|digest| digest.len == len)
    }

    pub fn start(self) -> Box<dyn Digesting> {
        (self.start)()
    }
}

impl PartialEq for Digest {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
