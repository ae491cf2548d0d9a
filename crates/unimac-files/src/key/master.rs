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
        if let Some(given) = Given::find(file)? {
            return given.into_master();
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
        Given::in_file(file.into())?.into_master()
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
        } else if line.len() == 64 && line.iter().all(u8::is_ascii_hexdigit) {
            "is not a unimac key; if those are the digits of one, put `unimac-key-1:` before them"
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

/// The line of a key that the user has named, and the file that it is from, if it is from one.
struct Given {
    line: Zeroizing<Vec<u8>>,
    file: Option<PathBuf>,
}

impl Given {
    fn find(file: Option<&Path>) -> Result<Option<Self>, Error> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        match file.map(PathBuf::from).or_else(|| variable("UNIMAC_KEY_FILE").map(Into::into)) {
            Some(file) => Self::in_file(file).map(Some),
            None => Ok(variable("UNIMAC_KEY").map(|text| Self {
                line: line_of(&Zeroizing::new(text.into_encoded_bytes())),
                file: None,
            })),
        }
    }

    fn in_file(file: PathBuf) -> Result<Self, Error> {
        Ok(Self { line: read_line(&file)?, file: Some(file) })
    }

    fn origin(&self) -> String {
        self.file.as_ref().map_or("UNIMAC_KEY".into(), |file| printable(file).to_string())
    }

    fn into_master(self) -> Result<MasterKey, Error> {
        let key = MasterKey::decode(&self.line, self.origin())?;
        Ok(MasterKey { file: self.file, ..key })
    }
}

/// A key for `algorithm`, from `file` or the environment as [`MasterKey::find`] has it, but never
/// the default one. What is found there is either that key in hex, or a [`MasterKey`].
///
/// What a master key gives here is not what it gives a manifest, so no choice of nonce can
/// repeat one of a manifest's.
pub fn algorithm_key(algorithm: Algorithm, file: Option<&Path>) -> Result<Key, Error> {
    let given = Given::find(file)?.ok_or_else(|| {
        ErrorKind::NoKey
            .because("no key: give --key or --key-hex, or set UNIMAC_KEY_FILE or UNIMAC_KEY")
    })?;
    let secret = if after(&given.line, FAMILY).is_some() {
        given.into_master()?.derive(&format!("1 mac {algorithm}"), algorithm.key_len())
    } else {
        let neither = |_| format!("{} holds neither a unimac key nor hex digits", given.origin());
        let bytes = base16ct::mixed::decode_vec(&*given.line);
        Zeroizing::new(bytes.map_err(|error| ErrorKind::BadKey.because(neither(error)))?)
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
             UNIMAC_KEY takes a key itself, and so does `mac --key-hex`",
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
