//! Everyone who takes part in a race, each called in its fastest way.

mod aes_bound;
mod system;

pub use aes_bound::aes_bound;
use aws_lc_rs::aead;
pub use system::{SystemMac, xts};
use unimac::{Algorithm, Key, Mac};

use crate::race::Runner;

pub const KEY: [u8; 32] = *b"a key that is only for benchmark";

/// One of ours through the table, as the command and the front ends call it.
pub fn ours(name: &str) -> Runner {
    let algorithm: Algorithm = name.parse().unwrap();
    let key = Key::new(algorithm, &KEY[..algorithm.key_len()]).unwrap();
    ours_as(name, key, algorithm.nonce_len())
}

/// One of ours through its own type, as a Rust program calls it.
pub fn ours_as(label: &str, mac: impl Mac + 'static, nonce_len: usize) -> Runner {
    Runner::new(label, move |nonce, message| mac.tag(&nonce[16 - nonce_len..], message))
}

/// `name` from Nettle, Crypto++ or OpenSSL. Give Nettle no nonce: it counts them itself.
pub fn system(label: &str, name: &str, nonce_len: usize) -> Runner {
    let mut mac = SystemMac::new(name, &KEY[..if name == "poly1305-aes" { 32 } else { 16 }]);
    Runner::new(label, move |nonce, message| mac.tag(&nonce[16 - nonce_len..], message)[0])
}

pub fn aegis() -> [Runner; 3] {
    macro_rules! runner {
        ($label:literal, $mac:ty) => {
            Runner::new($label, |nonce, message| {
                let mut mac = <$mac>::new_with_nonce(KEY.first_chunk().unwrap(), nonce);
                mac.update(message);
                mac.finalize()
            })
        };
    }
    [
        runner!("AEGIS-128L MAC", aegis::aegis128l::Aegis128LMac<16>),
        runner!("AEGIS-128X2 MAC", aegis::aegis128x2::Aegis128X2Mac<16>),
        runner!("AEGIS-128X4 MAC", aegis::aegis128x4::Aegis128X4Mac<16>),
    ]
}

pub fn blake3() -> Runner {
    Runner::new("BLAKE3, keyed", |_, message| blake3::keyed_hash(&KEY, message))
}

/// AES-GCM with the message as associated data and nothing to encrypt.
pub fn aws_lc_gmac() -> Runner {
    let key =
        aead::LessSafeKey::new(aead::UnboundKey::new(&aead::AES_128_GCM, &KEY[..16]).unwrap());
    Runner::new("AWS-LC GMAC", move |nonce, message| {
        let nonce = aead::Nonce::assume_unique_for_key(*nonce.last_chunk().unwrap());
        key.seal_in_place_separate_tag(nonce, aead::Aad::from(message), &mut []).unwrap()
    })
}
