//! What every row of the algorithm table must do, on every back end.

use std::sync::Arc;

use fastrand::Rng;
use unimac::{
    Algorithm, Backend, Error, Key, LeMac, Mac, Nonce, NonceCounter, Packet, Stream, Tag,
};

use crate::{keys, random_bytes};

const TREE_CHUNK: usize = 64 << 10;
const PART: usize = 128 << 10;

/// Every short length, and both sides of each size at which some algorithm changes gear.
fn awkward_lengths() -> impl Iterator<Item = usize> {
    let edges = [512, 640, 1024, 2048, 4096, 8192, TREE_CHUNK, PART];
    (0..=300).chain(edges.into_iter().flat_map(|edge| [edge - 1, edge, edge + 1]))
}

struct Case {
    algorithm: Algorithm,
    label: String,
    key: Key,
    portable: Key,
    nonce: Vec<u8>,
    rng: Rng,
}

fn cases() -> impl Iterator<Item = Case> {
    Algorithm::all().iter().zip(1..).flat_map(|(&algorithm, seed)| {
        let mut rng = Rng::with_seed(seed);
        let secret = random_bytes(&mut rng, algorithm.key_len());
        keys(algorithm.name(), &secret).into_iter().map(move |(backend, key)| Case {
            algorithm,
            label: format!("{algorithm} on {backend}"),
            key,
            portable: Key::with_backend(algorithm, &secret, "portable".parse().unwrap()).unwrap(),
            nonce: random_bytes(&mut rng, algorithm.nonce_len()),
            rng: rng.fork(),
        })
    })
}

#[test]
fn each_back_end_agrees_with_the_portable_one_at_any_alignment() {
    for Case { label, key, portable, nonce, mut rng, .. } in cases() {
        let data = random_bytes(&mut rng, PART + 65);
        for len in awkward_lengths() {
            let message = &data[rng.usize(..64)..][..len];
            assert_eq!(
                key.tag(&nonce, message),
                portable.tag(&nonce, &Vec::from(message)),
                "{label}, {len}"
            );
        }
    }
}

#[test]
fn the_tree_pairs_a_whole_chunk_with_any_part_of_the_next() {
    let data = random_bytes(&mut Rng::with_seed(2), 2 * PART);
    let lengths = [511, 512, 513, 640, 30_000, TREE_CHUNK - 512].map(|len| TREE_CHUNK + len);
    for (backend, key) in keys("lemac-tree", &[5; 16]) {
        for len in lengths.into_iter().flat_map(|len| [len, PART + len]) {
            // Pieces this small never reach the kernel for two chunks.
            let mut stream = key.start(&[6; 16]).unwrap();
            data[..len].chunks(4096).for_each(|piece| stream.update(piece));
            assert_eq!(key.tag(&[6; 16], &data[..len]), Ok(stream.finish()), "{backend}, {len}");
        }
    }
}

#[test]
fn any_split_gives_one_tag() {
    for Case { label, key, nonce, mut rng, .. } in cases() {
        let data = random_bytes(&mut rng, 2 * PART + 4321);
        for len in awkward_lengths().chain([data.len()]) {
            let mut stream = key.start(&nonce).unwrap();
            let mut rest = &data[..len];
            while !rest.is_empty() {
                let longest = rest.len().min([1, 17, 200, 5000, 3 * PART][rng.usize(..5)]);
                stream.update(rest.split_off(..rng.usize(..=longest)).unwrap());
            }
            assert_eq!(Ok(stream.finish()), key.tag(&nonce, &data[..len]), "{label}, {len}");
        }
    }
}

#[test]
fn any_thread_count_gives_one_tag() {
    let pools = [1, 2, 5].map(|n| rayon::ThreadPoolBuilder::new().num_threads(n).build().unwrap());
    for Case { label, key, nonce, mut rng, .. } in cases() {
        let data = random_bytes(&mut rng, 9 * PART + 777);
        let expected = key.tag(&nonce, &data).unwrap();
        for (pool, head) in pools.iter().zip([5, 0, 1000]) {
            let mut stream = key.start(&nonce).unwrap();
            stream.update(&data[..head]);
            pool.install(|| stream.update_parallel(&data[head..]));
            assert_eq!(stream.finish(), expected, "{label}, {pool:?}");
        }
    }
}

