//! Square Hash and MMH against big integers.

use fastrand::Rng;
use num_bigint::BigUint;
use unimac::hash::square::{Element, Family};
use unimac::{Error, Mac};

use crate::{keys, own_pad, random_bytes, subkey_stream};

fn power(bits: usize) -> BigUint {
    BigUint::from(1u8) << bits
}

fn prime(w: usize) -> BigUint {
    power(32 * w) + [15u8, 13, 61, 51, 7][w - 1]
}

/// The sum of `terms`, with no carries between their words.
fn carryless_sum(terms: impl Iterator<Item = BigUint>) -> BigUint {
    let mut columns = vec![0u32; 12];
    for term in terms {
        columns
            .iter_mut()
            .zip(term.to_u32_digits())
            .for_each(|(column, digit)| *column = column.wrapping_add(digit));
    }
    BigUint::new(columns)
}

/// The products of the digits of `a`, each in its place.
fn digit_products(a: BigUint) -> Vec<BigUint> {
    let digits: Vec<_> = a.to_u32_digits().into_iter().enumerate().collect();
    let product =
        |(u, a): (usize, u32), (v, b): (usize, u32)| (BigUint::from(a) * b) << (32 * (u + v));
    digits.iter().flat_map(|&a| digits.iter().map(move |&b| product(a, b))).collect()
}

/// Each family as the paper defines it.
fn model(family: Family, w: usize, x: &[BigUint], m: &[BigUint]) -> BigUint {
    let (p, range) = (prime(w), power(32 * w));
    let sums: Vec<_> = m.iter().zip(x).map(|(m, x)| m + x).collect();
    let squares = sums.iter().map(|a| a * a);
    let wrapped = sums.iter().map(|a| a % &range);
    let products = m.iter().zip(x).map(|(m, x)| m * x).sum::<BigUint>();
    match family {
        Family::SQH_STAR => squares.sum::<BigUint>() % p,
        Family::SQHU => (squares.sum::<BigUint>() + &x[m.len()]) % p,
        Family::SQH_ASM => squares.sum::<BigUint>() % p % range,
        Family::SQH_ASM2 => wrapped.map(|a| a.pow(2)).sum::<BigUint>() % p,
        Family::SQH_ASM2_CUT => wrapped.map(|a| a.pow(2)).sum::<BigUint>() % p % range,
        Family::SQH_C => carryless_sum(squares) % p,
        Family::SQH_C2 => carryless_sum(sums.into_iter().flat_map(digit_products)) % p,
        Family::SQH_E => carryless_sum(wrapped.flat_map(digit_products)) % p % range,
        Family::MMH_STAR => products % p,
        Family::LCH => (products + &x[m.len()]) % p,
        Family::MMH32 => products % power(64 * w) % p % range,
        _ => sums.chunks(2).map(|pair| &pair[0] * &pair[1]).sum::<BigUint>() % p,
    }
}

fn families_agree<const W: usize>() {
    let mut rng = Rng::with_seed(W as u64);
    let long = [
        Family::SQH_STAR,
        Family::SQHU,
        Family::SQH_ASM,
        Family::SQH_C,
        Family::MMH_STAR,
        Family::LCH,
        Family::NMH_STAR,
    ];
    let short =
        [Family::SQH_ASM2, Family::SQH_ASM2_CUT, Family::SQH_C2, Family::SQH_E, Family::MMH32];
    for (family, limit) in
        long.map(|f| (f, prime(W))).into_iter().chain(short.map(|f| (f, power(32 * W))))
    {
        for count in (0..120).map(|i| [2, 2, 2, 32][i % 4]) {
            let mut edgy = |_| match rng.u8(..4) {
                0 => BigUint::from(rng.u8(..9)),
                1 => &limit - rng.u8(1..70),
                2 => power(rng.usize(..32 * W)),
                _ => BigUint::from_bytes_le(&random_bytes(&mut rng, 30)) % &limit,
            };
            let extra = usize::from([Family::SQHU, Family::LCH].contains(&family));
            let [x, m] = [count + extra, count].map(|n| (0..n).map(&mut edgy).collect::<Vec<_>>());
            let elements = |n: &[BigUint]| {
                Vec::from_iter(
                    n.iter().map(|n| Element::<W>::from_le_bytes(&n.to_bytes_le()).unwrap()),
                )
            };
            let digest = family.hash(&elements(&x), &elements(&m)).unwrap();
            assert_eq!(
                BigUint::from_bytes_le(&digest.to_le_bytes()),
                model(family, W, &x, &m),
                "{family:?} {x:?} {m:?}"
            );
        }
    }
}

#[test]
fn every_family_at_every_width() {
    families_agree::<1>();
    families_agree::<2>();
    families_agree::<3>();
    families_agree::<4>();
    families_agree::<5>();
}

