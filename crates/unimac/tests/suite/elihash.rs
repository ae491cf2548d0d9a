//! EliHash against a model that reads like its definition, on the `aes` crate's round.

use aes::hazmat::{cipher_round, inv_mix_columns};
use unimac::hash::EliHash;

use crate::{aes128, backends, pattern, random_bytes};

fn xor(a: [u8; 16], b: [u8; 16]) -> [u8; 16] {
    std::array::from_fn(|i| a[i] ^ b[i])
}

fn round(block: [u8; 16], mix: bool) -> [u8; 16] {
    let mut block = block.into();
    cipher_round(&mut block, &Default::default());
    if !mix {
        inv_mix_columns(&mut block);
    }
    block.into()
}

/// AES-128, cut to `rounds` rounds.
fn cut_aes(mut key: [u8; 16], rounds: usize, block: [u8; 16]) -> [u8; 16] {
    let constants = [0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36];
    (1..=rounds).fold(xor(block, key), |state, r| {
        let mut word = [13, 14, 15, 12].map(|i| round([key[i]; 16], false)[0]);
        word[0] ^= constants[r - 1];
        for i in 0..16 {
            key[i] ^= if i < 4 { word[i] } else { key[i - 4] };
        }
        xor(round(state, r < rounds), key)
    })
}

fn model(key: [u8; 16], message: &[u8]) -> [u8; 16] {
    let mut padded = [message, &[0x80]].concat();
    padded.resize(padded.len().next_multiple_of(16), 0);
    padded.as_chunks().0.iter().zip(1_u32..).fold([0; 16], |sum, (&block, i)| {
        let counter = i.to_be_bytes().repeat(4).try_into().unwrap();
        xor(sum, cut_aes([0; 16], 4, xor(cut_aes(key, 7, counter), block)))
    })
}

#[test]
fn the_models_cipher_with_all_its_rounds_is_aes() {
    let [key, block] = [0, 1].map(|seed| pattern(16, seed).try_into().unwrap());
    assert_eq!(cut_aes(key, 10, block), aes128(&key, block));
}

#[test]
fn the_kernels_compute_the_definition() {
    let mut rng = fastrand::Rng::with_seed(2023);
    // The stored masks end at 16 KiB.
    for len in (0..50).chain((50..600).step_by(13)).chain([16383, 16384, 16400, 16640, 17_001]) {
        let (key, message) = (rng.u128(..).to_le_bytes(), random_bytes(&mut rng, len));
        let expected = model(key, &message);
        for backend in backends() {
            let hash = EliHash::with_backend(&key, backend).unwrap();
            assert_eq!(hash.hash(&message), Ok(expected), "{backend}, {len}");
        }
    }
}

#[test]
fn the_vector_in_the_definition() {
    let digest = EliHash::new(&Vec::from_iter(0..16)).unwrap().hash(b"abc").unwrap();
    let digest = format!("`{}`", hex::encode(digest));
    assert!(include_str!("../../../../docs/own-macs.md").contains(&digest), "{digest}");
}
