use hmac::{KeyInit, Mac as _};

use super::define::named_macs;
use crate::mac::sealed::{Core, Named};
use crate::split::Internal;
use crate::{Backend, Error, Lengths};

named_macs! {
    /// `hmac-sha256` (RFC 2104), from the `hmac` and `sha2` crates: slow, and the conservative choice.
    ///
    /// It takes no nonce, and its tag has 32 bytes. Any key but the empty one is accepted; use 32
    /// random bytes. `sha2` chooses its own instructions, whatever the back end.
    HmacSha256(Hmac), key: "1 or more";
}

#[derive(Clone)]
pub struct Hmac(hmac::Hmac<sha2::Sha256>);

impl Named for Hmac {
    const KEY_LENGTHS: Lengths = Lengths::at_least(1);
    const NONCE_LENGTHS: Lengths = Lengths::exactly(0);

    fn expand(key: &[u8], _: Backend) -> Result<Self, Error> {
        Self::KEY_LENGTHS.check_key(key)?;
        Ok(Self(hmac::Hmac::new_from_slice(key).expect("HMAC takes a key of any length")))
    }
}

impl Core for Hmac {
    type Output = [u8; 32];
    type Pad = ();
    type State = Self;

    fn begin(&self, nonce: &[u8], _: Internal) -> Result<((), Self), Error> {
        Self::NONCE_LENGTHS.check_nonce(nonce)?;
        Ok(((), self.clone()))
    }

    fn absorb(&self, state: &mut Self, data: &[u8]) {
        state.0.update(data);
    }

    fn end(&self, (): (), state: Self) -> [u8; 32] {
        state.0.finalize().into_bytes().into()
    }
}
