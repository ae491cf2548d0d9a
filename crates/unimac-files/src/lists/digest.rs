//! The digests that lists use. All but the two of `sum` come from other crates.

use std::fmt;

use sha2::digest::Digest as Hash;
use xxhash_rust::{xxh3::Xxh3, xxh32::Xxh32, xxh64::Xxh64};

/// An algorithm.
#[derive(Clone, Copy)]
pub struct Digest {
    row: &'static Row,
    /// In bytes.
    len: u8,
    /// CR and CRLF count as LF, as for `shasum --UNIVERSAL`.
    is_of_text: bool,
}

struct Row {
    name: &'static str,
    /// How tools and file names spell it, in lower case and without punctuation.
    spellings: &'static [&'static str],
    /// `None` for BLAKE2b, which has every length up to 64 bytes.
    len: Option<u8>,
    start: fn(usize) -> Box<dyn Digesting>,
}

/// A digest in the making.
pub trait Digesting {
    fn update(&mut self, bytes: &[u8]);

    fn finish(self: Box<Self>) -> Vec<u8>;
}

/// A state, how to update it, and how to finish it.
struct Digester<S>(S, fn(&mut S, &[u8]), fn(S) -> Vec<u8>);

impl<S> Digesting for Digester<S> {
    fn update(&mut self, bytes: &[u8]) {
        self.1(&mut self.0, bytes);
    }

    fn finish(self: Box<Self>) -> Vec<u8> {
        self.2(self.0)
    }
}

fn made<S: 'static>(
    state: S,
    update: fn(&mut S, &[u8]),
    finish: fn(S) -> Vec<u8>,
) -> Box<dyn Digesting> {
    Box::new(Digester(state, update, finish))
}

fn standard<H: Hash + 'static>(_: usize) -> Box<dyn Digesting> {
    made(H::new(), |hash, bytes| hash.update(bytes), |hash| hash.finalize().to_vec())
}

const fn row(
    name: &'static str,
    len: u8,
    spellings: &'static [&'static str],
    start: fn(usize) -> Box<dyn Digesting>,
) -> Row {
    Row { name, spellings, len: Some(len), start }
}

/// Those that are written in hex or Base64. The first of each length is the usual one.
static ALL: [Row; 21] = [
    row("SHA-256", 32, &["sha256", "sha2256", "sha2"], standard::<sha2::Sha256>),
    row("MD5", 16, &["md5"], standard::<md5::Md5>),
    row("SHA-1", 20, &["sha1"], standard::<sha1::Sha1>),
    row("SHA-224", 28, &["sha224", "sha2224", "sha2"], standard::<sha2::Sha224>),
    row("SHA-384", 48, &["sha384", "sha2384", "sha2"], standard::<sha2::Sha384>),
    row("SHA-512", 64, &["sha512", "sha2512", "sha2"], standard::<sha2::Sha512>),
    row(
        "SHA-512/224",
        28,
        &["sha512224", "sha2512224", "sha512t224"],
        standard::<sha2::Sha512_224>,
    ),
    row(
        "SHA-512/256",
        32,
        &["sha512256", "sha2512256", "sha512t256"],
        standard::<sha2::Sha512_256>,
    ),
    row("SHA3-224", 28, &["sha3224", "sha3"], standard::<sha3::Sha3_224>),
    row("SHA3-256", 32, &["sha3256", "sha3"], standard::<sha3::Sha3_256>),
    row("SHA3-384", 48, &["sha3384", "sha3"], standard::<sha3::Sha3_384>),
    row("SHA3-512", 64, &["sha3512", "sha3"], standard::<sha3::Sha3_512>),
    row("SM3", 32, &["sm3"], standard::<sm3::Sm3>),
    row("BLAKE2s", 32, &["blake2s256", "blake2s"], standard::<blake2::Blake2s256>),
    row("BLAKE3", 32, &["blake3", "b3"], |_| {
        made(
            blake3::Hasher::new(),
            |it, bytes| _ = it.update(bytes),
            |it| it.finalize().as_bytes().into(),
        )
    }),
    row("CRC-32", 4, &["crc32", "crc32b"], crc32),
    row("XXH32", 4, &["xxh32", "xxhash32", "xxhash", "xxh"], |_| {
        made(Xxh32::new(0), Xxh32::update, |it| it.digest().to_be_bytes().into())
    }),
    row("XXH64", 8, &["xxh64", "xxhash64", "xxhash64be", "xxhash", "xxh"], |_| {
        made(Xxh64::new(0), Xxh64::update, |it| it.digest().to_be_bytes().into())
    }),
    row("XXH3", 8, &["xxh3", "xxh364", "xxhash3", "xxhash364"], |_| {
        made(Xxh3::new(), Xxh3::update, |it| it.digest().to_be_bytes().into())
    }),
    row("XXH128", 16, &["xxh128", "xxh3128", "xxh3", "xxhash128", "xxhash3128"], |_| {
        made(Xxh3::new(), Xxh3::update, |it| it.digest128().to_be_bytes().into())
    }),
    Row {
        name: "BLAKE2b",
        spellings: &["blake2b", "blake2", "b2"],
        len: None,
        start: |len| {
            let state = blake2b_simd::Params::new().hash_length(len).to_state();
            made(state, |it, bytes| _ = it.update(bytes), |it| it.finalize().as_bytes().into())
        },
    },
];

