//! From a secret and a session to the key of each direction.

use hkdf::Hkdf;
use sha2::Sha256;
use zeroize::Zeroize;

use super::Role;
use crate::Error;
use crate::secret::Secret;
use crate::table::{Algorithm, Status};

/// The least length of a secret and of a session.
const LEAST: usize = 16;

/// The key with which `role` sends, and that with which it receives. Each is to be cut to the
/// algorithm's length, which gives the same as asking HKDF for fewer bytes.
pub fn derive(
    algorithm: Algorithm,
    secret: &[u8],
    session: &[u8],
    role: Role,
) -> Result<[Secret<[u8; 32]>; 2], Error> {
    if algorithm.status() == Status::Legacy {
        return Err(Error::LegacyAlgorithm);
    }
    if secret.len() < LEAST {
        return Err(Error::SecretLength { found: secret.len() });
    }
    if session.len() < LEAST {
        return Err(Error::SessionLength { found: session.len() });
    }
    let (mut extracted, hkdf) = Hkdf::<Sha256>::extract(Some(session), secret);
    extracted.as_mut_slice().zeroize();
    let senders = match role {
        Role::Initiator => ["initiator", "responder"],
        Role::Responder => ["responder", "initiator"],
    };
    Ok(senders.map(|sender| {
        let info = ["unimac channel 1 ", algorithm.name(), " ", sender].map(str::as_bytes);
        let mut key = Secret::<[u8; 32]>::blank();
        hkdf.expand_multi_info(&info, &mut *key).expect("HKDF gives up to 8,160 bytes");
        key
    }))
}