#[test]
fn streams_of_different_algorithms_share_one_read_over_several_windows() {
    let data = random_bytes(&mut Rng::with_seed(1), 300 * PART + 1);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let nonce = |key: &Key| vec![3; key.algorithm().nonce_len()];
    let keys: Vec<_> = (Algorithm::all().iter())
        .map(|&algorithm| Key::new(algorithm, &vec![9; algorithm.key_len()]).unwrap())
        .filter(|key| key.start(&nonce(key)).unwrap().is_parallel())
        .collect();
    assert!(!keys.is_empty());
    let mut streams: Vec<_> = keys.iter().map(|key| key.start(&nonce(key)).unwrap()).collect();
    let read = |offset: u64, buffer: &mut [u8]| {
        buffer.copy_from_slice(
            data.get(offset as usize..offset as usize + buffer.len()).ok_or("short")?,
        );
        Ok(())
    };
    pool.install(|| Stream::update_from(&mut streams, data.len() as u64, read)).unwrap();
    for (stream, key) in streams.iter().zip(&keys) {
        assert_eq!(Ok(stream.duplicate().finish()), key.tag(&nonce(key), &data), "{key:?}");
    }
    assert_eq!(
        pool.install(|| Stream::update_from(&mut streams, 400 * PART as u64, read)),
        Err("short")
    );
}

#[test]
fn a_batch_gives_the_tags_of_its_packets() {
    for Case { algorithm, label, key, mut rng, .. } in cases() {
        let inputs: Vec<_> = (0..19)
            .map(|i| {
                (random_bytes(&mut rng, algorithm.nonce_len()), random_bytes(&mut rng, i * i * 7))
            })
            .collect();
        let packets: Vec<_> =
            inputs.iter().map(|(nonce, message)| Packet { nonce, message }).collect();
        let mut tags = [Tag::default(); 19];
        key.tag_batch(&packets, &mut tags).unwrap();
        for (packet, tag) in packets.iter().zip(tags) {
            assert_eq!(key.tag(packet.nonce, packet.message), Ok(tag), "{label}");
        }

        let mut claimed: Vec<&[u8]> = tags.iter().map(|tag| &tag[..]).collect();
        let mut valid = [false; 19];
        assert_eq!(key.verify_batch(&packets, &claimed, &mut valid), Ok(()));
        (claimed[3], claimed[17]) = (&tags[4], &[]);
        assert_eq!(key.verify_batch(&packets, &claimed, &mut valid), Err(Error::Mismatch));
        assert_eq!(valid, std::array::from_fn(|i| i != 3 && i != 17), "{label}");

        let uneven = Err(Error::BatchLength { packets: 19, tags: 18 });
        assert_eq!(key.verify_batch(&packets, &claimed[1..], &mut valid), uneven);
        assert_eq!(valid, [false; 19]);
        assert_eq!(key.verify_batch(&packets, &claimed, &mut valid[1..]), uneven);
        assert_eq!(key.tag_batch(&packets, &mut tags[1..]), uneven);
    }
}

#[test]
fn packets_of_like_lengths_share_a_vector_and_keep_their_tags() {
    for Case { algorithm, label, key, mut rng, .. } in cases() {
        let data = random_bytes(&mut rng, 2000);
        // Equal; within one step of PetitMac; within one of LeMac; and now and then in the next.
        for (least, spread) in
            [0, 16, 64, 448].into_iter().flat_map(|n| [1, 16, 64, 70].map(|s| (n, s)))
        {
            let packets: [_; 8] = std::array::from_fn(|i| Packet {
                nonce: &data[i..][..algorithm.nonce_len()],
                message: &data[rng.usize(..1000)..][..least + rng.usize(..spread)],
            });
            let mut tags = [Tag::default(); 8];
            key.tag_batch(&packets, &mut tags).unwrap();
            let singly = packets.map(|packet| key.tag(packet.nonce, packet.message).unwrap());
            assert_eq!(tags, singly, "{label}, {least} + {spread}");
        }
    }
}

