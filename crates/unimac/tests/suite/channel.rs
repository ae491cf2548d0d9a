//! The channel against its definition: HKDF written out, and a window that is a plain set.

use std::collections::BTreeSet;

use hmac::{Hmac, KeyInit, Mac as _};
use sha2::Sha256;
use unimac::channel::{self, HEADER_LEN, MAX_OVERHEAD, Receiver, Role, Sender};
use unimac::{Algorithm, Error, Key, Mac, Status};

use crate::pattern;

const SECRET: &[u8] = b"a secret of any length from 16 bytes";
const SESSION: &[u8] = b"the initiator's,the responder's.";

fn usable() -> impl Iterator<Item = Algorithm> {
    Algorithm::all().iter().copied().filter(|algorithm| algorithm.status() != Status::Legacy)
}

fn end(algorithm: Algorithm, role: Role) -> (Sender<Key>, Receiver<Key>) {
    channel::with_algorithm(algorithm, SECRET, SESSION, role).unwrap()
}

fn wrap(sender: &mut Sender<impl Mac>, payload: &[u8]) -> Vec<u8> {
    sender.wrap(payload, &mut vec![0; payload.len() + MAX_OVERHEAD]).unwrap().to_vec()
}

/// Makes the packet with any counter that `role` would send.
fn definition(algorithm: Algorithm, role: &str) -> impl Fn(u64, &[u8]) -> Vec<u8> {
    let hmac = |key: &[u8], data: &[u8]| {
        Hmac::<Sha256>::new_from_slice(key).unwrap().chain_update(data).finalize().into_bytes()
    };
    // RFC 5869, for one block of output.
    let info = format!("unimac channel 1 {algorithm} {role}\x01");
    let key = hmac(&hmac(SESSION, SECRET), info.as_bytes());
    let key = Key::new(algorithm, &key[..algorithm.key_len()]).unwrap();
    move |counter, payload| {
        let nonce = match algorithm.nonce_len() {
            0 => vec![],
            len => [&vec![0; len - 8][..], &counter.to_be_bytes()].concat(),
        };
        let covered = [&counter.to_be_bytes(), payload].concat();
        [&covered[..], &key.tag(&nonce, &covered).unwrap()].concat()
    }
}

#[test]
fn packets_are_those_of_the_definition() {
    let (initiator, responder) = (Role::Initiator, Role::Responder);
    for algorithm in usable() {
        for (from, name, to) in
            [(initiator, "initiator", responder), (responder, "responder", initiator)]
        {
            let (mut sender, mut receiver) = (end(algorithm, from).0, end(algorithm, to).1);
            let expected = definition(algorithm, name);
            for counter in 0..260 {
                let payload = pattern([0, 1, 8, 56, 1200][counter as usize % 5], counter);
                let mut buffer = [&[0xaa; HEADER_LEN], &payload[..], &[0xaa; 50]].concat();
                let packet = match counter % 2 {
                    0 => wrap(&mut sender, &payload),
                    _ => sender.wrap_in_place(&mut buffer, payload.len()).unwrap().to_vec(),
                };
                assert_eq!(packet, expected(counter, &payload), "{algorithm}");
                assert_eq!(packet.len(), payload.len() + sender.overhead());
                assert!(buffer[packet.len()..].iter().all(|&byte| byte == 0xaa));
                assert_eq!(receiver.unwrap(&packet), Ok(&payload[..]));
            }
            assert_eq!(receiver.unwrap(&expected(0x7102_0304_0506_0708, b"far")), Ok(&b"far"[..]));
        }
    }
}

/// From `openssl kdf HKDF` and `openssl mac`, with OpenSSL's own GMAC and HMAC.
#[test]
fn packets_are_those_that_openssl_computes() {
    for (name, tag) in [
        ("gmac", "35f5c6dec6a2d7fe3913aeea0dd48181"),
        ("hmac-sha256", "e1b85f5fe9907e1cebfeea8a9e4eeed78051ed8a3da144a1acc8b9aa6c5e968c"),
    ] {
        let (mut sender, _) = end(name.parse().unwrap(), Role::Responder);
        wrap(&mut sender, b"");
        let packet = hex::encode(wrap(&mut sender, b"hello"));
        assert_eq!(packet, format!("000000000000000168656c6c6f{tag}"));
    }
}

#[test]
fn a_type_and_its_name_make_the_same_channel() {
    macro_rules! check {
        ($($mac:ident $name:literal),*) => {$(
            let (mut sender, mut receiver) =
                channel::new::<unimac::$mac>(SECRET, SESSION, Role::Initiator).unwrap();
            let mut peer = end($name.parse().unwrap(), Role::Responder);
            assert_eq!(peer.1.unwrap(&wrap(&mut sender, b"ping")), Ok(&b"ping"[..]));
            assert_eq!(receiver.unwrap(&wrap(&mut peer.0, b"pong")), Ok(&b"pong"[..]));
        )*};
    }
    check!(Umac64 "umac64", Gmac "gmac", HmacSha256 "hmac-sha256", Raiju "raiju");
}

