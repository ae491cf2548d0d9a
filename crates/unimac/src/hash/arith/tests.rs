//! Each function against big integers, on the values around every limb boundary and prime.

use std::vec::Vec;

use num_bigint::BigUint;

use super::*;

fn big(x: impl Into<u128>) -> BigUint {
    x.into().into()
}

/// Values of `bits` bits that are near a power of two or a prime, and a few random ones.
fn edges(bits: u32) -> Vec<u128> {
    let mut rng = fastrand::Rng::with_seed(bits.into());
    let powers = [0, 1 << 32, 1 << 36, 1 << 63, 1 << 64, 1 << 96, 1 << 127, 0xffff_ffff << 32];
    let offsets = [-258, -257, -256, -160, -159, -158, -60, -59, -58, -6, -5, -2, -1, 0, 1];
    let near = powers
        .into_iter()
        .flat_map(|power: u128| offsets.map(|offset| power.wrapping_add_signed(offset)));
    let mut edges: Vec<_> =
        near.chain((0..8).map(|_| rng.u128(..))).map(|x| x & u128::MAX >> (128 - bits)).collect();
    edges.sort();
    edges.dedup();
    edges
}

fn pairs(bits: u32) -> Vec<(u128, u128)> {
    let edges = edges(bits);
    edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))).collect()
}

fn prime64<const DELTA: u64>() {
    let p = big(Prime64::<DELTA>::P);
    for (a, b) in pairs(64).into_iter().map(|(a, b)| (a as u64, b as u64)) {
        let reduce = Prime64::<DELTA>::reduce;
        assert_eq!(big(reduce(Prime64::<DELTA>::add(a, reduce(b)))), (big(a) + b) % &p);
        for c in [0, 1, DELTA, Prime64::<DELTA>::P, u64::MAX, a.wrapping_mul(b).wrapping_neg()] {
            assert_eq!(big(reduce(Prime64::<DELTA>::multiply_add(a, b, c))), (big(a) * b + c) % &p);
        }
    }
}

#[test]
fn both_64_bit_primes() {
    prime64::<59>();
    prime64::<257>();
}

#[test]
fn the_36_bit_prime() {
    let p = (1 << 36) - 5;
    for x in edges(64).into_iter().map(|x| x as u64) {
        let multiple = x - x % p;
        for x in [x, multiple, multiple.wrapping_sub(1)] {
            assert_eq!(p36::reduce(x), x % p);
        }
    }
}

#[test]
fn the_128_bit_prime() {
    let p = big(p128::DELTA.wrapping_neg());
    for (a, b) in pairs(128) {
        for c in [0, 159, u128::MAX - 158, u128::MAX, a.wrapping_mul(b).wrapping_neg()] {
            assert_eq!(big(p128::reduce(p128::multiply_add(a, b, c))), (big(a) * b + c) % &p);
        }
    }
}

#[test]
fn the_127_bit_prime() {
    let p = big(u128::MAX >> 1);
    for (y, b) in pairs(128) {
        assert_eq!(big(p127::add(y, b)), (big(y) + b) % &p);
        assert_eq!(big(p127::product(y, b)), big(y) * b % &p);
        let k = b & 0x1fffffff_ffffffff_1fffffff_ffffffff;
        for a in [0, 1, u128::MAX >> 2, b >> 2] {
            assert_eq!(big(p127::reduce(p127::horner(y, k, a))), (big(y) * k + a) % &p);
        }
    }
}

#[test]
fn the_130_bit_prime() {
    let p = (big(1u8) << 130u32) - 5u8;
    let value = |[h0, h1, h2]: p130::Words| big(h0) + (big(h1) << 64) + (big(h2) << 128);
    for ((low, m), top) in pairs(128).into_iter().zip((0..5).cycle()) {
        let h = [low as u64, (low >> 64) as u64, top];
        assert_eq!(big(p130::residue(h)), value(h) % &p % (big(1u8) << 128), "{h:x?}");
        for r in [p130::CLAMP, m & p130::CLAMP] {
            let stepped = p130::step(h, m, 1, r);
            assert!(stepped[2] < 5);
            assert_eq!(value(stepped) % &p, (value(h) + m + (big(1u8) << 128)) * r % &p);
        }
        let limbs = p130::limbs(h);
        let squared = p130::carry(p130::multiply_add([0; 3], limbs, &p130::multiplier(limbs)));
        assert!(p130::words(squared)[2] < 5);
        assert_eq!(value(p130::words(squared)) % &p, value(h) * value(h) % &p);
    }
}

#[test]
fn division() {
    let w = (1 << 64) - (1 << 32);
    for y in pairs(64).into_iter().map(|(high, low)| (high << 64 | low) >> 1) {
        for y in [y, y - y % w, (y - y % w).saturating_sub(1)] {
            assert_eq!(p127::divide(y), ((y / w) as u64, (y % w) as u64), "{y:x}");
        }
    }
}
