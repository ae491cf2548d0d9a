//! `raiju` against its designers' answers, and against a model that reads like `docs/raiju.md`.

use fastrand::Rng;
use unimac::construction::Nehtm;
use unimac::hash::{RaijuHash, UniversalHash};
use unimac::{Algorithm, Error, Mac, Nonce, NonceCounter, Packet, Raiju, Tag};

use crate::answers::raiju_message;
use crate::{aes128, backends, random_bytes};

pub fn check_designers_digest(len: usize, digest: &str) {
    let key: Vec<u8> = (0..8416).map(|i| (13 * i + 5) as u8).collect();
    for backend in backends() {
        let hash = RaijuHash::with_backend(&key, backend).unwrap();
        assert_eq!(hex::encode(hash.hash(&raiju_message(len))), digest, "{backend}, {len}");
    }
}

fn product(mut a: u128, b: u128) -> u128 {
    (0..128 - b.leading_zeros()).fold(0, |sum, bit| {
        let term = a * (b >> bit & 1);
        a = (a << 1) ^ ((a >> 127) * 0x87);
        sum ^ term
    })
}

fn number(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte))
}

fn model(key: &[u8], message: &[u8]) -> u128 {
    let [a, b, r, r2, t, s] = std::array::from_fn(|i| number(&key[8320 + 16 * i..][..16]));
    if message.len() < 32 {
        let mut x = message.to_vec();
        x.resize(message.len() | 15, 0);
        x.push(message.len() as u8);
        return product(number(&x[..16]), a) ^ product(number(&x[16..]), b) ^ s;
    }
    let p = message.chunks(8192).fold(0, |p, chunk| {
        let n = chunk.len().div_ceil(128);
        let mut padded = [&[0; 128], chunk].concat();
        padded.resize(128 * (n + 2), 0);
        let (mut h0, mut h1) = (0, 0);
        for j in 0..=n {
            let word = |bytes: &[u8], l: usize| number(&bytes[128 * j + 8 * l..][..8]);
            let w = |l| word(&padded, l) ^ word(&padded[128..], l) ^ word(key, l);
            let s_j = (0..8).fold(0, |sum, l| sum ^ product(w(l), w(l + 8)));
            let column = if j < 64 { [1, j as u128] } else { [0, 1] };
            (h0, h1) = (h0 ^ product(s_j, column[0]), h1 ^ product(s_j, column[1]));
        }
        product(p ^ h0, r) ^ product(h1, r2)
    });
    p ^ product(t, message.len() as u128) ^ s
}

#[test]
fn the_designers_answers() {
    check_designers_digest(15, "06f84732d4a10853e83743bbc27fe1eb");
    check_designers_digest(31, "1ce85b0a1a9e531a58b0eda6fc704d7b");
    check_designers_digest(1000, "6707740b16c214dd78993d549c0aeec3");
}

#[test]
fn a_message_or_a_piece_may_end_at_any_position_of_a_chunk() {
    let mut rng = Rng::with_seed(8416);
    let (key, data) = (random_bytes(&mut rng, 8416), random_bytes(&mut rng, 3 * 8192));
    let hashes: Vec<_> =
        backends().into_iter().map(|b| (b, RaijuHash::with_backend(&key, b).unwrap())).collect();
    let ends = (1..=130).flat_map(|blocks| [128 * blocks, 128 * blocks - 1 - blocks % 127]);
    for len in (0..128).chain(ends) {
        let (message, cut) = (&data[..len], rng.usize(..=len));
        let expected = model(&key, message).to_le_bytes();
        for (backend, hash) in &hashes {
            assert_eq!(hash.hash(message), expected, "{backend}, {len}");
            let mut state = hash.start();
            hash.update(&mut state, &message[..cut]);
            hash.update(&mut state, &message[cut..]);
            assert_eq!(hash.finish(state), expected, "{backend}, {len} cut at {cut}");
        }
    }
}

#[test]
fn nehtm_masks_the_digest_as_its_paper_says() {
    let mut rng = Rng::with_seed(2019);
    let hash = RaijuHash::new(&random_bytes(&mut rng, 8416)).unwrap();
    let mac = Nehtm::new(hash.clone(), &[3; 16]).unwrap();
    let e = |block: u128| u128::from_le_bytes(aes128(&[3; 16], block.to_le_bytes()));
    for len in 1..=16 {
        let nonce = &(rng.u128(..) >> 1).to_le_bytes()[..len];
        let (n, h) = (number(nonce), number(&hash.hash(nonce)));
        assert_eq!(number(&mac.tag(nonce, nonce).unwrap()), e(n) ^ e((n ^ h) | 1 << 127));
    }
}

#[test]
fn only_bit_127_of_a_nonce_is_refused() {
    let mac = Raiju::new(&[1; 16]).unwrap();
    for bit in 0..128 {
        let nonce = &(1_u128 << bit).to_le_bytes();
        let refusal = (bit == 127).then_some(Error::NonceTopBit);
        assert_eq!(mac.tag(nonce, b"").err(), refusal);
        assert_eq!(mac.start(nonce).err(), refusal);
        let packets = [Packet { nonce, message: b"" }; 8];
        assert_eq!(mac.tag_batch(&packets, &mut [Tag::default(); 8]).err(), refusal);
    }
}

#[test]
fn every_algorithm_takes_any_nonce_of_its_usual_length() {
    for algorithm in Algorithm::all().iter().filter(|algorithm| algorithm.nonce_len() > 0) {
        let key = unimac::Key::new(*algorithm, &vec![1; algorithm.key_len()]).unwrap();
        let len = algorithm.nonce_len();
        let last = NonceCounter::new(len, u128::MAX >> (128 - 8 * len)).unwrap().draw().unwrap();
        assert_eq!(*last, vec![0xff; len]);
        assert!(key.tag(&last, b"").is_ok(), "{algorithm}");
        assert!(key.tag(&Nonce::random(len).unwrap(), b"").is_ok(), "{algorithm}");
    }
}
