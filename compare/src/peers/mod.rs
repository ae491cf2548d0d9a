//! Everyone who takes part in a race, each called in its fastest way.

mod bare;
pub mod bounds;

use aws_lc_rs::aead;
pub use bare::bare_hashes;
use system_peers::SystemMac;
pub use system_peers::xts;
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
    let call = move |nonce: &[u8; 16], message: &[u8]| mac.tag(&nonce[16 - nonce_len..], message);
    Runner::with_tag(label, call, |tag| tag.as_ref().map_or(0, |tag| tag[0]))
}

/// `name` from Nettle, Crypto++ or OpenSSL. Give Nettle no nonce: it counts them itself.
pub fn system(label: &str, name: &str, nonce_len: usize) -> Runner {
    let mut mac = SystemMac::new(name, &KEY[..if name == "poly1305-aes" { 32 } else { 16 }], &[0]);
    Runner::with_tag(
        label,
        move |nonce, message| mac.tag(&nonce[16 - nonce_len..], message)[0],
        |&byte| byte,
    )
}

/// Two messages in a row share a pad, as with a counter. The count leaves the last byte's upper bits
/// alone, for the reason that [`SystemMac::new`] gives.
pub fn crypto_plus_plus_vmac64() -> Runner {
    let mut mac = SystemMac::new("vmac64", &KEY[..16], &[0]);
    let nonces: [[u8; 8]; 256] =
        std::array::from_fn(|i| ((i as u64 / 2) << 8 | (i as u64 % 2)).to_be_bytes());
    Runner::new("Crypto++ VMAC-64", move |count, message| {
        mac.tag(&nonces[usize::from(count[15])], message)[0]
    })
}

pub fn aegis() -> [Runner; 3] {
    macro_rules! runner {
        ($label:literal, $mac:ty) => {
            Runner::with_tag(
                $label,
                |nonce, message| {
                    let mut mac = <$mac>::new_with_nonce(KEY.first_chunk().unwrap(), nonce);
                    mac.update(message);
                    mac.finalize()
                },
                |tag| tag[0],
            )
        };
    }
    [
        runner!("AEGIS-128L MAC", aegis::aegis128l::Aegis128LMac<16>),
        runner!("AEGIS-128X2 MAC", aegis::aegis128x2::Aegis128X2Mac<16>),
        runner!("AEGIS-128X4 MAC", aegis::aegis128x4::Aegis128X4Mac<16>),
    ]
}

/// HiAE with the message as associated data and nothing to encrypt.
pub fn hiae() -> Runner {
    // The crate picks its instructions when it is compiled, and without AES it is far slower.
    assert!(option_env!("HIAE_IS_NATIVE").is_some(), "build this with compare/run");
    let call = |nonce: &[u8; 16], message: &[u8]| {
        hiae::encrypt_into(&[], message, &KEY, nonce, &mut []).unwrap()
    };
    Runner::with_tag("HiAE as a MAC", call, |tag| tag[0])
}

pub fn blake3() -> Runner {
    Runner::with_tag(
        "BLAKE3, keyed",
        |_, message| blake3::keyed_hash(&KEY, message),
        |tag| tag.as_bytes()[0],
    )
}

/// AES-GCM with the message as associated data and nothing to encrypt.
pub fn aws_lc_gmac() -> Runner {
    let key =
        aead::LessSafeKey::new(aead::UnboundKey::new(&aead::AES_128_GCM, &KEY[..16]).unwrap());
    let call = move |nonce: &[u8; 16], message: &[u8]| {
        let nonce = aead::Nonce::assume_unique_for_key(*nonce.last_chunk().unwrap());
        key.seal_in_place_separate_tag(nonce, aead::Aad::from(message), &mut []).unwrap()
    };
    Runner::with_tag("AWS-LC GMAC", call, |tag| tag.as_ref()[0])
}
