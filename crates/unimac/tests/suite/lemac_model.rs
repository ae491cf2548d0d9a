//! LeMac and its tree mode written as their definitions read, on the `aes` crate.

use unimac::Mac;

use crate::{aes128, keys, random_bytes};

fn encrypt(key: u128, block: u128) -> u128 {
    u128::from_le_bytes(aes128(&key.to_le_bytes(), block.to_le_bytes()))
}

fn round(block: u128) -> u128 {
    let mut block = block.to_le_bytes().into();
    aes::hazmat::cipher_round(&mut block, &Default::default());
    u128::from_le_bytes(block.into())
}

fn lemac(delay: isize, key: u128, nonce: u128, message: &[u8]) -> u128 {
    let mut padded = [message, &[1]].concat();
    padded.resize(padded.len().next_multiple_of(64), 0);
    let block = |t: isize, i: isize| {
        let found = usize::try_from(4 * t + i).ok().and_then(|at| padded.as_chunks().0.get(at));
        found.map_or(0, |block| u128::from_le_bytes(*block))
    };
    let u = |t| block(t, 1) ^ block(t - 1, 2);
    let subkeys: Vec<u128> = (0..29).map(|i| encrypt(key, i)).collect();

    let mut x = subkeys[..9].to_vec();
    for t in 0..padded.len() as isize / 64 + delay + 2 {
        let [a, b, c, d] = [0, 1, 2, 3].map(|i| block(t, i));
        let e = u(t - delay) ^ u(t - delay - 1);
        let rounds = x.iter().zip([d, d, e, a, a, b, b, d]).map(|(&x, input)| round(x) ^ input);
        x = [x[0] ^ x[8] ^ c].into_iter().chain(rounds).collect();
    }
    let hash =
        (0..9).fold(0, |h, j| h ^ subkeys[9 + j..][..10].iter().fold(x[j], |z, f| round(z ^ f)));
    encrypt(subkeys[28], hash ^ encrypt(subkeys[27], nonce) ^ nonce)
}

fn tree(key: u128, nonce: u128, message: &[u8]) -> u128 {
    let [leaf, root] =
        [b"unimac tree leaf", b"unimac tree root"].map(|l| encrypt(key, u128::from_le_bytes(*l)));
    let mut digests = Vec::new();
    for chunk in message.chunks(65536) {
        let mut chunk = chunk.to_vec();
        chunk.resize(chunk.len().next_multiple_of(128), 0);
        for j in 0..2 {
            let lane: Vec<u8> = chunk.chunks(16).skip(j).step_by(2).flatten().copied().collect();
            digests.extend(lemac(2, leaf, 0, &lane).to_le_bytes());
        }
    }
    digests.extend((message.len() as u64).to_le_bytes());
    lemac(2, root, nonce, &digests)
}

#[test]
fn the_kernels_compute_the_definitions() {
    let mut rng = fastrand::Rng::with_seed(2024);
    for len in (0..270).step_by(3).chain([4097, 65536, 65537, 131072, 200_000]) {
        let (key, nonce, message) = (rng.u128(..), rng.u128(..), random_bytes(&mut rng, len));
        for (name, expected) in [
            ("lemac", lemac(2, key, nonce, &message)),
            ("lemac0", lemac(1, key, nonce, &message)),
            ("lemac-tree", tree(key, nonce, &message)),
        ] {
            for (backend, key) in keys(name, &key.to_le_bytes()) {
                let tag = key.tag(&nonce.to_le_bytes(), &message).unwrap();
                assert_eq!(*tag, expected.to_le_bytes(), "{name} on {backend}, {len}");
            }
        }
    }
}
