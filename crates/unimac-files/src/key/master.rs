//! The key file, and the keys that are derived from it.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hkdf::Hkdf;
use hmac::{Hmac, KeyInit};
use sha2::Sha256;
use unimac::{Algorithm, Key};
use zeroize::Zeroizing;

use crate::error::{Context, Error, ErrorKind};
use crate::model::escape::printable;

const FAMILY: &[u8] = b"unimac-key-";
const PREFIX: &[u8] = b"unimac-key-1:";
const MAX_FILE_LEN: usize = 4096;

/// The 32 secret bytes from which every key of a manifest is derived. Wiped on drop.
pub struct MasterKey {
    secret: Zeroizing<[u8; 32]>,
    file: Option<PathBuf>,
}

/// A public name for a key, by which a manifest says which key it needs. It displays as hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyId(pub(crate) [u8; 8]);

impl MasterKey {
    /// A new key from the operating system.
    pub fn generate() -> Result<Self, Error> {
        let mut secret = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *secret).map_err(|_| unimac::Error::Random)?;
        Ok(Self { secret, file: None })
    }

    /// The key in `file` if one is given, else in the file that `UNIMAC_KEY_FILE` names, else in
    /// `UNIMAC_KEY` itself, else at [`default_path`](Self::default_path).
    pub fn find(file: Option<&Path>) -> Result<Self, Error> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        if let Some(file) =
            file.map(PathBuf::from).or_else(|| variable("UNIMAC_KEY_FILE").map(Into::into))
        {
            return Self::read(&file);
        }
        if let Some(line) = variable("UNIMAC_KEY") {
            return Self::decode(
                &line_of(&Zeroizing::new(line.into_encoded_bytes())),
                "UNIMAC_KEY",
            );
        }
        let path = Self::default_path()?;
        match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(ErrorKind::NoKey.because(format!(
                    "no key: there is none at {}, and UNIMAC_KEY_FILE is not set",
                    printable(&path)
                )))
            }
            _ => Self::read(&path),
        }
    }

    /// `unimac/key` in the user's configuration folder.
    pub fn default_path() -> Result<PathBuf, Error> {
        let missing = || ErrorKind::NoKey.because("no key, and no home folder to keep one in");
        Ok(dirs::config_dir().ok_or_else(missing)?.join("unimac").join("key"))
    }

    /// Reads a key file, which may be a pipe.
    pub fn read(file: &Path) -> Result<Self, Error> {
        let key = Self::decode(&read_line(file)?, printable(file))?;
        Ok(Self { file: Some(file.into()), ..key })
    }

    /// Reads the contents of a key file.
    pub fn parse(text: &[u8]) -> Result<Self, Error> {
        Self::decode(&line_of(text), "the text")
    }

    fn decode(line: &[u8], origin: impl fmt::Display) -> Result<Self, Error> {
        let mut secret = Zeroizing::new([0; 32]);
        // Mail wraps a line of this length, and people copy the digits in groups.
        let mut digits = Zeroizing::new(after(line, PREFIX).unwrap_or_default().to_vec());
        digits.retain(|byte| !byte.is_ascii_whitespace());
        if digits.len() == 64 && base16ct::mixed::decode(&*digits, &mut *secret).is_ok() {
            return Ok(Self { secret, file: None });
        }
        let problem = if after(line, PREFIX).is_some() {
            "is damaged: `unimac-key-1:` must be followed by 64 hex digits and nothing else"
        } else if after(line, FAMILY).is_some() {
            "holds a version of key that this release does not know"
        } else if memchr::memmem::find(line, PREFIX).is_some() {
            "has other text before `unimac-key-1:`; save the key alone, as plain text"
        } else if line.is_empty() {
            "is empty, so it is not a unimac key"
        } else {
            "is not a unimac key, which begins `unimac-key-1:`; `unimac keygen` makes one"
        };
        Err(ErrorKind::BadKey.because(format!("{origin} {problem}")))
    }

    /// Has `write` put the key file's line at `file`, which is then the key's file.
    pub(crate) fn store(
        &mut self,
        file: &Path,
        write: impl FnOnce(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut line = Zeroizing::new([b'\n'; PREFIX.len() + 65]);
        line[..PREFIX.len()].copy_from_slice(PREFIX);
        base16ct::lower::encode(&*self.secret, &mut line[PREFIX.len()..]).expect("there is room");
        write(&*line)?;
        self.file = Some(file.into());
        Ok(())
    }

    /// The file that the key came from or was saved to.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Its public name.
    pub fn id(&self) -> KeyId {
        let mut id = [0; 8];
        id.copy_from_slice(&self.derive("1 key-id", 8));
        KeyId(id)
    }

    /// The seal of a manifest of this format.
    pub(crate) fn seal(&self, format: u32) -> Hmac<Sha256> {
        self.hmac(&format!("{format} seal"))
    }

    /// The seal of a record.
    pub(crate) fn record_seal(&self) -> Hmac<Sha256> {
        self.hmac("2 record")
    }

    /// For what must outlive a borrow.
    pub(crate) fn duplicate(&self) -> Self {
        Self { secret: self.secret.clone(), file: None }
    }

    /// The seals in the files of parity.
    pub(crate) fn parity_seal(&self) -> Hmac<Sha256> {
        self.hmac("2 parity")
    }

    /// The seal of unfinished work, and of the files of a state folder of version 1.
    pub(crate) fn state_seal(&self) -> Hmac<Sha256> {
        self.hmac("2 state")
    }

    fn hmac(&self, purpose: &str) -> Hmac<Sha256> {
        Hmac::new_from_slice(&self.derive(purpose, 32)).expect("HMAC takes a key of any length")
    }

    /// The key that tags the files of a manifest of format 1.
    pub(crate) fn content_key(&self, algorithm: Algorithm) -> Result<Key, Error> {
        Ok(Key::new(
            algorithm,
            &self.derive(&format!("1 content {algorithm}"), algorithm.key_len()),
        )?)
    }

    pub(super) fn derive(&self, purpose: &str, len: usize) -> Zeroizing<Vec<u8>> {
        let mut key = Zeroizing::new(vec![0; len]);
        (Hkdf::<Sha256>::new(None, &*self.secret))
            .expand_multi_info(&[b"unimac ", purpose.as_bytes()], &mut key)
            .expect("keys are short");
        key
    }
}

