//! The library's tests, as one program.

mod answers;
mod channel;
mod conformance;
mod elihash;
mod hctr2;
mod known_answers;
mod lemac_model;
mod manual;
mod matrix;
mod public_vectors;
mod raiju;
mod region;
mod rust_crypto;
mod square;
mod umac;

use answers::pattern;
use unimac::{Algorithm, Backend, Key};

fn random_bytes(rng: &mut fastrand::Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes);
    bytes
}

/// The back ends under test: the one in UNIMAC_BACKEND, or else all that this CPU has.
fn backends() -> Vec<Backend> {
    match std::env::var_os("UNIMAC_BACKEND") {
        Some(_) => vec![Backend::selected().unwrap()],
        None => Backend::available().collect(),
    }
}

/// `key` expanded on each back end.
fn keys(algorithm: &str, key: &[u8]) -> Vec<(Backend, Key)> {
    let algorithm: Algorithm = algorithm.parse().unwrap();
    backends().into_iter().map(|b| (b, Key::with_backend(algorithm, key, b).unwrap())).collect()
}

/// The subkey stream S(`purpose`, `index`) of this project's own formats, on the `aes` crate.
fn subkey_stream(
    name: &str,
    key: &[u8; 16],
    purpose: u8,
    index: u8,
) -> impl FnMut(&mut [u8]) + use<> {
    let (key, mut input) = (*key, [0; 16]);
    input[..name.len()].copy_from_slice(name.as_bytes());
    input[10..12].copy_from_slice(&[purpose, index]);
    let mut bytes =
        (0..).flat_map(move |c| aes128(&key, (u128::from_be_bytes(input) + c).to_be_bytes()));
    move |buffer| buffer.fill_with(|| bytes.next().unwrap())
}

fn aes128(key: &[u8; 16], block: [u8; 16]) -> [u8; 16] {
    use aes::cipher::{BlockCipherEncrypt, KeyInit};

    let mut block = block.into();
    aes::Aes128::new(key.into()).encrypt_block(&mut block);
    block.into()
}

/// The pad of this project's own formats, at its full 32 bytes.
fn own_pad(name: &str, key: &[u8; 16], nonce: [u8; 16]) -> Vec<u8> {
    let mut keys = [[0; 16]; 2];
    subkey_stream(name, key, 0, 0)(keys.as_flattened_mut());
    keys.iter().flat_map(|key| aes128(key, nonce)).collect()
}