#[test]
fn only_the_whole_right_tag_verifies() {
    for Case { algorithm, label, key, nonce, .. } in cases() {
        let tag = key.tag(&nonce, b"message").unwrap();
        assert_eq!(tag.len(), algorithm.tag_len());
        assert_eq!(key.verify(&nonce, b"message", &tag), Ok(()), "{label}");
        assert_eq!(key.verify(&nonce, b"message\0", &tag), Err(Error::Mismatch), "{label}");
        assert_ne!(key.tag(&nonce, b"massage").unwrap(), tag);
        for bit in 0..8 * tag.len() {
            let mut wrong = tag.to_vec();
            wrong[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(key.verify(&nonce, b"message", &wrong), Err(Error::Mismatch), "{label}");
            // Differences in two words must not cancel.
            wrong[(bit / 8 + 4) % tag.len()] ^= u8::from(tag.len() > 4) << (bit % 8);
            assert_eq!(key.verify(&nonce, b"message", &wrong), Err(Error::Mismatch), "{label}");
        }
        let longer = [&tag[..], &[0; 4]].concat();
        for len in (0..=longer.len()).filter(|&len| len != tag.len()) {
            let mut stream = key.start(&nonce).unwrap();
            stream.update(b"message");
            assert!(
                matches!(stream.verify(&longer[..len]), Err(Error::TagLength { found, .. }) if found == len)
            );
        }
    }
}

#[test]
fn lengths_are_accepted_exactly_as_the_table_says() {
    for Case { algorithm, key, .. } in cases() {
        for found in 0..70 {
            let bytes = vec![1; found];
            let allowed = algorithm.key_lengths();
            let refusal = (!allowed.contains(found)).then_some(Error::KeyLength { found, allowed });
            assert_eq!(Key::new(algorithm, &bytes).err(), refusal, "{algorithm}");

            let allowed = algorithm.nonce_lengths();
            let refusal =
                (!allowed.contains(found)).then_some(Error::NonceLength { found, allowed });
            assert_eq!(key.tag(&bytes, b"").err(), refusal, "{algorithm}");
            assert_eq!(key.start(&bytes).err(), refusal, "{algorithm}");
            let packets = [Packet { nonce: &bytes, message: b"" }; 8];
            assert_eq!(
                key.tag_batch(&packets, &mut [Tag::default(); 8]).err(),
                refusal,
                "{algorithm}"
            );
        }
    }
}

#[test]
fn debug_output_does_not_depend_on_the_key() {
    let shown = |byte| {
        let mac = LeMac::new(&[byte; 16]).unwrap();
        let key = Key::new(Algorithm::all()[0], &[byte; 16]).unwrap();
        format!("{mac:?} {:?} {key:?}", mac.start(&[0; 16]).unwrap())
    };
    assert_eq!(shown(1), shown(2));
}

#[test]
fn debug_output_of_a_hash_does_not_depend_on_its_key() {
    macro_rules! check {
        ($($hash:ident),*) => {$(
            let shown = |byte| format!("{:?}", unimac::hash::$hash::new(&[byte; 16]).unwrap());
            assert_eq!(shown(1), shown(2));
        )*};
    }
    check!(LeMacHash, PetitMacHash, LeMacTreeHash, Uhash32, Uhash128, Vhash64, Vhash128);
    check!(Polyval, Ghash, Poly1305, CbcHash, PmacHash, LightMacHash);
}

#[test]
fn a_stream_can_own_its_key_and_serve_other_traits() {
    let mac = Arc::new(LeMac::new(&[1; 16]).unwrap());
    let mut stream = Stream::new(mac.clone(), &[2; 16]).unwrap();
    std::io::copy(&mut &b"hello"[..], &mut stream).unwrap();
    let output = std::thread::spawn(|| hmac::Mac::finalize(stream)).join().unwrap();
    assert_eq!(output.into_bytes()[..], mac.tag(&[2; 16], b"hello").unwrap()[..]);
}

#[test]
fn names_parse_and_unknown_ones_do_not() {
    assert!(Algorithm::all().iter().all(|row| row.name().parse() == Ok(*row)));
    assert!(Backend::available().all(|backend| backend.name().parse() == Ok(backend)));
    assert_eq!("md5".parse::<Algorithm>(), Err(Error::UnknownAlgorithm));
    assert_eq!("mmx".parse::<Backend>(), Err(Error::UnknownBackend));
    let foreign = if cfg!(target_arch = "x86_64") { "neon" } else { "aesni" };
    assert_eq!(foreign.parse::<Backend>(), Err(Error::UnsupportedBackend));
}

#[test]
fn nonces_do_not_repeat() {
    assert_ne!(Nonce::random(16), Nonce::random(16));
    assert_eq!(Nonce::random(12).unwrap().len(), 12);
    for len in [1, 8, 11, 17] {
        assert!(
            matches!(Nonce::random(len), Err(Error::NonceLength { found, .. }) if found == len)
        );
    }
    assert!(NonceCounter::new(0, 0).is_err() && NonceCounter::new(1, 256).is_err());
    let mut counter = NonceCounter::new(16, u128::MAX).unwrap();
    assert_eq!(*counter.draw().unwrap(), [0xff; 16]);
    assert_eq!(counter.draw(), Err(Error::NoncesSpent));
}
