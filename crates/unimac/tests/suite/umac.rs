//! What only UMAC and VMAC have: their hashes, their nonces, and SSH.

use unimac::hash::{Nh, Uhash64, UniversalHash, Vhash64};
use unimac::ssh::{NAMES, PacketMac};
use unimac::{Error, Key, Mac, Umac64, Umac128, Vmac64, Vmac128};

use crate::random_bytes;

#[test]
fn nh_is_the_sum_of_its_definition() {
    let mut rng = fastrand::Rng::with_seed(4418);
    let key = random_bytes(&mut rng, 1024);
    let nh = Nh::new(&key).unwrap();
    for len in [0, 1, 31, 32, 33, 500, 1023, 1024] {
        let message = random_bytes(&mut rng, len);
        let mut padded = message.clone();
        padded.resize(len.max(1).next_multiple_of(32), 0);
        let words = padded.as_chunks().0.iter().zip(key.as_chunks().0);
        let u: Vec<u64> = words
            .map(|(m, k)| u32::from_le_bytes(*m).wrapping_add(u32::from_be_bytes(*k)).into())
            .collect();
        let products = u.chunks(8).flat_map(|u| (0..4).map(|i| u[i] * u[i + 4]));
        assert_eq!(nh.hash(&message), Ok(products.fold(8 * len as u64, u64::wrapping_add)));
    }
    assert_eq!(nh.hash(&[0; 1025]), Err(Error::TooLong { found: 1025, most: 1024 }));
}

#[test]
fn tags_under_one_nonce_differ_as_the_hashes_do() {
    let key = [9; 16];
    let number = |bytes: &[u8]| u64::from_be_bytes(bytes.try_into().unwrap());
    let [umac, uhash, vmac, vhash] = [
        [b"one", b"two"].map(|m| number(&Umac64::new(&key).unwrap().tag(b"n", m).unwrap())),
        [b"one", b"two"].map(|m| number(&Uhash64::new(&key).unwrap().hash(m))),
        [b"one", b"two"].map(|m| number(&Vmac64::new(&key).unwrap().tag(b"n", m).unwrap())),
        [b"one", b"two"].map(|m| number(&Vhash64::new(&key).unwrap().hash(m))),
    ];
    assert_eq!(umac[0] ^ umac[1], uhash[0] ^ uhash[1]);
    assert_eq!(vmac[0].wrapping_sub(vmac[1]), vhash[0].wrapping_sub(vhash[1]));
}

#[test]
fn a_long_vmac_nonce_keeps_its_first_bit_clear() {
    let vmac = Vmac128::new(&[1; 24]).unwrap();
    assert_eq!(vmac.tag(&[0x80; 16], b""), Err(Error::NonceTopBit));
    assert!(vmac.tag(&[0x7f; 16], b"").is_ok() && vmac.tag(&[0xff; 15], b"").is_ok());
}

#[test]
fn expanded_keys_are_small() {
    assert!(size_of::<Umac128>().max(size_of::<Vmac128>()).max(size_of::<PacketMac>()) < 8 << 10);
}

#[test]
fn an_ssh_tag_is_umac_under_the_sequence_number() {
    let packet = random_bytes(&mut fastrand::Rng::with_seed(22), 1500);
    for (name, algorithm) in NAMES.iter().zip(["umac128", "umac64", "umac128", "umac64"]) {
        let mut mac = PacketMac::new(name, &[5; 16]).unwrap();
        let plain = Key::new(algorithm.parse().unwrap(), &[5; 16]).unwrap();
        let tag = mac.tag(0x0102_0304, &[&packet[..4], &[], &packet[4..]]).unwrap();
        assert_eq!(Ok(tag), plain.tag(&[0, 0, 0, 0, 1, 2, 3, 4], &packet));
        assert_eq!(
            (mac.tag_len(), mac.is_encrypt_then_mac()),
            (tag.len(), name.ends_with("etm@openssh.com"))
        );
        assert_eq!(mac.verify(0x0102_0304, &[&packet], &tag), Ok(()));
        assert_eq!(mac.verify(0x0102_0305, &[&packet], &tag), Err(Error::Mismatch));
    }
    assert_eq!(PacketMac::new("umac-64", &[5; 16]).err(), Some(Error::UnknownAlgorithm));
}

#[test]
fn an_ssh_sequence_number_cannot_repeat() {
    let mut mac = PacketMac::new(NAMES[0], &[5; 16]).unwrap();
    let results = [0, 0, 7, 6, u32::MAX, 0, u32::MAX].map(|sequence| mac.tag(sequence, &[]).err());
    let spent = Some(Error::NoncesSpent);
    assert_eq!(results, [None, spent, None, spent, None, spent, spent]);
}

#[test]
fn an_ssh_sequence_number_may_wrap_but_not_come_round() {
    let mut mac = PacketMac::new(NAMES[0], &[5; 16]).unwrap();
    let plain = Umac128::new(&[5; 16]).unwrap();
    let first = u32::MAX - 1;
    for (sequence, allowed) in [
        (first, true),
        (first - 1, false),
        (u32::MAX, true),
        (0, true),
        (0, false),
        (u32::MAX, false),
        (5, true),
        (4, false),
        (first - 1, true),
        (first, false),
        (1, false),
    ] {
        let tag = plain.tag(&u64::from(sequence).to_be_bytes(), b"x");
        let expected = if allowed { tag } else { Err(Error::NoncesSpent) };
        assert_eq!(mac.tag(sequence, &[b"x"]), expected, "{sequence}");
    }
}
