//! HCTR2, against its definition on RustCrypto's AES and POLYVAL.

use aes::cipher::{BlockCipherEncrypt, KeyInit, consts::U16};
use polyval::universal_hash::UniversalHash;
use unimac::{Error, Hctr2};

use crate::{backends, random_bytes};

fn model(aes: &impl BlockCipherEncrypt<BlockSize = U16>, data: &[u8], tweak: &[u8]) -> Vec<u8> {
    let encrypt = |block: u128| {
        let mut block = block.to_le_bytes().into();
        aes.encrypt_block(&mut block);
        u128::from_le_bytes(block.into())
    };
    let hash = |x: &[u8]| {
        let end: &[u8] = if x.len().is_multiple_of(16) { &[] } else { &[1] };
        let mut polyval = polyval::Polyval::new(&encrypt(0).to_le_bytes().into());
        for part in [&(16 * tweak.len() + 2 + end.len()).to_le_bytes(), tweak, &[x, end].concat()] {
            polyval.update_padded(part);
        }
        u128::from_le_bytes(polyval.finalize().into())
    };
    let (m, n) = data.split_first_chunk().unwrap();
    let a = u128::from_le_bytes(*m) ^ hash(n);
    let seed = a ^ encrypt(a) ^ encrypt(1);
    let v: Vec<u8> = n
        .iter()
        .zip((1..).flat_map(|i| encrypt(seed ^ i).to_le_bytes()))
        .map(|(n, k)| n ^ k)
        .collect();
    [&(encrypt(a) ^ hash(&v)).to_le_bytes()[..], &v].concat()
}

fn agrees_and_round_trips<Aes: KeyInit + BlockCipherEncrypt<BlockSize = U16>>() {
    let mut rng = fastrand::Rng::with_seed(1441);
    let key = random_bytes(&mut rng, Aes::key_size());
    let aes = Aes::new_from_slice(&key).unwrap();
    for backend in backends() {
        let cipher = Hctr2::with_backend(&key, backend).unwrap();
        for len in (16..=600).chain([1039, 1040, 1041, 4096]) {
            let (plain, tweak) = (random_bytes(&mut rng, len), random_bytes(&mut rng, len % 65));
            let mut data = plain.clone();
            cipher.encrypt(&mut data, &tweak).unwrap();
            assert_eq!(data, model(&aes, &plain, &tweak), "{backend}, {len}");
            cipher.decrypt(&mut data, &tweak).unwrap();
            assert_eq!(data, plain, "{backend}, {len}");
        }
    }
}

#[test]
fn every_length_at_every_key_size() {
    agrees_and_round_trips::<aes::Aes128>();
    agrees_and_round_trips::<aes::Aes192>();
    agrees_and_round_trips::<aes::Aes256>();
}

#[test]
fn a_sector_is_tweaked_by_its_number() {
    let cipher = Hctr2::new(&[1; 32]).unwrap();
    let mut disk = [7; 3 * 520];
    cipher.encrypt_sectors(&mut disk, 520, u64::MAX - 1).unwrap();
    for (sector, number) in disk.chunks(520).zip(u128::from(u64::MAX - 1)..) {
        let mut expected = [7; 520];
        cipher.encrypt(&mut expected, &[number.to_le_bytes(), [0; 16]].concat()).unwrap();
        assert_eq!(sector, expected);
    }
    cipher.decrypt_sectors(&mut disk, 520, u64::MAX - 1).unwrap();
    assert_eq!(disk, [7; 3 * 520]);
}

#[test]
fn an_error_leaves_the_data_untouched() {
    let cipher = Hctr2::new(&[1; 16]).unwrap();
    let mut data = [7; 40];
    for found in 0..16 {
        let refusal = Err(Error::TooShort { found, least: 16 });
        assert_eq!(cipher.encrypt(&mut data[..found], b""), refusal);
        assert_eq!(cipher.decrypt(&mut data[..found], b""), refusal);
        assert_eq!(cipher.encrypt_sectors(&mut data, found, 0), Err(Error::SectorLength { found }));
    }
    assert_eq!(
        cipher.decrypt_sectors(&mut data, 16, 0),
        Err(Error::NotWhole { found: 40, unit: 16 })
    );
    assert_eq!(data, [7; 40]);
    assert!(matches!(Hctr2::new(&[1; 17]), Err(Error::KeyLength { found: 17, .. })));
}
