//! The life cycle of an `EVP_MAC_CTX`.
//!
//! OpenSSL lets the key and the nonce arrive in either order, before or after `init`. So a message
//! takes them as late as it can, at its first `update` or its `finish`, and that spends the nonce.
//! Every method first removes what it is about to replace: after an error, nothing stale is left.

use std::mem;
use std::sync::{Arc, OnceLock};

use unimac::{Algorithm, Key, SharedNonce, Stream};

use crate::error::Error;

pub struct Context {
    algorithm: Algorithm,
    /// The expanded key, and the length that it was given with.
    key: Option<(Arc<Key>, usize)>,
    nonce: Vec<u8>,
    nonce_is_fresh: bool,
    /// Once the context has been copied with this nonce.
    shared: OnceLock<SharedNonce>,
    /// The name of the cipher that the caller believes is in use.
    cipher: Option<Vec<u8>>,
    message: Message,
}

#[derive(Default)]
enum Message {
    #[default]
    Closed,
    /// `init` has been called, and no data has come yet.
    Open,
    Running(Stream<Arc<Key>>),
}

/// The parameters of one call.
#[derive(Default)]
pub struct Settings<'a> {
    pub key: Option<&'a [u8]>,
    pub nonce: Option<&'a [u8]>,
    pub cipher: Option<&'a [u8]>,
}

impl Context {
    pub fn new(algorithm: Algorithm) -> Self {
        let (nonce, shared, message) = Default::default();
        Self { algorithm, key: None, nonce, nonce_is_fresh: false, shared, cipher: None, message }
    }

    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// A copy with the same nonce, if that is still unspent or belongs to the running message.
    pub fn duplicate(&self) -> Self {
        Self {
            key: self.key.clone(),
            nonce: self.nonce.clone(),
            shared: self.shared.get_or_init(SharedNonce::default).clone().into(),
            cipher: self.cipher.clone(),
            message: match &self.message {
                Message::Closed => Message::Closed,
                Message::Open => Message::Open,
                Message::Running(stream) => Message::Running(stream.duplicate()),
            },
            ..*self
        }
    }

    /// Drops any running message, and opens another.
    pub fn init(&mut self, settings: Settings<'_>) -> Result<(), Error> {
        self.apply(settings)?;
        self.key.as_ref().ok_or(Error::NoKey)?;
        self.message = Message::Open;
        Ok(())
    }

    /// A key here is the same as `init`, as provider-mac(7) asks. Any other setting closes a
    /// running message, since no tag would be right for both its halves.
    pub fn set(&mut self, settings: Settings<'_>) -> Result<(), Error> {
        match (&settings, &self.message) {
            (Settings { key: None, nonce: None, cipher: None }, _) => Ok(()),
            (Settings { key: Some(_), .. }, _) | (_, Message::Open) => self.init(settings),
            _ => self.apply(settings),
        }
    }

    pub fn update(&mut self, data: &[u8]) -> Result<(), Error> {
        self.start()?;
        let Message::Running(stream) = &mut self.message else { return Err(Error::NoMessage) };
        stream.update(data);
        Ok(())
    }

    /// Lends the tag to `write`. Returning it would move it, which stalls on the stores that made it.
    pub fn finish(&mut self, write: impl FnOnce(&[u8])) -> Result<(), Error> {
        self.start()?;
        let Message::Running(stream) = mem::take(&mut self.message) else {
            return Err(Error::NoMessage);
        };
        let tag = &stream.finish();
        if self.shared.get().is_some_and(|nonce| !nonce.allows(self.algorithm, tag)) {
            return Err(Error::SharedNonce);
        }
        write(tag);
        Ok(())
    }

    pub fn close(&mut self) {
        self.message = Message::Closed;
    }

    fn apply(&mut self, Settings { key, nonce, cipher }: Settings<'_>) -> Result<(), Error> {
        self.close();
        self.nonce_is_fresh &= nonce.is_none();
        if let Some(cipher) = cipher {
            self.cipher = Some(cipher.into());
        }
        if let Some(key) = key {
            self.key = None;
            self.key = Some((Arc::new(Key::new(self.algorithm, key)?), key.len()));
        }
        if let Some(nonce) = nonce {
            let (found, allowed) = (nonce.len(), self.algorithm.nonce_lengths());
            if !allowed.contains(found) {
                return Err(unimac::Error::NonceLength { found, allowed }.into());
            }
            nonce.clone_into(&mut self.nonce);
            self.nonce_is_fresh = true;
            self.shared.take();
        }
        Ok(())
    }

    /// Turns an open message into a running one, or else into a closed one.
    #[inline]
    fn start(&mut self) -> Result<(), Error> {
        if !matches!(self.message, Message::Open) {
            return Ok(());
        }
        self.close();
        let (key, key_len) = self.key.as_ref().ok_or(Error::NoKey)?;
        if self.cipher.as_ref().is_some_and(|name| aes_key_len(name) != Some(*key_len)) {
            return Err(Error::Cipher);
        }
        if !mem::take(&mut self.nonce_is_fresh) && self.algorithm.nonce_len() > 0 {
            return Err(Error::NoNonce);
        }
        self.message = Message::Running(Stream::new(key.clone(), &self.nonce)?);
        Ok(())
    }
}

/// The key length of an AES cipher, under any of OpenSSL's names: `AES-128-GCM`, `aes128`, ….
///
/// OpenSSL's `CMAC` and `GMAC` take any cipher. A program that moves from them to ours, and asks for
/// Camellia, must get an error, not AES.
fn aes_key_len(name: &[u8]) -> Option<usize> {
    let name = name.to_ascii_lowercase();
    let size = name.strip_prefix(b"id-").unwrap_or(&name).strip_prefix(b"aes")?;
    match size.strip_prefix(b"-").unwrap_or(size).get(..3)? {
        b"128" => Some(16),
        b"192" => Some(24),
        b"256" => Some(32),
        _ => None,
    }
}
