//! Our tags against those of Nettle, Crypto++ and OpenSSL, on every back end.

use fastrand::Rng;
use system_peers::SystemMac;
use unimac::{Algorithm, Backend, Key, Mac};

fn random(rng: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes);
    bytes
}

/// Compares messages of each of `lengths` bytes, with nonces of each of `nonce_lengths` in turn.
fn compare(
    name: &str,
    key_len: usize,
    nonce_lengths: &[usize],
    lengths: impl IntoIterator<Item = usize>,
) {
    let algorithm: Algorithm = name.parse().unwrap();
    let mut rng = Rng::with_seed(key_len as u64);
    let secret = random(&mut rng, key_len);
    let keys: Vec<_> = Backend::available()
        .map(|b| (b, Key::with_backend(algorithm, &secret, b).unwrap()))
        .collect();
    for (len, &nonce_len) in lengths.into_iter().zip(nonce_lengths.iter().cycle()) {
        let mut nonce = random(&mut rng, nonce_len);
        if name.starts_with("vmac") && nonce_len == 16 {
            nonce[0] &= 0x7f;
        }
        let storage = random(&mut rng, len + 64);
        let message = &storage[rng.usize(..64)..][..len];
        let mut peer = SystemMac::new(name, &secret, &nonce);
        let expected = peer.tag(&nonce, message);
        for (backend, key) in &keys {
            let case = format!("{name} on {backend}: {len} bytes, nonce {nonce:02x?}");
            assert_eq!(*key.tag(&nonce, message).unwrap(), *expected, "{case}");
            let (mut stream, mut rest) = (key.start(&nonce).unwrap(), message);
            while !rest.is_empty() {
                stream.update_parallel(rest.split_off(..rng.usize(..=rest.len())).unwrap());
            }
            assert_eq!(*stream.finish(), *expected, "{case}, in pieces");
        }
    }
}

const RAMP: usize = 1 << 24;

fn with_any_short_nonce(name: &str, key_len: usize) {
    let both_sides_of_the_ramp = [RAMP - 1, RAMP, RAMP + 1, RAMP + 1024, RAMP + 1025, RAMP + 2049];
    compare(name, key_len, &Vec::from_iter(1..=16), (0..=4200).chain(both_sides_of_the_ramp));
}

#[test]
fn umac_agrees_with_nettle() {
    for name in ["umac32", "umac64", "umac96", "umac128"] {
        with_any_short_nonce(name, 16);
    }
}

#[test]
fn vmac_agrees_with_crypto_plus_plus() {
    for key_len in [16, 24, 32] {
        with_any_short_nonce("vmac64", key_len);
        with_any_short_nonce("vmac128", key_len);
    }
}

#[test]
fn hmac_agrees_with_openssl() {
    for key_len in [32, 64, 65] {
        compare("hmac-sha256", key_len, &[0], 0..=300);
    }
}

#[test]
fn gmac_and_cmac_agree_with_openssl() {
    for key_len in [16, 24, 32] {
        // OpenSSL takes nonces of up to 128 bytes.
        let nonce_lengths: Vec<_> = (1..=128).flat_map(|len| [12, len]).collect();
        compare("gmac", key_len, &nonce_lengths, (0..=1100).chain([3 << 20]));
        compare("cmac", key_len, &[0], 0..=600);
    }
}

#[test]
fn poly1305_aes_agrees_with_nettle() {
    compare("poly1305-aes", 32, &[16], (0..=1100).chain([100_000]));
}