#[test]
fn toeplitz_and_the_edges_of_the_domain() {
    let [a, b, c, large] = [2, 3, 5, (1 << 32) + 14]
        .map(|n: u64| Element::<1>::from_le_bytes(&n.to_le_bytes()[..5]).unwrap());
    let digests = Family::MMH32.toeplitz::<1, 2>(&[a, b, c], &[b, a]).unwrap();
    assert_eq!(digests.map(|digest| digest.to_le_bytes()[0]), [2 * 3 + 3 * 2, 3 * 3 + 5 * 2]);

    // The largest sum that there can be: 2^16 · (−2)².
    let most = vec![large; 1 << 16];
    assert_eq!(Family::SQH_STAR.hash(&most, &most).unwrap().to_le_bytes()[..5], [0, 0, 4, 0, 0]);
    let too_many = vec![a; (1 << 16) + 1];
    for (family, key, message) in [
        (Family::SQH_STAR, &too_many[..], &too_many[..]),
        (Family::SQH_STAR, &[a, b], &[a]),
        (Family::SQHU, &[a], &[a]),
        (Family::NMH_STAR, &[a], &[a]),
        (Family::SQH_E, &[a], &[large]),
    ] {
        assert_eq!(family.hash(key, message).err(), Some(Error::OutsideDomain));
    }
    assert!(Element::<1>::from_le_bytes(&[0; 6]).is_err());
}

struct Definition {
    name: &'static str,
    family: Family,
    /// Words in an element, elements in a digest, and bytes in a block.
    w: usize,
    outputs: usize,
    block_len: usize,
}

impl Definition {
    fn numbers(&self, bytes: &[u8]) -> Vec<BigUint> {
        bytes.chunks(4 * self.w).map(BigUint::from_bytes_le).collect()
    }

    fn bytes(&self, numbers: impl Iterator<Item = BigUint>) -> Vec<u8> {
        numbers.flat_map(|n| n.to_bytes_le().into_iter().chain([0; 20]).take(4 * self.w)).collect()
    }

    fn subkey(&self, key: &[u8; 16], purpose: u8, index: u8) -> Vec<u8> {
        let mut subkey = vec![0; self.block_len + 4 * (self.outputs - 1)];
        subkey_stream(self.name, key, purpose, index)(&mut subkey);
        subkey
    }

    fn hash_block(&self, subkey: &[u8], block: &[u8]) -> Vec<u8> {
        let (x, m) = (self.numbers(subkey), self.numbers(block));
        self.bytes((0..self.outputs).map(|j| model(self.family, self.w, &x[j..], &m)))
    }

    fn tag(&self, key: &[u8; 16], nonce: [u8; 16], message: &[u8]) -> Vec<u8> {
        let (mut data, mut level) = (message.to_vec(), 0);
        while data.len() > self.block_len - 8 {
            data.resize(data.len().next_multiple_of(self.block_len), 0);
            let subkey = self.subkey(key, 2, level);
            data = data
                .chunks(self.block_len)
                .flat_map(|block| self.hash_block(&subkey, block))
                .collect();
            level += 1;
        }
        data.resize(self.block_len - 8, 0);
        data.extend((message.len() as u64).to_le_bytes());
        let digest = self.numbers(&self.hash_block(&self.subkey(key, 1, 0), &data));
        self.bytes(
            digest
                .into_iter()
                .zip(self.numbers(&own_pad(self.name, key, nonce)))
                .map(|(h, pad)| h + pad),
        )
    }
}

#[test]
fn the_macs_compute_their_definitions() {
    let mut rng = Rng::with_seed(1999);
    let sqh = Family::SQH_ASM2_CUT;
    for (name, family, w, outputs, block_len) in [
        ("sqh32", sqh, 1, 1, 128),
        ("sqh64", sqh, 2, 1, 256),
        ("sqh96", sqh, 3, 1, 264),
        ("sqh128", sqh, 4, 1, 512),
        ("sqh160", sqh, 5, 1, 640),
        ("sqhe96", Family::SQH_E, 3, 1, 264),
        ("mmh32", Family::MMH32, 1, 1, 128),
        ("mmh96", Family::MMH32, 1, 3, 264),
    ] {
        let definition = Definition { name, family, w, outputs, block_len };
        let [key, nonce] = [rng.u128(..), rng.u128(..)].map(u128::to_le_bytes);
        let (b, two_levels) = (block_len, block_len * block_len / (4 * w * outputs));
        let lengths = [
            0,
            1,
            b - 8,
            b - 7,
            b,
            b + 1,
            two_levels - 2 * b,
            two_levels - b,
            two_levels,
            two_levels + 1,
        ];
        let mut messages = lengths.map(|len| random_bytes(&mut rng, len)).to_vec();
        // The complement of the key makes every sum all ones, and so every carry as long as it can be.
        messages.extend([
            definition.subkey(&key, 2, 0).iter().map(|byte| !byte).collect(),
            vec![0xff; 2 * b],
        ]);
        for message in messages {
            let expected = definition.tag(&key, nonce, &message);
            for (backend, key) in keys(name, &key) {
                assert_eq!(
                    *key.tag(&nonce, &message).unwrap(),
                    expected,
                    "{name} on {backend}, {}",
                    message.len()
                );
            }
        }
    }
}
