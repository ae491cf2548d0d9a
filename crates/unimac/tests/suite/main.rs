//! The library's tests, as one program.

mod conformance;
mod hctr2;
mod known_answers;
mod lemac_model;
mod public_vectors;
mod rust_crypto;
mod umac;

use unimac::{Algorithm, Backend, Key};

/// The message of the vector files: byte i is (i² + 7i + seed) mod 251.
fn pattern(len: usize, seed: u64) -> Vec<u8> {
    (0..len as u64).map(|i| ((i * i + 7 * i + seed) % 251) as u8).collect()
}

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