#[test]
fn only_the_other_ends_own_packet_is_taken() {
    for algorithm in usable() {
        let (mut own_sender, mut receiver) = end(algorithm, Role::Responder);
        let packet = wrap(&mut end(algorithm, Role::Initiator).0, b"hello");
        let stranger = |secret, session| {
            let mut end = channel::with_algorithm(algorithm, secret, session, Role::Initiator);
            wrap(&mut end.as_mut().unwrap().0, b"hello")
        };
        let mut wrong = vec![
            wrap(&mut own_sender, b"hello"),
            stranger(&SECRET[1..], SESSION),
            stranger(SECRET, &SESSION[1..]),
            [&packet[..], &[0]].concat(),
        ];
        wrong.extend((0..packet.len()).map(|len| packet[..len].to_vec()));
        wrong.extend((0..8 * packet.len()).map(|bit| {
            let mut changed = packet.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            changed
        }));
        // None of them moves the window, and none is called a replay once its counter is taken.
        for expected in [Ok(&b"hello"[..]), Err(Error::Replayed)] {
            for wrong in &wrong {
                assert_eq!(receiver.unwrap(wrong), Err(Error::Mismatch), "{algorithm}");
            }
            assert_eq!(receiver.unwrap(&packet), expected);
        }
    }
}

#[test]
fn the_window_is_a_set_of_recent_counters() {
    let algorithm = "umac64".parse().unwrap();
    let packet = definition(algorithm, "initiator");
    let mut rng = fastrand::Rng::with_seed(6479);
    let mut outcomes = [0; 3];
    for start in [0, 1, 2047, 2048, 1 << 32, (1 << 63) - 9000, u64::MAX - 200_000] {
        let (mut receiver, mut taken) = (end(algorithm, Role::Responder).1, BTreeSet::new());
        for _ in 0..20_000 {
            let highest = taken.last().copied();
            let step = match rng.u32(..1000) {
                0 => rng.i64(..).rem_euclid(20_000),
                1..4 => rng.choice([2048, 4032, 4096, 4160]).unwrap() + rng.i64(-2..=2),
                4..300 => rng.i64(-3..8),
                300..500 => rng.i64(-2050..-2045),
                _ => rng.i64(-4500..0),
            };
            let counter = highest.unwrap_or(start).saturating_add_signed(step);
            let (outcome, expected) = if highest.is_some_and(|h| h.saturating_sub(counter) >= 2048)
            {
                (0, Err(Error::Stale))
            } else if !taken.insert(counter) {
                (1, Err(Error::Replayed))
            } else {
                (2, Ok(&[][..]))
            };
            assert_eq!(receiver.unwrap(&packet(counter, &[])), expected, "{counter}, {highest:?}");
            outcomes[outcome] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 10_000), "{outcomes:?}");
}

#[test]
fn bad_arguments_are_named() {
    let open = |algorithm, secret_len, session_len| {
        let (secret, session) = (&SECRET[..secret_len], &SESSION[..session_len]);
        channel::with_algorithm(algorithm, secret, session, Role::Initiator).err()
    };
    for &algorithm in Algorithm::all() {
        let legacy = algorithm.status() == Status::Legacy;
        assert_eq!(open(algorithm, 16, 16), legacy.then_some(Error::LegacyAlgorithm));
    }
    let legacy = channel::new::<unimac::Umac32>(SECRET, SESSION, Role::Initiator);
    assert_eq!(legacy.err(), Some(Error::LegacyAlgorithm));
    let algorithm = "umac128".parse().unwrap();
    assert_eq!(open(algorithm, 15, 16), Some(Error::SecretLength { found: 15 }));
    assert_eq!(open(algorithm, 16, 15), Some(Error::SessionLength { found: 15 }));
}

#[test]
fn a_short_buffer_is_left_alone_and_costs_no_counter() {
    let (mut sender, _) = end("umac128".parse().unwrap(), Role::Initiator);
    let mut buffer = [0xaa; 28];
    let short = |least| Err(Error::BufferLength { found: 28, least });
    assert_eq!(sender.wrap(b"hello", &mut buffer), short(29));
    assert_eq!(sender.wrap_in_place(&mut buffer, 5), short(29));
    assert_eq!(sender.wrap_in_place(&mut buffer, usize::MAX), short(usize::MAX));
    assert_eq!(buffer, [0xaa; 28]);
    assert_eq!(sender.wrap(b"hell", &mut buffer).unwrap()[..HEADER_LEN], [0; 8]);
}