/// Those that `cksum` and `sum` write as a decimal number, which is held in four bytes.
static DECIMAL: [Row; 4] = [
    row("CRC", 4, &[], posix_crc),
    row("CRC-32", 4, &[], crc32),
    row("BSD sum", 4, &[], bsd_sum),
    row("System V sum", 4, &[], system_v_sum),
];

fn bsd_sum(_: usize) -> Box<dyn Digesting> {
    let update = |sum: &mut u16, bytes: &[u8]| {
        bytes.iter().for_each(|&byte| *sum = sum.rotate_right(1).wrapping_add(byte.into()));
    };
    made(0, update, |sum| u32::from(sum).to_be_bytes().into())
}

fn system_v_sum(_: usize) -> Box<dyn Digesting> {
    fn fold(sum: u32) -> u32 {
        (sum & 0xffff) + (sum >> 16)
    }
    let update = |sum: &mut u32, bytes: &[u8]| {
        bytes.iter().for_each(|&byte| *sum = sum.wrapping_add(byte.into()));
    };
    made(0, update, |sum| fold(fold(sum)).to_be_bytes().into())
}

fn crc32(_: usize) -> Box<dyn Digesting> {
    made(crc32fast::Hasher::new(), crc32fast::Hasher::update, |it| {
        it.finalize().to_be_bytes().into()
    })
}

/// POSIX has the length follow the bytes, lowest byte first and with no zeros at the end.
fn posix_crc(_: usize) -> Box<dyn Digesting> {
    static CRC: crc::Crc<u32, crc::Table<16>> =
        crc::Crc::<u32, crc::Table<16>>::new(&crc::CRC_32_CKSUM);
    made(
        (CRC.digest(), 0_u64),
        |(crc, len), bytes| {
            crc.update(bytes);
            *len += bytes.len() as u64;
        },
        |(mut crc, len)| {
            crc.update(&len.to_le_bytes()[..8 - len.leading_zeros() as usize / 8]);
            crc.finalize().to_be_bytes().into()
        },
    )
}

fn of_text(digest: Box<dyn Digesting>) -> Box<dyn Digesting> {
    made(
        (digest, false),
        |(digest, follows_cr), bytes| {
            for part in bytes.split_inclusive(|&byte| byte == b'\r') {
                let part = part.strip_prefix(b"\n").filter(|_| *follows_cr).unwrap_or(part);
                *follows_cr = part.ends_with(b"\r");
                digest.update(part.strip_suffix(b"\r").unwrap_or(part));
                digest.update(if *follows_cr { b"\n" } else { b"" });
            }
        },
        |(digest, _)| digest.finish(),
    )
}

fn plain(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

impl Digest {
    pub const SHA256: Self = Self { row: &ALL[0], len: 32, is_of_text: false };

    /// All whose digests have `len` bytes, the usual one first.
    pub fn of_length(len: usize) -> impl Iterator<Item = Self> {
        let len = u8::try_from(len).unwrap_or(0);
        let rows =
            ALL.iter().filter(move |row| row.len.map_or((1..=64).contains(&len), |own| own == len));
        rows.map(move |row| Self { row, len, is_of_text: false })
    }

    pub fn decimal() -> impl Iterator<Item = Self> {
        DECIMAL.iter().map(|row| Self { row, len: 4, is_of_text: false })
    }

    /// The algorithm of that name whose digests have `len` bytes. The name may end with their bits.
    pub fn named(name: &str, len: usize) -> Option<Self> {
        let name = plain(name);
        let stem = name.strip_suffix(&(8 * len).to_string()).unwrap_or(&name);
        Self::of_length(len).find(|Self { row, .. }| {
            row.spellings.contains(&if row.len.is_some() { &name } else { stem })
        })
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

    pub fn of_text(self) -> Self {
        Self { is_of_text: true, ..self }
    }

    /// Whether two files with one digest can be made on purpose. That is taken to be so of all
    /// that have less than 224 bits, which include MD5, SHA-1, the CRCs and xxHash.
    pub fn is_weak(self) -> bool {
        self.len < 28
    }

    pub fn start(self) -> Box<dyn Digesting> {
        let digest = (self.row.start)(self.len.into());
        if self.is_of_text { of_text(digest) } else { digest }
    }
}

impl PartialEq for Digest {
    fn eq(&self, other: &Self) -> bool {
        (self.row.name, self.len, self.is_of_text) == (other.row.name, other.len, other.is_of_text)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.row, self.len) {
            (Row { name, len: None, .. }, ..64) => write!(f, "{name}-{}", 8 * u32::from(self.len)),
            (Row { name, .. }, _) => f.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_are_unified_wherever_a_read_ends() {
        let digest = |digest: Digest, parts: [&[u8]; 2]| {
            let mut digest = digest.start();
            parts.into_iter().for_each(|part| digest.update(part));
            digest.finish()
        };
        let (text, expected) =
            (b"a\r\n\nb\r\r\nc\r", digest(Digest::SHA256, [b"a\n\nb\n\nc\n", b""]));
        for cut in 0..=text.len() {
            assert_eq!(digest(Digest::SHA256.of_text(), text.split_at(cut).into()), expected);
        }
    }
}
