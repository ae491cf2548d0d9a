//! Against RustCrypto's crates.

use aes::{Aes128, Aes192, Aes256};
use cmac::Cmac;
use hmac::KeyInit;
use pmac::Pmac;
use polyval::universal_hash::UniversalHash as _;
use unimac::hash::{Polyval, UniversalHash};

use crate::{backends, keys, random_bytes};

fn agrees_with<Peer: hmac::Mac + KeyInit>(name: &str) {
    let mut rng = fastrand::Rng::with_seed(38);
    for len in (0..100).chain([255, 256, 257, 4096, 70_000]) {
        let (key, message) =
            (random_bytes(&mut rng, Peer::key_size()), random_bytes(&mut rng, len));
        let expected =
            Peer::new_from_slice(&key).unwrap().chain_update(&message).finalize().into_bytes();
        for (backend, key) in keys(name, &key) {
            assert_eq!(
                unimac::Mac::verify(&key, &[], &message, &expected),
                Ok(()),
                "{name} on {backend}, {len}"
            );
        }
    }
}

#[test]
fn cmac_and_pmac() {
    agrees_with::<Cmac<Aes128>>("cmac");
    agrees_with::<Cmac<Aes192>>("cmac");
    agrees_with::<Cmac<Aes256>>("cmac");
    agrees_with::<Pmac<Aes128>>("pmac");
    agrees_with::<Pmac<Aes192>>("pmac");
    agrees_with::<Pmac<Aes256>>("pmac");
}

#[test]
fn polyval() {
    let mut rng = fastrand::Rng::with_seed(8452);
    for len in (0..1200).step_by(7) {
        // All ones gives the portable multiplication its longest carries.
        let [key, message] =
            [16, len].map(|n| if len % 5 == 0 { vec![0xff; n] } else { random_bytes(&mut rng, n) });
        let mut peer = polyval::Polyval::new_from_slice(&key).unwrap();
        peer.update_padded(&message);
        peer.update_padded(&(8 * len as u64).to_le_bytes());
        let expected: [u8; 16] = peer.finalize().into();
        for backend in backends() {
            assert_eq!(
                Polyval::with_backend(&key, backend).unwrap().hash(&message),
                expected,
                "{backend}, {len}"
            );
        }
    }
}

#[test]
fn poly1305_at_the_edges_of_its_prime() {
    let mut rng = fastrand::Rng::with_seed(1305);
    // With r = 1 or 2, blocks of nearly all ones add up to just below and just above the prime.
    let keys = [1, 2, u128::MAX, rng.u128(..)].map(u128::to_le_bytes);
    for (r, len) in keys
        .into_iter()
        .flat_map(|r| (0..=100).chain([511, 512, 513, 1024, 1600]).map(move |len| (r, len)))
    {
        for first in (0xf4..=0xff).chain([0]) {
            let mut message =
                if first == 0 { random_bytes(&mut rng, len) } else { vec![0xff; len] };
            message.iter_mut().take(1).for_each(|byte| *byte = first);
            let peer = poly1305::Poly1305::new_from_slice(&[r, [0; 16]].concat()).unwrap();
            let expected: [u8; 16] = peer.compute_unpadded(&message).into();
            assert_eq!(
                unimac::hash::Poly1305::new(&r).unwrap().hash(&message),
                expected,
                "{r:?}, {len}, {first}"
            );
        }
    }
}