/// A key for `algorithm` from a file that holds either that key in hex, or a [`MasterKey`].
///
/// What a master key gives here is not what it gives a manifest, so no choice of nonce can
/// repeat one of a manifest's.
pub fn algorithm_key(algorithm: Algorithm, file: &Path) -> Result<Key, Error> {
    let line = read_line(file)?;
    let secret = if after(&line, FAMILY).is_some() {
        MasterKey::decode(&line, printable(file))?
            .derive(&format!("1 mac {algorithm}"), algorithm.key_len())
    } else {
        let neither = |_| format!("{} holds neither a unimac key nor hex digits", printable(file));
        Zeroizing::new(
            base16ct::mixed::decode_vec(&*line)
                .map_err(|e| ErrorKind::BadKey.because(neither(e)))?,
        )
    };
    Ok(Key::new(algorithm, &secret)?)
}

/// Whether a file that begins with `start` holds a key.
pub fn is_key(start: &[u8]) -> bool {
    after(&line_of(start), FAMILY).is_some()
}

/// What follows `prefix`, in whichever letter case `line` begins with it.
fn after<'a>(line: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = line.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Whether an argument that should name a file is more likely a key, which must not be repeated.
fn resembles_a_key(file: &Path) -> bool {
    let text = file.as_os_str().as_encoded_bytes().trim_ascii();
    let digits = text.strip_prefix(b"0x").unwrap_or(text);
    let is_hex = digits.iter().all(|byte| byte.is_ascii_hexdigit() || b" :".contains(byte));
    memchr::memmem::find(&text.to_ascii_lowercase(), PREFIX).is_some()
        || is_hex && digits.len() >= 8
}

/// Reads a byte more than a key file can have.
fn read_start(file: File) -> io::Result<Zeroizing<Vec<u8>>> {
    // With room to spare the vector never moves, and so leaves no copy behind.
    let mut text = Zeroizing::new(Vec::with_capacity(2 * MAX_FILE_LEN));
    file.take(MAX_FILE_LEN as u64 + 1).read_to_end(&mut text)?;
    Ok(text)
}

fn read_line(file: &Path) -> Result<Zeroizing<Vec<u8>>, Error> {
    let read = File::open(file).and_then(read_start);
    // The usual message would copy the secret into a log.
    if read.is_err() && resembles_a_key(file) {
        return Err(ErrorKind::BadKey.because(
            "cannot read the key file, whose name is withheld since it looks like a key; \
             UNIMAC_KEY takes a unimac key itself, and `mac --key-hex` an algorithm's",
        ));
    }
    let text = read.cannot("read the key", printable(file))?;
    if text.len() > MAX_FILE_LEN {
        return Err(
            ErrorKind::BadKey.because(format!("{} is too long to be a key", printable(file)))
        );
    }
    Ok(line_of(&text))
}

/// The one line of a key, however an editor saved it. A key is ASCII, so UTF-16 only adds zeros.
/// Every hex digit takes the same branches here.
fn line_of(text: &[u8]) -> Zeroizing<Vec<u8>> {
    let marks: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];
    let text = marks.into_iter().find_map(|mark| text.strip_prefix(mark)).unwrap_or(text);
    let mut line = Zeroizing::new(text.to_vec());
    line.retain(|&byte| byte != 0);
    Zeroizing::new(line.trim_ascii().to_vec())
}

impl fmt::Debug for MasterKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MasterKey({})", self.id())
    }
}

impl fmt::Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", base16ct::HexDisplay(&self.0))
    }
}
